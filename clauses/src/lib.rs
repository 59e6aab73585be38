//! The captures, variations and contracts behind clausal. It starts no process and prints nothing.
//!
//! This crate is internal to `clausal`, and its items may change in any release.

pub mod agent;
pub mod agent_cli;
pub mod capture;
pub mod contract;
pub mod conversation;
pub mod digest;
pub mod environment;
pub mod finding;
mod json_spans;
pub mod secrets;
pub mod service;
pub mod subject;
pub mod text;
mod vary;
pub mod wire;
