//! `tests`: the provider's own.

use clausal_clauses::core::{Code, Finding, Rule, Verdict, Waivable, digest, text};

use super::gate::{self, Admitted};
use super::script::{self, Script};
use crate::build::stage::{Package, Stage};
use crate::launch::Access;
use crate::registry::{Limits, Provider, Registry, Sources};
use crate::sys::cache::Cache;
use crate::sys::console::Progress;
use crate::sys::process::Finished;
use crate::sys::{Result, Scratch};

const NONE: Code = Code::new("tests/none", "Add tests: a crate's in `tests/`, and a JavaScript provider's in `test/`.");
const CRATE_HELP: &str = "Add tests in `tests/`. `clausal_kit::testing::TestHost` replays a capture.";
const SCRIPT_HELP: &str =
    "Add tests in `test/`, such as `test/provider.test.ts`. Give `create` a runner that returns a capture.";
const OTHER_LANGUAGE_HELP: &str = "For another language, set `[javascript] test` in clausal.toml to a command that tests {dir} and writes {out}/lcov.info.";
const FAILED: Code = Code::new(
    "tests/failed",
    "Mend what fails. Tests are confined: they read only the registry, and write only the temporary folder.",
);
const COMPILE: Code = Code::new("tests/compile", "Mend what the compiler names.");

pub const RULE: Rule = Rule {
    id: "tests",
    summary: "The provider has tests of its own, and they pass",
    rule: "A crate's tests run in a copy of its folder, so they can read only what lies in it. A pass is remembered \
           until a file of that folder, the kit or the toolchain changes. Any other provider is tested with the \
           registry's `[javascript] test` command, which plain `cargo test` ignores.\n\n\
           Tests are confined as a provider with files is. They can also write a home folder and a `/tmp` of their own.",
    why: "The contract sees only what the captures hold. Other output of the CLI needs the author's tests.",
    codes: &[NONE, FAILED, COMPILE],
    waivable: Waivable::None,
};

pub struct Tested {
    pub verdict: Result<Verdict>,
    /// Where the registry's test command wrote its coverage.
    pub report: Option<Scratch>,
}

pub fn check(provider: &Provider, admitted: &Admitted, registry: &Registry) -> Tested {
    let _progress = Progress::start(format!("testing {}", provider.name));
    let (verdict, report) = match &admitted.package {
        _ if provider.file.is_some() => (Ok(Verdict::skip("a built file has no tests: name its folder")), None),
        Some(package) => (of_crate(provider, package, registry), None),
        None => match of_script(provider, registry) {
            Ok(Ok(report)) => (Ok(Verdict::default()), Some(report)),
            failed => (failed.map(|failed| Verdict::of(failed.err())), None),
        },
    };
    Tested { verdict, report }
}

fn of_crate(provider: &Provider, package: &Package, registry: &Registry) -> Result<Verdict> {
    let (access, limits) = (Access::of(provider, registry)?, registry.config.limits);
    let (cache, files) = (Cache::open()?, Sources::for_tests(&provider.dir, limits.capture_bytes())?);
    let confined = if access.confinement.is_some() { "confined" } else { "unconfined" };
    let key = digest::of_parts([RULE.id, confined, &package.cache_key()?, &files.digest()]);
    if let Some(note) = cache.get(&key).and_then(|file| std::fs::read_to_string(file).ok()) {
        return Ok(Verdict::default().note(note));
    }
    let stage = Stage::cached(&cache, "build", package, limits)?;
    stage.add(&files)?;
    let artifacts =
        match stage.compile(package, &["test", "--package", package.staged_name(), "--tests", "--no-run"])? {
            Ok(artifacts) => artifacts,
            Err(failure) => {
                let as_own = |finding| Finding { code: COMPILE.id, help: COMPILE.help.into(), ..finding };
                return Ok(Verdict::of(gate::compile_findings(&failure, &package.sources).into_iter().map(as_own)));
            }
        };
    let none = || Ok(Verdict::of([NONE.finding("the crate has no test that runs").help(CRATE_HELP)]));
    let Some(ran) = stage.test(&access, &artifacts, |_| {})? else { return none() };
    if !ran.succeeded() {
        let failures = ran.stdout.split_once("\nfailures:\n").map(|(_, failures)| failures.trim_start().to_owned());
        let output = failures.unwrap_or_else(|| format!("{}{}", ran.stdout, stage.words_of(&ran)));
        return Ok(Verdict::of([failed(&ran, limits).excerpt(&gate::without_stage(&without_timings(&output)))]));
    }
    let count = |line: &str| line.strip_prefix("test result: ok. ")?.split(' ').next()?.parse::<usize>().ok();
    let note = match ran.stdout.lines().filter_map(count).sum() {
        0 => return none(),
        1 => "1 test".into(),
        passed => format!("{passed} tests"),
    };
    cache.remember(&key, &note)?;
    Ok(Verdict::default().note(note))
}

/// Runs the registry's test command, and gives the folder that it wrote its coverage to.
fn of_script(provider: &Provider, registry: &Registry) -> Result<std::result::Result<Scratch, Finding>> {
    let mut files = Sources::all(&provider.dir, registry.config.limits.capture_bytes())?;
    let mirrored = provider.mirrored().into_iter().flat_map(|mirrored| mirrored.tests);
    files.0.extend(mirrored.map(|test| (text::label(&test, &registry.root), Vec::new())));
    if !files.0.keys().any(|path| script::is_test(path)) {
        return Ok(Err(NONE.finding("the folder has no `test/`, and no file named `*.test.*`").help(SCRIPT_HELP)));
    }
    let is_javascript =
        |path: &String| script::is_test(path) && ["js", "ts", "jsx", "tsx"].iter().any(|it| path.ends_with(it));
    if registry.config.javascript.test.is_none() && !files.0.keys().any(is_javascript) {
        return Ok(Err(NONE.finding("the folder has no test that vitest can run").help(OTHER_LANGUAGE_HELP)));
    }
    let out = Scratch::new()?;
    let ran = Script::test(provider, registry).run(&registry.root, &out, script::REPORTS, |_| {})?;
    let output = format!("{}\n{}", ran.stderr.trim(), ran.stdout.trim());
    Ok(if ran.succeeded() { Ok(out) } else { Err(failed(&ran, registry.config.limits).excerpt(output.trim())) })
}

fn failed(ran: &Finished, limits: Limits) -> Finding {
    FAILED.finding(match ran.status {
        Some(_) => "its own tests fail".into(),
        None => format!("its own tests took over {} s, the limit `tool_seconds`", limits.tool_seconds),
    })
}

/// So that a report is the same from run to run.
fn without_timings(output: &str) -> String {
    let lines = output.lines().filter(|line| !line.starts_with("test result: ") && !line.starts_with("note: run with"));
    text::clip(&lines.collect::<Vec<_>>().join("\n"), 4000)
}
