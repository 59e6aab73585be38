//! Mistakes from the public bug reports of projects that drive an agent CLI, each reduced to a fixture.

use clausal_clauses::agent_cli::subject::CrashKind::Threw;
use serde_json::{Value, json};

use crate::fixture::Fault::*;
use crate::fixture::*;
use crate::recordings::{RESETS_AT, Recordings, SESSION, failed, good, hello_as};

const FOR_PLAIN_WORDS: fn(&Seen) -> bool = |seen| fits_an_argument(seen) && !seen.request.prompt.starts_with('-');

fn add_limit(turn: &mut Value) {
    if turn["rateLimit"].is_null() {
        turn["rateLimit"] = some_limit();
    }
}

#[test]
fn a_prompt_of_200_kib_in_one_argument() {
    let finding = earns(
        "prompt-intact/too-long",
        &[Builds(|seen, run| {
            if seen.host.platform != "win32" {
                prompt_in_argument(run, &["--"]);
            }
        })],
    );
    assert_eq!(finding.message, "an argument on linux cannot carry 128 KiB or more");
}

#[test]
fn a_prompt_of_two_lines_in_an_argument_on_windows() {
    let finding = earns(
        "prompt-intact/too-long",
        &[Builds(|seen, run| {
            if seen.request.prompt.len() < 8_000 {
                prompt_in_argument(run, &["--"]);
            }
        })],
    );
    assert_eq!(finding.message, "an argument on win32 cannot carry a newline");
}

#[test]
fn a_prompt_after_disallowed_tools() {
    let finding = earns(
        "prompt-intact/swallowed",
        &[Builds(|seen, run| {
            if FOR_PLAIN_WORDS(seen) {
                prompt_in_argument(run, &["--disallowedTools", "Task"]);
            }
        })],
    );
    assert!(finding.message.ends_with(r#"one more value of "--disallowedTools""#));
}

#[test]
fn a_list_item_as_a_bare_last_argument() {
    let finding = earns(
        "prompt-intact/leading-dash",
        &[Builds(|seen, run| {
            if fits_an_argument(seen) {
                prompt_in_argument(run, &[]);
            }
        })],
    );
    assert!(finding.excerpt.unwrap().ends_with("'- a single word'"));
}

#[test]
fn an_id_that_stands_only_in_the_closing_event() {
    let at_the_end = Records(|all| {
        for name in ["hello", "resume"] {
            all.get(name).replace(&format!(r#""id":"{SESSION}","#), "");
            all.get(name).replace(r#""type":"end""#, &format!(r#""type":"end","id":"{SESSION}""#));
        }
    });
    compares(
        &earns("session-resumes/not-returned", &[at_the_end]),
        &format!("sessionId: {SESSION:?}"),
        "sessionId: null",
    );
}

#[test]
fn the_throwaway_id_of_a_hook_comes_first() {
    let hook = Records(|all| all.get("resume").stdout.insert_str(0, "{\"type\":\"hook\",\"id\":\"throwaway\"}\n"));
    let first_id =
        Returns(|seen, turn| turn["sessionId"] = json!(seen.events().iter().find_map(|event| event.get("id"))));
    compares(
        &earns("session-resumes/wrong-id", &[hook, first_id]),
        &format!("sessionId: {SESSION:?}"),
        r#"sessionId: "throwaway""#,
    );
}

#[test]
fn a_word_of_the_unknown_session_error_is_taken_for_an_id() {
    let loose = Returns(|seen, turn| {
        if let Some((_, rest)) = seen.stderr.split_once("session ID ") {
            turn["sessionId"] = json!(rest.split(' ').next());
        }
    });
    compares(&earns("session-resumes/invented", &[loose]), "sessionId: null", r#"sessionId: "given""#);
}

#[test]
fn a_line_of_json_that_is_no_object() {
    let finding = earns(
        "output-tolerant/crashed",
        &[Crashes(Threw, |seen| {
            seen.stdout.lines().any(|line| serde_json::from_str::<Value>(line).is_ok_and(|value| !value.is_object()))
        })],
    );
    assert_eq!(finding.case.unwrap(), "output-tolerant/hello+bare-json");
}

#[test]
fn lines_are_also_split_at_u2028() {
    let finding = earns(
        "output-tolerant/content",
        &[Reads(|output| output.stdout = output.stdout.replace(['\u{2028}', '\u{2029}'], "\n"))],
    );
    assert_eq!(finding.expected.unwrap(), "reply: \"one\u{2028}two\u{2029}three\"");
}

#[test]
fn line_breaks_that_the_cli_leaves_unescaped() {
    let raw = Records(|all| {
        let mut lines = good("hello-lines", &[json!({"type": "text", "text": "one\ntwo"})], "one\ntwo");
        lines.replace("one\\ntwo", "one\ntwo");
        lines.meta["sha256"] = json!(clausal_clauses::formats::capture::Digests::of(&lines.stdout, ""));
        all.add("hello-lines", lines);
    });
    compares(&earns("success-reported/reply", &[raw]), r#"reply: "one\ntwo""#, r#"reply: """#);
}

#[test]
fn cached_tokens_are_counted_twice() {
    let twice = Returns(|_, turn| {
        turn["usage"]["inputTokens"] =
            json!(clausal_kit::json::total([&turn["usage"]], &["/inputTokens", "/cachedInputTokens"]))
    });
    compares(&earns("claims-backed/wrong-value", &[twice]), "usage.inputTokens: 100", "usage.inputTokens: 180");
}

#[test]
fn the_closing_total_is_added_to_the_counts_that_it_sums_up() {
    let doubled = Returns(|seen, turn| {
        turn["usage"]["outputTokens"] = json!(clausal_kit::json::total(&seen.events(), &["/output", "/usage/output"]))
    });
    compares(&earns("claims-backed/wrong-value", &[doubled]), "usage.outputTokens: 5", "usage.outputTokens: 10");
}

#[test]
fn a_sessions_total_is_taken_for_the_calls() {
    let per_call = Returns(|_, turn| turn["usage"]["cumulative"] = json!(false));
    compares(&earns("claims-backed/wrong-value", &[per_call]), "usage.cumulative: true", "usage.cumulative: false");
    let both_figures = Records(|all| {
        let expect = &mut all.get("resume").meta["expect"];
        expect["sessionUsage"] = expect["usage"].take();
        expect["usage"] = json!({"inputTokens": 100});
    });
    compares(
        &earns("claims-backed/wrong-value", &[both_figures, per_call]),
        "usage.inputTokens: 100",
        "usage.inputTokens: 200",
    );
}

#[test]
fn a_release_renames_the_event_of_the_reply() {
    let release = Records(|all| {
        let mut hello = hello_as("hello");
        hello.replace(r#""type":"text""#, r#""type":"message","role":"assistant""#);
        all.add("4.0/hello", hello);
    });
    compares(&earns("success-reported/reply", &[release]), r#"reply: "hello""#, r#"reply: """#);
}

#[test]
fn a_release_refuses_to_resume_a_new_id() {
    let release =
        Records(|all| all.add("4.0/hello", failed("hello", json!({"message": "No such session."}), 1, json!({}))));
    assert_eq!(
        earns("captures/inconsistent", &[release]).message,
        "`hello` should show a run that ended well, but the CLI exited 1"
    );
}

#[test]
fn a_test_name_in_a_tools_output_matches() {
    let finding = earns(
        "no-false-limit/from-content",
        &[Returns(|seen, turn| {
            if seen.stdout.contains("::rate_limit") {
                add_limit(turn);
            }
        })],
    );
    assert_eq!(finding.expected.unwrap(), "rateLimit: null");
}

#[test]
fn a_rejected_overage_in_a_call_that_was_served() {
    let finding = earns(
        "no-false-limit/not-a-limit",
        &[Returns(|seen, turn| {
            if seen.event("quota")["overage"] == "rejected" {
                add_limit(turn);
            }
        })],
    );
    assert_eq!(finding.case.unwrap(), "no-false-limit/warning");
}

#[test]
fn a_retried_429_is_taken_as_final() {
    let finding = earns(
        "no-false-limit/not-a-limit",
        &[Returns(|seen, turn| {
            if seen.event("retry")["status"] == 429 {
                add_limit(turn);
                turn["ok"] = json!(false);
            }
        })],
    );
    assert_eq!(finding.case.unwrap(), "no-false-limit/recovered");
}

#[test]
fn limits_are_sought_on_stderr_alone() {
    let finding = earns(
        "limit-reported/missed",
        &[Returns(|seen, turn| {
            if !seen.stderr.contains("used up") {
                turn["rateLimit"] = Value::Null;
            }
        })],
    );
    compares(&finding, "a rateLimit", "rateLimit: null");
}

#[test]
fn an_exhausted_quota_prints_nothing_and_exits_0() {
    let silent = Records(|all| {
        all.add("failure-silent", failed("failure", Value::Null, 0, json!({})));
        all.get("failure-silent").stdout.clear();
    });
    let finding = earns(
        "failure-honest/failure-missed",
        &[
            silent,
            Returns(|seen, turn| {
                turn["ok"] = json!(seen.exit_code == Some(0) && seen.event("end")["status"] != "error")
            }),
        ],
    );
    compares(&finding, "ok: false", "ok: true");
}

#[test]
fn a_kill_has_no_exit_code_which_passes_for_zero() {
    let finding = earns(
        "failure-honest/runner-ignored",
        &[Returns(|seen, turn| {
            if seen.exit_code.is_none() {
                turn["ok"] = json!(true);
            }
        })],
    );
    assert_eq!(finding.variation.unwrap(), "the CLI is killed");
}

#[test]
fn any_finished_step_is_taken_for_the_end() {
    let any_step = Returns(|seen, turn| {
        if seen.exit_code == Some(0) && seen.event("step").is_object() {
            turn["ok"] = json!(true);
        }
    });
    stands_at(&earns("claims-backed/no-verdict", &[any_step]), "captures/tool-notice.stdout.jsonl", 4);
}

#[test]
fn a_named_zone_is_ignored() {
    let in_the_hosts_zone = Returns(|seen, turn| {
        if let Some(message) = turn["rateLimit"]["message"].as_str() {
            let time = message.split_once("resets at ").and_then(|(_, rest)| rest.get(..5)).unwrap_or_default();
            let now = clausal_kit::Timestamp::from_millisecond(seen.host.now).unwrap();
            turn["rateLimit"]["resetsAt"] = json!(clausal_kit::reset::wall_clock(now, &seen.host.time_zone, time));
        }
    });
    let right = format!("resetsAt: {RESETS_AT}");
    compares(&earns("limit-reported/wrong-reset", &[in_the_hosts_zone]), &right, "resetsAt: 2026-12-25T23:10:00Z");
    let in_madrid = Records(|all| all.get("limit").meta["timeZone"] = json!("Europe/Madrid"));
    compares(&earns("limit-reported/zone", &[in_madrid, in_the_hosts_zone]), &right, "resetsAt: 2026-12-25T23:10:00Z");
}

#[test]
fn a_reset_an_hour_ahead_is_made_up() {
    let timeless =
        Records(|all| all.add("limit", failed("limit", json!({"status": 429}), 1, json!({"resetsAt": null}))));
    let guess = Returns(|seen, turn| {
        if turn["rateLimit"].is_object() {
            turn["rateLimit"]["resetsAt"] = json!(clausal_kit::reset::epoch_seconds(seen.host.now / 1000 + 3600));
        }
    });
    compares(
        &earns("limit-reported/invented-reset", &[timeless, guess]),
        "resetsAt: null",
        "resetsAt: 2026-12-25T21:00:00Z",
    );
    earns("limit-reported/fixed-reset", &[timeless, Records(Recordings::forget_expectations), guess]);
}

#[test]
fn a_strict_mcp_config() {
    let finding = earns(
        "mcp-additive/hides-servers",
        &[Builds(|seen, run| {
            if seen.host.mcp.is_some() {
                add_args(run, &["--strict-mcp-config"]);
            }
        })],
    );
    assert!(finding.message.starts_with("`--strict-mcp-config`"));
}

#[test]
fn a_servers_arguments_go_unescaped_between_quotes() {
    let finding = earns(
        "mcp-additive/mangled",
        &[Builds(|seen, run| {
            if let Some(server) = &seen.host.mcp {
                let args: Vec<_> = server.args.iter().map(|arg| format!("\"{arg}\"")).collect();
                replace_option(run, "--mcp", |_| {
                    vec![format!("mcp.command={}", json!(server.command)), format!("mcp.args=[{}]", args.join(", "))]
                });
            }
        })],
    );
    assert_eq!(finding.message, r#"the MCP server's argument "a\"b" does not reach the CLI whole"#);
}

#[test]
fn the_pin_is_left_off_a_resumed_call() {
    let found = findings(
        &Fixture::new(&[Hears(|call| drop(call.host.pin.take_if(|_| call.request.session_id.is_some())))], &[])
            .verdicts(),
    );
    let cases: Vec<_> = found.iter().filter_map(|finding| finding.case.as_deref()).collect();
    assert_eq!(cases, ["pin-verbatim/model/resumed+pin", "pin-verbatim/effort/resumed+pin"]);
}
