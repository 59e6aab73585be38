//! Sharing work and data between threads.

use std::num::NonZeroUsize;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

static JOBS: OnceLock<NonZeroUsize> = OnceLock::new();

/// A panic in one check must not stop the others from cleaning up.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn limit_jobs(jobs: NonZeroUsize) {
    JOBS.get_or_init(|| jobs);
}

/// What `--jobs` allows at once.
pub fn jobs() -> Option<usize> {
    JOBS.get().map(|jobs| jobs.get())
}

pub fn cores() -> usize {
    jobs().unwrap_or_else(|| std::thread::available_parallelism().map_or(1, Into::into))
}

/// Lets only so many threads do something at once.
pub struct Seats {
    taken: Mutex<usize>,
    freed: Condvar,
}

pub struct Seat(&'static Seats);

impl Seats {
    pub const fn new() -> Self {
        Self { taken: Mutex::new(0), freed: Condvar::new() }
    }

    pub fn take(&'static self, most: usize) -> Seat {
        *self.freed.wait_while(lock(&self.taken), |taken| *taken >= most).unwrap_or_else(PoisonError::into_inner) += 1;
        Seat(self)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        *lock(&self.0.taken) -= 1;
        self.0.freed.notify_one();
    }
}

/// Hands the items out in order, to at most this many threads.
pub fn for_each<T>(items: impl ExactSizeIterator<Item = T> + Send, most_threads: usize, work: impl Fn(T) + Sync) {
    let (threads, items) = (most_threads.min(items.len()), Mutex::new(items));
    let next = || lock(&items).next();
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(|| std::iter::from_fn(next).for_each(&work))));
}
