//! A unit's resources as values that can be changed, and then written back into their files.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::documents::with_documents;
use crate::base::{UnitPath, join, problem};
use crate::format::{Format, FormatRegistry};
use crate::merge;
use crate::resource::{FileContent, ObjectName, ParsedFile, Resource, ResourceRef, Snapshot};
use crate::tree::{Path, Sides, Value};
use crate::unit::effects::Effects;
use crate::unit::own_files::is_own_file;
use crate::unit::protection::{MergeRules, ProtectionPolicy};
use crate::unit::provenance::UnitProvenance;

/// The resources of a snapshot, each with the value that it is to get, and the resources to add.
pub struct EditableResources<'a> {
    pub(super) content: &'a Snapshot,
    /// The existing resources, in the order of [`Snapshot::resources`].
    pub items: Vec<EditableResource<'a>>,
    /// The new resources, by file.
    added: BTreeMap<String, Vec<Value>>,
    /// The formats of the files that get new resources.
    added_formats: BTreeMap<String, &'static dyn Format>,
    /// The files that should have changed and cannot, each with the reason.
    passed_over: BTreeMap<UnitPath, &'static str>,
}

/// An existing resource, and the value that it is to get.
pub struct EditableResource<'a> {
    pub file: &'a ParsedFile,
    pub resource: &'a Resource,
    /// The value that it has. Here and in `value`, a YAML string is one field, so that its comments can change too.
    pub old_value: Value,
    /// `None` deletes the resource.
    pub value: Option<Value>,
}

/// The position of a value in a unit's content.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    /// The index of its resource in [`EditableResources::items`].
    pub resource: usize,
    /// The keys and the indices that lead to it within that resource.
    pub path: Path,
}

impl<'a> EditableResources<'a> {
    /// The resources of `content`, so far unchanged.
    pub fn of(content: &'a Snapshot) -> EditableResources<'a> {
        let items = content.resources().map(|(file, resource)| {
            let old_value = file.with_whole_yaml_strings(resource);
            EditableResource { file, resource, value: Some(old_value.clone()), old_value }
        });
        EditableResources {
            content,
            items: items.collect(),
            added: BTreeMap::new(),
            added_formats: BTreeMap::new(),
            passed_over: BTreeMap::new(),
        }
    }

    /// Changes each Kubernetes object, except those in files that SOPS has signed.
    pub fn each_object(&mut self, mut change: impl FnMut(&ObjectName, &Value) -> Value) {
        self.each_resource(|resource_ref, value| match &resource_ref.name {
            Some(name) => change(name, value),
            None => value.clone(),
        });
    }

    /// Changes each resource, except those in files that SOPS has signed.
    pub(super) fn each_resource(&mut self, mut change: impl FnMut(&ResourceRef, &Value) -> Value) {
        for item in &mut self.items {
            let Some(value) = &mut item.value else { continue };
            let changed = change(&item.resource.resource_ref, value);
            if changed == *value {
                continue;
            }
            if item.file.is_sealed() {
                self.passed_over.insert(item.file.path.clone(), "it is encrypted and signed");
            } else {
                *value = changed;
            }
        }
    }

    /// Notes each file of configuration that is locked, or that does not parse and whose text `is_concerned`.
    pub(super) fn pass_over_unread(&mut self, is_concerned: impl Fn(&str) -> bool) {
        for file in self.content.files.values().filter(|file| file.format.is_some()) {
            if file.blob.is_locked && file.parsed().is_none() {
                self.passed_over.insert(file.path.clone(), "it is locked");
            } else if let FileContent::Unreadable(why) = &file.content
                && is_concerned(&String::from_utf8_lossy(&file.blob.bytes))
            {
                let reason = if why.is_fault() { "it does not parse" } else { "it is not read as data" };
                self.passed_over.insert(file.path.clone(), reason);
            }
        }
    }

    /// A warning for each file that the function should have changed and cannot. The files are in `dir`.
    pub fn warnings(&self, function: &str, dir: &str) -> Vec<String> {
        let describe =
            |(path, reason): (&UnitPath, _)| format!("{function} cannot change {}: {reason}", join(dir, path));
        self.passed_over.iter().map(describe).collect()
    }

    /// Adds an object to `file`, or without one, to a file named after the object, such as `service-web.yaml`.
    pub fn add(&mut self, formats: FormatRegistry, file: Option<&str>, name: &ObjectName, value: Value) -> Result<()> {
        let file = file.map_or_else(|| default_file_name(name), str::to_owned);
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

    /// The content with all the changes spliced into its files.
    pub fn written(mut self) -> Result<Snapshot> {
        let changed = self.take_changed_files();
        let rewritten: Vec<Option<ParsedFile>> =
            changed.par_iter().map(|(path, documents)| self.write_file(path, documents)).collect::<Result<_>>()?;
        let unchanged = self.content.files.values().filter(|file| !changed.contains_key(&*file.path)).cloned();
        Ok(unchanged.chain(rewritten.into_iter().flatten().map(Arc::new)).collect())
    }

    /// As [`EditableResources::written`], but changes to what `provenance` protects are withheld. `effects` gets both
    /// the changes made and those withheld.
    pub fn written_around(self, provenance: &UnitProvenance, effects: &mut Effects) -> Result<Snapshot> {
        let content = self.content;
        let wanted = self.written()?;
        let rules = MergeRules::default();
        let merged = merge::merge(Sides::new(content, content, &wanted), &ProtectionPolicy::new(provenance, &rules)?);
        let withheld_before = effects.withheld.len();
        effects.add(&merged);
        effects.unrecorded += effects.withheld.len() - withheld_before;
        Ok(merged.snapshot)
    }

    /// All the documents that each changed or new file is to have.
    fn take_changed_files(&mut self) -> BTreeMap<String, Vec<Value>> {
        let mut changed = BTreeMap::new();
        for items in self.items.chunk_by(|a, b| std::ptr::eq(a.file, b.file)) {
            let file = items[0].file;
            let added = self.added.remove(&*file.path);
            if added.is_none() && items.iter().all(|item| item.value.as_ref() == Some(&item.old_value)) {
                continue;
            }
            let by_document = items.chunk_by(|a, b| a.resource.document == b.resource.document);
            let mut documents = by_document.filter_map(|resources| document_of(file, resources)).collect_vec();
            documents.extend(added.unwrap_or_default());
            changed.insert(file.path.to_string(), documents);
        }
        changed.append(&mut self.added);
        changed
    }

    /// The file with these documents, or `None` if there are none.
    fn write_file(&self, path: &str, documents: &[Value]) -> Result<Option<ParsedFile>> {
        let old = self.content.files.get(path).map(Arc::as_ref);
        let format = match old {
            Some(old) => old.format,
            None => self.added_formats.get(path).copied(),
        };
        let new = with_documents(path, format, old, documents)?;
        if let Some(repeated) = repeated_objects(new.as_ref()).get(repeated_objects(old).len()) {
            return Err(problem(
                format!("{} would have {repeated} twice", repeated.file),
                "rename or delete one of the objects first, or change them one by one with the function set",
            ));
        }
        Ok(new)
    }
}

fn default_file_name(name: &ObjectName) -> String {
    let stem = format!("{}-{}", name.kind, name.name).to_lowercase();
    stem.replace(|c: char| !c.is_alphanumeric() && c != '.', "-") + ".yaml"
}

/// The objects of a file that have the identity of an earlier one in it.
fn repeated_objects(file: Option<&ParsedFile>) -> Vec<&ResourceRef> {
    let all = file.into_iter().flat_map(|file| &file.resources).map(|resource| &resource.resource_ref);
    all.filter(|resource| resource.name.is_some() && resource.ordinal > 0).collect()
}

/// Puts a document together from its resources. The first is the document itself, and any others are the items of a
/// `kind: List`. The result is `None` if the document is deleted.
fn document_of(file: &ParsedFile, resources: &[EditableResource]) -> Option<Value> {
    let (first, list_items) = resources.split_first()?;
    let old = file.documents.get(first.resource.document)?;
    let is_list = old.get("items").is_some() && first.resource.value.get("items").is_none();
    if !is_list {
        return first.value.clone();
    }
    let items = list_items.iter().filter_map(|item| item.value.clone()).collect();
    Some(old.with_at(&["items"], Some(Value::list(items, None))))
}
