//! The name and the ID of an inventory, and which objects that makes ours.

use std::collections::BTreeMap;

use serde_json::json;

use super::cluster::LiveObject;
use super::options::InventoryPolicy;
use crate::resource::{KubernetesObject, ObjectId};
use crate::tree::Value;

/// The annotation on an applied object that holds the ID of its inventory.
pub const OWNER_ANNOTATION: &str = "config.k8s.io/owning-inventory";
/// The label on an inventory that holds its ID.
pub const ID_LABEL: &str = "cli-utils.sigs.k8s.io/inventory-id";
/// The API version of an inventory.
pub const API_VERSION: &str = "kpt.dev/v1alpha1";

/// What a package says of its inventory. Any part may be empty until [`super::package::Package`] has checked it.
#[derive(Clone)]
pub struct InventoryIdentity {
    pub name: String,
    pub namespace: String,
    pub id: String,
    pub metadata: InventoryMetadata,
}

/// The labels and the annotations that a package gives its inventory.
#[derive(Clone, Default)]
pub struct InventoryMetadata {
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
}

impl InventoryMetadata {
    /// Reads a `ResourceGroup`'s `metadata`, or a Kptfile's `inventory`.
    fn of(section: &Value) -> InventoryMetadata {
        let [labels, annotations] = ["labels", "annotations"].map(|key| {
            let entries = section.get(key).map(Value::entries).unwrap_or_default();
            entries.iter().filter_map(|(name, value)| Some((name.to_string(), value.text()?.to_owned()))).collect()
        });
        InventoryMetadata { labels, annotations }
    }
}

impl InventoryIdentity {
    /// Reads a `ResourceGroup`.
    pub fn of_object(object: &KubernetesObject) -> InventoryIdentity {
        let id = object.value.text_at(&["metadata", "labels", ID_LABEL]).unwrap_or("").to_owned();
        let metadata = object.value.get("metadata").map(InventoryMetadata::of).unwrap_or_default();
        InventoryIdentity { name: object.id.name.clone(), namespace: object.id.namespace.clone(), id, metadata }
    }

    /// Reads a Kptfile's `inventory`, if it has one.
    pub fn of_kptfile(kptfile: &Value) -> Option<InventoryIdentity> {
        let inventory = kptfile.get("inventory").filter(|inventory| !inventory.is_field())?;
        let [name, namespace, id] =
            ["name", "namespace", "inventoryID"].map(|key| inventory.text_at(&[key]).unwrap_or("").to_owned());
        Some(InventoryIdentity { name, namespace, id, metadata: InventoryMetadata::of(inventory) })
    }

    /// The same identity, in `namespace` if it names none itself.
    pub fn with_default_namespace(self, namespace: &str) -> InventoryIdentity {
        if self.namespace.is_empty() { InventoryIdentity { namespace: namespace.to_owned(), ..self } } else { self }
    }

    /// The inventory as a `ResourceGroup` that lists nothing.
    pub fn manifest(&self) -> LiveObject {
        let InventoryMetadata { labels, annotations } = &self.metadata;
        let mut metadata = json!({"name": self.name, "namespace": self.namespace, "labels": labels});
        metadata["labels"][ID_LABEL] = json!(self.id);
        if !annotations.is_empty() {
            metadata["annotations"] = json!(annotations);
        }
        json!({"apiVersion": API_VERSION, "kind": "ResourceGroup", "metadata": metadata})
    }

    /// The Namespace that the inventory is kept in.
    pub fn namespace_id(&self) -> ObjectId {
        ObjectId::new(["", "Namespace", "", &self.namespace])
    }

    /// Why an object that exists is not ours to change or delete. None if it is ours.
    pub fn reason_to_skip(&self, live: &LiveObject, policy: InventoryPolicy) -> Option<String> {
        match live["metadata"]["annotations"][OWNER_ANNOTATION].as_str().filter(|owner| !owner.is_empty()) {
            Some(owner) if owner == self.id => None,
            Some(owner) => Some(format!("another inventory owns it ({owner})")),
            None if policy == InventoryPolicy::Adopt => None,
            None => Some("it exists, and no inventory owns it; --inventory-policy adopt takes it".to_owned()),
        }
    }
}
