//! Tells which of our fields an entry writes, so that a policy can judge a change by their paths.
//!
//! That is not always the fields below the entry's own path. An anchor also writes the fields of each of its aliases, a
//! TOML table may be written in several parts, and a `kind: List` holds the fields of other resources.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::format::Node;
use crate::merge::change::ReplacedField;
use crate::merge::entry_ref::EntryRef;
use crate::resource::{ParsedFile, Resource, ResourceRef};
use crate::tree::{PathId, Step, Value};

/// The fields of one document, each with the place in the text where its value is written, in the order of those places.
type WrittenFields = Vec<(usize, ReplacedField)>;

/// The fields of our documents. One that needs an index gets it when a change first touches it.
pub struct OurFields<'a> {
    /// For embedded configuration, our resource that has the string, and the string's path there.
    host: Option<(Arc<ResourceRef>, PathId)>,
    documents: RefCell<FxHashMap<(&'a str, usize), WrittenFields>>,
}

impl<'a> OurFields<'a> {
    pub fn new(host: Option<(ResourceRef, PathId)>) -> Self {
        OurFields {
            host: host.map(|(resource_ref, path)| (Arc::new(resource_ref), path)),
            documents: RefCell::default(),
        }
    }

    /// The fields whose values are written within the value of `entry`.
    pub fn written_in(&self, entry: &EntryRef<'a>) -> Vec<ReplacedField> {
        if entry.node().is_hcl_block_list() {
            return entry.children().iter().flat_map(|block| self.written_in(block)).collect();
        }
        if let Some(fields) = self.below_own_path(entry) {
            return fields;
        }
        let mut documents = self.documents.borrow_mut();
        let fields = documents
            .entry((&entry.file.path, entry.document))
            .or_insert_with(|| self.index(entry.file, entry.document));
        let value = entry.node().span;
        // The end is included, since that is where a null stands that is not written.
        let last = value.end().max(entry.block_body().end().saturating_sub(1));
        let first_inside = fields.partition_point(|(place, _)| *place < value.start());
        let inside = fields[first_inside..].iter().take_while(|(place, _)| *place <= last);
        inside.map(|(_, field)| field.clone()).collect()
    }

    /// Where entries nest as the data does and have no aliases, each writes just the fields below its own path.
    /// It is `None` for any other entry, and for one that is not within a single resource.
    fn below_own_path(&self, entry: &EntryRef) -> Option<Vec<ReplacedField>> {
        let (file, target) = (entry.file, entry.node());
        let document = &entry.parsed.root.entries().get(entry.document)?.node;
        if !entry.parsed.format.nests_entries_as_data() || document.uses_anchors_within() {
            return None;
        }
        let is_not_later = |node: &Node| node.span.start() <= target.span.start();
        let resources = file.resources_in(entry.document);
        let resource = resources[..resources.partition_point(|own| file.node(own).is_some_and(is_not_later))].last()?;
        let (resource_ref, mut path) = self.root_of(resource);
        let (mut node, mut value) = (file.node(resource)?, &resource.value);
        loop {
            let entries = node.entries();
            // The data then lacks a key that repeats, or the items of a `kind: List`.
            if node.collection().is_some() && entries.len() != value.entries().len() + value.items().len() {
                return None;
            }
            if std::ptr::eq(node, target) {
                break;
            }
            let position = entries.partition_point(|own| is_not_later(&own.node)).checked_sub(1)?;
            node = &entries[position].node;
            (path, value) = match value.entries().get(position) {
                Some((key, child)) => (path.then(&Step::Key(key.clone())), child),
                None => (path.then(&Step::Index(position)), value.items().get(position)?),
            };
        }
        let mut fields = written_fields(&resource_ref, value, node.resolved(), path);
        fields.sort_by_key(|(place, _)| *place);
        Some(fields.into_iter().map(|(_, field)| field).collect())
    }

    fn index(&self, file: &ParsedFile, document: usize) -> WrittenFields {
        let mut fields = WrittenFields::new();
        for resource in file.resources_in(document) {
            let Some(node) = file.node(resource) else { continue };
            let (resource_ref, root) = self.root_of(resource);
            fields.extend(written_fields(&resource_ref, &resource.value, node, root));
        }
        fields.sort_by_key(|(place, _)| *place);
        fields
    }

    /// The resource and the path by which the policy knows the root of one of the file's resources.
    fn root_of(&self, resource: &Resource) -> (Arc<ResourceRef>, PathId) {
        self.host.clone().unwrap_or_else(|| (Arc::new(resource.resource_ref.clone()), PathId::default()))
    }
}

/// The fields of the value at `path`, in the order of its data.
fn written_fields(resource_ref: &Arc<ResourceRef>, value: &Value, node: &Node, path: PathId) -> WrittenFields {
    let mut places = Vec::new();
    collect_places(value, node, path, &mut places);
    // An anchor comes before its aliases, so the first field of a place is the one that is written there.
    let mut seen = FxHashSet::default();
    let mut fields = WrittenFields::with_capacity(places.len());
    for (place, path) in places {
        let is_through_alias = !seen.insert(place);
        fields.push((place, ReplacedField { resource_ref: resource_ref.clone(), path, is_through_alias }));
    }
    fields
}

/// Lists each field of `value` with the place where it is written.
fn collect_places(value: &Value, node: &Node, path: PathId, places: &mut Vec<(usize, PathId)>) {
    if value.is_field() {
        places.push((node.span.start(), path));
    }
    for (position, (key, child)) in value.entries().iter().enumerate() {
        let child_node = node.child_named(position, key).unwrap_or(node);
        collect_places(child, child_node, path.then(&Step::Key(key.clone())), places);
    }
    for (index, item) in value.items().iter().enumerate() {
        let item_node = node.resolved().entries().get(index).map_or(node, |entry| entry.node.resolved());
        collect_places(item, item_node, path.then(&Step::Index(index)), places);
    }
}
