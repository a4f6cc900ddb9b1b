//! A value that one resource takes from another, in the form of kpt's apply-time mutation.

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::field_path::FieldPath;
use super::fields::fields;
use super::identity::ResourceRef;
use super::json_path::JsonPath;
use crate::format::FormatRegistry;
use crate::kinds::Schema;
use crate::tree::{Path, ScalarKind, Value};

/// A rule that copies a value from a field of a source to a field of a target. Links and apply-time mutations use it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Substitution {
    pub source_ref: ObjectReference,
    pub source_path: String,
    /// If this is None, the target is the one resource that has the path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_ref: Option<ObjectReference>,
    pub target_path: String,
    /// The text to replace in the target. Without it, the value replaces the whole field and keeps its type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// Names an object by its kind and name, or a plain file by its path. A part that is left out matches anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ObjectReference {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

impl ObjectReference {
    /// The API group: the one that is given, or else that of the API version.
    pub fn group(&self) -> Option<&str> {
        self.group.as_deref().or(self
            .api_version
            .as_deref()
            .map(|api_version| api_version.rsplit_once('/').map_or("", |(group, _)| group)))
    }

    /// Whether a resource has all the parts that the reference gives.
    pub fn matches(&self, resource_ref: &ResourceRef) -> bool {
        let wanted = [self.group(), self.kind.as_deref(), self.namespace.as_deref(), self.name.as_deref()];
        let identity = resource_ref.identity().unwrap_or_default();
        self.file.as_ref().is_none_or(|file| **file == *resource_ref.file)
            && wanted.iter().zip(identity).all(|(wanted, actual)| wanted.is_none_or(|wanted| wanted == actual))
    }
}

/// Parses `KIND/[NAMESPACE/]NAME`, or the name of a file.
impl std::str::FromStr for ObjectReference {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<ObjectReference, Self::Err> {
        let part = |text: &str| Some(text.to_owned());
        match text.split('/').collect::<Vec<_>>()[..] {
            _ if FormatRegistry::NAMES_ONLY.of(text).is_some() && !text.starts_with(char::is_uppercase) => {
                Ok(ObjectReference { file: part(text), ..Default::default() })
            }
            [kind, name] => Ok(ObjectReference { kind: part(kind), name: part(name), ..Default::default() }),
            [kind, namespace, name] => Ok(ObjectReference {
                kind: part(kind),
                namespace: part(namespace),
                name: part(name),
                ..Default::default()
            }),
            _ => Err("write KIND/NAME, KIND/NAMESPACE/NAME or the name of a file"),
        }
    }
}

impl std::fmt::Display for ObjectReference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&itertools::join([&self.file, &self.kind, &self.namespace, &self.name].into_iter().flatten(), "/"))
    }
}

/// The way to some fields of a resource: a JSONPath, or one of our own paths.
pub enum FieldLocator {
    Json(JsonPath),
    Own(Path),
}

impl FieldLocator {
    /// Parses a JSONPath if the text starts with `$`, and else one of our own paths.
    pub fn parse(text: &str) -> Result<FieldLocator> {
        if !text.starts_with('$') {
            return text.parse().map(FieldLocator::Own).map_err(|cause: String| anyhow!(cause));
        }
        JsonPath::parse(text).map(FieldLocator::Json)
    }

    /// The keys and indices that lead to each match.
    pub fn all(&self, value: &Value) -> Result<Vec<Path>> {
        match self {
            FieldLocator::Json(path) => {
                let json = serde_json::to_value(value)?;
                Ok(path.matches(&json)?.into_iter().filter_map(|found| found.steps.map(Path)).collect())
            }
            FieldLocator::Own(path) => {
                let fields = fields(Some((value, None)), None, FieldPath::root(Schema::default()));
                let places = fields.iter().filter_map(|field| field.field_path.place_named_by(path));
                Ok(places.map(FieldPath::index_path).dedup().collect())
            }
        }
    }
}

impl Substitution {
    /// The target field's value with the source's value filled in. An error never quotes a value, which may be a
    /// Secret's.
    pub fn fill(&self, target: &Value, source: &Value) -> Result<Value> {
        let Some(token) = self.token.as_deref().filter(|token| !token.is_empty()) else { return Ok(source.clone()) };
        let Some(text) = target.text().filter(|_| target.kind() == Some(ScalarKind::String)) else {
            bail!("{} is not a string, so it cannot hold the token {token}", self.target_path);
        };
        if !text.contains(token) {
            bail!("the token {token} is not in {}", self.target_path);
        }
        let mut json = serde_json::to_value(source)?;
        json.sort_all_objects();
        Ok(Value::string(text.replace(token, &source.text().map_or_else(|| json.to_string(), str::to_owned))))
    }
}
