//! One file for each command: its arguments, and what it does with them.

pub mod build;
pub mod check;
pub mod explain;
mod selection;
pub mod verify;
