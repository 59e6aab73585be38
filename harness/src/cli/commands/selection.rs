//! The arguments by which `check` and `verify` choose providers and checks.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clausal_clauses::core::text;

use crate::contracts::DRIVERS;
use crate::registry::{Found, WorkingDir};
use crate::run::{self, Check, Options, Partition, Report};
use crate::sys::{Error, Result, threads};

#[derive(Debug, Default, clap::Args)]
pub struct Selection {
    /// An adapter's name, a provider's name or folder, a built file, or a folder of providers [default: all]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Run only this check. Repeatable
    #[arg(long = "clause", value_name = "ID")]
    pub clauses: Vec<String>,
    /// Leave this check out. Repeatable
    #[arg(long, value_name = "ID")]
    without: Vec<String>,
    /// Take one of N shares of the providers
    #[arg(long, value_name = "K/N")]
    pub partition: Option<Partition>,
    /// Fail a check that is skipped for want of a sandbox or a runtime
    #[arg(long)]
    pub strict: bool,
    /// Run at most N checks, and N Codebolt providers or agents, at once [default: by the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Selection {
    /// Runs those of the checks on offer that were chosen.
    pub fn run(
        &self,
        working_dir: &WorkingDir,
        all: Vec<Found>,
        options: Options,
        is_offered: fn(Check) -> bool,
    ) -> Result<Report> {
        self.jobs.into_iter().for_each(threads::limit_jobs);
        let clauses = DRIVERS.iter().flat_map(|driver| driver.contract().clauses).map(|rule| Check::Clause(rule));
        let checks =
            Check::BEFORE_CLAUSES.into_iter().chain(clauses).chain([Check::PROCESS]).chain(Check::AFTER_CLAUSES);
        let checks = checks.chain(options.added.iter().map(|added| Check::Added(added.rule)));
        self.require_known(&checks.filter(|check| is_offered(*check)).map(Check::id).collect::<Vec<_>>())?;

        let found = all.len();
        let providers = match self.partition {
            Some(partition) => partition.take(all),
            None => all,
        };
        if providers.is_empty() {
            let notes = (found > 0).then(|| format!("this share holds none of the {found} providers"));
            return Ok(Report { notes: notes.into_iter().collect(), ..Report::default() });
        }
        let options = Options { strict: self.strict, ..options };
        let report = run::run(working_dir, providers, &options, |check| is_offered(check) && self.takes(check.id()));
        match report.providers.is_empty() {
            true => Err(Error::Input(format!("no chosen provider has the check {}", self.clauses.join(" or ")))),
            false => Ok(report),
        }
    }

    pub fn takes(&self, id: &str) -> bool {
        let is_among = |ids: &[String]| ids.iter().any(|chosen| check_of(chosen).eq_ignore_ascii_case(id));
        (self.clauses.is_empty() || is_among(&self.clauses)) && !is_among(&self.without)
    }

    pub fn require_known(&self, ids: &[&str]) -> Result<()> {
        let is_known = |chosen: &&str| ids.iter().any(|id| chosen.eq_ignore_ascii_case(id));
        let Some(unknown) =
            self.clauses.iter().chain(&self.without).map(|chosen| check_of(chosen)).find(|chosen| !is_known(chosen))
        else {
            return Ok(());
        };
        let hint = match text::closest(unknown, ids.iter().copied()) {
            Some(id) => format!("did you mean `{id}`?"),
            None if unknown == "reproduced" || Check::AFTER_CLAUSES.iter().any(|check| check.id() == unknown) => {
                "`clausal verify` has it".into()
            }
            None if unknown == "real" => "`clausal check --real` has it".into(),
            None if unknown == "approval" => "`clausal verify --changed-since REF` has it".into(),
            None => "`clausal explain` lists them".into(),
        };
        Err(Error::Input(format!("--clause: there is no check `{unknown}` here: {hint}")))
    }
}

/// People paste a finding's whole code.
fn check_of(chosen: &str) -> &str {
    chosen.split('/').next().unwrap_or(chosen)
}
