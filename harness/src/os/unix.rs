//! Process groups on Unix.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

/// The variables without which no program starts.
pub const SYSTEM_VARIABLES: &[&str] = &[];

pub fn own_group(command: &mut Command) {
    command.process_group(0);
}

pub fn kill_group(leader: u32) {
    // SAFETY: a system call with no pointers.
    unsafe { libc::killpg(leader as libc::pid_t, libc::SIGKILL) };
}

pub fn set_umask(command: &mut Command, mask: u16) {
    // SAFETY: `umask` is async-signal-safe.
    unsafe {
        command.pre_exec(move || {
            libc::umask(libc::mode_t::from(mask));
            Ok(())
        })
    };
}

pub fn link(target: &Path, link: &Path) -> std::io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// A file's permission bits.
pub fn mode(path: &Path) -> Option<u32> {
    Some(std::os::unix::fs::MetadataExt::mode(&path.metadata().ok()?) & 0o777)
}

#[cfg(feature = "record")]
pub fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: the length is that of the buffer.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}
