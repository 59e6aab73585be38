//! Output that is not replayed from a capture is invented, in the shapes that opencode 1.19 prints.

use clausal_kit::json::{self, Value, json};
use clausal_kit::testing::TestHost;
use clausal_kit::{AuthStatus, Capabilities, McpServer, Provider, Request, Timestamp, Turn, Usage};
use clausal_kit::{SessionIdSource, TextRateLimit, ThreadTools};
use opencode::PROVIDER;

fn run(host: &TestHost) -> Turn {
    host.execute(&PROVIDER, &Request::new("hi"))
}

fn step(text: &str, reason: &str) -> [Value; 3] {
    let tokens = json!({"input": 1, "output": 4, "reasoning": 2, "cache": {"read": 20, "write": 300}});
    [
        json!({"type": "step_start"}),
        json!({"type": "text", "part": {"text": text}}),
        json!({"type": "step_finish", "part": {"reason": reason, "tokens": tokens, "cost": 0.25}}),
    ]
}

#[test]
fn claims_what_the_captures_back() {
    let expected = Capabilities {
        auth_status: true,
        concurrent_calls_same_workspace: true,
        context_per_inference: true,
        inference_count: true,
        live_events: true,
        read_only_execution: true,
        sandbox_writable_roots: true,
        session_fork: true,
        session_id_source: SessionIdSource::FromStream,
        structural_rate_limit: true,
        text_rate_limit: TextRateLimit::Verified,
        thread_tools: ThreadTools::ConfigOverride,
        token_reporting: true,
        usd_reporting: true,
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
fn steps_add_up_and_the_last_one_holds_the_reply() {
    let turn = run(&TestHost::printing(&[step("First", "tool-calls"), step("done", "stop")].concat(), 0));
    assert_eq!(turn.reply.as_deref(), Some("done"));
    assert_eq!(
        turn.usage,
        Some(Usage { input_tokens: 642, cached_input_tokens: 40, output_tokens: 12, cumulative: false })
    );
    assert_eq!((turn.cost_usd, turn.inferences, turn.context_tokens), (Some(0.5), Some(2), Some(321)));
}

#[test]
fn failures_are_no_limits_even_under_exit_0() {
    let hosts = [
        TestHost::replaying("failure"),
        TestHost::replaying("bad-session"),
        TestHost::failing("not installed"),
        TestHost::printing(&step("Let me post", "tool-calls"), 0),
        TestHost::printing(&[step("One", "stop"), step("Two", "stop")].concat()[..4], 0),
    ];
    for turn in hosts.iter().map(run) {
        assert!(!turn.ok && turn.rate_limit.is_none() && turn.reply.is_none(), "{turn:?}");
    }
}

#[test]
fn a_wait_counts_from_the_refusal() {
    let cases = [
        (json!({"retry-after": "3600"}), "Try again in 5s.", Some("2027-01-15T09:00:00Z")),
        (json!({"retry-after": "Sat, 16 Jan 2027 10:00:00 GMT"}), "Limited", Some("2027-01-16T10:00:00Z")),
        (json!({}), "Please try again in 1m30s.", Some("2027-01-15T08:01:30Z")),
        (json!({}), "Limited", None),
    ];
    for (headers, message, resets_at) in cases {
        let data = json!({"statusCode": 429, "message": message, "responseHeaders": headers});
        let error = json!({"type": "error", "timestamp": 1_800_000_000_000_i64, "error": {"data": data}});
        let limit = run(&TestHost::printing(&[error], 1)).rate_limit.expect(message);
        assert_eq!((limit.message.as_str(), limit.resets_at), (message, resets_at.map(|time| time.parse().unwrap())));
    }
}

#[test]
fn the_server_is_added_and_only_its_tools_are_approved() {
    let server =
        McpServer { name: "thread".into(), command: "/my server".into(), args: vec![r#"a"b"#.into()], file: None };
    let host = TestHost::replaying("resume").model("Big").effort("High").mcp(server);
    host.execute(&PROVIDER, &Request::new("- a").resuming("id"));
    let invocation = host.invocation();
    assert_eq!(invocation.args.join(" "), "run --format json --model Big --variant High --session id");
    assert_eq!(invocation.stdin.as_deref(), Some("- a"));
    let expected = json!({
        "mcp": {"thread": {"type": "local", "command": ["/my server", "a\"b"]}},
        "permission": {"thread_*": "allow"},
    });
    assert_eq!(json::event(&invocation.env["OPENCODE_CONFIG_CONTENT"]), Some(expected));
}

#[test]
fn each_recorded_limit_ends_when_the_model_said() {
    for name in ["limit", "limit-tz", "limit-mid-turn"] {
        let host = TestHost::replaying(name);
        let read = run(&host).rate_limit.expect(name).resets_at.expect(name);
        let told: Timestamp = host.meta()["expect"]["resetsAt"].as_str().unwrap().parse().unwrap();
        assert!((read.as_second() - told.as_second()).abs() < 60, "{name}: {read}");
    }
}

#[test]
fn each_option_builds_the_invocation_that_the_real_cli_obeyed() {
    for name in ["read-only", "writable-roots", "fork"] {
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
fn the_login_is_known_only_when_the_cli_says() {
    assert_eq!(TestHost::replaying("auth-in").auth_status(&PROVIDER), AuthStatus::known(true));
    assert_eq!(TestHost::replaying("auth-out").auth_status(&PROVIDER), AuthStatus::known(false));
    for host in [TestHost::failing("not installed"), TestHost::output("", "cannot read the settings", 1)] {
        assert_eq!(host.auth_status(&PROVIDER), AuthStatus::UNKNOWN);
    }
}
