//! Resources as a cluster takes them: objects with an identity, and plain JSON for a value.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::identity::{Resource, ResourceRef, resources_of};
use super::parsed_file::ParsedFile;
use crate::kinds::ObjectName;
use crate::tree::{ScalarKind, Value, ValueData};

/// The file in which `git unit live init` names a package's inventory.
pub const INVENTORY_FILE: &str = "resourcegroup.yaml";

/// Whether a file is YAML by its name. Only such files are applied.
pub fn is_manifest(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, end)| end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml"))
}

/// What a cluster knows an object by. The core group is empty, as is the namespace of a cluster-wide object.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct ObjectId {
    pub group: String,
    pub kind: String,
    pub name: String,
    pub namespace: String,
}

impl ObjectId {
    /// Takes the parts in the order of [`ObjectName::identity`].
    pub fn new([group, kind, namespace, name]: [&str; 4]) -> ObjectId {
        ObjectId { group: group.into(), kind: kind.into(), name: name.into(), namespace: namespace.into() }
    }

    /// Whether the object has this API group and kind.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind == kind
    }

    /// Whether the object is a Namespace.
    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    /// Whether the object is a CustomResourceDefinition.
    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }
}

/// Prints `KIND/[NAMESPACE/]NAME`, which is also an address.
impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.kind, &self.namespace, &self.name];
        f.write_str(&itertools::join(parts.iter().filter(|part| !part.is_empty()), "/"))
    }
}

/// An object of a package, ready to be sent to a cluster.
#[derive(Clone)]
pub struct KubernetesObject {
    pub id: ObjectId,
    pub resource_ref: ResourceRef,
    /// The line on which it starts in its file.
    pub line: usize,
    /// Its data, with embedded configuration left in its strings, and numbers spelled as in JSON.
    pub value: Value,
}

/// Something that keeps objects from being applied, and where it is written.
#[derive(Debug)]
pub struct PackageFault {
    pub file: String,
    pub line: usize,
    pub message: String,
}

/// The group, the kind and the scope that a CRD defines.
pub struct Definition<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub is_namespaced: bool,
}

impl KubernetesObject {
    /// The objects of a file, with Lists expanded, and a fault for each document that is no object.
    pub fn all_in(file: &ParsedFile) -> Vec<Result<KubernetesObject, PackageFault>> {
        let Some(text) = file.parsed() else { return Vec::new() };
        let mut objects = Vec::new();
        for resource in resources_of(&file.path, text.documents()) {
            if resource.value.kind() == Some(ScalarKind::Null) || is_list_without_items(&resource) {
                continue;
            }
            let start =
                file.node(&resource).map(|node| node.entries().first().map_or(node.span, |first| first.head).start());
            let line = start.map_or(1, |offset| text.line_of(offset));
            let object = KubernetesObject::of_resource(resource, line);
            objects.push(object.map_err(|message| PackageFault { file: file.path.to_string(), line, message }));
        }
        objects
    }

    fn of_resource(resource: Resource, line: usize) -> Result<KubernetesObject, String> {
        let id = match &resource.resource_ref.name {
            Some(name) if !name.api_version.is_empty() && !name.name.is_empty() => ObjectId::new(name.identity()),
            _ => return Err("this is no Kubernetes object: it needs apiVersion, kind and metadata.name".into()),
        };
        Ok(KubernetesObject { id, value: as_json(&resource.value)?, resource_ref: resource.resource_ref, line })
    }

    /// The object's `apiVersion`.
    pub fn api_version(&self) -> &str {
        self.value.text_at(&["apiVersion"]).unwrap_or("")
    }

    /// Whether an object is marked as local configuration, which is for tools that read the files and not for a
    /// cluster.
    pub fn is_local(value: &Value) -> bool {
        value
            .at(&["metadata", "annotations", "config.kubernetes.io/local-config"])
            .is_some_and(|annotation| annotation.text() != Some("false"))
    }

    /// Whether the object names an inventory.
    pub fn is_inventory(&self) -> bool {
        self.id.is("kpt.dev", "ResourceGroup")
    }

    /// What the object defines, if it is a CRD.
    pub fn definition(&self) -> Option<Definition<'_>> {
        if !self.id.is_crd() {
            return None;
        }
        let spec = self.value.get("spec")?;
        let is_namespaced = spec.text_at(&["scope"]) != Some("Cluster");
        Some(Definition { group: spec.text_at(&["group"])?, kind: spec.text_at(&["names", "kind"])?, is_namespaced })
    }

    /// A fault at the object's first line, with a message that names the object.
    pub fn fault(&self, message: impl fmt::Display) -> PackageFault {
        PackageFault {
            file: self.resource_ref.file.to_string(),
            line: self.line,
            message: format!("{}: {message}", self.id),
        }
    }
}

/// Whether a resource is a `kind: List` that has no items, or whose items are resources of their own.
fn is_list_without_items(resource: &Resource) -> bool {
    let value = &resource.value;
    let is_list =
        value.text_at(&["kind"]).is_some_and(|kind| kind.ends_with("List")) && ObjectName::of(value).is_none();
    resource.item.is_none() && is_list && value.get("items").is_none_or(Value::is_field)
}

/// Converts a value to what JSON can hold. Scalars are read as kpt reads them: `0644` is octal, and `yes` is a string.
fn as_json(value: &Value) -> Result<Value, String> {
    if let Some(tag) = value.tag() {
        return Err(format!("a cluster cannot read the tag {tag}"));
    }
    Ok(match value.data() {
        ValueData::Scalar(ScalarKind::Number, text) => {
            let number =
                json_number(text).ok_or_else(|| format!("a cluster cannot read the number {text}; quote it"))?;
            if number == **text { value.clone() } else { Value::scalar(ScalarKind::Number, number) }
        }
        ValueData::Scalar(ScalarKind::Unquoted, text) => Value::string(&**text),
        ValueData::Scalar(..) => value.clone(),
        ValueData::List(items) => Value::list(items.iter().map(as_json).collect::<Result<_, _>>()?, None),
        ValueData::Map(map) => {
            let entries = map.entries().iter().map(|(key, child)| Ok((key.clone(), as_json(child)?)));
            Value::map(entries.collect::<Result<_, String>>()?, None)
        }
    })
}

/// A YAML number as JSON spells it. None if JSON has no such number.
fn json_number(text: &str) -> Option<String> {
    let text = text.replace('_', "");
    let (sign, digits) = text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |digits| (-1, digits));
    let mut bases = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)].into_iter();
    let integer = bases.find_map(|(prefix, radix)| i128::from_str_radix(digits.strip_prefix(prefix)?, radix).ok());
    let float = || text.parse::<f64>().ok().filter(|float| float.is_finite()).map(|float| float.to_string());
    integer.map(|integer| (integer * sign).to_string()).or_else(float)
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_read_as_go_reads_them() {
        let pairs = [("0644", "420"), ("0o17", "15"), ("-0x10", "-16"), ("1_000", "1000"), ("08", "8"), ("0", "0")];
        for (written, sent) in pairs.into_iter().chain([("1.50", "1.5"), ("1e3", "1000"), ("2.0", "2"), ("+.5", "0.5")])
        {
            assert_eq!(super::json_number(written).as_deref(), Some(sent), "{written}");
        }
        assert_eq!(super::json_number(".inf"), None);
    }
}
