//! The checks of one subject. Each case is played once, when a clause first needs it.

use std::sync::OnceLock;

use clausal_clauses::codebolt::{Clause, captures};
use clausal_clauses::core::contract::Rule;
use clausal_clauses::core::finding::{Finding, Verdict};
use clausal_clauses::core::text::{self, BadFile};
use clausal_clauses::formats::conversation::Conversation;
use walkdir::WalkDir;

use super::{Case, Codebolt, packages};
use crate::checks::sandbox;
use crate::contracts::{ProviderChecks, Setup};
use crate::sys::error::{Error, Result};
use crate::sys::files;
use crate::sys::threads;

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
        let findings = self.driver.clause(id).judge(self.conversation(plain)?)?.findings;
        let verdict = Verdict { replays: 1, ..Verdict::of(findings.into_iter().map(|finding| placed(finding, plain))) };
        Ok((!verdict.findings.is_empty()).then_some((id, verdict)))
    }

    /// Never empty.
    fn cases_of(&self, clause: &str) -> Result<Vec<&LazyCase>> {
        let all = self.scenarios()?.iter().chain(&self.captured()?.0);
        let cases: Vec<_> = all.filter(|lazy| lazy.case.clauses.contains(&clause)).collect();
        let Some(wanted) = &self.setup.case else { return Ok(cases) };
        let plain = &self.scenarios()?[0];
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

    fn judge(&self, clause: &Clause, cases: &[&LazyCase]) -> Result<Verdict> {
        let (mut verdicts, mut cause) = (Vec::new(), None);
        for lazy in cases {
            let mut verdict = clause.judge(self.conversation(lazy)?)?;
            for finding in std::mem::take(&mut verdict.findings) {
                match self.reported_by(&finding, lazy)? {
                    Some(other) if other != clause.rule.id => cause = Some(other),
                    _ => verdict.findings.push(placed(finding, lazy)),
                }
            }
            verdicts.push(verdict);
        }
        let verdict = clause.sum(verdicts);
        Ok(cause.filter(|_| verdict.findings.is_empty()).map_or(verdict, blocked_by))
    }

    /// The clause that finds this very fault in a simpler scenario.
    fn reported_by(&self, finding: &Finding, lazy: &LazyCase) -> Result<Option<&'static str>> {
        if !finding.code.contains(self.driver.echo) {
            return self.failed_premise(lazy);
        }
        for name in self.driver.basics.iter().take_while(|name| **name != lazy.case.name) {
            let Some(basic) = self.scenarios()?.iter().find(|basic| basic.case.name == *name) else { continue };
            for id in &basic.case.clauses {
                let found = self.driver.clause(id).judge(self.conversation(basic)?)?.findings;
                if found.iter().any(|simpler| finding.message.ends_with(&simpler.message)) {
                    return Ok(Some(id));
                }
            }
        }
        Ok(None)
    }

    /// The clause that finds what this scenario takes for granted to be untrue. A waived fault explains nothing.
    fn failed_premise(&self, lazy: &LazyCase) -> Result<Option<&'static str>> {
        for premise in self.driver.premises.iter().filter(|premise| premise.dependants.contains(&&*lazy.case.name)) {
            let Some(basic) = self.scenarios()?.iter().find(|basic| basic.case.name == premise.scenario) else {
                continue;
            };
            let clause = self.driver.clause(basic.case.clauses[0]);
            let found = clause.judge(self.conversation(basic)?)?.findings;
            if found.iter().any(|finding| finding.code == premise.code)
                && !self.setup.meta.waivers.contains_key(premise.code)
            {
                return Ok(Some(clause.rule.id));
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
