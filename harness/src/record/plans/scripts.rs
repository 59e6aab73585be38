//! A scenario's script by its name, for a run whose arguments are somebody else's.

use clausal_clauses::formats::capture::Scenario;
use clausal_clauses::formats::capture::dialogue::{CANCEL, PERMISSION};

use super::{dialogue, from_table, tools};
use crate::record::cli_run::NotRecorded;
use crate::record::model::{Script, Step};
use crate::record::scripted_env::{EnvOptions, ScriptedEnv};
use crate::registry::record_config::RecordConfig;
use crate::sys::{Error, Result};

pub fn script_names(record_config: &RecordConfig) -> Vec<String> {
    let tables = record_config.scenarios.keys().chain(record_config.errors.keys());
    let tables = tables.filter(|name| from_table::lacking(&record_config.scenario(name), record_config).is_none());
    let others = ["hello", "resume", CANCEL].into_iter().chain(record_config.shell.as_ref().map(|_| PERMISSION));
    std::collections::BTreeSet::from_iter(tables.map(String::as_str).chain(others))
        .into_iter()
        .map(String::from)
        .collect()
}

pub fn options_of(name: &str, record_config: &RecordConfig) -> EnvOptions {
    super::of_table(name, record_config).options
}

/// `reply` stands for the text of its last step.
pub fn script(env: &ScriptedEnv, name: &str, reply: Option<&str>) -> Result<Script> {
    let script = match name {
        "hello" | "resume" => Ok(Script::saying(Scenario::of(name).and_then(Scenario::reply).unwrap_or_default())),
        CANCEL => Ok(dialogue::slow_model()),
        PERMISSION => tools::shell(env, dialogue::WRITING_COMMAND).map(|call| tools::calling([call])),
        _ => from_table::script(env, name, &env.record_config().scenario(name)),
    };
    let mut script = script.map_err(|why_not| match why_not {
        NotRecorded::Failed(error) => error,
        _ => Error::Input(format!("`{name}` cannot be scripted for this CLI")),
    })?;
    if let (Some(reply), Some(Step::Reply(last))) = (reply, script.steps.last_mut()) {
        last.text = Some(reply.into());
    }
    Ok(script)
}
