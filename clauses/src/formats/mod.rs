//! The two kinds of recording, and the catalog.

pub mod capture;
pub mod catalog;
pub mod conversation;
