//! Sharing work and data between threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic in one check must not stop the others from cleaning up.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, Into::into)
}

/// Hands the items out in order, to at most this many threads.
pub fn for_each<T>(items: impl ExactSizeIterator<Item = T> + Send, most_threads: usize, work: impl Fn(T) + Sync) {
    let (threads, items) = (most_threads.min(items.len()), Mutex::new(items));
    let next = || lock(&items).next();
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(|| std::iter::from_fn(next).for_each(&work))));
}
