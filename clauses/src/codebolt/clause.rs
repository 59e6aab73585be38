//! A clause as a pure function of a conversation.

use super::Run;
use crate::core::contract::Rule;
use crate::core::finding::{Finding, Verdict};
use crate::core::text::BadFile;
use crate::formats::conversation::Conversation;

/// More of one kind would bury the others.
const MOST_PER_CODE: usize = 8;

pub struct Clause {
    pub rule: Rule,
    /// What a conversation must hold to exercise it.
    pub needs: &'static str,
    pub(crate) judge: fn(&[Run], &mut Ruling),
}

impl Clause {
    /// Skipped if the conversation does not exercise the clause.
    pub fn judge(&self, conversation: &Conversation) -> Result<Verdict, BadFile> {
        let mut ruling = Ruling::default();
        (self.judge)(&Run::all(conversation)?, &mut ruling);
        Ok(self.verdict(ruling))
    }

    /// One verdict for several conversations.
    pub fn sum(&self, verdicts: Vec<Verdict>) -> Verdict {
        let exercised = verdicts.iter().any(|verdict| verdict.skipped.is_none());
        let plain_skip = self.verdict(Ruling::default()).skipped;
        let mut skips = verdicts.iter().map(|verdict| &verdict.skipped);
        let excuse = skips.find(|skip| **skip != plain_skip).cloned().flatten();
        let (mut ruling, replays) = (Ruling { exercised, excuse, findings: Vec::new() }, verdicts.len());
        verdicts.into_iter().flat_map(|verdict| verdict.findings).for_each(|finding| ruling.fail(finding));
        Verdict { replays, ..self.verdict(ruling) }
    }

    fn verdict(&self, ruling: Ruling) -> Verdict {
        match ruling.exercised {
            true => Verdict::of(ruling.findings),
            false => Verdict::skip(ruling.excuse.unwrap_or_else(|| format!("not exercised: it takes {}", self.needs))),
        }
    }
}

#[derive(Debug, Default)]
pub struct Ruling {
    exercised: bool,
    /// The reason of the skip, if nothing exercises the clause.
    excuse: Option<String>,
    findings: Vec<Finding>,
}

impl Ruling {
    /// Notes that there was something to judge.
    pub fn exercise(&mut self) {
        self.exercised = true;
    }

    /// Notes what the subject did that left nothing to judge.
    pub fn excuse(&mut self, why: &str) {
        self.excuse.get_or_insert_with(|| format!("not exercised: {why}"));
    }

    /// Adds a finding, unless one says the same.
    pub fn fail(&mut self, finding: Finding) {
        self.exercised = true;
        let alike = || self.findings.iter().filter(|known| known.code == finding.code);
        if alike().count() < MOST_PER_CODE && alike().all(|known| known.message != finding.message) {
            self.findings.push(finding);
        }
    }

    pub fn count(&self) -> usize {
        self.findings.len()
    }
}
