//! Reads a new version of a file that differs from the earlier one within a single entry, as after a new image tag.
//!
//! Only that entry is read, and its value takes the place of the old one. So the time does not depend on the anchors
//! and comments in the rest of the file, which [`incremental`](super::incremental) has to leave to the parser.

use std::ops::Range;
use std::sync::Arc;

use super::outline::{LineShape, Outline, PlacedOutline, PlacedOutlines, Texts, TopEntry};
use crate::format::limits::MAX_DEPTH;
use crate::tree::{Step, Value};

/// A longer entry is not worth reading apart from its file.
const LONGEST_ENTRY: usize = 16 << 10;

/// Reads a text that must be exactly one entry of a block collection, given the entry's earlier version.
pub type EntryReader = fn(Texts, &Arc<Outline>) -> Option<Arc<Outline>>;

/// The documents and the top-level entries of a version.
pub struct Contents {
    pub documents: Vec<Value>,
    pub entries: Vec<TopEntry>,
}

/// An entry that holds the whole edit, with the step that leads to it from its collection.
struct EditedEntry<'a> {
    placed: PlacedOutline<'a>,
    /// Its position among the outlines of its collection.
    position: usize,
    step: Step,
}

/// The contents of the new text, or `None` if the edit may reach beyond one entry.
pub fn read(texts: Texts, old: &Contents, read_entry: EntryReader) -> Option<Contents> {
    let edit = changed_range(texts);
    let top = &old.entries[old.entries.partition_point(|entry| entry.start < edit.start).checked_sub(1)?];
    let first_of_document = old.entries.partition_point(|entry| entry.document < top.document);
    let in_document = old.entries[first_of_document..].iter().take_while(|entry| entry.document == top.document);
    let mut path = entries_around(&edit, &old.documents[top.document], in_document.map(TopEntry::placed).collect());

    // A line that was added or removed between two entries seems to be in one of them, but belongs to their parent.
    let mut outline = read_again(texts, &edit, path.last()?.placed, read_entry);
    if outline.is_none() {
        path.pop();
        outline = read_again(texts, &edit, path.last()?.placed, read_entry);
    }
    let mut outline = outline?;
    for (parent, child) in path.iter().zip(&path[1..]).rev() {
        outline = with_child(parent.placed.entry, child, outline);
    }

    let mut documents = old.documents.clone();
    let document = &mut documents[top.document];
    *document = document.with(std::slice::from_ref(&path[0].step), Some(outline.value.clone()));
    if document.depth() + 1 >= MAX_DEPTH {
        return None;
    }
    let mut entries = old.entries.clone();
    let position = first_of_document + path[0].position;
    entries[position].outline = outline;
    for later in &mut entries[position + 1..] {
        later.start = later.start + texts.new.len() - texts.old.len();
    }
    Some(Contents { documents, entries })
}

/// The bytes of the old text that are left once the start and the end that both texts share are taken away.
fn changed_range(texts: Texts) -> Range<usize> {
    // Whole chunks compare much faster than single bytes do.
    const CHUNK: usize = 256;
    let (old, new) = (texts.old.as_bytes(), texts.new.as_bytes());
    let mut start = CHUNK * count_equal(old.chunks_exact(CHUNK), new.chunks_exact(CHUNK));
    start += count_equal(old[start..].iter(), new[start..].iter());
    let (old, new) = (&old[start..], &new[start..]);
    let mut shared_end = CHUNK * count_equal(old.rchunks_exact(CHUNK), new.rchunks_exact(CHUNK));
    shared_end += count_equal(old.iter().rev().skip(shared_end), new.iter().rev().skip(shared_end));
    start..texts.old.len() - shared_end
}

/// How many elements the two sequences start with alike.
fn count_equal<T: PartialEq>(old: impl Iterator<Item = T>, new: impl Iterator<Item = T>) -> usize {
    old.zip(new).take_while(|(old, new)| old == new).count()
}

/// The entries that hold the edit, from the outermost on. It stops above any whose value may show in another place too,
/// or not at all: one that has an anchor, or a key that comes again.
fn entries_around<'a>(
    edit: &Range<usize>,
    mut collection: &'a Value,
    mut entries: PlacedOutlines<'a>,
) -> Vec<EditedEntry<'a>> {
    let holds_edit = |placed: &PlacedOutline| placed.start < edit.start && edit.end <= placed.start + placed.entry.len;
    let mut path = Vec::new();
    while let Some(position) = entries.iter().position(holds_edit) {
        let (placed, later) = (entries[position], &entries[position + 1..]);
        let step = match &placed.entry.key {
            _ if placed.entry.uses_anchors => break,
            Some(key) if later.iter().any(|other| other.entry.key.as_ref() == Some(key)) => break,
            Some(key) => Step::Key(key.clone()),
            // The first item has no outline if it stands beside its parent's dash, so items are counted from the end.
            None => Step::Index(collection.items().len().saturating_sub(later.len() + 1)),
        };
        path.push(EditedEntry { placed, position, step });
        (collection, entries) = (&placed.entry.value, placed.children());
    }
    path
}

/// Reads the new version of an entry, if that is still one entry with the same head, and uses no anchors.
fn read_again(texts: Texts, edit: &Range<usize>, old: PlacedOutline, read_entry: EntryReader) -> Option<Arc<Outline>> {
    let old_end = old.start + old.entry.len;
    let new_end = old_end + texts.new.len() - texts.old.len();
    let own = Texts { old: texts.old.get(old.start..old_end)?, new: texts.new.get(old.start..new_end)? };
    if !old.entry.is_self_contained || own.new.len() > LONGEST_ENTRY || !own.new.ends_with('\n') {
        return None;
    }
    let shape = LineShape::of(own.old)?;
    let starts_alike = edit.start > old.start + shape.indent && LineShape::of(own.new) == Some(shape);
    let ends_early = own.new.split_inclusive('\n').skip(1).any(|line| shape.is_ended_by(line));
    if !starts_alike || ends_early || !shape.is_ended_by(&texts.new[new_end..]) {
        return None;
    }
    read_entry(own, old.entry).filter(|new| new.is_self_contained && new.key == old.entry.key)
}

/// The outline of an entry, with a new version of one of its children.
fn with_child(parent: &Outline, child: &EditedEntry, new_child: Arc<Outline>) -> Arc<Outline> {
    let value = parent.value.with(std::slice::from_ref(&child.step), Some(new_child.value.clone()));
    let len = parent.len + new_child.len - child.placed.entry.len;
    let mut children = parent.children.clone();
    children[child.position] = new_child;
    Arc::new(Outline { key: parent.key.clone(), value, len, children, ..*parent })
}

#[cfg(test)]
mod tests {
    use super::super::{incremental, tree_builder};

    const TEXT: &str = "\
---
# Top.
name: &name web
base: &base
  tag: 1
  ports:
  - 80
  - - 1
    - 2
app:
  <<: *base
  tag: 2  # Ours.

  list:
    - first:
        deep: a
      second: *name
      third: b
    - |+
      text

  twice: 1
  twice: 2
  tagged: !Thing
    key: 'c'
merged:
  <<:
    inner: 1
  own: [1,
    2]
...
--- &root
- one
- two: 2
  three: 3
# End.
";

    /// Reads `second` after `first`, and then `first` again, which shows whether the outlines were kept right.
    fn assert_reads_like_the_parser(first: &str, second: &str) {
        let mut earlier = None;
        for text in [first, second, &second.replace("three: 3", "three: 4"), second, first] {
            let expected = tree_builder::parse(text, &[]).ok().map(|tree| format!("{:?}", tree.root.value.items()));
            let memory =
                earlier.as_ref().and_then(|earlier: &crate::format::ParsedVersion| earlier.memory.downcast_ref());
            let version = incremental::read_version(text.to_owned(), memory).ok();
            assert_eq!(version.as_ref().map(|version| format!("{:?}", version.documents)), expected, "{text}");
            earlier = version.or(earlier);
        }
    }

    #[test]
    fn any_small_edit_reads_as_the_parser_reads_the_whole_text() {
        let insertions =
            ["x", " ", "\n", "#", "'", "&name ", "*base", "- ", "\n...", "\n---", "\n  new: 1", "\n    - |"];
        for offset in 0..TEXT.len() - 1 {
            let (before, after) = TEXT.split_at(offset);
            assert_reads_like_the_parser(TEXT, &[before, &after[1..]].concat());
            for insertion in insertions {
                assert_reads_like_the_parser(TEXT, &[before, insertion, after].concat());
            }
        }
    }

    #[test]
    fn an_anchor_does_not_reach_into_the_next_document() {
        assert!(tree_builder::parse("--- &root\na: 1\n---\nb: *root\n", &[]).is_err());
    }
}
