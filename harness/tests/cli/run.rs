//! `clausal run`, with a mock as the installed CLI.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{Project, Ran, path_from};

/// `mock` is what follows `clausal mock codex`.
fn project(provider: &str, mock: &[&str]) -> Project {
    let project = Project::with(provider);
    project.clausal(&[&["mock", "codex", "--dir", "bin"], mock].concat()).exits(0);
    project
}

fn command(project: &Project, args: &[&str]) -> Command {
    let mut command = project.command(&[&["run"], args].concat());
    command.env("PATH", path_from(&[project.path("bin")]));
    command
}

fn run(project: &Project, args: &[&str]) -> Ran {
    Ran::of(&mut command(project, args))
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_crate_and_a_module_print_the_reply_and_pass_the_options_on() {
    for provider in ["codex", "codex-ts"] {
        let project = project(provider, &["hello", "resume", "--reply", "Grüße\n\u{1b}[2J"]);
        let first = run(&project, &[provider, "--model", "m1", "--dir", "bin", "--", "--hi"]).exits(0);
        assert_eq!(first.stdout, "Grüße\n\\u{1b}[2J\n");
        let call = &lines(&project.read("bin/calls.jsonl"))[0];
        assert!(call["stdin"] == "--hi" && call["args"].to_string().contains("m1"), "{call}");
        assert!(call["cwd"].as_str().unwrap().ends_with("/bin"));

        let session = call["sessionId"].as_str().unwrap();
        first.says(&format!("--session-id {session}"));
        let second = run(&project, &[provider, "again", "--session-id", session, "--format", "json"]).exits(0);
        let lines = lines(&second.stdout);
        assert_eq!(lines[0]["event"]["type"], "thread.started");
        assert_eq!(lines.last().unwrap()["result"]["sessionId"], session);
    }
}

#[test]
fn a_bad_turn_gives_its_cause_and_no_reply() {
    let project = project("codex-ts", &["limit", "failure"]);
    assert_eq!(run(&project, &["codex-ts", "hi"]).exits(1).says("a usage limit holds until 2").stdout, "");
    run(&project, &["codex-ts", "hi"])
        .exits(1)
        .says("the turn failed: unexpected status 401")
        .never_says("turn.failed");
}

#[test]
fn what_cannot_be_done_as_asked_starts_nothing() {
    let project = project("codex-ts", &[]);
    run(&project, &["codex-ts", "hi", "--read-only"]).exits(2).says("needs `readOnlyExecution`");
    run(&project, &["codex-ts", "hi", "--session-id="]).exits(2);
    run(&project, &["codex-ts", "-"]).exits(2).says("the prompt is empty");
    run(&project, &["codex-ts", "hi", "--dir", "nowhere"]).exits(2).says("is no folder");
    assert_eq!(project.read("bin/calls.jsonl"), "");
    Ran::of(project.command(&["run", "codex-ts", "hi"]).env("PATH", "")).exits(3).says("`codex` is not installed");
}

#[test]
fn a_secret_is_printed_only_when_that_is_asked_for() {
    let key = format!("sk-{}", "a1B2".repeat(8));
    let project = project("codex-ts", &["--reply", &key]);
    run(&project, &["codex-ts", "hi"]).exits(0).never_says(&key);
    run(&project, &["codex-ts", "hi", "--format", "json"]).exits(0).never_says(&key);
    run(&project, &["codex-ts", "hi", "--format", "json", "--unredacted"]).exits(0).says(&key);
}

#[test]
fn a_turn_that_is_stopped_keeps_its_output_and_its_session() {
    for (provider, flags, stopped, code) in
        [("codex", "--timeout=3", "timedOut", 1), ("codex-ts", "--dir=.", "cancelled", 130)]
    {
        let project = project(provider, &["--fault", "cancel-sigterm-ignored"]);
        let mut child =
            command(&project, &[provider, "hi", "--format=json", flags]).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines =
            BufReader::new(child.stdout.take().unwrap()).lines().map(|line| lines(&line.unwrap()).remove(0));
        let session = lines.next().unwrap()["event"]["thread_id"].clone();
        if stopped == "cancelled" {
            let twice = format!("kill -TERM {0}; sleep 0.005; kill -INT {0}; true", child.id());
            Ran::of(Command::new("sh").args(["-c", &twice])).exits(0);
        }
        let result = &lines.last().unwrap()["result"];
        assert_eq!(child.wait().unwrap().code(), Some(code));
        assert!(result["ok"] == false && result["stopped"] == stopped && result["sessionId"] == session, "{result}");
        assert!(result["stdout"].as_str().unwrap().contains("thread.started"));
    }
}
