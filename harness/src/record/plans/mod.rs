//! Everything that can be recorded against the scripted model.

mod claims;
mod compaction;
mod conversation;
mod errors;
mod scripted_run;
mod tools;

use std::path::Path;

use super::cli_run::Recorded;
use super::recorder::Recorder;
use super::scripted_env::{EnvOptions, ScriptedEnv};
use crate::registry::record_config::RecordConfig;

/// Far from UTC, and with no summer time to move a reset.
const FAR_ZONE: &str = "Asia/Tokyo";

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
    let write = (record_config.write.is_some(), "write");
    let limit = (record_config.error("limit").is_some(), "errors.limit");
    let recovered = (record_config.error("recovered").is_some(), "errors.recovered");
    let knows_zones = Path::new("/usr/share/zoneinfo").join(FAR_ZONE).exists();
    let hello = CapturePlan::new("hello", conversation::hello_and_resume);

    let mut plans = vec![
        if recorder.resumes() { hello.and("resume") } else { hello },
        // The slow ones come early, so that they do not run alone at the end.
        CapturePlan::new("failure-cut-stream", errors::cut_stream),
        CapturePlan::new("read-only", tools::read_only).backing("readOnlyExecution").needing(write).needing(shell),
        CapturePlan::new("compact", compaction::manual).backing("manualCompaction"),
        CapturePlan::new("autocompact", compaction::automatic).backing("autocompactWindow"),
        CapturePlan::new("recovered", errors::recovered).needing(recovered),
        CapturePlan::new("failure-after-retry", errors::failure_after_retry)
            .needing(recovered)
            .set(|options| options.layers.insert(1, "recovered".into())),
        CapturePlan::new("tool-notice", tools::notice).needing(shell),
        CapturePlan::new("tool-notice-after-text", tools::notice_after_text).needing(shell),
        CapturePlan::new("reply-notice", conversation::reply_notice),
        CapturePlan::new("hello-lines", conversation::several_lines),
        CapturePlan::new("hello-pinned", conversation::pinned).needing((record_config.pin.is_some(), "pin")),
        CapturePlan::new("bad-session", conversation::bad_session).backing("sessionIdSource"),
        CapturePlan::new("failure", errors::from_table),
        CapturePlan::new("limit", errors::from_table).needing(limit),
        CapturePlan::new("limit-tz", errors::from_table)
            .needing(limit)
            .unless(!knows_zones, "this system has no /usr/share/zoneinfo: install tzdata")
            .set(|options| options.zone = Some(FAR_ZONE)),
        CapturePlan::new("limit-mid-turn", errors::limit_mid_turn).needing(limit).needing(shell),
        CapturePlan::new("thread", tools::thread)
            .backing("threadTools")
            .needing((record_config.mcp.is_some(), "mcp"))
            .set(|options| options.user_server = !record_config.user_mcp.is_empty()),
        CapturePlan::new("writable-roots", tools::writable_roots)
            .backing("sandboxWritableRoots")
            .needing(write)
            .needing(shell),
        CapturePlan::new("fork", claims::fork).backing("sessionFork"),
        CapturePlan::new("budget", claims::budget).backing("perCallBudget").needing(shell),
        CapturePlan::new("instructions", claims::instructions).backing("standingInstructions"),
        CapturePlan::new("concurrent-a", claims::concurrent)
            .and("concurrent-b")
            .backing("concurrentCallsSameWorkspace"),
        CapturePlan::new("auth-in", claims::auth).backing("authStatus"),
        CapturePlan::new("auth-out", claims::auth).backing("authStatus").set(|options| options.logged_out = true),
    ];
    for name in record_config.errors.keys() {
        if !plans.iter().any(|plan| plan.names.contains(name)) {
            let play = if name.starts_with("recovered") { errors::recovered } else { errors::from_table };
            plans.push(CapturePlan::new(name, play));
        }
    }
    for plan in &mut plans {
        let skip = plan.options.layers.iter().rev().find_map(|layer| record_config.overrides(layer)?.skip.as_ref());
        plan.obstacle = plan.obstacle.take().or_else(|| Some(format!("record.toml skips it: {}", skip?)));
    }
    plans
}
