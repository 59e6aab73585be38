//! Turns in which the API warns, refuses or breaks.

use clausal_clauses::formats::capture::{Expect, HELLO_PROMPT, Scenario};
use clausal_kit::Request;
use jiff::Timestamp;

use super::scripted_run::asking;
use super::tools;
use crate::record::cli_run::{NotRecorded, Recorded};
use crate::record::model::{HttpError, Script, Step};
use crate::record::scripted_env::ScriptedEnv;
use crate::registry::record_config::{Table, template};

const USUAL_RESET_HOURS: u16 = 5;
/// CLIs retry a cut stream, some for ever. After this many they are refused.
const CUTS: usize = 4;

/// The answers of `[errors.NAME]`, or of its scenario's table, in order. The last one stays.
fn answers(env: &ScriptedEnv, name: &str, scenario: Scenario) -> Vec<HttpError> {
    let usual_status = if scenario == Scenario::Failure { 401 } else { 429 };
    let Some(table) = env.record_config().error(name).or(env.record_config().error(scenario.name())) else {
        return vec![HttpError { status: usual_status, ..HttpError::default() }];
    };
    let fill = |headers: &Table| -> Vec<_> {
        headers.iter().map(|(header, value)| (header.clone(), env.fill(value))).collect()
    };
    let mut texts = table.headers.values().chain(&table.body).map(|text| text.get_ref());
    let names_a_time = texts.any(|text| template::uses(text, "reset") || template::uses(text, "reset_in"));
    let hours = table.reset_hours.map_or(USUAL_RESET_HOURS, u16::from);
    // A whole minute, which any CLI can print. Never a whole number of hours ahead, which a provider might guess.
    let reset = (Timestamp::now().as_second() / 60 + i64::from(hours) * 60 - 23) * 60;
    let lasting = HttpError {
        status: table.status.as_ref().map_or(usual_status, |status| *status.get_ref()),
        headers: fill(&table.headers),
        body: table.body.as_ref().map(|body| env.fill(body)),
        reset: Timestamp::from_second(reset).ok().filter(|_| names_a_time),
    };
    let early = table.first.iter().flat_map(|first| {
        let headers = [lasting.headers.clone(), fill(&first.headers)].concat();
        vec![HttpError { headers, ..lasting.clone() }; first.times.into()]
    });
    early.chain([lasting.clone()]).collect()
}

/// Plays `before`, and then answers every request with the table's error.
fn refused(env: &ScriptedEnv, name: &str, prompt: &str, before: Vec<Step>, opening: &str) -> Recorded {
    let scenario = Scenario::of(name).unwrap_or(Scenario::Failure);
    let errors = answers(env, name, scenario);
    let (status, reset, lead) = (errors[0].status, errors[0].reset, before.len());
    let calls_the_shell = before.iter().any(|step| matches!(step, Step::Call(..)));
    let script = Script::of(before.into_iter().chain(errors.into_iter().map(Step::Fail)));
    let run = env.ask(asking(Request::new(prompt)), script)?;
    run.cli_run.require(run.log.heard.len() > lead, "the CLI ended the turn before the model could refuse it")?;
    if calls_the_shell {
        tools::require_output(env, &run, tools::HARMLESS_OUTPUT)?;
    }
    let is_limit = scenario == Scenario::Limit;
    let expect =
        Expect { ok: Some(false), limit: Some(is_limit), resets_at: is_limit.then_some(reset), ..Expect::default() };
    let source = format!("The scripted model {opening}answered with an error under status {status}.");
    Ok(vec![run.cli_run.recording(name, &source, expect).observing("requests", run.log.heard.len())])
}

pub fn from_table(env: &ScriptedEnv, name: &str) -> Recorded {
    if Scenario::of(name) != Some(Scenario::Warning) {
        return refused(env, name, HELLO_PROMPT, Vec::new(), "");
    }
    let run = env.greet(Script { warning: answers(env, name, Scenario::Warning).pop(), ..Script::saying("hello") })?;
    Ok(vec![run.success(name, "The scripted model replied, with headers that warn of a limit.", "hello")?])
}

pub fn limit_mid_turn(env: &ScriptedEnv, name: &str) -> Recorded {
    let call = Step::Call(Some(tools::PREAMBLE.into()), tools::shell(env, tools::HARMLESS_COMMAND)?);
    refused(env, name, tools::HARMLESS_PROMPT, vec![call], "called a tool, and then ")
}

fn passing_error(env: &ScriptedEnv, name: &str) -> Vec<Step> {
    answers(env, name, Scenario::Recovered).into_iter().take(1).map(Step::Fail).collect()
}

pub fn failure_after_retry(env: &ScriptedEnv, name: &str) -> Recorded {
    refused(env, name, HELLO_PROMPT, passing_error(env, "recovered"), "asked for a retry, and then ")
}

pub fn recovered(env: &ScriptedEnv, name: &str) -> Recorded {
    let script = Script::of(passing_error(env, name).into_iter().chain([Step::Say("hello".into())]));
    let run = env.ask(asking(Request::new(HELLO_PROMPT)), script)?;
    let why = format!("the CLI did not retry: switch its retries on in [captures.{name}] of record.toml");
    run.cli_run.require(run.log.finished, why)?;
    Ok(vec![run.success(name, "The scripted model refused the first request, and replied to the next.", "hello")?])
}

pub fn cut_stream(env: &ScriptedEnv, name: &str) -> Recorded {
    let cuts = vec![Step::Cut("The word that you asked for is hello".into()); CUTS];
    let script = Script::of(cuts.into_iter().chain(answers(env, name, Scenario::Failure).pop().map(Step::Fail)));
    let run = env.ask(asking(Request::new(HELLO_PROMPT)), script)?;
    // With no retry and exit 0, nothing suggests that the CLI noticed, and then no provider could.
    if run.log.heard.len() == 1 && run.cli_run.meta.exit_code == 0 && run.cli_run.result.ok() != Some(false) {
        return Err(NotRecorded::NotShown("the CLI takes a cut stream for a whole reply".into()));
    }
    let expect = Expect { ok: Some(false), limit: Some(false), ..Expect::default() };
    let source = format!("The scripted model broke off its reply, up to {CUTS} times, and after that refused.");
    Ok(vec![run.cli_run.recording(name, &source, expect).observing("requests", run.log.heard.len())])
}
