//! Processes and their limits on Unix.

use std::io::{self, Read, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::fs::OpenOptionsExt;
pub use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use super::kernel;

/// The variables without which no program starts.
pub const SYSTEM_VARIABLES: &[&str] = &[];
const AMPLE_DESCRIPTORS: u64 = 8192;
const STOP_PATIENCE: Duration = Duration::from_secs(10);

/// Clausal's end of the socket to a supervisor.
pub struct Supervisor(pub UnixStream);

impl Supervisor {
    pub fn stop(&self) {
        let _gone_already = self.0.shutdown(std::net::Shutdown::Write);
    }

    pub fn ask_to_end(&self) {
        let _gone_already = (&self.0).write(&[0]);
    }

    /// Waits until the program and its descendants have ended. It is told once.
    pub fn status(&self) -> Option<ExitStatus> {
        let mut status = [0; 4];
        self.0.set_read_timeout(Some(STOP_PATIENCE)).unwrap_or_default();
        (&self.0).read_exact(&mut status).ok().map(|()| ExitStatus::from_raw(i32::from_ne_bytes(status)))
    }
}

pub fn own_group(command: &mut Command) {
    command.process_group(0);
}

pub fn kill_group(leader: u32) {
    // SAFETY: a system call with no pointers.
    unsafe { libc::killpg(leader as libc::pid_t, libc::SIGKILL) };
}

pub fn terminate_group(leader: u32) {
    // SAFETY: a system call with no pointers.
    unsafe { libc::killpg(leader as libc::pid_t, libc::SIGTERM) };
}

/// A leader may have left its group.
pub fn kill_with_group(leader: u32) {
    kill_group(leader);
    // SAFETY: a system call with no pointers.
    unsafe { libc::kill(leader as libc::pid_t, libc::SIGKILL) };
}

/// For a supervisor's child.
pub fn limit(command: &mut Command, umask: Option<u16>, memory_bytes: Option<u64>) {
    let enter = move || {
        kernel::die_with_parent();
        // SAFETY: a system call with no pointers.
        umask.map(|mask| unsafe { libc::umask(libc::mode_t::from(mask)) });
        if let Some(most) = memory_bytes {
            // Not the address space, of which Node reserves far more than it ever writes to.
            set_limit(libc::RLIMIT_DATA as _, most);
            set_limit(libc::RLIMIT_CORE as _, 0);
        }
        Ok(())
    };
    // SAFETY: `enter` makes only system calls.
    unsafe { command.pre_exec(enter) };
}

/// It fails only where a lower limit already holds.
pub(super) fn set_limit(resource: i32, most: u64) {
    // SAFETY: the pointer is to a live value.
    unsafe { libc::setrlimit(resource as _, &libc::rlimit { rlim_cur: most as _, rlim_max: most as _ }) };
}

fn limit_of(resource: i32) -> libc::rlimit {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a live value.
    unsafe { libc::getrlimit(resource as _, &mut limit) };
    limit
}

/// Takes as many as the hard limit allows, and says how many that is.
pub fn descriptors() -> u64 {
    let mut limit = limit_of(libc::RLIMIT_NOFILE as _);
    limit.rlim_cur = limit.rlim_cur.max(limit.rlim_max.min(AMPLE_DESCRIPTORS as _));
    // SAFETY: the pointer is to a live value.
    unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) };
    limit_of(libc::RLIMIT_NOFILE as _).rlim_cur as _
}

/// The flag of `ulimit` for a limit that a child inherits, and that is lower than this.
pub fn size_limit_below(bytes: u64) -> Option<&'static str> {
    let limits = [(libc::RLIMIT_AS as i32, "-v"), (libc::RLIMIT_DATA as i32, "-d"), (libc::RLIMIT_FSIZE as i32, "-f")];
    limits.into_iter().find(|(resource, _)| limit_of(*resource).rlim_cur < bytes as _).map(|(_, flag)| flag)
}

pub fn is_a_shortage(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::EAGAIN))
}

/// Rust aborts where it gets no memory.
pub fn exit_3_on_abort() {
    extern "C" fn exit(_: libc::c_int) {
        let message = b"error: clausal could not go on, most likely for want of memory or by a `ulimit`\n";
        // SAFETY: both calls are async-signal-safe, and the length is that of the message.
        unsafe {
            libc::write(2, message.as_ptr().cast(), message.len());
            libc::_exit(3)
        }
    }
    for signal in [libc::SIGABRT, libc::SIGXFSZ] {
        // SAFETY: the handler has the right type.
        unsafe { libc::signal(signal, exit as *const () as libc::sighandler_t) };
    }
}

pub fn pass_descriptor(command: &mut Command, descriptor: RawFd) {
    // SAFETY: `fcntl` is async-signal-safe.
    unsafe {
        command.pre_exec(move || {
            if libc::fcntl(descriptor, libc::F_SETFD, 0) == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
        })
    };
}

/// Takes the socket, and keeps every inherited descriptor from a child.
pub fn inherited_socket(descriptor: RawFd) -> Option<UnixStream> {
    let folder = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let open = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(|open| *open > 2);
    // SAFETY: a system call with no pointers.
    let close_on_exec = |open: RawFd| unsafe { libc::fcntl(open, libc::F_SETFD, libc::FD_CLOEXEC) } == 0;
    open.for_each(|open| _ = close_on_exec(open));
    // SAFETY: it is open, and nothing else in this process owns it.
    (descriptor > 2 && close_on_exec(descriptor)).then(|| unsafe { UnixStream::from_raw_fd(descriptor) })
}

pub fn become_supervisor(is_confined: bool) {
    extern "C" fn ignore(_: libc::c_int) {}
    // It must outlive a `pkill clausal`. Unlike an ignored signal, a handler is not inherited.
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
        // SAFETY: the handler has the right type, and does nothing.
        unsafe { libc::signal(signal, ignore as *const () as libc::sighandler_t) };
    }
    kernel::become_supervisor(is_confined);
}

/// The wait status of `leader`. Orphans that end before it are reaped too.
pub fn reap_until(leader: u32) -> i32 {
    loop {
        match wait(0) {
            Ok((id, status)) if id == leader as libc::pid_t => return status,
            Err(error) if error.kind() != io::ErrorKind::Interrupted => return libc::SIGKILL,
            _ => {}
        }
    }
}

/// Each one that dies leaves its own children to this process.
pub fn kill_descendants() {
    while wait(libc::WNOHANG).is_ok() {
        // SAFETY: a system call with no pointers.
        let killed = kernel::children().into_iter().filter(|child| unsafe { libc::kill(*child, libc::SIGKILL) } == 0);
        if killed.count() == 0 {
            break;
        }
        let _reaped = wait(0);
    }
}

fn wait(options: i32) -> io::Result<(libc::pid_t, i32)> {
    let mut status = 0;
    // SAFETY: the pointer is to a live value.
    match unsafe { libc::waitpid(-1, &mut status, options) } {
        -1 => Err(io::Error::last_os_error()),
        id => Ok((id, status)),
    }
}

pub fn ignore_sigterm() {
    // SAFETY: no handler is run.
    unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) };
}

pub fn die_of_sigkill() -> ! {
    // SAFETY: a system call with no pointers.
    unsafe { libc::raise(libc::SIGKILL) };
    std::process::abort()
}

/// As a shell gives it: 128 and the signal's number for a death.
pub fn shell_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// A later write to it fails.
pub fn close_stdin() {
    // SAFETY: a system call with no pointers. Nothing reads stdin afterwards.
    unsafe { libc::close(0) };
}

/// It returns only if the program does not start.
pub fn become_program(command: &mut Command) -> io::Error {
    command.exec()
}

/// Whether data or the end comes in this time.
pub fn stdin_is_ready(patience: Duration) -> bool {
    let mut stdin = libc::pollfd { fd: 0, events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one live value.
    unsafe { libc::poll(&mut stdin, 1, patience.as_millis().try_into().unwrap_or(i32::MAX)) != 0 }
}

/// How much the other end has yet to read. Node's pipes are sockets, which answer another question than pipes do.
pub fn unread_stdout() -> usize {
    let ask = |question| {
        let mut bytes: libc::c_int = 0;
        // SAFETY: both questions write one `int`.
        (unsafe { libc::ioctl(1, question, &mut bytes) } == 0).then_some(bytes)
    };
    ask(libc::TIOCOUTQ).or_else(|| ask(libc::FIONREAD)).unwrap_or(0).try_into().unwrap_or(0)
}

pub fn truncate_through_reading(file: &Path) -> bool {
    std::fs::File::options().read(true).custom_flags(libc::O_TRUNC).open(file).is_ok()
}

pub fn link(target: &Path, link: &Path) -> std::io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// A file's permission bits.
pub fn mode(path: &Path) -> Option<u32> {
    Some(std::os::unix::fs::MetadataExt::mode(&path.metadata().ok()?) & 0o777)
}

#[cfg(feature = "record")]
pub fn host_name() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: the length is that of the buffer.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}
