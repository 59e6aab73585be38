//! `clausal verify`, and its parts `coverage` and `rebuild`.

use super::selection::Selection;
use crate::registry::WorkingDir;
use crate::report::Output;
use crate::run::changes::Base;
use crate::run::{Check, Options};
use crate::sys::{Exit, Result};

/// Run the whole pull-request gate: contract, own tests, coverage, rebuild and index
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Check only what changed since this commit, under the clausal.toml that it has
    #[arg(long, value_name = "REF")]
    changed_since: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit> {
    verify(&args, |_| true)
}

pub fn coverage(args: Args) -> Result<Exit> {
    verify(&args, |check| check == Check::Coverage)
}

pub fn rebuild(args: Args) -> Result<Exit> {
    verify(&args, |check| check == Check::Rebuild)
}

fn verify(args: &Args, is_offered: fn(Check) -> bool) -> Result<Exit> {
    let Args { selection, changed_since, output } = args;
    let Some(reference) = changed_since else {
        let working_dir = WorkingDir::open()?;
        return output.emit(&selection.run(
            &working_dir,
            working_dir.providers(&selection.paths)?,
            Options::default(),
            is_offered,
        )?);
    };
    let (base, working_dir) = Base::open(reference)?;
    let (providers, note) = base.changed(working_dir.providers(&selection.paths)?, &working_dir.registry)?;
    let new_waivers = providers.iter().flat_map(|found| base.new_waivers(&found.provider)).collect();
    let mut report = selection.run(&working_dir, providers, Options::default(), is_offered)?;
    report.new_waivers = new_waivers;
    report.notes.push(note);
    output.emit(&report)
}
