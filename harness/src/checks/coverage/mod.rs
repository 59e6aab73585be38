//! `coverage`: the share of a provider's lines that its own tests reach.

pub mod lcov;
mod llvm;

use clausal_clauses::core::{Code, Finding, Rule, Verdict, Waivable, text};

use self::lcov::Lines;
use super::gate::Admitted;
use super::script;
use crate::registry::{MODULE_FILE, Provider, Registry, Sources, config};
use crate::sys::console::Progress;
use crate::sys::{Error, Result, Scratch};

const BELOW: Code = Code::new("coverage/below-threshold", "Add tests that reach the lines shown, or delete dead code.");
const NO_TESTS: Code = Code::new(
    "coverage/no-tests",
    "Put the tests in `tests/`, where they use the crate from outside. Inline test modules do not count.",
);
const EXEMPTED: Code = Code::new("coverage/exempted", "Remove the marker, and test the lines that it hides.");

pub const RULE: Rule = Rule {
    id: "coverage",
    summary: "The provider's own tests reach 80% of its lines",
    rule: "The figure is for each provider by itself, and exactly the threshold (`coverage` in `clausal.toml`) passes. \
           Replays of captures by the contract do not count.\n\n\
           A crate is measured by cargo-llvm-cov, with the tests in `tests/`. Inline test modules count on neither \
           side, a function that nothing calls counts as missed, and no source file drops out by its name.\n\n\
           Any other provider is measured by the `lcov.info` that the registry's test command writes. A source file \
           that is missing from it counts as missed. No comment or attribute may exempt lines.",
    why: "Code that no test reaches is code that a maintainer has to take on trust.",
    codes: &[BELOW, NO_TESTS, EXEMPTED],
    waivable: Waivable::None,
};

/// What makes a coverage tool look away.
const EXEMPTIONS: [&str; 5] =
    ["v8 ignore ", "c8 ignore ", "istanbul ignore ", "node:coverage ", "automatically_derived]"];
const MOST_LINES_SHOWN: usize = 40;

/// `tested`: where the registry's test command has left its report, for a provider that is no crate.
pub fn check(
    provider: &Provider,
    admitted: &Admitted,
    registry: &Registry,
    tested: Option<&Scratch>,
) -> Result<Verdict> {
    let _progress = Progress::start(format!("measuring {}", provider.name));
    let (sources, lines) = match (&admitted.package, tested) {
        (Some(package), _) => match llvm::measure(provider, package, registry)? {
            Some(lines) => (package.sources.clone(), lines),
            None => return Ok(Verdict::of([NO_TESTS.finding("the crate has no test in tests/")])),
        },
        (None, Some(out)) => return of_script(provider, registry, out),
        (None, None) => return Ok(Verdict::skip("a built file has no tests: name its folder")),
    };
    Ok(judge(&sources, &lines, registry.config.coverage))
}

fn of_script(provider: &Provider, registry: &Registry, out: &Scratch) -> Result<Verdict> {
    let limit = registry.config.limits.capture_bytes();
    let report =
        text::read(&out.path().join(script::REPORTS).join("lcov.info"), "lcov.info", limit).map_err(|problem| {
            Error::Input(format!(
                "{problem}. The `[javascript] test` command of {} must write it in {{out}}",
                config::FILE
            ))
        })?;
    let mut sources = Sources::all(&provider.dir, limit)?;
    let is_built = provider.has_module_sources();
    sources.0.retain(|path, _| script::is_source(path) && !(is_built && path == MODULE_FILE));
    let mut lines = Lines::parse(&report, |file| Some(text::label(&registry.root.join(file), &provider.dir)));
    // Outside `src/` lie settings too, which count only if the test command measured them.
    let is_expected = |path: &&String| path.starts_with("src/") || path.as_str() == MODULE_FILE;
    let unmeasured: Vec<_> =
        sources.0.keys().filter(is_expected).filter(|path| !lines.0.contains_key(*path)).map(String::as_str).collect();
    for path in &unmeasured {
        let written = (1..).zip(sources.text(path).unwrap_or("").lines()).filter(|(_, line)| !line.trim().is_empty());
        lines.0.insert((*path).into(), written.map(|(number, _)| (number, false)).collect());
    }
    let mut verdict = judge(&sources, &lines, registry.config.coverage);
    for finding in verdict.findings.iter_mut().filter(|finding| finding.code == BELOW.id && !unmeasured.is_empty()) {
        let files = text::clip(&unmeasured.join(", "), 200);
        finding.message += &format!(". The test command does not measure {files}, which counts as missed");
    }
    Ok(verdict)
}

fn judge(sources: &Sources, lines: &Lines, threshold: f64) -> Verdict {
    let own = || lines.0.iter().filter(|(path, _)| sources.0.contains_key(*path));
    let total: usize = own().map(|(_, lines)| lines.len()).sum();
    let missed =
        own().flat_map(|(path, lines)| lines.iter().filter(|(_, hit)| !**hit).map(move |(line, _)| (path, *line)));
    let missed: Vec<_> = missed.collect();
    let reached = total - missed.len();
    // Rounded down, so that a miss never reads as the threshold.
    let percent = (reached * 1000).checked_div(total).unwrap_or(0) as f64 / 10.0;
    let figure = format!("{percent}% of its lines ({reached} of {total})");

    let mut findings: Vec<_> = exemptions(sources).collect();
    if (reached * 100) as f64 <= threshold * total as f64 - 1e-6 || (total == 0 && threshold > 0.0) {
        let source = |path: &str, line: usize| sources.text(path)?.lines().nth(line.checked_sub(1)?);
        let show = |(path, line): &(&String, usize)| {
            format!("{path}:{line}: {}\n", text::clip(source(path, *line).unwrap_or("").trim(), 70))
        };
        let mut shown: String = missed.iter().take(MOST_LINES_SHOWN).map(show).collect();
        if missed.len() > MOST_LINES_SHOWN {
            shown += &format!("and {} more", missed.len() - MOST_LINES_SHOWN);
        }
        let finding = BELOW.finding(format!("its own tests reach {figure}, and must reach {threshold}%"));
        findings.push(match missed.first() {
            Some((path, line)) => finding.at(path, *line).excerpt(&shown),
            None => finding,
        });
    }
    Verdict { percent: Some(percent), ..Verdict::of(findings).note(figure) }
}

fn exemptions(sources: &Sources) -> impl Iterator<Item = Finding> {
    let is_code = |path: &&String| path.ends_with(".rs") || script::is_source(path);
    sources.0.keys().filter(is_code).filter_map(|path| {
        let mut lines = (1..).zip(sources.text(path)?.lines());
        let (number, line) = lines.find(|(_, line)| EXEMPTIONS.iter().any(|marker| line.contains(marker)))?;
        Some(EXEMPTED.finding("a marker takes lines out of the measurement").at(path, number).excerpt(line))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judged(reached: usize, total: usize, source: &str) -> Verdict {
        let sources = Sources([("src/a.ts".into(), source.into())].into());
        let own = (1..=total).map(|line| (line, line <= reached)).collect();
        judge(&sources, &Lines([("src/a.ts".into(), own), ("../b.ts".into(), [(1, true)].into())].into()), 80.0)
    }

    #[test]
    fn exactly_the_threshold_passes_and_a_miss_never_rounds_up_to_it() {
        assert_eq!(judged(4, 5, "").findings, []);
        let miss = judged(7999, 10_000, "");
        assert_eq!((miss.percent, miss.findings[0].line), (Some(79.9), Some(8000)));
        assert_eq!(judged(0, 0, "").findings[0].code, BELOW.id);
    }

    #[test]
    fn a_marker_that_hides_lines_is_a_finding() {
        let finding = &judged(5, 5, "a\n/* v8 ignore next 90 */").findings[0];
        assert_eq!((finding.code, finding.line), (EXEMPTED.id, Some(2)));
    }
}
