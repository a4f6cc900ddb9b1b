//! Where the server keeps each kind. Only the groups in use are asked about, so a broken one harms no other.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::LiveObject;
use super::cluster::{Answer, Cluster, escaped};
use crate::resource::{KubernetesObject, ObjectId};

#[derive(Clone, Default)]
pub struct ApiKind {
    api_version: String,
    plural: String,
    pub is_namespaced: bool,
}

/// The answers to discovery so far, by URL.
pub type ApiKinds = RefCell<FxHashMap<String, Answer<Option<LiveObject>>>>;

fn root(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", escaped(group), escaped(version)),
        None => format!("/api/{}", escaped(api_version)),
    }
}

impl ApiKind {
    pub fn new(api_version: &str, plural: &str, is_namespaced: bool) -> ApiKind {
        ApiKind { api_version: api_version.to_owned(), plural: plural.to_owned(), is_namespaced }
    }

    /// As `crd` will have the server keep `object`, if it defines that kind and version.
    pub fn defined(crd: &KubernetesObject, object: &KubernetesObject) -> Option<ApiKind> {
        let definition = crd.definition().filter(|it| object.id.is(it.group, it.kind))?;
        let version = object.api_version().rsplit('/').next();
        crd.value.at(&["spec", "versions"])?.items().iter().find(|it| it.text_at(&["name"]) == version)?;
        Some(ApiKind::new(
            object.api_version(),
            crd.value.text_at(&["spec", "names", "plural"])?,
            definition.is_namespaced,
        ))
    }

    /// An empty namespace stands for all.
    pub fn collection(&self, namespace: &str) -> String {
        let (root, plural) = (root(&self.api_version), escaped(&self.plural));
        match self.is_namespaced && !namespace.is_empty() {
            true => format!("{root}/namespaces/{}/{plural}", escaped(namespace)),
            false => format!("{root}/{plural}"),
        }
    }

    pub fn url(&self, id: &ObjectId) -> String {
        format!("{}/{}", self.collection(&id.namespace), escaped(&id.name))
    }
}

impl Cluster {
    async fn discover<T>(&self, url: String, read: impl FnOnce(&LiveObject) -> Option<T>) -> Answer<Option<T>> {
        if !self.kinds.borrow().contains_key(&url) {
            let answer = self.get(&url).await;
            self.kinds.borrow_mut().insert(url.clone(), answer);
        }
        self.kinds.borrow()[&url].as_ref().map(|found| found.as_ref().and_then(read)).map_err(Clone::clone)
    }

    /// None if the server does not have it.
    pub async fn kind(&self, api_version: &str, kind: &str) -> Answer<Option<ApiKind>> {
        let read = |list: &LiveObject| {
            let is_it =
                |it: &&LiveObject| it["kind"] == kind && it["name"].as_str().is_some_and(|name| !name.contains('/'));
            let found = list["resources"].as_array()?.iter().find(is_it)?;
            Some(ApiKind::new(api_version, found["name"].as_str()?, found["namespaced"] == true))
        };
        self.discover(root(api_version), read).await
    }

    /// An inventory lists no versions, so any that has the kind will do.
    pub async fn kind_of(&self, id: &ObjectId) -> Answer<Option<ApiKind>> {
        let read = |group: &LiveObject| {
            let all = [&group["preferredVersion"]].into_iter().chain(group["versions"].as_array()?);
            Some(all.filter_map(|it| Some(it["groupVersion"].as_str()?.to_owned())).collect())
        };
        let versions: Vec<String> = match &*id.group {
            "" => vec!["v1".to_owned()],
            group => self.discover(format!("/apis/{}", escaped(group)), read).await?.unwrap_or_default(),
        };
        for version in versions {
            if let Some(kind) = self.kind(&version, &id.kind).await? {
                return Ok(Some(kind));
            }
        }
        Ok(None)
    }
}
