//! The commands that clausal starts itself with, inside a recording.

use std::path::PathBuf;

use crate::record::thread;
use crate::sys::error::{Error, Exit, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(hide = true, name = thread::COMMAND)]
    ThreadServer { file: PathBuf, author: String },
}

pub fn run(command: Command) -> Result<Exit> {
    let Command::ThreadServer { file, author } = command;
    thread::serve(&file, &author).map(|()| Exit::Passed).map_err(|error| Error::Unable(error.to_string()))
}
