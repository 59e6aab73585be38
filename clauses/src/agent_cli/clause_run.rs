//! One check at work: its cases, and what they found.
//!
//! A case ends at the first `None`, so `?` leaves it after a crash, and a crash never becomes a wrong verdict.

use std::fmt::Display;
use std::ops::{Deref, DerefMut};

use super::Mode;
use super::adapter::Offer;
use super::parsed_capture::ParsedCapture;
use super::replay::Replay;
use super::replay_result::ReplayResult;
use super::subject::{Crash, CrashKind, Need, Subject};
use super::suite::Suite;
use crate::core::{Code, Finding, Findings, clause, text};

pub type Clause = clause::Clause<fn(&mut ClauseRun<'_>)>;

/// More distinct crashes than this say nothing new.
const MOST_CRASHES: usize = 64;

/// What a check found, before it is known which crashes are its own to report.
#[derive(Default)]
pub struct Judged {
    pub findings: Findings,
    pub crashes: Vec<Crashed>,
    cases: usize,
}

pub struct Crashed {
    pub crash: Crash,
    /// The place, the variation and the case.
    pub context: Finding,
}

impl Judged {
    pub fn is_untried(&self) -> bool {
        self.cases == 0 && !self.findings.is_skipped()
    }
}

impl Crashed {
    pub fn is_like(&self, other: &Self) -> bool {
        let (a, b) = (&self.crash, &other.crash);
        let is_at_one_line = a.line.is_some() && (&a.file, a.line) == (&b.file, b.line);
        a.kind == b.kind && (a.kind != CrashKind::Threw || is_at_one_line || a.message == b.message)
    }
}

/// It is also the clause's [`Findings`].
pub struct ClauseRun<'s> {
    pub suite: &'s Suite,
    id: &'static str,
    is_found: &'s dyn Fn(&Code) -> bool,
    subject: Option<Box<dyn Subject>>,
    judged: Judged,
    case: String,
    is_stopped: bool,
    /// The case at hand needs what the provider lacks.
    is_lacking: bool,
}

impl Deref for ClauseRun<'_> {
    type Target = Findings;

    fn deref(&self) -> &Findings {
        &self.judged.findings
    }
}

impl DerefMut for ClauseRun<'_> {
    fn deref_mut(&mut self) -> &mut Findings {
        &mut self.judged.findings
    }
}

impl<'s> ClauseRun<'s> {
    /// `is_found` tells whether another clause has an open finding with a code.
    pub fn new(suite: &'s Suite, id: &'static str, is_found: &'s dyn Fn(&Code) -> bool) -> Self {
        let (judged, case) = (Judged::default(), String::new());
        Self { suite, id, is_found, subject: None, judged, case, is_stopped: false, is_lacking: false }
    }

    pub fn finish(self) -> Judged {
        self.judged
    }

    /// Judges one case. Of the findings with one code the first is kept, so simple cases go first.
    pub fn case(&mut self, name: impl Display, judge: impl FnOnce(&mut Self) -> Option<Finding>) {
        let known = &self.suite.provider.known;
        let Some(finding) = self.judge(name, judge) else { return };
        // A finding in the baseline must not hide a new one of its code.
        let is_alike = |old: &Finding| {
            old.code == finding.code
                || (self.suite.is_adapter() && old.symptom.is_some() && old.symptom == finding.symptom)
        };
        if known.holds(&finding) || self.all().iter().all(|old| !is_alike(old) || known.holds(old)) {
            self.add(finding);
        }
    }

    /// Judges a case whose finding is a mistake of its own, whatever its code.
    pub fn separate_case(&mut self, name: impl Display, judge: impl FnOnce(&mut Self) -> Option<Finding>) {
        if let Some(finding) = self.judge(name, judge) {
            self.add(finding);
        }
    }

    fn judge(&mut self, name: impl Display, judge: impl FnOnce(&mut Self) -> Option<Finding>) -> Option<Finding> {
        (self.case, self.is_lacking) = (format!("{}/{name}", self.id), false);
        if self.is_stopped || self.suite.provider.case.as_ref().is_some_and(|only| *only != self.case) {
            return None;
        }
        self.judged.cases += 1;
        let finding = judge(self).map(|finding| Finding { case: Some(self.case.clone()), ..finding });
        if !self.is_lacking {
            self.exercise();
        }
        finding
    }

    /// `None` for a kind of provider that cannot offer this. The report then says what was left untried.
    pub fn needs(&mut self, need: Need) -> Option<()> {
        if self.suite.offers(need) {
            return Some(());
        }
        self.is_lacking = true;
        if let Some(untried) = need.untried() {
            self.note(format!("left untried: {untried}"));
        }
        None
    }

    /// Skips the clause, and gives `None`, for an adapter that does not report this.
    pub fn skip_without(&mut self, offer: Offer) -> Option<()> {
        if self.suite.offers(Need::Reported(offer)) {
            return Some(());
        }
        self.skip(format!("`reports` does not list `{}`", offer.name()));
        None
    }

    /// Whether `--case` leaves this one in.
    pub fn takes(&self, name: &str) -> bool {
        self.suite.provider.case.as_ref().is_none_or(|only| *only == format!("{}/{name}", self.id))
    }

    /// See [`Findings::unless_found`].
    pub fn unless_found(&mut self, causes: &[Code]) -> Option<()> {
        self.judged.findings.unless_found(causes, self.is_found)
    }

    pub fn play(&mut self, replay: &Replay<'_>) -> Option<ReplayResult> {
        let replayed = self.call(replay)?;
        self.admit(&replayed)?;
        Some(replayed)
    }

    /// For a call that may throw.
    pub fn attempt(&mut self, replay: &Replay<'_>) -> Option<ReplayResult> {
        let replayed = self.call(replay)?;
        if replayed.crash.as_ref().is_none_or(|crash| crash.kind != CrashKind::Threw) {
            self.admit(&replayed)?;
        }
        Some(replayed)
    }

    /// For a call whose crash would be a later check's to find.
    pub fn peek(&mut self, replay: &Replay<'_>) -> Option<ReplayResult> {
        self.call(replay).filter(|replayed| replayed.crash.is_none())
    }

    /// For a case that looks at a crash before it admits it.
    pub fn call(&mut self, replay: &Replay<'_>) -> Option<ReplayResult> {
        if self.is_stopped {
            return None;
        }
        replay.needs().try_for_each(|need| self.needs(need))?;
        self.count_replays(1);
        let subject = self.subject.get_or_insert_with(|| self.suite.start());
        Some(self.suite.play(&mut **subject, replay))
    }

    /// The replay, unless it crashed.
    pub fn admit<'p>(&mut self, replayed: &'p ReplayResult) -> Option<&'p ReplayResult> {
        self.keep_transcript(replayed);
        let Some(crash) = &replayed.crash else { return Some(replayed) };
        self.is_stopped |= crash.kind.stops_a_clause();
        let crashes = &mut self.judged.crashes;
        if crashes.len() < MOST_CRASHES && crashes.iter().all(|other| other.crash != *crash) {
            let capture = &self.suite.captures[replayed.capture];
            let changes = replayed.variation.iter().map(|changes| format!("; {changes}"));
            let context = Finding {
                message: text::clip(&crash.message, 1000),
                variation: Some(format!("the capture `{capture}`{}", changes.collect::<String>())),
                exchange: replayed.exchange(),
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

    pub fn keep_transcript(&mut self, replayed: &ReplayResult) {
        if let Some(transcript) = replayed.observed.as_ref().and_then(|observed| observed.transcript.as_ref()) {
            self.add_transcript(transcript);
        }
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
        self.keep_transcript(replayed);
        let owner = match (mode.has_pin, mode.has_mcp) {
            _ if mode.option.is_some() => "claims-backed",
            (false, false) => "success-reported",
            (true, false) => "pin-verbatim",
            (false, true) => "mcp-additive",
            (true, true) => "own-cli-only",
        };
        let Some(crash) = &replayed.crash else { return Some(replayed) };
        if [owner, "own-cli-only"].contains(&self.id) {
            return self.admit(replayed);
        }
        self.is_stopped |= crash.kind.stops_a_clause();
        self.block(format!("the provider crashes in the mode {mode}, which another check reports"));
        None
    }
}
