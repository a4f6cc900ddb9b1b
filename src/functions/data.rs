//! A unit's resources as values to be changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::rewrite::rewrite;
use crate::base::problem;
use crate::format::{Format, FormatRegistry};
use crate::merge::{self, Change};
use crate::resource::{ObjectName, ParsedFile, Resource, Snapshot};
use crate::tree::{Sides, Value};
use crate::unit::{Effects, MergeRules, ProtectionPolicy, UnitProvenance, is_own_file};

pub struct EditableResources<'a> {
    content: &'a Snapshot,
    /// In the order of the content's resources.
    pub items: Vec<EditableResource<'a>>,
    /// New resources, by file.
    added: BTreeMap<String, Vec<Value>>,
    /// The formats of the files that get new resources.
    added_formats: BTreeMap<String, &'static dyn Format>,
}

pub struct EditableResource<'a> {
    pub file: &'a ParsedFile,
    pub resource: &'a Resource,
    /// None deletes it.
    pub value: Option<Value>,
}

impl<'a> EditableResources<'a> {
    pub fn of(content: &'a Snapshot) -> EditableResources<'a> {
        let items = content.resources().map(|(file, resource)| EditableResource {
            file,
            resource,
            value: Some(resource.value.clone()),
        });
        EditableResources { content, items: items.collect(), added: BTreeMap::new(), added_formats: BTreeMap::new() }
    }

    /// Changes each Kubernetes object that may be written to.
    pub fn each_object(&mut self, mut change: impl FnMut(&ObjectName, &Value) -> Value) {
        for item in self.items.iter_mut().filter(|item| !item.file.is_sealed()) {
            if let Some((name, value)) = item.resource.resource_ref.name.as_ref().zip(item.value.as_mut()) {
                *value = change(name, value);
            }
        }
    }

    /// Without a `file`, it gets one named after it.
    pub fn add(&mut self, formats: FormatRegistry, file: Option<&str>, name: &ObjectName, value: Value) -> Result<()> {
        let usual = format!("{}-{}", name.kind, name.name)
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric() && c != '.', "-")
            + ".yaml";
        let file = file.map_or(usual, str::to_owned);
        let Some(format) = formats.of(&file).filter(|format| format.holds_embedded() && !is_own_file(&file)) else {
            return Err(problem(
                format!("{name} cannot be written to `{file}`"),
                "an object belongs in a YAML or JSON file of the unit",
            ));
        };
        self.added_formats.insert(file.clone(), format);
        self.added.entry(file).or_default().push(value);
        Ok(())
    }

    /// The files that have this data.
    pub fn written(mut self) -> Result<Snapshot> {
        let mut wanted = BTreeMap::<String, Vec<Value>>::new();
        for items in self.items.chunk_by(|a, b| std::ptr::eq(a.file, b.file)) {
            let (file, added) = (items[0].file, self.added.remove(&*items[0].file.path));
            if added.is_some() || items.iter().any(|item| item.value.as_ref() != Some(&item.resource.value)) {
                let documents = items
                    .chunk_by(|a, b| a.resource.document == b.resource.document)
                    .filter_map(|parts| document(file, parts));
                wanted.insert(file.path.to_string(), documents.chain(added.into_iter().flatten()).collect());
            }
        }
        wanted.append(&mut self.added);
        let write = |(path, documents): (&String, &Vec<Value>)| {
            let old = self.content.files.get(&**path).map(|it| &**it);
            let format = old.map_or_else(|| self.added_formats.get(path).copied(), |old| old.format);
            let new = rewrite(path, format, old, documents)?;
            refuse_twins(old, new.as_ref()).map(|()| new)
        };
        let files: Vec<Option<ParsedFile>> = wanted.par_iter().map(write).collect::<Result<_>>()?;
        let kept = self.content.files.values().filter(|file| !wanted.contains_key(&*file.path)).cloned();
        Ok(kept.chain(files.into_iter().flatten().map(Arc::new)).collect())
    }

    /// As [`EditableResources::written`], but for the changes that `provenance` protects against.
    pub fn written_around(self, provenance: &UnitProvenance, effects: &mut Effects) -> Result<Snapshot> {
        let (content, rules) = (self.content, MergeRules::default());
        let merged =
            merge::merge(Sides::new(content, content, &self.written()?), &ProtectionPolicy::new(provenance, &rules)?);
        let earlier = effects.withheld.len();
        effects.add(&merged);
        effects.unrecorded += effects.withheld.len() - earlier;
        Ok(merged.snapshot)
    }
}

fn refuse_twins(old: Option<&ParsedFile>, new: Option<&ParsedFile>) -> Result<()> {
    let twins = |file: Option<&ParsedFile>| {
        let resource_refs = file.into_iter().flat_map(|file| &file.resources).map(|it| &it.resource_ref);
        resource_refs
            .filter(|resource_ref| resource_ref.name.is_some() && resource_ref.ordinal > 0)
            .cloned()
            .collect_vec()
    };
    match twins(new).get(twins(old).len()) {
        Some(resource_ref) => Err(problem(
            format!("{} would have {resource_ref} twice", resource_ref.file),
            "rename or delete one of the objects first, or change them one by one with the function set",
        )),
        None => Ok(()),
    }
}

/// A document from its resources: itself, and for a `kind: List`, its items.
fn document(file: &ParsedFile, parts: &[EditableResource]) -> Option<Value> {
    let (own, items) = parts.split_first()?;
    let old = file.documents.get(own.resource.document)?;
    match (old.get("items"), own.resource.value.get("items")) {
        (Some(_), None) => Some(old.with_at(
            &["items"],
            Some(Value::list(items.iter().filter_map(|it| it.value.clone()).collect_vec(), None)),
        )),
        _ => own.value.clone(),
    }
}

/// Whether a change shows a Secret's value.
pub fn is_secret(change: &Change) -> bool {
    change.masked(crate::tree::Side::Theirs) != change.values.theirs
}
