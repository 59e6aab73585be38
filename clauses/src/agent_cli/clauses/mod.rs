//! One file for each check: its rule, its finding codes and its cases.

pub mod captures;
pub mod claims_backed;
pub mod failure_honest;
pub mod identity;
pub mod limit_reported;
pub mod mcp_additive;
pub mod no_false_limit;
pub mod output_tolerant;
pub mod own_cli_only;
pub mod pin_verbatim;
pub mod process;
pub mod prompt_intact;
pub mod session_resumes;
pub mod success_reported;

use super::Clause;

const CRASH_HELP: &str = "Return a result whatever the request or the output holds. Treat every field as optional, \
                          and skip a line that does not parse.";

/// In the order of a report.
pub const CLAUSES: &[&Clause] = &[
    &identity::CLAUSE,
    &own_cli_only::CLAUSE,
    &prompt_intact::CLAUSE,
    &pin_verbatim::CLAUSE,
    &mcp_additive::CLAUSE,
    &success_reported::CLAUSE,
    &failure_honest::CLAUSE,
    &session_resumes::CLAUSE,
    &no_false_limit::CLAUSE,
    &limit_reported::CLAUSE,
    &claims_backed::CLAUSE,
    &output_tolerant::CLAUSE,
];
