//! `clausal index`.

use clausal_clauses::core::{Finding, Verdict};

use crate::checks::index::{self, Committed, Entry, listing};
use crate::registry::WorkingDir;
use crate::report::Output;
use crate::run::{Check, Job, Options, Outcome, ProviderOutcome, Report, matrix};
use crate::sys::{Exit, Result, console, files};

/// List the registry's agent-cli providers in index.json
#[derive(clap::Args)]
pub struct Args {
    /// Write nothing, and fail if index.json is out of date
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit> {
    let working_dir = WorkingDir::open()?;
    let registry = &working_dir.registry;
    // A registry may be empty, but a folder that is no registry is a mistake.
    let providers =
        if registry.providers_dir().is_dir() { working_dir.listed()? } else { working_dir.providers(&[])? };
    let committed = args.check.then(|| Committed::read(registry));
    let part = |name: &str, dir, outcome| ProviderOutcome {
        is_adapter: false,
        name: name.into(),
        contract: "agent-cli".into(),
        path: working_dir.label(dir),
        checks: vec![outcome],
    };
    let verdict = |findings: Vec<Finding>| Outcome::of(index::RULE.id, Ok(Verdict::of(findings)), false);

    let (mut entries, mut report) = (Vec::new(), Report::default());
    let jobs: Vec<Job> = providers.into_iter().map(|found| Job::new(found, &Options::default())).collect();
    for job in &jobs {
        let provider = &job.provider;
        if provider.adapter.is_some()
            || job.contract().is_some() && !provider.meta.as_ref().is_ok_and(index::is_listable)
        {
            continue;
        }
        let Ok(Ok(admitted)) = job.admitted() else {
            report.providers.push(part(&provider.name, &provider.dir, job.run(Check::Gate)));
            continue;
        };
        match listing::entry(provider, admitted, registry)? {
            Ok(entry) => {
                if let Some(Ok(committed)) = &committed {
                    let difference = committed.difference(&entry, provider, || Some(matrix::holding(job)));
                    report.providers.push(part(
                        &provider.name,
                        &registry.root,
                        verdict(difference.into_iter().collect()),
                    ));
                }
                entries.push(Entry { releases: (!args.check).then(|| matrix::holding(job)), ..entry });
            }
            Err(findings) => report.providers.push(part(&provider.name, &provider.dir, verdict(findings))),
        }
    }

    let flaws = match committed {
        Some(Ok(committed)) => committed.strays(registry),
        Some(Err(finding)) => vec![*finding],
        None if report.exit() == Exit::Passed => {
            let path = registry.root.join(index::FILE);
            files::write_atomically(&path, index::render(&entries))?;
            console::say(format!(
                "Listed {} in {}.",
                crate::report::human::counted(entries.len(), "provider"),
                working_dir.label(&path)
            ));
            return Ok(Exit::Passed);
        }
        None => {
            report.notes.push(format!("{} was left as it was", index::FILE));
            Vec::new()
        }
    };
    if !flaws.is_empty() || report.providers.is_empty() {
        report.providers.push(part(index::FILE, &registry.root, verdict(flaws)));
    }
    args.output.emit(&report)
}
