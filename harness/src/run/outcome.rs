//! What a run found: the data behind every report. Its JSON form is public.

use std::time::Duration;

use clausal_clauses::core::{Evidence, Finding, Verdict};
use clausal_clauses::formats::catalog;
use serde::Serialize;

use crate::sys::{Error, Exit, Result};

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub providers: Vec<ProviderOutcome>,
    /// What a pull request waives that its base did not.
    pub new_waivers: Vec<NewWaiver>,
    /// What `matrix` found.
    pub matrix: Vec<super::matrix::Row>,
    /// About the run as a whole, such as why it holds no provider.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct NewWaiver {
    pub provider: String,
    pub code: String,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct ProviderOutcome {
    pub name: String,
    pub contract: String,
    /// Its folder, from where the command was started. The files of its findings lie in it.
    pub path: String,
    pub checks: Vec<Outcome>,
    #[serde(skip)]
    pub is_adapter: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Waived,
    /// The baseline lists its findings.
    Known,
    Skip,
    Fail,
    Error,
}

/// One check of one provider.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub id: &'static str,
    pub status: Status,
    /// Of a skip, a waiver or an error.
    pub reason: Option<String>,
    pub replays: usize,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    pub evidence: Vec<Evidence>,
    /// What `coverage` measured.
    pub percent: Option<f64>,
    #[serde(skip)]
    pub transcripts: Vec<String>,
    #[serde(skip)]
    pub exit: Exit,
    /// It was skipped because another check fails.
    #[serde(skip)]
    pub blocked: bool,
    /// It was skipped for want of confinement or a runtime.
    #[serde(skip)]
    pub lacking: bool,
    #[serde(skip)]
    pub time: Duration,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Waived => "waived",
            Self::Known => "known",
            Self::Skip => "skip",
            Self::Fail => "fail",
            Self::Error => "error",
        }
    }
}

impl Outcome {
    /// `strict` turns a skip for want of a sandbox or a runtime into a failure.
    pub fn of(id: &'static str, result: Result<Verdict>, strict: bool) -> Self {
        let (verdict, error) = match result {
            Ok(verdict) => (verdict, None),
            Err(Error::NoRuntime(reason)) => (Verdict::lacking(reason), None),
            Err(error) => (Verdict::default(), Some(error)),
        };
        let Verdict { findings, skipped, lacking, blocked, notes, replays, evidence, transcripts, percent } = verdict;
        let waivers: Option<Vec<_>> = findings.iter().filter(|it| !it.known).map(|it| it.waived.clone()).collect();
        let mut known: Vec<_> = findings.iter().filter(|it| it.known).map(|it| it.code).collect();
        known.sort_unstable();
        known.dedup();
        let (status, exit, reason) = match (error, waivers, skipped) {
            (Some(error), ..) => (Status::Error, error.exit(), Some(error.to_string())),
            (_, None, _) => (Status::Fail, Exit::ProviderWrong, None),
            (_, _, Some(reason)) if lacking && strict => {
                (Status::Fail, Exit::Unable, Some(format!("--strict allows no skip here: {reason}")))
            }
            _ if !known.is_empty() => {
                (Status::Known, Exit::Passed, Some(format!("in the baseline: {}", known.join(", "))))
            }
            (_, _, Some(reason)) => (Status::Skip, Exit::Passed, Some(reason)),
            (_, Some(reasons), _) if reasons.is_empty() => (Status::Pass, Exit::Passed, None),
            (_, Some(mut reasons), _) => {
                reasons.dedup();
                (Status::Waived, Exit::Passed, Some(reasons.join("; ")))
            }
        };
        let blocked = blocked && status == Status::Skip;
        let time = Duration::ZERO;
        Self {
            id,
            status,
            reason,
            replays,
            findings,
            notes,
            evidence,
            percent,
            transcripts,
            exit,
            blocked,
            lacking,
            time,
        }
    }

    pub fn passed(&self) -> bool {
        self.exit == Exit::Passed
    }

    /// The findings that neither a waiver nor the baseline covers.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.waived.is_none() && !finding.known)
    }
}

impl ProviderOutcome {
    /// A finding's file, from where the command was started.
    pub fn file_of(&self, finding: &Finding) -> Option<String> {
        let file = finding.file.as_deref()?;
        let stands_alone = self.path == "."
            || std::path::Path::new(file).is_absolute()
            || file.starts_with(&format!("{}/", catalog::FOLDER));
        if stands_alone {
            return Some(file.into());
        }
        // A file of the registry is named from the provider's folder too.
        let (mut folders, mut file): (Vec<_>, _) = (self.path.split('/').collect(), file);
        while let Some(rest) = file.strip_prefix("../")
            && folders.pop_if(|folder| *folder != "..").is_some()
        {
            file = rest;
        }
        folders.push(file);
        Some(folders.join("/"))
    }
}

impl Report {
    pub fn checks(&self) -> impl Iterator<Item = &Outcome> {
        self.providers.iter().flat_map(|provider| &provider.checks)
    }

    /// The gravest of its checks'. A run that checked nothing did not hold.
    pub fn exit(&self) -> Exit {
        match why_unchecked(self.checks()) {
            Some(_) => Exit::Unable,
            None => self.checks().map(|check| check.exit).max().unwrap_or(Exit::Passed),
        }
    }
}

/// The reason of a skip, if these checks all held and yet say nothing of what a provider does.
pub fn why_unchecked<'a>(checks: impl Iterator<Item = &'a Outcome>) -> Option<&'a str> {
    let (skipped, tried): (Vec<_>, Vec<_>) = checks.partition(|check| check.status == Status::Skip);
    let is_formality =
        |check: &&Outcome| check.passed() && ["gate", "sandbox", "index", "approval"].contains(&check.id);
    let cause = match skipped.iter().find(|check| check.lacking) {
        Some(lacking) => tried.iter().all(is_formality).then_some(lacking),
        None => skipped.first().filter(|_| tried.is_empty()),
    };
    cause?.reason.as_deref()
}
