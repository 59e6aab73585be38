//! `clausal capture`.

use std::io::Read;
use std::path::{Path, PathBuf};

use clausal_clauses::core::Hosting;
use clausal_clauses::core::text::{self, MIB};
use clausal_clauses::formats::capture::{Captures, Format, Scenario, parse_instant};
use clausal_clauses::formats::catalog;

use super::session::{Recording, Session};
use super::warnings;
use crate::record::log::{self, Circumstances, Imported, KnownEvents};
use crate::record::redact::Redactor;
use crate::record::store::Store;
use crate::record::{Recorder, account, scripted};
use crate::registry::{Found, WorkingDir};
use crate::run::{Job, Options};
use crate::sys::{Error, Exit, Result, console};

/// Record the real CLI: with your account, against the scripted model, or from a log
#[derive(clap::Args)]
pub struct Args {
    /// The provider's name or folder
    name: PathBuf,
    /// The captures to record, such as hello or limit-weekly [default: all that can be ordered]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    #[command(flatten)]
    recording: Recording,
    #[command(flatten)]
    log: Log,
}

#[derive(clap::Args)]
#[command(next_help_heading = "From a log")]
struct Log {
    /// Output that was saved earlier, or - for stdin. It may hold both streams
    #[arg(long, value_name = "FILE", conflicts_with_all = ["scripted", "model", "effort", "mount", "timeout"])]
    from_log: Option<PathBuf>,
    /// The run's exit code [default: the log's own, or 1 for a limit or a failure, else 0]
    #[arg(long, value_name = "N", requires = "from_log", allow_negative_numbers = true)]
    exit_code: Option<i32>,
    /// When it ran, such as 2026-12-25T20:23:30Z. With no offset, it is in --time-zone [default: the log's own, or the file's]
    #[arg(long, value_name = "TIME", requires = "from_log")]
    at: Option<String>,
    /// The IANA zone that it ran in [default: this machine's]
    #[arg(long, value_name = "ZONE", requires = "from_log")]
    time_zone: Option<String>,
    /// When the limit really ended, for `limit-reported` to compare
    #[arg(long, value_name = "TIME", requires = "from_log")]
    resets_at: Option<String>,
    /// The session that it resumed
    #[arg(long, value_name = "ID", requires = "from_log")]
    session_id: Option<String>,
    /// The version of the CLI that printed it
    #[arg(long, value_name = "VERSION", requires = "from_log")]
    cli_version: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let working_dir = WorkingDir::open()?;
    let found = working_dir.provider(&args.name)?;
    let job = Job::new(found.clone(), &Options::default());
    if job.contract().is_some_and(|contract| contract.hosting == Hosting::Process) {
        return from_the_provider(&working_dir, &job, &args);
    }
    let (recording, store) = (&args.recording, args.recording.store(&found));
    let mut names: Vec<String> = Vec::new();
    for name in args.scenarios.iter().map(|name| name.trim().to_lowercase()) {
        scenario(&name)?;
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if let Some(file) = &args.log.from_log {
        return from_log(file, &names, &args, &store, &found);
    }
    let Some(recorder) = recording.running.open(&found)? else { return Ok(Exit::ProviderWrong) };
    let session = Session::new(&recorder, &store, !names.is_empty(), recording.force);
    if recording.scripted {
        session.scripted(&scripted::select(&recorder, &names)?, &recording.running)?;
    } else {
        session.with_account(&for_an_account(&recorder, names)?, recording.pin())?;
    }
    session.summarise();
    Ok(session.exit())
}

fn warn(doubt: Option<String>) {
    if let Some(doubt) = doubt {
        console::tell(format!("warning: {doubt}"));
    }
}

/// A provider that drives no CLI is itself the thing to record.
fn from_the_provider(working_dir: &WorkingDir, job: &Job, args: &Args) -> Result<Exit> {
    if args.recording.scripted || args.log.from_log.is_some() {
        return Err(Error::Input("--scripted and --from-log are for a provider that drives an agent CLI".into()));
    }
    for file in job.record(&args.scenarios, args.recording.out.as_deref(), args.recording.force)? {
        console::say(format!("Recorded {}", working_dir.label(&file)));
    }
    Ok(Exit::Passed)
}

fn scenario(name: &str) -> Result<Scenario> {
    Scenario::of_new(name).ok_or_else(|| {
        let known = Scenario::ALL.map(|(_, name)| name);
        let advice = match text::closest(name, known) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("use letters, digits and dashes, and begin with one of {}", known.join(", ")),
        };
        Error::Input(format!("{} is not the name of a capture: {advice}", text::shown(&name)))
    })
}

fn for_an_account(recorder: &Recorder, mut names: Vec<String>) -> Result<Vec<String>> {
    if names.is_empty() {
        let resume = recorder.resumes().then_some("resume");
        let usual = ["hello"].into_iter().chain(resume).chain(["tool-notice", "reply-notice"]);
        return Ok(usual.map(String::from).collect());
    }
    for name in &names {
        if let Some(obstacle) = account::obstacle(name, scenario(name)?) {
            return Err(Error::Input(format!("cannot record `{name}` with an account: {obstacle}")));
        }
    }
    names.sort_by_key(|name| name != "hello");
    Ok(names)
}

fn from_log(file: &Path, names: &[String], args: &Args, store: &Store, found: &Found) -> Result<Exit> {
    let [name] = names else {
        return Err(Error::Input("a log is one run: name the one scenario that it shows, such as `limit`".into()));
    };
    if let Some(why) = store.protection(name).filter(|_| !args.recording.force) {
        return Err(Error::Input(why));
    }
    let (log, given) = (read_log(file, found.registry.config.limits.capture_bytes())?, &args.log);
    let zone = given.time_zone.clone().unwrap_or_else(account::local_zone);
    let zone = jiff::tz::TimeZone::get(zone.trim())
        .map_err(|_| Error::Input(format!("--time-zone takes an IANA name such as Asia/Tokyo, not {zone:?}")))?;
    let time = |flag: &str, text: &Option<String>| {
        let local = |text: &str| zone.to_timestamp(text.trim().parse().ok().filter(|_| text.contains(':'))?).ok();
        let read = |text: &str| parse_instant(text).or_else(|problem| local(text).ok_or(problem));
        text.as_deref().map(read).transpose().map_err(|problem| Error::Input(format!("{flag}: {problem}")))
    };
    let written = || file.metadata().ok().filter(std::fs::Metadata::is_file)?.modified().ok()?.try_into().ok();
    let recorder = Recorder::open(found, None).ok().and_then(|opened| opened.ok());
    let circumstances = Circumstances {
        exit_code: given.exit_code,
        at: time("--at", &given.at)?,
        written: written(),
        zone: zone.clone(),
        cli_version: given.cli_version.clone(),
        session_id: given.session_id.clone(),
        known_events: known_events(store, recorder.as_ref()),
        resets_at: time("--resets-at", &given.resets_at)?,
    };
    let Imported { recording, assumes_exit_code, assumes_time } =
        log::recording(name, scenario(name)?, &log, circumstances, &Redactor::of_this_machine(None))?;
    let (exit_code, at) = (recording.meta.exit_code, recording.meta.captured_at);
    let assumed_zone = recording.meta.time_zone.clone().filter(|_| given.time_zone.is_none());
    let assumed_zone = assumed_zone.filter(|_| recording.meta.expect.limit == Some(true));
    store.save(&[recording], args.recording.force)?;
    console::say(format!("Saved `{name}` in {}, as a run that exited {exit_code} at {at:.0}.", store.label()));
    if let Some(zone) = assumed_zone {
        console::say(format!("Its clock times are read in {zone}. For another zone, give --time-zone and --force."));
    }
    for (is_assumed, what, flag) in [(assumes_exit_code, "exit code", "--exit-code"), (assumes_time, "time", "--at")] {
        if is_assumed {
            console::say(format!(
                "The log states no {what}. If that one is wrong, run this again with {flag} and --force."
            ));
        }
    }
    warn(
        recorder.zip(store.capture(name)).and_then(|(it, capture)| warnings::of_log(&it, &capture, !assumes_exit_code)),
    );
    Ok(Exit::Passed)
}

/// From the saved captures, and from the catalog's where the provider's own show events or are missing.
fn known_events(store: &Store, recorder: Option<&Recorder>) -> KnownEvents {
    let (mut known, saved) = (KnownEvents::default(), Captures::load(&store.dir, "", store.limits));
    if saved.in_set("", "hello").is_none_or(|hello| hello.format == Format::JsonLines) {
        let cli = recorder.and_then(|recorder| catalog::find(&recorder.binary));
        let built_in = cli.into_iter().flat_map(|cli| cli.captures(cli.newest(), &cli.modes[0].name));
        saved.all.into_iter().chain(built_in).for_each(|capture| known.learn(&capture.stdout));
    }
    known
}

/// Also from a pipe, such as the shell's `<(…)`.
fn read_log(file: &Path, limit: u64) -> Result<String> {
    let label = if file == "-" { "stdin".into() } else { file.display().to_string() };
    if file != "-" && file.is_file() {
        return Ok(text::decode_cut(&text::read_bytes(file, &label, limit)?, &label)?);
    }
    let unreadable = |error| Error::Input(format!("{label}: cannot be read: {error}"));
    let source: Box<dyn Read> = match file == "-" {
        true => Box::new(std::io::stdin()),
        false => Box::new(std::fs::File::open(file).map_err(unreadable)?),
    };
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        return Err(Error::Input(format!("{label}: has more than {} MiB, which is the limit", limit / MIB)));
    }
    Ok(text::decode_cut(&bytes, &label)?)
}
