//! The generated tests: one for each provider and check.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use libtest_mimic::{Arguments, Completion, Failed, Trial};

use crate::cli;
use crate::registry::WorkingDir;
use crate::report::human;
use crate::run::{Check, Job, Options, Outcome, Status, why_unchecked};
use crate::sys::threads::lock;
use crate::sys::{Error, Result, console};

/// The first argument with which a registry's `cargo test` starts the command.
pub const ARGUMENT: &str = "--generated-tests";

static OUTCOMES: Mutex<Vec<Outcome>> = Mutex::new(Vec::new());

/// Runs one test for each provider and check, named `<provider>::<check id>`.
///
/// Call it from the `main` of a test target with `harness = false`. It finds the registry at or above the
/// package's folder, and takes the arguments of any Rust test.
pub fn test_main() -> ExitCode {
    cli::enter(|| run(std::env::args_os()))
}

/// The first of `words` is the program's name.
pub fn run(words: impl Iterator<Item = OsString>) -> Result<ExitCode> {
    let arguments = Arguments::from_iter(words);
    let conclusion = libtest_mimic::run(&arguments, trials(&arguments)?);
    let outcomes = lock(&OUTCOMES);
    // Nextest starts this program for each test, and one skip says nothing of the others.
    match why_unchecked(outcomes.iter()).filter(|_| !arguments.exact) {
        Some(why) => Err(Error::Unable(format!("nothing was checked: {why}"))),
        None => Ok(conclusion.exit_code()),
    }
}

fn trials(arguments: &Arguments) -> Result<Vec<Trial>> {
    let mut working_dir = WorkingDir::open()?;
    working_dir.dir.clone_from(&working_dir.registry.root);
    // Nextest starts this program once for each test, so finding all providers each time would be quadratic.
    let named = arguments.filter.as_deref().filter(|_| arguments.exact).and_then(|name| name.rsplit_once("::"));
    let only = named.map(|(name, _)| working_dir.registry.providers_dir().join(name)).filter(|dir| dir.is_dir());

    let (mut trials, working_dir) = (Vec::new(), Arc::new(working_dir));
    for found in working_dir.providers(only.as_slice())? {
        let job = Arc::new(Job::new(found, &Options { skips_tools: true, ..Options::default() }));
        let name = |check: Check| format!("{}::{}", console::safe_line(&job.provider.name), check.id());
        let is_left_out = |check| arguments.is_filtered_out(&Trial::test(name(check), || Ok(())));
        // Nextest runs the cause of a skip in another process, and a plain filter does not run it at all.
        let tells_causes = job.checks().into_iter().any(is_left_out) && std::env::var_os("NEXTEST").is_none();
        for check in job.checks() {
            let is_slow = !check.is_of_contract() && (check != Check::Tests || !job.provider.is_crate());
            let (job, working_dir, name) = (Arc::clone(&job), Arc::clone(&working_dir), name(check));
            let run = move || complete(&job, check, &working_dir, tells_causes);
            trials.push(Trial::ignorable_test(name, run).with_ignored_flag(is_slow));
        }
    }
    Ok(trials)
}

fn complete(
    job: &Job,
    check: Check,
    working_dir: &WorkingDir,
    tells_causes: bool,
) -> std::result::Result<Completion, Failed> {
    let outcome = job.run(check);
    lock(&OUTCOMES).push(outcome.clone());
    let failed: Vec<Outcome> = match outcome.passed() {
        true if outcome.blocked && tells_causes => job.causes(check),
        true => Vec::new(),
        false => vec![outcome.clone()],
    };
    if !failed.is_empty() {
        return Err(anstream::adapter::strip_str(&human::failures(&job.outcome(working_dir, failed))).into());
    }
    Ok(match outcome.status {
        Status::Skip => Completion::ignored_with(console::safe_line(&outcome.reason.unwrap_or_default())),
        _ => Completion::Completed,
    })
}
