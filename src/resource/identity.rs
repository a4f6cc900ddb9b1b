//! Resources, and the references by which they are known.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::base::{ResourceId, UnitPath, short_hash};
use crate::kinds::{ObjectName, list_items};
use crate::tree::Value;

/// Says which resource of a snapshot is meant: its file, and its name if it is a Kubernetes object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ResourceRef {
    pub file: UnitPath,
    pub name: Option<ObjectName>,
    /// How many resources before it in the file have the same identity, or are also without a name.
    pub ordinal: usize,
}

impl ResourceRef {
    /// A file as a whole, or its first document that is no Kubernetes object.
    pub fn of_file(file: &str) -> ResourceRef {
        ResourceRef { file: UnitPath::new(file), name: None, ordinal: 0 }
    }

    /// Reads back a printed reference. An object is printed without its file, and is taken to be in `file`.
    pub fn parse(printed: &str, file: &str) -> ResourceRef {
        let Some((version_and_kind, namespace_and_name)) = printed.split_once(':') else {
            return ResourceRef::of_file(printed);
        };
        let (api_version, kind) = version_and_kind.rsplit_once('/').unwrap_or(("", version_and_kind));
        let (namespace, name) = match namespace_and_name.split_once('/') {
            Some((namespace, name)) => (Some(namespace.into()), name),
            None => (None, namespace_and_name),
        };
        let name = ObjectName { api_version: api_version.into(), kind: kind.into(), namespace, name: name.into() };
        ResourceRef { name: Some(name), ..ResourceRef::of_file(file) }
    }

    pub fn is_secret(&self) -> bool {
        self.name.as_ref().is_some_and(|name| &*name.kind == "Secret")
    }

    /// The id that a resource gets where it first appears.
    pub fn fresh_id(&self) -> ResourceId {
        let identity = self.identity().unwrap_or_default();
        ResourceId::new(short_hash(identity.into_iter().chain([&*self.file, &self.ordinal.to_string()])))
    }

    /// An object's group, kind, namespace and name.
    pub fn identity(&self) -> Option<[&str; 4]> {
        self.name.as_ref().map(ObjectName::identity)
    }

    /// The same reference with its file named from `dir`. It is `None` if the file is not there.
    pub fn below(&self, dir: &str) -> Option<ResourceRef> {
        Some(ResourceRef { file: UnitPath::new(crate::base::below(dir, &self.file)?), ..self.clone() })
    }

    /// The inverse of [`ResourceRef::below`]: the same reference with `dir` put before its file.
    pub fn within(&self, dir: &str) -> ResourceRef {
        ResourceRef { file: UnitPath::new(crate::base::join(dir, &self.file)), ..self.clone() }
    }
}

/// `apps/v1/Deployment:shop/web` for an object, `values.yaml` for a file's first other document, then `values.yaml#2`.
impl fmt::Display for ResourceRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, self.ordinal) {
            (Some(name), _) => name.fmt(f),
            (None, 0) => f.write_str(&self.file),
            (None, ordinal) => write!(f, "{}#{}", self.file, ordinal + 1),
        }
    }
}

/// A Kubernetes object, or a whole document of any other file.
#[derive(Clone)]
pub struct Resource {
    pub resource_ref: ResourceRef,
    /// For a `kind: List`, it is all but the items, which are resources of their own.
    pub value: Value,
    /// The position, in its file, of the document that it is or is in.
    pub document: usize,
    /// Its position among the items of a `kind: List`.
    pub item: Option<usize>,
}

/// The resources of a file, in the order written.
pub fn resources_of(file: &UnitPath, documents: &[Value]) -> Vec<Resource> {
    let mut resources = Vec::with_capacity(documents.len());
    let mut counts_by_identity = FxHashMap::<Option<[String; 4]>, usize>::default();
    let mut add = |value: Value, document: usize, item: Option<usize>| {
        let name = ObjectName::of(&value);
        let count = counts_by_identity.entry(name.as_ref().map(|name| name.identity().map(str::to_owned))).or_default();
        let resource_ref = ResourceRef { file: file.clone(), name, ordinal: *count };
        resources.push(Resource { resource_ref, value, document, item });
        *count += 1;
    };
    for (document, value) in documents.iter().enumerate() {
        let Some(items) = list_items(value) else {
            add(value.clone(), document, None);
            continue;
        };
        let own_entries = value.entries().iter().filter(|(key, _)| &**key != "items");
        add(Value::map(own_entries.cloned().collect(), None), document, None);
        for (item, object) in items.iter().enumerate() {
            add(object.clone(), document, Some(item));
        }
    }
    resources
}
