//! The machine: processes, files, the terminal, git and the cache.

pub mod cache;
pub mod console;
mod error;
pub mod files;
pub mod git;
pub mod os;
pub mod process;
pub mod threads;

pub use self::error::{Error, Exit, IoContext, Result};
pub use self::files::{RealPath, Scratch};
