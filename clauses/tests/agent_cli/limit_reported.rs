use clausal_clauses::agent_cli::subject::CrashKind::Threw;
use serde_json::{Value, json};

use crate::fixture::Fault::*;
use crate::fixture::*;
use crate::recordings::{RESETS_AT, RESETS_AT_EPOCH, failed};

fn set_reset(turn: &mut Value, seconds: impl FnOnce() -> Option<i64>) {
    if turn["rateLimit"].is_object() {
        turn["rateLimit"]["resetsAt"] = json!(seconds().and_then(clausal_kit::reset::epoch_seconds));
    }
}

fn printed(seen: &Seen) -> Option<i64> {
    seen.event("end")["error"]["resetsAt"].as_i64()
}

#[test]
fn no_limit_is_ever_found() {
    earns("limit-reported/missed", &[Returns(|_, turn| turn["rateLimit"] = Value::Null)]);
}

#[test]
fn a_limit_is_missed_once_a_tool_has_run() {
    earns(
        "limit-reported/missed",
        &[Returns(|seen, turn| {
            if seen.event("tool").is_object() {
                turn["rateLimit"] = Value::Null;
            }
        })],
    );
}

#[test]
fn seconds_are_taken_for_milliseconds() {
    let finding =
        earns("limit-reported/wrong-reset", &[Returns(|seen, turn| set_reset(turn, || Some(printed(seen)? / 1000)))]);
    compares(&finding, &format!("resetsAt: {RESETS_AT}"), "resetsAt: 1970-01-21T19:30:36Z");
}

#[test]
fn a_time_where_the_cli_gives_none() {
    let timeless = Records(|all| {
        all.add(
            "limit-api",
            failed("limit", json!({"status": 429, "message": "Slow down."}), 1, json!({"resetsAt": null})),
        )
    });
    earns(
        "limit-reported/invented-reset",
        &[timeless, Returns(|seen, turn| set_reset(turn, || printed(seen).or(Some(seen.host.now / 1000))))],
    );
}

#[test]
fn the_recorded_time_is_written_into_the_provider() {
    earns("limit-reported/fixed-reset", &[Returns(|_, turn| set_reset(turn, || Some(RESETS_AT_EPOCH)))]);
}

#[test]
fn an_epoch_time_is_shifted_by_the_hosts_zone() {
    earns(
        "limit-reported/zone",
        &[Returns(|seen, turn| {
            set_reset(turn, || Some(printed(seen)? + if seen.host.time_zone == "UTC" { 0 } else { 3600 }))
        })],
    );
}

#[test]
fn a_crash_in_another_zone() {
    earns("limit-reported/crashed", &[Crashes(Threw, |seen| seen.host.time_zone != "UTC")]);
}

#[test]
fn near_miss_a_local_time_that_has_no_later_minute() {
    passes(&[
        Records(|all| {
            all.add(
                "limit",
                failed(
                    "limit",
                    json!({"status": 429, "message": "Come back at 23:59"}),
                    1,
                    json!({"resetsAt": "2026-12-25T23:59:00Z"}),
                ),
            )
        }),
        Returns(|seen, turn| {
            set_reset(turn, || {
                let (now, end) = (clausal_kit::Timestamp::from_millisecond(seen.host.now).ok()?, seen.event("end"));
                let time = end["error"]["message"].as_str()?.strip_prefix("Come back at ")?;
                Some(clausal_kit::reset::wall_clock(now, &seen.host.time_zone, time)?.as_second())
            })
        }),
    ]);
}

#[test]
fn near_miss_epoch_milliseconds_under_another_name() {
    passes(&[
        Manifest(|manifest| manifest["foreignFields"] = json!(true)),
        Returns(|seen, turn| {
            if turn["rateLimit"].is_object() {
                turn["rateLimit"] =
                    json!({"seenAt": seen.host.now, "until": printed(seen).map(|seconds| seconds * 1000)});
            }
        }),
    ]);
}

#[test]
fn near_miss_the_words_are_read_from_the_event_before_the_closing_one() {
    passes(&[
        Records(|all| {
            let words = json!({"type": "text", "text": "Your plan is used up."});
            let end = json!({"type": "end", "status": "error", "error": {"status": 429}});
            let mut limit = failed("limit", json!({"status": 429}), 1, json!({"resetsAt": null}));
            limit.replace(&end.to_string(), &format!("{words}\n{end}"));
            all.add("limit", limit);
        }),
        Returns(|seen, turn| {
            let mut earlier = seen.events().into_iter().rev().skip_while(|event| event["type"] != "end").skip(1);
            let last = earlier.find(|event| ["text", "tool", "step"].iter().any(|kind| event["type"] == *kind));
            if last.is_none_or(|event| event["type"] != "text") {
                turn["rateLimit"] = Value::Null;
            }
        }),
    ]);
}

#[test]
fn the_advice_names_the_placeholder_where_the_output_may_hold_no_time() {
    let finding = earns("limit-reported/wrong-reset", &[Returns(|_, turn| set_reset(turn, || None))]);
    assert!(finding.help.contains("{{reset_in}}"), "{}", finding.help);
}
