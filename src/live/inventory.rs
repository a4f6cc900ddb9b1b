//! The inventory: the list in a cluster of the objects that a package has put there. It is kpt's `ResourceGroup`.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::cluster::{ApplyMode, Cluster, LiveObject, MOST_WRITE_ATTEMPTS};
use super::discovery::ApiKind;
use super::events::Observer;
use super::inventory_crd::inventory_crd;
use super::inventory_identity::{API_VERSION, ID_LABEL, InventoryIdentity};
use super::readiness;
use super::wait::{Awaited, wait};
use crate::base::problem;
use crate::resource::ObjectId;

/// How the inventory and its CRD are written, whatever the user has chosen for the package's objects.
const OWN_APPLY_MODE: ApplyMode = ApplyMode { manager: "git-unit", force: true, dry_run: false };
/// How long the inventory's CRD may take to become established.
const CRD_TIMEOUT: Duration = Duration::from_secs(60);

fn inventory_kind() -> ApiKind {
    ApiKind::namespaced(API_VERSION, "resourcegroups")
}

fn listed_in(live: &LiveObject) -> Result<BTreeSet<ObjectId>> {
    let listed: Option<_> = serde_json::from_value(live["spec"]["resources"].clone())?;
    Ok(listed.unwrap_or_default())
}

/// A package's inventory, as it was last read or written.
pub struct Inventory<'a> {
    cluster: &'a Cluster,
    pub identity: InventoryIdentity,
    pub listed: BTreeSet<ObjectId>,
    /// None if the cluster lacks the inventory.
    live: Option<LiveObject>,
    /// Whether this run has written it, so that it has the labels and the annotations of the files.
    is_written: bool,
}

/// The inventory of another package.
pub struct OtherInventory {
    /// The id of the `ResourceGroup` itself.
    pub id: ObjectId,
    pub listed: BTreeSet<ObjectId>,
}

impl<'a> Inventory<'a> {
    /// Reads an inventory. One that the cluster lacks is empty.
    pub async fn load(cluster: &'a Cluster, identity: InventoryIdentity) -> Result<Inventory<'a>> {
        let mut inventory = Inventory { cluster, identity, listed: BTreeSet::new(), live: None, is_written: false };
        inventory.reload().await?;
        Ok(inventory)
    }

    fn url(&self) -> String {
        inventory_kind().url(&ObjectId::new(["", "", &self.identity.namespace, &self.identity.name]))
    }

    /// Reads the inventory again. It is an error if the cluster has another ID under its name.
    pub async fn reload(&mut self) -> Result<()> {
        let InventoryIdentity { name, namespace, id, .. } = &self.identity;
        let live = self.cluster.get(&self.url()).await.context("cannot read the inventory")?;
        let live_id = live.as_ref().map(|live| live["metadata"]["labels"][ID_LABEL].as_str().unwrap_or(""));
        if let Some(live_id) = live_id.filter(|live_id| live_id != id) {
            return Err(problem(
                format!("the inventory {namespace}/{name} has the ID `{live_id}` in the cluster, and `{id}` here"),
                "if it is this package's, put that ID into the file; if not, give this one another name",
            ));
        }
        self.listed = live.as_ref().map(listed_in).transpose()?.unwrap_or_default();
        self.live = live;
        Ok(())
    }

    /// Whether the cluster has the inventory.
    pub fn exists(&self) -> bool {
        self.live.is_some()
    }

    /// Makes sure that the cluster knows the kind `ResourceGroup`. A CRD that exists stays as it is.
    pub async fn install_crd(&self, observer: &dyn Observer) -> Result<()> {
        if self.exists() || self.cluster.kind(API_VERSION, "ResourceGroup").await?.is_some() {
            return Ok(());
        }
        let id = ObjectId::new(["apiextensions.k8s.io", "CustomResourceDefinition", "", "resourcegroups.kpt.dev"]);
        let kind = ApiKind::cluster_wide("apiextensions.k8s.io/v1", "customresourcedefinitions");
        match self.cluster.apply(&kind.url(&id), inventory_crd(), None, &OWN_APPLY_MODE).await {
            Err(failure) if !failure.is_stale() => bail!("cannot install the CRD {}: {failure}", id.name),
            _ => {}
        }
        let mut awaited = [Awaited::new(&id, &kind, None)];
        let is_ready = wait(self.cluster, &mut awaited, readiness::judge, Some(CRD_TIMEOUT), observer).await;
        if is_ready[0] { Ok(()) } else { bail!("the CRD {} is not established", id.name) }
    }

    /// Adds and removes objects in the list, and keeps what another run has changed meanwhile.
    pub async fn amend(&mut self, add: &[&ObjectId], remove: &[&ObjectId]) -> Result<()> {
        for _ in 0..MOST_WRITE_ATTEMPTS {
            let mut listed = self.listed.clone();
            listed.extend(add.iter().map(|&id| id.clone()));
            for id in remove {
                listed.remove(id);
            }
            // An apply writes the inventory once even if the list stays the same. A removal does not.
            if listed == self.listed && ((self.is_written && self.exists()) || !remove.is_empty()) {
                return Ok(());
            }
            let mut manifest = self.identity.manifest();
            manifest["spec"] = json!({"resources": listed});
            match self.cluster.apply(&self.url(), manifest, self.live.as_ref(), &OWN_APPLY_MODE).await {
                Ok(live) => {
                    (self.listed, self.live, self.is_written) = (listed, Some(live), true);
                    return Ok(());
                }
                Err(failure) if failure.is_stale() => self.reload().await?,
                Err(failure) => bail!("cannot write the inventory: {failure}"),
            }
        }
        bail!("cannot write the inventory: something else keeps changing it")
    }

    /// Deletes the inventory. It is an error if another run has listed something meanwhile.
    pub async fn delete(&mut self) -> Result<()> {
        self.reload().await?;
        let Some(live) = &self.live else { return Ok(()) };
        anyhow::ensure!(self.listed.is_empty(), "the inventory stays, since another run has added to it");
        let options = json!({"preconditions": {"resourceVersion": live["metadata"]["resourceVersion"]}});
        self.cluster.delete(&self.url(), &options).await.map(drop).context("cannot delete the inventory")
    }

    /// The other inventories that the user may read: those of all namespaces, or else those of `namespace`.
    pub async fn other_inventories(&self, namespace: &str) -> Result<Vec<OtherInventory>> {
        let mut answer = self.cluster.get(&inventory_kind().collection_url("")).await;
        if answer.as_ref().is_err_and(|failure| failure.has_code(403)) {
            tracing::debug!(namespace, "inventories may not be listed in all namespaces, so only one is looked at");
            answer = self.cluster.get(&inventory_kind().collection_url(namespace)).await;
        }
        let list = match answer {
            Err(failure) if failure.has_code(403) => None,
            answer => answer?,
        };
        let mut others = Vec::new();
        for live in list.iter().filter_map(|list| list["items"].as_array()).flatten() {
            if live["metadata"]["labels"][ID_LABEL] != *self.identity.id {
                let [namespace, name] = ["namespace", "name"].map(|key| live["metadata"][key].as_str().unwrap_or(""));
                let id = ObjectId::new(["kpt.dev", "ResourceGroup", namespace, name]);
                others.push(OtherInventory { id, listed: listed_in(live)? });
            }
        }
        Ok(others)
    }
}
