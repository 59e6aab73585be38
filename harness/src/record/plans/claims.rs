//! The evidence for fork, budget, instructions, concurrency and auth.

use clausal_clauses::formats::capture::{Asked, Expect, HELLO_PROMPT, RESUME_PROMPT};
use clausal_kit::Request;
use clausal_kit::protocol::Method;

use super::scripted_run::asking;
use super::tools::{self, HARMLESS_COMMAND, HARMLESS_PROMPT};
use crate::record::cli_run::Played;
use crate::record::model::Script;
use crate::record::scripted_env::Studio;
use crate::sys::error::Error;

/// Less than any one request costs.
const BUDGET_USD: f64 = 0.0001;
const INSTRUCTIONS: &str = "Standing rule 7: spell \"colour\" with a u.";

pub fn fork(studio: &Studio, name: &str) -> Played {
    let first = studio.greet(Script::saying("hello"))?;
    let shot = studio.follow(&first, Request { fork: true, ..Request::new(RESUME_PROMPT) }, Script::saying("again"))?;
    shot.take.require(shot.take.session()? != first.take.session()?, "the fork has the id of its parent")?;
    let source = "A fork of a session with one turn, whose history reached the scripted model.";
    Ok(vec![shot.success(name, source, "again")?.observing("history", true)])
}

pub fn budget(studio: &Studio, name: &str) -> Played {
    let script = tools::calling([tools::shell(studio, HARMLESS_COMMAND)?]);
    studio.shoot(asking(Request::new(HARMLESS_PROMPT)), script.clone())?.require_success()?;
    let shot =
        studio.shoot(asking(Request { budget_usd: Some(BUDGET_USD), ..Request::new(HARMLESS_PROMPT) }), script)?;
    shot.take.require(!shot.log.finished, "the CLI went on asking the model after the budget was spent")?;
    // A CLI that exits 0 may count this as a turn that ended well.
    let expect =
        Expect { ok: (shot.take.meta.exit_code != 0).then_some(false), limit: Some(false), ..Expect::default() };
    let source = "The first of two requests spent the budget, and the CLI did not make the second.";
    Ok(vec![shot.take.recording(name, source, expect).observing("stopped", true)])
}

pub fn instructions(studio: &Studio, name: &str) -> Played {
    let instructed = |prompt| Request { instructions: Some(INSTRUCTIONS.into()), ..Request::new(prompt) };
    let shot = studio.shoot(asking(instructed(HELLO_PROMPT)), Script::saying("hello"))?;
    shot.take.require(shot.log.heard[0].text.contains(INSTRUCTIONS), "the instructions did not reach the model")?;
    if studio.scripted.recorder.resumes() {
        let next = studio.follow(&shot, instructed(RESUME_PROMPT), Script::saying("again"))?;
        next.take.require(next.log.heard[0].text.contains(INSTRUCTIONS), "the instructions were lost on resume")?;
    }
    let source = "The standing instructions reached the scripted model beside the prompt.";
    Ok(vec![shot.success(name, source, "hello")?.observing("instructions", true)])
}

pub fn concurrent(studio: &Studio, _name: &str) -> Played {
    // A CLI's very first start sets up its HOME, which is not what the claim is about.
    studio.greet(Script::saying("hello"))?;
    let script = Script { rendezvous: Some(studio.scripted.recorder.timeout / 3), ..Script::saying("hello") };
    let call = || studio.venue(|venue| venue.take(Method::Execute, asking(Request::new(HELLO_PROMPT))));
    let ((first, second), log) = studio.model.play(script, || {
        std::thread::scope(|scope| {
            let second = scope.spawn(call);
            (call(), second.join().unwrap_or_else(|_| Err(Error::Unable("the second call panicked".into()).into())))
        })
    });
    let takes = [("concurrent-a", first?), ("concurrent-b", second?)];
    for (_, take) in &takes {
        take.require_an_end("it may be waiting for the other call to leave the workspace")?;
        studio.require_prompt(take, &log, HELLO_PROMPT)?;
        take.require(take.meta.exit_code == 0, "the CLI failed beside another call in the same folder")?;
    }
    let [(_, first), (_, second)] = &takes;
    first
        .require(log.heard.len() > 1 && !log.lone_request, "the two calls did not overlap: one waited for the other")?;
    let are_apart = first.session_id().is_none() || first.session_id() != second.session_id();
    first.require(are_apart, "the two calls have the same session id")?;
    let expect = Expect { ok: Some(true), limit: Some(false), reply: Some("hello".into()), ..Expect::default() };
    let source = "One of two calls in one folder. The scripted model replied only once both had asked.";
    Ok(takes.map(|(name, take)| take.recording(name, source, expect.clone()).observing("overlapped", true)).into())
}

pub fn auth(studio: &Studio, name: &str) -> Played {
    let logged_in = name == "auth-in";
    let ask = || studio.venue(|venue| venue.take(Method::AuthStatus, Asked::default()));
    let take = studio.model.play(Script::saying("hello"), ask).0?;
    take.require_an_end("it may be waiting for a login")?;
    let source =
        format!("The CLI was asked for its login {} a made-up key.", if logged_in { "with" } else { "without" });
    Ok(vec![take.recording(name, &source, Expect { logged_in: Some(logged_in), ..Expect::default() })])
}
