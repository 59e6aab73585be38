//! Starting a provider that needs files and loopback: it may write only in a scratch folder.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::config::Limits;
use crate::error::{Error, IoContext, Result};
use crate::os::{self, Policy};
use crate::process;
use crate::provider::Program;

/// The command that starts `program` in its folder `dir`, with an empty environment.
pub fn command(program: &Program, dir: &Path, writable: &[&Path], limits: Limits) -> Result<Command> {
    let (executable, args) = match program {
        Program::Executable(path) => (path.clone(), &[][..]),
        Program::Command(words) => {
            let (name, args) = words.split_first().ok_or_else(|| Error::Input("`command` is empty".into()))?;
            (runtime(name, dir)?, args)
        }
        Program::Module { label, .. } => return Err(Error::Input(format!("{label} needs a `command` to start it"))),
    };
    let mut command = Command::new(&executable);
    process::empty_environment(&mut command).args(args).current_dir(dir);
    os::confine(&mut command, Policy::Scratch { writable, memory_bytes: limits.memory_bytes() })
        .cannot("confine", &executable)?;
    Ok(command)
}

/// Finds a program on `PATH`, or relative to `dir`.
pub fn runtime(name: &str, dir: &Path) -> Result<PathBuf> {
    which::which_in(name, std::env::var_os("PATH"), dir).map_err(|_| {
        let remedy = match name {
            "node" | "npm" | "npx" => "install Node 20 or later, such as with `apt-get install nodejs npm`".into(),
            _ => format!("install it, or put `{name}` on PATH"),
        };
        Error::NoRuntime(format!("`{name}` is not installed: {remedy}"))
    })
}
