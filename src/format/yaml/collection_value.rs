//! Computes the data of a map or a list from its entries.

use super::merge_keys::merged_maps;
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
        match self.kind {
            CollectionKind::Map => Value::map(self.pairs(|node| &node.written), self.tag.as_deref()),
            CollectionKind::List => Value::list(self.items(|node| &node.written), self.tag.as_deref()),
        }
    }

    /// The data with aliases and merge keys resolved, given the result of [`ParsedEntries::written_value`].
    pub fn resolved_value(&self, written: &Value) -> Value {
        let has_no_alias = self.entries.iter().all(|entry| entry.node.value == entry.node.written);
        if has_no_alias && written.get(MERGE_KEY).is_none() {
            return written.clone();
        }
        match self.kind {
            CollectionKind::Map => Value::map(with_merged_keys(self.pairs(|node| &node.value)), self.tag.as_deref()),
            CollectionKind::List => Value::list(self.items(|node| &node.value), self.tag.as_deref()),
        }
    }

    fn pairs(&self, value_of: fn(&Node) -> &Value) -> Vec<(Key, Value)> {
        let mut pairs = Vec::with_capacity(self.entries.len());
        self.for_each(value_of, |key, value| pairs.push((key.clone().unwrap_or_default(), value.clone())));
        pairs
    }

    fn items(&self, value_of: fn(&Node) -> &Value) -> Vec<Value> {
        let mut items = Vec::with_capacity(self.entries.len());
        self.for_each(value_of, |_, value| items.push(value.clone()));
        items
    }

    /// Visits each key and value. In the place of a stand-in, it visits the entries that it stands for.
    fn for_each(&self, value_of: fn(&Node) -> &Value, mut visit: impl FnMut(&Option<Key>, &Value)) {
        let mut stand_ins = self.stand_ins.iter().peekable();
        for (position, entry) in self.entries.iter().enumerate() {
            match stand_ins.next_if(|(own_position, _)| *own_position == position) {
                Some((_, stand_in)) => stand_in.entries.iter().for_each(|known| visit(&known.key, &known.value)),
                None => visit(&entry.key, value_of(&entry.node)),
            }
        }
    }
}

/// Replaces each `<<` by the entries of the maps that it names. Of entries with the same key, the last one counts.
///
/// The map's own keys win. Of two `<<` the later wins, and within the list of one `<<` the earlier map does.
fn with_merged_keys(pairs: Vec<(Key, Value)>) -> Vec<(Key, Value)> {
    let (mut inherited, mut own) = (Vec::new(), Vec::with_capacity(pairs.len()));
    for (key, value) in pairs {
        let sources = merged_maps(&value);
        if *key == *MERGE_KEY && sources.iter().all(|source| source.as_map().is_some()) {
            inherited.extend(sources.iter().rev().flat_map(Value::entries).cloned());
        } else {
            own.push((key, value));
        }
    }
    inherited.append(&mut own);
    inherited
}
