//! Output that is not replayed from a capture is invented, in the shapes that Codex 0.177 prints.

use clausal_kit::json::{Value, json};
use clausal_kit::testing::TestHost;
use clausal_kit::{Capabilities, McpServer, Provider, Request, Timestamp, Turn, Usage};
use clausal_kit::{SessionIdSource, TextRateLimit, ThreadTools};
use codex::PROVIDER;

fn run(host: &TestHost) -> Turn {
    host.execute(&PROVIDER, &Request::new("hi"))
}

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn failed(message: &str) -> TestHost {
    TestHost::printing(&[json!({"type": "turn.failed", "error": {"message": message}})], 1)
        .at(time("2026-12-25T16:00:00Z"), "Asia/Tokyo")
}

fn said(text: &str) -> Value {
    json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}})
}

#[test]
fn claims_what_the_captures_back() {
    let expected = Capabilities {
        live_events: true,
        session_id_source: SessionIdSource::FromStream,
        text_rate_limit: TextRateLimit::Verified,
        thread_tools: ThreadTools::ConfigOverride,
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
fn usage_is_the_threads_total_with_the_cache_inside_the_input() {
    let usage = json!({"input_tokens": 100, "cached_input_tokens": 80, "output_tokens": 5});
    let turn = run(&TestHost::printing(&[json!({"type": "turn.completed", "usage": usage})], 0));
    assert_eq!(
        turn.usage,
        Some(Usage { input_tokens: 100, cached_input_tokens: 80, output_tokens: 5, cumulative: true })
    );
}

#[test]
fn the_reply_is_the_last_message_of_a_finished_turn() {
    let turn = run(&TestHost::printing(&[said("first"), said("last"), json!({"type": "turn.completed"})], 0));
    assert_eq!(turn.reply.as_deref(), Some("last"));

    let cut = run(&TestHost::printing(&[said("first")], 0));
    assert_eq!((cut.ok, cut.reply), (false, None));
}

#[test]
fn a_new_thread_in_place_of_the_given_one_is_a_failure() {
    assert!(!TestHost::replaying("hello").execute(&PROVIDER, &Request::new("hi").resuming("no-uuid")).ok);
}

#[test]
fn failures_are_no_limits() {
    let hosts = [
        TestHost::replaying("failure"),
        TestHost::replaying("bad-session"),
        TestHost::failing("not installed"),
        failed("We’re currently experiencing high demand, which may cause temporary errors."),
        failed(r#"{"error": {"message": "Quota exceeded is not a valid input"}}"#),
    ];
    for turn in hosts.iter().map(run) {
        assert!(!turn.ok && turn.rate_limit.is_none(), "{turn:?}");
    }
}

#[test]
fn every_kind_of_limit_gives_its_reset() {
    let cases = [
        ("You’ve hit your usage limit. Upgrade or try again at 6:00 AM.", Some("2026-12-25T21:00:00Z")),
        ("You’ve hit your usage limit. Try again at Dec 28th, 2026 9:00 PM.", Some("2026-12-28T12:00:00Z")),
        ("You’ve hit your usage limit. Try again later.", None),
        ("rate limit exceeded: Please try again in 20s.", Some("2026-12-25T16:00:20Z")),
        ("exceeded retry limit, last status: 429 Too Many Requests", None),
        ("Quota exceeded. Check your plan and billing details.", None),
    ];
    for (message, resets_at) in cases {
        let limit = run(&failed(message)).rate_limit.expect(message);
        assert_eq!((limit.message.as_str(), limit.resets_at), (message, resets_at.map(time)));
    }
    assert!(run(&TestHost::replaying("limit")).rate_limit.unwrap().resets_at.is_some());
}

#[test]
fn every_setting_stands_before_resume() {
    let server =
        McpServer { name: "thread".into(), command: "/my server".into(), args: vec![r#"a"b\c"#.into()], file: None };
    let host = TestHost::replaying("resume").model("Big").effort("High").mcp(server);
    host.execute(&PROVIDER, &Request::new("- a").resuming("id"));
    let invocation = host.invocation();
    assert_eq!(
        invocation.args.join(" "),
        concat!(
            r#"exec --json --skip-git-repo-check --model Big -c model_reasoning_effort="High" "#,
            r#"-c mcp_servers.thread.command="/my server" -c mcp_servers.thread.args=["a\"b\\c"] "#,
            r#"-c mcp_servers.thread.default_tools_approval_mode="approve" -c mcp_servers.thread.required=true "#,
            "resume id -"
        )
    );
    assert_eq!(invocation.stdin.as_deref(), Some("- a"));
}
