//! The installed CLI itself, against the scripted model, for `mock --real` and `check --real`. Nothing is saved.

pub mod check;
pub mod mock;

use std::sync::Arc;

use clausal_clauses::formats::catalog::Cli;

use super::{Caller, Recorder};
use crate::registry::record_config::RecordConfig;
use crate::sys::Result;

/// It makes no call of its own, but knows how to point the CLI at the model.
fn recorder(cli: &'static Cli) -> Result<Recorder> {
    let caller = Caller { cli: Arc::new(cli.clone()), args: Vec::new(), session: None, protocol: None };
    Recorder::of_catalog(caller, RecordConfig::of_catalog(cli)?, None)
}
