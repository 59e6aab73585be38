//! `clausal matrix`.

use std::path::PathBuf;

use crate::checks::index;
use crate::registry::WorkingDir;
use crate::report::Output;
use crate::run::{Job, Options, Report, matrix};
use crate::sys::console::Progress;
use crate::sys::{Exit, Result};

/// Show on which releases of its CLI each provider passes
#[derive(clap::Args)]
pub struct Args {
    /// A provider's name or folder, or a folder of providers [default: all]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit> {
    let (mut report, progress) = (Report::default(), Progress::start("checking"));
    for found in WorkingDir::open()?.providers(&args.paths)? {
        let is_wanted = !args.paths.is_empty() || found.provider.meta.as_ref().ok().is_none_or(index::is_listable);
        let job = Job::new(found, &Options::default());
        progress.set(&job.provider.name);
        match matrix::row(&job) {
            Ok(row) => report.matrix.push(row),
            Err(why) if is_wanted => report.notes.push(format!("{} has no row, as {why}", job.provider.name)),
            Err(_) => {}
        }
    }
    drop(progress);
    args.output.emit(&report)
}
