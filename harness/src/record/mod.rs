//! Recording a real CLI: with an account, from a log, or against a scripted model.
//!
//! Each origin gives [`Recording`]s that are already redacted, or says why not. Only [`store`] writes them.

pub mod account;
pub mod confine;
pub mod drift;
pub mod log;
mod model;
pub mod recipe;
mod recorder;
pub mod redact;
mod replacing;
mod runner;
mod scenes;
pub mod scripted;
mod shape;
pub mod store;
mod studio;
mod take;
mod template;
pub mod thread;

pub use recipe::FILE as RECIPE_FILE;
pub use recorder::Recorder;
pub use take::{Played, Recording, Refusal};
