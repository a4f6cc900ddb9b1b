//! Finds the runs of entries that a text shares with a similar one, so that the parser need not read them again.
//!
//! The parser gets a shortened text, with one line in the place of each run. As in `incremental`, the search may guess
//! freely, because the parser checks it: unless each such line comes out as an entry of a block collection at the
//! run's own depth, the whole text is parsed. Unlike `incremental`, this gives the whole tree with its spans.

use super::outline::{LineShape, is_self_contained, line_at};
use super::tree_builder::{self, has_independent_parts};
use crate::format::cursor::{Cursor, hash_comment};
use crate::format::encoding::BOM;
use crate::format::errors::SyntaxError;
use crate::format::similar::{EntryFinder, SimilarText};
use crate::format::span::Span;
use crate::format::syntax::{Entry, Node, SyntaxTree};

/// Where an entry ends depends on the lines up to the next token, and on this many bytes of it, which tell a dash.
const BYTES_OF_NEXT_TOKEN: usize = 2;

/// Neighbouring entries of a block collection in the similar text, which the new text has too.
pub struct SharedRun<'a> {
    /// They are at least one. What is above the first is no part of the run.
    pub entries: Vec<&'a Entry>,
    /// How many collections are around them.
    pub depth: usize,
    /// How many bytes further on they are in the new text.
    pub distance: isize,
    /// The offset of the first one's head in the new text.
    pub head: usize,
    /// Where they end in the new text.
    pub end: usize,
    /// Where their line ends in the shortened text.
    pub short_end: usize,
}

/// Gives the tree or the error that parsing the whole text would.
pub fn parse_beside(text: &str, similar: &SimilarText) -> Result<SyntaxTree, SyntaxError> {
    if has_independent_parts(text) && has_independent_parts(similar.text) {
        let mut search = RunSearch { similar, text, at: 0, copied: 0, short_text: String::new(), runs: Vec::new() };
        search.visit_collection(similar.root.entries().iter().flat_map(|it| block_entries(&it.node)).collect(), 1);
        search.short_text.push_str(&text[search.copied..]);
        match tree_builder::parse_with_shared_runs(text, &search.short_text, &search.runs) {
            Ok(tree) => return Ok(tree),
            Err(_) => tracing::debug!(bytes = text.len(), "parsing a whole text, because its shortened one does not"),
        }
    }
    tree_builder::parse(text, &[])
}

fn block_entries(node: &Node) -> &[Entry] {
    if node.is_block_collection() { node.entries() } else { &[] }
}

/// The head of the entry that starts this line, which has no indentation, if that is a dash or an ordinary key.
fn head_of(line: &str, shape: LineShape) -> &str {
    if shape.is_item {
        return "-";
    }
    let ends_key = |colon: &usize| line[colon + 1..].starts_with([' ', '\r', '\n']);
    memchr::memchr_iter(b':', line.as_bytes()).find(ends_key).map_or(line, |colon| &line[..=colon])
}

struct RunSearch<'a> {
    similar: &'a SimilarText<'a>,
    text: &'a str,
    /// The start of the line of the new text that is to be looked at next.
    at: usize,
    /// The offset in the new text up to which `short_text` stands for it.
    copied: usize,
    short_text: String,
    runs: Vec<SharedRun<'a>>,
}

impl<'a> RunSearch<'a> {
    /// Goes through the lines of one collection, given the entries that it has in the similar text. At depth 1, those
    /// are the entries of all documents, and it goes on to the end of the text.
    fn visit_collection(&mut self, mut old_entries: Vec<&'a Entry>, depth: usize) {
        // The line of an entry beside a dash has been passed, but the lines of its value have not.
        if let Some(beside_dash) = old_entries.first().filter(|first| !first.starts_line) {
            self.visit_value(beside_dash, depth);
        }
        old_entries.retain(|entry| entry.starts_line);
        let Some(first) = old_entries.first() else { return };
        let shape = LineShape { indent: first.indent.of(self.similar.text).len(), is_item: first.key.is_none() };
        let mut finder = EntryFinder::new(self.similar.text, old_entries);
        while self.at < self.text.len() {
            let line = line_at(self.text, self.at);
            if LineShape::of(line) != Some(shape) {
                if depth > 1 && shape.is_ended_by(line) {
                    return;
                }
                self.at += line.len();
                continue;
            }
            let from_head = &self.text.as_bytes()[self.at + shape.indent..];
            let position = finder.find(from_head, head_of(&line[shape.indent..], shape));
            if position.is_some_and(|position| self.take_run(&mut finder, position, depth)) {
                continue;
            }
            self.at += line.len();
            if let Some(changed) = position.and_then(|position| finder.entry(position)) {
                self.visit_value(changed, depth);
            }
        }
    }

    fn visit_value(&mut self, old: &'a Entry, depth: usize) {
        self.visit_collection(block_entries(&old.node).iter().collect(), depth + 1);
    }

    /// Takes the old entries from the position `first` on, for as long as the new text has them. It tells whether it
    /// took any.
    fn take_run(&mut self, finder: &mut EntryFinder<'a>, first: usize, depth: usize) -> bool {
        let Some(first_entry) = finder.entry(first) else { return false };
        let distance = self.at as isize - first_entry.indent.start() as isize;
        let mut entries: Vec<&Entry> = Vec::new();
        while let Some(entry) = finder.entry(first + entries.len())
            && entries.last().is_none_or(|last| last.comment_below.end() == entry.gap.start())
            && self.is_unchanged(entry, finder.entry(first + entries.len() + 1), distance)
        {
            entries.push(entry);
        }
        let Some(last) = entries.last() else { return false };
        finder.pass(first + entries.len() - 1);

        let (head, end) = (first_entry.head.shifted(distance).start(), last.comment_below.shifted(distance).end());
        self.short_text.push_str(&self.text[self.copied..head]);
        self.short_text.push_str(if first_entry.key.is_some() { "_: ''\n" } else { "- ''\n" });
        (self.at, self.copied) = (end, end);
        self.runs.push(SharedRun { entries, depth, distance, head, end, short_end: self.short_text.len() });
        true
    }

    /// Whether the new text has all the bytes that decide how an old entry is read, `distance` bytes further on.
    fn is_unchanged(&self, entry: &Entry, following: Option<&Entry>, distance: isize) -> bool {
        let (old, end) = (self.similar.text, entry.comment_below.end());
        // The parser skips a byte order mark in some places only.
        let starts_with_bom = entry.head.of(old).starts_with(BOM);
        if starts_with_bom || !is_self_contained(entry) || !Span::new(0, end).of(old).ends_with('\n') {
            return false;
        }
        let next_token = match following {
            Some(sibling) if sibling.gap.start() == end => sibling.head.start(),
            _ => {
                let mut cursor = Cursor::new(old, hash_comment);
                cursor.at = end;
                cursor.next_token()
            }
        };
        let deciding = Span::new(entry.indent.start(), old.len().min(next_token + BYTES_OF_NEXT_TOKEN));
        let in_new = deciding.shifted(distance);
        let ends_alike = next_token < old.len() || in_new.end() == self.text.len();
        ends_alike && self.similar.is_repeated_by(deciding, self.text.as_bytes().get(in_new.start()..).unwrap_or(&[]))
    }
}
