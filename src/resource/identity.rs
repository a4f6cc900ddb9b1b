//! Resources and their names.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{ResourceId, UnitPath, short_hash};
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
    pub fn of(value: &Value) -> Option<ObjectName> {
        Some(ObjectName {
            kind: value.text_at(&["kind"])?.into(),
            name: value.text_at(&["metadata", "name"])?.into(),
            api_version: value.text_at(&["apiVersion"]).unwrap_or("").into(),
            namespace: value.text_at(&["metadata", "namespace"]).filter(|text| !text.is_empty()).map(Key::from),
        })
    }

    pub fn group(&self) -> &str {
        self.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }

    /// Everything but the API version, which is a field.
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

/// All that an address can say of a resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ResourceRef {
    pub file: UnitPath,
    pub name: Option<ObjectName>,
    /// How many resources before it in the file have the same identity, or are also without a name.
    pub ordinal: usize,
}

impl ResourceRef {
    pub fn of_file(file: &str) -> ResourceRef {
        ResourceRef { file: UnitPath::new(file), name: None, ordinal: 0 }
    }

    /// Reads back a printed label. One that names an object is taken to be in `file`.
    pub fn parse(printed: &str, file: &str) -> ResourceRef {
        let name = printed.split_once(':').map(|(kind, rest)| {
            let (api_version, kind) = kind.rsplit_once('/').unwrap_or(("", kind));
            let (namespace, name) =
                rest.split_once('/').map_or((None, rest), |(namespace, name)| (Some(namespace.into()), name));
            ObjectName { api_version: api_version.into(), kind: kind.into(), namespace, name: name.into() }
        });
        ResourceRef { file: UnitPath::new(if name.is_some() { file } else { printed }), name, ordinal: 0 }
    }

    pub fn is_secret(&self) -> bool {
        self.name.as_ref().is_some_and(|name| &*name.kind == "Secret")
    }

    /// The id that a resource gets where it first appears.
    pub fn fresh_id(&self) -> ResourceId {
        let identity = self.name.as_ref().map_or([""; 4], ObjectName::identity);
        ResourceId::new(short_hash(identity.into_iter().chain([&*self.file, &self.ordinal.to_string()])))
    }

    pub fn identity(&self) -> Option<[&str; 4]> {
        self.name.as_ref().map(ObjectName::identity)
    }

    /// The same label with its file named from `dir`, if it is there.
    pub fn below(&self, dir: &str) -> Option<ResourceRef> {
        Some(ResourceRef { file: UnitPath::new(crate::base::below(dir, &self.file)?), ..self.clone() })
    }

    /// The same label, with its file named from above `dir`.
    pub fn within(&self, dir: &str) -> ResourceRef {
        ResourceRef { file: UnitPath::new(crate::base::join(dir, &self.file)), ..self.clone() }
    }
}

impl fmt::Display for ResourceRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, self.ordinal) {
            (Some(name), _) => name.fmt(f),
            (None, 0) => f.write_str(&self.file),
            (None, ordinal) => write!(f, "{}#{}", self.file, ordinal + 1),
        }
    }
}

#[derive(Clone)]
pub struct Resource {
    pub resource_ref: ResourceRef,
    /// For a `kind: List`, all but its items, which are resources of their own.
    pub value: Value,
    pub document: usize,
    /// Its place among the items of a `kind: List`.
    pub item: Option<usize>,
}

/// The resources of a file, in the order written.
pub fn resources_of(file: &UnitPath, documents: &[Value]) -> Vec<Resource> {
    let mut found = Vec::with_capacity(documents.len());
    let mut seen = rustc_hash::FxHashMap::<Option<[String; 4]>, usize>::default();
    let mut add = |value: Value, document, item| {
        let name = ObjectName::of(&value);
        let count = seen.entry(name.as_ref().map(|name| name.identity().map(str::to_owned))).or_default();
        found.push(Resource {
            resource_ref: ResourceRef { file: file.clone(), name, ordinal: *count },
            value,
            document,
            item,
        });
        *count += 1;
    };
    for (document, value) in documents.iter().enumerate() {
        let Some(items) = list_items(value) else {
            add(value.clone(), document, None);
            continue;
        };
        add(
            Value::map(value.entries().iter().filter(|(key, _)| &**key != "items").cloned().collect(), None),
            document,
            None,
        );
        items.iter().enumerate().for_each(|(item, value)| add(value.clone(), document, Some(item)));
    }
    found
}

/// The objects of a `List`, `ConfigMapList` or the like.
pub fn list_items(value: &Value) -> Option<&[Value]> {
    let items = value.get("items")?.as_list()?;
    (value.text_at(&["kind"])?.ends_with("List") && items.iter().all(|item| ObjectName::of(item).is_some()))
        .then_some(items)
}

/// Whether one of Kubernetes' own kinds, or of the usual add-ons', has no namespace.
pub fn is_cluster_scoped(kind: &str) -> bool {
    const KINDS: &[&str] = &[
        "APIService",
        "CSIDriver",
        "CSINode",
        "CertificateSigningRequest",
        "CustomResourceDefinition",
        "DeviceClass",
        "FlowSchema",
        "GatewayClass",
        "IPAddress",
        "IngressClass",
        "MutatingAdmissionPolicy",
        "MutatingAdmissionPolicyBinding",
        "MutatingWebhookConfiguration",
        "Namespace",
        "Node",
        "PersistentVolume",
        "PodSecurityPolicy",
        "PriorityClass",
        "PriorityLevelConfiguration",
        "ResourceSlice",
        "RuntimeClass",
        "ServiceCIDR",
        "StorageClass",
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
        "ValidatingWebhookConfiguration",
        "VolumeAttachment",
        "VolumeAttributesClass",
    ];
    KINDS.contains(&kind) || kind.strip_prefix("Cluster").is_some_and(|rest| !rest.is_empty())
}
