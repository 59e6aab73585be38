//! The commands that clausal starts itself with, inside a recording.

use std::path::PathBuf;

use crate::error::{Error, Exit, Result};
use crate::record::thread;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(hide = true, name = thread::COMMAND)]
    ThreadServer { file: PathBuf, author: String },
    #[cfg(unix)]
    #[command(hide = true)]
    Bridge { report: String, name: String, program: PathBuf, args: Vec<std::ffi::OsString> },
}

pub fn run(command: Command) -> Result<Exit> {
    let served = match command {
        Command::ThreadServer { file, author } => thread::serve(file, author),
        #[cfg(unix)]
        Command::Bridge { report, name, program, args } => crate::record::bridge::run(&report, &name, &program, &args),
    };
    served.map(|()| Exit::Held).map_err(|error| Error::Unable(error.to_string()))
}
