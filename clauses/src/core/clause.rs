//! The one shape of a clause, for every contract: a rule, and a function that fills in [`Findings`].

use std::collections::{BTreeMap, BTreeSet};

use super::contract::Rule;
use super::finding::{Code, Evidence, Finding, Verdict};

/// More of one code would bury the others.
const MOST_PER_CODE: usize = 8;

/// `Judge` is a function of what its contract gives a clause to look at.
pub struct Clause<Judge> {
    pub rule: Rule,
    pub judge: Judge,
    /// Why it is skipped where nothing exercised it. `None` for a clause that makes its own cases.
    pub unexercised: Option<&'static str>,
    /// Of two clauses that meet one fault, the one with the lower rank reports it.
    pub rank: u8,
}

impl<Judge> Clause<Judge> {
    pub const fn new(rule: Rule, judge: Judge) -> Self {
        Self { rule, judge, unexercised: None, rank: u8::MAX }
    }

    pub const fn or_skip(mut self, unexercised: &'static str) -> Self {
        self.unexercised = Some(unexercised);
        self
    }

    pub const fn ranked(mut self, rank: u8) -> Self {
        self.rank = rank;
        self
    }

    pub fn verdict(&self, findings: Findings) -> Verdict {
        let Findings { mut verdict, is_exercised, excuse, blocked, .. } = findings;
        if verdict.findings.is_empty() && verdict.skipped.is_none() {
            let lack = excuse.or(self.unexercised.map(String::from)).filter(|_| !is_exercised);
            verdict.blocked = blocked.is_some();
            verdict.skipped = blocked.or(lack.map(|lack| format!("not exercised: {lack}")));
        }
        verdict
    }
}

/// For a contract, from its one list of clauses.
pub const fn rules_of<Judge, const N: usize>(clauses: &[&'static Clause<Judge>]) -> [&'static Rule; N] {
    let mut rules = [&clauses[0].rule; N];
    let mut index = 1;
    while index < N {
        rules[index] = &clauses[index].rule;
        index += 1;
    }
    rules
}

/// What one clause has found so far.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    verdict: Verdict,
    is_exercised: bool,
    excuse: Option<String>,
    blocked: Option<String>,
    topics: BTreeMap<&'static str, BTreeSet<String>>,
}

impl Findings {
    /// Notes that there was something to judge.
    pub fn exercise(&mut self) {
        self.is_exercised = true;
    }

    pub fn is_exercised(&self) -> bool {
        self.is_exercised
    }

    /// Notes what the provider did or lacks that left nothing to judge.
    pub fn excuse(&mut self, why: &str) {
        self.excuse.get_or_insert_with(|| why.into());
    }

    /// Adds a finding, unless one says the same.
    pub fn fail(&mut self, finding: Finding) {
        if self.topics.get(finding.code).is_none_or(|topics| topics.len() < MOST_PER_CODE) {
            self.fail_once(finding.message.clone(), finding);
        }
    }

    /// Adds a finding, unless one with its code has the same topic.
    pub fn fail_once(&mut self, topic: impl Into<String>, finding: Finding) {
        if self.topics.entry(finding.code).or_default().insert(topic.into()) {
            self.add(finding);
        }
    }

    /// Adds a finding that is a mistake of its own, whatever its code.
    pub fn add(&mut self, finding: Finding) {
        self.is_exercised = true;
        self.verdict.findings.push(finding);
    }

    pub fn all(&self) -> &[Finding] {
        &self.verdict.findings
    }

    /// One mistake fails one check. `None` if one of these codes was found, as what comes next may only follow from it.
    ///
    /// `is_found` leaves waived findings out, or a waiver would hide all that depends on it.
    pub fn unless_found(&mut self, causes: &[Code], is_found: impl Fn(&Code) -> bool) -> Option<()> {
        let Some(cause) = causes.iter().find(|cause| is_found(cause)) else { return Some(()) };
        self.block(format!("part of it cannot be judged until `{}` passes", cause.check()));
        None
    }

    /// With no finding, the clause is skipped because another one fails.
    pub fn block(&mut self, reason: impl Into<String>) {
        self.blocked = Some(reason.into());
    }

    pub fn skip(&mut self, reason: impl Into<String>) {
        self.verdict.skipped = Some(reason.into());
    }

    pub fn is_skipped(&self) -> bool {
        self.verdict.skipped.is_some() || self.blocked.is_some()
    }

    pub fn count_replays(&mut self, replays: usize) {
        self.verdict.replays += replays;
    }

    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.verdict.notes.contains(&note) {
            self.verdict.notes.push(note);
        }
    }

    pub fn add_transcript(&mut self, transcript: &str) {
        if self.verdict.transcripts.iter().all(|old| old != transcript) {
            self.verdict.transcripts.push(transcript.into());
        }
    }

    pub fn backed_by(&mut self, evidence: Evidence) {
        self.verdict.evidence.push(evidence);
    }

    /// Takes over whether another run of the same clause was exercised, and gives its findings.
    pub fn absorb(&mut self, other: Self) -> Vec<Finding> {
        self.is_exercised |= other.is_exercised;
        self.excuse = self.excuse.take().or(other.excuse.filter(|_| !other.is_exercised));
        other.verdict.notes.into_iter().for_each(|note| self.note(note));
        other.verdict.findings
    }
}
