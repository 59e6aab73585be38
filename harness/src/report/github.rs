//! The report for a GitHub Actions log: annotations, and then the report for a terminal.

use std::path::{Path, PathBuf};

use clausal_clauses::core::{Finding, text};

use super::human;
use crate::run::{Outcome, ProviderOutcome, Report};
use crate::sys::console::{safe, safe_line};

/// Of one level in one step. GitHub drops the rest without a word.
const MOST_ANNOTATIONS: usize = 10;
/// GitHub cuts a message at 4,096 characters, and the fix comes last.
const LONGEST_PART: usize = 600;

#[derive(Default)]
struct Annotation {
    title: String,
    file: Option<String>,
    line: Option<usize>,
    message: String,
}

pub fn render(report: &Report) -> String {
    let waivers = report.new_waivers.iter().map(|waiver| Annotation {
        title: format!("New waiver in {}", waiver.provider),
        message: text::clip(&format!("{}: {}", waiver.code, waiver.reason), LONGEST_PART),
        ..Annotation::default()
    });
    let mut errors: Vec<(usize, Annotation)> = Vec::new();
    for provider in &report.providers {
        errors
            .extend(provider.checks.iter().filter(|check| !check.passed()).flat_map(|check| of_check(provider, check)));
    }
    // Each check's first finding comes before any check's second, so that one check does not use up the places.
    errors.sort_by_key(|(rank, _)| *rank);
    commands("warning", waivers.collect())
        + &commands("error", errors.into_iter().map(|(_, error)| error).collect())
        + &human::render(report)
}

fn of_check(provider: &ProviderOutcome, check: &Outcome) -> Vec<(usize, Annotation)> {
    let title = || format!("{}::{}", provider.name, check.id);
    let of_reason = |reason: &String| Annotation {
        title: title(),
        message: text::clip(reason, 4 * LONGEST_PART),
        ..Annotation::default()
    };
    let of_finding = |finding: &Finding| Annotation {
        title: title(),
        file: provider.file_of(finding).map(|file| in_workspace(&file)),
        line: finding.line,
        message: message(finding),
    };
    check.reason.iter().map(of_reason).chain(check.open_findings().map(of_finding)).enumerate().collect()
}

fn message(finding: &Finding) -> String {
    let parts = [
        (finding.code, Some(&finding.message)),
        ("variation", finding.variation.as_ref()),
        ("expected", finding.expected.as_ref()),
        ("actual", finding.actual.as_ref()),
        ("fix", Some(&finding.help)),
        ("replay", finding.replay.as_ref()),
    ];
    let lines =
        parts.into_iter().filter_map(|(label, part)| Some(format!("{label}: {}", text::clip(part?, LONGEST_PART))));
    lines.collect::<Vec<_>>().join("\n")
}

/// GitHub takes a path from the checkout's root, and the registry may lie below that.
fn in_workspace(file: &str) -> String {
    let workspace = std::env::var_os("GITHUB_WORKSPACE").and_then(|folder| dunce::canonicalize(folder).ok());
    let inside =
        |(workspace, path): (PathBuf, PathBuf)| Some(text::label(path.strip_prefix(workspace).ok()?, Path::new("")));
    workspace.zip(dunce::canonicalize(file).ok()).and_then(inside).unwrap_or_else(|| file.into())
}

fn commands(level: &str, mut annotations: Vec<Annotation>) -> String {
    if annotations.len() > MOST_ANNOTATIONS {
        let more = annotations.drain(MOST_ANNOTATIONS - 1..).count();
        let message = format!("{more} more: see the log of this step");
        annotations.push(Annotation { title: "clausal".into(), message, ..Annotation::default() });
    }
    let command = |Annotation { title, file, line, message }| {
        let line: Option<usize> = line;
        let properties = [("file", file), ("line", line.map(|line| line.to_string())), ("title", Some(title))];
        let properties = properties.into_iter().filter_map(|(key, value)| Some(format!("{key}={}", property(&value?))));
        format!("::{level} {}::{}\n", properties.collect::<Vec<_>>().join(","), data(&safe(&message)))
    };
    annotations.into_iter().map(command).collect()
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&safe_line(text)).replace(':', "%3A").replace(',', "%2C")
}
