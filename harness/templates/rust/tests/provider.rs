//! These tests must reach 80% of the lines in `src/`. `TestHost::replaying("hello")` answers with a capture.

use clausal_kit::testing::TestHost;
use clausal_kit::{Provider, Request};

use __CRATE__::PROVIDER;

#[test]
fn the_prompt_and_the_pin_reach_the_cli() {
    let host = TestHost::output("", "", 0).model("Big-Model");
    host.execute(&PROVIDER, &Request::new("- a list item"));

    let invocation = host.invocation();
    assert_eq!(invocation.binary, PROVIDER.manifest().binary);
    assert_eq!(invocation.stdin.as_deref(), Some("- a list item"));
    assert!(invocation.args.iter().any(|arg| arg.contains("Big-Model")));
}

#[test]
fn a_failure_is_never_ok() {
    for host in [TestHost::output("", "no such model", 1), TestHost::failing("not installed")] {
        assert!(!host.execute(&PROVIDER, &Request::new("hello")).ok);
    }
}
