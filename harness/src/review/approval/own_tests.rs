//! Tests that a pull request deletes or switches off.

use std::sync::LazyLock;

use clausal_clauses::core::Finding;
use regex::Regex;

use super::LESS_EVIDENCE;
use crate::checks::script;
use crate::registry::Sources;
use crate::run::Job;
use crate::sys::Result;

static RUNS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m-u)^\s*(#\[test\]|(test|it)(\.(each|for|concurrent))*\s*[(`<])"));
/// In Rust it takes one test away. In JavaScript it may take any number, and `only` takes all others.
static IS_OFF: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u)#\[ignore|\b(test|it|describe|suite)\.(skip|todo|only|fails|runIf)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("it is valid")
}

pub fn lost(job: &Job, earlier: &Job) -> Result<Option<Finding>> {
    let count = |job: &Job| -> Result<[usize; 2]> {
        let sources = Sources::all(&job.provider.dir, job.registry.config.limits.capture_bytes())?;
        let tests: Vec<_> =
            sources.0.keys().filter(|it| script::is_test(it)).filter_map(|it| sources.text(it)).collect();
        Ok([&RUNS, &IS_OFF].map(|pattern| tests.iter().map(|source| pattern.find_iter(source).count()).sum()))
    };
    let ([had, had_off], [has, has_off]) = (count(earlier)?, count(job)?);
    let message = match () {
        () if has_off > had_off => Some("a test of its own is switched off".into()),
        () => (has < had).then(|| format!("it had {had} tests of its own, and has {has}")),
    };
    Ok(message.map(|message| LESS_EVIDENCE.finding(message)))
}
