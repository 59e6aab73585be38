//! The bubblewrap sandbox of a scripted run: no files of the person's, and loopback as the only network.
//!
//! The model stays outside. Inside, [`super::bridge`] passes one loopback port to the model's socket.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use clausal_kit::Invocation;

use super::install::Install;
use super::runner::{Ended, Launcher};
use crate::error::{Error, Result};
use crate::process;

/// Paths inside are the same on every machine, and so are the captures that name them.
pub const HOME: &str = "/home/user";
pub const CLAUSAL: &str = "/clausal/bin/clausal";
/// What the two sides share: the model's socket, the thread, and how each run ended.
pub const EXCHANGE: &str = "/clausal/run";
pub const SOCKET: &str = "model.sock";
pub const PORT: u16 = 8317;
pub const USER: &str = "user";
pub const HOST: &str = "host";

const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store"];
const SYSTEM_SETTINGS: &[&str] = &["/etc/alternatives", "/etc/ld.so.cache", "/etc/nsswitch.conf", "/etc/ssl/certs"];
const ISOLATION: &[&str] = &["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"];

/// The files of `/etc` that would name this machine, as the sandbox has them.
pub const ETC: [(&str, &str); 3] = [
    ("passwd", "user:x:1000:1000::/home/user:/bin/bash\n"),
    ("group", "user:x:1000:\n"),
    ("hosts", "127.0.0.1 localhost host\n"),
];

/// A working bubblewrap.
pub struct Bubblewrap {
    program: PathBuf,
    /// Further folders to show, read-only.
    mounts: Vec<PathBuf>,
}

impl Bubblewrap {
    pub fn find(mounts: Vec<PathBuf>) -> Result<Self> {
        let refuse = |why: String| {
            Error::Unable(format!(
                "a scripted run must be confined, as it executes the provider's arguments and record.toml, but {why}\n  \
                 help: on Linux install bubblewrap; or, if you trust this provider, pass --unconfined"
            ))
        };
        let program = which::which("bwrap").map_err(|_| refuse("bubblewrap (`bwrap`) is not on PATH".into()))?;
        let sandbox = Self { program, mounts };
        match process::run(sandbox.command().args(["--", "/bin/sh", "-c", ":"]), Duration::from_secs(60)) {
            Ok(trial) if trial.succeeded() => Ok(sandbox),
            Ok(trial) => Err(refuse(format!("bubblewrap does not work here: {}", trial.stderr.trim()))),
            Err(error) => Err(refuse(format!("bubblewrap does not start: {error}"))),
        }
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        // Never root, which some CLIs treat in ways of their own.
        command.env_clear().args(ISOLATION).args(["--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"]);
        command.args(["--hostname", HOST, "--proc", "/proc", "--dev", "/dev"]);
        for path in SYSTEM.iter().chain(SYSTEM_SETTINGS) {
            match std::fs::read_link(path) {
                Ok(target) if SYSTEM.contains(path) && target.starts_with("usr") => {
                    command.arg("--symlink").arg(target).arg(path)
                }
                _ => command.args(["--ro-bind-try", path, path]),
            };
        }
        command
    }
}

/// The CLI in a sandbox over a folder that holds `home`, `tmp`, `etc` and `run`.
pub struct Confined<'a> {
    pub bubblewrap: &'a Bubblewrap,
    pub install: &'a Install,
    pub clausal: &'a Path,
    pub folder: &'a Path,
    pub workspace: &'a Path,
    pub env: &'a [(String, String)],
}

impl Launcher for Confined<'_> {
    fn launch(&self, invocation: &Invocation, run: &mut dyn FnMut(Command) -> Ended) -> Ended {
        static RUNS: AtomicUsize = AtomicUsize::new(0);
        let report = format!("exit-{}", RUNS.fetch_add(1, Ordering::Relaxed));
        let mut command = self.bubblewrap.command();
        for (outside, inside) in [("home", HOME), ("tmp", "/tmp"), ("run", EXCHANGE)] {
            command.arg("--bind").arg(self.folder.join(outside)).arg(inside);
        }
        for (file, _) in ETC {
            command.arg("--ro-bind").arg(self.folder.join("etc").join(file)).arg(Path::new("/etc").join(file));
        }
        let needs = self.install.needs();
        for path in needs.iter().chain(&self.bubblewrap.mounts) {
            if !SYSTEM.iter().any(|system| path.starts_with(system)) {
                command.arg("--ro-bind-try").arg(path).arg(path);
            }
        }
        command.arg("--ro-bind").arg(self.clausal).arg(CLAUSAL).arg("--chdir").arg(self.workspace);
        // As arguments, so that none of them acts on bubblewrap itself.
        for (name, value) in self.env.iter().map(|(name, value)| (name, value)).chain(&invocation.env) {
            command.args(["--setenv", name, value]);
        }
        command.args(["--", CLAUSAL, "bridge", "--", &report, &self.install.binary]);
        command.arg(&self.install.target).args(&invocation.args);

        let mut ended = run(command);
        // Bubblewrap turns a signal into a code above 128, which some CLIs also exit with.
        if ended.exit.is_ok() {
            let reported = read_left_file(&self.folder.join("run").join(report));
            let exit = reported.and_then(|text| serde_json::from_str(&text).ok());
            ended.exit = exit.unwrap_or_else(|| Err("could not be started in the sandbox".into()));
        }
        ended
    }
}

/// Reads a file that a sandbox left. A link there could lead to any file of the person's.
pub fn read_left_file(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
    clausal_clauses::text::read(path, "", clausal_clauses::text::SETTINGS_LIMIT).ok()
}
