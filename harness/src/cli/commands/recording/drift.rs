//! `clausal drift`.

use std::path::PathBuf;

use clausal_clauses::core::digest;
use clausal_clauses::formats::capture::Captures;
use serde_json::{Value, json};

use super::session::{Running, Session};
use crate::record::store::Store;
use crate::record::{drift, scripted};
use crate::registry::record_config::{FILE as RECORD_CONFIG_FILE, RecordConfig};
use crate::registry::{Found, Provider, WorkingDir};
use crate::report::{Listing, human, json};
use crate::run::{self, Check, Options};
use crate::sys::cache::Cache;
use crate::sys::{Error, Exit, IoContext, Result, console};

/// Record again, check the new captures, and say what a new release of the CLI changed
#[derive(clap::Args)]
pub struct Args {
    /// Providers, by name or folder [default: all that have a record.toml]
    #[arg(value_name = "NAME")]
    names: Vec<PathBuf>,
    /// Save the fresh capture in place of each scripted one that has changed
    #[arg(long)]
    accept: bool,
    /// What goes to stdout
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Listing,
    #[command(flatten)]
    running: Running,
}

pub fn run(args: Args) -> Result<Exit> {
    let working_dir = WorkingDir::open()?;
    let mut providers = working_dir.providers(&args.names)?;
    if args.names.is_empty() || providers.len() > args.names.len() {
        providers.retain(|found| found.provider.dir.join(RECORD_CONFIG_FILE).exists());
    }
    if args.names.is_empty() && args.running.release.is_some() {
        providers.retain(|Found { provider, .. }| {
            let lacks_one =
                matches!(RecordConfig::read(&provider.dir, ""), Ok(Some(config)) if config.package.is_none());
            if lacks_one {
                console::tell(format!("{}: skipped, as its {RECORD_CONFIG_FILE} names no package", provider.name));
            }
            !lacks_one
        });
    }
    if providers.is_empty() {
        return Err(Error::Input(format!("no provider has a {RECORD_CONFIG_FILE}, so none can be recorded afresh")));
    }
    let (mut exit, mut entries) = (Exit::Passed, Vec::new());
    for found in providers {
        let name = found.provider.name.clone();
        // One missing CLI must not hide what the others changed.
        let (entry, own_exit) = prepare(&working_dir, found, &args).unwrap_or_else(|error| {
            console::tell(format!("error: {error}"));
            (json!({"name": name, "error": error.to_string()}), error.exit())
        });
        entries.push(entry);
        exit = exit.max(own_exit);
    }
    if args.format == Listing::Json {
        console::print_rendered(&json::printable(
            &json!({"format": 1, "ok": exit == Exit::Passed, "providers": entries}),
        ));
    }
    Ok(exit)
}

/// The provider's entry in the JSON report.
fn prepare(working_dir: &WorkingDir, mut found: Found, args: &Args) -> Result<(Value, Exit)> {
    let name = found.provider.name.clone();
    let limits = found.registry.config.limits.captures();
    let saved = Captures::load(&found.provider.captures, &working_dir.label(&found.provider.captures), limits);
    if let Some(problem) = saved.problems.first() {
        return Err(problem.clone().into());
    }
    let Some(recorder) = args.running.open(&found)? else {
        return Ok((json!({"name": name, "error": "the provider cannot be started"}), Exit::ProviderWrong));
    };
    let plans = scripted::select(&recorder, &[])?;
    let store = Store { dir: fresh_folder(&found.provider)?, limits };
    let session = Session::new(&recorder, &store, false, false);
    let version = session.scripted(&plans, &args.running)?;
    if drift::was_refused("hello", &plans, &store) {
        let why = "`hello` could not be recorded, so there is nothing to check";
        console::tell(format!("error: {name}: {why}"));
        return Ok((
            json!({"name": name, "cliVersion": version, "error": why}),
            session.exit().max(Exit::ProviderWrong),
        ));
    }
    let fresh = Captures::load(&store.dir, "", limits);
    let captures = drift::compare(&recorder, &saved, &fresh);
    let own = Store { dir: found.provider.captures.clone(), limits };
    let accepted = if args.accept { drift::accept(&captures, &plans, &fresh, &own)? } else { Vec::new() };

    drift::keep_unorderable(&saved, &plans, &store)?;
    let stand_ins = drift::keep_required(&saved, &plans, &store)?;
    found.use_captures(&store.dir, working_dir)?;
    let report = run::run(working_dir, vec![found], &Options::default(), Check::is_of_contract);
    if args.format == Listing::Human {
        console::say(drift::account(&name, version.as_deref(), &captures));
        console::print_rendered(&human::render(&report));
        if args.accept {
            let names = if accepted.is_empty() { "no capture".into() } else { accepted.join(", ") };
            console::say(format!("{name}: replaced {names}"));
        }
        for capture in &stand_ins {
            console::say(format!(
                "{name}: the required `{capture}` could not be recorded, so the checks used the saved one. \
                 Mend what its refusal names."
            ));
        }
    }
    if report.exit() == Exit::Passed {
        let _pruned_later_anyway = std::fs::remove_dir_all(&store.dir);
    }
    // Another refusal counts only through the contract, but a run that could not be made leaves the question open.
    let is_open = session.exit() > Exit::ProviderWrong || !stand_ins.is_empty();
    let exit = if is_open { session.exit().max(report.exit()) } else { report.exit() };
    let checks: Vec<_> = report.checks().collect();
    Ok((
        json!({"name": name, "cliVersion": version, "captures": captures, "standIns": stand_ins, "accepted": accepted, "checks": checks}),
        exit,
    ))
}

/// An empty folder in the cache, where a finding's capture is still there to be read and replayed.
fn fresh_folder(provider: &Provider) -> Result<PathBuf> {
    let place = digest::of_bytes(provider.dir.as_os_str().as_encoded_bytes());
    let folder = Cache::open()?.stage(&format!("drift-{}", &place[..12]));
    let _absent_at_first = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).cannot("make", &folder)?;
    Ok(folder)
}
