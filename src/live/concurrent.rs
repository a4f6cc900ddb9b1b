//! Makes several requests at a time.

use futures::StreamExt;

const MOST_AT_ONCE: usize = 16;

/// Runs a job for each item, several at a time, and returns the results in the order of the items.
pub async fn map_concurrently<T, U>(items: impl IntoIterator<Item = T>, job: impl AsyncFn(T) -> U) -> Vec<U> {
    let job = &job;
    let jobs = items.into_iter().enumerate().map(|(position, item)| async move { (position, job(item).await) });
    let mut results: Vec<_> = futures::stream::iter(jobs).buffer_unordered(MOST_AT_ONCE).collect().await;
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}
