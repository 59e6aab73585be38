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
pub mod prompt_intact;
pub mod session_resumes;
pub mod success_reported;

use super::clause_run::ClauseRun;
use super::subject::{Crash, CrashKind};
use crate::core::contract::Rule;
use crate::core::finding::{Code, Finding};

const CRASH_HELP: &str = "Return a result whatever the request or the output holds. Treat every field as optional, \
                          and skip a line that does not parse.";

const RUNAWAY_HELP: &str = "Make every loop and every wait end, whatever the output holds. Start the CLI once for a \
                            turn, and keep no more than its output.";

pub struct Check {
    pub rule: &'static Rule,
    pub judge: fn(&mut ClauseRun<'_>),
    /// `None` for a check that makes no call but those that another one makes too.
    crashed: Option<&'static Code>,
}

/// A crash belongs to the first of these that meets it.
pub static CHECKS: [Check; 13] = [
    success_reported::CHECK,
    failure_honest::CHECK,
    output_tolerant::CHECK,
    pin_verbatim::CHECK,
    mcp_additive::CHECK,
    prompt_intact::CHECK,
    session_resumes::CHECK,
    no_false_limit::CHECK,
    limit_reported::CHECK,
    claims_backed::CHECK,
    own_cli_only::CHECK,
    captures::CHECK,
    identity::CHECK,
];

pub fn check(rule: &Rule) -> &'static Check {
    CHECKS.iter().find(|check| check.rule.id == rule.id).expect("the rule is one of this contract's")
}

impl Check {
    /// The code for an exception, and then that for a lack of the runtime if this check has one.
    pub fn crash_codes(&self) -> impl Iterator<Item = &'static Code> {
        let unsupported = self.rule.codes.iter().find(|code| **code == success_reported::UNSUPPORTED);
        self.crashed.into_iter().chain(unsupported)
    }

    /// `context` holds the crash's message, place and case.
    pub fn crash_finding(&self, crash: &Crash, context: Finding) -> Option<Finding> {
        let is_unsupported = crash.kind == CrashKind::Unsupported;
        let code = if is_unsupported { self.crash_codes().last()? } else { self.crashed? };
        let help = match crash.kind {
            CrashKind::Unsupported => success_reported::UNSUPPORTED.help,
            CrashKind::Runaway => RUNAWAY_HELP,
            CrashKind::Threw => code.help,
        };
        let message = format!("the provider gave no result: {}", context.message);
        Some(Finding { code: code.id, message, help: help.into(), ..context })
    }
}
