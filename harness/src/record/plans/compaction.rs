//! The evidence for compaction.
//!
//! No API marks a request for a summary. So the model answers every request that still holds its first reply with
//! a summary, and the history was compacted if a later request holds the summary instead of that reply.

use clausal_clauses::formats::capture::{Expect, RESUME_PROMPT};
use clausal_kit::Request;

use super::scripted_run::{ScriptedRun, asking};
use crate::record::cli_run::Recorded;
use crate::record::model::{Reply, Script, Step};
use crate::record::scripted_env::ScriptedEnv;

const FIRST_REPLY: &str = "hello, and the code word is heliotrope";
const SUMMARY: &str = "The user asked for a greeting and got one.";
/// Large enough for any CLI to take, and below every model's own window.
const WINDOW: u64 = 100_000;
const PAST_THE_WINDOW: u64 = 110_000;

fn summarising() -> Script {
    Script { summary: Some((FIRST_REPLY.into(), vec![Step::say(SUMMARY)])), ..Script::saying("again") }
}

fn holds_the_summary(run: &ScriptedRun) -> bool {
    run.log.heard.first().is_some_and(|heard| heard.text.contains(SUMMARY))
}

pub fn manual(env: &ScriptedEnv, name: &str) -> Recorded {
    let first = env.greet(Script::saying(FIRST_REPLY))?;
    let request = Request::new(RESUME_PROMPT).resuming(first.cli_run.session()?);
    let run = env.attempt(asking(Request { compact: true, ..request.clone() }), summarising())?;
    run.cli_run.require(run.cli_run.meta.exit_code == 0, "the CLI failed to compact")?;
    let request = request.resuming(run.cli_run.session_id().unwrap_or(first.cli_run.session()?));
    let next = env.attempt(asking(request), summarising())?;
    let is_compacted = holds_the_summary(&next) && next.log.summaries == 0;
    run.cli_run
        .require(is_compacted, "the history was not compacted: the next turn did not send the summary in its place")?;
    let expect = Expect { ok: Some(true), limit: Some(false), ..Expect::default() };
    let source = "The scripted model summarised a session, and the next turn sent the summary in place of the history.";
    Ok(vec![run.cli_run.recording(name, source, expect).observing("compacted", true)])
}

pub fn automatic(env: &ScriptedEnv, name: &str) -> Recorded {
    let crowded = |text: &str| {
        Script::of([Step::Reply(Reply { text: Some(text.into()), context: PAST_THE_WINDOW, ..Reply::default() })])
    };
    let first = env.greet(crowded(FIRST_REPLY))?;
    let control = env.follow(&first, Request::new("Reply with the single word: still"), crowded("still"))?;
    let is_whole = control.log.heard.last().is_some_and(|heard| heard.text.contains(FIRST_REPLY));
    control.cli_run.require(is_whole, "the CLI compacts at this size even without `autocompactTokens`")?;
    let request = Request { autocompact_tokens: Some(WINDOW), ..Request::new(RESUME_PROMPT) };
    let run = env.attempt(asking(request.resuming(control.cli_run.session()?)), summarising())?;
    run.cli_run
        .require(holds_the_summary(&run), "the history was not compacted, although it had outgrown the window")?;
    run.require_success()?;
    // Whether the summary's request counts is the CLI's choice.
    let expect = Expect { ok: Some(true), limit: Some(false), reply: Some("again".into()), ..Expect::default() };
    let source = "The scripted model reported a context above the window, and the CLI sent a summary in its place.";
    Ok(vec![run.cli_run.recording(name, source, expect).observing("compacted", true)])
}
