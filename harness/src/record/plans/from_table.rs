//! Playing a `[scenarios.NAME]` table, and working out what is true of the run.

use std::collections::BTreeSet;
use std::time::Duration;

use clausal_clauses::formats::capture::{Asked, Expect, Scenario};
use clausal_kit::{Pin, Request};
use jiff::Timestamp;

use super::scripted_run::{ScriptedRun, asking};
use super::{errors, tools};
use crate::record::cli_run::{CliRun, NotRecorded, Recorded, Recording};
use crate::record::model::{Reply, Script, Step};
use crate::record::scripted_env::ScriptedEnv;
use crate::registry::record_config::{RecordConfig, ScenarioTable, StepTable, Stop};

/// What a sub-agent is asked, and by which its requests are known.
const TASK: &str = "Count the heliotropes, and report the number.";

/// The table that `record.toml` would need for it.
pub fn lacking(table: &ScenarioTable, record_config: &RecordConfig) -> Option<String> {
    if let Some(name) = table.warning.as_ref().filter(|name| record_config.error(name).is_none()) {
        return Some(format!("errors.{name}"));
    }
    table.all_steps().find_map(|step| {
        let shell = step.shell.as_ref().filter(|_| record_config.shell.is_none()).map(|_| "shell".into());
        let tool = step.tool.as_ref().filter(|name| !record_config.tools.contains_key(*name));
        let error = step.error.as_ref().filter(|name| record_config.error(name).is_none() && step.status.is_none());
        shell.or(tool.map(|name| format!("tools.{name}"))).or(error.map(|name| format!("errors.{name}")))
    })
}

pub fn play(env: &ScriptedEnv, name: &str) -> Recorded {
    let table = env.record_config().scenario(name);
    let calls = table.all_steps().any(StepTable::calls);
    let toolless = || (calls && env.scripted.has_no_tools()).then(|| "the CLI offers its model no tools".to_owned());
    let recorded = match toolless() {
        Some(why) => Err(NotRecorded::NotShown(why)),
        None => record(env, name, &table),
    };
    recorded.map(|recording| vec![recording]).map_err(|why_not| match (why_not, toolless()) {
        (_, Some(why)) => NotRecorded::NotShown(why),
        (NotRecorded::Wrong(why), _) if table.optional => NotRecorded::NotShown(why),
        (NotRecorded::Failed(error), _) if table.optional => NotRecorded::NotShown(error.to_string()),
        (why_not, _) => why_not,
    })
}

fn record(env: &ScriptedEnv, name: &str, table: &ScenarioTable) -> Result<Recording, NotRecorded> {
    let scenario = Scenario::of(name).unwrap_or(Scenario::Hello);
    let (script, prompt) = (script(env, name, table)?, table.prompt.clone().unwrap_or_else(|| scenario.prompt()));
    let reset =
        script.steps.iter().chain(script.summary.iter().flat_map(|(_, steps)| steps)).rev().find_map(Step::reset);
    let pin = table.model.clone().map(|model| Pin { model: Some(model), effort: None });
    let asked = Asked { pin, ..asking(Request::new(&prompt)) };
    let least = table.requests.unwrap_or(table.steps.iter().map(|step| usize::from(step.times.unwrap_or(1))).sum());
    let run = if least == 0 { env.attempt(asked, script)? } else { env.ask(asked, script)? };
    require_the_situation(env, name, table, &run, least)?;

    let failed = Expect { ok: Some(false), limit: Some(scenario == Scenario::Limit), ..Expect::default() };
    let has_exited_well = run.cli_run.meta.exit_code == 0;
    let expect = match scenario {
        Scenario::Limit => Expect { resets_at: resets_at(&run.cli_run, reset), ..failed },
        Scenario::Failure | Scenario::BadSession => failed,
        Scenario::EmptyReply => Expect { ok: failed.ok.filter(|_| !has_exited_well), ..failed },
        Scenario::Prompt => Expect { ok: Some(run.went_well()), ..failed },
        _ => truth_of_a_good_run(table, &run)?,
    };
    if scenario == Scenario::Failure && table.steps.iter().any(|step| step.stop != Stop::End) {
        require_a_sign(env, table, &prompt, &run)?;
    }
    let recording = run.cli_run.recording(name, &table.source, expect).observing("requests", run.log.heard.len());
    Ok(match scenario {
        Scenario::Prompt => {
            let is_added = |text: &String| run.log.heard.iter().any(|heard| heard.text.contains(text));
            let arrived = env.require_prompt(&run.cli_run, &run.log, &prompt).is_ok();
            recording.observing("literal", arrived && !table.untold.as_ref().is_some_and(is_added))
        }
        Scenario::Failure if run.log.finished && table.steps.last().is_some_and(StepTable::answers) => {
            recording.observing("answered", true)
        }
        _ if table.told.is_some() => recording.observing("toolOutput", true),
        _ => recording,
    })
}

pub fn script(env: &ScriptedEnv, name: &str, table: &ScenarioTable) -> Result<Script, NotRecorded> {
    let mut steps = Vec::new();
    for (number, step) in (1..).zip(&table.steps) {
        let mut answers = answers(env, step)?;
        answers.truncate(if number == table.steps.len() { usize::MAX } else { 1 });
        steps.extend((0..step.times.unwrap_or(1)).flat_map(|_| answers.clone()));
    }
    let aside = |step: &Option<StepTable>| step.as_ref().map(|step| answers(env, step)).transpose();
    let warning = table.warning.as_deref().or((Scenario::of(name) == Some(Scenario::Warning)).then_some(name));
    Ok(Script {
        steps,
        agent: aside(&table.agent)?.and_then(|mut answers| Some((TASK.into(), answers.pop()?))),
        summary: table.steps[0].say.clone().zip(aside(&table.summary)?),
        warning: warning.and_then(|name| errors::answers(env, Some(name), None).pop()),
        ..Script::default()
    })
}

/// Several, for an error whose first answers differ.
fn answers(env: &ScriptedEnv, step: &StepTable) -> Result<Vec<Step>, NotRecorded> {
    if step.fails() {
        return Ok(errors::answers(env, step.error.as_deref(), step.status).into_iter().map(Step::Fail).collect());
    }
    let tool = step.tool.as_ref().and_then(|name| env.record_config().tools.get(name));
    let tool = tool.map(|tool| env.tool_call(tool, vec![("task", serde_json::json!(TASK).to_string())]));
    let call = step.shell.as_ref().map(|command| tools::shell(env, command)).transpose()?.or(tool);
    let (text, wait) = (step.say.clone(), Duration::from_millis(step.wait_ms.into()));
    Ok(vec![Step::Reply(Reply { text, call, stop: step.stop, context: step.context.into(), wait })])
}

fn require_the_situation(
    env: &ScriptedEnv,
    name: &str,
    table: &ScenarioTable,
    run: &ScriptedRun,
    least: usize,
) -> Result<(), NotRecorded> {
    let (cli_run, log) = (&run.cli_run, &run.log);
    let why = match table.steps.get(log.heard.len().saturating_sub(1)).is_some_and(StepTable::fails) {
        true => format!("the CLI did not retry: switch its retries on in [captures.{name}] of record.toml"),
        false => "the CLI ended the turn before the model had given all its answers".into(),
    };
    cli_run.require(log.heard.len() >= least, why)?;
    table.told.iter().try_for_each(|output| tools::require_output(env, run, output))?;
    let why = format!("no sub-agent asked the model{}", run.tool_answer(env));
    cli_run.require(table.agent.is_none() || !log.agent_spent.is_empty(), why)?;
    cli_run.require(table.summary.is_none() || log.summaries > 0, "the CLI did not compact the history")?;
    match &table.prints {
        Some(text) => cli_run.require(output(cli_run).contains(text), format!("the CLI did not print {text:?}")),
        None => Ok(()),
    }
}

fn output(cli_run: &CliRun) -> String {
    format!("{}\n{}", cli_run.ended.stdout, cli_run.ended.stderr)
}

fn truth_of_a_good_run(table: &ScenarioTable, run: &ScriptedRun) -> Result<Expect, NotRecorded> {
    run.cli_run.require(run.cli_run.meta.exit_code == 0, "the CLI failed, although the model replied")?;
    let truth = run.truth(table.reply.as_ref().or(run.log.said.as_ref()).map_or("", String::as_str));
    if table.summary.is_some() {
        // Whether the summary's request counts is the CLI's choice.
        return Ok(Expect { ok: truth.ok, limit: truth.limit, reply: truth.reply, ..Expect::default() });
    }
    let Some(first) = run.log.agent_spent.first() else { return Ok(truth) };
    let output = output(&run.cli_run);
    let printed: BTreeSet<u64> = numbers(&output).collect();
    let own: Vec<_> = run.log.spent.iter().map(|tokens| tokens.output).collect();
    let total = truth.usage.and_then(|usage| usage.output_tokens).unwrap_or_default();
    let counts_its_own = printed.contains(&own.iter().sum()) || own.iter().all(|count| printed.contains(count));
    let hidden_steps = counts_its_own && !printed.contains(&total) && !printed.contains(&first.output);
    Ok(Expect { inferences: None, hidden_steps, ..truth })
}

/// Those that stand alone, and so are no part of an id.
fn numbers(output: &str) -> impl Iterator<Item = u64> {
    output.split(|it: char| !it.is_alphanumeric() && it != '-').filter_map(|word| word.parse().ok())
}

/// Null where the API named no time. Unstated where it named one that the CLI does not show to the minute.
fn resets_at(cli_run: &CliRun, reset: Option<Timestamp>) -> Option<Option<Timestamp>> {
    let zone = cli_run.meta.time_zone.as_deref().unwrap_or("UTC");
    match reset {
        Some(reset) => errors::shows(&output(cli_run), reset, cli_run.meta.captured_at, zone).then_some(Some(reset)),
        None => Some(None),
    }
}

/// An ending that the CLI keeps to itself is none that a provider could report.
fn require_a_sign(
    env: &ScriptedEnv,
    table: &ScenarioTable,
    prompt: &str,
    run: &ScriptedRun,
) -> Result<(), NotRecorded> {
    if run.cli_run.meta.exit_code != 0 || run.cli_run.result.ok() == Some(false) {
        return Ok(());
    }
    let words = |cli_run: &CliRun| -> BTreeSet<String> {
        let output = output(cli_run);
        let words = output.split(|it: char| !it.is_alphanumeric() && !"-_".contains(it));
        words.filter(|word| word.len() > 3 && !word.contains(char::is_numeric)).map(String::from).collect()
    };
    let said = table.steps[0].say.as_deref().unwrap_or_default();
    let control = env.ask(asking(Request::new(prompt)), Script::saying(said))?;
    let usual = words(&control.cli_run);
    match words(&run.cli_run).iter().any(|word| !usual.contains(word) && !said.contains(word)) {
        true => Ok(()),
        false => Err(NotRecorded::NotShown("the CLI exits 0, and prints what it prints for a whole reply".into())),
    }
}
