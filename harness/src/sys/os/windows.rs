//! Process trees on Windows.

use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

pub use uds_windows::{UnixListener, UnixStream};

/// The variables without which no program starts.
pub const SYSTEM_VARIABLES: &[&str] = &["SystemRoot", "SystemDrive", "PATHEXT", "TEMP", "TMP"];

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

pub fn own_group(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

pub fn kill_group(leader: u32) {
    let mut taskkill = Command::new("taskkill");
    let _gone_already =
        taskkill.args(["/T", "/F", "/PID", &leader.to_string()]).stdout(Stdio::null()).stderr(Stdio::null()).status();
}

/// Windows has none.
pub enum Supervisor {}

impl Supervisor {
    pub fn stop(&self) {}

    pub fn ask_to_end(&self) {}

    pub fn status(&self) -> Option<std::process::ExitStatus> {
        None
    }
}

pub fn descriptors() -> u64 {
    u64::MAX
}

pub fn size_limit_below(_bytes: u64) -> Option<&'static str> {
    None
}

pub fn is_a_shortage(_error: &std::io::Error) -> bool {
    false
}

pub fn exit_3_on_abort() {}

/// Windows has no such signal.
pub fn ignore_sigterm() {}

/// What `TerminateProcess` usually leaves.
pub fn die_of_sigkill() -> ! {
    std::process::exit(1)
}

pub fn shell_code(status: std::process::ExitStatus) -> u8 {
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(1)
}

pub fn close_stdin() {}

/// It returns only if the program does not start.
pub fn become_program(command: &mut Command) -> std::io::Error {
    command.status().map_or_else(|error| error, |status| std::process::exit(status.code().unwrap_or(1)))
}

pub fn stdin_is_ready(_patience: std::time::Duration) -> bool {
    true
}

pub fn unread_stdout() -> usize {
    0
}

pub fn truncate_through_reading(_file: &Path) -> bool {
    false
}

pub fn link(target: &Path, link: &Path) -> std::io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if target.is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
}

/// Windows has no permission bits.
pub fn mode(_: &Path) -> Option<u32> {
    None
}

#[cfg(feature = "record")]
pub fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}
