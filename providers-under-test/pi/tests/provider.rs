//! Output that is not replayed from a capture is invented, in the shapes that pi 1.11 prints.

use clausal_kit::json::json;
use clausal_kit::testing::TestHost;
use clausal_kit::{Provider, Request, Turn};
use pi::PROVIDER;

fn run(host: &TestHost) -> Turn {
    host.execute(&PROVIDER, &Request::new("hi"))
}

#[test]
fn captures_give_their_verdict_and_their_reply() {
    assert_eq!(PROVIDER.manifest().binary, "pi");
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
fn a_plans_limit_names_its_wait() {
    let error = "You have hit your ChatGPT usage limit (plus plan). Try again in ~240 min.";
    let ended =
        json!({"type": "message_end", "message": {"role": "assistant", "stopReason": "error", "errorMessage": error}});
    let host = TestHost::printing(&[ended], 0).at("2026-11-01T12:00:00Z".parse().unwrap(), "UTC");
    assert_eq!(run(&host).rate_limit.unwrap().resets_at, "2026-11-01T16:00:00Z".parse().ok());
}

#[test]
fn a_prompt_that_could_be_a_command_fails_and_a_path_does_not() {
    let execute = |prompt| TestHost::replaying("hello").execute(&PROVIDER, &Request::new(prompt));
    assert!(execute("/review is slow").stderr.contains("no slash") && execute("/src/main.rs is slow").ok);
}
