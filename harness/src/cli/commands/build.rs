//! `clausal build`.

use std::path::PathBuf;

use clausal_clauses::core::Verdict;

use crate::build::lock::{self, Lock};
use crate::checks::gate::{self, Admitted};
use crate::checks::rebuild;
use crate::registry::{MODULE_FILE, Program, WorkingDir};
use crate::report::Output;
use crate::run::{Check, Job, Options, Outcome, Report};
use crate::sys::{Error, Exit, IoContext, Result, files};

const ID: &str = "build";

/// Build providers, and update their provider.lock, provider.mjs or dist/
#[derive(clap::Args)]
pub struct Args {
    /// A provider's name or folder, or a folder of providers [default: all]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit> {
    let working_dir = WorkingDir::open()?;
    let jobs = working_dir.providers(&args.paths)?.into_iter().map(|found| Job::new(found, &Options::default()));
    let providers = jobs.map(|job| job.outcome(&working_dir, vec![build(&job)])).collect();
    args.output.emit(&Report { providers, ..Report::default() })
}

fn build(job: &Job) -> Outcome {
    let verdict = match job.provider.has_module_sources() && job.contract().is_some() {
        true => write_module(job),
        false => match job.admitted() {
            Ok(Ok(_)) if job.provider.builds_dist() => write_dist(job),
            Ok(Ok(_)) if job.provider.runs_dist() => Ok(Verdict::skip(rebuild::NO_BUILD)),
            Ok(Ok(admitted)) => write_lock(job, admitted),
            _ => return job.run(Check::Gate),
        },
    };
    Outcome::of(
        ID,
        verdict.map_err(|error| if let Error::NoRuntime(why) = error { Error::Unable(why) } else { error }),
        false,
    )
}

fn write_lock(job: &Job, admitted: &Admitted) -> Result<Verdict> {
    let Admitted { program: Program::Executable(path), package: Some(package) } = admitted else {
        return Ok(Verdict::default().note("it runs from its sources, so nothing is built"));
    };
    let built = std::fs::read(path).cannot("read", path)?;
    Ok(told(lock::FILE, Lock::update(&job.provider.dir, package, &built)?))
}

fn write_module(job: &Job) -> Result<Verdict> {
    let built = match rebuild::build_module(&job.provider, &job.registry)? {
        Ok(built) => built,
        Err(findings) => return Ok(Verdict::of(findings)),
    };
    let path = job.provider.dir.join(MODULE_FILE);
    let is_new = !std::fs::read(&path).is_ok_and(|present| present == built);
    if is_new {
        files::write_atomically(&path, &built)?;
    }
    Ok(Verdict { findings: gate::module(&String::from_utf8_lossy(&built), MODULE_FILE)?, ..told(MODULE_FILE, is_new) })
}

fn write_dist(job: &Job) -> Result<Verdict> {
    let built = match rebuild::dist::build(&job.provider, &job.registry)? {
        Ok(built) => built,
        Err(findings) => return Ok(Verdict::of(findings)),
    };
    let is_new = rebuild::dist::difference(&built, &job.provider, &job.registry)?.is_some();
    if is_new {
        rebuild::dist::write(&built, &job.provider)?;
    }
    Ok(told("dist/", is_new))
}

fn told(file: &str, is_new: bool) -> Verdict {
    Verdict::default().note(if is_new { format!("wrote {file}") } else { format!("{file} is current") })
}
