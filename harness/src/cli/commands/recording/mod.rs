//! The commands that record a real CLI.

mod capture;
mod drift;
mod hidden_commands;
mod scrub;
mod session;
mod turn;
mod warnings;

use crate::sys::error::{Exit, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    Capture(capture::Args),
    Scrub(scrub::Args),
    Turn(turn::Args),
    Drift(drift::Args),
    #[command(flatten)]
    Inside(hidden_commands::Command),
}

pub fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Capture(args) => capture::run(args),
        Command::Scrub(args) => scrub::run(args),
        Command::Turn(args) => turn::run(args),
        Command::Drift(args) => drift::run(args),
        Command::Inside(command) => hidden_commands::run(command),
    }
}
