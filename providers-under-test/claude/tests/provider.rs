//! Output that is not replayed from a capture is invented, in the shapes that Claude Code 2.1 prints.

use claude::PROVIDER;
use clausal_kit::json::{Value, json};
use clausal_kit::testing::TestHost;
use clausal_kit::{AuthStatus, Capabilities, McpServer, Provider, Quota, Request, Timestamp, Turn, Usage};
use clausal_kit::{SessionIdSource, ThreadTools};

fn run(host: &TestHost) -> Turn {
    host.execute(&PROVIDER, &Request::new("hi"))
}

fn read(events: &[Value], exit_code: i32) -> Turn {
    run(&TestHost::printing(events, exit_code))
}

fn allowance(info: Value) -> Value {
    json!({"type": "rate_limit_event", "rate_limit_info": info})
}

fn refusal(status: u16) -> Value {
    json!({"type": "result", "subtype": "success", "is_error": true, "api_error_status": status, "result": "refused"})
}

#[test]
fn claims_what_the_captures_back() {
    let expected = Capabilities {
        auth_status: true,
        autocompact_window: true,
        concurrent_calls_same_workspace: true,
        context_per_inference: true,
        inference_count: true,
        live_events: true,
        manual_compaction: true,
        per_call_budget: true,
        quota_reporting: true,
        read_only_execution: true,
        reports_model: true,
        sandbox_writable_roots: true,
        session_fork: true,
        session_id_source: SessionIdSource::FromStream,
        standing_instructions: true,
        structural_compaction: true,
        structural_rate_limit: true,
        text_rate_limit: clausal_kit::TextRateLimit::Verified,
        thread_tools: ThreadTools::ConfigOverride,
        token_reporting: true,
        turn_verdict: true,
        usd_reporting: true,
    };
    assert_eq!(PROVIDER.manifest().capabilities, expected);
}

#[test]
fn good_captures_give_their_reply() {
    for name in ["hello", "resume", "tool-notice", "reply-notice", "recovered", "warning"] {
        let host = TestHost::replaying(name);
        let turn = host.execute(&PROVIDER, &host.recorded_request());
        assert!(turn.ok && turn.rate_limit.is_none(), "{name}");
        assert_eq!(turn.reply.as_deref(), host.meta()["expect"]["reply"].as_str(), "{name}");
        assert!(turn.cost_usd.unwrap() > 0.0 && turn.cost_cumulative, "{name}");
        assert_eq!(host.events().len(), turn.stdout.lines().count(), "{name}");
    }
    assert_eq!(run(&TestHost::replaying("tool-notice")).inferences, Some(2));
}

#[test]
fn the_session_comes_from_init_or_the_result_and_never_from_a_hook() {
    let session_id = run(&TestHost::replaying("hello")).session_id;
    assert_eq!(session_id, TestHost::replaying("resume").recorded_request().session_id);

    let hook = json!({"type": "system", "subtype": "hook_response", "session_id": "throwaway"});
    let init = json!({"type": "system", "subtype": "init", "session_id": "real"});
    assert_eq!(read(&[hook.clone(), init, hook], 1).session_id.as_deref(), Some("real"));
}

#[test]
fn model_and_context_are_those_of_the_last_real_answer() {
    let answer = |model: &str, parent: Value| {
        let usage = json!({"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300});
        json!({"type": "assistant", "parent_tool_use_id": parent, "message": {"model": model, "usage": usage}})
    };
    let events = [
        answer("first", Value::Null),
        answer("fallback", Value::Null),
        answer("subagent", json!("toolu_1")),
        answer("<synthetic>", Value::Null),
        refusal(500),
    ];
    let turn = read(&events, 1);
    assert_eq!((turn.model.as_deref(), turn.context_tokens), (Some("fallback"), Some(321)));
}

#[test]
fn parallel_tool_calls_are_one_inference() {
    let block = |id: &str| json!({"type": "assistant", "message": {"id": id}});
    let events = [block("a"), block("a"), block("a"), block("b"), json!({"type": "result", "num_turns": 4})];
    assert_eq!(read(&events, 0).inferences, Some(2));
}

#[test]
fn usage_is_this_calls_with_the_cache_inside_the_input() {
    let used =
        json!({"inputTokens": 1, "cacheReadInputTokens": 20, "cacheCreationInputTokens": 300, "outputTokens": 4});
    let result = json!({"type": "result", "usage": {}, "model_usage_since_last_result": {"a": used, "b": used}});
    let expected = Usage { input_tokens: 642, cached_input_tokens: 40, output_tokens: 8, cumulative: false };
    assert_eq!(read(&[result], 0).usage, Some(expected));

    let usage = json!({"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300, "output_tokens": 4});
    let expected = Usage { input_tokens: 321, cached_input_tokens: 20, output_tokens: 4, cumulative: false };
    assert_eq!(read(&[json!({"type": "result", "usage": usage})], 0).usage, Some(expected));
}

#[test]
fn failures_are_no_limits() {
    let retry = json!({"type": "system", "subtype": "api_retry", "error": "rate_limit", "error_status": 429});
    let turns = [
        run(&TestHost::replaying("failure")),
        run(&TestHost::replaying("bad-session")),
        run(&TestHost::failing("not installed")),
        read(&[retry, refusal(529)], 1),
        read(&[refusal(400)], 0),
        read(&[], 0),
    ];
    for turn in turns {
        assert!(!turn.ok && turn.rate_limit.is_none() && turn.reply.is_none(), "{turn:?}");
    }
}

#[test]
fn only_a_rejected_window_gives_the_reset() {
    let reset = |status: &str| {
        let limit =
            read(&[allowance(json!({"status": status, "resetsAt": 1_800_000_000})), refusal(429)], 1).rate_limit;
        limit.unwrap().resets_at
    };
    assert_eq!(reset("rejected"), Timestamp::from_second(1_800_000_000).ok());
    assert_eq!(reset("allowed"), None);
}

#[test]
fn a_429_on_an_api_key_is_a_limit_with_no_reset() {
    let limit = read(&[refusal(429)], 1).rate_limit.unwrap();
    assert_eq!((limit.message.as_str(), limit.resets_at), ("refused", None));
}

#[test]
fn the_quota_is_that_of_the_binding_window() {
    assert!(run(&TestHost::replaying("warning")).quota.unwrap().used_fraction > 0.75);

    let windows = json!({"five_hour": {"utilization": 0.1}, "seven_day": {"utilization": 0.5}});
    let info = json!({"status": "allowed", "rateLimitType": "seven_day", "resetsAt": 60, "unifiedWindows": windows});
    let expected = Quota { used_fraction: 0.5, resets_at: Timestamp::from_second(60).ok() };
    assert_eq!(read(&[allowance(info)], 0).quota, Some(expected));
}

#[test]
fn the_prompt_goes_by_stdin_where_no_flag_can_swallow_it() {
    let server =
        McpServer { name: "thread".into(), command: "/my server".into(), args: vec![r#"a"b"#.into()], file: None };
    let host = TestHost::replaying("resume").model("Big").effort("High").mcp(server);
    host.execute(&PROVIDER, &Request::new("- a").resuming("id"));
    let invocation = host.invocation();
    assert_eq!(
        invocation.args.join(" "),
        concat!(
            "--print --output-format stream-json --verbose --model Big --effort High --resume id ",
            r#"--mcp-config {"mcpServers":{"thread":{"args":["a\"b"],"command":"/my server"}}} "#,
            "--allowedTools mcp__thread"
        )
    );
    assert_eq!(invocation.stdin.as_deref(), Some("- a"));
}

#[test]
fn each_recorded_limit_ends_when_the_model_said() {
    for name in ["limit", "limit-tz", "limit-weekly", "limit-mid-turn"] {
        let host = TestHost::replaying(name);
        let read = run(&host).rate_limit.expect(name).resets_at.expect(name);
        let told: Timestamp = host.meta()["expect"]["resetsAt"].as_str().unwrap().parse().unwrap();
        assert!((read.as_second() - told.as_second()).abs() < 60, "{name}: {read}");
    }
}

#[test]
fn each_option_builds_the_invocation_that_the_real_cli_obeyed() {
    for name in ["read-only", "writable-roots", "fork", "instructions", "autocompact", "compact", "budget"] {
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
fn a_compaction_shows_whoever_asked_for_it() {
    let compacted = ["hello", "compact", "autocompact"].map(|name| run(&TestHost::replaying(name)).compacted);
    assert_eq!(compacted, [false, true, true]);
}

#[test]
fn a_spent_budget_is_a_failure_with_its_tokens_and_no_limit() {
    let turn = run(&TestHost::replaying("budget"));
    assert!(!turn.ok && turn.rate_limit.is_none() && turn.usage.unwrap().output_tokens > 0, "{turn:?}");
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
fn a_writable_root_is_approved_for_edits_on_every_platform() {
    let host = TestHost::replaying("hello");
    host.execute(
        &PROVIDER,
        &Request { writable_roots: vec!["/srv/a/".into(), r"C:\a\b".into()], ..Request::new("hi") },
    );
    let args = host.invocation().args;
    assert!(["Edit(//srv/a/**)", "Edit(//c/a/b/**)"].iter().all(|rule| args.contains(&(*rule).into())), "{args:?}");
}
