//! `sandbox`: the provider starts, confined.

use clausal_clauses::contract::{Rule, Waivable};
use clausal_clauses::finding::{Code, Verdict};
use clausal_clauses::subject::{Cli, Crash, Subject};
use clausal_kit::protocol::{Call, Method};
use clausal_kit::{Context, Invocation, Output, Request, RunError};
use serde_json::Value;

use crate::child::Child;
use crate::config::Limits;
use crate::error::{Error, Result};
use crate::os;
use crate::provider::Program;

pub const NO_START: Code = Code::new(
    "sandbox/no-start",
    "Do no work while loading or in `create`. A provider has no files, network, environment or child processes.",
);

pub const RULE: Rule = Rule {
    id: "sandbox",
    summary: "The provider starts confined, under limits of memory and time",
    rule: "An `agent-cli` provider starts and describes itself with no files, network, threads, child processes or \
           environment. On Linux that is Landlock, seccomp and rlimits, and the kernel is asked whether they hold. \
           A provider of another contract has an empty environment, and may write only in a scratch folder.\n\n\
           Where the system has no sandbox, the check is skipped and the other checks run without one. \
           `--strict` fails that skip.",
    why: "Checking a stranger's provider must not hand them your machine.",
    codes: &[NO_START],
    waivable: Waivable::None,
};

/// A pass, or the skip of a machine that has no sandbox.
pub fn held() -> Verdict {
    os::sandbox_gap().map_or_else(Verdict::default, Verdict::lacking)
}

/// Starts a sealed provider. Its manifest comes too, unless the verdict has a finding.
pub fn start_sealed(program: &Program, limits: Limits) -> Result<(Verdict, Option<Value>)> {
    let mut child = Child::new(program.clone(), limits);
    let started = child.start()?;
    if let (Ok(process_id), None) = (&started, os::sandbox_gap())
        && let Some(part) = os::unconfined_part(*process_id)
    {
        return Err(Error::Unable(format!("the sandbox does not hold on this machine: {part}")));
    }
    let describe = Call::new(Method::Describe, 0, Context::default(), Request::default());
    Ok(match started.and_then(|_| child.call(&describe, &NoCli)) {
        Ok(manifest) => (held(), Some(manifest)),
        Err(Crash { message, file, line, .. }) => {
            let finding = NO_START.finding(format!("the provider did not start: {message}"));
            (Verdict::of([clausal_clauses::finding::Finding { file, line, ..finding }]), None)
        }
    })
}

struct NoCli;

impl Cli for NoCli {
    fn run(&self, _: Invocation, _: Option<&mut dyn FnMut(&str)>) -> std::result::Result<Output, RunError> {
        Err(RunError::new("no CLI runs while a provider describes itself"))
    }

    fn event(&self) {}
}
