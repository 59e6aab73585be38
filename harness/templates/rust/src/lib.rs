//! Drives the `__BINARY__` CLI.
#![no_std]

use clausal_kit::{Capabilities, Host, Manifest, Provider, Request, Turn};

/// The arguments that make the CLI answer one prompt from stdin and exit, in JSON Lines if it can.
const HEADLESS: &[&str] = &[];

pub static PROVIDER: Adapter = Adapter;

pub struct Adapter;

impl Provider for Adapter {
    fn manifest(&self) -> Manifest {
        // Claim a capability once a capture shows it: `clausal explain claims-backed` says what each needs.
        Manifest::new("__NAME__", "__BINARY__", Capabilities::NONE)
    }

    fn execute(&self, host: &Host, request: &Request) -> Turn {
        // Spell these flags as the CLI does. Where it has none, waive `pin-verbatim/effort` in meta.json.
        let invocation = host
            .invocation(HEADLESS.iter().copied())
            .option("--model", host.model())
            .option("--effort", host.effort())
            .stdin(&request.prompt);
        // `ok` comes from the exit code. `clausal_kit::json` reads the session id and the rest from `stdout`.
        Turn::from(host.run(&invocation))
    }
}
