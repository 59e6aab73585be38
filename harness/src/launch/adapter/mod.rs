//! An adapter as a subject: its glue runs confined, with a stand-in for its CLI.

mod call;
mod glue;
mod log;
mod place;

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clausal_clauses::agent_cli::adapter::Offer;
use clausal_clauses::agent_cli::subject::{CallResult, Cli, Crash, CrashKind, Subject};
use clausal_clauses::core::text;
use clausal_clauses::formats::catalog::Mode;
use clausal_clauses::formats::catalog::arguments::Arguments;
use clausal_kit::protocol::Call;
use serde_json::Value;

pub use self::call::{Ended, Facts};
use self::glue::Glue;
use self::place::Shared;
use super::{Access, Mount};
use crate::registry::{Adapter, Limits, Provider, Registry};
use crate::sys::{Result, process};

/// What all the glues of one adapter share.
pub struct Prepared {
    pub table: Arc<Adapter>,
    pub release: String,
    pub access: Access,
    /// The words that chose the mode of its first turn. Any other output is declined.
    pub selection: OnceLock<String>,
    /// It can be given captures of a mode that the catalog lacks.
    pub has_own_captures: bool,
    /// The CLI that the stand-in starts, in place of playing a recording.
    pub real: Option<RealCli>,
    keeps_transcripts: bool,
    arguments: Arguments,
    limits: Limits,
    shared: Shared,
    /// Once that is seen, no stand-in waits for its stdin again but in the case for that.
    leaves_stdin_open: AtomicBool,
}

/// An installed CLI, pointed at a scripted model.
pub struct RealCli {
    pub program: PathBuf,
    pub env: Vec<(String, String)>,
    pub mounts: Vec<Mount>,
    /// Where the model listens inside the confinement, and what takes the listeners.
    pub ports: Vec<u16>,
    pub serve: Box<dyn Fn(TcpListener) + Send + Sync>,
    pub call_time: Duration,
}

impl Prepared {
    fn call_time(&self) -> Duration {
        self.table.deadlines.call().max(self.real.as_ref().map_or(Duration::ZERO, |real| real.call_time))
    }

    pub fn new(provider: &Provider, registry: &Registry, release: &str, keeps_transcripts: bool) -> Result<Self> {
        let table = provider.adapter.clone().expect("it is an adapter");
        Ok(Self {
            shared: Shared::new(&table, &provider.dir)?,
            access: Access::of(provider, registry)?,
            arguments: table.cli.arguments(release),
            release: release.into(),
            selection: OnceLock::new(),
            has_own_captures: provider.captures.is_dir(),
            real: None,
            keeps_transcripts,
            limits: registry.config.limits,
            leaves_stdin_open: AtomicBool::new(false),
            table,
        })
    }

    /// The words of these arguments that choose a mode, and that mode if the release has captures of it.
    pub fn mode_of(&self, args: &[String]) -> (String, Option<&'static Mode>) {
        let (cli, reading) = (self.table.cli, self.arguments.read_past_refusals(args).0);
        let mode = self.arguments.mode(&reading, &cli.modes).filter(|mode| cli.has_captures(&self.release, &mode.name));
        (format!("{} {}", cli.name, self.arguments.selection(&reading)).trim_end().into(), mode)
    }
}

/// The glue starts at the first call, and again after it has died or hung.
pub struct AdapterSubject {
    adapter: Arc<Prepared>,
    glue: Option<Glue>,
}

impl AdapterSubject {
    pub fn new(adapter: &Arc<Prepared>) -> Self {
        Self { adapter: Arc::clone(adapter), glue: None }
    }

    /// The error is this machine's, or the table's.
    pub fn try_call(&mut self, call: &Call, cli: &dyn Cli) -> Result<(Ended, Facts)> {
        // A process reads its zone once.
        let running = self.glue.take().filter(|glue| glue.zone == call.host.time_zone);
        let mut glue = running.map_or_else(|| Glue::start(&self.adapter, &call.host.time_zone), Ok)?;
        let (ended, facts) = call::make(&self.adapter, &mut glue, call, cli);
        self.glue = (matches!(ended, Ended::Returned(_)) && !facts.outlived_the_cancel).then_some(glue);
        Ok((ended, facts))
    }

    /// Without what `reports` does not list.
    fn result(&self, returned: &Value) -> std::result::Result<CallResult, Crash> {
        if !returned["ok"].is_boolean() {
            let message = format!("the glue returned {}, which has no boolean `ok`", text::shown(returned));
            return Err(Crash::new(CrashKind::Threw, message));
        }
        let values = [Offer::Reply, Offer::SessionId, Offer::Usage, Offer::RateLimit].into_iter();
        let keys = values.filter(|offer| self.adapter.table.reports.contains(offer)).map(Offer::name);
        let fields = keys.chain(["ok", "error"]).filter_map(|key| match (key, returned.get(key)?) {
            (_, Value::Null) => None,
            ("error", error) if !error.is_string() => Some((key, error.to_string().into())),
            (_, value) => Some((key, value.clone())),
        });
        Ok(CallResult { json: fields.collect() })
    }
}

impl Subject for AdapterSubject {
    fn call(&mut self, call: &Call, cli: &dyn Cli) -> std::result::Result<CallResult, Crash> {
        let (ended, facts) = self.try_call(call, cli).map_err(|error| {
            process::note_a_breakdown(&error.to_string());
            Crash::new(CrashKind::Runaway, error.to_string())
        })?;
        let (kind, message) = match (ended, facts.refusal) {
            (Ended::Hung(how), _) if facts.invalid.is_some() => (CrashKind::Invalid, format!("it {how}")),
            (Ended::Returned(_), Some(why)) if facts.turns == 0 => (CrashKind::Refused, why),
            (Ended::Returned(returned), _) => return self.result(&returned),
            (Ended::Died(how), _) => {
                (CrashKind::Died, format!("its process {how}, so it would crash the program that uses it"))
            }
            (Ended::Hung(how), _) if facts.waits_for_stdin => {
                (CrashKind::StdinOpen, format!("it {how}, while the CLI waited for the end of stdin"))
            }
            (Ended::Hung(how), _) if let Some(method) = &facts.awaited => {
                (CrashKind::Unanswered, format!("it {how}, while the CLI waited for an answer to `{method}`"))
            }
            (Ended::Hung(how), _) => (CrashKind::Runaway, format!("it {how}")),
        };
        Err(Crash::new(kind, message))
    }
}
