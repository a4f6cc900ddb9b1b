//! Computes the data of a map or a list from its entries.

use super::outline::StandIn;
use crate::format::syntax::{CollectionKind, Entry, MERGE_KEY, Node};
use crate::tree::{Key, Value};

/// The entries of one collection, as they were parsed.
pub struct ParsedEntries<'a> {
    pub kind: CollectionKind,
    pub tag: Option<String>,
    pub entries: Vec<Entry>,
    /// The stand-ins among the entries, each with its position.
    pub stand_ins: Vec<(usize, &'a StandIn)>,
}

impl ParsedEntries<'_> {
    /// A collection that has no entries yet.
    pub fn new(kind: CollectionKind, tag: Option<String>) -> Self {
        ParsedEntries { kind, tag, entries: Vec::new(), stand_ins: Vec::new() }
    }

    /// The data with aliases and merge keys as they are written.
    pub fn written_value(&self) -> Value {
        self.value(|node| &node.written)
    }

    /// The data with aliases and merge keys resolved, given the result of [`ParsedEntries::written_value`].
    pub fn resolved_value(&self, written: &Value) -> Value {
        let is_as_written = self.entries.iter().all(|entry| entry.node.value == entry.node.written);
        with_merged_keys(if is_as_written { written.clone() } else { self.value(|node| &node.value) })
    }

    fn value(&self, value_of: fn(&Node) -> &Value) -> Value {
        let is_map = self.kind == CollectionKind::Map;
        let mut pairs = Vec::with_capacity(if is_map { self.entries.len() } else { 0 });
        let mut items = Vec::new();
        let mut push = |key: &Option<Key>, value: &Value| match key {
            Some(key) => pairs.push((key.clone(), value.clone())),
            None => items.push(value.clone()),
        };
        let mut stand_ins = self.stand_ins.iter().peekable();
        for (position, entry) in self.entries.iter().enumerate() {
            match stand_ins.next_if(|(own_position, _)| *own_position == position) {
                Some((_, stand_in)) => stand_in.entries.iter().for_each(|known| push(&known.key, &known.value)),
                None => push(&entry.key, value_of(&entry.node)),
            }
        }
        if is_map { Value::map(pairs, self.tag.as_deref()) } else { Value::list(items, self.tag.as_deref()) }
    }
}

/// Resolves `<<`. The map's own keys win, and then those of the maps that it names, in their order.
fn with_merged_keys(map: Value) -> Value {
    let Some(merged) = map.get(MERGE_KEY) else { return map };
    let sources = merged.as_list().unwrap_or(std::slice::from_ref(merged));
    if sources.iter().any(|source| source.as_map().is_none()) {
        return map;
    }
    let inherited = sources.iter().rev().flat_map(Value::entries);
    let own = map.entries().iter().filter(|(key, _)| **key != *MERGE_KEY);
    Value::map(inherited.chain(own).cloned().collect(), map.tag())
}
