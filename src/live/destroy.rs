//! `git unit live destroy`: removes every object that the inventory lists, and then the inventory.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::cluster::with_cluster;
use super::events::{Ending, Observer, Phase};
use super::inventory::Inventory;
use super::options::LiveOptions;
use super::package::Package;
use super::remove::Removal;
use super::target::ClusterTarget;

/// Removes from the cluster what was applied from `dir`. An error means that nothing was deleted.
pub fn destroy(dir: &str, target: &ClusterTarget, options: &LiveOptions, observer: &dyn Observer) -> Result<Ending> {
    let package = &Package::read(dir)?;
    package.require_inventory()?;
    with_cluster(target, async |cluster| {
        let mut inventory = Inventory::load(cluster, package.inventory_identity(cluster.default_namespace())?).await?;
        let removal = Removal {
            cluster,
            package,
            options,
            observer,
            phase: Phase::Destroy,
            applied_uids: FxHashSet::default(),
            unready: FxHashSet::default(),
        };
        let remove_all = async {
            let is_complete = removal.run(&mut inventory).await?;
            if is_complete && !options.dry_run {
                inventory.delete().await?;
            }
            Ok(is_complete)
        };
        Ok(Ending::of(remove_all.await, observer))
    })
}
