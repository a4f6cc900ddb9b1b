//! Reads a new version of a file without parsing the entries whose bytes are unchanged.
//!
//! Each run of block entries that are unchanged, or that [`plain`] can read, is replaced by a one-line stand-in, and the parser reads what is left. The
//! matching may guess freely, because the parser checks it: unless every stand-in comes out as an entry of a block
//! collection, the whole text is parsed.

use std::cell::LazyCell;
use std::sync::Arc;

use itertools::Itertools;

use super::outline::{LineShape, Outline, Placed, Texts, is_own, is_portable, line_at, placed};
use super::{build, plain};
use crate::format::{Entry, Node, ParsedVersion, SyntaxError};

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

pub fn revise(text: String, earlier: Option<&Memory>) -> Result<ParsedVersion, SyntaxError> {
    // Lines are told apart by their line feeds here, and YAML also ends one at a lone carriage return.
    if crate::format::cursor::lone_return(&text).is_some() {
        return Ok(ParsedVersion::of(build::parse(&text, &[])?));
    }
    let texts = Texts { old: earlier.map_or("", |earlier| &earlier.text), new: &text };
    let mut short = Shortener { texts, at: 0, out: String::new(), grafts: Vec::new() };
    short.level(
        &earlier.iter().flat_map(|earlier| &earlier.entries).map(|(at, entry)| (*at, entry)).collect_vec(),
        true,
    );
    let (tree, grafts) = match build::parse(&short.out, &short.grafts) {
        Ok(tree) => (tree, short.grafts),
        Err(_) => (build::parse(&text, &[])?, Vec::new()),
    };
    let mut entries = Vec::new();
    for document in tree.root.entries() {
        let end = whole_offset(&grafts, document.node.span.end);
        let children = outline(&document.node, end, &grafts);
        entries.extend(placed(&children, end).into_iter().map(|(at, child)| (at, child.clone())));
    }
    Ok(ParsedVersion { documents: tree.root.value.items().to_vec(), memory: Box::new(Memory { text, entries }) })
}

fn whole_offset(grafts: &[Graft], offset: usize) -> usize {
    let before = grafts.partition_point(|graft| graft.ends.0 <= offset);
    before.checked_sub(1).map_or(offset, |last| offset - grafts[last].ends.0 + grafts[last].ends.1)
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

struct Shortener<'a> {
    texts: Texts<'a>,
    at: usize,
    out: String,
    grafts: Vec<Graft>,
}

/// How many old entries with the same first line are tried for a whole match, on each side of the expected one.
const CANDIDATES: usize = 6;

impl Shortener<'_> {
    /// Goes through the lines of one collection, whose entries were `olds`. The top level runs to the end.
    fn level(&mut self, olds: &[Placed], top: bool) {
        let texts = self.texts;
        let own = olds.first().and_then(|(at, _)| LineShape::of(line_at(texts.old, *at))).unwrap_or_default();
        let by_line = LazyCell::new(|| (0..olds.len()).into_group_map_by(|&n| line_at(texts.old, olds[n].0)));
        let (mut next, mut in_run) = (0, false);
        while self.at < texts.new.len() {
            let line = line_at(texts.new, self.at);
            let mut changed = None;
            match LineShape::of(line) {
                Some(shape) if !top && shape != own && own.is_ended_by(line) => return,
                Some(shape) if shape == own => {
                    let is_unchanged =
                        |&n: &usize| olds.get(n).is_some_and(|&old| texts.is_unchanged(old, self.at, shape));
                    let whole = Some(next).filter(is_unchanged).or_else(|| {
                        let alike = by_line.get(line).map_or(&[][..], Vec::as_slice);
                        let ahead = alike.partition_point(|&n| n < next);
                        // An item whose first line changed is most likely the next one.
                        changed = alike
                            .get(ahead)
                            .or(alike.last())
                            .copied()
                            .or((own.is_item && next < olds.len()).then_some(next));
                        alike[ahead.saturating_sub(CANDIDATES)..]
                            .iter()
                            .copied()
                            .take(2 * CANDIDATES)
                            .find(is_unchanged)
                    });
                    let read = || plain::entry(texts, self.at, shape, changed.map(|n| olds[n])).map(Arc::new);
                    if let Some(entry) = whole.map(|n| olds[n].1.clone()).or_else(read) {
                        self.elide(entry, shape.indent, in_run);
                        (next, in_run) = (whole.or(changed).map_or(next, |n| n + 1), true);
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
                    self.level(&placed(&old.children, at + old.len), false);
                }
                next = n + 1;
            }
        }
    }

    fn elide(&mut self, entry: Arc<Outline>, indent: usize, in_run: bool) {
        self.at += entry.len;
        match self.grafts.last_mut().filter(|_| in_run) {
            Some(graft) => {
                graft.entries.push(entry);
                graft.ends.1 = self.at;
            }
            None => {
                self.out.extend(std::iter::repeat_n(' ', indent));
                let head = self.out.len();
                self.out.push_str(if entry.key.is_some() { "_: ''\n" } else { "- ''\n" });
                self.grafts.push(Graft { head, entries: vec![entry], ends: (self.out.len(), self.at) });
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
        match (LineShape::of(line), skipping_below) {
            (None, Some(_)) => continue,
            (Some(LineShape { indent, is_item }), Some(limit)) if indent > limit || indent == limit && is_item => {
                continue;
            }
            // In a `kind: List`, the objects' own keys are indented.
            (Some(LineShape { indent, .. }), _) if indent <= 4 && matches!(line.trim(), "spec:" | "data:") => {
                skipping_below = Some(indent)
            }
            _ => skipping_below = None,
        }
        out.push_str(line);
    }
    out
}
