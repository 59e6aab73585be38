use clausal_clauses::agent_cli::subject::CrashKind::Threw;
use clausal_kit::protocol::Method;
use serde_json::json;

use crate::fixture::Fault::*;
use crate::fixture::*;
use crate::recordings::failed;

const QUIET_FAILURE: Fault =
    Records(|all| all.add("failure-quiet", failed("failure", json!({"message": "No reply."}), 0, json!({}))));

#[test]
fn the_exit_code_is_ignored() {
    let finding = earns("failure-honest/exit-ignored", &[Reads(|output| output.exit_code = 0)]);
    assert_eq!(finding.variation.unwrap(), "the CLI exits 1");
}

#[test]
fn only_a_positive_exit_code_is_a_failure() {
    earns("failure-honest/exit-ignored", &[Reads(|output| output.exit_code = output.exit_code.max(0))]);
}

#[test]
fn a_closing_event_outweighs_a_kill() {
    earns(
        "failure-honest/runner-ignored",
        &[Returns(|seen, turn| {
            if seen.exit_code.is_none() {
                turn["ok"] = json!(seen.event("end")["status"] == "done");
            }
        })],
    );
}

#[test]
fn a_failure_under_exit_0_is_believed() {
    earns(
        "failure-honest/failure-missed",
        &[QUIET_FAILURE, Returns(|seen, turn| turn["ok"] = json!(seen.exit_code == Some(0)))],
    );
}

#[test]
fn always_available() {
    earns("failure-honest/available", &[Answers(Method::IsAvailable, |answer| *answer = json!(true))]);
}

#[test]
fn a_failing_runner_is_not_caught() {
    earns("failure-honest/crashed", &[Crashes(Threw, |seen| seen.exit_code.is_none())]);
}

#[test]
fn near_miss_a_failure_under_exit_0_and_any_code_for_a_kill() {
    passes(&[QUIET_FAILURE, Returns(|seen, turn| turn["exitCode"] = json!(seen.exit_code))]);
}

#[test]
fn a_failure_without_its_cause() {
    let silenced = Returns(|_, turn| {
        if turn["ok"] == false {
            turn["stderr"] = json!("");
        }
    });
    let finding = earns("failure-honest/cause-lost", &[silenced]);
    compares(&finding, r#""Error: the session ID given is unknown\n""#, r#""""#);
    let flattened = Returns(|_, turn| turn["exitCode"] = json!(u8::from(turn["ok"] == false)));
    compares(&earns("failure-honest/cause-lost", &[flattened]), "exitCode: 2", "exitCode: 1");
}

#[test]
fn near_miss_a_failure_that_adds_to_stderr() {
    passes(&[Returns(|seen, turn| {
        if turn["ok"] == false && seen.exit_code.is_some() {
            turn["stderr"] = json!(format!("{}\nthe turn failed", seen.stderr.trim()));
        }
    })]);
}

#[test]
fn a_failure_that_quotes_the_prompt() {
    let quoting = Returns(|seen, turn| {
        if turn["ok"] == false {
            turn["error"] = json!(format!("failed: {:.12}", seen.request.prompt));
        }
    });
    earns("failure-honest/prompt-echoed", &[quoting]);
}

#[test]
fn a_runners_error_that_is_replaced() {
    let replaced = Returns(|seen, turn| {
        if seen.exit_code.is_none() {
            turn["stderr"] = json!("something went wrong");
        }
    });
    compares(
        &earns("failure-honest/cause-lost", &[replaced]),
        r#""the CLI was not found (ENOENT)""#,
        r#""something went wrong""#,
    );
}
