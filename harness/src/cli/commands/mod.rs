//! One file for each command: its arguments, and what it does with them.

pub mod add;
pub mod build;
pub mod catalog;
pub mod check;
pub mod ci;
pub mod completions;
pub mod explain;
pub mod index;
pub mod init;
mod init_adapter;
pub mod matrix;
pub mod mock;
pub mod new;
#[cfg(feature = "record")]
pub mod recording;
pub mod review;
pub mod search;
mod selection;
pub mod verify;

fn lacks_the_recorder(flag: &str) -> crate::sys::Error {
    crate::sys::Error::Unable(format!("this build of clausal lacks the `record` feature, which {flag} needs"))
}
