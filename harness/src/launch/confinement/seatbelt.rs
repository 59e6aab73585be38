//! The sandbox of macOS, through `sandbox-exec`. It refuses paths and ports, and can move none of them.
//!
//! In a profile the last rule that fits decides. Paths go in as parameters, so that none is read as a rule.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Mount;

/// What any program needs to start. The sandbox sees paths with their links followed, so `/etc` is `/private/etc`.
const TO_START: &str = r#"(version 1)
(deny default)
(allow process-exec file-map-executable file-read-metadata sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow process-info* signal (target same-sandbox))
(allow file-read* (literal "/") (subpath "/usr/lib") (subpath "/System/Library") (subpath "/System/Volumes/Preboot")
  (subpath "/private/var/db/dyld") (literal "/dev/urandom") (literal "/dev/random"))
"#;

/// The system's tools and runtimes.
const TO_RUN_TOOLS: &str = r#"(allow process-fork ipc-posix-sem ipc-posix-shm)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.bsd.dirhelper"))
(allow file-read* (subpath "/usr") (subpath "/bin") (subpath "/sbin") (subpath "/opt/homebrew") (subpath "/nix/store")
  (subpath "/Library/Developer") (subpath "/Library/Frameworks") (regex #"^/Applications/Xcode[^/]*\.app(/|$)")
  (subpath "/private/etc/ssl") (literal "/private/etc/hosts") (subpath "/private/var/db/timezone")
  (subpath "/private/var/select"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow system-socket (socket-domain AF_UNIX))
"#;

const NETWORK: &str = r#"(allow network* system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
"#;

pub fn sandbox_exec() -> Option<PathBuf> {
    which::which("/usr/bin/sandbox-exec").or_else(|_| which::which("sandbox-exec")).ok()
}

/// Starts `program` with nothing but its pipes.
pub fn sealed(sandbox_exec: &Path, program: &Path) -> Command {
    command(sandbox_exec, TO_START.into(), &[], program)
}

/// Starts `program` with these folders, outer ones first, and these ports of the loopback. `None` is all the network.
pub fn confined(sandbox_exec: &Path, mounts: &[Mount], ports: Option<&[u16]>, program: &Path) -> Command {
    let port = |port| {
        let address = format!(r#"ip "localhost:{port}""#);
        format!("(allow network-outbound (remote {address}))\n(allow network-bind network-inbound (local {address}))\n")
    };
    let network: String = ports.map_or(NETWORK.into(), |ports| ports.iter().map(port).collect());
    command(sandbox_exec, [TO_START, TO_RUN_TOOLS, &network].concat(), mounts, program)
}

fn command(sandbox_exec: &Path, mut profile: String, mounts: &[Mount], program: &Path) -> Command {
    let mut command = Command::new(sandbox_exec);
    for (number, mount) in mounts.iter().chain([&Mount::read(program)]).enumerate() {
        let (kind, path, rule) = match mount {
            Mount::Read { from, .. } => ("READ", from, "(allow file-read* AT)\n(deny file-write* AT)\n"),
            Mount::Write { from, .. } => ("WRITE", from, "(allow file-read* file-write* AT)\n"),
            Mount::Hide(at) => ("HIDE", at, "(deny file-read-data file-write* AT)\n"),
        };
        let Ok(path) = dunce::canonicalize(path) else { continue };
        let at = format!(r#"(subpath (param "{kind}_{number}"))"#);
        profile += &rule.replace("AT", &at);
        if !matches!(mount, Mount::Hide(_)) {
            profile += &format!("(allow network-outbound (remote unix-socket {at}))\n");
        }
        if matches!(mount, Mount::Write { .. }) {
            profile += &format!("(allow network-bind network-inbound (local unix-socket {at}))\n");
        }
        let mut parameter = OsString::from(format!("-D{kind}_{number}="));
        parameter.push(path);
        command.arg(parameter);
    }
    command.env_clear().args(["-p", &profile, "--"]).arg(program);
    command
}
