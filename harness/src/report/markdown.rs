//! The Markdown report, for the summary page of a GitHub Actions run.

use super::human;
use crate::run::{Outcome, ProviderOutcome, Report, Status, matrix, why_unchecked};
use crate::sys::Exit;
use crate::sys::console::{safe, safe_line};

/// GitHub drops a step's whole summary above 1 MiB, and the gate puts a report and a review in one.
const LONGEST_PAGE: usize = 500_000;

pub fn render(report: &Report) -> String {
    let mut blocks = vec![format!("## clausal: {}", headline(report))];
    if !report.new_waivers.is_empty() {
        blocks.push("### New waivers".into());
        let rows =
            report.new_waivers.iter().map(|new| [&new.provider, &new.code, &new.reason].map(|cell| inline(cell)));
        blocks.extend(table(["Provider", "Finding", "Reason"], rows));
    }
    blocks.extend(report.notes.iter().map(|note| format!("Note: {}", inline(note))));
    blocks
        .extend(table(["Provider", "Contract", "Result", "Checks", "Coverage"], report.providers.iter().map(overview)));
    let cells = report.matrix.iter().flat_map(|row| {
        let cell = |cell: &matrix::Cell| {
            [&row.provider, &row.cli, &cell.release, cell.status.word(), &cell.remarks.join(", ")].map(inline)
        };
        row.releases.iter().map(cell)
    });
    blocks.extend(table(["Provider", "CLI", "Release", "Result", "Remarks"], cells));
    let checks =
        || report.providers.iter().flat_map(|provider| provider.checks.iter().map(move |check| (provider, check)));
    for (provider, check) in checks().filter(|(_, check)| !check.passed()) {
        let heading = format!("### {}: {}", inline(&provider.name), check.id);
        blocks.push(format!("{heading}\n\n{}", preformatted("text", &human::plain_failure(provider, check))));
    }

    let remarks = checks().filter_map(|(provider, check)| {
        let remarks = remarks(check);
        (!remarks.is_empty()).then(|| [&provider.name, check.id, check.status.word(), &remarks].map(inline))
    });
    if let Some(remarks) = table(["Provider", "Check", "Status", "Remarks"], remarks) {
        blocks.push(format!("<details><summary>Waivers, skips and notes</summary>\n\n{remarks}\n\n</details>"));
    }
    page(blocks, "the log has all of it")
}

pub(super) fn headline(report: &Report) -> String {
    let skipped = report.checks().filter(|check| check.status == Status::Skip).count();
    let headline = match report.exit() {
        Exit::Passed if !report.matrix.is_empty() => "providers against releases",
        Exit::Passed if report.checks().any(|check| check.status == Status::Known) => {
            "nothing failed but what the baseline lists"
        }
        Exit::Passed if report.providers.is_empty() => "nothing to check",
        Exit::Passed if skipped > 0 => {
            return format!("no check failed, and {skipped} of {} were skipped", report.checks().count());
        }
        Exit::Passed => "all checks hold",
        Exit::ProviderWrong => "a provider is wrong",
        Exit::InputWrong => "an input file is wrong",
        Exit::Unable if why_unchecked(report.checks()).is_some() => "nothing was checked",
        Exit::Unable => "not all could be checked",
    };
    headline.into()
}

fn overview(provider: &ProviderOutcome) -> [String; 5] {
    let status = human::status_of(provider);
    let percent = provider.checks.iter().find_map(|check| check.percent);
    [
        inline(&provider.name),
        inline(&provider.contract),
        if status > Status::Skip { format!("**{}**", status.word()) } else { status.word().into() },
        human::tally(provider.checks.iter()),
        percent.map(percentage).unwrap_or_default(),
    ]
}

/// Rounded down, so that a miss never reads as the threshold.
pub(super) fn percentage(percent: f64) -> String {
    format!("{:.1}%", (percent * 10.0 + 1e-9).floor() / 10.0)
}

/// A skip that another check causes has nothing to add.
fn remarks(check: &Outcome) -> String {
    let reason = check.reason.iter().filter(|_| check.passed() && !check.blocked);
    reason.chain(&check.notes).map(String::as_str).collect::<Vec<_>>().join("; ")
}

/// None without rows.
fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Option<String> {
    let rows: Vec<String> = rows.map(|row| format!("| {} |", row.join(" | "))).collect();
    (!rows.is_empty()).then(|| format!("| {} |\n|{}\n{}", heading.join(" | "), "---|".repeat(N), rows.join("\n")))
}

/// Joins whole blocks while they fit. `elsewhere` says where the rest is.
pub fn page(blocks: Vec<String>, elsewhere: &str) -> String {
    let (mut page, mut left_out) = (String::new(), 0);
    for block in blocks {
        match page.len() + block.len() <= LONGEST_PAGE {
            true => page += &(block + "\n\n"),
            false => left_out += 1,
        }
    }
    if left_out > 0 {
        page +=
            &format!("**This page is too long, and leaves out {}: {elsewhere}.**\n", human::counted(left_out, "part"));
    }
    page.trim_end().to_owned() + "\n"
}

/// Text in a line or a cell, with no markup and no link.
pub fn inline(text: &str) -> String {
    let mut escaped = String::new();
    for character in entities(&safe_line(text)).chars() {
        if "\\`*_[]|~#$!".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

/// Unlike a fence, this cannot be closed by any text within it.
pub fn preformatted(language: &str, text: &str) -> String {
    format!("<pre lang=\"{language}\">\n{}\n</pre>", entities(&safe(text.trim_end())))
}

fn entities(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
