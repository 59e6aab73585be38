//! The `environment` contract: a Codebolt provider, between the application and an agent server.

mod branch_pushed;
mod diff_exact;
mod failed_start_clean;
mod files_answered;
mod heartbeats;
mod name_inert;
mod patch_applies;
mod path_foreseen;
mod paths_contained;
mod project_listed;
pub mod protocol;
mod relays;
mod restarts;
pub mod script;
mod start_idempotent;
mod starts_registered;
mod status_true;
mod stops_clean;
mod survives_link_loss;
mod timeline;
mod workspace;

pub use timeline::obstacle;

use super::Clause;
use crate::core::{Contract, Hosting};

pub const CLAUSES: &[&Clause] = &[
    &starts_registered::CLAUSE,
    &failed_start_clean::CLAUSE,
    &start_idempotent::CLAUSE,
    &restarts::CLAUSE,
    &relays::CLAUSE,
    &files_answered::CLAUSE,
    &paths_contained::CLAUSE,
    &diff_exact::CLAUSE,
    &heartbeats::CLAUSE,
    &survives_link_loss::CLAUSE,
    &stops_clean::CLAUSE,
    &name_inert::CLAUSE,
    &status_true::CLAUSE,
    &path_foreseen::CLAUSE,
    &project_listed::CLAUSE,
    &patch_applies::CLAUSE,
    &branch_pushed::CLAUSE,
];

pub static CONTRACT: Contract = Contract {
    id: "environment",
    summary: "A Codebolt provider, which bridges the application to an environment that runs agents",
    hosting: Hosting::Process,
    allowlist: crate::codebolt::ALLOWLIST,
    clauses: &crate::core::rules_of::<_, { CLAUSES.len() }>(CLAUSES),
};
