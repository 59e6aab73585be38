//! Systems for which there is no sandbox.

use std::io;
use std::process::Command;

pub fn sandbox_gap() -> Option<String> {
    Some(format!("there is no sandbox for {}", std::env::consts::OS))
}

pub fn confine(_command: &mut Command, _policy: super::Policy) -> io::Result<()> {
    Ok(())
}

pub fn unconfined_part(_process_id: u32) -> Option<&'static str> {
    None
}

pub fn kill_by_home(_home: &std::path::Path) {}
