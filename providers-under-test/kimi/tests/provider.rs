//! Output that is not replayed from a capture is invented, in the shapes that Kimi Code 2.1 prints.

use clausal_kit::testing::TestHost;
use clausal_kit::{Provider, Request, Turn};
use kimi::PROVIDER;

fn run(host: &TestHost) -> Turn {
    host.execute(&PROVIDER, &Request::new("hi"))
}

#[test]
fn captures_give_their_verdict_and_their_reply() {
    assert_eq!(PROVIDER.manifest().binary, "kimi");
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
fn what_a_tool_prints_on_stderr_is_not_the_cause() {
    let stderr = "error: failed to run prompt: provider.rate_limit: 429\nerror: failed to run prompt: provider.auth_error: 401\n";
    assert_eq!(run(&TestHost::output("", stderr, 1)).rate_limit, None);
}
