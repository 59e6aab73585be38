//! `clausal ci`: all that a workflow does with a pull request.

pub mod event;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::verify::{self, Scope};
use crate::launch::Install;
use crate::registry::WorkingDir;
use crate::report::{Format, Output, markdown};
use crate::review::render;
use crate::sys::{Error, Exit, IoContext, Result, files, process};

const REPORTS: [(Format, &str); 3] =
    [(Format::Junit, "junit.xml"), (Format::Html, "report.html"), (Format::Markdown, "summary.md")];

/// In a workflow: fetch packages, verify strictly, review, and write the reports
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// The folder for the reports
    #[arg(long, value_name = "DIR", default_value = "target/reports")]
    reports: PathBuf,
}

pub fn run(Args { mut scope, reports }: Args) -> Result<Exit> {
    // A workflow passes an empty text where there is no base.
    scope.changed_since.take_if(|reference| reference.is_empty());
    // Only the confinement of Linux has been tried, so only there is a skip a failure, or a CLI fetched.
    scope.selection.strict |= cfg!(target_os = "linux");
    fetch_packages(&WorkingDir::open()?)?;
    let report = verify::report(&scope, cfg!(target_os = "linux"), |_| true)?;
    let format = if std::env::var_os("GITHUB_ACTIONS").is_some() { Format::Github } else { Format::Human };
    std::fs::create_dir_all(&reports).cannot("make", &reports)?;
    let output = Output { format, reports: REPORTS.map(|(format, file)| (format, reports.join(file))).into() };
    let mut exit = output.emit(&report)?;

    let mut review = String::new();
    if let Some(base) = scope.changed_since.filter(|_| scope.selection.partition.is_none_or(|it| it.is_first())) {
        let (reviews, own_exit) = super::review::reviews(&[], Some(&base))?;
        (review, exit) = (render::markdown(&reviews), exit.max(own_exit));
    }
    files::write_atomically(&reports.join("review.md"), &review)?;
    if let Some(page) = std::env::var_os("GITHUB_STEP_SUMMARY").map(PathBuf::from) {
        let file = std::fs::File::options().create(true).append(true).open(&page);
        file.and_then(|mut file| write!(file, "{}\n{review}", markdown::render(&report))).cannot("write", &page)?;
    }
    Ok(exit)
}

/// Providers run with no network, so their packages are fetched first. No script of theirs runs.
fn fetch_packages(working_dir: &WorkingDir) -> Result<()> {
    let registry = &working_dir.registry;
    let providers = if registry.providers_dir().exists() { working_dir.listed()? } else { Vec::new() };
    let lacks_them = |dir: &&Path| dir.join("package-lock.json").is_file() && !dir.join("node_modules").exists();
    for dir in [&*registry.root].into_iter().chain(providers.iter().map(|it| &*it.provider.dir)).filter(lacks_them) {
        let mut npm = Command::new(Install::of_tool("npm")?.program);
        // A package from git is built with scripts, by whichever program an `.npmrc` names as git.
        npm.args(["ci", "--ignore-scripts", "--git=false", "--no-audit", "--no-fund"]).current_dir(dir);
        let ran = process::run(&mut npm, registry.config.limits.tool_time()).cannot("start", Path::new("npm"))?;
        if !ran.succeeded() {
            return Err(Error::Unable(format!(
                "`npm ci` failed in {}:\n{}",
                working_dir.label(dir),
                ran.stderr.trim()
            )));
        }
    }
    Ok(())
}
