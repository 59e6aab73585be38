//! `sandbox`: the provider starts, confined.

use clausal_clauses::agent_cli::subject::{self, Crash};
use clausal_clauses::core::{Code, Rule, Verdict, Waivable};
use serde_json::Value;

use crate::launch::sealed::SealedProvider;
use crate::launch::{Access, probe};
use crate::registry::{Limits, Program};
use crate::sys::{Error, Result};

pub const NO_START: Code = Code::new(
    "sandbox/no-start",
    "Do no work while loading or in `create`. A provider has no files, network, environment or child processes.",
);

pub const RULE: Rule = Rule {
    id: "sandbox",
    summary: "The provider starts confined, under limits of memory and time",
    rule: "An `agent-cli` provider starts and describes itself with no files, network, threads, child processes or \
           environment. On Linux that is Landlock, seccomp and rlimits. A `provider.mjs` that has a `src/` is first \
           built from it.\n\n\
           An adapter's glue and a provider of another contract run confined. They can read only the system's \
           programs, their runtime and the registry, and write only in a scratch folder. They get none of your \
           variables, and no network.\n\n\
           The check passes only once a probe in the same confinement could not read, write, empty or chmod a file, \
           reach a server or see a variable. On a machine that cannot confine, it is skipped, which `--strict` fails. \
           Only an `agent-cli` provider that has passed `gate` is then run, unless you pass `--unconfined`.",
    why: "Checking a stranger's provider must not hand them your machine.",
    codes: &[NO_START],
    waivable: Waivable::None,
};

/// A pass, once a probe in a provider's own confinement was refused.
pub fn probed(access: &Access) -> Result<Verdict> {
    let Some(confinement) = &access.confinement else {
        return Ok(Verdict::lacking("it runs unconfined, as you allowed"));
    };
    match probe::gap_in(confinement)? {
        Some(gap) => Err(Error::Unable(format!("the confinement does not hold for this provider: {gap}"))),
        None if access.has_grants() => Ok(Verdict::default().note("it also has the `needs` that you granted")),
        None => Ok(Verdict::default()),
    }
}

/// Starts a sealed provider. Its manifest comes too, unless the verdict has a finding.
pub fn start_sealed(program: &Program, limits: Limits) -> Result<(Verdict, Option<Value>)> {
    let mut child = SealedProvider::new(program.clone(), limits);
    let started = child.start()?;
    Ok(match started.and_then(|()| subject::describe(&mut child)) {
        Ok(manifest) => (probe::gap_in_the_seal()?.map_or_else(Verdict::default, Verdict::lacking), Some(manifest)),
        Err(Crash { message, file, line, .. }) => {
            let finding = NO_START.finding(format!("the provider did not start: {message}"));
            (Verdict::of([clausal_clauses::core::Finding { file, line, ..finding }]), None)
        }
    })
}
