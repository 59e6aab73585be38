//! Turns in which the model only talks.

use clausal_clauses::formats::capture::{Asked, Expect, HELLO_PROMPT, RESUME_PROMPT};
use clausal_kit::Request;

use super::scripted_run::asking;
use crate::record::cli_run::{NotRecorded, Recorded, unknown_session};
use crate::record::model::Script;
use crate::record::scripted_env::ScriptedEnv;

pub fn hello_and_resume(env: &ScriptedEnv, name: &str) -> Recorded {
    let first = env.greet(Script::saying("hello"))?;
    let hello = first.success(name, "The scripted model replied with one word.", "hello")?;
    let hello = if env.scripted.has_no_tools() { hello.observing("tools", false) } else { hello };
    if !env.scripted.recorder.resumes() {
        return Ok(vec![hello]);
    }
    let second = env.follow(&first, Request::new(RESUME_PROMPT), Script::saying("again"));
    match second.and_then(|run| run.success("resume", "A second turn on the session of `hello`.", "again")) {
        Ok(resume) => Ok(vec![hello, resume.observing("history", true)]),
        Err(why_not) => Err(NotRecorded::Halfway(hello.into(), why_not.into())),
    }
}

pub fn pinned(env: &ScriptedEnv, name: &str) -> Recorded {
    let pin = env.record_config().pin();
    let wanted = pin.as_ref().and_then(|pin| pin.model.clone()).unwrap_or_default();
    let run = env.ask(Asked { pin, ..asking(Request::new(HELLO_PROMPT)) }, Script::saying("hello"))?;
    // A pin may name its vendor too, as `vendor/model`, or be an alias within the full name.
    let heard = &run.log.heard[0].model;
    let is_pinned = heard.contains(&wanted) || wanted.ends_with(&format!("/{heard}"));
    run.cli_run.require(is_pinned, format!("the CLI asked for the model {heard}, not the pinned {wanted}"))?;
    Ok(vec![run.success(name, "The scripted model was asked for by the pinned name.", "hello")?])
}

pub fn bad_session(env: &ScriptedEnv, name: &str) -> Recorded {
    let unknown = unknown_session(env.greet(Script::saying("hello"))?.cli_run.session()?);
    let run = env.attempt(asking(Request::new(RESUME_PROMPT).resuming(unknown)), Script::saying("again"))?;
    if run.went_well() {
        return Err(NotRecorded::NotShown("given an unknown session, the CLI starts a new one".into()));
    }
    let expect = Expect { ok: Some(false), limit: Some(false), ..Expect::default() };
    Ok(vec![run.cli_run.recording(name, "The CLI was given an id of the right shape that no session has.", expect)])
}
