//! One provider's run of recordings: it saves each as it comes, and says how it went.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use clausal_clauses::formats::capture::{Origin, Scenario};
use clausal_kit::Pin;

use crate::record::account::Account;
use crate::record::scripted::{CapturePlan, Scripted};
use crate::record::store::Store;
use crate::record::{NotRecorded, Recorded, Recorder};
use crate::registry::Found;
use crate::report::human;
use crate::run::{Outcome, ProviderOutcome};
use crate::sys::console::{self, Progress};
use crate::sys::threads::lock;
use crate::sys::{Error, Exit, Result};

/// How the CLI is run.
#[derive(Default, clap::Args)]
pub struct Running {
    /// For a scripted run: install this release of the CLI in the cache, or `latest` [default: the one on PATH]
    #[arg(long, value_name = "VERSION")]
    pub release: Option<String>,
    /// Show a scripted run one more folder, read-only, for a CLI whose files are spread out
    #[arg(long, value_name = "DIR")]
    pub mount: Vec<PathBuf>,
    /// Stop a run of the CLI after this long [default: record.toml's timeout_s, or 120]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<NonZeroU32>,
}

/// Who answers the CLI, and where the captures go.
#[derive(clap::Args)]
#[command(mut_arg("release", |release| release.requires("scripted")))]
pub struct Recording {
    /// Point the CLI at the scripted model, as record.toml says. It needs no account
    #[arg(long)]
    pub scripted: bool,
    /// With an account: the model to pin
    #[arg(long, conflicts_with = "scripted")]
    model: Option<String>,
    /// With an account: the effort to pin
    #[arg(long, conflicts_with = "scripted")]
    effort: Option<String>,
    /// The folder to write to [default: the provider's captures]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Also replace captures that came from an account or a log, and a service's answers
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub running: Running,
}

impl Running {
    pub fn timeout(&self) -> Option<Duration> {
        self.timeout.map(|seconds| Duration::from_secs(seconds.get().into()))
    }

    /// `None`, once that is reported, where the provider cannot be started.
    pub fn open(&self, found: &Found) -> Result<Option<Recorder>> {
        let opened = Recorder::open(found, self.timeout())?;
        let name = &found.provider.name;
        let report = |outcome: &Outcome| {
            let (name, contract, path) = (name.clone(), String::new(), found.provider.dir.display().to_string());
            let failures = human::failures(&ProviderOutcome {
                is_adapter: false,
                name,
                contract,
                path,
                checks: vec![outcome.clone()],
            });
            console::tell(anstream::adapter::strip_str(failures.trim_end()).to_string());
        };
        Ok(opened.inspect_err(report).inspect_err(|_| console::tell(format!("error: {name} cannot be started"))).ok())
    }
}

impl Recording {
    pub fn store(&self, Found { provider, registry }: &Found) -> Store {
        let dir = self.out.clone().unwrap_or_else(|| provider.captures.clone());
        Store { dir, limits: registry.config.limits.captures() }
    }

    pub fn pin(&self) -> Option<Pin> {
        Some(Pin { model: self.model.clone(), effort: self.effort.clone() }).filter(|pin| *pin != Pin::default())
    }
}

pub struct Session<'a> {
    recorder: &'a Recorder,
    store: &'a Store,
    /// The person named the captures, so leaving one out is a failure.
    is_named: bool,
    force: bool,
    saved: Mutex<Vec<String>>,
    /// What each capture that was wanted and is not there means for the exit code.
    missed: Mutex<Vec<Exit>>,
}

impl<'a> Session<'a> {
    pub fn new(recorder: &'a Recorder, store: &'a Store, is_named: bool, force: bool) -> Self {
        Self { recorder, store, is_named, force, saved: Mutex::default(), missed: Mutex::default() }
    }

    pub fn exit(&self) -> Exit {
        lock(&self.missed).iter().copied().max().unwrap_or(Exit::Passed)
    }

    /// Gives the CLI's version.
    pub fn scripted(&self, plans: &[CapturePlan], running: &Running) -> Result<Option<String>> {
        self.refuse_protected(plans.iter().flat_map(|plan| &plan.names))?;
        let scripted = Scripted::prepare(self.recorder, &running.mount, running.release.as_deref())?;
        self.announce(scripted.version.as_deref(), "against the scripted model");
        let left_out = Scripted::for_each(plans, |plan| self.record(&plan.names, || scripted.play(plan)));
        if left_out > 0 {
            console::tell(format!("  The other {left_out} scenarios were not tried, as they would fail alike."));
        }
        Ok(scripted.version)
    }

    pub fn with_account(&self, names: &[String], pin: Option<Pin>) -> Result<()> {
        self.refuse_protected(names)?;
        let account = Account::open(self.recorder, pin)?;
        self.announce(account.version.as_deref(), "with your account");
        for name in names {
            let went_well = self.record(std::slice::from_ref(name), || account.play(name, self.session().as_deref()));
            if !went_well && name == "hello" {
                break;
            }
        }
        Ok(())
    }

    /// The session of the saved `hello`, unless that lived in a throwaway HOME.
    fn session(&self) -> Option<String> {
        let hello = self.store.capture("hello").filter(|hello| hello.meta.origin != Some(Origin::ScriptedModel))?;
        self.recorder.session_of(&hello)
    }

    fn announce(&self, version: Option<&str>, how: &str) {
        console::tell(format!("Recording {} ({}) {how}", self.recorder.name, version.unwrap_or("unknown version")));
    }

    fn protection<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> Option<String> {
        names.into_iter().find_map(|name| self.store.protection(name)).filter(|_| !self.force)
    }

    /// Before anything runs, so that no tokens are spent on what cannot be saved.
    fn refuse_protected<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> Result<()> {
        self.protection(names).filter(|_| self.is_named).map_or(Ok(()), |why| Err(Error::Input(why)))
    }

    /// Whether nothing went wrong with the first of `names`.
    fn record(&self, names: &[String], play: impl FnOnce() -> Recorded) -> bool {
        if let Some(why) = self.protection(names) {
            console::tell(format!("  kept     {}: {why}", names.join(", ")));
            return true;
        }
        let (progress, started) = (Progress::start(names.join(", ")), Instant::now());
        let recorded = play();
        drop(progress);
        match recorded {
            Ok(recordings) => self.save(&recordings, started),
            Err(NotRecorded::Halfway(first, refusal)) => {
                // A new first half would not go with the saved second.
                let is_whole = self.store.has(&names[1]) || self.save(&[*first], started);
                self.miss(&names[1..], *refusal);
                is_whole
            }
            Err(refusal) => self.miss(names, refusal),
        }
    }

    fn save(&self, recordings: &[crate::record::Recording], started: Instant) -> bool {
        let names: Vec<_> = recordings.iter().map(|recording| recording.name.clone()).collect();
        if let Err(error) = self.store.save(recordings, self.force) {
            return self.miss(&names, error.into());
        }
        console::tell(format!("  recorded {} ({:.1} s)", names.join(", "), started.elapsed().as_secs_f32()));
        lock(&self.saved).extend(names);
        true
    }

    fn miss(&self, names: &[String], refusal: NotRecorded) -> bool {
        let (word, why, exit) = match refusal {
            NotRecorded::NotShown(why) if !self.is_named => {
                ("skipped", format!("{}. It is not required", why.lines().next().unwrap_or_default()), Exit::Passed)
            }
            NotRecorded::NotShown(why) | NotRecorded::Wrong(why) => ("refused", why, Exit::ProviderWrong),
            NotRecorded::Failed(error) => ("error", error.to_string(), error.exit()),
            NotRecorded::Halfway(_, refusal) => return self.miss(names, *refusal),
        };
        console::tell(format!("  {word:8} {}: {why}", names.join(", ")));
        lock(&self.missed).extend(names.iter().map(|_| exit));
        exit == Exit::Passed
    }

    /// The closing lines of `capture`.
    pub fn summarise(&self) {
        let (saved, missed) = (lock(&self.saved), lock(&self.missed));
        let failed = missed.iter().filter(|exit| **exit != Exit::Passed).count();
        let failed = if failed == 0 { String::new() } else { format!(", and could not record {failed}") };
        let plural = if saved.len() == 1 { "" } else { "s" };
        console::say(format!("Saved {} capture{plural} in {}{failed}.", saved.len(), self.store.label()));
        let was_saved = |scenario: Scenario| saved.iter().any(|name| name == scenario.name());
        if was_saved(Scenario::Hello) && !was_saved(Scenario::Resume) && self.store.has("resume") {
            console::say("The saved `resume` continues an earlier `hello`: record it again too.");
        }
    }
}
