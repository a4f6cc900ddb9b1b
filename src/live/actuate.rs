//! Applies one object.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::cluster::{ATTEMPTS, Answer, ApplyMode, Cluster, Failure};
use super::inventory::{InventoryIdentity, OWNER};
use super::{Action, InventoryPolicy, LiveObject, managers};
use crate::resource::ObjectId;
use crate::tree::{ScalarKind, Value};

pub struct Actuator<'a> {
    pub cluster: &'a Cluster,
    pub identity: InventoryIdentity,
    pub policy: InventoryPolicy,
    pub manner: ApplyMode<'a>,
}

/// The server turns a Secret's `stringData` into `data`, and would not remove a key that it was given that way.
pub fn as_stored(id: &ObjectId, object: &Value) -> Value {
    let texts = object.get("stringData").filter(|_| id.is("", "Secret")).map_or(&[][..], Value::entries);
    if texts.is_empty() || texts.iter().any(|(_, text)| text.kind() != Some(ScalarKind::String)) {
        return object.clone();
    }
    texts.iter().fold(object.with_at(&["stringData"], None), |object, (key, text)| {
        object.with_at(&["data", key], text.text().map(|text| Value::string(BASE64_STANDARD.encode(text))))
    })
}

impl Actuator<'_> {
    /// What is sent for an object: it names its owner, and has nothing that only the server may say.
    fn body(&self, id: &ObjectId, object: &Value) -> Answer<LiveObject> {
        let owned =
            as_stored(id, object).with_at(&["metadata", "annotations", OWNER], Some(Value::string(&*self.identity.id)));
        let keys = ["managedFields", "uid", "creationTimestamp", "generation", "selfLink"];
        let bare = keys.iter().fold(owned, |object, key| object.with_at(&["metadata", key], None));
        serde_json::to_value(bare).map_err(|error| Failure::CutOff(error.to_string()))
    }

    /// `seen` is the object as it was read a moment ago, if it was. This gives the object as it is now, if it is ours.
    pub async fn apply(
        &self,
        id: &ObjectId,
        url: &str,
        object: &Value,
        mut seen: Option<Option<LiveObject>>,
    ) -> Answer<(Action, Option<LiveObject>)> {
        let mut existed = None;
        for attempt in 1.. {
            let live = match seen.take() {
                Some(live) => live,
                None => self.cluster.get(url).await?,
            };
            if let Some(why) = live.as_ref().and_then(|live| self.identity.objection(live, self.policy)) {
                return Ok((Action::Skipped(why), None));
            }
            // If an answer was lost, the next attempt finds our own work.
            let existed = *existed.get_or_insert(live.is_some());
            match self.write(url, self.body(id, object)?, live.as_ref()).await {
                Err(failure) if failure.is_stale() && attempt < ATTEMPTS => {}
                Err(failure) => return Err(failure),
                Ok(now) if !existed => return Ok((Action::Created, Some(now))),
                Ok(now) if live.map(substance) == Some(substance(now.clone())) => {
                    return Ok((Action::Unchanged, Some(now)));
                }
                Ok(now) => return Ok((Action::Configured, Some(now))),
            }
        }
        Ok((Action::Failed("something else keeps changing it".to_owned()), None))
    }

    async fn write(&self, url: &str, body: LiveObject, live: Option<&LiveObject>) -> Answer<LiveObject> {
        match live.and_then(|live| managers::takeover(live, self.manner.manager)) {
            None => self.cluster.apply(url, body, live, &self.manner).await,
            Some(_) if self.manner.dry_run => {
                self.cluster.apply(url, body, live, &ApplyMode { force: true, ..self.manner }).await
            }
            Some(patch) => {
                let taken = self.cluster.merge(url, &patch).await?;
                self.cluster.apply(url, body, Some(&taken), &self.manner).await
            }
        }
    }
}

/// An object without the server's bookkeeping.
fn substance(mut live: LiveObject) -> LiveObject {
    if let Some(metadata) = live.get_mut("metadata").and_then(LiveObject::as_object_mut) {
        metadata.retain(|key, _| key != "managedFields" && key != "resourceVersion");
    }
    live
}
