//! The commands that start a real CLI.

mod capture;
mod capture_release;
mod drift;
mod run;
mod scrub;
mod session;
mod turn;
mod warnings;

use std::path::PathBuf;
use std::process::ExitCode;

use crate::record::thread;
use crate::sys::{Exit, IoContext, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    Capture(capture::Args),
    CaptureRelease(capture_release::Args),
    Scrub(scrub::Args),
    Turn(turn::Args),
    Drift(drift::Args),
    Run(run::Args),
    /// What a recorded CLI starts as its MCP server
    #[command(hide = true, name = thread::COMMAND)]
    ThreadServer {
        file: PathBuf,
        author: String,
    },
}

pub fn run(command: Command) -> Result<ExitCode> {
    let exit = match command {
        Command::Capture(args) => capture::run(args),
        Command::CaptureRelease(args) => capture_release::run(args),
        Command::Scrub(args) => scrub::run(args),
        Command::Turn(args) => turn::run(args),
        Command::Drift(args) => drift::run(args),
        Command::Run(args) => return run::run(args),
        Command::ThreadServer { file, author } => {
            thread::serve(&file, &author).map(|()| Exit::Passed).cannot("serve", &file)
        }
    };
    exit.map(|exit| ExitCode::from(exit as u8))
}
