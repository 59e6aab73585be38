//! `gate`: what must hold before any of a provider's code is run.

mod compiled;
mod manifest;
mod secrets;

use clausal_clauses::core::{Code, Contract, Finding, Hosting, Rule, Waivable, text};

pub use self::compiled::{compile_findings, link, without_stage};
use crate::build::stage::{Package, Stage};
use crate::launch::{self, js};
use crate::registry::{MANIFEST_FILE, MODULE_FILE, Meta, Program, Provider, Registry};
use crate::sys::Result;
use crate::sys::cache::Cache;
use crate::sys::console::Progress;

const NO_PROGRAM: Code = Code::new(
    "gate/no-program",
    "Keep one of `Cargo.toml`, `provider.mjs` (agent-cli only) or a `command` in `meta.json` (other contracts only).",
);
const MANIFEST: Code = Code::new("gate/manifest", "Mend `Cargo.toml`. `clausal new` writes one that works.");
const DEPENDENCY: Code = Code::new(
    "gate/dependency",
    "Use only allowlisted crates, from crates.io. A maintainer can add one under `[allowlist]` in `clausal.toml`.",
);
const BUILD_SCRIPT: Code =
    Code::new("gate/build-script", "Delete the build script, and commit what it would generate. It was not run.");
const PROC_MACRO: Code = Code::new("gate/proc-macro", "Make the crate a plain library, and use `macro_rules!`.");
const LOCKFILE: Code =
    Code::new("gate/lockfile", "Run `cargo generate-lockfile` in the provider's folder, and commit `Cargo.lock`.");
const STD: Code = Code::new(
    "gate/std",
    "Begin `src/lib.rs` with `#![no_std]`, remove `extern crate std`, and take `String`, `Vec` and `format!` from `alloc`.",
);
const UNSAFE: Code = Code::new("gate/unsafe", "Remove the `unsafe` code, and any attribute that allows it.");
const OUTSIDE_FILE: Code = Code::new(
    "gate/outside-file",
    "Keep what the build reads in the provider's own folder, and not in `captures/` or `tests/`.",
);
const ENVIRONMENT: Code =
    Code::new("gate/environment", "Remove `env!` or `option_env!`, and write the value in the source.");
const SECRET: Code = Code::new(
    "gate/secret",
    "Take it out of the file, and revoke it if it was ever pushed. A test can put a made-up key together as it runs.",
);
pub const COMPILE: Code = Code::new("gate/compile", "Mend what the compiler names.");

pub const RULE: Rule = Rule {
    id: "gate",
    summary: "The provider can reach nothing but its host",
    rule: "A Rust provider depends only on allowlisted crates, in its tests too, and has no build script or \
           procedural macro of its own. For `agent-cli` the compiler then proves that it is `no_std`, has no `unsafe`, \
           reads no file outside its folder and no variable while it builds, and exports `PROVIDER`. For other \
           contracts it is a binary crate with a current `Cargo.lock`.\n\n\
           A `provider.mjs` is parsed. It has a default export, no imports, and no free use of `fetch`, `process`, \
           `require`, `eval` or `Function`. Those words are fine in comments, strings, property names and local names. \
           Nor does it use what the embedded engine lacks, such as `Intl`, `URL`, `TextDecoder` or timers, unless it \
           tests for that with `typeof`.\n\n\
           No file in the provider's folder holds a key or a token, unless git ignores that file.",
    why: "A build script or an import runs before any sandbox, with all the rights of whoever checks or installs it.",
    codes: &[
        NO_PROGRAM,
        MANIFEST,
        DEPENDENCY,
        BUILD_SCRIPT,
        PROC_MACRO,
        LOCKFILE,
        STD,
        UNSAFE,
        OUTSIDE_FILE,
        ENVIRONMENT,
        COMPILE,
        SECRET,
    ],
    waivable: Waivable::None,
};

/// What came through, or why nothing did.
pub type Gated<T> = std::result::Result<T, Vec<Finding>>;

/// A provider that may be run.
#[derive(Clone, Debug)]
pub struct Admitted {
    pub program: Program,
    /// The crate that the program was built from.
    pub package: Option<Package>,
}

/// What is wrong with a `provider.mjs` that comes by itself.
pub fn module(source: &str, label: &str) -> Result<Vec<Finding>> {
    Ok(js::gate(source, label)?.into_iter().chain(secrets::in_source(source, label)).collect())
}

/// Holds a provider to the gate, and builds it if it is a crate.
pub fn admit(provider: &Provider, meta: &Meta, contract: &Contract, registry: &Registry) -> Result<Gated<Admitted>> {
    if let Some(adapter) = &provider.adapter {
        return Ok(Ok(Admitted { program: Program::Command(adapter.command.clone()), package: None }));
    }
    if let (Ok(target), false) = (provider.dir.read_link(), provider.dir.exists()) {
        let message = format!("it is a link to {}, which does not exist", target.display());
        return Ok(Err(vec![NO_PROGRAM.finding(message).help("Restore what it leads to, or delete the link.")]));
    }
    let admitted = admit_program(provider, meta, contract, registry)?;
    let leaks = match admitted.is_ok() && provider.file.is_none() {
        true => secrets::in_folder(&provider.dir, registry.config.limits.capture_bytes())?,
        false => Vec::new(),
    };
    Ok(if leaks.is_empty() { admitted } else { Err(leaks) })
}

fn admit_program(
    provider: &Provider,
    meta: &Meta,
    contract: &Contract,
    registry: &Registry,
) -> Result<Gated<Admitted>> {
    let unbuilt = |program| Ok(Ok(Admitted { program, package: None }));
    let admit_module = |path: &std::path::Path| -> Result<Gated<Admitted>> {
        let label = text::label(path, &provider.dir);
        let source = text::read(path, &label, registry.config.limits.module_bytes())?;
        let findings = module(&source, &label)?;
        if findings.is_empty() { unbuilt(Program::Module { label, source: source.into() }) } else { Ok(Err(findings)) }
    };
    match &provider.file {
        Some(file) if provider.is_module() => return admit_module(file),
        Some(file) => return launch::require_a_seal().and_then(|()| unbuilt(Program::Executable(file.clone()))),
        None => {}
    }
    let has = |file| provider.dir.join(file).exists();
    let refuse = |message: String| Ok(Err(vec![NO_PROGRAM.finding(message)]));
    match (contract.hosting, has(MANIFEST_FILE), has(MODULE_FILE), &meta.command) {
        (Hosting::Sealed, .., Some(_)) => refuse(format!("a provider for `{}` cannot have a `command`", contract.id)),
        (Hosting::Sealed, false, true, None) => admit_module(&provider.dir.join(MODULE_FILE)),
        (Hosting::Process, false, _, Some(command)) => unbuilt(Program::Command(command.clone())),
        (_, true, false, None) => {
            match manifest::read(&provider.dir, contract.hosting, &registry.allowlist(contract)) {
                Ok(package) => admit_crate(&provider.name, package, registry),
                Err(findings) => Ok(Err(findings)),
            }
        }
        (_, true, ..) => refuse("the folder holds a crate and another program, and only one could be checked".into()),
        (Hosting::Sealed, ..) => refuse(format!("the folder has no {MANIFEST_FILE} and no {MODULE_FILE}"))
            .map(|refused| refused.map_err(|findings| with_build_hint(findings, provider))),
        (Hosting::Process, ..) => refuse(format!("the folder has no {MANIFEST_FILE}, and meta.json has no `command`")),
    }
}

fn with_build_hint(findings: Vec<Finding>, provider: &Provider) -> Vec<Finding> {
    let hint = format!("Run `clausal build {}`, and commit {MODULE_FILE}.", provider.name);
    let has_sources = provider.has_module_sources();
    findings.into_iter().map(|finding| if has_sources { finding.help(&hint) } else { finding }).collect()
}

fn admit_crate(name: &str, package: Package, registry: &Registry) -> Result<Gated<Admitted>> {
    let (cache, key, limits) = (Cache::open()?, package.cache_key()?, registry.config.limits);
    let admitted = |path, package| Ok(Ok(Admitted { program: Program::Executable(path), package: Some(package) }));
    if let Some(path) = cache.get(&key) {
        return admitted(path, package);
    }
    let stage = Stage::cached(&cache, "build", &package, limits)?;
    let _progress = Progress::start_aloud(format!("building {name}"));
    // Another process may have built it while this one waited for the stage.
    let path = match cache.get(&key) {
        Some(path) => path,
        None => match compiled::build(&stage, &package)? {
            Ok(built) => cache.put(&key, &built)?,
            Err(findings) => return Ok(Err(findings)),
        },
    };
    cache.prune(limits.cache_bytes());
    admitted(path, package)
}
