//! Everything that can be recorded against the scripted model.

mod claims;
mod compaction;
mod conversation;
mod errors;
mod scripted_run;
mod tools;

use std::path::Path;

use super::cli_run::Played;
use super::recorder::Recorder;
use super::scripted_env::{Setting, Studio};
use crate::registry::record_config::Recipe;

/// Far from UTC, and with no summer time to move a reset.
const FAR_ZONE: &str = "Asia/Tokyo";

/// The calls in one studio that give one capture, or a pair.
pub struct Scene {
    pub names: Vec<String>,
    /// The capability that calls for it.
    pub(super) claim: Option<&'static str>,
    /// Why it cannot be played.
    pub obstacle: Option<String>,
    pub(super) setting: Setting,
    /// Takes the first of the names.
    pub(super) play: fn(&Studio, &str) -> Played,
}

impl Scene {
    fn new(name: &str, play: fn(&Studio, &str) -> Played) -> Self {
        Self { names: vec![name.into()], claim: None, obstacle: None, setting: Setting::of(name), play }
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

    fn set(mut self, change: impl FnOnce(&mut Setting)) -> Self {
        change(&mut self.setting);
        self
    }
}

pub fn all(recorder: &Recorder, recipe: &Recipe) -> Vec<Scene> {
    let shell = (recipe.shell.is_some(), "shell");
    let write = (recipe.write.is_some(), "write");
    let limit = (recipe.error("limit").is_some(), "errors.limit");
    let recovered = (recipe.error("recovered").is_some(), "errors.recovered");
    let knows_zones = Path::new("/usr/share/zoneinfo").join(FAR_ZONE).exists();
    let hello = Scene::new("hello", conversation::hello_and_resume);

    let mut scenes = vec![
        if recorder.resumes() { hello.and("resume") } else { hello },
        // The slow ones come early, so that they do not run alone at the end.
        Scene::new("failure-cut-stream", errors::cut_stream),
        Scene::new("read-only", tools::read_only).backing("readOnlyExecution").needing(write).needing(shell),
        Scene::new("compact", compaction::manual).backing("manualCompaction"),
        Scene::new("autocompact", compaction::automatic).backing("autocompactWindow"),
        Scene::new("recovered", errors::recovered).needing(recovered),
        Scene::new("failure-after-retry", errors::failure_after_retry)
            .needing(recovered)
            .set(|setting| setting.layers.insert(1, "recovered".into())),
        Scene::new("tool-notice", tools::notice).needing(shell),
        Scene::new("tool-notice-after-text", tools::notice_after_text).needing(shell),
        Scene::new("reply-notice", conversation::reply_notice),
        Scene::new("hello-lines", conversation::several_lines),
        Scene::new("hello-pinned", conversation::pinned).needing((recipe.pin.is_some(), "pin")),
        Scene::new("bad-session", conversation::bad_session).backing("sessionIdSource"),
        Scene::new("failure", errors::from_table),
        Scene::new("limit", errors::from_table).needing(limit),
        Scene::new("limit-tz", errors::from_table)
            .needing(limit)
            .unless(!knows_zones, "this system has no /usr/share/zoneinfo: install tzdata")
            .set(|setting| setting.zone = Some(FAR_ZONE)),
        Scene::new("limit-mid-turn", errors::limit_mid_turn).needing(limit).needing(shell),
        Scene::new("thread", tools::thread)
            .backing("threadTools")
            .needing((recipe.mcp.is_some(), "mcp"))
            .set(|setting| setting.user_server = !recipe.user_mcp.is_empty()),
        Scene::new("writable-roots", tools::writable_roots)
            .backing("sandboxWritableRoots")
            .needing(write)
            .needing(shell),
        Scene::new("fork", claims::fork).backing("sessionFork"),
        Scene::new("budget", claims::budget).backing("perCallBudget").needing(shell),
        Scene::new("instructions", claims::instructions).backing("standingInstructions"),
        Scene::new("concurrent-a", claims::concurrent).and("concurrent-b").backing("concurrentCallsSameWorkspace"),
        Scene::new("auth-in", claims::auth).backing("authStatus"),
        Scene::new("auth-out", claims::auth).backing("authStatus").set(|setting| setting.logged_out = true),
    ];
    for name in recipe.errors.keys() {
        if !scenes.iter().any(|scene| scene.names.contains(name)) {
            let play = if name.starts_with("recovered") { errors::recovered } else { errors::from_table };
            scenes.push(Scene::new(name, play));
        }
    }
    for scene in &mut scenes {
        let skip = scene.setting.layers.iter().rev().find_map(|layer| recipe.overrides(layer)?.skip.as_ref());
        scene.obstacle = scene.obstacle.take().or_else(|| Some(format!("record.toml skips it: {}", skip?)));
    }
    scenes
}
