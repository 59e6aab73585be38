//! All that is particular to an operating system.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod not_linux;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
use linux as kernel;
#[cfg(not(target_os = "linux"))]
use not_linux as kernel;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

pub use self::kernel::{core_waits, seal};
