//! The report for a terminal: each finding in full, then a line for each provider.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use clausal_clauses::core::Finding;
use similar_asserts::SimpleDiff;

use crate::run::{Outcome, ProviderOutcome, Report, Status, matrix, why_unchecked};
use crate::sys::console::{safe, safe_line};

const BOLD: Style = Style::new().bold();
const LABEL: Style = AnsiColor::Blue.on_default().bold();
/// Two values up to this long are easier to compare as they are than as a diff.
const SHORT_VALUE: usize = 100;

pub fn render(report: &Report) -> String {
    let mut text = String::new();
    for waiver in &report.new_waivers {
        let line = safe_line(&format!("{} {}: {}", waiver.provider, waiver.code, waiver.reason));
        text += &format!("{} {line}\n", painted(Status::Waived, "new waiver"));
    }
    if !text.is_empty() {
        text.push('\n');
    }
    text.extend(report.providers.iter().map(failures));
    let width = report.providers.iter().map(|provider| safe_line(&provider.name).chars().count()).max().unwrap_or(0);
    text.extend(report.providers.iter().map(|provider| overview(provider, width, report.providers.len() == 1)));
    text.extend(report.matrix.iter().map(releases));
    text.extend(report.notes.iter().map(|note| format!("note: {}\n", safe_line(note))));
    let providers = subjects(report);
    if !report.providers.is_empty() {
        let _ = writeln!(text, "\n{BOLD}{providers}{BOLD:#}: {}", tally(report.checks()));
    }
    if let Some(why) = why_unchecked(report.checks()) {
        let _ = writeln!(text, "{} nothing was checked: {}", painted(Status::Error, "error:"), safe_line(why));
    }
    text
}

/// Such as "2 providers".
pub fn subjects(report: &Report) -> String {
    let are_adapters = report.providers.iter().all(|provider| provider.is_adapter);
    counted(report.providers.len(), if are_adapters { "adapter" } else { "provider" })
}

fn releases(row: &matrix::Row) -> String {
    let line = |cell: &matrix::Cell| {
        let line = format!("  {} {:9} {}", column(cell.status), cell.release, safe_line(&cell.remarks.join(", ")));
        line.trim_end().to_owned() + "\n"
    };
    format!(
        "{BOLD}{}{BOLD:#} on {}\n{}",
        safe_line(&row.provider),
        row.cli,
        row.releases.iter().map(line).collect::<String>()
    )
}

/// Every finding and error of one provider.
pub fn failures(provider: &ProviderOutcome) -> String {
    let mut text = String::new();
    for check in provider.checks.iter().filter(|check| !check.passed()) {
        let test = safe_line(&format!("{}::{}", provider.name, check.id));
        if let Some(reason) = &check.reason {
            let _ = writeln!(text, "{} {BOLD}{test}{BOLD:#}: {}", painted(check.status, "error"), hanging(reason, 2));
            let _ = writeln!(text, "  {LABEL}-->{LABEL:#} {}\n", safe_line(&provider.path));
        }
        text.extend(check.open_findings().map(|finding| finding_in_full(provider, finding)));
    }
    text
}

/// The findings and error of one check, without colour.
pub fn plain_failure(provider: &ProviderOutcome, check: &Outcome) -> String {
    let (name, path) = (provider.name.clone(), provider.path.clone());
    let alone = ProviderOutcome { is_adapter: false, name, path, contract: String::new(), checks: vec![check.clone()] };
    anstream::adapter::strip_str(failures(&alone).trim_end()).to_string()
}

fn finding_in_full(provider: &ProviderOutcome, finding: &Finding) -> String {
    let heading = painted(Status::Fail, &format!("fail[{}]", finding.code));
    let mut text = format!("{heading} {BOLD}{}: {}{BOLD:#}\n", safe_line(&provider.name), hanging(&finding.message, 2));
    if let Some(file) = provider.file_of(finding) {
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        let _ = writeln!(text, "  {LABEL}-->{LABEL:#} {}{line}", safe_line(&file));
    }
    for line in safe(finding.excerpt.as_deref().unwrap_or("")).lines() {
        let _ = writeln!(text, "   {LABEL}|{LABEL:#} {line}");
    }
    let field = |label: &str, value: Option<&str>| {
        value.map(|value| format!("  {LABEL}{label:>9}:{LABEL:#} {}\n", hanging(value, 13))).unwrap_or_default()
    };
    text += &field("variation", finding.variation.as_deref());
    let is_long = |value: &str| value.len() > SHORT_VALUE || value.contains('\n');
    match (finding.expected.as_deref(), finding.actual.as_deref()) {
        (Some(expected), Some(actual)) if is_long(expected) && is_long(actual) && expected != actual => {
            let diff = SimpleDiff::from_str(&safe(expected), &safe(actual), "expected", "actual").to_string();
            text.extend(diff.trim_end().lines().map(|line| format!("  {line}\n")));
        }
        (expected, actual) => text.extend([field("expected", expected), field("actual", actual)]),
    }
    text.extend(finding.exchange_fields().into_iter().map(|(label, value)| field(label, Some(value))));
    text + &field("fix", Some(&finding.help)) + &field("replay", finding.replay.as_deref()) + "\n"
}

/// `lists_all` gives a line to each check, and not just to those that have something to say.
fn overview(provider: &ProviderOutcome, width: usize, lists_all: bool) -> String {
    let status = status_of(provider);
    let name = safe_line(&provider.name);
    let mut text = format!("{} {BOLD}{name:width$}{BOLD:#}  {}\n", column(status), tally(provider.checks.iter()));
    let is_alike =
        |a: &Outcome, b: &Outcome| a.status == Status::Skip && (a.status, &a.reason) == (b.status, &b.reason);
    for alike in provider.checks.chunk_by(is_alike) {
        let check = &alike[0];
        if lists_all || check.status != Status::Pass || !check.notes.is_empty() {
            let id = match alike {
                [_] | [_, _] => alike.iter().map(|check| check.id).collect::<Vec<_>>().join(", "),
                _ => counted(alike.len(), "check"),
            };
            text += format!("  {} {id:20} {}", column(check.status), details(check)).trim_end();
            text.push('\n');
        }
    }
    text
}

/// One word for all of a provider's checks.
pub fn status_of(provider: &ProviderOutcome) -> Status {
    let worst = provider.checks.iter().filter(|check| !check.passed()).map(|check| check.status).max();
    let is_unjudged = why_unchecked(provider.checks.iter()).is_some();
    let known = provider.checks.iter().map(|check| check.status).find(|status| *status == Status::Known);
    worst.or(known).unwrap_or(if is_unjudged { Status::Skip } else { Status::Pass })
}

fn details(check: &Outcome) -> String {
    let replays = (check.replays > 0).then(|| counted(check.replays, "replay"));
    let reason = check.reason.clone().filter(|_| check.passed());
    let mut seen = std::collections::BTreeSet::new();
    let codes =
        check.open_findings().filter(|finding| seen.insert(finding.code)).map(|finding| finding.code.to_string());
    let parts: Vec<_> = codes.chain(replays).chain(reason).chain(check.notes.iter().cloned()).collect();
    safe_line(&parts.join("; "))
}

/// Such as "14 passed, 1 failed, 412 replays".
pub fn tally<'a>(checks: impl Iterator<Item = &'a Outcome>) -> String {
    let checks: Vec<_> = checks.collect();
    let words = [
        (Status::Pass, "passed"),
        (Status::Fail, "failed"),
        (Status::Error, "could not be checked"),
        (Status::Waived, "waived"),
        (Status::Known, "known"),
        (Status::Skip, "skipped"),
    ];
    let counts = words.map(|(status, word)| (checks.iter().filter(|check| check.status == status).count(), word));
    let mut parts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).collect();
    let replays: usize = checks.iter().map(|check| check.replays).sum();
    parts.extend((replays > 0).then(|| counted(replays, "replay")));
    parts.join(", ")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Later lines are indented, so that a provider's text never passes for a line of the report.
fn hanging(text: &str, indent: usize) -> String {
    safe(text.trim_end()).replace('\n', &format!("\n{:indent$}", ""))
}

fn column(status: Status) -> String {
    painted(status, &format!("{:6}", status.word()))
}

fn painted(status: Status, text: &str) -> String {
    let colour = match status {
        Status::Pass => AnsiColor::Green,
        Status::Waived | Status::Known | Status::Skip => AnsiColor::Yellow,
        Status::Fail | Status::Error => AnsiColor::Red,
    };
    let style = colour.on_default().bold();
    format!("{style}{text}{style:#}")
}
