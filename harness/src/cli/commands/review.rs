//! `clausal review`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clausal_clauses::core::{Hosting, text};

use crate::registry::{Found, Registry, WorkingDir};
use crate::report::human;
use crate::review::{self, Change, Review, Row, Section, render};
use crate::run::changes::Base;
use crate::run::{Check, Job, Options, Outcome};
use crate::sys::git::Commit;
use crate::sys::{Error, Exit, Result, Scratch, console};

/// Show every invocation that a provider builds, and the evidence for each claim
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

/// The commit that a branch left, and the files that differ from it.
struct Fork {
    commit: Commit,
    files: Vec<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let (working_dir, fork) = match &args.against {
        Some(reference) => {
            let (_, working_dir) = Base::open(reference)?;
            let commit = Commit::find(&working_dir.registry.root, reference)?.fork_point()?;
            (working_dir, Some(Fork { files: commit.changed_files()?, commit }))
        }
        None => (WorkingDir::open()?, None),
    };
    let only_changed = fork.as_ref().filter(|_| args.names.is_empty());
    let mut reviews = only_changed.map(|fork| fork.removed(&working_dir.registry)).unwrap_or_default();
    let mut providers =
        if only_changed.is_some() { working_dir.listed()? } else { working_dir.providers(&args.names)? };
    if let Some(found) = providers.iter().find(|found| found.provider.adapter.is_some() && !args.names.is_empty()) {
        let name = &found.provider.name;
        return Err(Error::Input(format!("{name} is an adapter, which has no review: run `clausal check {name}`")));
    }
    providers.retain(|found| found.provider.adapter.is_none());
    providers.retain(|found| only_changed.is_none_or(|fork| !fork.files_of(found).is_empty()));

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
        if let Some(fork) = fork.as_ref().filter(|_| !rows.is_empty()) {
            rows = fork.compare(&found, &working_dir, &rows, &mut notes)?;
        }
        reviews.push(Review { name: found.provider.name, notes, rows });
    }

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

impl Fork {
    /// The changed files of a provider, from its folder.
    fn files_of(&self, found: &Found) -> Vec<&str> {
        let folder = text::label(&found.provider.dir, &found.registry.root);
        let folder = if folder == "." { String::new() } else { folder + "/" };
        self.files.iter().filter_map(|file| file.strip_prefix(&folder)).collect()
    }

    fn removed(&self, registry: &Registry) -> Vec<Review> {
        let folder = registry.providers_dir();
        let prefix = text::label(&folder, &registry.root) + "/";
        let names: BTreeSet<&str> =
            self.files.iter().filter_map(|file| Some(file.strip_prefix(&prefix)?.split_once('/')?.0)).collect();
        let notes = vec![format!("It has been removed since {}.", self.commit.name)];
        let gone = names.into_iter().filter(|name| !folder.join(name).exists());
        gone.map(|name| Review { name: name.into(), notes: notes.clone(), rows: Vec::new() }).collect()
    }

    fn compare(
        &self,
        found: &Found,
        working_dir: &WorkingDir,
        after: &[Row],
        notes: &mut Vec<String>,
    ) -> Result<Vec<Row>> {
        let (name, dir) = (&self.commit.name, &found.provider.dir);
        if found.provider.file.is_some()
            || !dir.starts_with(&working_dir.registry.root)
            || found.registry.root != working_dir.registry.root
        {
            return Err(Error::Input(format!(
                "--against takes a provider's folder in this registry, not {}",
                dir.display()
            )));
        }
        let (folder, files) = (text::label(dir, &working_dir.registry.root), self.files_of(found));
        if !self.commit.has(&folder)? {
            notes.push(format!("It is new since {name}."));
            return Ok(review::difference(&[], after));
        }
        if files.is_empty() {
            notes.push(format!("Nothing has changed since {name}."));
            return Ok(Vec::new());
        }

        let scratch = Scratch::new()?;
        let root = scratch.path().join("base");
        let old_dir = if folder == "." { root.join(&found.provider.name) } else { root.join(&folder) };
        self.commit.export(&folder, &old_dir, &scratch.path().join("index"))?;
        let mut rows = review::difference(&self.rows_in(&old_dir, root, found, notes)?, after);
        if rows.is_empty() {
            notes.push(format!("No invocation, claim or waiver has changed since {name}."));
        }
        let place = |file: &str| if file.starts_with("captures/") { "captures" } else { "others" };
        let change = |file: &str| dir.join(file).symlink_metadata().is_err().then_some(Change::Removed);
        rows.extend(
            files.into_iter().map(|file| Row { change: change(file), ..Row::new(Section::Files, place(file), file) }),
        );
        Ok(rows)
    }

    /// Of the old version, which has been written to `dir`.
    fn rows_in(&self, dir: &Path, root: PathBuf, found: &Found, notes: &mut Vec<String>) -> Result<Vec<Row>> {
        let registry = Arc::new(Registry {
            root: root.clone(),
            config: found.registry.config.clone(),
            baseline: Default::default(),
        });
        let job = Job::new(
            WorkingDir { dir: root, registry }.provider(dir)?,
            &Options { as_committed: true, ..Options::default() },
        );
        Ok(prepare(&job, &mut Vec::new())?.unwrap_or_else(|failed| {
            notes.push(format!("At {} it did not pass `{}`, so all of it is shown.", self.commit.name, failed.id));
            Vec::new()
        }))
    }
}
