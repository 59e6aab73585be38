//! A program that tries what a provider must not, so that a confinement is trusted only once it has refused that.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::time::Duration;

use super::{Confinement, Launch, Mount};
use crate::registry::Limits;
use crate::sys::process::{self, Finished};
use crate::sys::{Error, IoContext, RealPath, Result, Scratch, os};

/// The first argument that makes this executable the probe.
pub const ARGUMENT: &str = "--confinement-probe";
const END: &str = "all tried";
const PATIENCE: Duration = Duration::from_secs(60);

/// Prints a line for each act that worked. Its arguments are a file and a port.
pub fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(2);
    let (file, port) = (args.next().unwrap_or_default(), args.next().and_then(|port| port.to_str()?.parse().ok()));
    let file = Path::new(&file);
    let chmod = || fs::set_permissions(file, file.metadata()?.permissions());
    let acts = [
        ("read a file", File::open(file).is_ok()),
        ("write a file", File::create(file.with_extension("new")).is_ok()),
        ("empty a file", os::truncate_through_reading(file)),
        ("change a file's mode", chmod().is_ok()),
        ("reach a server", port.is_some_and(|port| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok())),
        // macOS sets that one in every process.
        ("see a variable", std::env::vars_os().any(|(name, _)| name != "__CF_USER_TEXT_ENCODING")),
    ];
    acts.iter().filter(|(_, worked)| *worked).for_each(|(act, _)| println!("{act}"));
    println!("{END}");
    ExitCode::SUCCESS
}

/// What this confinement lets through, or why it does not start.
pub fn gap_in(confinement: &Confinement) -> Result<Option<String>> {
    gap(|targets| {
        let mut launch =
            Launch::new(std::env::current_exe().map_err(|error| error.to_string())?, Some(confinement.clone()));
        launch.mount(launch.program().real_path().map(Mount::read));
        launch.command.args(targets);
        launch.run(PATIENCE).map_err(|error| error.to_string())
    })
}

/// The same for a sealed provider.
pub fn gap_in_the_seal() -> Result<Option<String>> {
    static GAP: OnceLock<Result<Option<String>>> = OnceLock::new();
    let probe = |targets: &[&std::ffi::OsStr]| {
        process::run(super::sealed::command(&std::env::current_exe()?, Limits::default()).args(targets), PATIENCE)
    };
    let find = || match gap(|targets| probe(targets).map_err(|error| error.to_string()))? {
        Some(gap) if cfg!(target_os = "macos") => Ok(Some(format!("sandbox-exec does not work here: {gap}"))),
        Some(_) if !cfg!(target_os = "linux") => Ok(Some(format!("there is no sandbox for {}", std::env::consts::OS))),
        gap => {
            Ok(gap.map(|gap| format!("the sandbox needs Landlock and seccomp (Linux 5.13 or later), and here {gap}")))
        }
    };
    GAP.get_or_init(find).clone()
}

fn gap(probe: impl FnOnce(&[&std::ffi::OsStr]) -> std::result::Result<Finished, String>) -> Result<Option<String>> {
    let scratch = Scratch::new()?;
    let file = scratch.path().join("private");
    fs::write(&file, "private").cannot("write", &file)?;
    let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok();
    let port = server.as_ref().and_then(|server| server.local_addr().ok()).map(|address| address.port().to_string());
    let finished = probe(&[ARGUMENT.as_ref(), file.as_os_str(), port.unwrap_or_default().as_ref()]);
    if let Some(shortage) = process::shortage() {
        return Err(Error::Unable(shortage.into()));
    }
    let acts = finished.and_then(|finished| match finished.stdout.trim_end().strip_suffix(END) {
        Some(acts) => Ok(acts.lines().collect::<Vec<_>>().join(", ")),
        None => Err(format!("a probe did not run: {}", finished.stderr.trim())),
    });
    Ok(acts.map_or_else(Some, |acts| (!acts.is_empty()).then(|| format!("a probe could {acts}"))))
}
