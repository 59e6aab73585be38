//! `clausal verify`, and its parts `coverage` and `rebuild`.

use std::sync::Arc;

use clausal_clauses::agent_cli::CONTRACT;
use clausal_clauses::core::Verdict;

use super::selection::Selection;
use crate::checks::reproduced::{self, Fetching};
use crate::registry::WorkingDir;
use crate::report::Output;
use crate::review::approval;
use crate::run::changes::Base;
use crate::run::{Added, Check, Job, Options, Outcome, ProviderOutcome, Report};
use crate::sys::{Exit, Result};

/// Run all the checks that a pull request must pass
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// Install the releases that the captures name, to record them again
    #[arg(long)]
    install: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct PartArgs {
    #[command(flatten)]
    selection: Selection,
    /// Check only what changed since this commit
    #[arg(long, value_name = "REF")]
    changed_since: Option<String>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Scope {
    #[command(flatten)]
    pub selection: Selection,
    /// Check only what changed since this commit, and list what needs approval
    #[arg(long, value_name = "REF")]
    pub changed_since: Option<String>,
    /// A maintainer has read what `approval` lists. With --install, also fetch a package that the catalog does not name
    #[arg(long)]
    approved: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    args.output.emit(&report(&args.scope, args.install, |_| true)?)
}

pub fn coverage(args: PartArgs) -> Result<Exit> {
    part(args, |check| check == Check::Coverage)
}

pub fn rebuild(args: PartArgs) -> Result<Exit> {
    part(args, |check| check == Check::Rebuild)
}

fn part(PartArgs { selection, changed_since, output }: PartArgs, is_offered: fn(Check) -> bool) -> Result<Exit> {
    output.emit(&report(&Scope { selection, changed_since, approved: false }, false, is_offered)?)
}

pub fn report(scope: &Scope, installs: bool, is_offered: fn(Check) -> bool) -> Result<Report> {
    let Scope { selection, changed_since, approved } = scope;
    let fetching = Fetching { installs, is_approved: *approved };
    let Some(reference) = changed_since else {
        let (working_dir, added) = (WorkingDir::open()?, vec![reproduced_check(fetching, None)]);
        let providers = working_dir.providers(&selection.paths)?;
        return selection.run(&working_dir, providers, Options { added, ..Options::default() }, is_offered);
    };
    let (base, working_dir) = Base::open(reference, *approved)?;
    let (providers, note) = base.changed(working_dir.providers(&selection.paths)?, &working_dir.registry)?;
    let new_waivers = providers.iter().flat_map(|found| base.new_waivers(&found.provider)).collect();
    let base = Arc::new(base);
    let added = vec![reproduced_check(fetching, Some(Arc::clone(&base))), approval_check(Arc::clone(&base), *approved)];
    let mut report = selection.run(&working_dir, providers, Options { added, ..Options::default() }, is_offered)?;
    let items = approval::of_registry(&base, &working_dir)?;
    if !items.is_empty() && is_offered(Check::Added(&approval::RULE)) && selection.takes(approval::RULE.id) {
        let checks = vec![Outcome::of(approval::RULE.id, Ok(approval::verdict(items, *approved)), false)];
        let (name, path) = (approval::REGISTRY.into(), working_dir.label(&base.root));
        report.providers.push(ProviderOutcome { is_adapter: false, name, contract: "registry".into(), path, checks });
    }
    report.new_waivers = new_waivers;
    report.notes.push(note);
    Ok(report)
}

fn reproduced_check(fetching: Fetching, base: Option<Arc<Base>>) -> Added {
    let judge = move |job: &Job| match &base {
        Some(base) if base.files_of(&job.provider).is_empty() => Ok(Verdict::skip("the provider has not changed")),
        #[cfg(feature = "record")]
        _ => crate::record::reproduce::check(job, fetching),
        #[cfg(not(feature = "record"))]
        _ => Ok(Verdict::lacking(super::lacks_the_recorder("`reproduced`").to_string())),
    };
    let flags = [("verify", true), ("--install", fetching.installs), ("--approved", fetching.is_approved)];
    Added {
        rule: &reproduced::RULE,
        applies: |job| job.provider.adapter.is_none() && job.contract().is_some_and(|it| it.id == CONTRACT.id),
        judge: Arc::new(judge),
        command: flags.into_iter().filter(|(_, is_set)| *is_set).map(|(word, _)| word.into()).collect(),
    }
}

fn approval_check(base: Arc<Base>, is_approved: bool) -> Added {
    let command = ["verify", "--changed-since", &base.commit.name].map(String::from).into();
    let judge = move |job: &Job| {
        let is_compared = job.provider.adapter.is_none() && !base.files_of(&job.provider).is_empty();
        let earlier = if is_compared { base.earlier(&job.found())? } else { None };
        let items = approval::of_provider(&base, job, earlier.as_ref().map(|earlier| &earlier.job))?;
        Ok(approval::verdict(items, is_approved))
    };
    Added { rule: &approval::RULE, applies: |_| true, judge: Arc::new(judge), command }
}
