//! Deletes one object, or releases it: leaves it in the cluster, without an owner.

use serde_json::json;

use super::cluster::{Cluster, LiveObject, MOST_WRITE_ATTEMPTS};
use super::events::Action;
use super::failure::Answer;
use super::inventory_identity::{InventoryIdentity, OWNER_ANNOTATION};
use super::options::{InventoryPolicy, LiveOptions};
use super::package::Package;
use crate::resource::{KubernetesObject, ObjectId};
use crate::tree::Value;

/// The annotations, with their values, that ask for an object not to be deleted.
const KEEP_ANNOTATIONS: [(&str, &str); 2] =
    [("cli-utils.sigs.k8s.io/on-remove", "keep"), ("client.lifecycle.config.k8s.io/deletion", "detach")];

/// Removes objects on behalf of one inventory.
pub struct ObjectRemover<'a> {
    pub cluster: &'a Cluster,
    pub package: &'a Package,
    pub options: &'a LiveOptions,
    pub identity: &'a InventoryIdentity,
}

/// What became of an object that was to be removed.
pub struct Removed {
    pub action: Action,
    /// The UID of an object that was deleted, but has not vanished yet.
    pub terminating_uid: Option<serde_json::Value>,
}

impl From<Action> for Removed {
    fn from(action: Action) -> Removed {
        Removed { action, terminating_uid: None }
    }
}

/// Why an object is to be released instead of deleted, if it is.
pub fn reason_to_release(package: &Package, id: &ObjectId, live: &Value) -> Option<String> {
    for (key, value) in KEEP_ANNOTATIONS {
        if live.text_at(&["metadata", "annotations", key]) == Some(value) {
            return Some(format!("it has {key}: {value}"));
        }
    }
    let is_local = package.has_as_local_config(id) || KubernetesObject::is_local(live);
    is_local.then(|| "it is local-config".to_owned())
}

impl ObjectRemover<'_> {
    /// Deletes an object, unless the object itself or the `planned` action says otherwise.
    ///
    /// If the object changes between the read and the write, it is read and judged again.
    pub async fn remove(&self, id: &ObjectId, url: &str, planned: Option<Action>) -> Answer<Removed> {
        for _ in 0..MOST_WRITE_ATTEMPTS {
            let Some(live) = self.cluster.get(url).await? else { return Ok(Action::Deleted.into()) };
            let action = self.choose_action(id, &live, planned.clone());
            if self.options.dry_run || !action.is_success() {
                return Ok(action.into());
            }
            let is_deletion = action == Action::Deleted;
            let metadata = &live["metadata"];
            let written = if is_deletion {
                self.delete(url, metadata).await
            } else {
                self.release(url, metadata).await.map(|()| None)
            };
            match written {
                // This is how the server refuses to delete a Namespace for a second time.
                Err(failure) if failure.is_stale() && is_deletion && metadata["deletionTimestamp"].is_string() => {
                    return Ok(Removed { action, terminating_uid: Some(metadata["uid"].clone()) });
                }
                Err(failure) if failure.is_stale() => tracing::debug!(%id, "the object changed, so it is read again"),
                Err(failure) => return Err(failure),
                Ok(terminating_uid) => return Ok(Removed { action, terminating_uid }),
            }
        }
        Ok(Action::Failed("something else keeps changing it".to_owned()).into())
    }

    fn choose_action(&self, id: &ObjectId, live: &LiveObject, planned: Option<Action>) -> Action {
        let action = match reason_to_release(self.package, id, &Value::from_json(live)) {
            Some(reason) => Action::Released(reason),
            None => planned.unwrap_or(Action::Deleted),
        };
        // A release that was cut short has removed the owner already, so an object without one may be released.
        let policy = if matches!(action, Action::Released(_)) { InventoryPolicy::Adopt } else { self.options.policy };
        self.identity.reason_to_skip(live, policy).map_or(action, Action::Skipped)
    }

    /// Returns the object's UID if it has not vanished at once.
    async fn delete(&self, url: &str, metadata: &serde_json::Value) -> Answer<Option<serde_json::Value>> {
        let preconditions = json!({"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]});
        let options = json!({"propagationPolicy": "Background", "preconditions": preconditions});
        let answer = self.cluster.delete(url, &options).await?;
        let is_terminating = answer.is_some_and(|answer| answer["kind"] != "Status");
        Ok(is_terminating.then(|| metadata["uid"].clone()))
    }

    async fn release(&self, url: &str, metadata: &serde_json::Value) -> Answer<()> {
        let patch = json!({"resourceVersion": metadata["resourceVersion"], "annotations": {OWNER_ANNOTATION: null}});
        self.cluster.merge_patch(url, &json!({"metadata": patch})).await.map(drop)
    }
}
