//! Applies a directory to a cluster, reports on it and takes it away again. This is the only async code.
//!
//! The inventory lists an object before it is applied and until it is gone, and every write names the version of the
//! object that it was decided on. So a run may stop anywhere, and no race takes over what another inventory owns.

mod actuate;
mod apply;
mod cluster;
mod drift;
mod events;
mod init;
mod inventory;
mod kinds;
mod managers;
mod package;
mod readiness;
mod remove;
mod status;
mod wait;

use std::time::Duration;

pub use apply::{ApplyOptions, apply};
pub use cluster::ClusterTarget;
pub use drift::Drift;
pub use events::{Action, Ending, Event, Observer, Phase};
pub use init::{InventoryNaming, init};
pub use inventory::InventoryPolicy;
pub use readiness::ReadinessState;
pub use remove::destroy;
pub use status::{LiveStatus, ObjectStatus, WaitUntil, status};

/// What apply and destroy both go by.
pub struct LiveOptions {
    pub dry_run: bool,
    pub policy: InventoryPolicy,
    /// How long each wave may take to vanish. None is for ever.
    pub delete_timeout: Option<Duration>,
}

/// An object as the server sent it.
type LiveObject = serde_json::Value;

/// Does the work with a connection to the cluster.
fn connected<T>(
    target: &ClusterTarget,
    work: impl AsyncFnOnce(&cluster::Cluster) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async { work(&cluster::Cluster::connect(target).await?).await });
    // A name lookup that hangs must not keep the program alive.
    runtime.shutdown_background();
    result
}

/// Runs a job for each item, some at a time, and gives the results in order.
async fn each<T, U>(items: impl IntoIterator<Item = T>, job: impl AsyncFn(T) -> U) -> Vec<U> {
    use futures::StreamExt;
    const AT_ONCE: usize = 16;
    let job = &job;
    let jobs = items.into_iter().enumerate().map(|(at, item)| async move { (at, job(item).await) });
    let mut results: Vec<_> = futures::stream::iter(jobs).buffer_unordered(AT_ONCE).collect().await;
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
