use clausal_clauses::agent_cli::subject::CrashKind::{Threw, Unsupported};
use clausal_kit::protocol::Method;
use serde_json::{Value, json};

use crate::fixture::Fault::*;
use crate::fixture::*;
use crate::recordings::Recordings;

#[test]
fn a_result_without_a_run() {
    earns("success-reported/not-run", &[NeverRuns]);
}

#[test]
fn any_stderr_is_a_failure() {
    let finding = earns(
        "success-reported/not-ok",
        &[Returns(|seen, turn| {
            if !seen.stderr.is_empty() {
                turn["ok"] = json!(false);
            }
        })],
    );
    compares(&finding, "ok: true", "ok: false");
}

#[test]
fn no_exit_code() {
    compares(
        &earns("success-reported/exit-code", &[Returns(|_, turn| turn["exitCode"] = Value::Null)]),
        "exitCode: 0",
        "exitCode: null",
    );
}

#[test]
fn trimmed_stdout() {
    earns("success-reported/streams", &[Returns(|seen, turn| turn["stdout"] = json!(seen.stdout.trim()))]);
}

#[test]
fn text_before_a_tool_call_joins_the_reply() {
    let all_text = Returns(|seen, turn| {
        turn["reply"] = seen
            .events()
            .iter()
            .filter(|event| event["type"] == "text")
            .filter_map(|event| event["text"].as_str())
            .collect::<String>()
            .into()
    });
    let finding = earns("success-reported/reply", &[all_text]);
    compares(&finding, r#"reply: "done""#, r#"reply: "I will.done""#);
    stands_at(&finding, "captures/tool-notice.stdout.jsonl", 6);
}

#[test]
fn only_the_first_line_of_a_reply() {
    earns(
        "success-reported/reply",
        &[Returns(|_, turn| turn["reply"] = json!(turn["reply"].as_str().and_then(|reply| reply.lines().next())))],
    );
}

#[test]
fn a_wrong_reply_where_only_the_prompt_says_which_is_right() {
    earns(
        "success-reported/reply",
        &[Records(Recordings::forget_expectations), Returns(|_, turn| turn["reply"] = json!("hello"))],
    );
}

#[test]
fn a_search_of_stdout_for_errors() {
    earns(
        "success-reported/misled",
        &[Returns(|seen, turn| {
            if seen.stdout.contains("The key is wrong") {
                turn["ok"] = json!(false);
            }
        })],
    );
}

#[test]
fn never_available() {
    earns("success-reported/unavailable", &[Answers(Method::IsAvailable, |answer| *answer = json!(false))]);
}

#[test]
fn something_that_the_runtime_lacks_is_used_only_for_a_limit() {
    earns("success-reported/unsupported", &[Crashes(Unsupported, |seen| seen.event("end")["error"]["status"] == 429)]);
}

#[test]
fn a_crash_on_hello_leaves_only_two_clauses() {
    let faults = [Crashes(Threw, |_| true)];
    stands_at(&earns("success-reported/crashed", &faults), "src/lib.rs", 7);
    let verdicts = Fixture::new(&faults, &[]).verdicts();
    let judged: Vec<_> = verdicts.iter().filter(|(_, verdict)| !verdict.blocked).map(|(id, _)| *id).collect();
    assert_eq!(judged, ["captures", "identity", "success-reported"]);
}

#[test]
fn something_that_is_no_result() {
    earns("success-reported/crashed", &[Returns(|_, turn| *turn = json!("hello"))]);
}

#[test]
fn near_miss_the_plainest_provider() {
    passes(&[
        Manifest(|manifest| manifest["capabilities"] = json!({"sessionIdSource": "from-stream"})),
        Returns(
            |seen, turn| *turn = json!({"ok": seen.exit_code == Some(0), "exitCode": turn["exitCode"], "stdout": turn["stdout"], "stderr": turn["stderr"], "sessionId": turn["sessionId"]}),
        ),
    ]);
}

#[test]
fn stderr_is_dropped_where_no_capture_has_any() {
    let quiet = Records(|all| all.get("hello").stderr.clear());
    earns("success-reported/streams", &[quiet, Returns(|_, turn| turn["stderr"] = json!(""))]);
}

#[test]
fn stdout_is_cut_to_64_kib() {
    earns(
        "success-reported/streams",
        &[Returns(|seen, turn| turn["stdout"] = json!(seen.stdout[..seen.stdout.floor_char_boundary(65_536)]))],
    );
}

#[test]
fn a_long_reply_is_cut() {
    let cut = Returns(|_, turn| {
        turn["reply"] = json!(turn["reply"].as_str().map(|reply| reply.chars().take(4_000).collect::<String>()));
    });
    assert_eq!(earns("success-reported/reply", &[cut]).case.unwrap(), "success-reported/hello+reply-long");
}
