//! Finds what a text has in common with a similar one that is already parsed, such as another version of its file.

use std::cell::OnceCell;

use xxhash_rust::xxh3::xxh3_64;

use super::span::Span;
use super::syntax::{DuplicateKey, Entry, Node};

/// How many bytes, from its head on, tell an entry from others that have the same head.
const OPENING_BYTES: usize = 200;

/// A parsed text, from which a parser may take the parts that its own text has too.
pub struct SimilarText<'a> {
    pub(super) text: &'a str,
    pub(super) root: &'a Node,
    /// The offsets of its repeated keys, sorted.
    duplicates: Vec<usize>,
}

impl<'a> SimilarText<'a> {
    pub(super) fn new(text: &'a str, root: &'a Node, duplicates: &[DuplicateKey]) -> Self {
        let mut duplicates: Vec<usize> = duplicates.iter().map(|duplicate| duplicate.offset).collect();
        duplicates.sort_unstable();
        SimilarText { text, root, duplicates }
    }

    /// Whether `new` starts with the bytes that this text has in `span`. A part in which a key repeats does not count,
    /// because the parser has to list that key.
    pub(super) fn is_repeated_by(&self, span: Span, new: &[u8]) -> bool {
        let next_duplicate = self.duplicates.get(self.duplicates.partition_point(|&offset| offset < span.start()));
        next_duplicate.is_none_or(|&offset| offset >= span.end())
            && self.text.as_bytes().get(span.start()..span.end()).is_some_and(|old| new.starts_with(old))
    }
}

/// Guesses which of some old entries each new entry is a version of. A wrong guess only means that less is shared.
pub struct EntryFinder<'a> {
    text: &'a str,
    entries: Vec<&'a Entry>,
    /// The position of the entry that is expected to come next.
    expected: usize,
    /// The indexes are built when the expected entry first fails to match.
    by_head: OnceCell<TextIndex>,
    by_opening: OnceCell<TextIndex>,
}

impl<'a> EntryFinder<'a> {
    /// The `entries` are those of the similar `text`.
    pub fn new(text: &'a str, entries: Vec<&'a Entry>) -> Self {
        EntryFinder { text, entries, expected: 0, by_head: OnceCell::new(), by_opening: OnceCell::new() }
    }

    /// The entry at a position.
    pub fn entry(&self, position: usize) -> Option<&'a Entry> {
        self.entries.get(position).copied()
    }

    /// Goes on from the entry after the one at `position`.
    pub fn pass(&mut self, position: usize) {
        self.expected = position + 1;
    }

    /// Finds and passes the counterpart of the entry that starts the text `new`, and whose head is `head`.
    pub fn find(&mut self, new: &[u8], head: &str) -> Option<usize> {
        let position = self.guess(opening(new), head)?;
        self.pass(position);
        Some(position)
    }

    fn guess(&self, new_opening: &[u8], head: &str) -> Option<usize> {
        let opening_of = |entry: &&Entry| opening(self.text.as_bytes().get(entry.head.start()..).unwrap_or(&[]));
        if self.entries.get(self.expected).is_some_and(|entry| opening_of(entry) == new_opening) {
            return Some(self.expected);
        }
        let heads = || TextIndex::of(self.entries.iter().map(|entry| entry.head.of(self.text).as_bytes()));
        let with_head = self.by_head.get_or_init(heads).matches(head.as_bytes());
        if with_head.len() > 1 {
            let by_opening = self.by_opening.get_or_init(|| TextIndex::of(self.entries.iter().map(opening_of)));
            if let [only] = by_opening.matches(new_opening) {
                return Some(only.position);
            }
        }
        let first_ahead = with_head.partition_point(|found| found.position < self.expected);
        with_head.get(first_ahead).or(with_head.last()).map(|found| found.position)
    }
}

fn opening(text: &[u8]) -> &[u8] {
    &text[..text.len().min(OPENING_BYTES)]
}

/// The positions of some texts, sorted by the hashes of those texts.
struct TextIndex(Vec<IndexedText>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct IndexedText {
    hash: u64,
    position: usize,
}

impl TextIndex {
    fn of<'t>(texts: impl Iterator<Item = &'t [u8]>) -> TextIndex {
        let mut all: Vec<_> =
            texts.enumerate().map(|(position, text)| IndexedText { hash: xxh3_64(text), position }).collect();
        all.sort_unstable();
        TextIndex(all)
    }

    /// Those that have the hash of `text`, in order.
    fn matches(&self, text: &[u8]) -> &[IndexedText] {
        let hash = xxh3_64(text);
        let from_first = &self.0[self.0.partition_point(|own| own.hash < hash)..];
        &from_first[..from_first.partition_point(|own| own.hash == hash)]
    }
}
