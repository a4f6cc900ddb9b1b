//! Makes nodes of entries. Dotted keys and `[section]` headers nest data that is written flat.
//!
//! The merge works on a collection as it is written. Blame and addresses work on what it means, which such a
//! collection carries as a second tree.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::cursor::Leading;
use super::{Collection, DuplicateKey, Entry, Node, NodeForm, Span, Style, SyntaxTree};
use crate::tree::{Key, Value};

/// What a collection holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectionKind {
    Map,
    List,
}

pub fn node(collection: Collection, kind: CollectionKind, span: Span, duplicates: &mut Vec<DuplicateKey>) -> Node {
    let entries = &collection.entries;
    let is_map = kind == CollectionKind::Map;
    let build = |pick: fn(&Node) -> &Value| match is_map {
        true => Value::map(
            entries.iter().map(|it| (it.key.clone().unwrap_or_default(), pick(&it.node).clone())).collect(),
            None,
        ),
        false => Value::list(entries.iter().map(|it| pick(&it.node).clone()).collect(), None),
    };
    let mut node = Node::leaf(span, build(|node| &node.written));
    if is_map && node.written.entries().len() < entries.len() {
        let mut seen = rustc_hash::FxHashSet::default();
        let keys =
            entries.iter().filter_map(|entry| Some(DuplicateKey { key: entry.key.clone()?, offset: entry.head.start }));
        duplicates.extend(keys.filter(|it| !seen.insert(it.key.clone())));
    }
    if entries.iter().any(|entry| entry.route.is_some()) {
        let mut nest = Nest::Map(span, IndexMap::new());
        nest.add(entries);
        let meaning = nest.finish();
        (node.value, node.meaning) = (meaning.value.clone(), meaning.into());
    } else if entries.iter().any(|entry| entry.node.value != entry.node.written) {
        node.value = build(|node| &node.value);
    }
    Node { form: NodeForm::Collection(collection), ..node }
}

/// Lines of entries, which end where `end` is.
pub fn section(entries: Vec<Entry>, kind: CollectionKind, span: Span, duplicates: &mut Vec<DuplicateKey>) -> Node {
    node(Collection::bare(Style::Section, entries, span), kind, span, duplicates)
}

/// A file of one document, or without one, of comments alone.
pub fn file(document: Option<Entry>, length: usize, duplicates: Vec<DuplicateKey>) -> SyntaxTree {
    let (span, end) = (Span::new(0, length), document.as_ref().map_or(0, |entry| entry.notes.end));
    let stream =
        Collection { foot: Span::new(end, length), ..Collection::bare(Style::Stream, Vec::from_iter(document), span) };
    SyntaxTree { root: node(stream, CollectionKind::List, span, &mut Vec::new()), duplicates }
}

/// A file whose one document is these lines. A section may be opened more than once, and each time is an entry.
pub fn file_of_lines(mut entries: Vec<Entry>, length: usize, mut duplicates: Vec<DuplicateKey>) -> SyntaxTree {
    number_sections(&mut entries);
    let document = entries.last().map(|last| last.notes.end).map(|end| {
        let node = section(entries, CollectionKind::Map, Span::new(0, end), &mut duplicates);
        Entry::new(Vec::new(), Leading::none(0), Arc::new(node), end)
    });
    file(document, length, duplicates)
}

fn number_sections(entries: &mut [Entry]) {
    let sections = entries.iter_mut().filter(|entry| entry.node.is_section());
    for (key, same) in sections.into_group_map_by(|entry| entry.key.clone().unwrap_or_default()) {
        same.into_iter()
            .enumerate()
            .skip(1)
            .for_each(|(number, entry)| entry.key = Some(format!("{key}#{number}").into()));
    }
}

enum Nest {
    Leaf(Arc<Node>),
    Map(Span, IndexMap<Key, Nest>),
    List(Span, Vec<Nest>),
}

impl Nest {
    /// The place of a key in this map, or in the last item of this list. A scalar gives way to a map.
    fn child(&mut self, key: &Key, span: Span) -> &mut Nest {
        if matches!(self, Nest::Leaf(_)) || matches!(self, Nest::List(_, items) if items.is_empty()) {
            *self = Nest::Map(span, IndexMap::new());
        }
        match self {
            Nest::Map(_, children) => children.entry(key.clone()).or_insert_with(|| Nest::Map(span, IndexMap::new())),
            Nest::List(_, items) => {
                let last = items.len() - 1;
                items[last].child(key, span)
            }
            Nest::Leaf(_) => self,
        }
    }

    fn add(&mut self, entries: &[Entry]) {
        for entry in entries {
            let (node, span) = (&entry.node, entry.node.span);
            let place = entry.keys().iter().fold(&mut *self, |nest, key| nest.child(key, entry.head));
            match (node.is_section(), node.written.as_list(), &mut *place) {
                (false, ..) => *place = Nest::Leaf(node.clone()),
                (true, None, _) => place.add(node.entries()),
                (true, Some(_), own) => {
                    if !matches!(own, Nest::List(..)) {
                        *own = Nest::List(span, Vec::new());
                    }
                    for item in node.entries() {
                        let mut nest = Nest::Map(item.head, IndexMap::new());
                        nest.add(item.node.entries());
                        if let Nest::List(_, items) = own {
                            items.push(nest);
                        }
                    }
                }
            }
        }
    }

    fn finish(self) -> Arc<Node> {
        let (span, is_map, children): (_, _, Vec<_>) = match self {
            Nest::Leaf(node) => return node,
            Nest::Map(span, children) => {
                (span, true, children.into_iter().map(|(key, nest)| (vec![key], nest)).collect())
            }
            Nest::List(span, items) => (span, false, items.into_iter().map(|nest| (Vec::new(), nest)).collect()),
        };
        let entries =
            children.into_iter().map(|(keys, nest)| Entry::new(keys, Leading::none(0), nest.finish(), 0)).collect();
        let kind = if is_map { CollectionKind::Map } else { CollectionKind::List };
        Arc::new(section(entries, kind, span, &mut Vec::new()))
    }
}
