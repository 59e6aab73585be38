//! A mock that is started once for each turn.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use clausal_clauses::formats::catalog;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::{Mock, events};
use crate::support::{Project, Ran, repository};

#[test]
fn every_one_way_mode_of_every_cli_gives_the_chosen_reply() {
    for cli in catalog::CLIS.iter() {
        let mock = Mock::new(&[&cli.name, "--reply", "🦓"]);
        for mode in
            cli.modes.iter().filter(|mode| mode.protocol.is_none() && cli.has_captures(cli.newest(), &mode.name))
        {
            let built = cli.capture(cli.newest(), mode, "hello").unwrap().meta.invocation.unwrap();
            let ran = Ran::of(&mut mock.command(&built.args)).exits(0);
            assert!(ran.stdout.contains("🦓"), "{} {}: {}", cli.name, mode.name, ran.stdout);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_reply_arrives_whole_and_the_events_stay_json(reply in r#"(["\\\n\r \x1b{}\u{2028}🙂-]|hello|\$1){1,8}"#) {
        let mock = Mock::new(&["claude", "--reply", &reply]);
        let ran = mock.run("-p --output-format stream-json --verbose --include-partial-messages hi");
        let events = events(&ran.exits(0).stdout);
        let streamed: String = events.iter().filter_map(|event| event["event"]["delta"]["text"].as_str()).collect();
        assert_eq!((&streamed, &events.last().unwrap()["result"]), (&reply, &json!(reply)));
    }
}

#[test]
fn turns_take_the_scenarios_in_order_and_a_probe_takes_none() {
    let mock = Mock::new(&["codex", "limit", "Hello", "resume"]);
    mock.run("--version").exits(0).says("codex-cli");
    mock.run("exec --json one").exits(1).says("usage limit");
    let id = |args: &str| events(&mock.run(args).exits(0).stdout)[0]["thread_id"].as_str().unwrap().to_owned();
    let fresh = id("exec --json two");
    assert_eq!(id(&format!("exec --json resume {fresh} three")), fresh);
    assert_eq!(id("exec --json resume --last four"), fresh);
    assert_ne!(id("exec --json five"), fresh);
    let played: Vec<_> = mock.calls().iter().map(|call| call["scenarios"].clone()).collect();
    assert_eq!(json!(played), json!([[], ["limit"], ["hello"], ["resume"], ["resume"], ["resume"]]));
}

#[test]
fn starts_that_overlap_each_get_a_scenario_a_session_and_a_whole_line() {
    let mock = Mock::new(&["codex", "failure", "failure", "failure", "hello"]);
    let start = |_| {
        mock.command(&["exec", "--json", "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    };
    let mut children: Vec<_> = (0..16).map(start).map(Result::unwrap).collect();
    let prompt = |number: usize| format!("{number}{}", "ü".repeat(number * 5000));
    std::thread::scope(|scope| {
        for (number, child) in children.iter_mut().enumerate() {
            scope.spawn(move || child.stdin.take().unwrap().write_all(prompt(number).as_bytes()).unwrap());
        }
    });
    assert_eq!(children.iter_mut().map(|child| child.wait().unwrap()).filter(|status| !status.success()).count(), 3);
    let all =
        |key: &str| mock.calls().iter().map(|call| call[key].as_str().unwrap().into()).collect::<BTreeSet<String>>();
    assert_eq!((all("stdin"), all("sessionId").len()), ((0..16).map(prompt).collect(), 16));
    assert_eq!(all("cwd"), [mock.project.root().canonicalize().unwrap().display().to_string()].into());
}

#[test]
fn a_reset_lies_as_far_ahead_as_it_did() {
    let claude = catalog::find("claude").unwrap();
    let mode = claude.modes.iter().find(|mode| mode.name == "stream-json").unwrap();
    let recorded = claude.capture(claude.newest(), mode, "limit").unwrap();
    let reset = |stdout: &str| events(stdout).iter().find_map(|it| it["rate_limit_info"]["resetsAt"].as_i64()).unwrap();
    let then = reset(&recorded.stdout) - recorded.meta.captured_at.as_second();
    let before = jiff::Timestamp::now().as_second();
    let played =
        reset(&Mock::new(&["claude", "limit"]).run("-p --output-format stream-json --verbose hi").exits(1).stdout);
    // It moves by whole minutes, as the words beside it do.
    assert!((before - 60..=jiff::Timestamp::now().as_second() + 60).contains(&(played - then)));
}

#[test]
fn each_fault_does_what_its_name_says() {
    let with = |fault| Mock::new(&["codex", "--fault", fault]);
    assert_eq!(with("early-exit").run("exec --json -").exits(1).stdout, "");
    assert!(with("process/long-line").run("exec --json hi").exits(0).stdout.lines().any(|line| line.len() > 5_000_000));
    assert!(with("stderr-flood").run("exec --json hi").exits(0).stderr.len() > 2_000_000);
    assert_eq!(with("killed").command(&["exec", "--json", "hi"]).output().unwrap().status.signal(), Some(9));
    assert!(with("missing").command(&["exec"]).output().is_err());

    let split = Mock::new(&["codex", "--fault", "split-character", "--reply", "🙂"]);
    let mut child =
        split.command(&["exec", "--json", "hi"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut stdout, mut piece) = (child.stdout.take().unwrap(), [0; 1 << 16]);
    let pieces =
        std::iter::from_fn(|| stdout.read(&mut piece).ok().filter(|it| *it > 0).map(|it| piece[..it].to_vec()));
    assert_eq!(pieces.filter(|piece| str::from_utf8(piece).is_err()).count(), 2);
    assert!(child.wait().unwrap().success());

    let hanging = with("cancel");
    let mut child =
        hanging.command(&["exec", "--json", "hi"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().contains("thread.started") && child.kill().is_ok());
    assert!(lines.next().is_none() && child.wait().unwrap().signal() == Some(9));
}

#[test]
fn with_a_pace_a_line_comes_before_the_turn_has_ended() {
    let mock = Mock::new(&["codex", "--pace", "600000"]);
    let mut child =
        mock.command(&["exec", "--json", "hi"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().contains("thread.started") && child.kill().is_ok());
    assert!(lines.next().is_none() && child.wait().is_ok());
}

#[test]
fn what_does_not_exist_is_answered_with_what_does() {
    for (args, listed) in [
        ("codecs", "aider, claude"),
        ("codex limits", "limit-weekly"),
        ("codex --mode xml", "json, text, app-server"),
        ("codex --release 0.1", "0.77.0"),
        ("codex --fault slow", "split-character"),
        ("codex failure --reply hi", "none of these scenarios has a reply"),
        ("pi --fault out-of-order", "needs a dialogue"),
    ] {
        let args: Vec<_> = ["mock", "--dir", "bin"].into_iter().chain(args.split(' ')).collect();
        Project::bare().clausal(&args).exits(2).says(listed);
    }
}

#[test]
fn arguments_that_no_recording_fits_get_a_message_and_no_output() {
    let declines = |mock: &Mock, args, message| assert_eq!(mock.run(args).exits(70).says(message).stdout, "");
    declines(&Mock::new(&["codex", "--mode", "json"]), "exec hi", "This mock has `codex exec --json`");
    declines(&Mock::new(&["codex", "limit-pro"]), "exec hi", "no recording of `limit-pro`");
    declines(&Mock::new(&["codex"]), "cloud list", "no recording of `codex cloud list`");
    declines(&Mock::new(&["codex", "--fault", "out-of-order"]), "exec hi", "needs a dialogue");
    Mock::new(&["codex"]).run("exec --frob").exits(2).says("unexpected argument '--frob'");
}

#[test]
fn own_captures_are_played_under_any_name_and_only_in_their_mode() {
    let captures = repository().join("providers-under-test/codex/captures").display().to_string();
    let own = Mock::new(&["codex", "tool-notice", "--captures", &captures]);
    own.run("exec --json hi").exits(0).says("command_execution");
    own.run("exec hi").exits(70).says("This mock has `codex exec --json`");

    let unknown = Mock::new(&["acme", "hello", "resume", "--captures", &captures]);
    let id = events(&unknown.run("hi").exits(0).stdout)[0]["thread_id"].as_str().unwrap().to_owned();
    unknown.run(&format!("--continue-from={id} hi")).exits(0).says(&id);
}

#[test]
fn a_command_finds_the_mock_first_and_its_exit_code_is_passed_on() {
    let script = "claude -p hi; wc -l <\"$CLAUSAL_MOCK_DIR/calls.jsonl\"; exit 7";
    let ran = Project::bare().clausal(&["mock", "claude", "--reply", "-x", "--", "sh", "-c", script]).exits(7);
    assert_eq!(ran.stdout.split_whitespace().collect::<Vec<_>>(), ["-x", "1"]);
}

#[test]
fn a_mock_replaces_only_a_mock() {
    let mock = Mock::new(&["codex", "failure"]);
    mock.run("exec hi").exits(1);
    mock.project.clausal(&["mock", "codex", "--dir", "bin"]).exits(0);
    assert!(mock.calls().is_empty() && mock.run("exec hi").exits(0).stdout == "hello\n");
    mock.project.write("bin/claude", "mine");
    mock.project.clausal(&["mock", "claude", "--dir", "bin"]).exits(2).says("is no mock");
    assert_eq!(mock.project.read("bin/claude"), "mine");
}

#[test]
fn a_copy_of_clausal_named_as_on_windows_plays_the_script_beside_it() {
    let mock = Mock::new(&["codex", "limit"]);
    let exe = mock.project.path("bin/codex.EXE");
    crate::support::Ran::of(std::process::Command::new("cp").arg(env!("CARGO_BIN_EXE_clausal")).arg(&exe)).exits(0);
    let mut command = std::process::Command::new(exe);
    crate::support::Ran::of(command.args(["exec", "--json", "hi"]).current_dir(mock.project.root()))
        .exits(1)
        .says("usage limit");
    assert_eq!(mock.calls()[0]["args"], serde_json::json!(["exec", "--json", "hi"]));
}
