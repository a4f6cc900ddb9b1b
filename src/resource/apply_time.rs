//! The annotations that order objects, and that fill their fields when they are applied.

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;

use super::{FieldLocator, ObjectId, Substitution};
use crate::tree::{Path, ScalarKind, Value};

pub const MUTATION: &str = "config.kubernetes.io/apply-time-mutation";
pub const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

fn annotation<'a>(object: &'a Value, key: &str) -> Result<&'a str> {
    let Some(value) = object.at(&["metadata", "annotations", key]) else { return Ok("") };
    value.text().filter(|_| value.kind() == Some(ScalarKind::String)).with_context(|| format!("{key} must be a string"))
}

/// An object's substitutions, in the order in which they run.
pub fn substitutions(object: &Value) -> Result<Vec<Substitution>> {
    let read = |text: &str| {
        let all: Vec<Substitution> = serde_yaml_ng::from_str::<Option<_>>(text)?.unwrap_or_default();
        for Substitution { source_ref: source, source_path, target_ref, target_path, .. } in &all {
            ensure!(target_ref.is_none(), "unknown field `targetRef`");
            ensure!(source.file.is_none(), "unknown field `file`");
            ensure!(source.kind.is_some() && source.name.is_some(), "a sourceRef needs a kind and a name");
            for path in [source_path, target_path] {
                ensure!(path.starts_with('$'), "`{path}` is not a JSONPath, which starts with `$`");
                FieldLocator::parse(path)?;
            }
        }
        Ok(all)
    };
    match annotation(object, MUTATION)? {
        "" => Ok(Vec::new()),
        text => read(text).map_err(|error: anyhow::Error| anyhow!("bad {MUTATION}: {error}")),
    }
}

pub fn depends_on(object: &Value) -> Result<Vec<ObjectId>> {
    let entry = |entry: &str| match entry.split('/').collect_vec()[..] {
        // Groups without a dot are Kubernetes' own, whose kinds we know.
        [group, kind, name] if !group.contains('.') && !super::is_cluster_scoped(kind) => {
            bail!("bad {DEPENDS_ON}: `{entry}` needs a namespace, as in {group}/namespaces/NS/{kind}/{name}")
        }
        [group, kind, name] => Ok(ObjectId::new([group, kind, "", name])),
        [group, "namespaces", namespace, kind, name] => Ok(ObjectId::new([group, kind, namespace, name])),
        _ => bail!("bad {DEPENDS_ON}: `{entry}` is neither GROUP/KIND/NAME nor GROUP/namespaces/NS/KIND/NAME"),
    };
    let entries = annotation(object, DEPENDS_ON)?.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    if let Some(twice) = entries.clone().duplicates().next() {
        bail!("bad {DEPENDS_ON}: it lists `{twice}` twice");
    }
    entries.map(entry).collect()
}

/// The one place that a path names, if it names any.
fn sole(path: &str, object: &Value) -> Result<Option<Path>> {
    let all = FieldLocator::parse(path)?.all(object)?.into_iter();
    all.at_most_one().map_err(|all| anyhow!("{path} matches {} fields, and must match one", all.count()))
}

impl Substitution {
    /// The namespace is empty if the reference gives none.
    pub fn source_id(&self) -> ObjectId {
        let source = &self.source_ref;
        let parts = [source.group(), source.kind.as_deref(), source.namespace.as_deref(), source.name.as_deref()];
        ObjectId::new(parts.map(Option::unwrap_or_default))
    }

    /// None while the source lacks the field.
    pub fn read(&self, source: &Value) -> Result<Option<Value>> {
        Ok(sole(&self.source_path, source)?.and_then(|path| source.find(&path.0).cloned()))
    }

    pub fn target_in(&self, target: &Value) -> Result<Path> {
        let missing =
            || format!("{} matches nothing; the field must be there, if only with a placeholder", self.target_path);
        sole(&self.target_path, target)?.filter(|path| !path.0.is_empty()).with_context(missing)
    }

    /// The whole target once it has the source's value.
    pub fn write(&self, target: &Value, value: &Value) -> Result<Value> {
        let path = self.target_in(target)?;
        let filled = target.with(&path.0, target.find(&path.0).map(|old| self.fill(old, value)).transpose()?);
        ensure!(
            super::ObjectName::of(&filled) == super::ObjectName::of(target),
            "{} is a part of the object's name, which cannot be filled at apply time",
            self.target_path
        );
        Ok(filled)
    }
}
