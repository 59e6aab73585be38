//! All that is particular to an operating system. Only Linux has been tested.

use std::path::Path;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod no_sandbox;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub use linux::{confine, kill_by_home, sandbox_gap, unconfined_part};
#[cfg(not(target_os = "linux"))]
pub use no_sandbox::{confine, kill_by_home, sandbox_gap, unconfined_part};
#[cfg(all(unix, feature = "record"))]
pub use unix::host_name;
#[cfg(unix)]
pub use unix::{SYSTEM_VARIABLES, kill_group, link, mode, own_group, set_umask};
#[cfg(all(windows, feature = "record"))]
pub use windows::host_name;
#[cfg(windows)]
pub use windows::{SYSTEM_VARIABLES, kill_group, link, mode, own_group, set_umask};

/// What a provider's process may do.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a sandbox"))]
pub enum Policy<'a> {
    /// No files, network, threads or child processes. The command's program must be an absolute path.
    Sealed { memory_bytes: u64 },
    /// Anything but writing outside these folders.
    Scratch { writable: &'a [&'a Path], memory_bytes: u64 },
}
