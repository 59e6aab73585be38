//! The command line.

mod commands;
pub mod generated_tests;
mod help;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::launch::sealed::WORKER_ARGUMENT;
use crate::launch::{self, Consent, js};
use crate::stand_in;
use crate::sys::{Error, Exit, Result, console, files, os, process};

/// Test the code that drives an agent CLI, on recordings of the real CLI
#[derive(Parser)]
#[command(name = "clausal", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    consent: Consent,
}

const EXIT_CODES: &str = "Exit codes: 0 nothing failed, 1 a check failed, 2 the command or an input file is wrong, 3 clausal could not check";

#[derive(clap::Subcommand)]
enum Command {
    Check(commands::check::Args),
    Mock(commands::mock::Args),
    Explain(commands::explain::Args),
    Catalog(commands::catalog::Args),
    Matrix(commands::matrix::Args),
    Build(commands::build::Args),
    /// Measure the share of each provider's lines that its own tests reach
    Coverage(commands::verify::PartArgs),
    /// Build each provider twice, and compare the results with each other and with what is committed
    Rebuild(commands::verify::PartArgs),
    Verify(commands::verify::Args),
    Ci(commands::ci::Args),
    /// In a GitHub workflow, print the base commit, and whether a maintainer has approved
    CiEvent,
    Init(commands::init::Args),
    New(commands::new::Args),
    Index(commands::index::Args),
    Review(commands::review::Args),
    Search(commands::search::Args),
    Add(commands::add::Args),
    Completions(commands::completions::Args),
    #[cfg(feature = "record")]
    #[command(flatten)]
    Recording(commands::recording::Command),
}

pub fn main() -> ExitCode {
    enter(|| {
        if std::env::args_os().nth(1).is_some_and(|first| first == generated_tests::ARGUMENT) {
            return generated_tests::run(std::env::args_os().skip(1));
        }
        let parsed = Cli::from_arg_matches(&help::grouped(Cli::command()).get_matches());
        let Cli { command, consent } = parsed.unwrap_or_else(|error| error.exit());
        consent.give();
        let exit = match command {
            Command::Check(args) => commands::check::run(args),
            Command::Mock(args) => return commands::mock::run(args),
            Command::Explain(args) => commands::explain::run(args),
            Command::Catalog(args) => commands::catalog::run(args),
            Command::Matrix(args) => commands::matrix::run(args),
            Command::Build(args) => commands::build::run(args),
            Command::Coverage(args) => commands::verify::coverage(args),
            Command::Rebuild(args) => commands::verify::rebuild(args),
            Command::Verify(args) => commands::verify::run(args),
            Command::Ci(args) => commands::ci::run(args),
            Command::CiEvent => commands::ci::event::run(),
            Command::Init(args) => commands::init::run(args),
            Command::New(args) => commands::new::run(args),
            Command::Index(args) => commands::index::run(args),
            Command::Review(args) => commands::review::run(args),
            Command::Search(args) => commands::search::run(args),
            Command::Add(args) => commands::add::run(args),
            Command::Completions(args) => commands::completions::run(args),
            #[cfg(feature = "record")]
            Command::Recording(command) => return commands::recording::run(command),
        };
        exit.map(|exit| ExitCode::from(exit as u8))
    })
}

/// What the command and the generated tests both do around their work.
pub fn enter(work: impl FnOnce() -> Result<ExitCode>) -> ExitCode {
    let first = stand_in::own_arguments().next().unwrap_or_default();
    match first.to_str() {
        Some(WORKER_ARGUMENT) => return js::worker(),
        Some(launch::probe::ARGUMENT) => return launch::probe::main(),
        Some(stand_in::ARGUMENT) => return stand_in::main(),
        #[cfg(unix)]
        Some(launch::supervisor::ARGUMENT) => return launch::supervisor::main(),
        _ => {}
    }
    exit_3_on_a_breakdown();
    process::end_children_on_interrupt();
    #[cfg(feature = "record")]
    let work = || match first == crate::record::real::mock::ARGUMENT {
        true => Ok(crate::record::real::mock::main()),
        false => work(),
    };
    let ended = work().and_then(|exit| match console::stdout_fault() {
        Some(fault) => Err(Error::Unable(format!("cannot write to stdout: {fault}"))),
        None => Ok(exit),
    });
    files::remove_scratch_folders();
    ended.unwrap_or_else(|error| {
        console::tell(format!("error: {error}"));
        ExitCode::from(error.exit() as u8)
    })
}

/// A panic is a thread that could not start, or a fault of clausal's own. Neither says anything of a provider.
fn exit_3_on_a_breakdown() {
    os::exit_3_on_abort();
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!(" ({place})")).unwrap_or_default();
        let why = console::safe_line(panic.payload_as_str().unwrap_or_default());
        let _closed_pipe = writeln!(std::io::stderr(), "error: clausal could not go on: {why}{place}");
        files::remove_scratch_folders();
        std::process::exit(Exit::Unable as i32);
    }));
}
