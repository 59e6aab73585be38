//! `coverage`: the share of a provider's lines that its own tests reach.

pub mod lcov;
mod llvm;
mod script;
mod words;

use clausal_clauses::agent_cli::CONTRACT;
use clausal_clauses::core::{Code, Finding, Rule, Verdict, Waivable, text};

use self::lcov::Lines;
use self::words::Stretches;
use super::gate::Admitted;
use crate::registry::{Provider, Registry, Sources};
use crate::sys::console::Progress;
use crate::sys::{Result, Scratch};

const BELOW: Code = Code::new("coverage/below-threshold", "Add tests that reach the lines shown, or delete dead code.");
const NO_TESTS: Code = Code::new(
    "coverage/no-tests",
    "Put the tests in `tests/`, where they use the crate from outside. Inline test modules do not count.",
);
const EXEMPTED: Code = Code::new("coverage/exempted", "Remove the marker, and test the lines that it hides.");
const UNASSERTED: Code = Code::new(
    "coverage/unasserted",
    "Assert on what `execute` returns, such as `ok` and the session's id. Call a crate's through `TestHost::execute`, and \
     a module's through its default export.",
);

pub const RULE: Rule = Rule {
    id: "coverage",
    summary: "The provider's own tests reach 80% of its lines",
    rule: "The figure is for each provider by itself, and exactly the threshold (`coverage` in `clausal.toml`) passes. \
           Replays of captures by the contract do not count. It is the share of lines that were reached. \
           Minified code has few lines, so the share of words that were reached counts instead if it is over 15 \
           points lower.\n\n\
           A crate is measured by cargo-llvm-cov, with the tests in `tests/`. Inline test modules count on neither \
           side, a function that nothing calls counts as missed, and no source file drops out by its name.\n\n\
           Any other provider is measured by the `lcov.info` that the registry's test command writes. \
           Words are counted only if it also writes `coverage-final.json`. Every file that goes into a \
           `provider.mjs` counts, except the registry's own packages. A file that the report lacks counts as missed. No comment or attribute may exempt \
           lines.\n\n\
           For `agent-cli`, the tests run once more with every field of each result changed, and must then fail.",
    why: "Code that no test reaches is code that a maintainer has to take on trust.",
    codes: &[BELOW, NO_TESTS, EXEMPTED, UNASSERTED],
    waivable: Waivable::None,
};

/// What makes a coverage tool look away.
const EXEMPTIONS: [&str; 5] =
    ["v8 ignore ", "c8 ignore ", "istanbul ignore ", "node:coverage ", "automatically_derived]"];
/// In code of a usual layout, the shares of lines and of words differ by less.
const LAYOUT_SLACK: f64 = 0.15;
const MOST_LINES_SHOWN: usize = 40;

#[derive(Default)]
struct Measured {
    lines: Lines,
    stretches: Stretches,
    /// The files that the report lacks.
    unmeasured: Vec<String>,
    misses_spoiled_results: bool,
}

/// `tested`: where the registry's test command has left its report, for a provider that is no crate.
pub fn check(
    provider: &Provider,
    admitted: &Admitted,
    registry: &Registry,
    tested: Option<&Scratch>,
) -> Result<Verdict> {
    let _progress = Progress::start(format!("measuring {}", provider.name));
    let spoils = provider
        .meta
        .as_ref()
        .is_ok_and(|meta| clausal_clauses::contract(meta.contract.as_deref()).is_ok_and(|it| it.id == CONTRACT.id));
    let (sources, measured) = match (&admitted.package, tested) {
        (Some(package), _) => match llvm::measure(provider, package, registry, spoils)? {
            Some(measured) => (package.sources.clone(), measured),
            None => return Ok(Verdict::of([NO_TESTS.finding("the crate has no test in tests/")])),
        },
        (None, Some(out)) => {
            let (sources, measured) = script::measure(provider, &admitted.program, registry, out)?;
            let misses_spoiled_results = spoils && script::misses_spoiled_results(provider, registry)?;
            (sources, Measured { misses_spoiled_results, ..measured })
        }
        (None, None) => return Ok(Verdict::skip("a built file has no tests: name its folder")),
    };
    Ok(judge(&sources, &measured, registry.config.coverage))
}

fn judge(sources: &Sources, measured: &Measured, threshold: f64) -> Verdict {
    let lines = &measured.lines;
    let own = || lines.0.iter().filter(|(path, _)| sources.0.contains_key(*path));
    let by_line: Vec<_> =
        own().flat_map(|(path, lines)| lines.iter().map(move |(line, hit)| (path, *line, *hit))).collect();
    let words = sources.0.keys().flat_map(|path| {
        let source = sources.text(path).unwrap_or_default();
        let unmeasured =
            || words::words(source).filter(|_| measured.unmeasured.contains(path)).map(|at| (at.0, false)).collect();
        measured
            .stretches
            .reached(path, source)
            .unwrap_or_else(unmeasured)
            .into_iter()
            .map(move |(line, hit)| (path, line, hit))
    });
    let by_word: Vec<_> = words.filter(|_| !measured.stretches.0.is_empty()).collect();
    let hits = |all: &[(&String, usize, bool)]| all.iter().filter(|(.., hit)| *hit).count();
    let share = |all: &[(&String, usize, bool)]| hits(all) as f64 / all.len() as f64;
    let is_lower = share(&by_word) < share(&by_line) - LAYOUT_SLACK;
    let (unit, all) = if is_lower { ("words", by_word) } else { ("lines", by_line) };
    let (reached, total) = (hits(&all), all.len());
    let mut missed: Vec<_> = all.into_iter().filter(|(.., hit)| !hit).map(|(path, line, _)| (path, line)).collect();
    missed.dedup();
    // Rounded down, so that a miss never reads as the threshold.
    let percent = (reached * 1000).checked_div(total).unwrap_or(0) as f64 / 10.0;
    let figure = format!("{percent}% of its {unit} ({reached} of {total})");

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
        let mut finding = BELOW.finding(format!("its own tests reach {figure}, and must reach {threshold}%"));
        if !measured.unmeasured.is_empty() {
            let files = text::clip(&measured.unmeasured.join(", "), 200);
            finding.message += &format!(". The test command does not measure {files}, which counts as missed");
        }
        findings.push(match missed.first() {
            Some((path, line)) => finding.at(path, *line).excerpt(&shown),
            None => finding,
        });
    }
    if measured.misses_spoiled_results && findings.is_empty() && threshold > 0.0 {
        findings.push(UNASSERTED.finding("its own tests still pass when every field of each result is wrong"));
    }
    Verdict { percent: Some(percent), ..Verdict::of(findings).note(figure) }
}

fn exemptions(sources: &Sources) -> impl Iterator<Item = Finding> {
    let is_code =
        |path: &&String| path.ends_with(".rs") || super::script::EXTENSIONS.iter().any(|it| path.ends_with(it));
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
        let lines = Lines([("src/a.ts".into(), own), ("../b.ts".into(), [(1, true)].into())].into());
        judge(&sources, &Measured { lines, ..Measured::default() }, 80.0)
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
