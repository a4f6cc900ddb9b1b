//! Applies one object, unless it belongs to someone else.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::cluster::{ApplyMode, Cluster, LiveObject, MOST_WRITE_ATTEMPTS};
use super::events::Action;
use super::failure::{Answer, Failure};
use super::field_managers;
use super::inventory_identity::{InventoryIdentity, OWNER_ANNOTATION};
use super::options::InventoryPolicy;
use crate::resource::ObjectId;
use crate::tree::{ScalarKind, Value};

/// The keys in `metadata` that only the server may set.
const SERVER_METADATA: [&str; 5] = ["managedFields", "uid", "creationTimestamp", "generation", "selfLink"];

/// Applies objects on behalf of one inventory.
pub struct ObjectApplier<'a> {
    pub cluster: &'a Cluster,
    pub identity: InventoryIdentity,
    pub policy: InventoryPolicy,
    pub mode: ApplyMode<'a>,
}

/// What became of an object that was to be applied.
pub struct Applied {
    pub action: Action,
    /// The object as the server has it afterwards, if it was written.
    pub live: Option<LiveObject>,
}

impl From<Action> for Applied {
    fn from(action: Action) -> Applied {
        Applied { action, live: None }
    }
}

/// What a read of an object found a moment ago. It saves reading the object again.
#[derive(Default)]
pub enum RecentRead {
    #[default]
    Unknown,
    Absent,
    Found(LiveObject),
}

/// A Secret with its `stringData` turned into `data`, as the server stores it. Any other object stays as it is.
///
/// It is sent in that form too, because the server would never remove a key that it was given in `stringData`.
pub fn as_stored(id: &ObjectId, object: &Value) -> Value {
    let texts = match object.get("stringData") {
        Some(texts) if id.is("", "Secret") => texts.entries(),
        _ => &[],
    };
    if texts.is_empty() || texts.iter().any(|(_, text)| text.kind() != Some(ScalarKind::String)) {
        return object.clone();
    }
    let mut stored = object.with_at(&["stringData"], None);
    for (key, text) in texts {
        let encoded = text.text().map(|text| Value::string(BASE64_STANDARD.encode(text)));
        stored = stored.with_at(&["data", key], encoded);
    }
    stored
}

impl ObjectApplier<'_> {
    /// Why an object that exists must be left alone, if it must.
    pub fn reason_to_skip(&self, live: &LiveObject) -> Option<String> {
        self.identity.reason_to_skip(live, self.policy)
    }

    /// Applies an object. If it changes between the read and the write, it is read and judged again.
    pub async fn apply(&self, id: &ObjectId, url: &str, object: &Value, mut recent: RecentRead) -> Answer<Applied> {
        let mut existed_at_first = None;
        let mut attempt = 1;
        loop {
            let before = match std::mem::take(&mut recent) {
                RecentRead::Unknown => self.cluster.get(url).await?,
                RecentRead::Absent => None,
                RecentRead::Found(live) => Some(live),
            };
            if let Some(reason) = before.as_ref().and_then(|live| self.reason_to_skip(live)) {
                return Ok(Action::Skipped(reason).into());
            }
            // If an answer was lost, a later attempt finds the object that we created ourselves.
            let existed = *existed_at_first.get_or_insert(before.is_some());
            let after = match self.write(url, self.request_body(id, object)?, before.as_ref()).await {
                Err(failure) if failure.is_stale() && attempt < MOST_WRITE_ATTEMPTS => {
                    tracing::debug!(%id, attempt, "the object changed, so it is read again");
                    attempt += 1;
                    continue;
                }
                answer => answer?,
            };
            let action = if !existed {
                Action::Created
            } else if before.map(without_bookkeeping) == Some(without_bookkeeping(after.clone())) {
                Action::Unchanged
            } else {
                Action::Configured
            };
            return Ok(Applied { action, live: Some(after) });
        }
    }

    /// What is sent for an object. It names its owner, and has nothing that only the server may set.
    fn request_body(&self, id: &ObjectId, object: &Value) -> Answer<LiveObject> {
        let owner = Value::string(&*self.identity.id);
        let mut body = as_stored(id, object).with_at(&["metadata", "annotations", OWNER_ANNOTATION], Some(owner));
        for key in SERVER_METADATA {
            body = body.with_at(&["metadata", key], None);
        }
        serde_json::to_value(body).map_err(|error| Failure::NoAnswer(error.to_string()))
    }

    /// Sends the object, after taking over the fields that a client-side apply has set.
    async fn write(&self, url: &str, body: LiveObject, live: Option<&LiveObject>) -> Answer<LiveObject> {
        match live.and_then(|live| field_managers::takeover_patch(live, self.mode.manager)) {
            None => self.cluster.apply(url, body, live, &self.mode).await,
            // A dry run takes nothing over, so it forces its way past the conflicts that a real run would not have.
            Some(_) if self.mode.dry_run => {
                self.cluster.apply(url, body, live, &ApplyMode { force: true, ..self.mode }).await
            }
            Some(patch) => {
                tracing::debug!(url, "taking over the fields of a client-side apply");
                let taken_over = self.cluster.merge_patch(url, &patch).await?;
                self.cluster.apply(url, body, Some(&taken_over), &self.mode).await
            }
        }
    }
}

/// An object without the parts that the server may change even when a write changes nothing.
fn without_bookkeeping(mut live: LiveObject) -> LiveObject {
    if let Some(metadata) = live.get_mut("metadata").and_then(LiveObject::as_object_mut) {
        metadata.retain(|key, _| key != "managedFields" && key != "resourceVersion");
    }
    live
}
