//! Builds the nodes of collections and files from their entries.
//!
//! Dotted keys, `[section]` headers and repeated keys nest data that is written flat. The merge works on a collection
//! as it is written, but blame and addresses work on the nested data. So such a collection carries a second tree, which
//! is its [`Node::data_tree`].

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::span::Span;
use super::syntax::{Collection, CollectionKind, DuplicateKey, Entry, Leading, Node, NodeForm, Style, SyntaxTree};
use crate::tree::{Key, Value};

/// Builds the node of a collection, and adds the keys that repeat in it to `duplicates`.
pub fn collection(
    collection: Collection,
    kind: CollectionKind,
    span: Span,
    duplicates: &mut Vec<DuplicateKey>,
) -> Node {
    let entries = &collection.entries[..];
    let mut node = Node::leaf(span, value_of_entries(entries, kind, |child| &child.written));
    if kind == CollectionKind::Map && node.written.entries().len() < entries.len() {
        duplicates.extend(repeated_keys(entries));
    }
    if entries.iter().any(|entry| entry.nested_keys.is_some() || entry.is_list_item) {
        let mut nested = NestedData::empty_map(span);
        nested.add(entries);
        let data_tree = nested.into_node();
        node.value = data_tree.value.clone();
        node.data_tree = data_tree.into();
    } else if entries.iter().any(|entry| entry.node.value != entry.node.written) {
        node.value = value_of_entries(entries, kind, |child| &child.value);
    }
    Node { form: NodeForm::Collection(collection.into()), ..node }
}

fn value_of_entries(entries: &[Entry], kind: CollectionKind, value_of: fn(&Node) -> &Value) -> Value {
    let values = entries.iter().map(|entry| value_of(&entry.node).clone());
    match kind {
        CollectionKind::List => Value::list(values.collect(), None),
        CollectionKind::Map => {
            let keys = entries.iter().map(|entry| entry.key.clone().unwrap_or_default());
            Value::map(keys.zip(values).collect(), None)
        }
    }
}

/// The entries whose key an earlier entry has too.
pub fn repeated_keys(entries: &[Entry]) -> Vec<DuplicateKey> {
    let mut seen = FxHashSet::default();
    let mut repeated = Vec::new();
    for entry in entries {
        if let Some(key) = &entry.key
            && !seen.insert(key)
        {
            repeated.push(DuplicateKey { key: key.clone(), offset: entry.head.start() });
        }
    }
    repeated
}

/// Builds the node of a collection in the style [`Style::Section`].
pub fn section(entries: Vec<Entry>, kind: CollectionKind, span: Span, duplicates: &mut Vec<DuplicateKey>) -> Node {
    collection(Collection::bare(Style::Section, entries, span), kind, span, duplicates)
}

/// Builds the tree of a file that is `length` bytes long. What follows its last document is comments.
pub fn file(documents: Vec<Entry>, length: usize, duplicates: Vec<DuplicateKey>) -> SyntaxTree {
    let span = Span::new(0, length);
    let foot = Span::new(documents.last().map_or(0, |entry| entry.comment_below.end()), length);
    let stream = Collection { foot, ..Collection::bare(Style::Stream, documents, span) };
    SyntaxTree { root: collection(stream, CollectionKind::List, span, &mut Vec::new()), duplicates }
}

/// Builds the tree of a file whose one document consists of these keys and sections.
pub fn file_of_lines(mut entries: Vec<Entry>, length: usize) -> SyntaxTree {
    let Some(end) = entries.last().map(|last| last.comment_below.end()) else {
        return file(Vec::new(), length, Vec::new());
    };
    number_reopened_sections(&mut entries);
    let mut duplicates = Vec::new();
    let node = section(entries, CollectionKind::Map, Span::new(0, end), &mut duplicates);
    file(vec![Entry::new(Vec::new(), Leading::none(0), Arc::new(node), end)], length, duplicates)
}

/// A section may be opened more than once. Each later opening gets a number in its name, so that names stay unique.
fn number_reopened_sections(entries: &mut [Entry]) {
    let mut openings: FxHashMap<Key, usize> = FxHashMap::default();
    for entry in entries.iter_mut().filter(|entry| entry.node.is_section()) {
        let key = entry.key.clone().unwrap_or_default();
        let earlier_openings = openings.entry(key.clone()).or_default();
        if *earlier_openings > 0 {
            entry.key = Some(format!("{key}#{earlier_openings}").into());
        }
        *earlier_openings += 1;
    }
}

/// The nested data of a collection while it is being gathered. Each span is where that map or list is first named.
enum NestedData {
    Leaf(Arc<Node>),
    Map(Span, IndexMap<Key, NestedData>),
    List(Span, Vec<NestedData>),
}

impl NestedData {
    fn empty_map(span: Span) -> NestedData {
        NestedData::Map(span, IndexMap::new())
    }

    /// The data under a key of this map, or of the last item of this list. A leaf is replaced by a map first.
    fn child(&mut self, key: &Key, span: Span) -> &mut NestedData {
        if matches!(self, NestedData::Leaf(_)) || matches!(self, NestedData::List(_, items) if items.is_empty()) {
            *self = NestedData::empty_map(span);
        }
        match self {
            NestedData::Map(_, children) => children.entry(key.clone()).or_insert_with(|| NestedData::empty_map(span)),
            NestedData::List(_, items) => {
                let last = items.len() - 1;
                items[last].child(key, span)
            }
            NestedData::Leaf(_) => self,
        }
    }

    /// Puts the value of each entry at the place that its keys lead to.
    fn add(&mut self, entries: &[Entry]) {
        for entry in entries {
            let mut place = &mut *self;
            for key in entry.keys() {
                place = place.child(key, entry.head);
            }
            if entry.is_list_item {
                place.append(entry.node.span, [NestedData::Leaf(entry.node.clone())]);
            } else if entry.is_opening {
                place.add(entry.node.entries());
            } else if !entry.node.is_section() {
                *place = NestedData::Leaf(entry.node.clone());
            } else if entry.node.written.as_list().is_some() {
                place.add_items(&entry.node);
            } else {
                place.add(entry.node.entries());
            }
        }
    }

    /// Appends a run of `[[list]]` sections to this list.
    fn add_items(&mut self, run: &Node) {
        let new_items = run.entries().iter().map(|section| {
            let mut item = NestedData::empty_map(section.head);
            item.add(section.node.entries());
            item
        });
        self.append(run.span, new_items);
    }

    /// Appends items to this list. Anything else is replaced by a list at `span` first.
    fn append(&mut self, span: Span, new_items: impl IntoIterator<Item = NestedData>) {
        match self {
            NestedData::List(_, items) => items.extend(new_items),
            _ => *self = NestedData::List(span, Vec::from_iter(new_items)),
        }
    }

    fn into_node(self) -> Arc<Node> {
        let entry = |keys: Vec<Key>, child: NestedData| Entry::new(keys, Leading::none(0), child.into_node(), 0);
        let (entries, kind, span) = match self {
            NestedData::Leaf(node) => return node,
            NestedData::Map(span, children) => {
                (children.into_iter().map(|(key, child)| entry(vec![key], child)).collect(), CollectionKind::Map, span)
            }
            NestedData::List(span, items) => {
                (items.into_iter().map(|item| entry(Vec::new(), item)).collect(), CollectionKind::List, span)
            }
        };
        Arc::new(section(entries, kind, span, &mut Vec::new()))
    }
}
