//! The runner, with `sh` as the CLI: the prompt is the script, and all output is invented.
#![cfg(all(unix, feature = "run"))]

use std::time::Duration;

use clausal_kit::run::{Cancel, Error, Run};
use clausal_kit::{Capabilities, Host, Manifest, Provider, Request, SessionIdSource, Turn, json};

struct Shell;

impl Provider for Shell {
    fn manifest(&self) -> Manifest {
        let session_id_source = SessionIdSource::FromStream;
        Manifest::new(
            "shell",
            "/bin/sh",
            Capabilities { session_id_source, standing_instructions: true, ..Capabilities::NONE },
        )
    }

    fn execute(&self, host: &Host, request: &Request) -> Turn {
        let mut invocation = host.invocation(["-c", &request.prompt]).env("PATH", "/usr/bin:/bin");
        invocation.stdin = request.instructions.clone();
        if request.prompt == "another program" {
            invocation.binary = "echo".into();
        }
        let mut turn = Turn::from(host.run_emitting(&invocation));
        if request.prompt.ends_with("# retries") {
            turn = Turn { stdout: turn.stdout, ..host.run(&host.invocation(["-c", "echo again >&2"])).into() };
        }
        let session_id = json::events(&turn.stdout).find_map(|event| json::text(&event["session"]));
        Turn { session_id, ..turn }
    }
}

const SESSION: &str = r#"echo '{"session":"s1"}'"#;

fn run(script: &str) -> Result<Turn, Error> {
    Run::new(&Shell).turn(&Request::new(script))
}

fn with_input(script: &str, input: &str) -> Turn {
    Run::new(&Shell).turn(&Request { instructions: Some(input.into()), ..Request::new(script) }).unwrap()
}

/// Cancels at the first event.
fn cancelled(script: &str) -> Turn {
    let cancel = Cancel::default();
    match Run::new(&Shell).cancel_by(&cancel).on_event(|_| cancel.cancel()).turn(&Request::new(script)) {
        Err(Error::Cancelled(turn)) => *turn,
        other => panic!("{other:?}"),
    }
}

/// Waits for a process to be gone, or to be a zombie that nobody has reaped.
fn ends(process_id: &str) -> bool {
    (0..3000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        let state = std::fs::read_to_string(format!("/proc/{}/stat", process_id.trim()));
        !state.is_ok_and(|state| !state.contains(") Z "))
    })
}

#[test]
fn stdin_is_closed_when_there_is_no_input() {
    assert_eq!(run("cat; echo end").unwrap().stdout, "end\n");
}

#[test]
fn a_grandchild_that_holds_the_pipes_is_not_waited_for_and_is_stopped() {
    let turn = run("sleep 600 & echo $!").unwrap();
    assert!(turn.ok && ends(&turn.stdout));
}

#[test]
fn a_cli_that_quits_before_it_reads_its_input_gives_its_code() {
    let turn = with_input("echo no >&2; exit 1", &"x".repeat(1 << 20));
    assert_eq!((turn.exit_code, turn.stderr.as_str()), (1, "no\n"));
}

#[test]
fn both_streams_are_read_while_the_input_is_written() {
    let input = "é\n".repeat(1 << 18);
    let turn = with_input("head -c 300000 /dev/zero >&2; cat", &input);
    assert!(turn.stdout == input && turn.stderr.len() == 300_000);
}

#[test]
fn a_death_by_signal_is_no_exit_code_and_a_high_code_is_no_signal() {
    assert!(matches!(run("echo half; kill -9 $$"), Err(Error::Killed(turn)) if turn.stdout == "half\n" && !turn.ok));
    assert_eq!(run("exit 145").unwrap().exit_code, 145);
}

#[test]
fn events_arrive_whole_while_the_cli_still_runs_in_its_folder() {
    let (dir, mut events) = (tempfile::tempdir().unwrap(), Vec::new());
    let script =
        r#"printf '{"a":"\303'; sleep 0.1; printf '\251"}\n'; until [ -e seen ]; do sleep 0.05; done; printf {}"#;
    let listen = |event| {
        events.push(event);
        std::fs::write(dir.path().join("seen"), "").unwrap();
    };
    Run::new(&Shell).dir(dir.path()).on_event(listen).turn(&Request::new(script)).unwrap();
    assert_eq!(events, [json::json!({"a": "é"}), json::json!({})]);
}

#[test]
fn a_cancelled_turn_keeps_its_output_and_its_session_and_is_never_ok() {
    let turn = cancelled(&format!("trap 'echo saved; exit 0' TERM; {SESSION}; while :; do sleep 0.05; done"));
    assert!(!turn.ok && turn.exit_code != 0 && turn.stdout.ends_with("saved\n"), "{turn:?}");
    assert_eq!(turn.session_id.as_deref(), Some("s1"));
}

#[test]
fn a_cli_that_ignores_the_request_is_killed_with_its_group_and_not_started_again() {
    let turn = cancelled(&format!("trap '' TERM; sleep 600 & echo $!; {SESSION}; wait # retries"));
    assert!(ends(turn.stdout.lines().next().unwrap()));
    assert_eq!(turn.stderr, "/bin/sh was cancelled");
}

#[test]
fn a_resumed_turn_that_times_out_in_silence_keeps_its_session() {
    let ended = Run::new(&Shell).timeout(Duration::from_millis(50)).turn(&Request::new("sleep 600").resuming("s0"));
    assert!(matches!(ended, Err(Error::TimedOut(turn)) if turn.session_id.as_deref() == Some("s0")));
}

#[test]
fn a_flood_is_stopped_at_the_limit() {
    assert!(matches!(run("cat /dev/zero >&2"), Err(Error::TooMuchOutput(_))));
}

#[test]
fn what_cannot_be_done_as_asked_is_refused() {
    assert!(matches!(run("another program"), Err(Error::OtherProgram(name)) if name == "echo"));
    let read_only = Request { read_only: true, ..Request::new("true") };
    assert!(matches!(Run::new(&Shell).turn(&read_only), Err(Error::Unclaimed("readOnlyExecution"))));
    assert!(matches!(Run::new(&Shell).program("no-such-cli").turn(&Request::new("true")), Err(Error::NotInstalled(_))));
}
