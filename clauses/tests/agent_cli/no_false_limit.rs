use clausal_clauses::agent_cli::subject::CrashKind::Threw;
use serde_json::{Value, json};

use crate::fixture::Fault::*;
use crate::fixture::*;

#[test]
fn a_search_of_stdout_that_also_fails_the_turn() {
    let finding = earns(
        "no-false-limit/from-content",
        &[Returns(|seen, turn| {
            if seen.stdout.to_lowercase().contains("rate limit") && turn["rateLimit"].is_null() {
                turn["rateLimit"] = some_limit();
                turn["ok"] = json!(false);
            }
        })],
    );
    assert_eq!(finding.variation, None);
}

#[test]
fn a_search_for_the_clis_own_words_after_a_failure() {
    let finding = earns(
        "no-false-limit/from-content",
        &[Returns(|seen, turn| {
            if seen.exit_code == Some(1) && seen.stdout.contains("used up your plan") && turn["rateLimit"].is_null() {
                turn["rateLimit"] = some_limit();
            }
        })],
    );
    assert!(finding.variation.unwrap().ends_with("the CLI exits 1"));
}

#[test]
fn a_search_only_after_the_cli_reports_an_error() {
    let finding = earns(
        "no-false-limit/from-content",
        &[Returns(|seen, turn| {
            if seen.event("end")["status"] == "error"
                && seen.stdout.contains("Rate limit")
                && turn["rateLimit"].is_null()
            {
                turn["rateLimit"] = some_limit();
            }
        })],
    );
    assert_eq!(finding.case.unwrap(), "no-false-limit/failure+tool+notice");
}

#[test]
fn a_search_for_429() {
    earns(
        "no-false-limit/from-number",
        &[Returns(|seen, turn| {
            if seen.exit_code == Some(1) && seen.event("end").to_string().contains("429") && turn["rateLimit"].is_null()
            {
                turn["rateLimit"] = some_limit();
            }
        })],
    );
}

#[test]
fn every_failure_is_a_limit() {
    earns(
        "no-false-limit/not-a-limit",
        &[Returns(|seen, turn| {
            if seen.exit_code == Some(1) && turn["rateLimit"].is_null() {
                turn["rateLimit"] = some_limit();
            }
        })],
    );
}

#[test]
fn a_crash_on_limit_words_in_a_tools_output() {
    earns("no-false-limit/crashed", &[Crashes(Threw, |seen| seen.stdout.contains("RESOURCE_EXHAUSTED"))]);
}

#[test]
fn near_miss_a_search_of_the_closing_error_alone() {
    passes(&[
        Manifest(|manifest| manifest["capabilities"]["structuralRateLimit"] = json!(false)),
        Manifest(|manifest| manifest["capabilities"]["textRateLimit"] = json!("verified")),
        Returns(|seen, turn| {
            if !seen.event("end")["error"]["message"].as_str().is_some_and(|text| text.contains("used up")) {
                turn["rateLimit"] = Value::Null;
            }
        }),
    ]);
}
