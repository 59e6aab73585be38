//! Compiling a Rust provider, and the record of what that gave.

pub mod lock;
pub mod stage;
pub mod toolchain;
