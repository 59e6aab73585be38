//! Output that is not replayed from a capture is invented, in the shapes that aider 0.86 prints.

use aider::PROVIDER;
use clausal_kit::testing::TestHost;
use clausal_kit::{Provider, Request, Turn};

fn run(host: &TestHost) -> Turn {
    host.execute(&PROVIDER, &Request::new("hi"))
}

#[test]
fn captures_give_their_verdict_and_their_reply() {
    assert_eq!(PROVIDER.manifest().binary, "aider");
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
fn a_reply_may_hold_the_words_of_an_error() {
    let turn =
        run(&TestHost::output("Aider v1\nModel: m\n\nlitellm.RateLimitError means wait.\n\nTokens: 1 sent\n", "", 0));
    assert_eq!((turn.reply.as_deref(), turn.rate_limit), (Some("litellm.RateLimitError means wait."), None));
}

#[test]
fn a_prompt_that_would_be_a_command_fails() {
    let turn = TestHost::replaying("hello").execute(&PROVIDER, &Request::new("!ls"));
    assert!(!turn.ok && turn.stderr.contains("as a command"));
}
