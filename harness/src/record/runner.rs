//! Starts the real CLI for a provider, and keeps what crosses.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::path::Path;

use clausal_clauses::agent_cli::subject::Cli;
use clausal_clauses::core::text;
pub use clausal_kit::run::watch::Bounds;
use clausal_kit::run::watch::{self, Cancel, Stop};
use clausal_kit::{Invocation, Output, RunError};

use crate::launch::sealed::Pipes;
use crate::launch::{Launch, Started};

const LAST_LINES: usize = 4;

/// Where and how the CLI is started.
pub trait Launcher: Sync {
    fn launch(&self, invocation: &Invocation) -> Launch;

    /// Takes what listens on one of that launch's ports.
    fn serve(&self, _listener: TcpListener) {}
}

/// What a run printed, and its exit code or why it has none.
#[derive(Clone, Debug)]
pub struct CliOutput {
    pub stdout: String,
    pub stderr: String,
    pub exit: Result<i32, String>,
}

impl CliOutput {
    /// Of each stream its first line, the first that speaks of an error, and its end: to show beside a refusal.
    pub fn last_words(&self) -> String {
        let quote = |(name, stream): (&str, &String)| {
            let lines: Vec<_> = stream.lines().filter(|line| !line.trim().is_empty()).collect();
            let error = lines.iter().position(|line| line.to_ascii_lowercase().contains("error"));
            let is_shown = |at: usize| at == 0 || Some(at) == error || at + LAST_LINES >= lines.len();
            let shown = lines.iter().enumerate().filter_map(|(at, line)| match is_shown(at) {
                true => Some(text::clip(line, 400)),
                false => is_shown(at - 1).then(|| "…".into()),
            });
            shown.map(|line| format!("\n    {name}: {line}")).collect::<String>()
        };
        [("stdout", &self.stdout), ("stderr", &self.stderr)].map(quote).concat()
    }
}

pub struct Runner<'a> {
    binary: &'a str,
    launcher: &'a dyn Launcher,
    bounds: Bounds,
    pub cancel: Cancel,
    /// Takes each event of the provider, as JSON.
    pub on_event: &'a dyn Fn(&str),
    runs: RefCell<Vec<(Invocation, CliOutput)>>,
    stop: RefCell<Option<Stop>>,
}

impl<'a> Runner<'a> {
    pub fn new(binary: &'a str, launcher: &'a dyn Launcher, bounds: Bounds) -> Self {
        let (cancel, runs, stop) = Default::default();
        Self { binary, launcher, bounds, cancel, on_event: &|_| {}, runs, stop }
    }

    pub fn into_runs(self) -> Vec<(Invocation, CliOutput)> {
        self.runs.into_inner()
    }

    /// Why a start had no end of its own. Nothing is started after that.
    pub fn take_stop(&self) -> Option<Stop> {
        self.stop.take()
    }

    fn start(&self, invocation: &Invocation, on_lines: &mut dyn FnMut(&str)) -> Result<(Output, Option<Stop>), Stop> {
        if invocation.binary != self.binary {
            return Err(Stop::OtherProgram(text::clip(&invocation.binary, 100)));
        }
        if self.cancel.is_cancelled() {
            return Err(Stop::Cancelled);
        }
        let Started { group, listeners } =
            self.launcher.launch(invocation).spawn(Pipes::streams()).map_err(Stop::Io)?;
        listeners.into_iter().for_each(|listener| self.launcher.serve(listener));
        let input = invocation.stdin.as_deref().unwrap_or_default();
        Ok(watch::to_the_end(group, input, self.bounds, &self.cancel, on_lines))
    }
}

impl Cli for Runner<'_> {
    fn run(&self, invocation: Invocation, mut stream: Option<&mut dyn FnMut(&str)>) -> Result<Output, RunError> {
        if let Some(stop) = &*self.stop.borrow() {
            return Err(stop.to_error(self.binary));
        }
        let mut streamed = 0;
        let started = self.start(&invocation, &mut |lines| {
            if let Some(stream) = &mut stream {
                stream(lines);
                streamed += lines.len();
            }
        });
        let (answer, Output { stdout, stderr, exit_code }, stop) = match started {
            Ok((output, stop)) => {
                (Ok(Output { stdout: output.stdout[streamed..].into(), ..output.clone() }), output, stop)
            }
            Err(stop) => (Err(stop.to_error(self.binary)), Output::default(), Some(stop)),
        };
        let exit = match &stop {
            None => Ok(exit_code),
            Some(stop @ Stop::Io(error)) if error.kind() == ErrorKind::NotFound => {
                Err(format!("{stop}. Show its confinement a missing folder with --mount"))
            }
            Some(stop) => Err(stop.to_string()),
        };
        self.runs.borrow_mut().push((invocation, CliOutput { stdout, stderr, exit }));
        self.stop.replace(stop);
        answer
    }

    fn event(&self, event: &str) {
        (self.on_event)(event);
    }
}

/// The CLI as an ordinary child process.
pub struct Direct<'a> {
    pub program: &'a Path,
    pub workspace: &'a Path,
    /// The whole environment. `None` passes on the person's own.
    pub env: Option<&'a [(String, String)]>,
}

impl Launcher for Direct<'_> {
    fn launch(&self, invocation: &Invocation) -> Launch {
        let mut launch = Launch::new(self.program, None);
        let command = match self.env {
            Some(env) => launch.command.envs(env.iter().cloned()),
            // Some CLIs trust `PWD` over their real folder, and must not get at the person's.
            None => launch.command.envs(std::env::vars_os()).env("PWD", self.workspace),
        };
        command.args(&invocation.args).current_dir(self.workspace).envs(&invocation.env);
        launch
    }
}
