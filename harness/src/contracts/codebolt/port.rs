//! A port of a subject's own loopback, or of this machine's, which one run at a time holds across all processes.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use crate::sys::{Error, Result};

/// How long a port may be busy with no run of ours holding it.
const STRANGER_PATIENCE: Duration = Duration::from_secs(if cfg!(test) { 1 } else { 5 });
const RETRY: Duration = Duration::from_millis(25);

/// The listener itself is the lock. A locked file only tells those who wait that the holder is one of us.
pub struct Port {
    pub number: u16,
    listeners: Vec<TcpListener>,
    marker: Option<File>,
}

impl Port {
    /// The port of this number, or any. On a subject's own loopback it listens only after [`Self::adopt`].
    pub fn take(number: Option<u16>, is_the_subjects_own: bool) -> Result<Self> {
        static TAKEN: AtomicU16 = AtomicU16::new(0);
        // Below those that Linux hands out, and above those that people choose.
        let next = || 29_000 + TAKEN.fetch_add(1, Ordering::Relaxed) % 1000;
        match (number, is_the_subjects_own) {
            (_, true) => Ok(Self { number: number.unwrap_or_else(next), listeners: Vec::new(), marker: None }),
            (Some(number), false) => Self::fixed(number),
            (None, false) => Self::any(),
        }
    }

    pub fn adopt(&mut self, listeners: &mut Vec<TcpListener>) {
        let is_ours = |listener: &mut TcpListener| listener.local_addr().is_ok_and(|at| at.port() == self.number);
        self.listeners.extend(listeners.extract_if(.., is_ours));
    }

    fn any() -> Result<Self> {
        let attempt = (0..16).map(|_| Self::bind(0)).find(io::Result::is_ok).unwrap_or_else(|| Self::bind(0));
        attempt.map_err(|error| Error::Unable(format!("cannot listen on loopback: {error}")))
    }

    /// Waits for as long as other runs hold this port.
    fn fixed(number: u16) -> Result<Self> {
        let mut last_ours = Instant::now();
        loop {
            match Self::bind(number) {
                Ok(mut port) => {
                    let marker = File::options().create(true).append(true).open(marker_path(number));
                    port.marker = marker.ok().filter(|marker| marker.lock().is_ok());
                    return Ok(port);
                }
                Err(_) if File::open(marker_path(number)).is_ok_and(|marker| marker.try_lock_shared().is_err()) => {
                    last_ours = Instant::now();
                }
                Err(error) if error.kind() != ErrorKind::AddrInUse || last_ours.elapsed() > STRANGER_PATIENCE => {
                    let remedy = "stop what listens there, or name another `port` in meta.json";
                    return Err(Error::Unable(format!(
                        "cannot play the agent server on port {number}: {error}; {remedy}"
                    )));
                }
                Err(_) => {}
            }
            std::thread::sleep(RETRY);
        }
    }

    /// Subjects dial `localhost`, which may be either address. Neither may lead to someone else's server.
    fn bind(number: u16) -> io::Result<Self> {
        let mut listeners = vec![TcpListener::bind((Ipv4Addr::LOCALHOST, number))?];
        let number = listeners[0].local_addr()?.port();
        match TcpListener::bind((Ipv6Addr::LOCALHOST, number)) {
            Ok(listener) => listeners.push(listener),
            Err(error) if error.kind() == ErrorKind::AddrInUse => return Err(error),
            Err(_no_ipv6) => {}
        }
        listeners.iter().try_for_each(|listener| listener.set_nonblocking(true))?;
        Ok(Self { number, listeners, marker: None })
    }

    /// A connection that is waiting, if there is one.
    pub fn accept(&self) -> Option<TcpStream> {
        let (stream, _) = self.listeners.iter().find_map(|listener| listener.accept().ok())?;
        stream.set_nonblocking(true).and_then(|()| stream.set_nodelay(true)).ok()?;
        Some(stream)
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        if self.marker.take().is_some() {
            let _best_effort = fs::remove_file(marker_path(self.number));
        }
    }
}

fn marker_path(number: u16) -> PathBuf {
    std::env::temp_dir().join(format!("clausal-port-{number}.lock"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_that_a_stranger_holds_is_an_error_and_one_of_ours_is_waited_for() {
        let stranger = Port::any().unwrap();
        let number = stranger.number;
        let refusal = Port::fixed(number).err().unwrap().to_string();
        assert!(refusal.contains("name another `port`"), "{refusal}");
        drop(stranger);

        let ours = Port::fixed(number).unwrap();
        let next = std::thread::spawn(move || Port::fixed(number).map(drop));
        std::thread::sleep(STRANGER_PATIENCE + 4 * RETRY);
        assert!(!next.is_finished());
        drop(ours);
        assert_eq!(next.join().unwrap(), Ok(()));
        assert!(!marker_path(number).exists());
    }
}
