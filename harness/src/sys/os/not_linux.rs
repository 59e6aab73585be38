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

pub fn core_waits(_process: u32) -> std::collections::BTreeMap<u32, std::time::Duration> {
    std::collections::BTreeMap::new()
}
