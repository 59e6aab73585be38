//! Output that is not replayed from a capture is invented, in the shapes that Gemini CLI 0.72 prints.

use clausal_kit::json::{Value, json};
use clausal_kit::testing::TestHost;
use clausal_kit::{Capabilities, Provider, Request, SessionIdSource, TextRateLimit, Timestamp, Turn, Usage};
use gemini::PROVIDER;

fn run(host: &TestHost) -> Turn {
    host.execute(&PROVIDER, &Request::new("hi"))
}

fn said(role: &str, content: &str) -> Value {
    json!({"type": "message", "role": role, "content": content})
}

fn finished(stats: Value) -> Value {
    json!({"type": "result", "status": "success", "stats": stats})
}

#[test]
fn claims_what_the_captures_back() {
    let expected = Capabilities {
        concurrent_calls_same_workspace: true,
        live_events: true,
        reports_model: true,
        sandbox_writable_roots: true,
        session_id_source: SessionIdSource::FromStream,
        structural_rate_limit: true,
        text_rate_limit: TextRateLimit::Verified,
        token_reporting: true,
        turn_verdict: true,
        ..Capabilities::NONE
    };
    assert_eq!(PROVIDER.manifest().capabilities, expected);
}

#[test]
fn good_captures_give_their_reply() {
    for name in ["hello", "resume", "tool-notice", "reply-notice", "recovered"] {
        let host = TestHost::replaying(name);
        let turn = host.execute(&PROVIDER, &host.recorded_request());
        assert!(turn.ok && turn.rate_limit.is_none(), "{name}");
        assert_eq!(turn.reply.as_deref(), host.meta()["expect"]["reply"].as_str(), "{name}");
        assert_eq!(host.events().len(), turn.stdout.lines().count(), "{name}");
    }
}

#[test]
fn the_session_of_hello_is_the_one_that_was_resumed() {
    let session_id = run(&TestHost::replaying("hello")).session_id;
    assert_eq!(session_id, TestHost::replaying("resume").recorded_request().session_id);
}

#[test]
fn text_before_a_tool_is_not_the_reply() {
    let tool = json!({"type": "tool_result", "output": "x"});
    let events =
        [said("assistant", "First"), tool, said("assistant", "do"), said("assistant", "ne"), finished(json!({}))];
    assert_eq!(run(&TestHost::printing(&events, 0)).reply.as_deref(), Some("done"));
}

#[test]
fn thinking_counts_as_output_and_the_router_is_not_the_model() {
    let models = json!({"answering": {"input_tokens": 90}, "router": {"input_tokens": 10}});
    let stats = json!({"total_tokens": 112, "input_tokens": 100, "cached": 80, "output_tokens": 5, "models": models});
    let turn = run(&TestHost::printing(&[said("assistant", "hi"), finished(stats)], 0));
    assert_eq!(
        turn.usage,
        Some(Usage { input_tokens: 100, cached_input_tokens: 80, output_tokens: 12, cumulative: false })
    );
    assert_eq!(turn.model.as_deref(), Some("answering"));
}

#[test]
fn failures_are_no_limits_even_under_exit_0() {
    let cut_stream = [said("assistant", "he"), json!({"type": "error"}), json!({"type": "result", "status": "error"})];
    let hosts = [
        TestHost::replaying("failure"),
        TestHost::replaying("bad-session"),
        TestHost::failing("not installed"),
        TestHost::printing(&cut_stream, 0),
    ];
    for turn in hosts.iter().map(run) {
        assert!(!turn.ok && turn.rate_limit.is_none() && turn.reply.is_none(), "{turn:?}");
    }
}

#[test]
fn a_wait_counts_from_the_refusal_and_never_from_a_retried_attempt() {
    let retried = "Attempt 1 failed: Please retry in 1s.\nError when talking to Gemini API";
    let cases = [
        ("[API Error: Slow down.\nSuggested retry after 3600s.]", "", 173, Some("2026-12-25T11:00:00Z")),
        ("[API Error: Your quota will reset after 2h30m0s.]", "", 429, Some("2026-12-25T12:30:00Z")),
        (
            "[API Error: daily quota]",
            "Error when talking to Gemini API 'Please retry in 60s.'",
            173,
            Some("2026-12-25T10:01:00Z"),
        ),
        ("[API Error: daily quota]", retried, 173, None),
    ];
    for (message, stderr, exit_code, resets_at) in cases {
        let result = json!({"type": "result", "timestamp": "2026-12-25T10:00:00Z", "error": {"message": message}});
        let limit = run(&TestHost::output(&result.to_string(), stderr, exit_code)).rate_limit.expect(message);
        assert_eq!((limit.message.as_str(), limit.resets_at), (message, resets_at.map(|time| time.parse().unwrap())));
    }
}

#[test]
fn the_prompt_goes_by_stdin() {
    let host = TestHost::replaying("resume").model("Big");
    host.execute(&PROVIDER, &Request::new("- a").resuming("id"));
    let invocation = host.invocation();
    assert_eq!(invocation.args.join(" "), "--output-format stream-json --skip-trust --model Big --resume id");
    assert_eq!(invocation.stdin.as_deref(), Some("- a"));
}

#[test]
fn each_recorded_limit_ends_when_the_model_said() {
    for name in ["limit", "limit-tz", "limit-daily", "limit-mid-turn"] {
        let host = TestHost::replaying(name);
        let read = run(&host).rate_limit.expect(name).resets_at.expect(name);
        let told: Timestamp = host.meta()["expect"]["resetsAt"].as_str().unwrap().parse().unwrap();
        assert!((read.as_second() - told.as_second()).abs() < 60, "{name}: {read}");
    }
}

#[test]
fn each_option_builds_the_invocation_that_the_real_cli_obeyed() {
    for name in ["hello", "resume", "writable-roots"] {
        let host = TestHost::replaying(name);
        host.execute(&PROVIDER, &host.recorded_request());
        let built = host.invocation();
        assert_eq!(
            json!({"args": built.args, "stdin": built.stdin, "env": built.env}),
            host.meta()["invocation"],
            "{name}"
        );
    }
}

#[test]
fn what_the_cli_would_take_for_more_than_text_fails_the_turn() {
    let execute = |request: Request| TestHost::replaying("hello").execute(&PROVIDER, &request);
    for (prompt, why) in [("/init is slow", "slash"), ("see @notes.txt", "follows an @")] {
        assert!(execute(Request::new(prompt)).stderr.contains(why), "{prompt}");
    }
    assert!(["/src/main.rs is slow", "meet @ noon", r"see \@notes.txt"].iter().all(|it| execute(Request::new(*it)).ok));
    assert!(execute(Request { writable_roots: vec!["/a,/".into()], ..Request::new("hi") }).stderr.contains("comma"));
}
