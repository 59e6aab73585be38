//! Turns in which the model only talks.

use clausal_clauses::formats::capture::{Asked, Expect, HELLO_PROMPT, NOTICE, RESUME_PROMPT, Scenario};
use clausal_kit::Request;

use super::scripted_run::asking;
use crate::record::cli_run::{Played, Refusal, unknown_session};
use crate::record::model::Script;
use crate::record::scripted_env::Studio;

const LINES: &str = "Grüße, \"world\"\nこんにちは 🌏\nمرحبا";

pub fn hello_and_resume(studio: &Studio, name: &str) -> Played {
    let first = studio.greet(Script::saying("hello"))?;
    let hello = first.success(name, "The scripted model replied with one word.", "hello")?;
    if !studio.scripted.recorder.resumes() {
        return Ok(vec![hello]);
    }
    let second = studio.follow(&first, Request::new(RESUME_PROMPT), Script::saying("again"));
    match second.and_then(|shot| shot.success("resume", "A second turn on the session of `hello`.", "again")) {
        Ok(resume) => Ok(vec![hello, resume.observing("history", true)]),
        Err(refusal) => Err(Refusal::Halfway(hello.into(), refusal.into())),
    }
}

pub fn reply_notice(studio: &Studio, name: &str) -> Played {
    let shot = studio.shoot(asking(Request::new(Scenario::ReplyNotice.prompt())), Script::saying(NOTICE))?;
    Ok(vec![shot.success(name, "The scripted model replied with the wording of a limit.", NOTICE)?])
}

pub fn several_lines(studio: &Studio, name: &str) -> Played {
    let prompt = "- Greet the \"world\" in three languages,\n- one on each line, starting with Grüße.";
    let shot = studio.shoot(asking(Request::new(prompt)), Script::saying(LINES))?;
    Ok(vec![shot.success(name, "The scripted model replied with three lines in three scripts.", LINES)?])
}

pub fn pinned(studio: &Studio, name: &str) -> Played {
    let pin = studio.recipe().pin();
    let wanted = pin.as_ref().and_then(|pin| pin.model.clone()).unwrap_or_default();
    let shot = studio.shoot(Asked { pin, ..asking(Request::new(HELLO_PROMPT)) }, Script::saying("hello"))?;
    // A pin may name its vendor too, as `vendor/model`, or be an alias within the full name.
    let heard = &shot.log.heard[0].model;
    let is_pinned = heard.contains(&wanted) || wanted.ends_with(&format!("/{heard}"));
    shot.take.require(is_pinned, format!("the CLI asked for the model {heard}, not the pinned {wanted}"))?;
    Ok(vec![shot.success(name, "The scripted model was asked for by the pinned name.", "hello")?])
}

pub fn bad_session(studio: &Studio, name: &str) -> Played {
    let unknown = unknown_session(studio.greet(Script::saying("hello"))?.take.session()?);
    let shot = studio.attempt(asking(Request::new(RESUME_PROMPT).resuming(unknown)), Script::saying("again"))?;
    if shot.went_well() {
        return Err(Refusal::NotShown("given an unknown session, the CLI starts a new one".into()));
    }
    let expect = Expect { ok: Some(false), limit: Some(false), ..Expect::default() };
    Ok(vec![shot.take.recording(name, "The CLI was given an id of the right shape that no session has.", expect)])
}
