//! The fixtures of the `agent-cli` contract, in one file for each check.
//!
//! One correct provider drives an invented CLI. A fixture wraps it in faults, and then either `earns` one
//! finding code and no other, or `passes` every check. All output of that CLI is invented.

mod acme;
mod fixture;
mod recordings;

mod captures;
mod claims_backed;
mod failure_honest;
mod identity;
mod limit_reported;
mod mcp_additive;
mod no_false_limit;
mod output_tolerant;
mod own_cli_only;
mod pin_verbatim;
mod prompt_intact;
mod reported_bugs;
mod session_resumes;
mod success_reported;
mod suite;
