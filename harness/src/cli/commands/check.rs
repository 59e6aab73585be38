//! `clausal check`.

use std::path::{Path, PathBuf};

use clausal_clauses::core::text;
use clausal_clauses::formats::conversation::Conversation;

use super::selection::Selection;
use crate::contracts;
use crate::registry::WorkingDir;
use crate::report::Output;
use crate::run::{Check, Options, Outcome, ProviderOutcome, Report, Status};
use crate::sys::{Error, Exit, Result};

/// Hold providers to their contract
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Replay the captures in this folder, and not the provider's own
    #[arg(long, value_name = "DIR")]
    captures: Option<PathBuf>,
    /// Replay only this case of the clause. A finding gives its name
    #[arg(long, value_name = "NAME", requires = "clauses", allow_hyphen_values = true)]
    case: Option<String>,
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
    let options = Options { case: args.case.clone(), save_to: args.save.clone(), ..Options::default() };
    args.selection.run(working_dir, providers, options, Check::is_of_contract)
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
    let provider = ProviderOutcome { name, contract: contract.id.into(), path: ".".into(), checks };
    Ok(Report { providers: vec![provider], ..Report::default() })
}
