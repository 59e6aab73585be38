//! `clausal scrub`.

use std::path::PathBuf;

use crate::record::redact::Redactor;
use crate::record::store::{self, Store};
use crate::registry::WorkingDir;
use crate::sys::{Error, Exit, Result, console};

/// Take secrets and personal paths out of saved captures
#[derive(clap::Args)]
pub struct Args {
    /// Providers, by name or folder, or folders of captures [default: all]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Redact the captures in this folder instead
    #[arg(long, value_name = "DIR", conflicts_with = "paths")]
    captures: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Exit> {
    let working_dir = WorkingDir::open()?;
    let folders = match args.captures {
        Some(folder) => vec![working_dir.dir.join(folder)],
        None => folders(&working_dir, &args.paths)?,
    };
    let limits = working_dir.registry.config.limits.captures();
    let redactor = Redactor::of_this_machine(None);
    let (mut seen, mut redacted, mut exit) = (0, 0, Exit::Passed);
    for folder in &folders {
        let (captures, changed) = Store { dir: folder.clone(), limits }.scrub(&working_dir.label(folder), &redactor)?;
        for problem in &captures.problems {
            console::tell(format!("error: {problem}, so it was not redacted"));
            exit = Exit::InputWrong;
        }
        seen += captures.all.len() + captures.side_files.len();
        redacted += changed.len();
        changed.iter().for_each(|name| console::say(format!("redacted {name}")));
    }
    match (seen, redacted) {
        (0, _) if exit == Exit::Passed => {
            let looked: Vec<_> = folders.iter().map(|folder| working_dir.label(folder)).collect();
            return Err(Error::Input(format!("found no capture in {}", looked.join(", "))));
        }
        (_, 0) => console::say(format!("Found nothing to redact in {seen} captures.")),
        _ => console::say(format!("Redacted {redacted} of {seen} captures. A key that was committed must be revoked.")),
    }
    Ok(exit)
}

fn folders(working_dir: &WorkingDir, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let (own, providers): (Vec<_>, Vec<_>) =
        paths.iter().cloned().partition(|path| store::holds_captures(&working_dir.dir.join(path)));
    let providers =
        if providers.is_empty() && !own.is_empty() { Vec::new() } else { working_dir.providers(&providers)? };
    let of_providers = providers.into_iter().map(|found| found.provider.captures);
    Ok(own.iter().map(|path| working_dir.dir.join(path)).chain(of_providers).collect())
}
