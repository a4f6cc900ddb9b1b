//! Reads changed entries without the parser, where they are written as generators write them.
//!
//! Large histories are mostly CRDs and embedded dashboards: nested keys, text without escapes and literal blocks,
//! without comments. A value in any other form is given to the parser by itself. For any other structure, the functions here
//! return `None`, and the caller leaves the entry to the parser.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::outline::{LineShape, Outline, PlacedOutline, Texts, is_self_contained, line_at};
use super::scalar::kind_of;
use super::tree_builder;
use crate::format::limits::MAX_DEPTH;
use crate::format::recent::RecentScalars;
use crate::format::syntax::MERGE_KEY;
use crate::tree::{Key, Value};

/// How many old entries, from the expected one on, are searched for a new entry's earlier version.
const SEARCH_WINDOW: usize = 48;
/// The length from which a key is left to the parser.
const MAX_KEY_LENGTH: usize = 200;

thread_local! {
    /// The versions that a thread reads have mostly the same keys, and the same short values such as `string`.
    static RECENT: RefCell<RecentScalars> = RefCell::new(RecentScalars::for_many_texts());
}

/// The lines of a scalar without their indentation. Most have few, and those need no allocation.
type LineContents<'a> = SmallVec<[&'a str; 16]>;

/// The value of an entry, with the outlines of its children and the offset at which it ends.
struct EntryValue {
    value: Value,
    children: Vec<Arc<Outline>>,
    end: usize,
}

/// A value that starts on its head's line, with the number of bytes that it takes of the lines below.
struct ValueBesideHead {
    value: Value,
    length_below: usize,
}

/// Where the first entry of a collection is.
#[derive(Clone, Copy, PartialEq)]
enum FirstEntry {
    StartsLine,
    /// As in `- name: web`.
    BesideDash,
}

/// Reads the entry in the line at `start`, whose head is in the column that `shape` gives.
///
/// `old` is the entry's earlier version, whose unchanged children are reused.
pub fn read_entry(texts: Texts, start: usize, shape: LineShape, old: Option<PlacedOutline>) -> Option<Outline> {
    if shape.indent >= MAX_DEPTH {
        return None;
    }
    let line = line_at(texts.new, start);
    let content = line.get(shape.indent..)?;
    let (key, after_head) = if shape.is_item {
        (None, content.get(1..)?)
    } else {
        let (key, after_colon) = split_key(content)?;
        (Some(key), after_colon)
    };
    let below_start = start + line.len();
    let below = &texts.new[below_start..];
    let old_children = || old.map(PlacedOutline::children).unwrap_or_default();

    let EntryValue { value, children, end } = match after_head.strip_prefix(' ') {
        None if after_head != "\n" || shape.is_ended_by(below) => return None,
        None => read_collection(texts, below_start, LineShape::of(below)?, &old_children(), FirstEntry::StartsLine)?,
        Some(beside) if shape.is_item && split_key(beside).is_some() => {
            let inner_shape = LineShape { indent: shape.indent + 2, is_item: false };
            read_collection(texts, start, inner_shape, &old_children(), FirstEntry::BesideDash)?
        }
        Some(beside) => {
            let simple =
                read_literal_block(beside, below, shape).or_else(|| read_value_without_children(beside, below, shape));
            let read = match simple {
                Some(read) if shape.is_ended_by(&below[read.length_below..]) => read,
                _ => read_with_parser(content, below, shape)?,
            };
            EntryValue { value: read.value, children: Vec::new(), end: below_start + read.length_below }
        }
    };
    if !shape.is_ended_by(&texts.new[end..]) {
        return None;
    }
    Some(Outline {
        key: key.map(|key| shared_key(key, old)),
        value,
        len: end - start,
        uses_anchors: false,
        is_self_contained: true,
        children,
    })
}

/// Splits off a key that needs no quotes. Returns it with the text after its colon.
fn split_key(text: &str) -> Option<(&str, &str)> {
    let is_in_key = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte);
    let length = text.bytes().take(MAX_KEY_LENGTH).position(|byte| !is_in_key(byte))?;
    let after_colon = text[length..].strip_prefix(':')?;
    let is_key = after_colon.starts_with([' ', '\n']) && text.starts_with(|c: char| c.is_ascii_alphanumeric());
    is_key.then_some((&text[..length], after_colon))
}

/// The old entry's key if it is the same, which saves an allocation.
fn shared_key(key: &str, old: Option<PlacedOutline>) -> Key {
    match old.and_then(|old| old.entry.key.as_ref()) {
        Some(old_key) if **old_key == *key => old_key.clone(),
        _ => RECENT.with_borrow_mut(|recent| recent.key(key)),
    }
}

/// Reads the map or the list at `start`, whose entries have this shape.
fn read_collection(
    texts: Texts,
    start: usize,
    shape: LineShape,
    old_entries: &[PlacedOutline],
    first_entry: FirstEntry,
) -> Option<EntryValue> {
    let mut entries = Vec::with_capacity(old_entries.len() + 1);
    let (mut at, mut expected) = (start, 0);
    while at == start || at < texts.new.len() && LineShape::of(&texts.new[at..]) == Some(shape) {
        // An entry beside a dash does not start a line, and so has no outline among the old entries.
        let is_beside_dash = first_entry == FirstEntry::BesideDash && at == start;
        let window = expected..if is_beside_dash { expected } else { old_entries.len().min(expected + SEARCH_WINDOW) };
        let likely = likely_counterpart(texts.new.get(at + shape.indent..)?, old_entries, window.clone());
        let is_unchanged = |position: &usize| texts.is_unchanged(old_entries[*position], at, shape);
        let mut unchanged = likely.filter(is_unchanged);
        if unchanged.is_none() && shape.is_item {
            unchanged = window.skip(1).find(is_unchanged);
        }
        let entry = match unchanged {
            Some(position) => old_entries[position].entry.clone(),
            None => Arc::new(read_entry(texts, at, shape, likely.map(|position| old_entries[position]))?),
        };
        if let Some(position) = unchanged.or(likely) {
            expected = position + 1;
        }
        at += entry.len;
        entries.push(entry);
    }
    let value = value_of_entries(&entries, shape)?;
    if first_entry == FirstEntry::BesideDash {
        entries.remove(0);
    }
    Some(EntryValue { value, children: entries, end: at })
}

/// The position of the old entry in `window` that has the key with which `text` starts. For an item, it is the first.
fn likely_counterpart(text: &str, old_entries: &[PlacedOutline], mut window: Range<usize>) -> Option<usize> {
    match split_key(text) {
        Some((key, _)) => window.find(|&position| old_entries[position].entry.key.as_deref() == Some(key)),
        None => window.next(),
    }
}

/// The list or the map of these entries. A map with a merge key or a repeated key is left to the parser.
fn value_of_entries(entries: &[Arc<Outline>], shape: LineShape) -> Option<Value> {
    if shape.is_item {
        return Some(Value::list(entries.iter().map(|entry| entry.value.clone()).collect(), None));
    }
    let mut pairs = Vec::with_capacity(entries.len());
    for entry in entries {
        let key = entry.key.clone().filter(|key| **key != *MERGE_KEY)?;
        pairs.push((key, entry.value.clone()));
    }
    Some(Value::map(pairs, None)).filter(|map| map.entries().len() == entries.len())
}

/// The lines of a text, without their line feeds. Unlike [`str::lines`], it keeps carriage returns.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text.as_bytes()).map(move |line_feed| {
        let line = &text[start..line_feed];
        start = line_feed + 1;
        line
    })
}

/// Whether the text has only printable ASCII and line feeds. It never stops early, so that it can be vectorized.
fn is_printable(text: &str) -> bool {
    text.bytes().fold(true, |so_far, byte| so_far & matches!(byte, b' '..=b'~' | b'\n'))
}

/// Whether the text has `: ` or ` #`. Like [`is_printable`], it never stops early.
fn has_colon_or_comment(text: &str) -> bool {
    let bytes = text.as_bytes();
    let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or_default());
    pairs.fold(false, |so_far, (&one, &next)| so_far | (one == b':') & (next == b' ') | (one == b' ') & (next == b'#'))
}

/// Reads a block scalar whose header, which is `beside` the head, is `|` or `|-`.
fn read_literal_block(beside: &str, below: &str, shape: LineShape) -> Option<ValueBesideHead> {
    let final_line_feeds = match beside {
        "|-\n" => 0,
        "|\n" => 1,
        _ => return None,
    };
    let first_line = LineShape::of(below)?;
    if first_line.indent <= shape.indent || first_line.indent >= below.len() {
        return None;
    }
    let indent = &below[..first_line.indent];
    let (mut contents, mut length_below) = (LineContents::new(), 0);
    for line in lines(below) {
        let Some(content) = line.strip_prefix(indent).or(line.is_empty().then_some(line)) else { break };
        contents.push(content);
        length_below += line.len() + 1;
    }
    // With this, the last line gets its line feed too.
    contents.push("");
    let mut text = contents.join("\n");
    text.truncate(text.trim_end_matches('\n').len() + final_line_feeds);
    is_printable(&text).then(|| ValueBesideHead { value: Value::string(text), length_below })
}

/// Reads a scalar with or without quotes, which may be folded over the lines below, or an empty map or list.
fn read_value_without_children(beside: &str, below: &str, shape: LineShape) -> Option<ValueBesideHead> {
    let (text, length_below) = unfold(beside, below, shape)?;
    let between = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote);
    let value = match text.as_bytes() {
        _ if !is_printable(&text) => return None,
        b"{}" => Value::map(Vec::new(), None),
        b"[]" => Value::list(Vec::new(), None),
        [b'"', ..] => Value::string(between('"').filter(|inner| !inner.contains(['"', '\\']))?),
        [b'\'', ..] => {
            let inner = between('\'').filter(|inner| inner.split("''").all(|part| !part.contains('\'')))?;
            Value::string(inner.replace("''", "'"))
        }
        [.., b' ' | b':'] => return None,
        [first, ..] if first.is_ascii_alphanumeric() && !has_colon_or_comment(&text) => match text {
            Cow::Borrowed(line) => RECENT.with_borrow_mut(|recent| recent.scalar(kind_of(line), line)),
            Cow::Owned(joined) => Value::scalar(kind_of(&joined), joined),
        },
        _ => return None,
    };
    Some(ValueBesideHead { value, length_below })
}

/// Joins the rest of a head's line and the lines that are nested below it. It also gives the length of those.
fn unfold<'a>(beside: &'a str, below: &str, shape: LineShape) -> Option<(Cow<'a, str>, usize)> {
    let first_line = beside.strip_suffix('\n')?;
    if shape.is_ended_by(below) {
        return Some((first_line.into(), 0));
    }
    let (mut contents, mut length_below) = (LineContents::from_slice(&[first_line]), 0);
    for line in lines(below) {
        let Some(LineShape { indent, .. }) = LineShape::of(line).filter(|own| own.indent > shape.indent) else { break };
        if indent == line.len() || contents.last()?.ends_with(' ') {
            return None;
        }
        contents.push(&line[indent..]);
        length_below += line.len() + 1;
    }
    Some((contents.join(" ").into(), length_below))
}

/// Has the parser read one entry by itself. `first_line` is the entry's line, without its indentation.
fn read_with_parser(first_line: &str, below: &str, shape: LineShape) -> Option<ValueBesideHead> {
    let is_nested = |line: &&str| line.bytes().take(shape.indent + 1).all(|byte| byte == b' ');
    let length_below = lines(below).take_while(is_nested).map(|line| line.len() + 1).sum();
    let text = [&" ".repeat(shape.indent), first_line, &below[..length_below]].concat();
    let tree = tree_builder::parse(&text, &[]).ok()?;
    let [document] = tree.root.entries() else { return None };
    let [entry] = document.node.entries() else { return None };
    (is_self_contained(entry) && tree.duplicates.is_empty())
        .then(|| ValueBesideHead { value: entry.node.value.clone(), length_below })
}

#[cfg(test)]
mod tests {
    use super::super::{incremental, tree_builder};

    const TEXT: &str = "\
spec:
  single: 'it''s
    folded'
  double: \"a: b
    c\"
  plain: one
    two
  items:
  - a: {}
    b: []
    bb: ''
  - |-
    text

    more
  last: \"\"
specs: 1
";

    #[test]
    fn any_small_edit_gives_the_parsers_data_unless_the_parser_has_more_to_say() {
        assert!(incremental::read_data(TEXT).is_some());
        for offset in 0..TEXT.len() - 1 {
            let (before, after) = TEXT.split_at(offset);
            let insertions = ["x", " ", "\t", "\n", "\n      ", "#", " #", ":", "'", "\"", "\\", "- ", "é"];
            let edited = insertions.map(|insertion| [before, insertion, after].concat());
            for text in edited.into_iter().chain([[before, &after[1..]].concat()]) {
                let tree = tree_builder::parse(&text, &[]).ok().filter(|tree| tree.duplicates.is_empty());
                let expected = tree.map(|tree| tree.root.value.items().to_vec());
                assert_eq!(incremental::read_data(&text), expected, "{text}");
            }
        }
    }
}
