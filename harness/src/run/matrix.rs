//! A provider against each release that the catalog has of its CLI.

use std::collections::BTreeSet;
use std::sync::Mutex;

use clausal_clauses::formats::catalog::{self, Cli};
use serde::Serialize;

use super::{Check, Job, Options, Outcome, Status};
use crate::checks::index::{self, listing};
use crate::registry::Found;
use crate::sys::threads::{self, lock};

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub provider: String,
    pub cli: String,
    /// The newest first.
    pub releases: Vec<Cell>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cell {
    pub release: String,
    pub status: Status,
    /// The codes that it fails with, or why it was not tried.
    pub remarks: Vec<String>,
}

/// The CLI of the catalog that a provider drives, or why it has no row.
fn cli_of(job: &Job) -> Result<&'static Cli, String> {
    if let Some(adapter) = &job.provider.adapter {
        return Ok(adapter.cli);
    }
    if !job.provider.meta.as_ref().is_ok_and(index::is_listable) {
        return Err("it drives no agent CLI".into());
    }
    let Ok(Ok(admitted)) = job.admitted() else { return Err("`gate` did not pass".into()) };
    let described = listing::describe(&job.program(admitted), job.registry.config.limits).ok().and_then(Result::ok);
    let binary = described.ok_or("it does not start")?.binary;
    catalog::find(&binary).ok_or_else(|| format!("the catalog has no CLI `{binary}`"))
}

pub fn row(job: &Job) -> Result<Row, String> {
    let (cli, cells) = (cli_of(job)?, Mutex::new(Vec::new()));
    threads::for_each(cli.releases.iter().enumerate(), threads::cores(), |(place, release)| {
        let cell = cell(job, release);
        lock(&cells).push((place, cell));
    });
    let mut cells = std::mem::take(&mut *lock(&cells));
    cells.sort_by_key(|(place, _)| *place);
    let releases = cells.into_iter().map(|(_, cell)| cell).collect();
    Ok(Row { provider: job.provider.name.clone(), cli: cli.name.clone(), releases })
}

/// The releases on which it holds, for the index.
pub fn holding(job: &Job) -> Vec<String> {
    let cells = row(job).into_iter().flat_map(|row| row.releases);
    cells.filter(|cell| cell.status == Status::Pass).map(|cell| cell.release).collect()
}

fn cell(job: &Job, release: &str) -> Cell {
    // A fault that is known is a fault all the same.
    let mut registry = (*job.registry).clone();
    registry.baseline = Default::default();
    let found = Found { provider: job.provider.clone(), registry: registry.into() };
    let job = Job::new(found, &Options { release: Some(release.into()), ..job.options.clone() });
    let ran: Vec<_> = job.checks().into_iter().filter(|check| check.is_of_contract()).map(|it| job.run(it)).collect();
    let failed = || ran.iter().filter(|check| !check.passed());
    let codes: BTreeSet<_> = failed().flat_map(Outcome::open_findings).map(|finding| finding.code.to_owned()).collect();
    // With no captures of its mode, a claim lacks its evidence through no fault of the provider.
    let is_unrecorded = !job.replays_the_catalog() && codes.iter().eq(["claims-backed/no-capture"]);
    let (status, remarks) = match failed().map(|check| check.status).max().filter(|_| !is_unrecorded) {
        Some(status) => (status, failed().filter_map(|check| check.reason.clone()).chain(codes).collect()),
        None if job.replays_the_catalog() => (Status::Pass, Vec::new()),
        None => {
            let captures = ran.iter().filter(|check| check.id == Check::Captures.id());
            let notes = captures.flat_map(|check| check.reason.iter().chain(&check.notes));
            (Status::Skip, notes.filter(|note| !note.starts_with("origin")).take(1).cloned().collect())
        }
    };
    Cell { release: release.into(), status, remarks }
}
