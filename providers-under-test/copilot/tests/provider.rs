//! Output that is not replayed from a capture is invented, in the shapes that Copilot CLI 1.0 prints.

use clausal_kit::json::json;
use clausal_kit::testing::TestHost;
use clausal_kit::{McpServer, Provider, Request, Turn};
use copilot::PROVIDER;

fn run(host: &TestHost) -> Turn {
    host.execute(&PROVIDER, &Request::new("hi"))
}

#[test]
fn captures_give_their_verdict_and_their_reply() {
    assert_eq!(PROVIDER.manifest().binary, "copilot");
    for name in ["hello", "reply-notice", "failure", "limit"] {
        let host = TestHost::replaying(name);
        let (turn, expect) = (host.execute(&PROVIDER, &host.recorded_request()), &host.meta()["expect"]);
        assert_eq!(
            (Some(turn.ok), Some(turn.rate_limit.is_some())),
            (expect["ok"].as_bool(), expect["limit"].as_bool()),
            "{name}"
        );
        assert_eq!(turn.reply.as_deref(), expect["reply"].as_str(), "{name}");
    }
}

#[test]
fn a_reply_is_whole_and_is_not_a_sub_agents() {
    let event = |kind: &str, data| json!({"type": format!("assistant.{kind}"), "data": data});
    let events = [
        event("turn_start", json!({})),
        event("message_delta", json!({"deltaContent": "do"})),
        event("turn_end", json!({})),
        event("turn_start", json!({})),
        event("message", json!({"content": "ne"})),
        json!({"type": "assistant.message", "data": {"content": "Seven."}, "agentId": "a"}),
        json!({"type": "result", "exitCode": 0}),
    ];
    assert_eq!(run(&TestHost::printing(&events, 0)).reply.as_deref(), Some("done"));
}

#[test]
fn githubs_own_limit_names_its_wait() {
    let error = json!({"type": "session.error", "data": {"errorType": "rate_limit", "message": "Please try again in 4 hours."}});
    let host = TestHost::printing(&[error], 1).at("2026-11-01T12:00:00Z".parse().unwrap(), "UTC");
    assert_eq!(run(&host).rate_limit.unwrap().resets_at, "2026-11-01T16:00:00Z".parse().ok());
}

#[test]
fn only_the_hosts_server_is_approved() {
    let host = TestHost::printing(&[], 0).mcp(McpServer { name: "thread".into(), ..McpServer::default() });
    run(&host);
    assert!(host.invocation().args.ends_with(&["--allow-tool".into(), "thread".into()]));
}
