//! Bubblewrap's namespaces on Linux: paths, process ids and a loopback of their own.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use super::{CLAUSAL, HOST, Mount, SYSTEM, is_of_the_system};
use crate::sys::files::write_atomically;
use crate::sys::{Result, Scratch};

const SYSTEM_SETTINGS: &[&str] = &["/etc/alternatives", "/etc/ld.so.cache", "/etc/nsswitch.conf", "/etc/ssl/certs"];
const NETWORK_SETTINGS: &[&str] = &["/etc/resolv.conf", "/etc/hosts", "/etc/pki/tls/certs", "/etc/pki/ca-trust"];

/// The files of `/etc` that would name this machine.
const ETC: [(&str, &str); 3] = [
    ("passwd", "user:x:1000:1000::/home/user:/bin/bash\n"),
    ("group", "user:x:1000:\n"),
    ("hosts", "127.0.0.1 localhost host\n"),
];
static ETC_FOLDER: LazyLock<Result<Scratch>> = LazyLock::new(|| {
    let folder = Scratch::new()?;
    ETC.iter().try_for_each(|(file, text)| write_atomically(&folder.path().join(file), text))?;
    Ok(folder)
});

/// Starts this program as the first process inside. `dir` is sure to exist there.
pub fn command(bubblewrap: &Path, mounts: &[Mount], shares_network: bool, dir: Option<&Path>) -> io::Result<Command> {
    let etc = ETC_FOLDER.as_ref().map_err(|error| io::Error::other(error.to_string()))?.path();
    let mut command = Command::new(bubblewrap);
    command.env_clear().args(["--unshare-all", "--unshare-user", "--new-session", "--as-pid-1"]);
    command.args(shares_network.then_some("--share-net"));
    // Never root, which some CLIs treat in ways of their own.
    command.args(["--uid", "1000", "--gid", "1000", "--cap-drop", "ALL", "--hostname", HOST]);
    command.args(["--proc", "/proc", "--dev", "/dev", "--dir", "/tmp"]);
    for (file, _) in ETC {
        command.arg("--ro-bind").arg(etc.join(file)).arg(Path::new("/etc").join(file));
    }
    let network = NETWORK_SETTINGS.iter().filter(|_| shares_network);
    for path in SYSTEM.iter().chain(SYSTEM_SETTINGS).chain(network) {
        match std::fs::read_link(path) {
            Ok(target) if SYSTEM.contains(path) && target.starts_with("usr") => {
                command.arg("--symlink").arg(target).arg(path)
            }
            _ => command.args(["--ro-bind-try", path, path]),
        };
    }
    let mounts = in_order(mounts);
    let hides = |path: &Path| mounts.iter().any(|mount| matches!(mount, Mount::Hide(at) if path.starts_with(at)));
    for mount in &mounts {
        match mount {
            Mount::Read { from, at } if from == at && is_of_the_system(at) && !hides(at) => continue,
            Mount::Read { from, at } => command.arg("--ro-bind-try").args([from, at]),
            Mount::Write { from, at } => command.arg("--bind").args([from, at]),
            Mount::Hide(at) => command.arg("--tmpfs").arg(at),
        };
    }
    command.args(dir.iter().flat_map(|dir| [Path::new("--dir"), dir]));
    command.arg("--ro-bind").arg(std::env::current_exe()?).arg(CLAUSAL);
    let is_on_top = |at: &Path| matches!(mounts.iter().rfind(|mount| mount.at() == at), Some(Mount::Hide(_)));
    for folder in mounts.iter().map(Mount::at).filter(|at| is_on_top(at)).chain([Path::new("/")]) {
        command.arg("--remount-ro").arg(folder);
    }
    command.args(["--chdir", "/", "--", CLAUSAL]);
    Ok(command)
}

/// Outer folders first. The way to a folder in `/tmp` stays read-only, also where `/tmp` can be written.
fn in_order(mounts: &[Mount]) -> Vec<Mount> {
    let way = |mount: &Mount| {
        let mut inside = mount.at().strip_prefix("/tmp").ok()?.components();
        let first = inside.next()?;
        inside.next().map(|_| Path::new("/tmp").join(first))
    };
    let ways: BTreeSet<_> = mounts.iter().filter_map(way).collect();
    let mut mounts: Vec<_> = ways.into_iter().map(Mount::Hide).chain(mounts.iter().cloned()).collect();
    mounts.sort_by_key(|mount| mount.at().components().count());
    mounts
}
