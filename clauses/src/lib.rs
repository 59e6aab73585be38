//! The captures, variations and contracts behind clausal. It starts no process and prints nothing.
//!
//! This crate is internal to `clausal`, and its items may change in any release.

pub mod agent_cli;
pub mod codebolt;
pub mod core;
pub mod formats;
pub mod service;

use crate::core::Contract;

/// The first is the default.
pub static CONTRACTS: [&Contract; 4] =
    [&agent_cli::CONTRACT, &codebolt::environment::CONTRACT, &codebolt::agent::CONTRACT, &service::CONTRACT];

/// The contract with this id, or the default one.
pub fn contract(id: Option<&str>) -> Result<&'static Contract, String> {
    let is_wanted = |contract: &&Contract| id.is_none_or(|id| id.trim().eq_ignore_ascii_case(contract.id));
    CONTRACTS.into_iter().find(is_wanted).ok_or_else(|| {
        let known = CONTRACTS.map(|contract| contract.id).join(", ");
        format!("there is no contract `{}`: choose one of {known}", id.unwrap_or_default())
    })
}
