//! A value that one resource takes from another, in the form of kpt's apply-time mutation.

use std::sync::LazyLock;

use anyhow::{Result, anyhow, bail};
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json_path::{JsonPath, PathElement};

use super::{FieldPath, ResourceRef, Schema, fields};
use crate::format::FormatRegistry;
use crate::tree::{Path, ScalarKind, Step, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Substitution {
    pub source_ref: ObjectReference,
    pub source_path: String,
    /// Without it, the target is the one resource that has the path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_ref: Option<ObjectReference>,
    pub target_path: String,
    /// The text to replace in the target. Without it, the value replaces the whole field and keeps its type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// An object by its kind and name, or a plain file. What is left out matches anything.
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
    /// The group, which wins over that of the API version.
    pub fn group(&self) -> Option<&str> {
        self.group
            .as_deref()
            .or(self.api_version.as_deref().map(|it| it.rsplit_once('/').map_or("", |(group, _)| group)))
    }

    pub fn matches(&self, resource_ref: &ResourceRef) -> bool {
        let wanted = [self.group(), self.kind.as_deref(), self.namespace.as_deref(), self.name.as_deref()];
        let identity = resource_ref.identity().unwrap_or_default();
        self.file.as_ref().is_none_or(|file| **file == *resource_ref.file)
            && wanted.iter().zip(identity).all(|(wanted, own)| wanted.is_none_or(|it| it == own))
    }
}

/// `KIND/[NAMESPACE/]NAME`, or the name of a file.
impl std::str::FromStr for ObjectReference {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<ObjectReference, Self::Err> {
        let own = |text: &str| Some(text.to_owned());
        match text.split('/').collect::<Vec<_>>()[..] {
            _ if FormatRegistry::NAMES_ONLY.of(text).is_some() && !text.starts_with(char::is_uppercase) => {
                Ok(ObjectReference { file: own(text), ..Default::default() })
            }
            [kind, name] => Ok(ObjectReference { kind: own(kind), name: own(name), ..Default::default() }),
            [kind, namespace, name] => Ok(ObjectReference {
                kind: own(kind),
                namespace: own(namespace),
                name: own(name),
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

/// A JSONPath, or without its `$`, one of our own paths.
pub enum FieldLocator {
    Json(JsonPath),
    Own(Path),
}

/// A quoted text, or a dotted name with a hyphen, which RFC 9535 forbids and kpt's users write.
static HYPHENATED: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(\.?)\.(\w+(?:[-/]\w+)+)"#).ok());

impl FieldLocator {
    pub fn parse(text: &str) -> Result<FieldLocator> {
        if !text.starts_with('$') {
            return text.parse().map(FieldLocator::Own).map_err(|cause: String| anyhow!(cause));
        }
        let bracket = |found: &Captures| {
            found.get(2).map_or(found[0].to_owned(), |name| format!("{}['{}']", found[1].repeat(2), name.as_str()))
        };
        // kpt's dialect counts from the end of a list by a script.
        let counted =
            text.contains("@.length").then(|| Regex::new(r"\[\(\s*@\.length\s*-\s*(\d+)\s*\)\]").ok()).flatten();
        let counted = counted.map_or(text.into(), |script| script.replace_all(text, "[-$1]"));
        let strict = HYPHENATED.as_ref().map_or(counted.clone(), |names| names.replace_all(&counted, bracket));
        JsonPath::parse(&strict).map(FieldLocator::Json).map_err(|error| anyhow!("`{text}` is not a JSONPath: {error}"))
    }

    /// The keys and indices that lead to each match.
    pub fn all(&self, value: &Value) -> Result<Vec<Path>> {
        match self {
            FieldLocator::Json(path) => {
                let json = serde_json::to_value(value)?;
                let step = |element: &PathElement| match element {
                    PathElement::Name(name) => Step::Key((*name).into()),
                    PathElement::Index(index) => Step::Index(*index),
                };
                Ok(path.query_located(&json).locations().map(|it| Path(it.iter().map(step).collect())).collect())
            }
            FieldLocator::Own(path) => {
                let all = fields(Some((value, None)), None, FieldPath::root(Schema::default()));
                let inside =
                    all.iter().filter(|it| it.field_path.depth() >= path.0.len() && it.field_path.follows(path));
                Ok(itertools::Itertools::dedup(inside.map(|it| it.field_path.up_to(path.0.len()).positions()))
                    .collect())
            }
        }
    }
}

impl Substitution {
    /// The target field once it has the source's value. An error never quotes a value, which may be a Secret's.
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
