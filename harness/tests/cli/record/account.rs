//! `capture` and `turn` with an account, which `parrot` plays by answering itself.

use std::process::{Command, Stdio};

use serde_json::json;

use super::{Parrot, eventually};
use crate::support::Ran;

#[test]
fn an_account_gives_the_required_captures_and_they_are_not_replaced_by_accident() {
    let parrot = Parrot::new();
    parrot.run("capture parrot --model large").exits(0);
    parrot.capture("failure").exits(0);
    parrot.run("check parrot --clause session-resumes").exits(0);
    let hello = parrot.meta("hello");
    assert_eq!((&hello["origin"], &hello["request"]["pin"]), (&json!("account"), &json!({"model": "large"})));

    let before = parrot.everything();
    parrot.run("capture parrot hello").exits(2).says("came from an account").says("--force");
    parrot.capture("hello").exits(2).says("--force");
    assert_eq!(parrot.everything(), before);
    parrot.capture("").exits(0).says("kept     hello, resume");
    assert_eq!(parrot.meta("hello"), hello);

    parrot.run("capture parrot hello --force").exits(0).says("record it again too");
    parrot.run("capture parrot resume --force").exits(0);
    assert!(parrot.saved("hello.stdout.jsonl").contains(parrot.meta("resume")["sessionId"].as_str().unwrap()));
}

#[test]
fn a_turn_with_an_account_keeps_what_the_agent_posted() {
    assert_eq!(Parrot::new().run("turn parrot").exits(0).json()["text"], "posted alone");
}

#[test]
fn what_an_account_did_not_show_is_not_saved() {
    let parrot = Parrot::new();
    parrot.run("capture parrot limit").exits(1).says("the turn went well");
    parrot.run("capture parrot read-only").exits(2).says("use --scripted");
    parrot.run("capture parrot resume").exits(2).says("record `hello` with your account first");
    Ran::of(parrot.command("capture parrot").env("PARROT_FAULT", "wants login")).exits(1).says("Please log in");
    assert_eq!(parrot.everything(), "");
}

#[test]
fn a_secret_of_no_known_shape_is_found_by_its_variable() {
    let parrot = Parrot::new();
    let mut capture = parrot.command("capture parrot hello");
    Ran::of(capture.env("OTHER_TOKEN", "open sesame").env("PARROT_ALSO", "echo with $OTHER_TOKEN >&2")).exits(0);
    assert_eq!(parrot.saved("hello.stderr.txt"), "with [redacted]\n");
}

#[test]
fn no_signal_leaves_a_process_or_a_capture() {
    // USR1 ends it as QUIT does, which a background job ignores.
    for signal in ["INT", "TERM", "USR1", "KILL"] {
        let parrot = Parrot::new();
        let pids = parrot.project.path("pids");
        let script = format!("setsid sleep 600 & left=$!; sleep 600 & echo $PPID $left $! >{}; wait", pids.display());
        let mut capture = parrot.command("capture parrot hello");
        let mut capture = capture.env("PARROT_ALSO", script).stderr(Stdio::null()).spawn().unwrap();
        eventually(|| std::fs::read_to_string(&pids).is_ok_and(|pids| pids.ends_with('\n')));
        Ran::of(Command::new("sh").args(["-c", &format!("kill -{signal} {}", capture.id())])).exits(0);
        let is_handled = ["INT", "TERM"].contains(&signal);
        assert_eq!(capture.wait().unwrap().code(), is_handled.then_some(130));
        for pid in parrot.project.read("pids").split_whitespace() {
            eventually(|| {
                !std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
            });
        }
        assert_eq!(parrot.everything(), "");
        assert!(!is_handled || parrot.listing("tmp").is_empty());
    }
}
