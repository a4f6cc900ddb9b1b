//! The annotations that order objects, and that fill their fields when they are applied.

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;

use super::json_path::{JsonMatch, JsonPath};
use super::object::ObjectId;
use super::substitution::Substitution;
use crate::kinds::{ObjectName, is_cluster_scoped};
use crate::tree::{Path, ScalarKind, Value};

/// The annotation that lists an object's substitutions.
pub const MUTATION: &str = "config.kubernetes.io/apply-time-mutation";
/// The annotation that lists the objects that must be ready before an object is applied.
pub const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

/// The text of an annotation, which is empty if the object lacks it.
fn annotation<'a>(object: &'a Value, key: &str) -> Result<&'a str> {
    let Some(value) = object.at(&["metadata", "annotations", key]) else { return Ok("") };
    match (value.kind(), value.text()) {
        (Some(ScalarKind::String), Some(text)) => Ok(text),
        _ => bail!("{key} must be a string"),
    }
}

/// An object's substitutions, in the order in which they run.
pub fn substitutions(object: &Value) -> Result<Vec<Substitution>> {
    match annotation(object, MUTATION)? {
        "" => Ok(Vec::new()),
        text => parse_substitutions(text).map_err(|error| anyhow!("bad {MUTATION}: {error}")),
    }
}

/// Parses the annotation. It allows less than a link does, although both are a [`Substitution`].
fn parse_substitutions(text: &str) -> Result<Vec<Substitution>> {
    let substitutions: Vec<Substitution> = serde_yaml_ng::from_str::<Option<_>>(text)?.unwrap_or_default();
    for Substitution { source_ref: source, source_path, target_ref, target_path, .. } in &substitutions {
        ensure!(target_ref.is_none(), "unknown field `targetRef`");
        ensure!(source.file.is_none(), "unknown field `file`");
        ensure!(source.kind.is_some() && source.name.is_some(), "a sourceRef needs a kind and a name");
        JsonPath::parse(source_path)?;
        JsonPath::parse(target_path)?;
    }
    Ok(substitutions)
}

/// The objects that an object's [`DEPENDS_ON`] annotation lists.
pub fn depends_on(object: &Value) -> Result<Vec<ObjectId>> {
    let entries = annotation(object, DEPENDS_ON)?.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    if let Some(twice) = entries.clone().duplicates().next() {
        bail!("bad {DEPENDS_ON}: it lists `{twice}` twice");
    }
    entries.map(parse_dependency).collect()
}

fn parse_dependency(entry: &str) -> Result<ObjectId> {
    match entry.split('/').collect_vec()[..] {
        // A group without a dot is one of Kubernetes' own, so we know which of its kinds need a namespace.
        [group, kind, name] if !group.contains('.') && !is_cluster_scoped(kind) => {
            bail!("bad {DEPENDS_ON}: `{entry}` needs a namespace, as in {group}/namespaces/NS/{kind}/{name}")
        }
        [group, kind, name] => Ok(ObjectId::new([group, kind, "", name])),
        [group, "namespaces", namespace, kind, name] => Ok(ObjectId::new([group, kind, namespace, name])),
        _ => bail!("bad {DEPENDS_ON}: `{entry}` is neither GROUP/KIND/NAME nor GROUP/namespaces/NS/KIND/NAME"),
    }
}

/// What a JSONPath matches, if it matches anything. Several matches are an error.
fn only_match<'a>(path: &str, object: &'a serde_json::Value) -> Result<Option<JsonMatch<'a>>> {
    let mut matches = JsonPath::parse(path)?.matches(object)?;
    ensure!(matches.len() <= 1, "{path} matches {} fields, and must match one", matches.len());
    Ok(matches.pop())
}

impl Substitution {
    /// The id of the source. Its namespace is empty if the reference gives none.
    pub fn source_id(&self) -> ObjectId {
        let source = &self.source_ref;
        let parts = [source.group(), source.kind.as_deref(), source.namespace.as_deref(), source.name.as_deref()];
        ObjectId::new(parts.map(Option::unwrap_or_default))
    }

    /// The value to take from the source object. None if the source lacks the field.
    pub fn read(&self, source: &Value) -> Result<Option<Value>> {
        let json = serde_json::to_value(source)?;
        Ok(only_match(&self.source_path, &json)?.and_then(|found| match &found.steps {
            Some(steps) => source.find(steps).cloned(),
            None => Some(Value::from_json(&found.value)),
        }))
    }

    /// The keys and indices that lead to the field to fill in the target object.
    pub fn target_in(&self, target: &Value) -> Result<Path> {
        let missing =
            || format!("{} matches nothing; the field must be there, if only with a placeholder", self.target_path);
        let steps = only_match(&self.target_path, &serde_json::to_value(target)?)?.and_then(|found| found.steps);
        steps.filter(|steps| !steps.is_empty()).map(Path).with_context(missing)
    }

    /// The whole target object, with the value from the source filled in.
    pub fn write(&self, target: &Value, value: &Value) -> Result<Value> {
        let path = self.target_in(target)?;
        let filled = target.with(&path.0, target.find(&path.0).map(|old| self.fill(old, value)).transpose()?);
        ensure!(
            ObjectName::of(&filled) == ObjectName::of(target),
            "{} is a part of the object's name, which cannot be filled at apply time",
            self.target_path
        );
        Ok(filled)
    }
}
