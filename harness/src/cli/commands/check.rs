//! `clausal check`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clausal_clauses::agent_cli::adapter::real;
use clausal_clauses::core::{Known, text};
use clausal_clauses::formats::conversation::Conversation;

use super::selection::Selection;
use crate::contracts;
use crate::registry::baseline::{self, Baseline};
use crate::registry::{Found, WorkingDir};
use crate::report::Output;
use crate::report::human::counted;
use crate::run::{Added, Check, Job, Options, Outcome, ProviderOutcome, Report, Status};
use crate::sys::{Error, Exit, Result, console, files};

/// Check adapters and providers on recordings of the real CLI
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Replay the captures in this folder, and neither the provider's own nor the catalog's
    #[arg(long, value_name = "DIR")]
    captures: Option<PathBuf>,
    /// Hold it to this release in the catalog [default: those within `cliVersions` in meta.json, or the newest]
    #[arg(long, value_name = "VERSION", conflicts_with_all = ["captures", "recorded"])]
    release: Option<String>,
    /// Write today's findings to clausal-baseline.json, so that they are shown as known and fail nothing
    #[arg(long, conflicts_with_all = ["captures", "release", "clauses", "recorded", "partition"])]
    write_baseline: bool,
    /// Replay only this case of the clause. A finding gives its name
    #[arg(long, value_name = "NAME", requires = "clauses", allow_hyphen_values = true)]
    case: Option<String>,
    /// Print all that passes between an adapter's glue and the stand-in in that case
    #[arg(short, long, requires = "case")]
    verbose: bool,
    /// Also run each adapter's everyday turns with the installed CLI, confined, against the scripted model
    #[arg(long, conflicts_with_all = ["recorded", "case", "write_baseline", "partition"])]
    real: bool,
    /// Keep the conversations of this run in a folder
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Judge a conversation that was recorded elsewhere
    #[arg(long, value_name = "FILE", requires = "contract", conflicts_with_all = ["paths", "captures", "case", "save", "partition"])]
    recorded: Option<PathBuf>,
    /// The contract of that conversation
    #[arg(long, value_name = "ID", requires = "recorded")]
    contract: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit> {
    let working_dir = WorkingDir::open()?;
    let report = match &args.recorded {
        Some(file) => recorded(&args, file, &working_dir)?,
        None => live(&args, &working_dir)?,
    };
    if args.verbose {
        let transcripts: Vec<_> = report.checks().flat_map(|check| &check.transcripts).collect();
        transcripts.iter().for_each(|transcript| console::tell(format!("{transcript}\n")));
        if transcripts.is_empty() {
            console::tell("There is no exchange to show: no adapter was called in this case.");
        }
    }
    args.output.emit(&report)
}

fn live(args: &Args, working_dir: &WorkingDir) -> Result<Report> {
    let mut providers = working_dir.providers(&args.selection.paths)?;
    match (&args.captures, &mut providers[..]) {
        (Some(dir), [only]) => only.use_captures(dir, working_dir)?,
        (Some(_), all) => {
            return Err(Error::Input(format!(
                "--captures is for one provider, and {} were found: name one",
                all.len()
            )));
        }
        (None, _) => {}
    }
    let (case, save_to, release) = (args.case.clone(), args.save.clone(), args.release.clone());
    let added = Vec::from_iter(args.real.then(|| real_check(release.clone())));
    let options = Options { added, case, save_to, release, writes_baseline: args.write_baseline, ..Options::default() };
    if args.real && providers.iter().all(|found| found.provider.adapter.is_none()) {
        return Err(Error::Input("--real is for an adapter. For a provider, `clausal drift` runs the real CLI".into()));
    }
    let is_offered = |check| !Check::AFTER_CLAUSES.contains(&check);
    let report = args.selection.run(working_dir, providers.clone(), options, is_offered)?;
    if args.write_baseline {
        write_baselines(&providers, &report, working_dir)?;
    }
    Ok(report)
}

fn real_check(release: Option<String>) -> Added {
    #[cfg(not(feature = "record"))]
    drop(release);
    let judge = move |job: &Job| match &job.provider.adapter {
        #[cfg(feature = "record")]
        Some(table) => crate::record::real::check::run(&job.found(), table, release.as_deref()),
        _ => Err(super::lacks_the_recorder("--real")),
    };
    let command = vec!["check".into(), "--real".into()];
    Added { rule: &real::RULE, applies: |job| job.provider.adapter.is_some(), judge: Arc::new(judge), command }
}

/// The entries of other providers stay, and so do those of a check that could not be made.
fn write_baselines(providers: &[Found], report: &Report, working_dir: &WorkingDir) -> Result<()> {
    let mut baselines = BTreeMap::new();
    for (Found { provider, registry }, ran) in providers.iter().zip(&report.providers) {
        let Baseline { providers: all, .. } =
            baselines.entry(&registry.root).or_insert_with(|| registry.baseline.clone());
        let is_unmade = |id: &str| {
            ran.checks.iter().any(|it| it.id == id && (it.blocked || it.lacking || it.status == Status::Error))
        };
        let own = all.entry(registry.baseline_name(provider)).or_default();
        own.retain(|code, _| is_unmade(baseline::check_of(code)) && Known::may_hold(code));
        for finding in ran.checks.iter().flat_map(|check| &check.findings).filter(|finding| finding.known) {
            own.entry(finding.code.into()).or_default().insert(finding.key().into());
        }
        all.retain(|name, codes| !codes.is_empty() && registry.has_provider(name));
    }
    for (root, baseline) in baselines {
        let (path, count) =
            (root.join(baseline::FILE), baseline.providers.values().flatten().map(|(_, keys)| keys.len()).sum());
        files::write_atomically(&path, baseline.render())?;
        console::tell(format!("Listed {} in {}.", counted(count, "finding"), working_dir.label(&path)));
    }
    Ok(())
}

fn recorded(args: &Args, file: &Path, working_dir: &WorkingDir) -> Result<Report> {
    let driver = contracts::find(args.contract.as_deref()).map_err(Error::Input)?;
    let contract = driver.contract();
    args.selection.require_known(&contract.clauses.iter().map(|rule| rule.id).collect::<Vec<_>>())?;
    let label = text::label(file, &working_dir.dir);
    let source = text::read(file, &label, working_dir.registry.config.limits.capture_bytes())?;
    let conversation = Conversation::parse(&source, &label)?;

    let mut checks = Vec::new();
    for rule in contract.clauses.iter().filter(|rule| args.selection.takes(rule.id)) {
        let mut verdict = driver.judge_recorded(rule, &conversation, &working_dir.registry)?;
        let replay = ["clausal", "check", "--recorded", &label, "--contract", contract.id, "--clause", rule.id];
        verdict.findings.iter_mut().for_each(|finding| finding.replay = shlex::try_join(replay).ok());
        checks.push(Outcome::of(rule.id, Ok(verdict), args.selection.strict));
    }
    if checks.iter().all(|check| check.status == Status::Skip) {
        let reason = checks.first().and_then(|check| check.reason.as_deref()).unwrap_or_default();
        return Err(Error::Input(format!(
            "{label} exercises no chosen clause of the {} contract: {reason}",
            contract.id
        )));
    }
    let name = file.file_stem().unwrap_or_default().to_string_lossy().into();
    let provider = ProviderOutcome { is_adapter: false, name, contract: contract.id.into(), path: ".".into(), checks };
    Ok(Report { providers: vec![provider], ..Report::default() })
}
