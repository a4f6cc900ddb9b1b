//! Finds the URL of each kind. Only the API groups in use are asked about, so a broken group harms no other.

use super::cluster::{Cluster, LiveObject, percent_encoded};
use super::failure::Answer;
use crate::resource::{KubernetesObject, ObjectId};

/// A kind in one API version, with what is needed to make the URLs of its objects.
#[derive(Clone, Default)]
pub struct ApiKind {
    api_version: String,
    plural: String,
    pub is_namespaced: bool,
}

fn version_url(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", percent_encoded(group), percent_encoded(version)),
        None => format!("/api/{}", percent_encoded(api_version)),
    }
}

impl ApiKind {
    /// A kind whose objects are each in a namespace.
    pub fn namespaced(api_version: &str, plural: &str) -> ApiKind {
        ApiKind { api_version: api_version.to_owned(), plural: plural.to_owned(), is_namespaced: true }
    }

    /// A kind whose objects are in no namespace.
    pub fn cluster_wide(api_version: &str, plural: &str) -> ApiKind {
        ApiKind { is_namespaced: false, ..ApiKind::namespaced(api_version, plural) }
    }

    /// The kind that `object` will have once `crd` is applied. None unless that defines its kind and its version.
    pub fn defined_by(crd: &KubernetesObject, object: &KubernetesObject) -> Option<ApiKind> {
        let definition = crd.definition()?;
        let version = object.api_version().rsplit('/').next();
        let versions = crd.value.at(&["spec", "versions"])?.items();
        if !object.id.is(definition.group, definition.kind)
            || !versions.iter().any(|defined| defined.text_at(&["name"]) == version)
        {
            return None;
        }
        let plural = crd.value.text_at(&["spec", "names", "plural"])?;
        Some(ApiKind { is_namespaced: definition.is_namespaced, ..ApiKind::namespaced(object.api_version(), plural) })
    }

    /// The URL of this kind's objects in a namespace, or in all namespaces if that is empty.
    pub fn collection_url(&self, namespace: &str) -> String {
        let (version_url, plural) = (version_url(&self.api_version), percent_encoded(&self.plural));
        if self.is_namespaced && !namespace.is_empty() {
            format!("{version_url}/namespaces/{}/{plural}", percent_encoded(namespace))
        } else {
            format!("{version_url}/{plural}")
        }
    }

    /// The URL of one object.
    pub fn url(&self, id: &ObjectId) -> String {
        format!("{}/{}", self.collection_url(&id.namespace), percent_encoded(&id.name))
    }
}

impl Cluster {
    /// Reads something from a discovery document, which is requested only once.
    async fn discover<T>(&self, url: String, read: impl FnOnce(&LiveObject) -> Option<T>) -> Answer<Option<T>> {
        if !self.discovered.borrow().contains_key(&url) {
            let answer = self.get(&url).await;
            self.discovered.borrow_mut().insert(url.clone(), answer);
        }
        self.discovered.borrow()[&url].as_ref().map(|found| found.as_ref().and_then(read)).map_err(Clone::clone)
    }

    /// Looks up a kind in one API version. None if the server does not have it.
    pub async fn kind(&self, api_version: &str, kind: &str) -> Answer<Option<ApiKind>> {
        let read = |list: &LiveObject| {
            // A subresource, such as `pods/status`, is listed with the same kind.
            let is_wanted = |entry: &&LiveObject| {
                entry["kind"] == kind && entry["name"].as_str().is_some_and(|name| !name.contains('/'))
            };
            let entry = list["resources"].as_array()?.iter().find(is_wanted)?;
            let is_namespaced = entry["namespaced"] == true;
            Some(ApiKind { is_namespaced, ..ApiKind::namespaced(api_version, entry["name"].as_str()?) })
        };
        self.discover(version_url(api_version), read).await
    }

    /// Looks up an object's kind in the first version that has it, the preferred one first. An inventory lists no
    /// versions.
    pub async fn kind_in_any_version(&self, id: &ObjectId) -> Answer<Option<ApiKind>> {
        let read = |group: &LiveObject| {
            let all = [&group["preferredVersion"]].into_iter().chain(group["versions"].as_array()?);
            Some(all.filter_map(|version| Some(version["groupVersion"].as_str()?.to_owned())).collect())
        };
        let versions: Vec<String> = match &*id.group {
            "" => vec!["v1".to_owned()],
            group => self.discover(format!("/apis/{}", percent_encoded(group)), read).await?.unwrap_or_default(),
        };
        for version in versions {
            if let Some(kind) = self.kind(&version, &id.kind).await? {
                return Ok(Some(kind));
            }
        }
        Ok(None)
    }
}
