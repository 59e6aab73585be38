use clausal_clauses::agent_cli::subject::CrashKind::Threw;
use serde_json::{Value, json};

use crate::fixture::Fault::*;
use crate::fixture::*;

#[test]
fn the_verdict_is_taken_from_the_last_line() {
    earns(
        "output-tolerant/noise",
        &[Returns(|seen, turn| {
            turn["ok"] =
                json!(turn["ok"] == true && seen.stdout.lines().last().is_some_and(|line| line.contains("\"end\"")))
        })],
    );
}

#[test]
fn a_last_line_without_its_end_is_dropped() {
    let finding = earns(
        "output-tolerant/noise",
        &[Reads(|output| output.stdout.truncate(output.stdout.rfind('\n').unwrap_or(0)))],
    );
    assert_eq!(finding.case.unwrap(), "output-tolerant/hello+no-last-newline");
}

#[test]
fn a_pattern_that_relies_on_the_order_of_keys() {
    earns(
        "output-tolerant/noise",
        &[Returns(|seen, turn| {
            if !seen.stdout.contains(r#""model":"acme-large-2","type""#) && seen.stdout.contains("acme-large-2") {
                turn["model"] = Value::Null;
            }
        })],
    );
}

#[test]
fn only_the_first_64_kib_are_read() {
    earns(
        "output-tolerant/content",
        &[Reads(|output| output.stdout.truncate(output.stdout.floor_char_boundary(65_536)))],
    );
}

#[test]
fn events_are_read_from_both_streams() {
    earns("output-tolerant/stderr", &[Reads(|output| output.stdout = format!("{}\n{}", output.stdout, output.stderr))]);
}

#[test]
fn a_limit_stays_for_later_calls() {
    earns(
        "output-tolerant/stateful",
        &[Returns(|seen, turn| {
            if seen.earlier["rateLimit"].is_object() {
                turn["rateLimit"] = some_limit();
            }
        })],
    );
}

#[test]
fn a_total_is_kept_outside_the_provider() {
    earns("output-tolerant/stateful", &[Returns(|seen, turn| turn["inferences"] = json!(seen.turns + 1))]);
}

#[test]
fn every_line_must_parse() {
    earns(
        "output-tolerant/crashed",
        &[Crashes(Threw, |seen| seen.stdout.lines().any(|line| serde_json::from_str::<Value>(line).is_err()))],
    );
}

#[test]
fn near_miss_a_limits_message_and_a_field_of_its_own_vary() {
    passes(&[Returns(|seen, turn| {
        turn["lines"] = json!(seen.stdout.lines().count());
        if turn["rateLimit"].is_object() {
            turn["rateLimit"]["message"] = json!(seen.stderr);
        }
    })]);
}

#[test]
fn noise_that_matters_in_one_odd_capture_is_named_by_its_kind() {
    let fragile = Returns(|seen, turn| {
        if seen.event("quota").get("xFirst").is_some() {
            turn["quota"] = Value::Null;
        }
    });
    assert_eq!(earns("output-tolerant/noise", &[fragile]).case.unwrap(), "output-tolerant/warning+unknown-fields");
}

#[test]
fn two_kinds_of_noise_that_matter_only_together() {
    let finding = earns("output-tolerant/crashed", &[Crashes(Threw, |seen| seen.stdout.contains("\r\n\r\n"))]);
    assert_eq!(finding.case.unwrap(), "output-tolerant/hello+all-noise");
}
