//! Runs slow jobs on every core, and hands over their results in order.

use std::collections::VecDeque;

use anyhow::Result;

/// Calls `visit` with each item and what `job` made of it, in order. Jobs run ahead of `visit` only as far as keeps the
/// cores busy, so few results are in memory at once.
pub fn each_in_order<T: Sync, R: Send>(
    items: &[T],
    job: impl Fn(&T) -> R + Sync,
    mut visit: impl FnMut(&T, R) -> Result<()>,
) -> Result<()> {
    let most_running = rayon::current_num_threads() + 1;
    // These are not rayon's threads, because a job spends its time waiting for another process.
    std::thread::scope(|scope| {
        let job = &job;
        let mut to_start = items.iter().map(|item| (item, scope.spawn(move || job(item))));
        let mut running: VecDeque<_> = to_start.by_ref().take(most_running).collect();
        while let Some((item, thread)) = running.pop_front() {
            let result = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            running.extend(to_start.next());
            visit(item, result)?;
        }
        Ok(())
    })
}
