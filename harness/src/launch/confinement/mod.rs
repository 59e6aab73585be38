//! What a confined program sees: the system's programs, the folders that are named, and no network.

mod bubblewrap;
pub mod seatbelt;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Names inside are the same on every machine, and so are the captures that hold them.
pub const HOME: &str = "/home/user";
pub const CLAUSAL: &str = "/clausal/bin/clausal";
pub const USER: &str = "user";
pub const HOST: &str = "host";

const SYSTEM: &[&str] =
    &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew"];

#[derive(Clone, Debug)]
pub enum Mount {
    /// Passed over where `from` does not exist.
    Read {
        from: PathBuf,
        at: PathBuf,
    },
    Write {
        from: PathBuf,
        at: PathBuf,
    },
    /// An empty folder that cannot be written.
    Hide(PathBuf),
}

impl Mount {
    pub fn read(path: impl Into<PathBuf>) -> Self {
        let at = path.into();
        Self::Read { from: at.clone(), at }
    }

    pub fn write(path: impl Into<PathBuf>) -> Self {
        let at = path.into();
        Self::Write { from: at.clone(), at }
    }

    fn at(&self) -> &Path {
        let (Self::Read { at, .. } | Self::Write { at, .. } | Self::Hide(at)) = self;
        at
    }

    fn real(&self) -> &Path {
        let (Self::Read { from, .. } | Self::Write { from, .. } | Self::Hide(from)) = self;
        from
    }
}

pub fn is_of_the_system(path: &Path) -> bool {
    SYSTEM.iter().any(|system| path.starts_with(system))
}

/// A program that confines, by its path.
#[derive(Clone, Debug)]
pub enum Tool {
    Bubblewrap(PathBuf),
    Seatbelt(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Confinement {
    tool: Tool,
    pub mounts: Vec<Mount>,
    pub shares_network: bool,
}

impl Confinement {
    pub(super) fn new(tool: Tool) -> Self {
        Self { tool, mounts: Vec::new(), shares_network: false }
    }

    /// Whether it has its own paths, process ids and loopback. If not, each folder is seen where it really lies.
    pub fn has_namespaces(&self) -> bool {
        matches!(self.tool, Tool::Bubblewrap(_))
    }

    /// The command that starts this program inside. With no namespaces, `ports` are all that it reaches.
    pub(super) fn command(&self, dir: Option<&Path>, ports: &[u16]) -> io::Result<Command> {
        match &self.tool {
            Tool::Bubblewrap(tool) => bubblewrap::command(tool, &self.mounts, self.shares_network, dir),
            Tool::Seatbelt(tool) => {
                let mut mounts: Vec<_> = self.mounts.clone();
                mounts.sort_by_key(|mount| mount.real().components().count());
                let ports = Some(ports).filter(|_| !self.shares_network);
                Ok(seatbelt::confined(tool, &mounts, ports, &std::env::current_exe()?))
            }
        }
    }

    /// What to call a path inside, given the name that it would have with namespaces.
    pub(super) fn name_of(&self, path: &OsStr) -> OsString {
        let is_moved = |mount: &Mount| mount.real() != mount.at();
        let is_real = self.mounts.iter().any(|mount| is_moved(mount) && Path::new(path).starts_with(mount.real()));
        let holders =
            self.mounts.iter().filter_map(|mount| Some((mount, Path::new(path).strip_prefix(mount.at()).ok()?)));
        match holders.min_by_key(|(_, rest)| rest.components().count()) {
            Some((mount, rest)) if !self.has_namespaces() && !is_real && is_moved(mount) => {
                mount.real().join(rest).components().collect::<PathBuf>().into()
            }
            _ => path.into(),
        }
    }
}
