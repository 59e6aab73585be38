//! One check at work: its cases, and what they found.
//!
//! A case ends at the first `None`, so `?` leaves it after a crash, and a crash never becomes a wrong verdict.

use std::fmt::Display;

use super::clauses::{self, Check};
use super::modes::Mode;
use super::parsed_capture::ParsedCapture;
use super::replay::Replay;
use super::replay_result::ReplayResult;
use super::subject::{Crash, CrashKind, Subject};
use super::suite::Suite;
use crate::core::contract::Rule;
use crate::core::finding::{Evidence, Finding, Verdict};
use crate::core::text;

/// More distinct crashes than this say nothing new.
const MOST_CRASHES: usize = 64;

/// What a check found, before it is known which crashes are its own to report.
#[derive(Default)]
pub struct Outcome {
    verdict: Verdict,
    crashes: Vec<Crashed>,
    /// Why some case was left unjudged.
    deferred: Option<String>,
    cases: usize,
}

struct Crashed {
    crash: Crash,
    /// The place, the variation and the case.
    context: Finding,
}

impl Outcome {
    pub fn is_untried(&self) -> bool {
        self.cases == 0 && self.verdict.skipped.is_none() && self.deferred.is_none()
    }

    /// A crash is reported by the first check that meets it. `earlier` is run only if there is one.
    pub fn verdict<'a>(&self, check: &Check, earlier: impl Iterator<Item = (&'a Rule, &'a Self)> + Clone) -> Verdict {
        let mut verdict = self.verdict.clone();
        let mut deferred = self.deferred.clone();
        for Crashed { crash, context } in &self.crashes {
            let met = |outcome: &Self| outcome.crashes.iter().any(|other| is_same(crash, &other.crash));
            if let Some((owner, _)) = earlier.clone().find(|(_, outcome)| met(outcome)) {
                deferred = Some(format!("the provider crashes, which `{}` reports", owner.id));
            } else if let Some(finding) = check.crash_finding(crash, context.clone())
                && verdict.findings.iter().all(|other| other.code != finding.code)
            {
                verdict.findings.push(finding);
            }
        }
        if verdict.findings.is_empty() && verdict.skipped.is_none() {
            verdict.blocked = deferred.is_some();
            verdict.skipped = deferred;
        }
        verdict
    }
}

fn is_same(a: &Crash, b: &Crash) -> bool {
    let is_at_one_line = a.line.is_some() && (&a.file, a.line) == (&b.file, b.line);
    a.kind == b.kind && (a.kind != CrashKind::Threw || is_at_one_line || a.message == b.message)
}

pub struct ClauseRun<'s> {
    pub suite: &'s Suite,
    rule: &'static Rule,
    subject: Option<Box<dyn Subject>>,
    outcome: Outcome,
    case: String,
    is_stopped: bool,
}

impl<'s> ClauseRun<'s> {
    pub fn new(suite: &'s Suite, rule: &'static Rule) -> Self {
        Self { suite, rule, subject: None, outcome: Outcome::default(), case: String::new(), is_stopped: false }
    }

    pub fn finish(self) -> Outcome {
        self.outcome
    }

    /// Judges one case. Of the findings with one code the first is kept, so simple cases go first.
    pub fn case(&mut self, name: impl Display, judge: impl FnOnce(&mut Self) -> Option<Finding>) {
        if let Some(finding) = self.judge(name, judge) {
            let findings = &mut self.outcome.verdict.findings;
            if findings.iter().all(|other| other.code != finding.code) {
                findings.push(finding);
            }
        }
    }

    /// Judges a case whose finding is a mistake of its own, whatever its code.
    pub fn separate_case(&mut self, name: impl Display, judge: impl FnOnce(&mut Self) -> Option<Finding>) {
        let finding = self.judge(name, judge);
        self.outcome.verdict.findings.extend(finding);
    }

    fn judge(&mut self, name: impl Display, judge: impl FnOnce(&mut Self) -> Option<Finding>) -> Option<Finding> {
        self.case = format!("{}/{name}", self.rule.id);
        if self.is_stopped || self.suite.provider.case.as_ref().is_some_and(|only| *only != self.case) {
            return None;
        }
        self.outcome.cases += 1;
        judge(self).map(|finding| Finding { case: Some(self.case.clone()), ..finding })
    }

    pub fn play(&mut self, replay: &Replay<'_>) -> Option<ReplayResult> {
        let replayed = self.call(replay)?;
        self.admit(&replayed)?;
        Some(replayed)
    }

    /// For a call that may throw.
    pub fn attempt(&mut self, replay: &Replay<'_>) -> Option<ReplayResult> {
        let replayed = self.call(replay)?;
        if replayed.crash.as_ref().is_some_and(|crash| crash.kind != CrashKind::Threw) {
            self.admit(&replayed)?;
        }
        Some(replayed)
    }

    /// For a call whose crash would be a later check's to find.
    pub fn peek(&mut self, replay: &Replay<'_>) -> Option<ReplayResult> {
        self.call(replay).filter(|replayed| replayed.crash.is_none())
    }

    fn call(&mut self, replay: &Replay<'_>) -> Option<ReplayResult> {
        if self.is_stopped {
            return None;
        }
        self.count(1);
        let subject = self.subject.get_or_insert_with(|| self.suite.start());
        Some(self.suite.play(&mut **subject, replay))
    }

    /// The replay, unless it crashed.
    pub fn admit<'p>(&mut self, replayed: &'p ReplayResult) -> Option<&'p ReplayResult> {
        let Some(crash) = &replayed.crash else { return Some(replayed) };
        self.is_stopped |= crash.kind == CrashKind::Runaway;
        let crashes = &mut self.outcome.crashes;
        if crashes.len() < MOST_CRASHES && crashes.iter().all(|other| other.crash != *crash) {
            let capture = &self.suite.captures[replayed.capture];
            let changes = replayed.variation.iter().map(|changes| format!("; {changes}"));
            let context = Finding {
                message: text::clip(&crash.message, 1000),
                variation: Some(format!("the capture `{capture}`{}", changes.collect::<String>())),
                case: Some(self.case.clone()),
                ..Finding::default()
            };
            let context = match &crash.file {
                Some(file) => context.at(file, crash.line),
                None => context.at(&capture.saved.stdout_file, None),
            };
            crashes.push(Crashed { crash: crash.clone(), context });
        }
        None
    }

    /// The capture as recorded, to compare variations with.
    pub fn plain(&mut self, capture: &ParsedCapture) -> Option<&'s ReplayResult> {
        self.admit(&self.suite.baselines().plain[capture.index])
    }

    /// The capture as recorded and never abridged, to compare with what is known of it.
    pub fn whole(&mut self, capture: &ParsedCapture) -> Option<&'s ReplayResult> {
        match &self.suite.baselines().whole[capture.index] {
            Some(whole) => self.admit(whole),
            None => self.plain(capture),
        }
    }

    /// [`Self::plain`] for a good run that the provider takes for one.
    pub fn succeeded(&mut self, capture: &ParsedCapture) -> Option<&'s ReplayResult> {
        self.plain(capture).filter(|replayed| replayed.is_ok())
    }

    /// A mode's replay. A crash in it is left to the check that the mode is most about.
    pub fn mode(&mut self, (mode, replayed): &'s (Mode, ReplayResult)) -> Option<&'s ReplayResult> {
        let owner = match (mode.has_pin, mode.has_mcp) {
            _ if mode.option.is_some() => "claims-backed",
            (false, false) => "success-reported",
            (true, false) => "pin-verbatim",
            (false, true) => "mcp-additive",
            (true, true) => "own-cli-only",
        };
        let Some(crash) = &replayed.crash else { return Some(replayed) };
        if [owner, "own-cli-only"].contains(&self.rule.id) {
            return self.admit(replayed);
        }
        self.is_stopped |= crash.kind == CrashKind::Runaway;
        self.outcome.deferred = Some(format!("the provider crashes in the mode {mode}, which another check reports"));
        None
    }

    /// `None` if one of these checks fails, as what this case found may only follow from that.
    pub fn unless_failing(&mut self, rules: &[&'static Rule]) -> Option<()> {
        rules.iter().try_for_each(|rule| self.unless_found(rule, |_| true))
    }

    /// `None` if that check has such a finding, and it is not waived.
    pub fn unless_found(&mut self, rule: &'static Rule, is_cause: impl Fn(&Finding) -> bool) -> Option<()> {
        let findings = &self.suite.outcome(clauses::check(rule)).verdict.findings;
        if findings.iter().any(|finding| is_cause(finding) && !self.suite.waives(finding)) {
            self.outcome.deferred = Some(format!("part of it cannot be judged until `{}` passes", rule.id));
            return None;
        }
        Some(())
    }

    pub fn count(&mut self, replays: usize) {
        self.outcome.verdict.replays += replays;
    }

    pub fn skip(&mut self, reason: impl Into<String>) {
        self.outcome.verdict.skipped = Some(reason.into());
    }

    /// Skips the check, as another one fails.
    pub fn block(&mut self, reason: impl Into<String>) {
        self.outcome.deferred = Some(reason.into());
    }

    /// Takes findings that need no replay.
    pub fn report(&mut self, findings: impl IntoIterator<Item = Finding>) {
        self.outcome.verdict.findings.extend(findings);
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.outcome.verdict.notes.push(note.into());
    }

    pub fn backed_by(&mut self, evidence: Evidence) {
        self.outcome.verdict.evidence.push(evidence);
    }
}
