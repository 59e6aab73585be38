//! The two kinds of recording.

pub mod capture;
pub mod conversation;
