//! `clausal review`.

use std::path::PathBuf;

use clausal_clauses::core::{Finding, Hosting};

use crate::registry::WorkingDir;
use crate::report::human;
use crate::review::{self, Change, Review, Row, Section, approval, render};
use crate::run::changes::Base;
use crate::run::{Check, Job, Options, Outcome};
use crate::sys::{Error, Exit, Result, console};

/// Show every command line that a provider builds, and the evidence for its claims
#[derive(clap::Args)]
pub struct Args {
    /// A provider's name or folder [default: all, or with --against all that changed]
    #[arg(value_name = "NAME")]
    names: Vec<PathBuf>,
    /// Show only what has changed since this branch left that commit
    #[arg(long, value_name = "REF")]
    against: Option<String>,
    /// What goes to stdout
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Markdown,
    Json,
}

pub fn run(args: Args) -> Result<Exit> {
    let (reviews, exit) = reviews(&args.names, args.against.as_deref())?;
    console::print_rendered(&match (args.format, &args.against) {
        (Format::Json, _) => render::json(&reviews),
        (_, Some(reference)) if reviews.is_empty() => {
            format!("No provider has changed since {}.\n", console::safe_line(reference))
        }
        (Format::Markdown, _) => render::markdown(&reviews),
        (Format::Human, _) => render::human(&reviews),
    });
    Ok(exit)
}

/// Those that need approval come first.
pub fn reviews(names: &[PathBuf], against: Option<&str>) -> Result<(Vec<Review>, Exit)> {
    let (base, working_dir) = match against {
        Some(reference) => Base::open(reference, false).map(|(base, working_dir)| (Some(base), working_dir))?,
        None => (None, WorkingDir::open()?),
    };
    let only_changed = base.as_ref().filter(|_| names.is_empty());
    let mut reviews = only_changed.map(|base| of_registry(base, &working_dir)).transpose()?.unwrap_or_default();
    let mut providers = if only_changed.is_some() { working_dir.listed()? } else { working_dir.providers(names)? };
    if let Some(found) = providers.iter().find(|found| found.provider.adapter.is_some() && !names.is_empty()) {
        let name = &found.provider.name;
        return Err(Error::Input(format!("{name} is an adapter, which has no review: run `clausal check {name}`")));
    }
    providers.retain(|found| found.provider.adapter.is_none());
    providers.retain(|found| only_changed.is_none_or(|base| !base.files_of(&found.provider).is_empty()));

    let mut exit = Exit::Passed;
    for found in providers {
        let (job, mut notes) =
            (Job::new(found.clone(), &Options { as_committed: true, ..Options::default() }), Vec::new());
        let mut rows = prepare(&job, &mut notes)?.unwrap_or_else(|failed| {
            exit = exit.max(failed.exit);
            notes.push(format!("It cannot be reviewed until `{}` passes.", failed.id));
            console::tell(human::plain_failure(&job.outcome(&working_dir, Vec::new()), &failed));
            Vec::new()
        });
        if let Some(base) = &base {
            rows = compare(base, &job, &rows, &mut notes)?;
        }
        reviews.push(Review { name: found.provider.name, notes, rows });
    }
    reviews.sort_by_key(|review| review.rows.first().is_none_or(|row| row.section != Section::Approval));
    Ok((reviews, exit))
}

/// A provider's rows, or the check without which it cannot be asked for them.
fn prepare(job: &Job, notes: &mut Vec<String>) -> Result<std::result::Result<Vec<Row>, Box<Outcome>>> {
    let Ok(Ok(admitted)) = job.admitted() else { return Ok(Err(job.run(Check::Gate).into())) };
    let is_sealed = job.contract().is_some_and(|contract| contract.hosting == Hosting::Sealed);
    let checks = job.checks().into_iter().filter(|check| is_sealed && check.is_of_contract());
    let outcomes: Vec<Outcome> = checks.map(|check| job.run(check)).collect();
    let failed: Vec<&Outcome> = outcomes.iter().filter(|outcome| !outcome.passed()).collect();
    if let Some(sandbox) = failed.iter().find(|outcome| outcome.id == Check::Sandbox.id()) {
        return Ok(Err((*sandbox).clone().into()));
    }
    if !failed.is_empty() {
        let ids: Vec<&str> = failed.iter().map(|outcome| outcome.id).collect();
        notes.push(format!("It does not pass {}: `clausal check` says why.", ids.join(", ")));
    }
    review::rows(job, admitted, &outcomes).map(Ok)
}

fn to_approve(items: Vec<Finding>) -> Vec<Row> {
    items
        .into_iter()
        .map(|item| Row::new(Section::Approval, item.code.trim_start_matches("approval/"), item.message))
        .collect()
}

fn of_registry(base: &Base, working_dir: &WorkingDir) -> Result<Vec<Review>> {
    let rows = to_approve(approval::of_registry(base, working_dir)?);
    let shared = (!rows.is_empty()).then(|| Review { name: approval::REGISTRY.into(), notes: Vec::new(), rows });
    let notes = vec![format!("It has been removed since {}.", base.commit.name)];
    let removed = base.removed(&working_dir.registry).into_iter();
    Ok(shared
        .into_iter()
        .chain(removed.map(|name| Review { name: name.into(), notes: notes.clone(), rows: Vec::new() }))
        .collect())
}

/// `after` is empty for a provider that cannot be reviewed.
fn compare(base: &Base, job: &Job, after: &[Row], notes: &mut Vec<String>) -> Result<Vec<Row>> {
    let (name, files, earlier) = (&base.commit.name, base.files_of(&job.provider), base.earlier(&job.found())?);
    let earlier = earlier.as_ref().map(|earlier| &earlier.job);
    let mut rows = to_approve(approval::of_provider(base, job, earlier)?);
    match earlier {
        _ if after.is_empty() => {}
        None => {
            notes.push(format!("It is new since {name}."));
            rows.extend(review::difference(&[], after));
        }
        Some(_) if files.is_empty() => notes.push(format!("Nothing has changed since {name}.")),
        Some(earlier) => {
            let before = prepare(earlier, &mut Vec::new())?.unwrap_or_else(|failed| {
                notes.push(format!("At {name} it did not pass `{}`, so all of it is shown.", failed.id));
                Vec::new()
            });
            let changed = review::difference(&before, after);
            notes.extend(
                changed.is_empty().then(|| format!("No invocation, claim or waiver has changed since {name}.")),
            );
            let place = |file: &str| if file.starts_with("captures/") { "captures" } else { "others" };
            let change =
                |file: &str| job.provider.dir.join(file).symlink_metadata().is_err().then_some(Change::Removed);
            let files = files
                .into_iter()
                .map(|file| Row { change: change(file), ..Row::new(Section::Files, place(file), file) });
            rows.extend(changed.into_iter().chain(files));
        }
    }
    Ok(rows)
}
