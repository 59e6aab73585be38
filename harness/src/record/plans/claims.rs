//! The evidence for fork, budget, instructions, concurrency and auth.

use clausal_clauses::formats::capture::{Asked, Expect, HELLO_PROMPT, RESUME_PROMPT};
use clausal_kit::Request;
use clausal_kit::protocol::Method;

use super::scripted_run::asking;
use super::tools::{self, HARMLESS_COMMAND, HARMLESS_PROMPT};
use crate::record::cli_run::Recorded;
use crate::record::model::Script;
use crate::record::scripted_env::ScriptedEnv;
use crate::sys::Error;

/// Less than any one request costs.
const BUDGET_USD: f64 = 0.0001;
const INSTRUCTIONS: &str = "Standing rule 7: spell \"colour\" with a u.";

pub fn fork(env: &ScriptedEnv, name: &str) -> Recorded {
    let first = env.greet(Script::saying("hello"))?;
    let run = env.follow(&first, Request { fork: true, ..Request::new(RESUME_PROMPT) }, Script::saying("again"))?;
    run.cli_run.require(run.cli_run.session()? != first.cli_run.session()?, "the fork has the id of its parent")?;
    let source = "A fork of a session with one turn, whose history reached the scripted model.";
    Ok(vec![run.success(name, source, "again")?.observing("history", true)])
}

pub fn budget(env: &ScriptedEnv, name: &str) -> Recorded {
    let script = tools::calling([tools::shell(env, HARMLESS_COMMAND)?]);
    env.ask(asking(Request::new(HARMLESS_PROMPT)), script.clone())?.require_success()?;
    let run = env.ask(asking(Request { budget_usd: Some(BUDGET_USD), ..Request::new(HARMLESS_PROMPT) }), script)?;
    run.cli_run.require(!run.log.finished, "the CLI went on asking the model after the budget was spent")?;
    // A CLI that exits 0 may count this as a turn that ended well.
    let expect =
        Expect { ok: (run.cli_run.meta.exit_code != 0).then_some(false), limit: Some(false), ..Expect::default() };
    let source = "The first of two requests spent the budget, and the CLI did not make the second.";
    Ok(vec![run.cli_run.recording(name, source, expect).observing("stopped", true)])
}

pub fn instructions(env: &ScriptedEnv, name: &str) -> Recorded {
    let instructed = |prompt| Request { instructions: Some(INSTRUCTIONS.into()), ..Request::new(prompt) };
    let run = env.ask(asking(instructed(HELLO_PROMPT)), Script::saying("hello"))?;
    run.cli_run.require(run.log.heard[0].text.contains(INSTRUCTIONS), "the instructions did not reach the model")?;
    if env.scripted.recorder.resumes() {
        let next = env.follow(&run, instructed(RESUME_PROMPT), Script::saying("again"))?;
        next.cli_run.require(next.log.heard[0].text.contains(INSTRUCTIONS), "the instructions were lost on resume")?;
    }
    let control = env.greet(Script::saying("hello"))?;
    let why = "the instructions reach the model even without `instructions`: take them out of record.toml";
    control.cli_run.require(!control.log.heard[0].text.contains(INSTRUCTIONS), why)?;
    let source = "The standing instructions reached the scripted model beside the prompt.";
    Ok(vec![run.success(name, source, "hello")?.observing("instructions", true)])
}

pub fn concurrent(env: &ScriptedEnv, _name: &str) -> Recorded {
    // A CLI's very first start sets up its HOME, which is not what the claim is about.
    env.greet(Script::saying("hello"))?;
    let script = Script { rendezvous: Some(env.scripted.recorder.timeout / 3), ..Script::saying("hello") };
    let call = || env.context(|context| context.call(Method::Execute, asking(Request::new(HELLO_PROMPT))));
    let ((first, second), log) = env.model.play(script, || {
        std::thread::scope(|scope| {
            let second = scope.spawn(call);
            (call(), second.join().unwrap_or_else(|_| Err(Error::Unable("the second call panicked".into()).into())))
        })
    });
    let cli_runs = [("concurrent-a", first?), ("concurrent-b", second?)];
    for (_, cli_run) in &cli_runs {
        cli_run.require_an_end("it may be waiting for the other call to leave the workspace")?;
        env.require_prompt(cli_run, &log, HELLO_PROMPT)?;
        cli_run.require(cli_run.meta.exit_code == 0, "the CLI failed beside another call in the same folder")?;
    }
    let [(_, first), (_, second)] = &cli_runs;
    first
        .require(log.heard.len() > 1 && !log.lone_request, "the two calls did not overlap: one waited for the other")?;
    let are_apart = first.session_id().is_none() || first.session_id() != second.session_id();
    first.require(are_apart, "the two calls have the same session id")?;
    let expect = Expect { ok: Some(true), limit: Some(false), reply: Some("hello".into()), ..Expect::default() };
    let source = "One of two calls in one folder. The scripted model replied only once both had asked.";
    Ok(cli_runs
        .map(|(name, cli_run)| cli_run.recording(name, source, expect.clone()).observing("overlapped", true))
        .into())
}

pub fn auth(env: &ScriptedEnv, name: &str) -> Recorded {
    let logged_in = name == "auth-in";
    let ask = || env.context(|context| context.call(Method::AuthStatus, Asked::default()));
    let (cli_run, log) = env.model.play(Script::saying("hello"), ask);
    let cli_run = cli_run?;
    cli_run.require(log.heard.is_empty(), "`authStatus` makes a turn, which costs money")?;
    cli_run.require_an_end("it may be waiting for a login")?;
    let source =
        format!("The CLI was asked for its login {} a made-up key.", if logged_in { "with" } else { "without" });
    Ok(vec![cli_run.recording(name, &source, Expect { logged_in: Some(logged_in), ..Expect::default() })])
}
