//! The machine: processes, files, the terminal, git and the cache.

pub mod cache;
pub mod console;
pub mod error;
pub mod files;
pub mod git;
pub mod os;
pub mod process;
pub mod threads;
