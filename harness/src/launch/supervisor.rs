//! The supervisor: clausal again, which starts one program, reports how it ended, and leaves none of its descendants.
//!
//! It holds one end of a socket. That closes however clausal ends, SIGKILL included, and then the program is killed.
//! A byte on it sends the program SIGTERM.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufReader, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage};
use serde::{Deserialize, Serialize};

use super::{Launch, Started};
use crate::sys::RealPath;
use crate::sys::os;
use crate::sys::process::{self, Group};

/// The first argument that makes this executable a supervisor. The second is its socket's descriptor.
pub const ARGUMENT: &str = "--supervisor";
const MOST_LISTENERS: usize = 8;
const START_PATIENCE: Duration = Duration::from_secs(120);

/// The one line that it is sent. It answers with an error number, 0 once the program runs, and then its wait status.
#[derive(Serialize, Deserialize)]
struct Order {
    program: OsString,
    name: OsString,
    args: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    dir: Option<OsString>,
    umask: Option<u16>,
    memory_bytes: Option<u64>,
    ports: Vec<u16>,
    skipped_ids: u8,
    has_namespaces: bool,
}

impl Order {
    fn of(launch: &Launch) -> Self {
        let (command, has_namespaces) = (&launch.command, launch.has_namespaces());
        let inside = |path: &OsStr| launch.confinement.as_ref().map_or(path.into(), |it| it.name_of(path));
        // A link to the program may lie in a folder that is not shown.
        let target = launch.program().real_path().ok().filter(|_| launch.confinement.is_some());
        Self {
            program: target.as_deref().unwrap_or(launch.program()).into(),
            name: launch.name.as_deref().unwrap_or(launch.program()).into(),
            args: command.get_args().map(Into::into).collect(),
            variables: command.get_envs().filter_map(|(name, value)| Some((name.into(), inside(value?)))).collect(),
            dir: command.get_current_dir().map(|dir| inside(dir.as_os_str())),
            umask: launch.umask,
            memory_bytes: launch.memory_bytes,
            ports: if launch.has_own_loopback() { launch.ports.clone() } else { Vec::new() },
            skipped_ids: if has_namespaces { launch.skipped_ids } else { 0 },
            has_namespaces,
        }
    }
}

/// Clausal's side.
pub fn start(launch: &Launch, [stdin, stdout, stderr]: [Stdio; 3]) -> io::Result<Started> {
    let mut command = match &launch.confinement {
        Some(confinement) => confinement.command(launch.command.get_current_dir(), &launch.ports)?,
        None => Command::new(std::env::current_exe()?),
    };
    let (ours, theirs) = UnixStream::pair().inspect_err(process::note_shortage)?;
    command.args([ARGUMENT, &theirs.as_raw_fd().to_string()]).stdin(stdin).stdout(stdout).stderr(stderr);
    os::pass_descriptor(&mut command, theirs.as_raw_fd());
    let mut group = Group::supervised(&mut command, ours.try_clone()?)?;
    drop((command, theirs));

    ours.set_read_timeout(Some(START_PATIENCE))?;
    let sent = jsonl::write(&ours, &Order::of(launch)).map_err(io::Error::other);
    match sent.and_then(|()| receive_start(&ours)) {
        Ok((0, listeners)) => Ok(Started { group, listeners }),
        Ok((code, _)) => Err(io::Error::from_raw_os_error(code)).inspect_err(process::note_shortage),
        Err(error) => {
            let words = process::Tail::of(group.child.stderr.take(), 1000).text();
            Err(if words.trim().is_empty() { error } else { io::Error::other(words.trim()) })
        }
    }
}

fn receive_start(socket: &UnixStream) -> io::Result<(i32, Vec<TcpListener>)> {
    let (mut code, mut space) = ([0; 4], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_LISTENERS))]);
    let mut passed = RecvAncillaryBuffer::new(&mut space);
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    let receive = || rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut code)], &mut passed, flags);
    if rustix::io::retry_on_intr(receive)?.bytes != code.len() {
        return Err(io::Error::other("its confinement did not start"));
    }
    let mut listeners = Vec::new();
    for message in passed.drain() {
        if let RecvAncillaryMessage::ScmRights(descriptors) = message {
            listeners.extend(descriptors.map(TcpListener::from));
        }
    }
    listeners.iter().try_for_each(|listener| listener.set_nonblocking(true))?;
    Ok((i32::from_ne_bytes(code), listeners))
}

/// The supervisor's side.
pub fn main() -> ExitCode {
    let socket = std::env::args().nth(2).and_then(|descriptor| os::inherited_socket(descriptor.parse().ok()?));
    match socket.map(supervise) {
        Some(Ok(())) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn supervise(socket: UnixStream) -> io::Result<()> {
    let order: Order = jsonl::read(BufReader::new(&socket)).map_err(io::Error::other)?;
    os::become_supervisor(order.has_namespaces);
    let started = listen(&order.ports).and_then(|listeners| Ok((listeners, spawn(&order)?)));
    let code = started.as_ref().err().map_or(0, |error| error.raw_os_error().unwrap_or(libc::EINVAL));
    let (listeners, leader) = started.map_or((Vec::new(), None), |(listeners, leader)| (listeners, Some(leader)));
    let told = send_start(&socket, code, listeners);
    let Some(leader) = leader else { return told };

    let watch = socket.try_clone().and_then(|mut socket| {
        std::thread::Builder::new().spawn(move || {
            while socket.read_exact(&mut [0]).is_ok() {
                os::terminate_group(leader);
            }
            os::kill_with_group(leader);
        })
    });
    if watch.is_err() {
        os::kill_with_group(leader);
    }
    let status = os::reap_until(leader);
    os::kill_with_group(leader);
    // The first process of a namespace takes all others with it.
    if !order.has_namespaces {
        os::kill_descendants();
    }
    (&socket).write_all(&status.to_ne_bytes())
}

fn listen(ports: &[u16]) -> io::Result<Vec<TcpListener>> {
    let mut listeners = Vec::new();
    for port in ports {
        listeners.push(TcpListener::bind((Ipv4Addr::LOCALHOST, *port))?);
        listeners.extend(TcpListener::bind((IpAddr::from(Ipv6Addr::LOCALHOST), *port)));
    }
    Ok(listeners)
}

fn spawn(order: &Order) -> io::Result<u32> {
    for _ in 0..order.skipped_ids {
        let _takes_an_id = std::thread::Builder::new().spawn(|| ())?.join();
    }
    let mut command = Command::new(&order.program);
    command.arg0(&order.name).args(&order.args).env_clear().envs(order.variables.iter().cloned());
    if let Some(dir) = &order.dir {
        command.current_dir(dir);
    }
    os::own_group(&mut command);
    os::limit(&mut command, order.umask, order.memory_bytes);
    Ok(command.spawn()?.id())
}

fn send_start(socket: &UnixStream, code: i32, listeners: Vec<TcpListener>) -> io::Result<()> {
    let descriptors: Vec<_> = listeners.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_LISTENERS))];
    let mut passed = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        passed.push(SendAncillaryMessage::ScmRights(&descriptors));
    }
    rustix::net::sendmsg(socket, &[IoSlice::new(&code.to_ne_bytes())], &mut passed, rustix::net::SendFlags::empty())?;
    Ok(())
}
