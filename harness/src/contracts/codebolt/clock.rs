//! A subject's own time, which stands still while a busy machine gives it no core.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::sys::os;

const SAMPLING: Duration = Duration::from_millis(100);
/// How many times its length a wait may take at most.
const MOST_STRETCH: u32 = 20;

pub struct Clock {
    process: u32,
    sampled: Instant,
    waits: BTreeMap<u32, Duration>,
    /// How long the subject has waited for a core so far.
    pub lost: Duration,
}

#[derive(Clone, Copy)]
pub struct Moment {
    pub real: Instant,
    lost: Duration,
}

impl Clock {
    pub fn of(process: u32) -> Self {
        Self { process, sampled: Instant::now(), waits: BTreeMap::new(), lost: Duration::ZERO }
    }

    pub fn now(&mut self) -> Moment {
        if self.sampled.elapsed() >= SAMPLING {
            let waits = os::core_waits(self.process);
            let earlier = |thread| self.waits.get(thread).copied().unwrap_or_default();
            // Threads wait side by side, so their waits do not add up.
            self.lost +=
                waits.iter().map(|(thread, wait)| wait.saturating_sub(earlier(thread))).max().unwrap_or_default();
            (self.waits, self.sampled) = (waits, Instant::now());
        }
        Moment { real: Instant::now(), lost: self.lost }
    }

    /// The time that the subject has had.
    pub fn since(&mut self, earlier: Moment) -> Duration {
        let now = self.now();
        (now.real - earlier.real).saturating_sub(now.lost - earlier.lost)
    }

    pub fn has_passed(&mut self, time: Duration, since: Moment) -> bool {
        self.since(since) >= time || since.real.elapsed() >= time * MOST_STRETCH
    }
}
