//! Every way to start a provider's code: sealed, or through a [`Launch`], confined.
//!
//! A supervisor stands between clausal and the program, inside the confinement if there is one.

mod access;
pub mod adapter;
#[cfg_attr(windows, allow(dead_code, reason = "nothing confines there"))]
mod confinement;
mod consent;
mod install;
pub mod js;
pub mod probe;
pub mod sealed;
#[cfg(unix)]
pub mod supervisor;

pub use self::install::Install;
use std::ffi::OsStr;
use std::io;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use clausal_clauses::agent_cli::subject::Subject;

pub use self::access::Access;
pub use self::confinement::{CLAUSAL, Confinement, HOME, HOST, Mount, USER};
pub use self::consent::{Consent, confinement, confinement_if_possible, require_a_seal};
use crate::registry::{Limits, Program};
use crate::sys::process::{self, Finished, Group};
use crate::sys::{IoContext, Result};

#[cfg_attr(windows, allow(dead_code, reason = "only a supervisor reads some fields"))]
pub struct Launch {
    /// The program, its arguments and its folder. It gets no variable but those set here.
    pub command: Command,
    /// What the program takes itself to be called.
    pub name: Option<PathBuf>,
    pub umask: Option<u16>,
    pub memory_bytes: Option<u64>,
    pub confinement: Option<Confinement>,
    /// Where clausal listens for it: inside, if it has a loopback of its own.
    pub ports: Vec<u16>,
    /// How many process ids to pass over. In confinement, every run would otherwise have the same one.
    pub skipped_ids: u8,
}

pub struct Started {
    pub group: Group,
    /// For [`Launch::ports`], on each address of `localhost`.
    pub listeners: Vec<TcpListener>,
}

impl Launch {
    pub fn new(program: impl AsRef<OsStr>, confinement: Option<Confinement>) -> Self {
        let mut command = Command::new(program);
        process::empty_environment(&mut command);
        Self { command, name: None, umask: None, memory_bytes: None, confinement, ports: Vec::new(), skipped_ids: 0 }
    }

    pub fn program(&self) -> &Path {
        Path::new(self.command.get_program())
    }

    pub fn has_namespaces(&self) -> bool {
        self.confinement.as_ref().is_some_and(Confinement::has_namespaces)
    }

    #[cfg(unix)]
    fn has_own_loopback(&self) -> bool {
        self.confinement.as_ref().is_some_and(|it| it.has_namespaces() && !it.shares_network)
    }

    /// With no confinement, every path is as it is on this machine.
    pub fn mount(&mut self, mounts: impl IntoIterator<Item = Mount>) {
        if let Some(confinement) = &mut self.confinement {
            confinement.mounts.extend(mounts);
        }
    }

    /// With stdin, stdout and stderr.
    pub fn spawn(mut self, streams: [Stdio; 3]) -> io::Result<Started> {
        // A unit test's executable cannot be started as a supervisor.
        #[cfg(unix)]
        if !cfg!(test) {
            return supervisor::start(&self, streams);
        }
        let [stdin, stdout, stderr] = streams;
        let group = Group::spawn(self.command.stdin(stdin).stdout(stdout).stderr(stderr))?;
        Ok(Started { group, listeners: Vec::new() })
    }

    /// Runs it to its end with no stdin.
    pub fn run(self, timeout: Duration) -> Result<Finished> {
        let program = self.program().to_owned();
        let started = self.spawn([Stdio::null(), Stdio::piped(), Stdio::piped()]);
        started.and_then(|started| started.group.finish(timeout)).cannot("start", &program)
    }
}

/// A provider of any kind that drives an agent CLI, as its clauses and the recorder see it. It starts at the first call.
pub fn subject(program: &Program, limits: Limits) -> Box<dyn Subject> {
    Box::new(sealed::SealedProvider::new(program.clone(), limits))
}

/// A `PATH` of these folders, and then the system's.
pub fn search_path<'a>(folders: impl IntoIterator<Item = &'a Path>) -> std::ffi::OsString {
    let mut all: Vec<&Path> = Vec::new();
    for folder in folders.into_iter().chain(["/usr/local/bin", "/usr/bin", "/bin"].map(Path::new)) {
        all.extend((!all.contains(&folder)).then_some(folder));
    }
    std::env::join_paths(all).unwrap_or_default()
}

/// A `PATH` on which `program` is found only in `except`. A folder that has it too is replaced by one in `scratch`,
/// with links to its other programs.
pub fn path_without(program: &str, path: &OsStr, except: Option<&Path>, scratch: &Path) -> std::ffi::OsString {
    let names = ["", "exe", "cmd", "bat", "ps1"].map(|ending| Path::new(program).with_added_extension(ending));
    let names = &names[..if cfg!(windows) { names.len() } else { 1 }];
    let folders = std::env::split_paths(path).enumerate().map(|(number, folder)| {
        if Some(&*folder) == except || names.iter().all(|name| folder.join(name).symlink_metadata().is_err()) {
            return folder;
        }
        let links = scratch.join(number.to_string());
        let _made_before = std::fs::create_dir(&links);
        for entry in
            folder.read_dir().into_iter().flatten().flatten().filter(|it| !names.contains(&it.file_name().into()))
        {
            let _made_before = crate::sys::os::link(&entry.path(), &links.join(entry.file_name()));
        }
        links
    });
    std::env::join_paths(folders).unwrap_or_default()
}
