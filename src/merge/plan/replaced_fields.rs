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
use crate::resource::{ParsedFile, ResourceRef};
use crate::tree::{PathId, Step, Value};

/// The fields of one document, each with the place in the text where its value is written, in the order of those places.
type WrittenFields = Vec<(usize, ReplacedField)>;

/// The fields of our documents. A document is indexed when a change first touches it.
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

    fn index(&self, file: &ParsedFile, document: usize) -> WrittenFields {
        let mut fields = WrittenFields::new();
        for resource in file.resources_in(document) {
            let Some(node) = file.node(resource) else { continue };
            let (resource_ref, root) =
                self.host.clone().unwrap_or_else(|| (Arc::new(resource.resource_ref.clone()), PathId::default()));
            let mut places = Vec::new();
            collect_places(&resource.value, node, root, &mut places);
            // An anchor comes before its aliases, so the first field of a place is the one that is written there.
            let mut seen = FxHashSet::default();
            for (place, path) in places {
                let is_through_alias = !seen.insert(place);
                fields.push((place, ReplacedField { resource_ref: resource_ref.clone(), path, is_through_alias }));
            }
        }
        fields.sort_by_key(|(place, _)| *place);
        fields
    }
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
