//! The `agent` contract: a Codebolt agent that owns its loop.

mod connects;
mod deterministic;
mod event_log;
mod exits;
mod frames_typed;
pub mod host;
pub mod manifest;
mod offer;
mod prompt_forwarded;
pub mod protocol;
mod rejection_told;
mod replies_matched;
mod round;
pub mod script;
mod survives_noise;
mod tools_answered;
mod turn;
mod turn_ends;

pub use survives_noise::blames_noise;
pub use turn_ends::obstacle;

use super::{Clause, RootCause};
use crate::core::{Contract, Hosting};

pub const CLAUSES: &[&Clause] = &[
    &manifest::CLAUSE,
    &connects::CLAUSE,
    &frames_typed::CLAUSE,
    &prompt_forwarded::CLAUSE,
    &tools_answered::CLAUSE,
    &rejection_told::CLAUSE,
    &replies_matched::CLAUSE,
    &turn_ends::CLAUSE,
    &survives_noise::CLAUSE,
    &deterministic::CLAUSE,
    &exits::CLAUSE,
];

pub static CONTRACT: Contract = Contract {
    id: "agent",
    summary: "A Codebolt agent that owns its loop of inference and tools",
    hosting: Hosting::Process,
    allowlist: crate::codebolt::ALLOWLIST,
    clauses: &crate::core::rules_of::<_, { CLAUSES.len() }>(CLAUSES),
};

pub static ROOT_CAUSES: [RootCause; 1] = [RootCause {
    code: tools_answered::RESULT_LOST,
    scenario: "tool-rounds",
    explains: &["rejected", "rejected-with-advice", "tool-fails", "bad-arguments"],
}];
