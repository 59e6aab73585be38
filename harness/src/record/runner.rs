//! Starts the real CLI for a provider, and keeps what crosses.

use std::cell::RefCell;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use clausal_clauses::agent_cli::subject::Cli;
use clausal_clauses::core::text::{self, MIB};
use clausal_kit::{Invocation, Output, RunError};

use crate::launch::sealed::Pipes;
use crate::launch::{Launch, Started};
use crate::sys::process::Group;

const LAST_LINES: usize = 4;
const POLL: Duration = Duration::from_millis(10);
/// How long the pipes may stay open once the process group has ended. Only a process that left it waits this out.
const PIPE_GRACE: Duration = Duration::from_secs(2);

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
    pub fn unstarted(why: String) -> Self {
        Self { stdout: String::new(), stderr: String::new(), exit: Err(why) }
    }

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

#[derive(Clone, Copy)]
pub struct Bounds {
    pub time: Duration,
    /// Of one stream.
    pub bytes: u64,
}

pub struct Runner<'a> {
    binary: &'a str,
    launcher: &'a dyn Launcher,
    bounds: Bounds,
    runs: RefCell<Vec<(Invocation, CliOutput)>>,
}

impl<'a> Runner<'a> {
    pub fn new(binary: &'a str, launcher: &'a dyn Launcher, bounds: Bounds) -> Self {
        Self { binary, launcher, bounds, runs: RefCell::default() }
    }

    pub fn into_runs(self) -> Vec<(Invocation, CliOutput)> {
        self.runs.into_inner()
    }

    pub fn start(&self, invocation: &Invocation, on_lines: &mut dyn FnMut(&str)) -> CliOutput {
        if invocation.binary != self.binary {
            let asked = text::shown(&invocation.binary);
            return CliOutput::unstarted(format!("was not started: the provider asked for {asked} instead"));
        }
        match self.launcher.launch(invocation).spawn(Pipes::streams()) {
            Ok(Started { group, listeners }) => {
                listeners.into_iter().for_each(|listener| self.launcher.serve(listener));
                run(group, invocation.stdin.as_deref().unwrap_or_default(), self.bounds, on_lines)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => CliOutput::unstarted(format!(
                "could not start: {error}. Show its confinement a missing folder with --mount"
            )),
            Err(error) => CliOutput::unstarted(format!("could not start: {error}")),
        }
    }
}

impl Cli for Runner<'_> {
    fn run(&self, invocation: Invocation, mut stream: Option<&mut dyn FnMut(&str)>) -> Result<Output, RunError> {
        let mut streamed = 0;
        let ended = self.start(&invocation, &mut |lines| {
            if let Some(stream) = &mut stream {
                stream(lines);
                streamed += lines.len();
            }
        });
        let output = match &ended.exit {
            Ok(code) => {
                Ok(Output { stdout: ended.stdout[streamed..].into(), stderr: ended.stderr.clone(), exit_code: *code })
            }
            Err(why) => Err(RunError::new(format!("{} {why}", self.binary))),
        };
        self.runs.borrow_mut().push((invocation, ended));
        output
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

/// A death by signal has no code, and must never pass for 0.
fn exit_code(status: ExitStatus) -> Result<i32, String> {
    status.code().ok_or_else(|| format!("was killed ({status})"))
}

#[derive(Clone, Copy)]
enum Stream {
    Stdout,
    Stderr,
}

fn run(mut group: Group, input: &str, bounds: Bounds, on_lines: &mut dyn FnMut(&str)) -> CliOutput {
    let (stdin, input) = (group.child.stdin.take(), input.to_owned());
    // A CLI may exit before it has read this. Its exit code then tells more than the broken pipe.
    std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
    let (sender, chunks) = mpsc::sync_channel(64);
    forward(group.child.stdout.take(), Stream::Stdout, sender.clone());
    forward(group.child.stderr.take(), Stream::Stderr, sender);

    let mut printed = Printed::default();
    let started = Instant::now();
    let exit = loop {
        match chunks.recv_timeout(POLL) {
            Ok((stream, chunk)) => printed.add(stream, &chunk, on_lines),
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(POLL),
            Err(RecvTimeoutError::Timeout) => {}
        }
        match group.try_wait() {
            _ if printed.exceeds(bounds.bytes) => break Err(String::new()),
            Ok(Some(status)) => break exit_code(status),
            Ok(None) if started.elapsed() < bounds.time => {}
            Ok(None) => break Err(format!("was stopped after {} s without an end", bounds.time.as_secs())),
            Err(error) => break Err(format!("could not be waited for: {error}")),
        }
    };
    drop(group);
    let mut waited = Duration::ZERO;
    while waited < PIPE_GRACE && !printed.exceeds(bounds.bytes) {
        let since = Instant::now();
        let Ok((stream, chunk)) = chunks.recv_timeout(PIPE_GRACE - waited) else { break };
        waited += since.elapsed();
        printed.add(stream, &chunk, on_lines);
    }
    let too_much = || format!("printed more than {} MiB, which is the limit of a capture", bounds.bytes / MIB);
    let exit = if printed.exceeds(bounds.bytes) { Err(too_much()) } else { exit };
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    CliOutput { stdout: text(&printed.stdout), stderr: text(&printed.stderr), exit }
}

fn forward(pipe: Option<impl Read + Send + 'static>, stream: Stream, chunks: SyncSender<(Stream, Vec<u8>)>) {
    std::thread::spawn(move || {
        let (Some(mut pipe), mut chunk) = (pipe, vec![0; 1 << 16]) else { return };
        while let Ok(length @ 1..) = pipe.read(&mut chunk)
            && chunks.send((stream, chunk[..length].into())).is_ok()
        {}
    });
}

#[derive(Default)]
struct Printed {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    /// How much of stdout has gone out as whole lines.
    handed: usize,
}

impl Printed {
    fn add(&mut self, stream: Stream, chunk: &[u8], on_lines: &mut dyn FnMut(&str)) {
        let Stream::Stdout = stream else { return self.stderr.extend(chunk) };
        let before = self.stdout.len();
        self.stdout.extend(chunk);
        if let Some(newline) = chunk.iter().rposition(|byte| *byte == b'\n') {
            let end = before + newline + 1;
            on_lines(&String::from_utf8_lossy(&self.stdout[self.handed..end]));
            self.handed = end;
        }
    }

    fn exceeds(&self, bytes: u64) -> bool {
        self.stdout.len().max(self.stderr.len()) as u64 > bytes
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const AMPLE: Bounds = Bounds { time: Duration::from_secs(120), bytes: 4 * MIB };

    fn shell(script: &str) -> Invocation {
        Invocation { binary: "sh".into(), ..Invocation::default() }.args(["-c", script])
    }

    fn run_in(
        dir: &Path,
        call: Invocation,
        bounds: Bounds,
        on: Option<&mut dyn FnMut(&str)>,
    ) -> Result<Output, String> {
        let launcher = Direct { program: Path::new("/bin/sh"), workspace: dir, env: None };
        Runner::new("sh", &launcher, bounds).run(call, on).map_err(|error| error.message)
    }

    fn run(invocation: Invocation) -> Result<Output, String> {
        run_in(Path::new("/"), invocation, AMPLE, None)
    }

    /// Waits for a process to be gone, or to be a zombie that nobody has reaped.
    fn ends(process_id: &str) -> bool {
        (0..3000).any(|_| {
            std::thread::sleep(POLL);
            let state = std::fs::read_to_string(format!("/proc/{}/stat", process_id.trim()));
            !state.is_ok_and(|state| !state.contains(") Z "))
        })
    }

    #[test]
    fn stdin_is_closed_when_there_is_no_input() {
        assert_eq!(run(shell("cat; echo end")).unwrap().stdout, "end\n");
    }

    #[test]
    fn a_grandchild_that_holds_the_pipes_is_not_waited_for_and_is_stopped() {
        let output = run(shell("sleep 600 & echo $!")).unwrap();
        assert_eq!(output.exit_code, 0);
        assert!(ends(&output.stdout));
    }

    #[test]
    fn a_cli_that_quits_before_it_reads_its_input_gives_its_code() {
        let output = run(shell("echo no >&2; exit 1").stdin("x".repeat(1 << 20))).unwrap();
        assert_eq!((output.exit_code, output.stderr.as_str()), (1, "no\n"));
    }

    #[test]
    fn both_streams_are_read_while_the_input_is_written() {
        let input = "é\n".repeat(1 << 18);
        let output = run(shell("head -c 300000 /dev/zero >&2; cat").stdin(&input)).unwrap();
        assert!(output.stdout == input && output.stderr.len() == 300_000);
    }

    #[test]
    fn a_death_by_signal_is_no_exit_code_and_a_high_code_is_no_signal() {
        assert!(run(shell("echo half; kill -9 $$")).unwrap_err().starts_with("sh was killed"));
        assert_eq!(run(shell("exit 145")).unwrap().exit_code, 145);
    }

    #[test]
    fn lines_arrive_whole_while_the_cli_still_runs() {
        let dir = tempfile::tempdir().unwrap();
        let script = r"printf '\303'; sleep 0.1; printf '\251\n'; until [ -e seen ]; do sleep 0.05; done; printf rest";
        let mut lines = String::new();
        let mut listen = |more: &str| {
            lines += more;
            std::fs::write(dir.path().join("seen"), "").unwrap();
        };
        let output = run_in(dir.path(), shell(script), AMPLE, Some(&mut listen)).unwrap();
        assert_eq!((lines.as_str(), output.stdout.as_str()), ("é\n", "rest"));
    }

    #[test]
    fn a_timeout_ends_the_whole_group() {
        let mut child = String::new();
        let bounds = Bounds { time: Duration::from_secs(2), ..AMPLE };
        let ran = run_in(Path::new("/"), shell("sleep 600 & echo $!; wait"), bounds, Some(&mut |id| child += id));
        assert_eq!(ran.unwrap_err(), "sh was stopped after 2 s without an end");
        assert!(child.is_empty() || ends(&child));
    }

    #[test]
    fn a_flood_is_stopped_at_the_limit() {
        assert!(run(shell("yes")).unwrap_err().contains("more than 4 MiB"));
    }

    #[test]
    fn only_the_declared_binary_starts() {
        let other = Invocation { binary: "/bin/echo".into(), ..Invocation::default() };
        assert!(run(other).unwrap_err().contains(r#"asked for "/bin/echo""#));
    }
}
