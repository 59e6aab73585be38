//! A `provider.mjs`: its gate, and the engine that serves it.

use std::process::ExitCode;

use clausal_clauses::finding::{Code, Finding};

use crate::error::{Error, Result};

pub const GATE_CODES: &[Code] = &[];

pub fn gate(_source: &str, label: &str) -> Result<Vec<Finding>> {
    Err(Error::Unable(format!("cannot check {label}: this build of clausal lacks the `javascript` feature")))
}

pub fn worker() -> ExitCode {
    ExitCode::FAILURE
}
