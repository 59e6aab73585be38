//! Child processes. Each leads its own group, and the whole group ends with it.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use clausal_kit::run::watch::{Cancel, Process};

use super::os;
use super::threads::lock;

/// How long a pipe may stay open after its process group has ended.
const PIPE_GRACE: Duration = Duration::from_millis(200);
/// How much of a tool's output is kept.
const TOOL_OUTPUT: usize = 16 << 20;
/// What Node and the Rust compiler reserve, though they use far less.
const RUNTIME_ADDRESS_SPACE: u64 = 4 << 30;

static LIVE_GROUPS: Mutex<BTreeMap<u32, Stopper>> = Mutex::new(BTreeMap::new());
/// Set where an interrupt should end only the turn, whose result is still wanted. A launcher may pass one on twice.
pub static INTERRUPT_CANCELS: OnceLock<Cancel> = OnceLock::new();
static SHORTAGE: OnceLock<String> = OnceLock::new();

/// Remembers an error that shows this machine to be short of memory, processes or descriptors.
pub fn note_shortage(error: &io::Error) {
    if error.kind() == io::ErrorKind::OutOfMemory || os::is_a_shortage(error) {
        SHORTAGE.get_or_init(|| format!("this machine could not start a process: {error}"));
    }
}

/// A child that failed may have wanted memory that it was promised, and that this machine's limits withhold.
pub fn note_a_death(promised_bytes: u64) {
    if let Some(flag) = os::size_limit_below(promised_bytes) {
        SHORTAGE.get_or_init(|| format!("a process failed, and `ulimit {flag}` may be the cause: raise that limit"));
    }
}

/// Remembers that something of clausal's own failed, where no error can be returned.
pub fn note_a_breakdown(why: &str) {
    SHORTAGE.get_or_init(|| why.into());
}

/// After one, a provider that seems to crash may never have started.
pub fn shortage() -> Option<&'static str> {
    SHORTAGE.get().map(String::as_str)
}

/// Children in their own groups miss a terminal's Ctrl-C, so this passes it on.
pub fn end_children_on_interrupt() {
    let _already_set = ctrlc::set_handler(|| {
        if let Some(turn) = INTERRUPT_CANCELS.get() {
            return turn.cancel();
        }
        // Held to the end, so that nothing new starts.
        let groups = lock(&LIVE_GROUPS);
        groups.values().for_each(Stopper::stop);
        groups.values().for_each(|stopper| _ = stopper.supervised_status());
        crate::sys::files::remove_scratch_folders();
        std::process::exit(130);
    });
}

/// Makes Ctrl-C wait until `work` is done, which must start no process.
#[cfg(feature = "record")]
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _held = lock(&LIVE_GROUPS);
    work()
}

/// Leaves a command only the variables that the system needs to start it.
pub fn empty_environment(command: &mut Command) -> &mut Command {
    let system = os::SYSTEM_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(system)
}

/// Ends a group from any thread.
#[derive(Clone)]
pub struct Stopper {
    leader: u32,
    supervisor: Option<Arc<os::Supervisor>>,
}

impl Stopper {
    pub fn stop(&self) {
        match &self.supervisor {
            Some(supervisor) => supervisor.stop(),
            None => os::kill_group(self.leader),
        }
    }

    fn supervised_status(&self) -> Option<ExitStatus> {
        self.supervisor.as_ref()?.status()
    }
}

/// A running child. Dropping it kills its group, and under a supervisor all its descendants.
pub struct Group {
    /// For its pipes.
    pub child: Child,
    pub stopper: Stopper,
    status: Option<ExitStatus>,
}

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        Self::start(command, None)
    }

    /// `command` starts the supervisor at the other end of `socket`.
    #[cfg(unix)]
    pub fn supervised(command: &mut Command, socket: std::os::unix::net::UnixStream) -> io::Result<Self> {
        Self::start(command, Some(Arc::new(os::Supervisor(socket))))
    }

    fn start(command: &mut Command, supervisor: Option<Arc<os::Supervisor>>) -> io::Result<Self> {
        os::own_group(command);
        let mut groups = lock(&LIVE_GROUPS);
        let child = command.spawn().inspect_err(note_shortage)?;
        let stopper = Stopper { leader: child.id(), supervisor };
        groups.insert(child.id(), stopper.clone());
        Ok(Self { child, stopper, status: None })
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        if self.status.is_none() {
            self.status = self.child.try_wait()?.map(|own| self.stopper.supervised_status().unwrap_or(own));
            if self.stopper.supervisor.is_some() && self.status.is_some_and(|status| !status.success()) {
                note_a_death(RUNTIME_ADDRESS_SPACE);
            }
        }
        Ok(self.status)
    }

    /// Waits for its end, with what it wrote to its pipes.
    pub fn finish(mut self, timeout: Duration) -> io::Result<Finished> {
        let stdout = Tail::of(self.child.stdout.take(), TOOL_OUTPUT);
        let stderr = Tail::of(self.child.stderr.take(), TOOL_OUTPUT);
        let status = self.wait(timeout)?;
        drop(self);
        Ok(Finished { status, stdout: stdout.text(), stderr: stderr.text() })
    }

    /// The leader's status, or `None` if it still runs after `timeout`.
    pub fn wait(&mut self, timeout: Duration) -> io::Result<Option<ExitStatus>> {
        let started = Instant::now();
        loop {
            let status = self.try_wait()?;
            if status.is_some() || started.elapsed() >= timeout {
                return Ok(status);
            }
            std::thread::sleep((started.elapsed() / 20).clamp(Duration::from_micros(200), Duration::from_millis(10)));
        }
    }
}

impl Process for Group {
    fn child(&mut self) -> &mut Child {
        &mut self.child
    }

    fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.try_wait()
    }

    fn ask_to_end(&mut self) {
        match &self.stopper.supervisor {
            Some(supervisor) => supervisor.ask_to_end(),
            None => self.stopper.stop(),
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.stopper.stop();
        if self.stopper.supervised_status().is_none() {
            os::kill_group(self.child.id());
        }
        let _reaped = self.child.wait();
        lock(&LIVE_GROUPS).remove(&self.child.id());
    }
}

/// The last bytes of a pipe, which a thread drains so that the writer never blocks.
pub struct Tail {
    bytes: Arc<Mutex<Vec<u8>>>,
    closed: Receiver<()>,
}

impl Tail {
    pub fn of(pipe: Option<impl Read + Send + 'static>, keep: usize) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let (closing, closed) = mpsc::channel::<()>();
        let kept = Arc::clone(&bytes);
        std::thread::spawn(move || {
            let _dropped_at_the_end = closing;
            let (Some(mut pipe), mut chunk) = (pipe, [0; 8192]) else { return };
            while let Ok(length @ 1..) = pipe.read(&mut chunk) {
                let mut kept = lock(&kept);
                kept.extend_from_slice(&chunk[..length]);
                if kept.len() > 2 * keep {
                    let surplus = kept.len() - keep;
                    kept.drain(..surplus);
                }
            }
        });
        Self { bytes, closed }
    }

    /// What has come since the last time, with no wait.
    pub fn take(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut *lock(&self.bytes))).into_owned()
    }

    /// What has come, once the pipe closes or a short grace has passed.
    pub fn text(&self) -> String {
        let _closed_or_held_by_an_escapee = self.closed.recv_timeout(PIPE_GRACE);
        String::from_utf8_lossy(&lock(&self.bytes)).into_owned()
    }
}

pub struct Finished {
    /// `None`: it was stopped at its deadline.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// Runs a tool to its end with no stdin, so that it can never wait at a prompt.
pub fn run(command: &mut Command, timeout: Duration) -> io::Result<Finished> {
    Group::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))?.finish(timeout)
}
