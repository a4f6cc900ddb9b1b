//! Reads a new version of a file without parsing the entries whose bytes are unchanged.
//!
//! Each run of block entries that are unchanged, or that [`fast_path`] can read, is replaced by a one-line
//! [`StandIn`], and the parser reads the shortened text. The matching of old and new entries may guess freely,
//! because the parser checks it: unless every stand-in comes out as an entry of a block collection, the whole text is
//! parsed.

use std::cell::OnceCell;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::local_edit::{self, Contents};
use super::outline::{
    LineShape, Outline, PlacedOutline, PlacedOutlines, StandIn, Texts, TopEntry, is_self_contained, line_at, place,
    uses_anchors,
};
use super::{fast_path, tree_builder};
use crate::format::cursor::lone_return;
use crate::format::errors::SyntaxError;
use crate::format::interface::ParsedVersion;
use crate::format::syntax::{Entry, Node, SyntaxTree};
use crate::tree::Value;

/// How many old entries with the same first line are compared with a new one, on each side of the expected one.
const CANDIDATES: usize = 6;

/// What is kept of a version in order to read the next one.
pub struct EarlierVersion {
    text: String,
    contents: Contents,
}

/// Reads the data of a text, and reuses what it can of the `earlier` version.
pub fn read_version(text: String, earlier: Option<&EarlierVersion>) -> Result<ParsedVersion, SyntaxError> {
    // This file finds lines by their line feeds, but YAML also ends a line at a carriage return alone.
    if lone_return(&text).is_some() {
        return Ok(ParsedVersion::of(tree_builder::parse(&text, &[])?));
    }
    let texts = Texts { old: earlier.map_or("", |earlier| &earlier.text), new: &text };
    let contents = match earlier.and_then(|earlier| local_edit::read(texts, &earlier.contents, read_one_entry)) {
        Some(contents) => contents,
        None => read_documents(texts, earlier.map_or(&[], |earlier| &earlier.contents.entries))?,
    };
    Ok(ParsedVersion { documents: contents.documents.clone(), memory: Box::new(EarlierVersion { text, contents }) })
}

fn read_documents(texts: Texts, old_entries: &[TopEntry]) -> Result<Contents, SyntaxError> {
    let (tree, stand_ins) = parse_with_stand_ins(texts, old_entries.iter().map(TopEntry::placed).collect())?;
    Ok(contents_of(&tree, &stand_ins))
}

/// Reads the data of a text that has no earlier version. It is `None` if the text does not parse or may repeat a key.
pub fn read_data(text: &str) -> Option<Vec<Value>> {
    if lone_return(text).is_some() {
        return None;
    }
    let (tree, stand_ins) = parse_with_stand_ins(Texts { old: "", new: text }, PlacedOutlines::new()).ok()?;
    let Contents { documents, entries } = contents_of(&tree, &stand_ins);
    // Only top-level entries have stand-ins here, and the parser has not seen their keys.
    let mut top_keys = entries.iter().filter_map(|entry| Some((entry.document, entry.outline.key.as_ref()?)));
    (tree.duplicates.is_empty() && top_keys.all_unique()).then_some(documents)
}

fn contents_of(tree: &SyntaxTree, stand_ins: &[StandIn]) -> Contents {
    let mut entries = Vec::new();
    for (document, Entry { node, .. }) in tree.root.entries().iter().enumerate() {
        let end = whole_offset(stand_ins, node.span.end());
        for PlacedOutline { start, entry } in place(&outline_entries(node, end, stand_ins), end) {
            entries.push(TopEntry { document, start, outline: entry.clone() });
        }
    }
    Contents { documents: tree.root.value.items().to_vec(), entries }
}

/// Reads a text that must be exactly one entry of a block collection. The old text is that of `old`.
fn read_one_entry(texts: Texts, old: &Arc<Outline>) -> Option<Arc<Outline>> {
    let (tree, stand_ins) = parse_with_stand_ins(texts, place(std::slice::from_ref(old), old.len)).ok()?;
    let [document] = tree.root.entries() else { return None };
    let outline = outline_entries(&document.node, texts.new.len(), &stand_ins).into_iter().exactly_one().ok()?;
    (outline.len == texts.new.len()).then_some(outline)
}

/// Parses the new text with stand-ins where that works, and gives the stand-ins that the tree has.
fn parse_with_stand_ins<'a>(
    texts: Texts<'a>,
    old_entries: PlacedOutlines<'a>,
) -> Result<(SyntaxTree, Vec<StandIn>), SyntaxError> {
    let mut shortener = Shortener { texts, at: 0, short_text: String::new(), stand_ins: Vec::new() };
    shortener.shorten_collection(old_entries, Level::Top);
    if let Ok(tree) = tree_builder::parse(&shortener.short_text, &shortener.stand_ins) {
        return Ok((tree, shortener.stand_ins));
    }
    tracing::debug!(bytes = texts.new.len(), "parsing a whole version, because its shortened text does not parse");
    Ok((tree_builder::parse(texts.new, &[])?, Vec::new()))
}

/// The offset in the whole text for an offset in the shortened one.
fn whole_offset(stand_ins: &[StandIn], short_offset: usize) -> usize {
    let passed = stand_ins.partition_point(|stand_in| stand_in.short_end <= short_offset);
    match stand_ins[..passed].last() {
        Some(last) => short_offset - last.short_end + last.whole_end,
        None => short_offset,
    }
}

/// The outlines of a node's entries, the last of which runs to `node_end` in the whole text.
fn outline_entries(node: &Node, node_end: usize, stand_ins: &[StandIn]) -> Vec<Arc<Outline>> {
    let entries = if node.is_block_collection() { node.entries() } else { &[] };
    let start_of = |entry: &Entry| whole_offset(stand_ins, entry.indent.start());
    let mut outlines = Vec::with_capacity(entries.len());
    for (position, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.starts_line) {
        if let Ok(found) = stand_ins.binary_search_by_key(&entry.head.start(), |stand_in| stand_in.head) {
            outlines.extend(stand_ins[found].entries.iter().cloned());
            continue;
        }
        let end = entries.get(position + 1).map_or(node_end, start_of);
        let children = outline_entries(&entry.node, end, stand_ins);
        let mut without_outline = entry.node.entries().iter().filter(|child| children.is_empty() || !child.starts_line);
        outlines.push(Arc::new(Outline {
            key: entry.key.clone(),
            value: entry.node.value.clone(),
            len: end.saturating_sub(start_of(entry)),
            uses_anchors: uses_anchors(entry),
            is_self_contained: !uses_anchors(entry)
                && children.iter().all(|child| child.is_self_contained)
                && without_outline.all(is_self_contained),
            children,
        }));
    }
    outlines
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    /// The top-level entries of all documents, which run to the end of the text.
    Top,
    Nested,
}

/// The entries that one collection had in the earlier version.
struct OldEntries<'a> {
    texts: Texts<'a>,
    entries: PlacedOutlines<'a>,
    /// The shape of their first lines.
    shape: LineShape,
    /// The position of the entry that is expected to come next in the new text.
    expected: usize,
    /// The positions of the entries, by their first lines. It is built when the expected entry first fails to match.
    by_first_line: OnceCell<FxHashMap<&'a str, Vec<usize>>>,
}

/// The old entry that a new one corresponds to, by its position.
enum Counterpart {
    Unchanged(usize),
    Changed(usize),
    None,
}

impl<'a> OldEntries<'a> {
    fn new(texts: Texts<'a>, entries: PlacedOutlines<'a>) -> Self {
        let shape = entries.first().and_then(|first| LineShape::of(line_at(texts.old, first.start)));
        OldEntries { texts, entries, shape: shape.unwrap_or_default(), expected: 0, by_first_line: OnceCell::new() }
    }

    /// Finds the counterpart of the entry at `start` in the new text, whose first line is `line`.
    fn counterpart(&self, start: usize, line: &str) -> Counterpart {
        let is_unchanged = |position: usize| self.texts.is_unchanged(self.entries[position], start, self.shape);
        let has_expected = self.expected < self.entries.len();
        if has_expected && is_unchanged(self.expected) {
            return Counterpart::Unchanged(self.expected);
        }
        let by_first_line = self.by_first_line.get_or_init(|| {
            let mut positions = FxHashMap::<_, Vec<_>>::default();
            for (position, old) in self.entries.iter().enumerate() {
                positions.entry(line_at(self.texts.old, old.start)).or_default().push(position);
            }
            positions
        });
        let alike = by_first_line.get(line).map_or(&[][..], Vec::as_slice);
        let first_ahead = alike.partition_point(|&position| position < self.expected);
        for &position in alike[first_ahead.saturating_sub(CANDIDATES)..].iter().take(2 * CANDIDATES) {
            if is_unchanged(position) {
                return Counterpart::Unchanged(position);
            }
        }
        match alike.get(first_ahead).or(alike.last()) {
            Some(&position) => Counterpart::Changed(position),
            // An item whose first line changed is most likely the expected one.
            None if self.shape.is_item && has_expected => Counterpart::Changed(self.expected),
            None => Counterpart::None,
        }
    }
}

/// Copies the new text to `short_text`, with stand-ins for the entries whose values it can find without the parser.
struct Shortener<'a> {
    texts: Texts<'a>,
    /// The offset in the new text up to which it has got.
    at: usize,
    short_text: String,
    stand_ins: Vec<StandIn>,
}

impl<'a> Shortener<'a> {
    /// Goes through the lines of one collection, given the entries that it had in the earlier version.
    fn shorten_collection(&mut self, old_entries: PlacedOutlines<'a>, level: Level) {
        let mut old = OldEntries::new(self.texts, old_entries);
        // The index of the stand-in for the previous entry of this collection, if that entry has one.
        let mut open_run = None;
        while self.at < self.texts.new.len() {
            let line = line_at(self.texts.new, self.at);
            if LineShape::of(line) != Some(old.shape) {
                if level == Level::Nested && old.shape.is_ended_by(line) {
                    return;
                }
                self.copy(line);
                open_run = None;
                continue;
            }
            let counterpart = old.counterpart(self.at, line);
            let mut old_entry = None;
            if let Counterpart::Unchanged(position) | Counterpart::Changed(position) = counterpart {
                old_entry = Some(old.entries[position]);
                old.expected = position + 1;
            }
            let known = match counterpart {
                Counterpart::Unchanged(position) => Some(old.entries[position].entry.clone()),
                // The fast path reads no anchors, and an entry that had one is likely to have it still.
                _ if old_entry.is_some_and(|old| !old.entry.is_self_contained) => None,
                _ => fast_path::read_entry(self.texts, self.at, old.shape, old_entry).map(Arc::new),
            };
            if let Some(entry) = known {
                open_run = Some(self.replace(entry, old.shape.indent, open_run));
                continue;
            }
            // The parser has to read this entry, but some of its children may be unchanged.
            self.copy(line);
            open_run = None;
            if let Some(old_entry) = old_entry
                && !old_entry.entry.children.is_empty()
            {
                self.shorten_collection(old_entry.children(), Level::Nested);
            }
        }
    }

    fn copy(&mut self, line: &str) {
        self.short_text.push_str(line);
        self.at += line.len();
    }

    /// Skips an entry, and adds it to the stand-in `open_run` or else to a new one. Returns that stand-in's index.
    fn replace(&mut self, entry: Arc<Outline>, indent: usize, open_run: Option<usize>) -> usize {
        self.at += entry.len;
        if let Some(index) = open_run {
            self.stand_ins[index].entries.push(entry);
            self.stand_ins[index].whole_end = self.at;
            return index;
        }
        self.short_text.extend(std::iter::repeat_n(' ', indent));
        let head = self.short_text.len();
        self.short_text.push_str(if entry.key.is_some() { "_: ''\n" } else { "- ''\n" });
        let short_end = self.short_text.len();
        self.stand_ins.push(StandIn { head, entries: vec![entry], short_end, whole_end: self.at });
        self.stand_ins.len() - 1
    }
}
