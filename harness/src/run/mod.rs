//! Runs the chosen checks of many providers on all cores.

pub mod changes;
pub mod matrix;
mod outcome;
mod plan;
mod shared;

pub use self::outcome::{NewWaiver, Outcome, ProviderOutcome, Report, Status, why_unchecked};
pub use self::plan::{Added, Check, Job, Options};
use std::str::FromStr;
use std::sync::{Arc, Mutex};

use self::plan::DESCRIPTORS_PER_CHECK;
use crate::registry::{Found, WorkingDir};
use crate::sys::console::Progress;
use crate::sys::os;
use crate::sys::threads::{self, lock};

const WORKERS_FOR_ADAPTERS: usize = 6;

/// `K/N`: every Nth provider, from the Kth.
#[derive(Clone, Copy, Debug)]
pub struct Partition {
    share: usize,
    shares: usize,
}

impl FromStr for Partition {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(k, n)| k.trim().parse().ok().zip(n.trim().parse().ok()));
        let valid = numbers.filter(|(share, shares)| (1..=*shares).contains(share));
        valid.map(|(share, shares)| Self { share, shares }).ok_or("write K/N with K from 1 to N, such as 2/4")
    }
}

impl Partition {
    pub fn is_first(self) -> bool {
        self.share == 1
    }

    pub fn take<T>(self, all: Vec<T>) -> Vec<T> {
        all.into_iter().skip(self.share - 1).step_by(self.shares).collect()
    }
}

/// One provider's part of a run. It holds the captures, and goes with the last of its checks.
struct Share {
    place: usize,
    job: Job,
    checks: Vec<Check>,
    outcomes: Mutex<Vec<Outcome>>,
}

pub fn run(
    working_dir: &WorkingDir,
    providers: Vec<Found>,
    options: &Options,
    is_chosen: impl Fn(Check) -> bool,
) -> Report {
    let most = usize::try_from(os::descriptors() / DESCRIPTORS_PER_CHECK).unwrap_or(usize::MAX);
    // An adapter's checks mostly wait, and one that hangs would hold up a core's share of the others.
    let has_adapters = providers.iter().any(|found| found.provider.adapter.is_some());
    let usual = || threads::cores().max(if has_adapters { WORKERS_FOR_ADAPTERS } else { 1 });
    let workers = threads::jobs().unwrap_or_else(usual).min(most).max(1);
    let mut tasks = Vec::new();
    for (place, found) in providers.into_iter().enumerate() {
        let job = Job::new(found, options);
        // A `meta.json` that names no contract must not hide behind a filter.
        let is_taken = |check: &Check| is_chosen(*check) || (*check == Check::Gate && job.contract().is_none());
        let checks: Vec<_> = job.checks().into_iter().filter(is_taken).collect();
        let share = Arc::new(Share { place, job, checks, outcomes: Mutex::default() });
        // All of a provider's checks wait for `captures`, so that starts a few providers ahead.
        let turn = |check| if check == Check::Captures { place } else { place + workers };
        // Last first: the later checks take longest, and would leave the other cores idle at the end.
        tasks.extend(share.checks.iter().rev().map(|check| (turn(*check), Arc::clone(&share), *check)));
    }
    tasks.sort_by_key(|(turn, ..)| *turn);

    let (total, progress) = (tasks.len(), Progress::start("checking"));
    let finished = Mutex::new(Vec::new());
    threads::for_each(tasks.into_iter().enumerate(), workers, |(number, (_, share, check))| {
        progress.set(format!("{number}/{total} {}::{}", share.job.provider.name, check.id()));
        let outcome = share.job.run(check);
        lock(&share.outcomes).push(outcome);
        if let Some(share) = Arc::into_inner(share) {
            let done = (share.place, share.finish(working_dir));
            lock(&finished).push(done);
        }
    });

    let mut finished = std::mem::take(&mut *lock(&finished));
    finished.sort_by_key(|(place, _)| *place);
    let mut providers: Vec<_> = finished.into_iter().map(|(_, provider)| provider).collect();
    shared::tell_once(&mut providers);
    Report { providers, ..Report::default() }
}

impl Share {
    fn finish(self, working_dir: &WorkingDir) -> ProviderOutcome {
        let Self { job, checks: chosen, outcomes, .. } = self;
        let mut checks = std::mem::take(&mut *lock(&outcomes));
        let is_blocked = |check: &&Check| checks.iter().any(|ran| ran.blocked && ran.id == check.id());
        if let Some(blocked) = chosen.iter().find(is_blocked).filter(|_| checks.iter().all(Outcome::passed)) {
            checks.extend(job.causes(*blocked));
        }
        checks.extend(job.unknown_freshness().filter(|_| !chosen.contains(&Check::Rebuild)));
        let order = job.checks();
        checks.sort_by_key(|ran| order.iter().position(|check| check.id() == ran.id));
        job.outcome(working_dir, checks)
    }
}
