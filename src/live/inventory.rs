//! kpt's ResourceGroup: the list of what a package has put into a cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::cluster::{ATTEMPTS, ApplyMode, Cluster};
use super::kinds::ApiKind;
use super::wait::{Awaited, wait};
use super::{LiveObject, Observer, readiness};
use crate::base::problem;
use crate::resource::{KubernetesObject, ObjectId};
use crate::tree::Value;

pub const OWNER: &str = "config.k8s.io/owning-inventory";
const ID_LABEL: &str = "cli-utils.sigs.k8s.io/inventory-id";
const API_VERSION: &str = "kpt.dev/v1alpha1";
const OWN_WRITE: ApplyMode = ApplyMode { manager: "git-unit", force: true, dry_run: false };

/// Which objects that exist already are ours to change and to delete.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum InventoryPolicy {
    /// Only those that this inventory owns
    Strict,
    /// Also those that no inventory owns
    Adopt,
}

#[derive(Clone)]
pub struct InventoryIdentity {
    pub name: String,
    pub namespace: String,
    pub id: String,
}

impl InventoryIdentity {
    pub fn of_object(object: &KubernetesObject) -> InventoryIdentity {
        let id = object.value.text_at(&["metadata", "labels", ID_LABEL]).unwrap_or("").to_owned();
        InventoryIdentity { name: object.id.name.clone(), namespace: object.id.namespace.clone(), id }
    }

    pub fn of_kptfile(kptfile: &Value) -> Option<InventoryIdentity> {
        let inventory = kptfile.get("inventory").filter(|it| !it.is_field())?;
        let [name, namespace, id] =
            ["name", "namespace", "inventoryID"].map(|key| inventory.text_at(&[key]).unwrap_or("").to_owned());
        Some(InventoryIdentity { name, namespace, id })
    }

    pub fn or_in(self, namespace: &str) -> InventoryIdentity {
        if self.namespace.is_empty() { InventoryIdentity { namespace: namespace.to_owned(), ..self } } else { self }
    }

    pub fn manifest(&self) -> LiveObject {
        let metadata = json!({"name": self.name, "namespace": self.namespace, "labels": {ID_LABEL: self.id}});
        json!({"apiVersion": API_VERSION, "kind": "ResourceGroup", "metadata": metadata})
    }

    /// The Namespace that the inventory is kept in.
    pub fn home(&self) -> ObjectId {
        ObjectId::new(["", "Namespace", "", &self.namespace])
    }

    /// Why an object that exists is not ours to touch.
    pub fn objection(&self, live: &LiveObject, policy: InventoryPolicy) -> Option<String> {
        match live["metadata"]["annotations"][OWNER].as_str().filter(|owner| !owner.is_empty()) {
            Some(owner) if owner == self.id => None,
            Some(owner) => Some(format!("another inventory owns it ({owner})")),
            None if policy == InventoryPolicy::Adopt => None,
            None => Some("it exists, and no inventory owns it; --inventory-policy adopt takes it".to_owned()),
        }
    }
}

fn kind() -> ApiKind {
    ApiKind::new(API_VERSION, "resourcegroups", true)
}

fn listed_in(live: &LiveObject) -> Result<BTreeSet<ObjectId>> {
    let listed: Option<_> = serde_json::from_value(live["spec"]["resources"].clone())?;
    Ok(listed.unwrap_or_default())
}

pub struct Inventory<'a> {
    cluster: &'a Cluster,
    pub identity: InventoryIdentity,
    pub listed: BTreeSet<ObjectId>,
    live: Option<LiveObject>,
}

impl<'a> Inventory<'a> {
    /// One that the cluster lacks is empty.
    pub async fn load(cluster: &'a Cluster, identity: InventoryIdentity) -> Result<Inventory<'a>> {
        let mut inventory = Inventory { cluster, identity, listed: BTreeSet::new(), live: None };
        inventory.reload().await?;
        Ok(inventory)
    }

    fn url(&self) -> String {
        kind().url(&ObjectId::new(["", "", &self.identity.namespace, &self.identity.name]))
    }

    pub async fn reload(&mut self) -> Result<()> {
        let InventoryIdentity { name, namespace, id } = &self.identity;
        let live = self.cluster.get(&self.url()).await.context("cannot read the inventory")?;
        let theirs = live.as_ref().map(|live| live["metadata"]["labels"][ID_LABEL].as_str().unwrap_or(""));
        if let Some(theirs) = theirs.filter(|theirs| theirs != id) {
            return Err(problem(
                format!("the inventory {namespace}/{name} has the ID `{theirs}` in the cluster, and `{id}` here"),
                "if it is this package's, put that ID into the file; if not, give this one another name",
            ));
        }
        self.listed = live.as_ref().map(listed_in).transpose()?.unwrap_or_default();
        self.live = live;
        Ok(())
    }

    pub fn exists(&self) -> bool {
        self.live.is_some()
    }

    /// Makes sure that the cluster knows the kind. A CRD that is there stays as it is.
    pub async fn install(&self, observer: &dyn Observer) -> Result<()> {
        if self.exists() || self.cluster.kind(API_VERSION, "ResourceGroup").await?.is_some() {
            return Ok(());
        }
        let id = ObjectId::new(["apiextensions.k8s.io", "CustomResourceDefinition", "", "resourcegroups.kpt.dev"]);
        let kind = ApiKind::new("apiextensions.k8s.io/v1", "customresourcedefinitions", false);
        match self.cluster.apply(&kind.url(&id), definition(), None, &OWN_WRITE).await {
            Err(failure) if !failure.is_stale() => bail!("cannot install the CRD {}: {failure}", id.name),
            _ => {}
        }
        let mut awaited = [Awaited::new(&id, &kind, None)];
        let is_ready =
            wait(self.cluster, &mut awaited, readiness::verdict, Some(Duration::from_secs(60)), observer).await;
        if is_ready[0] { Ok(()) } else { bail!("the CRD {} is not established", id.name) }
    }

    /// Changes the listing, and keeps what another run has changed meanwhile.
    pub async fn amend(&mut self, add: &[&ObjectId], remove: &[&ObjectId]) -> Result<()> {
        for _ in 0..ATTEMPTS {
            let mut listed = self.listed.clone();
            listed.extend(add.iter().map(|&id| id.clone()));
            for id in remove {
                listed.remove(id);
            }
            if listed == self.listed && (self.exists() || !remove.is_empty()) {
                return Ok(());
            }
            let mut manifest = self.identity.manifest();
            manifest["spec"] = json!({"resources": listed});
            match self.cluster.apply(&self.url(), manifest, self.live.as_ref(), &OWN_WRITE).await {
                Ok(live) => {
                    (self.listed, self.live) = (listed, Some(live));
                    return Ok(());
                }
                Err(failure) if failure.is_stale() => self.reload().await?,
                Err(failure) => bail!("cannot write the inventory: {failure}"),
            }
        }
        bail!("cannot write the inventory: something else keeps changing it")
    }

    /// It stays if another run has listed something meanwhile.
    pub async fn delete(&mut self) -> Result<()> {
        self.reload().await?;
        let Some(live) = &self.live else { return Ok(()) };
        anyhow::ensure!(self.listed.is_empty(), "the inventory stays, since another run has added to it");
        let options = json!({"preconditions": {"resourceVersion": live["metadata"]["resourceVersion"]}});
        self.cluster.delete(&self.url(), &options).await.map(drop).context("cannot delete the inventory")
    }

    /// The other inventories that we may read, each as an object and with what it lists.
    pub async fn others(&self, namespace: &str) -> Result<Vec<(ObjectId, BTreeSet<ObjectId>)>> {
        let mut answer = self.cluster.get(&kind().collection("")).await;
        if answer.as_ref().is_err_and(|failure| failure.has_code(403)) {
            answer = self.cluster.get(&kind().collection(namespace)).await;
        }
        let list = answer.or_else(|failure| if failure.has_code(403) { Ok(None) } else { Err(failure) })?;
        let all = list.iter().filter_map(|list| list["items"].as_array()).flatten();
        let other = |live: &LiveObject| {
            let [namespace, name] = ["namespace", "name"].map(|key| live["metadata"][key].as_str().unwrap_or(""));
            Ok((ObjectId::new(["kpt.dev", "ResourceGroup", namespace, name]), listed_in(live)?))
        };
        all.filter(|live| live["metadata"]["labels"][ID_LABEL] != *self.identity.id).map(other).collect()
    }
}

/// kpt never updates a CRD that is there, so this one takes all that kpt writes.
fn definition() -> LiveObject {
    let object = |keys: &[&str], required: &[&str]| {
        let properties: serde_json::Map<_, _> =
            keys.iter().map(|&key| (key.into(), json!({"type": "string"}))).collect();
        json!({"type": "object", "properties": properties, "required": required, "x-kubernetes-preserve-unknown-fields": true})
    };
    let names = ["group", "kind", "name", "namespace"];
    let states = [&names[..], &["status", "strategy", "actuation", "reconcile"]].concat();
    let (mut spec, mut status) = (object(&[], &[]), object(&[], &["observedGeneration"]));
    spec["properties"] = json!({"resources": {"type": "array", "items": object(&names, &names)}});
    status["properties"] = json!({
        "observedGeneration": {"type": "integer", "format": "int64", "default": 0},
        "resourceStatuses": {"type": "array", "items": object(&states, &names)},
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "resourcegroups.kpt.dev"},
        "spec": {
            "group": "kpt.dev",
            "scope": "Namespaced",
            "names": {"kind": "ResourceGroup", "listKind": "ResourceGroupList", "plural": "resourcegroups", "singular": "resourcegroup"},
            "versions": [{
                "name": "v1alpha1",
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": status}}},
            }],
        },
    })
}
