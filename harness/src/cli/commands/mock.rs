//! `clausal mock`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clausal_clauses::agent_cli::is_tag;
use clausal_clauses::agent_cli::mock::Fault;
use clausal_clauses::core::text;
use clausal_clauses::formats::capture::{Capture, Captures, Limits, Scenario};
use clausal_clauses::formats::catalog::probes::Probe;
use clausal_clauses::formats::catalog::{self, Cli, Mode};

use crate::launch;
use crate::stand_in::messages::{Orders, Origin};
use crate::stand_in::mock::MockOrders;
use crate::stand_in::{self, calls};
use crate::sys::{Error, IoContext, Result, Scratch, console};

/// What a command after `--` gets the folder in.
const VARIABLE: &str = "CLAUSAL_MOCK_DIR";

/// Make an executable that behaves as a CLI does, and prints its recordings
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("place").args(["dir", "command"]).required(true).multiple(true))]
pub struct Args {
    /// A CLI of the catalog, or with --captures any name
    cli: String,
    /// Each turn takes the next one, and the last repeats
    #[arg(value_name = "SCENARIO", default_value = "hello")]
    scenarios: Vec<String>,
    /// Make DIR/CLI, and print its path. DIR/calls.jsonl gets one line for each start
    #[arg(long)]
    dir: Option<PathBuf>,
    /// A release in the catalog [default: the newest]
    #[arg(long, value_name = "VERSION", conflicts_with = "captures")]
    release: Option<String>,
    /// Serve only this mode [default: the one that the arguments of each start ask for]
    #[arg(long, value_name = "NAME", conflicts_with = "captures")]
    mode: Option<String>,
    /// Play the captures in this folder, and not the catalog's
    #[arg(long, value_name = "DIR")]
    captures: Option<PathBuf>,
    /// The reply of each turn that has one
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reply: Option<String>,
    /// A fault of the `process` check, such as split-character, for every turn
    #[arg(long, value_name = "NAME", value_parser = fault)]
    fault: Option<Fault>,
    /// Wait this many milliseconds between two lines
    #[arg(long, value_name = "MS", default_value_t = 0)]
    pace: u32,
    /// Start the installed CLI itself, confined, against the scripted model. DIR/requests.jsonl gets what the model is sent
    #[arg(long, conflicts_with_all = ["captures", "mode", "fault", "pace"])]
    real: bool,
    /// Run this with the mock first on PATH, and exit as it does
    #[arg(last = true)]
    command: Vec<OsString>,
}

fn fault(name: &str) -> std::result::Result<Fault, String> {
    let name = name.trim().to_lowercase();
    let known = Fault::ALL.into_iter().find(|(_, known)| *known == name.trim_start_matches("process/"));
    known
        .map(|(fault, _)| fault)
        .ok_or_else(|| format!("choose one of {}", Fault::ALL.map(|(_, name)| name).join(", ")))
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    args.scenarios = args.scenarios.iter().map(|name| name.trim().to_lowercase()).collect();
    let cli = match catalog::require(&args.cli) {
        Ok(cli) => Some(cli),
        Err(_) if args.captures.is_some() && is_tag(&args.cli) => None,
        Err(unknown) => return Err(Error::Input(format!("{unknown}. For another CLI, give your own --captures"))),
    };
    let (name, scratch) = (cli.map_or(&args.cli, |cli| &cli.name), Scratch::new()?);
    let dir = args.dir.clone().unwrap_or_else(|| scratch.path().join("mock"));
    let dir = std::path::absolute(&dir).cannot("find", &dir)?;
    let (script, clausal) = (dir.join(name), std::env::current_exe().cannot("find", Path::new("this program"))?);
    let files = stand_in::files(&script);
    if let Some(other) = files.iter().find(|file| file.symlink_metadata().is_ok() && !stand_in::is_one(&script)) {
        return Err(Error::Input(format!("{} exists and is no mock: give another --dir", other.display())));
    }
    match cli.filter(|_| args.real) {
        Some(cli) => install_real(&args, cli, &script, &clausal)?,
        None => stand_in::install(&script, &clausal, stand_in::ARGUMENT, &orders(&args, name, cli)?)?,
    }
    calls::reset(&dir, name).cannot("write", &dir.join(calls::FILE))?;
    if args.fault == Some(Fault::Missing) {
        files.iter().try_for_each(|file| std::fs::remove_file(file).cannot("remove", file))?;
    }
    let Some((program, rest)) = args.command.split_first() else {
        console::say(stand_in::program(&script).to_string_lossy());
        return Ok(ExitCode::SUCCESS);
    };
    // A test must never reach the real CLI, and the person's account with it.
    let mut path = std::env::var_os("PATH").unwrap_or_default();
    if args.fault == Some(Fault::Missing) {
        path = launch::path_without(name, &path, None, scratch.path());
    }
    let path = std::env::join_paths([dir.clone()].into_iter().chain(std::env::split_paths(&path)));
    let path = path.map_err(|error| Error::Input(format!("--dir cannot be put on PATH: {error}")))?;
    let status = Command::new(program).args(rest).env("PATH", path).env(VARIABLE, &dir).status();
    let status = status.map_err(|error| Error::Input(format!("cannot start {}: {error}", program.display())))?;
    Ok(ExitCode::from(crate::sys::os::shell_code(status)))
}

#[cfg(feature = "record")]
fn install_real(args: &Args, cli: &'static Cli, script: &Path, clausal: &Path) -> Result<()> {
    let orders =
        crate::record::real::mock::Orders::new(cli, &args.scenarios, args.reply.clone(), args.release.clone())?;
    stand_in::install(script, clausal, crate::record::real::mock::ARGUMENT, &orders)
}

#[cfg(not(feature = "record"))]
fn install_real(_: &Args, _: &'static Cli, _: &Path, _: &Path) -> Result<()> {
    Err(super::lacks_the_recorder("--real"))
}

fn one_of(what: &str, wanted: &str, known: impl IntoIterator<Item = impl Into<String>>) -> Error {
    let known: Vec<String> = known.into_iter().map(Into::into).collect();
    let meant = text::closest(wanted, known.iter().map(String::as_str)).map(|it| format!(" (did you mean `{it}`?)"));
    let meant = meant.unwrap_or_default();
    Error::Input(format!("there is no {what} {}{meant}: choose from {}", text::shown(&wanted), known.join(", ")))
}

fn orders(args: &Args, name: &str, cli: Option<&'static Cli>) -> Result<Orders> {
    let release = match (cli, args.release.as_deref().filter(|release| *release != "latest")) {
        (Some(cli), Some(release)) if !cli.releases.iter().any(|known| known == release) => {
            return Err(one_of("release", release, &cli.releases));
        }
        (_, release) => release.or(cli.map(Cli::newest)).unwrap_or_default(),
    };
    let modes = cli.iter().flat_map(|cli| cli.modes.iter().filter(|mode| cli.has_captures(release, &mode.name)));
    let is_chosen = |mode: &&Mode| args.mode.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(&mode.name));
    let chosen: Vec<_> = modes.clone().filter(is_chosen).collect();
    if let Some(wanted) = args.mode.as_ref().filter(|_| chosen.is_empty()) {
        return Err(one_of("mode", wanted, modes.map(|mode| &mode.name)));
    }
    let folder = args
        .captures
        .as_ref()
        .map(|dir| {
            dunce::canonicalize(dir).map_err(|_| Error::Input(format!("--captures: {} is no folder", dir.display())))
        })
        .transpose()?;
    let own = folder.as_ref().map(|folder| own_captures(folder)).transpose()?;
    let find = |name: &str| match &own {
        Some(own) => own.iter().find(|capture| capture.name == name || capture.id() == name).cloned(),
        None => chosen.iter().find_map(|mode| cli?.capture(release, mode, name)),
    };
    let known = || -> BTreeSet<String> {
        match (&own, cli) {
            (Some(own), _) => own.iter().map(Capture::id).collect(),
            (_, cli) => {
                chosen.iter().flat_map(|mode| cli.map(|cli| cli.scenarios(release, mode)).unwrap_or_default()).collect()
            }
        }
    };
    let captures = args.scenarios.iter().map(|name| find(name).ok_or_else(|| one_of("scenario", name, known())));
    let (turns, logins): (Vec<_>, Vec<_>) =
        captures.collect::<Result<Vec<_>>>()?.into_iter().partition(Capture::is_turn);
    let has_a_reply =
        |turn: &Capture| turn.meta.expect.reply.is_some() || turn.scenario.and_then(Scenario::reply).is_some();
    if args.reply.is_some() && !turns.is_empty() && !turns.iter().any(has_a_reply) {
        return Err(Error::Input("--reply: none of these scenarios has a reply".into()));
    }
    if args.fault.is_some_and(Fault::needs_a_dialogue) && chosen.iter().all(|mode| mode.protocol.is_none()) {
        return Err(Error::Input("--fault: that one needs a dialogue, and this mock has no mode for one".into()));
    }
    let version = own.iter().flatten().find_map(|capture| capture.meta.cli_version.as_ref());
    let version =
        version.map(|line| Probe { args: vec!["--version".into()], stdout: format!("{line}\n"), ..Probe::default() });
    let logins = logins.into_iter().filter_map(|Capture { meta, stdout, stderr, .. }| {
        Some(Probe { args: meta.invocation?.args, stdout, stderr, exit_code: meta.exit_code })
    });
    let mock = MockOrders {
        scenarios: args.scenarios.iter().filter(|name| find(name).is_some_and(|it| it.is_turn())).cloned().collect(),
        mode: args.mode.as_ref().map(|mode| mode.to_lowercase()),
        captures: folder,
        reply: args.reply.clone(),
        fault: args.fault,
        pace_ms: args.pace.into(),
    };
    Ok(Orders {
        cli: name.into(),
        release: release.into(),
        probes: logins.chain(version).collect(),
        origin: Origin::Mock(mock),
    })
}

fn own_captures(folder: &Path) -> Result<Vec<Capture>> {
    let mut captures = Captures::load(folder, &folder.to_string_lossy(), Limits::default());
    match captures.problems.pop() {
        Some(problem) => Err(problem.into()),
        None if captures.all.is_empty() => {
            Err(Error::Input(format!("--captures: {} holds no capture", folder.display())))
        }
        None => Ok(captures.all),
    }
}
