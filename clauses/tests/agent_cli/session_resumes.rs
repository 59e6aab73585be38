use clausal_clauses::agent_cli::subject::CrashKind::Threw;
use serde_json::{Value, json};

use crate::fixture::Fault::*;
use crate::fixture::*;
use crate::recordings::SESSION;

const ASSIGNED: Fault = Manifest(|manifest| manifest["capabilities"]["sessionIdSource"] = json!("assigned"));
const TELLS_THE_ID: Fault = Builds(|seen, run| {
    if seen.request.session_id.is_none() {
        add_args(run, &["--session-id", &seen.new_id]);
    }
});

#[test]
fn no_id_comes_back() {
    let finding = earns("session-resumes/not-returned", &[Returns(|_, turn| turn["sessionId"] = Value::Null)]);
    compares(&finding, &format!("sessionId: {SESSION:?}"), "sessionId: null");
    stands_at(&finding, "captures/hello.stdout.jsonl", 1);
}

#[test]
fn a_lost_id_that_also_fails_the_resumed_turn() {
    earns(
        "session-resumes/not-returned",
        &[Returns(|seen, turn| {
            turn["sessionId"] = Value::Null;
            turn["ok"] = json!(turn["ok"] == true && seen.request.session_id.is_none());
        })],
    );
}

#[test]
fn the_recorded_id_is_written_into_the_provider() {
    earns(
        "session-resumes/wrong-id",
        &[Returns(|seen, turn| turn["sessionId"] = json!(seen.request.session_id.as_deref().unwrap_or(SESSION)))],
    );
}

#[test]
fn the_last_session_is_resumed_instead_of_the_given_one() {
    earns(
        "session-resumes/not-passed",
        &[Builds(|_, run| replace_option(run, "--resume", |_| vec!["--continue".into()]))],
    );
}

#[test]
fn the_id_of_an_earlier_call_is_kept() {
    earns(
        "session-resumes/leaked",
        &[Builds(|seen, run| {
            if let (None, Some(id)) = (&seen.request.session_id, seen.earlier["sessionId"].as_str()) {
                add_args(run, &["--resume", id]);
            }
        })],
    );
}

#[test]
fn undefined_is_resumed() {
    earns(
        "session-resumes/leaked",
        &[Builds(|seen, run| {
            if seen.request.session_id.is_none() {
                add_args(run, &["--resume", "undefined"]);
            }
        })],
    );
}

#[test]
fn the_last_thing_that_looks_like_an_id() {
    earns(
        "session-resumes/from-content",
        &[Returns(|seen, turn| {
            turn["sessionId"] =
                json!(seen.stdout.rfind(&SESSION[..9]).and_then(|start| seen.stdout.get(start..start + SESSION.len())))
        })],
    );
}

#[test]
fn an_id_is_made_up_where_there_is_none() {
    earns(
        "session-resumes/invented",
        &[Returns(|seen, turn| {
            if turn["sessionId"].is_null() {
                turn["sessionId"] = json!(seen.new_id);
            }
        })],
    );
}

#[test]
fn one_id_is_assigned_to_every_session() {
    let always = Builds(|seen, run| {
        if seen.request.session_id.is_none() {
            add_args(run, &["--session-id", "my-session"]);
        }
    });
    let returned =
        Returns(|seen, turn| turn["sessionId"] = json!(seen.request.session_id.as_deref().unwrap_or("my-session")));
    earns("session-resumes/reused", &[ASSIGNED, always, returned]);
}

#[test]
fn an_assigned_id_that_the_cli_is_never_told() {
    earns("session-resumes/wrong-id", &[ASSIGNED]);
}

#[test]
fn a_crash_on_an_id_that_was_not_recorded() {
    let is_new =
        |seen: &Seen| seen.exit_code == Some(0) && seen.request.session_id.as_ref().is_some_and(|id| id != SESSION);
    earns("session-resumes/crashed", &[Crashes(Threw, is_new)]);
}

#[test]
fn near_miss_an_assigned_id_that_is_read_back_from_the_stream() {
    passes(&[ASSIGNED, TELLS_THE_ID]);
}

#[test]
fn near_miss_the_id_as_a_bare_word_after_a_flag() {
    passes(&[Builds(|_, run| replace_option(run, "--resume", |id| vec![id.into()]))]);
}

#[test]
fn near_miss_a_cli_that_resumes_under_a_new_id() {
    passes(&[Records(|all| all.get("resume").replace(SESSION, "0b9f6c52-1111-4222-a333-444455556666"))]);
}

#[test]
fn a_fork_that_returns_the_old_id() {
    let given_first = Returns(|seen, turn| {
        if let Some(id) = &seen.request.session_id {
            turn["sessionId"] = json!(id);
        }
    });
    earns(
        "session-resumes/wrong-id",
        &[Claims("sessionFork"), Records(crate::recordings::Recordings::add_evidence), given_first],
    );
}

#[test]
fn near_miss_a_null_session_in_json() {
    passes(&[Builds(|seen, run| {
        drop_option(run, "--resume");
        run.stdin = Some(json!({"session": seen.request.session_id, "prompt": seen.request.prompt}).to_string());
    })]);
}

fn afresh(seen: &Seen) -> Option<clausal_kit::Invocation> {
    let mut run = seen.invocation.clone();
    drop_option(&mut run, "--resume");
    seen.request.session_id.as_ref().map(|_| run)
}

#[test]
fn a_resumed_turn_begins_afresh_for_an_unknown_session() {
    earns("prompt-intact/repeated", &[AlsoRuns(|seen| afresh(seen).filter(|_| seen.stderr.contains("unknown")))]);
}
