//! A sealed provider as a child process that speaks the protocol.

mod pipes;
mod watchdog;

use std::path::Path;
use std::process::Command;

use clausal_clauses::agent_cli::subject::{CallResult, Cli, Crash, CrashKind, Subject};
use clausal_clauses::core::text;
use clausal_kit::protocol::{Call, FromProvider, Thrown, ToProvider, VERSION};
use clausal_kit::{Invocation, Output};
use serde_json::{Value, json};

pub use self::pipes::Pipes;
use super::confinement::seatbelt;
use crate::registry::{Limits, Program};
use crate::sys::process::{self, Group};
use crate::sys::{Error, Result, os};

/// The first argument that makes this executable the JavaScript worker.
pub const WORKER_ARGUMENT: &str = "--javascript-worker";
/// Where a stage keeps the provider's folder, and so how the paths of its panics begin.
pub const STAGED_FOLDER: &str = "provider";
pub const MOST_RUNS_IN_A_CALL: usize = 32;

/// It starts at the first call, and again after a runaway. It ends with the thread that started it.
pub struct SealedProvider {
    program: Program,
    limits: Limits,
    pipes: Option<Pipes>,
}

impl SealedProvider {
    pub fn new(program: Program, limits: Limits) -> Self {
        Self { program, limits, pipes: None }
    }

    /// Starts it now. The outer error is this machine's, the inner the provider's.
    pub fn start(&mut self) -> Result<std::result::Result<(), Crash>> {
        let memory_bytes = self.limits.memory_bytes();
        let mut pipes = match &self.program {
            Program::Executable(path) => start(Some(path), self.limits)?,
            Program::Module { .. } => start(None, self.limits)?,
            Program::Command(_) => return Err(Error::Input("a `command` cannot run sealed".into())),
        };
        let mut greet = || {
            if let Program::Module { label, source } = &self.program {
                pipes.send(&json!({"label": label, "source": **source, "memoryBytes": memory_bytes}))?;
            }
            match pipes.receive()? {
                FromProvider::Ready { protocol: VERSION } => Ok(()),
                other => Err(out_of_turn(&other)),
            }
        };
        let greeted = greet().inspect_err(|_| process::note_a_death(memory_bytes));
        self.pipes = greeted.is_ok().then_some(pipes);
        Ok(greeted)
    }
}

/// Starts `program` with no variable, and in this system's sandbox. Only a probe shows whether that holds.
pub(super) fn command(program: &Path, limits: Limits) -> Command {
    let tool = cfg!(target_os = "macos").then(seatbelt::sandbox_exec).flatten();
    let mut command = tool.map_or_else(|| Command::new(program), |tool| seatbelt::sealed(&tool, program));
    os::seal(process::empty_environment(&mut command), limits.memory_bytes());
    command
}

/// Starts an executable in the sandbox, or else the JavaScript worker.
pub fn start(executable: Option<&Path>, limits: Limits) -> Result<Pipes> {
    let start = || {
        let mut command = command(&executable.map_or_else(std::env::current_exe, |path| Ok(path.into()))?, limits);
        command.args(executable.is_none().then_some(WORKER_ARGUMENT));
        let [stdin, stdout, stderr] = Pipes::streams();
        Group::spawn(command.stdin(stdin).stdout(stdout).stderr(stderr))
    };
    let group = start().map_err(|error| Error::Unable(format!("cannot start the provider: {error}")))?;
    Ok(Pipes::open(group, limits.replay_time()))
}

impl Subject for SealedProvider {
    fn call(&mut self, call: &Call, cli: &dyn Cli) -> std::result::Result<CallResult, Crash> {
        if self.pipes.is_none() {
            self.start().map_err(|error| runaway(error.to_string()))??;
        }
        let mut pipes = self.pipes.take().expect("it has just started");
        let result = converse(&mut pipes, call, cli);
        match &result {
            Err(crash) if crash.kind == CrashKind::Runaway => process::note_a_death(self.limits.memory_bytes()),
            _ => self.pipes = Some(pipes),
        }
        result.map(|json| CallResult { json })
    }
}

fn converse(pipes: &mut Pipes, call: &Call, cli: &dyn Cli) -> std::result::Result<Value, Crash> {
    pipes.renew_allowance();
    pipes.send(&ToProvider::Call(call.clone()))?;
    let mut last_output = None;
    for _ in 0..=MOST_RUNS_IN_A_CALL {
        match (next_request(pipes, cli)?, last_output.take()) {
            (FromProvider::Run { invocation, live }, earlier) => {
                last_output = run(pipes, cli, invocation, live)?.or(earlier);
            }
            (FromProvider::Return(result), _) => return Ok(result),
            (FromProvider::Echo(mut fields), Some(Output { stdout, stderr, .. })) => {
                fields.extend([("stdout".into(), stdout.into()), ("stderr".into(), stderr.into())]);
                return Ok(fields.into());
            }
            (other, _) => return Err(out_of_turn(&other)),
        }
    }
    Err(runaway(format!("started its CLI more than {MOST_RUNS_IN_A_CALL} times in one call")))
}

/// Gives the CLI's whole output, if it exited.
fn run(
    pipes: &mut Pipes,
    cli: &dyn Cli,
    invocation: Invocation,
    live: bool,
) -> std::result::Result<Option<Output>, Crash> {
    let (mut streamed, mut early) = (Ok(()), String::new());
    let mut stream = |lines: &str| {
        early += lines;
        if streamed.is_ok() {
            streamed = pipes.send(&ToProvider::Stdout(lines.into())).and_then(|()| match next_request(pipes, cli)? {
                FromProvider::More {} => Ok(()),
                other => Err(out_of_turn(&other)),
            });
        }
    };
    let ended = cli.run(invocation, live.then_some(&mut stream));
    streamed?;
    let ending = ended.map_or_else(ToProvider::Failed, ToProvider::Exit);
    pipes.send(&ending)?;
    let ToProvider::Exit(mut output) = ending else { return Ok(None) };
    output.stdout.insert_str(0, &early);
    Ok(Some(output))
}

/// The next message that is neither an event nor a throw.
fn next_request(pipes: &mut Pipes, cli: &dyn Cli) -> std::result::Result<FromProvider, Crash> {
    loop {
        match pipes.receive()? {
            FromProvider::Event(event) => cli.event(event.get()),
            FromProvider::Throw(thrown) => return Err(crash_of(thrown)),
            request => return Ok(request),
        }
    }
}

fn crash_of(thrown: Thrown) -> Crash {
    let kind = match thrown {
        Thrown { runaway: true, .. } => CrashKind::Runaway,
        Thrown { unsupported: true, .. } => CrashKind::Unsupported,
        _ => CrashKind::Threw,
    };
    let file = thrown.file.map(|file| file.replace('\\', "/"));
    // A panic inside a library has a path that would mislead.
    let file = file.filter(|file| !file.starts_with('/') && !file.starts_with("kit/"));
    let file = file.map(|file| file.strip_prefix(&format!("{STAGED_FOLDER}/")).unwrap_or(&file).into());
    Crash { kind, message: text::clip(&thrown.message, 600), line: file.as_ref().and(thrown.line), file }
}

fn out_of_turn(message: &FromProvider) -> Crash {
    runaway(format!("broke version {VERSION} of the protocol: it sent {} out of turn", text::shown(message)))
}

fn runaway(message: impl Into<String>) -> Crash {
    Crash::new(CrashKind::Runaway, message)
}
