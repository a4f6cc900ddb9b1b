//! Resources as a cluster takes them: objects with an identity, and plain JSON for a value.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ObjectName, ParsedFile, ResourceRef, resources_of};
use crate::tree::{ScalarKind, Value, ValueData};

pub const INVENTORY_FILE: &str = "resourcegroup.yaml";

/// Whether a file is one of those that are applied.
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
    pub fn new([group, kind, namespace, name]: [&str; 4]) -> ObjectId {
        ObjectId { group: group.into(), kind: kind.into(), name: name.into(), namespace: namespace.into() }
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind == kind
    }

    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }
}

/// `KIND/[NAMESPACE/]NAME`, which is an address.
impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.kind, &self.namespace, &self.name];
        f.write_str(&itertools::join(parts.iter().filter(|part| !part.is_empty()), "/"))
    }
}

#[derive(Clone)]
pub struct KubernetesObject {
    pub id: ObjectId,
    pub resource_ref: ResourceRef,
    pub line: usize,
    /// Its strings are strings, whatever they hold, and its numbers are spelled as JSON does.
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
        let Some(source) = file.parsed() else { return Vec::new() };
        let is_list = |value: &Value| {
            value.text_at(&["kind"]).is_some_and(|kind| kind.ends_with("List")) && ObjectName::of(value).is_none()
        };
        let documents = source.documents();
        let resources = resources_of(&file.path, documents).into_iter().filter(|it| {
            let is_shell = it.item.is_none() && is_list(&it.value) && it.value.get("items").is_none_or(Value::is_field);
            !is_shell && it.value.kind() != Some(ScalarKind::Null)
        });
        let object = |resource: super::Resource| {
            let start = file.node(&resource).map(|node| node.entries().first().map_or(node.span, |it| it.head).start);
            let line = start.map_or(1, |offset| source.line_of(offset));
            let fault = |message: String| PackageFault { file: file.path.to_string(), line, message };
            let name = resource
                .resource_ref
                .name
                .as_ref()
                .filter(|name| !name.api_version.is_empty() && !name.name.is_empty());
            let name = name.ok_or_else(|| {
                fault("this is no Kubernetes object: it needs apiVersion, kind and metadata.name".into())
            })?;
            let value = as_json(&resource.value).map_err(fault)?;
            Ok(KubernetesObject {
                id: ObjectId::new(name.identity()),
                resource_ref: resource.resource_ref.clone(),
                line,
                value,
            })
        };
        resources.map(object).collect()
    }

    pub fn api_version(&self) -> &str {
        self.value.text_at(&["apiVersion"]).unwrap_or("")
    }

    /// It is for tools that read the files, and not for a cluster.
    pub fn is_local(value: &Value) -> bool {
        value
            .at(&["metadata", "annotations", "config.kubernetes.io/local-config"])
            .is_some_and(|it| it.text() != Some("false"))
    }

    pub fn is_inventory(&self) -> bool {
        self.id.is("kpt.dev", "ResourceGroup")
    }

    pub fn definition(&self) -> Option<Definition<'_>> {
        let spec = self.value.get("spec").filter(|_| self.id.is_crd())?;
        let is_namespaced = spec.text_at(&["scope"]) != Some("Cluster");
        Some(Definition { group: spec.text_at(&["group"])?, kind: spec.text_at(&["names", "kind"])?, is_namespaced })
    }

    pub fn fault(&self, message: impl fmt::Display) -> PackageFault {
        PackageFault {
            file: self.resource_ref.file.to_string(),
            line: self.line,
            message: format!("{}: {message}", self.id),
        }
    }
}

/// Reads scalars as kpt does: `0644` is octal, and `yes` is a string.
fn as_json(value: &Value) -> Result<Value, String> {
    if let Some(tag) = value.tag() {
        return Err(format!("a cluster cannot read the tag {tag}"));
    }
    Ok(match value.data() {
        ValueData::Scalar(ScalarKind::Number, text) => {
            let number = number(text).ok_or_else(|| format!("a cluster cannot read the number {text}; quote it"))?;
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

fn number(text: &str) -> Option<String> {
    let text = text.replace('_', "");
    let (sign, digits) = text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |digits| (-1, digits));
    let mut bases = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)].into_iter();
    let integer = bases.find_map(|(prefix, radix)| i128::from_str_radix(digits.strip_prefix(prefix)?, radix).ok());
    let float = || text.parse::<f64>().ok().filter(|it| it.is_finite()).map(|it| it.to_string());
    integer.map(|it| (it * sign).to_string()).or_else(float)
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_read_as_go_reads_them() {
        let pairs = [("0644", "420"), ("0o17", "15"), ("-0x10", "-16"), ("1_000", "1000"), ("08", "8"), ("0", "0")];
        for (written, sent) in pairs.into_iter().chain([("1.50", "1.5"), ("1e3", "1000"), ("2.0", "2"), ("+.5", "0.5")])
        {
            assert_eq!(super::number(written).as_deref(), Some(sent), "{written}");
        }
        assert_eq!(super::number(".inf"), None);
    }
}
