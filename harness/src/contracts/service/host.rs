//! The host's side of one scenario: a scratch folder, the provider's instances in it, and the rows of what passed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use clausal_clauses::core::text;
use clausal_clauses::service::values::{map_strings, strings};
use clausal_clauses::service::{Answer, Arg};
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::link::{HOME, Link, Reply};
use super::subject::Subject;
use crate::sys::{Error, IoContext, Result, Scratch};

/// Instances lie deep enough that every `..` of a scenario ends inside the scratch folder, where it is seen.
const INSTANCES: &str = "1/2/3";

/// Why a scenario ends early.
pub enum Stop {
    /// The provider gave no answer or no instance, and the last row says so.
    Provider,
    Harness(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Harness(error)
    }
}

pub type Progress<T = ()> = std::result::Result<T, Stop>;

/// How a call waits for what the provider calls back after it has returned.
#[derive(Clone, Copy, Default)]
pub struct Wait {
    /// Until this many have come, for half the time of a call at most.
    pub callbacks: usize,
    /// And then this long, for any more.
    pub linger: Duration,
}

/// Each path's size and time. A folder has neither, as its time changes with what is in it.
type Snapshot = BTreeMap<PathBuf, Option<(u64, Option<SystemTime>)>>;

pub struct ServiceHost<'a> {
    pub subject: &'a Subject,
    pub rows: Vec<Value>,
    scenario: String,
    // Dropped before its folder.
    link: Option<Link>,
    scratch: Scratch,
    methods: Vec<String>,
    /// The one instance of the running process, and all that lies outside its folder.
    watched: Option<(String, Snapshot)>,
}

impl<'a> ServiceHost<'a> {
    pub fn new(subject: &'a Subject, scenario: &str) -> Result<Self> {
        let scratch = Scratch::new()?;
        Ok(Self {
            subject,
            rows: Vec::new(),
            scenario: scenario.into(),
            link: None,
            scratch,
            methods: Vec::new(),
            watched: None,
        })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn dir(&self, instance: &str) -> PathBuf {
        self.scratch().join(INSTANCES).join(instance)
    }

    /// Whether the latest instance has this method.
    pub fn has(&self, method: &str) -> bool {
        self.methods.iter().any(|name| name == method)
    }

    /// Ends the provider's process. The next request starts another.
    pub fn hang_up(&mut self) {
        (self.link, self.watched) = (None, None);
    }

    /// Lets the process end, and makes the instance again in its folder.
    pub fn restart(&mut self, instance: &str) -> Progress {
        self.link.take().into_iter().for_each(Link::close);
        self.create(instance)
    }

    /// The provider's process, or what it did in place of starting.
    pub fn start(&mut self) -> Result<std::result::Result<&mut Link, String>> {
        let link = self
            .link
            .take()
            .map_or_else(|| Link::open(&self.subject.setup, self.scratch.path()), |link| Ok(Ok(link)))?;
        Ok(link.map(|link| self.link.insert(link)))
    }

    pub fn ask(&mut self, request: Value) -> Result<Reply> {
        Ok(self.start()?.map_or_else(Reply::crash, |link| link.ask(request)))
    }

    /// Makes an instance with every method that the category requires, or stops.
    pub fn create(&mut self, instance: &str) -> Progress {
        let is_made = self.create_without(instance, None)?;
        let is_whole = self.subject.category.methods.iter().all(|(name, method)| method.optional || self.has(name));
        if is_made && is_whole { Ok(()) } else { Err(Stop::Provider) }
    }

    /// Whether the provider makes an instance that lacks one of its settings or dependencies.
    pub fn create_without(&mut self, instance: &str, without: Option<&str>) -> Progress<bool> {
        let dir = self.dir(instance);
        fs::create_dir_all(&dir).cannot("make", &dir)?;
        // With several instances in a process, a change outside one's folder may be another's own.
        self.watched = self.link.is_none().then(|| (instance.into(), self.outside(instance)));
        let config = self.subject.config(&dir.to_string_lossy(), without);
        let mut dependencies = self.subject.settings.dependencies.clone();
        dependencies.retain(|name, _| Some(name.as_str()) != without);
        let category = &self.subject.category;
        let reply = self.ask(json!({
            "op": "create", "instance": instance, "config": config, "name": self.subject.name(),
            "dependencies": dependencies, "order": category.create, "methods": Vec::from_iter(category.methods.keys()),
        }))?;
        self.methods = reply.outcome.result().map(strings).unwrap_or_default().into_iter().map(String::from).collect();
        self.note(json!({"instance": instance, "call": "create", "args": [config], "without": without}), &reply)?;
        Ok(reply.outcome.result().is_some())
    }

    pub fn call(&mut self, instance: &str, method: &str, args: Value) -> Progress<Reply> {
        self.call_and_wait(instance, method, args, Wait::default())
    }

    pub fn call_and_wait(&mut self, instance: &str, method: &str, args: Value, wait: Wait) -> Progress<Reply> {
        let declared = self.subject.category.methods.get(method);
        let dates = declared.map(|method| method.texts(&args, |kind| kind == Arg::Date)).unwrap_or_default();
        let dates: Vec<_> = dates.into_iter().map(|(part, _)| part.pointer).collect();
        let patience = self.subject.setup.registry.config.limits.replay_time() / 2;
        let reply = self.ask(json!({
            "op": "call", "instance": instance, "method": method, "args": args, "dates": dates,
            "sync": declared.is_some_and(|method| method.sync),
            "wait": {"callbacks": wait.callbacks, "patience": patience.as_millis(), "linger": wait.linger.min(patience / 2).as_millis()},
        }))?;
        self.note(json!({"instance": instance, "call": method, "args": args}), &reply)?;
        Ok(reply)
    }

    /// Adds the row of a call, and that of any change outside the instance's folder.
    pub fn note(&mut self, call: Value, reply: &Reply) -> Progress {
        let mut row = self.row(call);
        match &reply.outcome {
            Answer::Result(result) => row["result"] = self.anonymous(result),
            Answer::Error(error) => row["error"] = self.anonymous(&json!(error)),
            Answer::Crash(crash) => row["crash"] = self.anonymous(&json!(crash)),
        }
        if !reply.callbacks.is_empty() {
            row["callbacks"] = self.anonymous(&json!(reply.callbacks));
        }
        if !reply.denied.is_empty() {
            row["denied"] = self.anonymous(&json!(reply.denied));
        }
        self.rows.push(row);
        if let Some((instance, before)) = self.watched.take() {
            let after = self.outside(&instance);
            let all = after.keys().chain(before.keys().filter(|path| !after.contains_key(*path)));
            let changed: Vec<_> =
                all.filter(|path| before.get(*path) != after.get(*path)).map(|path| path.to_string_lossy()).collect();
            if !changed.is_empty() {
                self.observe(json!({"observe": "changed_outside", "value": changed}));
            }
            self.watched = Some((instance, after));
        }
        if matches!(reply.outcome, Answer::Crash(_)) { Err(Stop::Provider) } else { Ok(()) }
    }

    pub fn observe(&mut self, observation: Value) {
        self.rows.push(self.row(observation));
    }

    /// Writes a file as the host's user would. Whether it could: the harness is not confined, so it follows no path
    /// out of the instance's folder.
    pub fn write(&mut self, instance: &str, path: &str, text: &str) -> bool {
        let dir = self.dir(instance);
        let path = dir.join(path);
        let is_inside = path.starts_with(&dir)
            && !path.components().any(|part| part == Component::ParentDir)
            && !path.ancestors().any(Path::is_symlink);
        let is_written = is_inside && crate::sys::files::write_atomically(&path, text).is_ok();
        let seen = if is_written { "wrote" } else { "could_not_write" };
        self.observe(json!({"instance": instance, "observe": seen, "value": [path.to_string_lossy()]}));
        is_written
    }

    fn row(&self, fields: Value) -> Value {
        let mut row = json!({"subject": self.subject.id(), "scenario": self.scenario});
        for (key, value) in fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            row[key] = self.anonymous(value);
        }
        row
    }

    /// The value with `/scratch` for the scratch folder, so that two runs read alike.
    fn anonymous(&self, value: &Value) -> Value {
        let real = text::label(self.scratch(), Path::new(""));
        map_strings(value, &|text| text.replace(&real, "/scratch").into())
    }

    /// The home folder is left out: runtimes keep caches there, and what else is kept there is shared, not escaped.
    fn outside(&self, instance: &str) -> Snapshot {
        let own = [self.dir(instance), self.scratch().join(HOME)];
        let entries =
            WalkDir::new(self.scratch()).into_iter().filter_entry(|entry| !own.iter().any(|own| own == entry.path()));
        let stamp = |metadata: fs::Metadata| (!metadata.is_dir()).then(|| (metadata.len(), metadata.modified().ok()));
        entries
            .flatten()
            .map(|entry| (entry.path().into(), entry.path().symlink_metadata().ok().and_then(stamp)))
            .collect()
    }
}
