//! Waits for threads.

use std::thread::ScopedJoinHandle;

/// The result of a thread. If it has panicked, so does this one.
pub fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
