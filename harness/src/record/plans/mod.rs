//! Everything that can be recorded against the scripted model.

mod claims;
mod compaction;
mod conversation;
mod dialogue;
mod errors;
mod from_table;
mod scripted_run;
mod scripts;
mod tools;

use std::collections::BTreeSet;
use std::path::Path;

pub use self::scripts::{options_of, script, script_names};
use super::cli_run::Recorded;
use super::recorder::Recorder;
use super::scripted_env::{EnvOptions, ScriptedEnv};
use crate::registry::record_config::RecordConfig;

/// The calls in one environment that give one capture, or a pair.
pub struct CapturePlan {
    pub names: Vec<String>,
    /// The capability that calls for it.
    pub(super) claim: Option<&'static str>,
    /// Why it cannot be played.
    pub obstacle: Option<String>,
    pub(super) options: EnvOptions,
    /// Takes the first of the names.
    pub(super) play: fn(&ScriptedEnv, &str) -> Recorded,
}

impl CapturePlan {
    fn new(name: &str, play: fn(&ScriptedEnv, &str) -> Recorded) -> Self {
        Self { names: vec![name.into()], claim: None, obstacle: None, options: EnvOptions::of(name), play }
    }

    fn and(mut self, name: &str) -> Self {
        self.names.push(name.into());
        self
    }

    fn backing(self, claim: &'static str) -> Self {
        Self { claim: Some(claim), ..self }
    }

    fn needing(self, (present, table): (bool, &str)) -> Self {
        self.unless(!present, &format!("record.toml has no [{table}]"))
    }

    fn unless(self, is_blocked: bool, obstacle: &str) -> Self {
        Self { obstacle: self.obstacle.or_else(|| is_blocked.then(|| obstacle.into())), ..self }
    }

    fn set(mut self, change: impl FnOnce(&mut EnvOptions)) -> Self {
        change(&mut self.options);
        self
    }
}

pub fn all(recorder: &Recorder, record_config: &RecordConfig) -> Vec<CapturePlan> {
    let shell = (record_config.shell.is_some(), "shell");
    let has_tools =
        (record_config.shell.is_some() && record_config.write.is_some()) || recorder.catalog_config.is_some();
    let write = (has_tools, if record_config.write.is_some() { "shell" } else { "write" });
    let hello = CapturePlan::new("hello", conversation::hello_and_resume);

    let mut plans = vec![
        if recorder.resumes() { hello.and("resume") } else { hello },
        // The slow ones come early, so that they do not run alone at the end.
        CapturePlan::new("read-only", tools::read_only)
            .backing("readOnlyExecution")
            .needing(write)
            .set(|options| options.user_server = true),
        CapturePlan::new("compact", compaction::manual).backing("manualCompaction"),
        CapturePlan::new("autocompact", compaction::automatic).backing("autocompactWindow"),
        CapturePlan::new("hello-pinned", conversation::pinned).needing((record_config.pin.is_some(), "pin")),
        CapturePlan::new("bad-session", conversation::bad_session).backing("sessionIdSource"),
        CapturePlan::new("thread", tools::thread)
            .backing("threadTools")
            .needing((record_config.mcp.is_some(), "mcp"))
            .set(|options| options.user_server = true),
        CapturePlan::new("writable-roots", tools::writable_roots)
            .backing("sandboxWritableRoots")
            .needing(write)
            // It must work with no setting of the person's that allows edits.
            .set(|options| options.takes_overrides = false),
        CapturePlan::new("fork", claims::fork).backing("sessionFork"),
        CapturePlan::new("budget", claims::budget).backing("perCallBudget").needing(shell),
        CapturePlan::new("instructions", claims::instructions).backing("standingInstructions"),
        CapturePlan::new("concurrent-a", claims::concurrent)
            .and("concurrent-b")
            .backing("concurrentCallsSameWorkspace"),
        CapturePlan::new("auth-in", claims::auth).backing("authStatus"),
        CapturePlan::new("auth-out", claims::auth).backing("authStatus").set(|options| options.logged_out = true),
    ];
    let two_way = recorder.two_way().and_then(|(caller, _)| caller.protocol.as_ref());
    plans.extend(two_way.into_iter().flat_map(|(_, requests)| dialogue::all(requests)));
    let names: BTreeSet<_> = record_config.scenarios.keys().chain(record_config.errors.keys()).collect();
    plans.extend(names.into_iter().map(|name| of_table(name, record_config)));
    for plan in &mut plans {
        let skip = plan.options.layers.iter().rev().find_map(|layer| record_config.overrides(layer)?.skip.as_ref());
        plan.obstacle = plan.obstacle.take().or_else(|| Some(format!("record.toml skips it: {}", skip?)));
    }
    plans
}

fn of_table(name: &str, record_config: &RecordConfig) -> CapturePlan {
    let table = record_config.scenario(name);
    let lacking = from_table::lacking(&table, record_config);
    let lacks_zone = table.zone.as_ref().is_some_and(|zone| !Path::new("/usr/share/zoneinfo").join(zone).exists());
    CapturePlan::new(name, from_table::play)
        .needing((lacking.is_none(), &lacking.unwrap_or_default()))
        .unless(lacks_zone, "this system has no /usr/share/zoneinfo: install tzdata")
        .set(|options| {
            options.layers.splice(1..1, table.settings);
            options.zone = table.zone;
        })
}
