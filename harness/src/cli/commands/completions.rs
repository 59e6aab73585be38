//! `clausal completions`.

use clap::CommandFactory;

use crate::cli::Cli;
use crate::sys::{Exit, Result, console};

/// Print a shell's completion script
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "clausal", &mut script);
    console::print_rendered(&String::from_utf8_lossy(&script));
    Ok(Exit::Passed)
}
