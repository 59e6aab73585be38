//! The contract for providers that drive an agent CLI.
//!
//! A [`Suite`] holds a provider's captures. A clause is a list of named cases, each of which
//! varies a replay of some capture and judges what the provider made of it.

mod baselines;
mod capture_validation;
mod clause_run;
mod clauses;
mod invocation_args;
mod known_clis;
mod listing;
mod manifest;
mod modes;
mod parsed_capture;
mod replay;
mod replay_result;
pub mod subject;
mod suite;
mod vary;

pub use clauses::captures::RULE as CAPTURES;
pub use clauses::identity::is_tag;
pub use manifest::{Manifest, is_claim};
pub use suite::{Folder, ProviderInfo, Start, Suite, UnknownCase};

use crate::core::contract::{Contract, Hosting};

pub static CONTRACT: Contract = Contract {
    id: "agent-cli",
    summary: "An adapter through which a host drives an agent CLI",
    hosting: Hosting::Sealed,
    allowlist: &["clausal-kit", "serde", "serde_json", "jiff"],
    clauses: &[
        &clauses::identity::RULE,
        &clauses::own_cli_only::RULE,
        &clauses::prompt_intact::RULE,
        &clauses::pin_verbatim::RULE,
        &clauses::mcp_additive::RULE,
        &clauses::success_reported::RULE,
        &clauses::failure_honest::RULE,
        &clauses::session_resumes::RULE,
        &clauses::no_false_limit::RULE,
        &clauses::limit_reported::RULE,
        &clauses::claims_backed::RULE,
        &clauses::output_tolerant::RULE,
    ],
};
