//! The checks of one subject. Each case is played once, when a clause first needs it.

use std::sync::OnceLock;

use clausal_clauses::codebolt::{Clause, RootCause, Run, captures};
use clausal_clauses::core::{BadFile, Finding, Findings, Rule, Verdict, text};
use clausal_clauses::formats::conversation::Conversation;
use walkdir::WalkDir;

use super::{Case, Codebolt, packages};
use crate::checks::sandbox;
use crate::contracts::{ProviderChecks, Setup};
use crate::registry::waiver;
use crate::sys::{Error, Result, files, threads};

/// Cases mostly wait, so more run at once than there are cores.
const SIDE_BY_SIDE: usize = 8;

pub struct CodeboltChecks {
    driver: Codebolt,
    setup: Setup,
    scenarios: Result<Vec<LazyCase>>,
    /// The cases that the captures make, and what is wrong with those files.
    captured: OnceLock<Result<(Vec<LazyCase>, Verdict)>>,
}

struct LazyCase {
    case: Case,
    /// The file that it comes from.
    capture: Option<String>,
    conversation: OnceLock<Result<Conversation>>,
}

impl LazyCase {
    fn new(case: Case, capture: Option<String>) -> Self {
        Self { case, capture, conversation: OnceLock::new() }
    }

    /// Where the capture has this row of the conversation, if it was taken from there.
    fn capture_line(&self, line: usize) -> Option<usize> {
        let row = self.conversation.get()?.as_ref().ok()?.rows.get(line - 1)?;
        row.value["capture_line"].as_u64()?.try_into().ok()
    }
}

impl ProviderChecks for CodeboltChecks {
    /// A subject that starts and then fails is a clause's matter.
    fn sandbox(&self) -> Result<Verdict> {
        packages::require(&self.setup)?;
        let probed = sandbox::probed(&self.setup.access()?)?;
        self.conversation(&self.scenarios()?[0])?;
        Ok(probed)
    }

    fn captures(&self) -> Result<Verdict> {
        Ok(self.captured()?.1.clone())
    }

    fn clause(&self, rule: &Rule) -> Result<Verdict> {
        let (clause, cases) = (self.driver.clause(rule.id), self.cases_of(rule.id)?);
        match self.obstacle()?.filter(|_| cases[0].case.starts_subject) {
            Some((obstacle, verdict)) if obstacle == rule.id => Ok(verdict),
            Some((obstacle, _)) => Ok(blocked_by(obstacle)),
            None => {
                self.play_all(&cases);
                self.judge(clause, &cases)
            }
        }
    }
}

impl CodeboltChecks {
    pub fn new(driver: Codebolt, setup: Setup) -> Self {
        let scenarios =
            (driver.scenarios)(&setup).map(|all| all.into_iter().map(|case| LazyCase::new(case, None)).collect());
        Self { driver, setup, scenarios, captured: OnceLock::new() }
    }

    fn scenarios(&self) -> Result<&[LazyCase]> {
        self.scenarios.as_deref().map_err(Error::clone)
    }

    fn captured(&self) -> Result<&(Vec<LazyCase>, Verdict)> {
        self.captured.get_or_init(|| self.read_captures()).as_ref().map_err(Error::clone)
    }

    fn read_captures(&self) -> Result<(Vec<LazyCase>, Verdict)> {
        let Setup { provider, registry, .. } = &self.setup;
        let is_wanted = |entry: &walkdir::DirEntry| !text::is_litter(&entry.file_name().to_string_lossy());
        let entries =
            WalkDir::new(&provider.captures).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_wanted);
        let paths = entries.flatten().map(walkdir::DirEntry::into_path);
        let paths: Vec<_> =
            paths.filter(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("jsonl"))).collect();
        if paths.is_empty() && provider.captures != provider.dir.join("captures") {
            return Err(Error::Input(format!("{} holds no `.jsonl` file", provider.captures.display())));
        }
        let (mut cases, mut findings) = (Vec::new(), Vec::new());
        for path in &paths {
            let file = text::label(path, &provider.dir);
            let name = format!("capture-{}", text::label(&path.with_extension(""), &provider.captures));
            let bytes = text::read_bytes(path, &file, registry.config.limits.capture_bytes())?;
            let mut read = || -> std::result::Result<_, BadFile> {
                let source = text::decode(&bytes, &file)?;
                findings.extend(captures::secret_in(&source, &file));
                (self.driver.capture)(&name, &Conversation::parse(&source, &file)?)
            };
            match read() {
                Ok(made) => cases.extend(made.into_iter().map(|case| LazyCase::new(case, Some(file.clone())))),
                Err(problem) => findings.push(captures::MALFORMED.in_file(&problem)),
            }
        }
        let none = || Verdict::skip("it has no conversations of its own in captures/, and needs none");
        Ok((cases, if paths.is_empty() { none() } else { Verdict::of(findings) }))
    }

    /// The clause that fails the plain scenario so that nothing else can be tried, and its verdict.
    fn obstacle(&self) -> Result<Option<(&'static str, Verdict)>> {
        let plain = &self.scenarios()?[0];
        let Some(id) = (self.driver.obstacle)(self.conversation(plain)?) else { return Ok(None) };
        let findings = self.findings_of(id, plain)?;
        let verdict = Verdict { replays: 1, ..Verdict::of(findings.into_iter().map(|finding| placed(finding, plain))) };
        Ok((!verdict.findings.is_empty()).then_some((id, verdict)))
    }

    /// Never empty: a clause that no scenario names judges the plain one.
    fn cases_of(&self, clause: &str) -> Result<Vec<&LazyCase>> {
        let all = self.scenarios()?.iter().chain(&self.captured()?.0);
        let cases: Vec<_> = all.filter(|lazy| lazy.case.clauses.contains(&clause)).collect();
        let plain = &self.scenarios()?[0];
        let Some(wanted) = &self.setup.case else { return Ok(if cases.is_empty() { vec![plain] } else { cases }) };
        let found = cases.iter().copied().chain([plain]).find(|lazy| lazy.case.name == *wanted);
        found.map(|lazy| vec![lazy]).ok_or_else(|| {
            let names: Vec<_> = cases.iter().map(|lazy| lazy.case.name.as_str()).collect();
            Error::Input(format!("`{clause}` has no case `{wanted}`: choose from {}", names.join(", ")))
        })
    }

    fn play_all(&self, cases: &[&LazyCase]) {
        threads::for_each(cases.iter(), SIDE_BY_SIDE, |lazy| _ = self.conversation(lazy));
    }

    /// Its `file` is where it was saved, or else empty.
    fn conversation<'a>(&self, lazy: &'a LazyCase) -> Result<&'a Conversation> {
        let play = || {
            let rows = (lazy.case.play)(&self.setup)?;
            let Some(folder) = &self.setup.save_to else { return Ok(Conversation::of("", rows)) };
            let path = folder.join(format!("{}.jsonl", lazy.case.name));
            let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
            files::write_atomically(&path, &*clausal_clauses::core::secrets::redact(&lines))?;
            let path = std::path::absolute(&path).unwrap_or(path);
            Ok(Conversation::of(&text::label(&path, &self.setup.provider.dir), rows))
        };
        lazy.conversation.get_or_init(play).as_ref().map_err(Error::clone)
    }

    fn findings_of(&self, clause: &str, case: &LazyCase) -> Result<Vec<Finding>> {
        Ok(self.driver.clause(clause).verdict_on(self.conversation(case)?)?.findings)
    }

    fn scenario(&self, name: &str) -> Result<Option<&LazyCase>> {
        Ok(self.scenarios()?.iter().find(|scenario| scenario.case.name == name))
    }

    fn judge(&self, clause: &Clause, cases: &[&LazyCase]) -> Result<Verdict> {
        let (mut findings, mut cause, mut untried) = (Findings::default(), None, None);
        for case in cases {
            let mut own = clause.findings(self.conversation(case)?)?;
            if let Some((reporter, found)) = self.miss(clause.rule.id, case, &own)? {
                match reporter == clause.rule.id {
                    true => found.into_iter().for_each(|finding| own.fail(finding)),
                    false => cause = Some(reporter),
                }
            }
            if own.is_skipped() {
                untried = Some(clause.verdict(own.clone()));
            }
            for finding in findings.absorb(own) {
                match self.cause_of(&finding, case)?.filter(|other| *other != clause.rule.id) {
                    Some(other) => cause = Some(other),
                    None => findings.fail(placed(finding, case)),
                }
            }
        }
        findings.count_replays(cases.len());
        // With a part of it untried, a clause can still fail, but not pass.
        let skip = cause.map(blocked_by).or(untried).filter(|_| findings.all().is_empty());
        Ok(skip.unwrap_or_else(|| clause.verdict(findings)))
    }

    /// Why a scenario did not give a clause all that it should judge, if that is the subject's fault, and the clause that reports it.
    fn miss(&self, clause: &str, lazy: &LazyCase, own: &Findings) -> Result<Option<(&'static str, Vec<Finding>)>> {
        let conversation = self.conversation(lazy)?;
        let is_whole = Run::all(conversation)?.iter().all(|run| run.never_connected().is_none());
        let Some(owner) = (self.driver.obstacle)(conversation).filter(|_| lazy.case.starts_subject) else {
            return Ok(None);
        };
        let is_cut_short = lazy.case.clauses[0] == clause && lazy.case.clauses.contains(&owner);
        if !own.all().is_empty() || (own.is_exercised() && is_whole && !is_cut_short) {
            return Ok(None);
        }
        // A fault that shows in every run, such as a wrong URL, kept nothing from happening.
        let everywhere = self.findings_of(owner, &self.scenarios()?[0])?;
        let mut found = self.findings_of(owner, lazy)?;
        found.retain(|finding| everywhere.iter().all(|usual| usual.code != finding.code));
        let reporter = if lazy.case.clauses.contains(&owner) { owner } else { lazy.case.clauses[0] };
        Ok((!found.is_empty()).then_some((reporter, found)))
    }

    /// The clause that finds, in a simpler scenario, this very symptom or a root cause of it. A waived fault is no cause.
    fn cause_of(&self, finding: &Finding, lazy: &LazyCase) -> Result<Option<&'static str>> {
        let name = lazy.case.name.as_str();
        let Some(symptom) = finding.symptom.as_deref() else {
            for RootCause { code, scenario, .. } in
                self.driver.root_causes.iter().filter(|it| it.explains.contains(&name))
            {
                let Some(simpler) = self.scenario(scenario)?.filter(|_| !waiver::names(&self.setup.meta, code)) else {
                    continue;
                };
                if self.findings_of(code.check(), simpler)?.iter().any(|found| found.code == code.id) {
                    return Ok(Some(code.check()));
                }
            }
            return Ok(None);
        };
        for basic in self.driver.basics.iter().take_while(|basic| **basic != name) {
            let Some(simpler) = self.scenario(basic)? else { continue };
            for id in &simpler.case.clauses {
                let shows = |found: &Finding| found.symptom.as_deref().unwrap_or(found.code) == symptom;
                if self.findings_of(id, simpler)?.iter().any(shows) {
                    return Ok(Some(id));
                }
            }
        }
        Ok(None)
    }
}

fn blocked_by(clause: &str) -> Verdict {
    Verdict::blocked(format!("`{clause}` did not pass"))
}

/// Names a finding's case. A row of a conversation that was not saved is in no file.
fn placed(mut finding: Finding, lazy: &LazyCase) -> Finding {
    if !lazy.case.starts_subject {
        return finding;
    }
    if finding.file.as_deref() == Some("") {
        (finding.file, finding.line) = (lazy.capture.clone(), finding.line.and_then(|line| lazy.capture_line(line)));
        finding.help += " Add `--save DIR` to read the conversation frame by frame.";
    }
    Finding { case: Some(lazy.case.name.clone()), ..finding.under(format!("the scenario `{}`", lazy.case.name)) }
}
