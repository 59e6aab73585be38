//! Output that is not replayed from a capture is invented, in the shapes that Codex 0.177 prints.

use clausal_kit::json::{Value, json};
use clausal_kit::testing::TestHost;
use clausal_kit::{AuthStatus, Capabilities, McpServer, Provider, Request, Timestamp, Turn, Usage};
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
        auth_status: true,
        autocompact_window: true,
        concurrent_calls_same_workspace: true,
        live_events: true,
        sandbox_writable_roots: true,
        session_fork: true,
        session_id_source: SessionIdSource::FromStream,
        standing_instructions: true,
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
        ("You've hit your usage limit. Try again later.", None),
        ("rate limit exceeded: Please try again in 20s.", Some("2026-12-25T16:00:20Z")),
        ("exceeded retry limit, last status: 429 Too Many Requests", None),
        ("Quota exceeded. Check your plan and billing details.", None),
    ];
    for (message, resets_at) in cases {
        let limit = run(&failed(message)).rate_limit.expect(message);
        assert_eq!((limit.message.as_str(), limit.resets_at), (message, resets_at.map(time)));
    }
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

#[test]
fn each_recorded_limit_ends_when_the_model_said() {
    for name in ["limit", "limit-tz", "limit-weekly", "limit-mid-turn", "limit-stream"] {
        let host = TestHost::replaying(name);
        let read = run(&host).rate_limit.expect(name).resets_at.expect(name);
        let told: Timestamp = host.meta()["expect"]["resetsAt"].as_str().unwrap().parse().unwrap();
        assert!((read.as_second() - told.as_second()).abs() < 60, "{name}: {read}");
    }
}

#[test]
fn each_option_builds_the_invocation_that_the_real_cli_obeyed() {
    for name in ["writable-roots", "fork", "instructions", "autocompact"] {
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
fn a_fork_is_a_new_thread_and_no_failure() {
    let host = TestHost::replaying("fork");
    let turn = host.execute(&PROVIDER, &host.recorded_request());
    assert!(turn.ok && turn.session_id != host.recorded_request().session_id);
}

#[test]
fn the_login_is_known_only_when_the_cli_says() {
    assert_eq!(TestHost::replaying("auth-in").auth_status(&PROVIDER), AuthStatus::known(true));
    assert_eq!(TestHost::replaying("auth-out").auth_status(&PROVIDER), AuthStatus::known(false));
    for host in [TestHost::failing("not installed"), TestHost::output("", "cannot read the settings", 1)] {
        assert_eq!(host.auth_status(&PROVIDER), AuthStatus::UNKNOWN);
    }
}

#[test]
fn a_del_character_is_escaped_for_toml_and_a_read_only_call_ignores_the_rules() {
    let host = TestHost::replaying("hello");
    host.execute(&PROVIDER, &Request { instructions: Some("a\x7f".into()), read_only: true, ..Request::new("hi") });
    let args = host.invocation().args.join(" ");
    assert!(
        args.contains(r#"developer_instructions="a\u007f""#) && args.contains("read-only --ignore-rules"),
        "{args}"
    );
}
