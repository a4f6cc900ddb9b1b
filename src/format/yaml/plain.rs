//! Reads changed entries without the parser, where they are written as generators write them.
//!
//! Large histories are mostly CRDs and embedded dashboards: nested keys, unquoted text and literal blocks, without
//! comments. A value in any other form goes to the parser alone, and any other structure gives `None`.

use std::sync::Arc;

use super::outline::{LineShape, Outline, Placed, Texts, is_portable, line_at, placed};
use super::{build, kind_of};
use crate::format::MAX_DEPTH;
use crate::format::syntax::MERGE_KEY;
use crate::tree::{Key, Value};

/// How many old entries, from the expected one on, are looked at for a new one's earlier version.
const WINDOW: usize = 48;

/// A simple key, and what follows its colon.
fn split_key(text: &str) -> Option<(&str, &str)> {
    let length = text.bytes().take(200).position(|byte| !byte.is_ascii_alphanumeric() && !b"_-./".contains(&byte))?;
    let rest = text[length..].strip_prefix(':').filter(|rest| rest.starts_with([' ', '\n']))?;
    text.starts_with(|c: char| c.is_ascii_alphanumeric()).then_some((&text[..length], rest))
}

/// The entry whose head is in the line at `start`, in the column that `shape` gives.
pub fn entry(texts: Texts, start: usize, shape: LineShape, old: Option<Placed>) -> Option<Outline> {
    let line = line_at(texts.new, start);
    let (head, below) = (line.get(shape.indent..).filter(|_| shape.indent < MAX_DEPTH)?, start + line.len());
    let (key, rest) =
        if shape.is_item { (None, head.get(1..)?) } else { split_key(head).map(|(key, rest)| (Some(key), rest))? };
    let olds = || old.map(|(at, old)| placed(&old.children, at + old.len)).unwrap_or_default();
    let (value, children, end) = match rest.strip_prefix(' ') {
        None => {
            let inner = LineShape::of(&texts.new[below..])
                .filter(|_| rest == "\n" && !shape.is_ended_by(&texts.new[below..]))?;
            collection(texts, below, inner, &olds(), false)?
        }
        Some(rest) if shape.is_item && split_key(rest).is_some() => {
            collection(texts, start, LineShape { indent: shape.indent + 2, is_item: false }, &olds(), true)?
        }
        Some(rest) => {
            let body = &texts.new[below..];
            let simple = literal(rest, body, shape).or_else(|| unquoted(rest, body, shape));
            let (value, length) = simple
                .filter(|(_, length)| shape.is_ended_by(&body[*length..]))
                .or_else(|| parsed(head, body, shape))?;
            (value, Vec::new(), below + length)
        }
    };
    let key = key.map(|key| {
        old.and_then(|(_, old)| old.key.clone()).filter(|old| **old == *key).unwrap_or_else(|| Key::from(key))
    });
    shape.is_ended_by(&texts.new[end..]).then_some(Outline { key, value, len: end - start, portable: true, children })
}

/// Its value, its entries that start lines, and its end. With `is_compact`, its first entry stands beside a dash.
fn collection(
    texts: Texts,
    start: usize,
    shape: LineShape,
    olds: &[Placed],
    is_compact: bool,
) -> Option<(Value, Vec<Arc<Outline>>, usize)> {
    let (mut entries, mut at, mut next) = (Vec::with_capacity(olds.len() + 1), start, 0);
    while at == start || at < texts.new.len() && LineShape::of(&texts.new[at..]) == Some(shape) {
        let near = next..if is_compact && at == start { next } else { olds.len().min(next + WINDOW) };
        let unchanged = |&n: &usize| texts.is_unchanged(olds[n], at, shape);
        let twin = match split_key(texts.new.get(at + shape.indent..)?) {
            Some((key, _)) => near.clone().find(|&n| olds[n].1.key.as_deref() == Some(key)),
            None => near.clone().next(),
        };
        let whole = twin.filter(unchanged).or_else(|| near.skip(1).filter(|_| shape.is_item).find(unchanged));
        let entry = match whole {
            Some(n) => olds[n].1.clone(),
            None => Arc::new(entry(texts, at, shape, twin.map(|n| olds[n]))?),
        };
        (at, next) = (at + entry.len, whole.or(twin).map_or(next, |n| n + 1));
        entries.push(entry);
    }
    let value = if shape.is_item {
        Value::list(entries.iter().map(|entry| entry.value.clone()).collect(), None)
    } else {
        let pair =
            |entry: &Arc<Outline>| Some((entry.key.clone().filter(|key| **key != *MERGE_KEY)?, entry.value.clone()));
        let pairs = Vec::from_iter(entries.iter().map_while(pair));
        (pairs.len() == entries.len()).then(|| Value::map(pairs, None))?
    };
    entries.drain(..usize::from(is_compact));
    Some((value, entries, at))
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    memchr::memchr_iter(b'\n', text.as_bytes())
        .scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end]))
}

/// Looking at every byte lets the compiler look at many at once.
fn is_printable(text: &str) -> bool {
    text.bytes().fold(true, |so_far, byte| so_far & matches!(byte, b' '..=b'~' | b'\n'))
}

/// Each of these gives a value that starts with `rest`, and how much of the lines below it takes.
fn literal(rest: &str, body: &str, shape: LineShape) -> Option<(Value, usize)> {
    let keeps_end = ["|-\n", "|\n"].iter().position(|header| *header == rest)?;
    let indent =
        &body[..LineShape::of(body).filter(|first| first.indent > shape.indent && first.indent < body.len())?.indent];
    let (mut text, mut length) = (String::new(), 0);
    for line in lines(body) {
        let Some(content) = line.strip_prefix(indent).or(line.is_empty().then_some(line)) else { break };
        text.extend([content, "\n"]);
        length += line.len() + 1;
    }
    text.truncate(text.trim_end_matches('\n').len() + keeps_end);
    is_printable(&text).then(|| (Value::string(text), length))
}

fn unquoted(rest: &str, body: &str, shape: LineShape) -> Option<(Value, usize)> {
    let mut text =
        rest.strip_suffix('\n').filter(|text| text.starts_with(|c: char| c.is_ascii_alphanumeric()))?.to_owned();
    let mut length = 0;
    for line in lines(body) {
        let Some(LineShape { indent, .. }) = LineShape::of(line).filter(|own| own.indent > shape.indent) else { break };
        if indent == line.len() || text.ends_with(' ') {
            return None;
        }
        text.extend([" ", &line[indent..]]);
        length += line.len() + 1;
    }
    let is_whole = is_printable(&text) && !text.ends_with([' ', ':']) && !text.contains(": ") && !text.contains(" #");
    is_whole.then(|| (Value::scalar(kind_of(&text), text), length))
}

fn parsed(head: &str, body: &str, shape: LineShape) -> Option<(Value, usize)> {
    let is_inside = |line: &&str| line.bytes().take(shape.indent + 1).all(|byte| byte == b' ');
    let length = lines(body).take_while(is_inside).map(|line| line.len() + 1).sum();
    let tree = build::parse(&[&" ".repeat(shape.indent), head, &body[..length]].concat(), &[]).ok()?;
    let [document] = tree.root.entries() else { return None };
    let [entry] = document.node.entries() else { return None };
    is_portable(entry).then(|| (entry.node.value.clone(), length))
}
