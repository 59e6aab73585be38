//! `clausal capture-release`.

use std::path::PathBuf;
use std::sync::Arc;

use clausal_clauses::core::{BadFile, text};
use clausal_clauses::formats::capture::Limits;
use clausal_clauses::formats::capture::dialogue::{CANCEL, DENIED, PERMISSION, REQUESTS};
use clausal_clauses::formats::catalog::{ARGUMENTS_FILE, CLI_FILE, Cli, probes};
use regex::Regex;

use super::session::{Running, Session};
use crate::record::scripted::{self, Scripted};
use crate::record::store::Store;
use crate::record::{Caller, Recorder};
use crate::registry::record_config::{self, RecordConfig};
use crate::sys::{Error, Exit, Result, files};

/// What every release holds in every mode.
const EVERYDAY: [&str; 6] = ["hello", "tool-notice", "reply-notice", "bad-session", "failure", "limit"];
const OF_A_DIALOGUE: [&str; 6] = [PERMISSION, DENIED, CANCEL, REQUESTS, "recovered", "hello-messages"];
const LIMITS: [&str; 2] = ["limit-weekly", "limit-api"];

/// Install a release of a CLI, and record it for clausal's own catalog
#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds cli.toml, such as catalog/codex
    folder: PathBuf,
    /// One of the releases that cli.toml lists
    #[arg(id = "version", value_name = "RELEASE")]
    release: String,
    /// The captures to record [default: all in the newest release's main mode, else the everyday ones and those saved]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// Record only this mode [default: all for the newest release, else the main one and those saved]
    #[arg(long, value_name = "NAME")]
    mode: Option<String>,
    /// Record only what it prints for its version, its help and other starts that are no turn
    #[arg(long, conflicts_with_all = ["scenarios", "mode"])]
    probes: bool,
    /// Stop a run of the CLI after this long [default: record.toml's timeout_s, or 120]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<std::num::NonZeroU32>,
}

pub fn run(args: Args) -> Result<Exit> {
    let (folder, release) = (&args.folder, &args.release);
    let read = |path: PathBuf| {
        let label = path.display().to_string();
        text::read(&path, &label, text::SETTINGS_LIMIT).map(|source| (source, label))
    };
    let (source, label) = read(folder.join(CLI_FILE))?;
    let name = std::path::absolute(folder).ok().and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
    let cli = Arc::new(Cli::parse(&name.unwrap_or_default(), &source, &label)?);
    if !cli.releases.contains(release) {
        return Err(Error::Input(format!("{label} does not list {release}: add it to `releases`, the newest first")));
    }
    let is_usual = |name: &String| {
        release == cli.newest() || *name == cli.modes[0].name || folder.join(release).join(name).exists()
    };
    let modes: Vec<_> = cli
        .modes
        .iter()
        .filter(|mode| args.mode.as_ref().map_or_else(|| is_usual(&mode.name), |name| mode.name == *name))
        .collect();
    if modes.is_empty() {
        let known: Vec<_> = cli.modes.iter().map(|mode| mode.name.as_str()).collect();
        return Err(Error::Input(format!("--mode: {label} has only {}", known.join(", "))));
    }
    let running = Running { release: Some(release.clone()), timeout: args.timeout, ..Running::default() };
    let mut exit = Exit::Passed;
    for (number, mode) in modes.into_iter().enumerate() {
        let mut record_config = RecordConfig::for_cli(&cli);
        let own = folder.join(release).join(record_config::FILE);
        for path in [folder.join(record_config::FILE)].into_iter().chain(own.exists().then_some(own)) {
            let (source, label) = read(path)?;
            record_config = record_config.with(&source, &label)?;
        }
        let session = mode.session.as_deref().map(Regex::new).transpose();
        let session = session.map_err(|error| BadFile::new(&label, text::line_of(&source, "session"), error))?;
        let protocol = mode.protocol.map(|protocol| (protocol, mode.requests.clone()));
        let caller = Caller { cli: Arc::clone(&cli), args: mode.args.clone(), session, protocol };
        let recorder = Recorder::of_catalog(caller, record_config, running.timeout())?;
        if number == 0 && args.scenarios.is_empty() {
            let scripted = Scripted::prepare(&recorder, &[], Some(release))?;
            let commands = scripted.read_help(&cli.commands)?;
            let answers =
                serde_json::to_string_pretty(&scripted.read_probes(&cli, &commands)?).expect("its keys are strings");
            files::write_atomically(&folder.join(release).join(probes::FILE), answers + "\n")?;
            let listed = toml::to_string_pretty(&commands).expect("it holds only strings");
            let heading = "# Made by `clausal capture-release` from this release's --help.\n\n";
            files::write_atomically(&folder.join(release).join(ARGUMENTS_FILE), heading.to_owned() + &listed)?;
        }
        if args.probes {
            break;
        }

        let store = Store { dir: folder.join(release).join(&mode.name), limits: Limits::default() };
        let mut plans = scripted::select(&recorder, &args.scenarios)?;
        if args.scenarios.is_empty() && (release != cli.newest() || mode.name != cli.modes[0].name) {
            let is_everyday = |name: &str| {
                EVERYDAY.contains(&name)
                    || (OF_A_DIALOGUE.contains(&name) && mode.protocol.is_some())
                    || (LIMITS.contains(&name) && mode.name == cli.modes[0].name)
            };
            plans.retain(|plan| is_everyday(&plan.names[0]) || store.has(&plan.names[0]));
        }
        let session = Session::new(&recorder, &store, !args.scenarios.is_empty(), false);
        session.scripted(&plans, &running)?;
        session.summarise();
        exit = exit.max(session.exit());
    }
    Ok(exit)
}
