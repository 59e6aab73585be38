use std::process::Command;
use std::sync::atomic::AtomicBool;

use codex_adapter::{Call, run};

#[test]
fn a_failure_gives_its_cause_and_a_retry_is_no_failure() {
    let cwd = env!("CARGO_TARGET_TMPDIR");
    let made = Command::new("clausal").args(["mock", "codex", "failure", "recovered", "--dir", cwd]).output().unwrap();
    let binary = String::from_utf8(made.stdout).unwrap();
    let call = Call { prompt: "hi", cwd, binary: binary.trim(), model: None, session_id: None };

    let error = run(&call, &AtomicBool::new(false)).unwrap_err();
    assert!(error.to_string().contains("401"));
    let turn = run(&call, &AtomicBool::new(false)).unwrap();
    assert_eq!(turn.reply.as_deref(), Some("hello"));
}
