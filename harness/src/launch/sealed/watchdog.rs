//! Kills a process group at a deadline, which ends any read or write that waits for it.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::sys::process::Stopper;
use crate::sys::threads::lock;

/// Polling keeps system calls out of each of the many short waits.
const POLL: Duration = Duration::from_millis(50);

pub struct Watchdog {
    deadline: Arc<Mutex<Option<Instant>>>,
    _stops_the_thread_when_dropped: Sender<()>,
}

impl Watchdog {
    pub fn over(group: Stopper) -> Self {
        let deadline = Arc::new(Mutex::new(None::<Instant>));
        let (stopping, stopped) = mpsc::channel();
        let watched = Arc::clone(&deadline);
        std::thread::spawn(move || {
            while stopped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                let deadline = lock(&watched);
                if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                    return group.stop();
                }
            }
        });
        Self { deadline, _stops_the_thread_when_dropped: stopping }
    }

    pub fn set(&self, deadline: Option<Instant>) {
        *lock(&self.deadline) = deadline;
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.set(None);
    }
}
