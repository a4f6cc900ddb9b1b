//! The names of Kubernetes objects.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::tree::{Key, Value};

/// What Kubernetes calls an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ObjectName {
    pub api_version: Key,
    pub kind: Key,
    pub namespace: Option<Key>,
    pub name: Key,
}

impl ObjectName {
    /// It is `None` for a value without a `kind` or a `metadata.name`, which is no object.
    pub fn of(value: &Value) -> Option<ObjectName> {
        Some(ObjectName {
            kind: value.text_at(&["kind"])?.into(),
            name: value.text_at(&["metadata", "name"])?.into(),
            api_version: value.text_at(&["apiVersion"]).unwrap_or("").into(),
            namespace: value.text_at(&["metadata", "namespace"]).filter(|text| !text.is_empty()).map(Key::from),
        })
    }

    /// The API group, which is empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }

    /// The group, kind, namespace and name. The API version is a field, and no part of the identity.
    pub fn identity(&self) -> [&str; 4] {
        [self.group(), &self.kind, self.namespace.as_deref().unwrap_or(""), &self.name]
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.api_version.is_empty() {
            write!(f, "{}/", self.api_version)?;
        }
        match &self.namespace {
            Some(namespace) => write!(f, "{}:{namespace}/{}", self.kind, self.name),
            None => write!(f, "{}:{}", self.kind, self.name),
        }
    }
}

/// The objects of a `List`, a `ConfigMapList` or the like. It is `None` for any other value.
pub fn list_items(value: &Value) -> Option<&[Value]> {
    let items = value.get("items")?.as_list()?;
    let is_list = value.text_at(&["kind"])?.ends_with("List");
    (is_list && items.iter().all(|item| ObjectName::of(item).is_some())).then_some(items)
}
