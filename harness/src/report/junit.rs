//! The JUnit report: a suite for each provider, and a case for each check, or for each release of the matrix.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::human;
use crate::run::{Outcome, ProviderOutcome, Report, Status, matrix};
use crate::sys::console;

pub fn render(report: &Report) -> String {
    let mut document = quick_junit::Report::new("clausal");
    for provider in &report.providers {
        let mut suite = TestSuite::new(line(&provider.name));
        suite.add_property(("contract", provider.contract.as_str()));
        let waivers = report.new_waivers.iter().filter(|waiver| waiver.provider == provider.name);
        suite.add_properties(waivers.map(|new| ("new-waiver".into(), line(&format!("{}: {}", new.code, new.reason)))));
        suite.add_test_cases(provider.checks.iter().map(|check| case(provider, check)));
        suite.set_time(provider.checks.iter().map(|check| check.time).sum());
        document.add_test_suite(suite);
    }
    for row in &report.matrix {
        let mut suite = TestSuite::new(line(&row.provider));
        suite.add_test_cases(row.releases.iter().map(|cell| release_case(row, cell)));
        document.add_test_suite(suite);
    }
    document.to_string().expect("it is written to memory")
}

fn case_status(status: Status) -> TestCaseStatus {
    match status {
        Status::Pass | Status::Waived | Status::Known => TestCaseStatus::success(),
        Status::Skip => TestCaseStatus::skipped(),
        Status::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
    }
}

fn release_case(row: &matrix::Row, cell: &matrix::Cell) -> TestCase {
    let mut status = case_status(cell.status);
    status.set_message(line(&cell.remarks.join(", ")));
    let mut case = TestCase::new(line(&format!("{}::{} {}", row.provider, row.cli, cell.release)), status);
    case.set_classname(line(&row.provider));
    case
}

fn case(provider: &ProviderOutcome, check: &Outcome) -> TestCase {
    let mut status = case_status(check.status);
    if let Some(finding) = check.open_findings().next() {
        status.set_type(finding.code).set_message(line(&finding.message));
    } else if let Some(reason) = &check.reason {
        status.set_message(line(reason));
    }
    if !check.passed() {
        status.set_description(xml(&human::plain_failure(provider, check)));
    }

    let mut case = TestCase::new(line(&format!("{}::{}", provider.name, check.id)), status);
    case.set_classname(line(&provider.name)).set_time(check.time);
    let waived =
        check.findings.iter().filter_map(|found| Some(format!("waived {}: {}", found.code, found.waived.as_ref()?)));
    let known = check
        .findings
        .iter()
        .filter(|found| found.known)
        .map(|found| format!("known {}: {}", found.code, found.message));
    let lines: Vec<String> = waived.chain(known).chain(check.notes.iter().cloned()).map(|text| line(&text)).collect();
    if !lines.is_empty() {
        case.set_system_out(lines.join("\n"));
    }
    case
}

fn line(text: &str) -> String {
    xml(&console::safe_line(text))
}

/// XML has no way to write these two.
fn xml(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
