//! Reads a new version of a file without parsing the entries whose bytes are unchanged.
//!
//! Each run of unchanged block entries is replaced by a one-line stand-in, and the parser reads what is left. The
//! matching may guess freely, because the parser checks it: unless every stand-in comes out as an entry of a block
//! collection, the whole text is parsed.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::build;
use crate::format::{Entry, Form, Node, Revision, SyntaxError};
use crate::tree::{Key, Kind, Value};

/// A block entry that starts a line. It runs from that line to its next sibling's.
pub struct Outline {
    pub key: Option<Key>,
    pub value: Value,
    len: usize,
    /// It has no anchor or alias, so its bytes alone decide its value.
    portable: bool,
    /// They fill the end of this entry, one after another.
    children: Vec<Arc<Outline>>,
}

/// A run of old entries, and its stand-in.
pub struct Graft {
    /// Where the stand-in's head is in the shortened text.
    pub head: usize,
    pub entries: Vec<Arc<Outline>>,
    /// Where the stand-in ends in the shortened text, and where the run ends in the whole one.
    ends: (usize, usize),
}

pub struct Memory {
    text: String,
    /// The top-level entries of every document, with their offsets.
    entries: Vec<(usize, Arc<Outline>)>,
}

pub fn revise(text: String, earlier: Option<&Memory>) -> Result<Revision, SyntaxError> {
    let shortened = earlier.and_then(|earlier| {
        let mut short = Shortener { old: &earlier.text, new: &text, at: 0, out: String::new(), grafts: Vec::new() };
        short.level(&earlier.entries.iter().map(|(at, entry)| (*at, entry)).collect::<Vec<_>>(), true);
        Some((build::parse(&short.out, &short.grafts).ok()?, short.grafts))
    });
    let (tree, grafts) = match shortened {
        Some(found) => found,
        None => (build::parse(&text, &[])?, Vec::new()),
    };
    let mut entries = Vec::new();
    for document in tree.root.entries() {
        let end = whole_offset(&grafts, document.node.span.end);
        let children = outline(&document.node, end, &grafts);
        entries.extend(with_offsets(&children, end).into_iter().map(|(at, child)| (at, child.clone())));
    }
    Ok(Revision { documents: tree.root.value.items().to_vec(), memory: Box::new(Memory { text, entries }) })
}

fn whole_offset(grafts: &[Graft], offset: usize) -> usize {
    let before = grafts.partition_point(|graft| graft.ends.0 <= offset);
    before.checked_sub(1).map_or(offset, |last| offset - grafts[last].ends.0 + grafts[last].ends.1)
}

fn with_offsets(children: &[Arc<Outline>], end: usize) -> Vec<(usize, &Arc<Outline>)> {
    let mut at = end.saturating_sub(children.iter().map(|child| child.len).sum());
    let place = |child: &Arc<Outline>| {
        at += child.len;
        at - child.len
    };
    children.iter().map(place).zip(children).collect()
}

/// The outlines of a node's entries, the last of which runs to `end` in the whole text.
fn outline(node: &Node, end: usize, grafts: &[Graft]) -> Vec<Arc<Outline>> {
    let entries = if node.is_block_collection() { node.entries() } else { &[] };
    let start = |entry: &Entry| whole_offset(grafts, entry.indent.start);
    let mut outlines = Vec::with_capacity(entries.len());
    for (position, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.starts_line) {
        if let Ok(found) = grafts.binary_search_by_key(&entry.head.start, |graft| graft.head) {
            outlines.extend(grafts[found].entries.iter().cloned());
            continue;
        }
        let end = entries.get(position + 1).map_or(end, start);
        let children = outline(&entry.node, end, grafts);
        let mut unlisted = entry.node.entries().iter().filter(|child| children.is_empty() || !child.starts_line);
        let portable = is_own(entry) && children.iter().all(|child| child.portable) && unlisted.all(is_portable);
        let (key, value) = (entry.key.clone(), entry.node.value.clone());
        outlines.push(Arc::new(Outline { key, value, len: end.saturating_sub(start(entry)), portable, children }));
    }
    outlines
}

/// Whether the entry itself, its children aside, has no anchor or alias.
fn is_own(entry: &Entry) -> bool {
    entry.node.anchor.is_none() && !matches!(entry.node.form, Form::Alias(_)) && !entry.odd_key
}

fn is_portable(entry: &Entry) -> bool {
    is_own(entry) && entry.node.entries().iter().all(is_portable)
}

fn line_at(text: &str, at: usize) -> &str {
    let rest = text.get(at..).unwrap_or("");
    &rest[..memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |found| found + 1)]
}

/// A line's indentation and whether it starts a list item; `None` for a line without content.
fn shape(line: &str) -> Option<(usize, bool)> {
    let content = &line[line.bytes().take_while(|&byte| byte == b' ').count()..];
    let is_item = content.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_whitespace));
    (!content.starts_with(['#', '\n', '\r', '\t'])).then_some((line.len() - content.len(), is_item))
}

struct Shortener<'a> {
    old: &'a str,
    new: &'a str,
    at: usize,
    out: String,
    grafts: Vec<Graft>,
}

/// How many old entries with the same first line are tried for a whole match.
const CANDIDATES: usize = 8;

impl Shortener<'_> {
    /// Goes through the lines of one collection, whose entries were `olds`. The top level runs to the end.
    fn level(&mut self, olds: &[(usize, &Arc<Outline>)], top: bool) {
        let own = olds.first().and_then(|(at, _)| shape(line_at(self.old, *at))).unwrap_or((0, false));
        let mut by_line: Option<FxHashMap<&str, Vec<usize>>> = None;
        let (mut next, mut in_run) = (0, false);
        while self.at < self.new.len() {
            let line = line_at(self.new, self.at);
            let mut changed = None;
            match shape(line) {
                Some((indent, is_item)) if !top && (indent < own.0 || indent == own.0 && own.1 && !is_item) => return,
                Some(found) if found == own => {
                    let mut whole = olds.get(next).filter(|old| self.is_unchanged(old, found)).map(|_| next);
                    if whole.is_none() {
                        let by_line = by_line.get_or_insert_with(|| {
                            let mut index = FxHashMap::<_, Vec<_>>::default();
                            olds.iter()
                                .enumerate()
                                .for_each(|(n, (at, _))| index.entry(line_at(self.old, *at)).or_default().push(n));
                            index
                        });
                        let alike = by_line.get(line).map_or(&[][..], Vec::as_slice);
                        let ahead = alike.partition_point(|&n| n < next);
                        let mut near =
                            alike[ahead.saturating_sub(CANDIDATES / 2)..].iter().take(CANDIDATES + CANDIDATES / 2);
                        whole = near.find(|&&n| self.is_unchanged(&olds[n], found)).copied();
                        // An item whose first line changed is most likely the next one.
                        changed =
                            alike.get(ahead).or(alike.last()).copied().or((own.1 && next < olds.len()).then_some(next));
                    }
                    let entry = whole
                        .map(|n| (n, olds[n].1.clone()))
                        .or_else(|| Some((changed?, self.literal(olds[changed?].1, line, found)?)));
                    if let Some((n, entry)) = entry {
                        self.elide(&entry, found.0, in_run);
                        (next, in_run) = (n + 1, true);
                        continue;
                    }
                }
                _ => {}
            }
            in_run = false;
            self.out.push_str(line);
            self.at += line.len();
            if let Some(n) = changed {
                let (at, old) = olds[n];
                if !old.children.is_empty() {
                    self.level(&with_offsets(&old.children, at + old.len), false);
                }
                next = n + 1;
            }
        }
    }

    /// The old entry's bytes come next, and the line after them cannot continue it.
    fn is_unchanged(&self, (at, old): &(usize, &Arc<Outline>), (indent, is_item): (usize, bool)) -> bool {
        let Some(bytes) = self.old.as_bytes().get(*at..at + old.len) else { return false };
        let ends = |(next, next_is_item): (usize, bool)| next < indent || next == indent && (is_item || !next_is_item);
        old.portable
            && is_item == old.key.is_none()
            && bytes.ends_with(b"\n")
            && self.new.as_bytes()[self.at..].starts_with(bytes)
            && (self.at + old.len == self.new.len() || shape(line_at(self.new, self.at + old.len)).is_some_and(ends))
    }

    /// Reads a changed `key: |` entry if it is laid out plainly. Embedded files are large, and the parser is slower.
    fn literal(&self, old: &Outline, head: &str, (indent, is_item): (usize, bool)) -> Option<Arc<Outline>> {
        let strips = head.ends_with(": |-\n");
        if is_item
            || !old.portable
            || head.contains(['#', '!'])
            || old.value.kind() != Some(Kind::String)
            || !strips && !head.ends_with(": |\n")
        {
            return None;
        }
        if head.trim_start().split_once(": |")?.0 != &**old.key.as_ref()? {
            return None;
        }
        let body = &self.new[self.at + head.len()..];
        let depth = body
            .bytes()
            .position(|byte| byte != b' ')
            .filter(|&depth| depth > indent && !body[depth..].starts_with('\n'))?;
        let (mut text, mut start) = (String::with_capacity(old.len), 0);
        for end in memchr::memchr_iter(b'\n', body.as_bytes()) {
            let line = &body[start..=end];
            let Some(content) = line.strip_prefix(&body[..depth]).or((line == "\n").then_some(line)) else { break };
            text.push_str(content);
            start = end + 1;
        }
        let is_ended = start == body.len()
            || shape(line_at(body, start)).is_some_and(|next| next.0 < indent || next == (indent, false));
        let is_plain = text.bytes().fold(true, |so_far, byte| so_far & (matches!(byte, b' '..=b'~' | b'\n')));
        text.truncate(text.trim_end_matches('\n').len() + usize::from(!strips));
        let entry = || Outline {
            key: old.key.clone(),
            value: Value::string(text),
            len: head.len() + start,
            portable: true,
            children: Vec::new(),
        };
        (is_ended && is_plain).then(entry).map(Arc::new)
    }

    fn elide(&mut self, old: &Arc<Outline>, indent: usize, in_run: bool) {
        self.at += old.len;
        match self.grafts.last_mut().filter(|graft| in_run && graft.entries[0].key.is_some() == old.key.is_some()) {
            Some(graft) => {
                graft.entries.push(old.clone());
                graft.ends.1 = self.at;
            }
            None => {
                self.out.extend(std::iter::repeat_n(' ', indent));
                let head = self.out.len();
                self.out.push_str(if old.key.is_some() { "_: {}\n" } else { "- {}\n" });
                self.grafts.push(Graft { head, entries: vec![old.clone()], ends: (self.out.len(), self.at) });
            }
        }
    }
}

/// The text without what is nested under the keys that hold an object's bulk, and never its name.
pub fn headings(text: &str) -> String {
    let mut out = String::new();
    let mut skipping_below = None;
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
        let line = &text[std::mem::replace(&mut start, end + 1)..=end];
        if skipping_below.is_some() && line.starts_with("      ") {
            continue;
        }
        match (shape(line), skipping_below) {
            (None, Some(_)) => continue,
            (Some((indent, is_item)), Some(limit)) if indent > limit || indent == limit && is_item => continue,
            // In a `kind: List`, the objects' own keys are indented.
            (Some((indent, _)), _) if indent <= 4 && matches!(line.trim(), "spec:" | "data:") => {
                skipping_below = Some(indent)
            }
            _ => skipping_below = None,
        }
        out.push_str(line);
    }
    out
}
