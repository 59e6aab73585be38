//! Systems without the facilities of Linux.

pub fn seal(_command: &mut std::process::Command, _memory_bytes: u64) {}

#[cfg(unix)]
pub fn become_supervisor(_is_confined: bool) {}

#[cfg(unix)]
pub fn die_with_parent() {}

#[cfg(unix)]
pub fn children() -> Vec<libc::pid_t> {
    Vec::new()
}
