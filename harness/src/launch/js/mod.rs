//! A `provider.mjs`: its gate, and the engine that serves it.

#[cfg(feature = "javascript")]
mod engine;
#[cfg(feature = "javascript")]
mod gate;
#[cfg(feature = "javascript")]
mod lacking;
#[cfg(feature = "javascript")]
mod scan;
#[cfg(feature = "javascript")]
mod worker;

use clausal_clauses::core::Code;

#[cfg(not(feature = "javascript"))]
pub use self::absent::{gate, worker};
#[cfg(feature = "javascript")]
pub use self::gate::gate;
#[cfg(feature = "javascript")]
pub use self::worker::worker;

const SYNTAX: Code = Code::new(
    "gate/syntax",
    "`provider.mjs` must be a JavaScript module. Mend the source and build it again; TypeScript must be compiled first.",
);
const IMPORT: Code = Code::new(
    "gate/import",
    "A provider is one file that imports nothing. Bundle what it needs (`esbuild --bundle`), and take the rest from `host`.",
);
const BANNED_GLOBAL: Code = Code::new(
    "gate/banned-global",
    "A provider has no network, environment or generated code. Start the CLI with `host.runner`, and read `host.platform` for the system.",
);
const LACKING_GLOBAL: Code = Code::new(
    "gate/lacking-global",
    "Use the language's own built-ins, or test for the global with `typeof` and bring a fallback.",
);
const NO_DEFAULT_EXPORT: Code = Code::new(
    "gate/no-default-export",
    "End the module with `export default { apiVersion: 1, name, binary, capabilities, create }`, and build it as an ES module.",
);

pub const GATE_CODES: &[Code] = &[SYNTAX, IMPORT, BANNED_GLOBAL, LACKING_GLOBAL, NO_DEFAULT_EXPORT];

#[cfg(not(feature = "javascript"))]
mod absent {
    use std::process::ExitCode;

    use clausal_clauses::core::Finding;

    use crate::sys::{Error, Result};

    pub fn gate(_source: &str, label: &str) -> Result<Vec<Finding>> {
        Err(Error::Unable(format!("cannot check {label}: this build of clausal lacks the `javascript` feature")))
    }

    pub fn worker() -> ExitCode {
        ExitCode::FAILURE
    }
}
