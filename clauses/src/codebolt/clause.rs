//! A clause of Codebolt's contracts: a pure function of a conversation.

use super::Run;
use crate::core::{BadFile, Code, Findings, Verdict, clause};
use crate::formats::conversation::Conversation;

pub type Clause = clause::Clause<fn(&[Run], &mut Findings)>;

/// A fault in a simple scenario that explains whatever goes wrong in some others.
pub struct RootCause {
    pub code: Code,
    pub scenario: &'static str,
    pub explains: &'static [&'static str],
}

impl Clause {
    pub fn findings(&self, conversation: &Conversation) -> Result<Findings, BadFile> {
        let mut findings = Findings::default();
        (self.judge)(&Run::all(conversation)?, &mut findings);
        Ok(findings)
    }

    /// Skipped if the conversation does not exercise the clause.
    pub fn verdict_on(&self, conversation: &Conversation) -> Result<Verdict, BadFile> {
        Ok(self.verdict(self.findings(conversation)?))
    }
}
