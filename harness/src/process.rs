//! Child processes. Each leads its own group, and the whole group ends with it.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::os;

/// How long a pipe may stay open after its process group has ended.
const PIPE_GRACE: Duration = Duration::from_millis(200);
/// How much of a tool's output is kept.
const TOOL_OUTPUT: usize = 16 << 20;

static LIVE_GROUPS: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());
static LIVE_HOMES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// A panic in one check must not stop the others from cleaning up.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Children in their own groups miss a terminal's Ctrl-C, so this passes it on.
pub fn end_children_on_interrupt() {
    let _already_set = ctrlc::set_handler(|| {
        // Held to the end, so that nothing new starts.
        let groups = lock(&LIVE_GROUPS);
        groups.iter().copied().for_each(os::kill_group);
        lock(&LIVE_HOMES).iter().for_each(|home| os::kill_by_home(home));
        crate::files::remove_scratch_folders();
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

/// A running child. Dropping it kills its group.
pub struct Group {
    pub child: Child,
}

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        os::own_group(command);
        let mut groups = lock(&LIVE_GROUPS);
        let child = command.spawn()?;
        groups.insert(child.id());
        Ok(Self { child })
    }

    /// The leader's status, or `None` if it still runs after `timeout`.
    pub fn wait(&mut self, timeout: Duration) -> io::Result<Option<ExitStatus>> {
        let started = Instant::now();
        loop {
            let status = self.child.try_wait()?;
            if status.is_some() || started.elapsed() >= timeout {
                return Ok(status);
            }
            std::thread::sleep((started.elapsed() / 20).clamp(Duration::from_micros(200), Duration::from_millis(10)));
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        os::kill_group(self.child.id());
        let _reaped = self.child.wait();
        lock(&LIVE_GROUPS).remove(&self.child.id());
    }
}

/// The descendants of a subject that have left its group. Dropping it kills them.
pub struct Strays(PathBuf);

impl Strays {
    /// They are known by the `HOME` that they inherit, which is a scratch folder of that one subject.
    pub fn with_home(home: PathBuf) -> Self {
        lock(&LIVE_HOMES).insert(home.clone());
        Self(home)
    }
}

impl Drop for Strays {
    fn drop(&mut self) {
        os::kill_by_home(&self.0);
        lock(&LIVE_HOMES).remove(&self.0);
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
    let mut group = Group::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let stdout = Tail::of(group.child.stdout.take(), TOOL_OUTPUT);
    let stderr = Tail::of(group.child.stderr.take(), TOOL_OUTPUT);
    let status = group.wait(timeout)?;
    drop(group);
    Ok(Finished { status, stdout: stdout.text(), stderr: stderr.text() })
}
