//! Recording a real CLI: with an account, from a log, or against a scripted model.
//!
//! Each origin gives [`Recording`]s that are already redacted, or says why not. Only [`store`] writes them.

pub mod account;
mod caller;
mod cli_run;
mod client;
mod comparison;
pub mod confine;
pub mod drift;
pub mod live;
pub mod log;
mod model;
mod plans;
pub mod real;
mod recorder;
pub mod redact;
mod release;
mod replacing;
pub mod reproduce;
mod runner;
pub mod scripted;
mod scripted_env;
mod shape;
pub mod store;
pub mod thread;

pub use caller::Caller;
pub use cli_run::{NotRecorded, Recorded, Recording};
pub use recorder::Recorder;
