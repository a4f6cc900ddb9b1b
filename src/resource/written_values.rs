//! Finds the text that stands for each value of a resource, and the comments between those texts.

use rustc_hash::FxHashSet;

use super::identity::Resource;
use super::parsed_file::ParsedFile;
use crate::format::{Entry, MERGE_KEY, Node, NodeForm, ParsedText, Span};
use crate::kinds::list_items;
use crate::tree::{PathId, Step};

/// What starts a comment in any of our formats.
pub const COMMENT_SIGNS: [&str; 4] = ["#", "//", "/*", ";"];

/// A stretch of a file that stands for one field or for several.
#[derive(Clone, Copy)]
pub struct WrittenValue {
    /// The id of its path by keys and indices. A `<<: *alias` has the path of the map that it is in.
    pub path: PathId,
    /// For a block scalar, it reaches from the header to the last line that is not blank.
    pub span: Span,
    pub form: WrittenForm,
}

/// How a value is written.
#[derive(Clone, Copy, PartialEq)]
pub enum WrittenForm {
    /// A field, or an alias that stands for any number of them.
    Inline,
    /// A text whose lines stand below its header.
    Block,
    /// Configuration in a string that is quoted or folded, so that its fields have no exact places.
    Embedded,
    /// The value of a key that a later one shadows.
    Shadowed,
}

/// The values that are written in a resource. Keys, punctuation and comments lie between them.
pub fn written_values(file: &ParsedFile, resource: &Resource) -> Vec<WrittenValue> {
    let (Some(source), Some(node)) = (file.parsed(), file.node(resource)) else { return Vec::new() };
    let mut finder = ValueFinder { source, values: Vec::new() };
    if resource.item.is_none() && list_items(&node.value).is_some() {
        // The items of a `kind: List` are resources of their own.
        for entry in node.entries().iter().filter(|entry| entry.key.as_deref() != Some("items")) {
            finder.visit_entry(entry, 0, PathId::default());
        }
    } else {
        finder.visit(node, PathId::default());
    }
    finder.values
}

/// The values of all of a file's resources, in the order written.
pub fn all_written_values(file: &ParsedFile) -> Vec<WrittenValue> {
    let mut values: Vec<_> = file.resources.iter().flat_map(|resource| written_values(file, resource)).collect();
    values.sort_by_key(|value| (value.span.start(), value.span.end()));
    values
}

/// Each line of a file's comments, after the number of that line from 1.
pub fn written_comments(file: &ParsedFile) -> Vec<(usize, &str)> {
    let Some(source) = file.parsed() else { return Vec::new() };
    let mut comments = Vec::new();
    let mut offset = 0;
    for span in all_written_values(file).iter().map(|value| value.span).chain([Span::empty(source.text.len())]) {
        let between = source.text.get(offset..span.start()).unwrap_or("");
        let on_lines = (source.line_of(offset)..).zip(between.lines().map(|line| split_at_comment(line).1.trim_end()));
        comments.extend(on_lines.filter(|(_, comment)| !comment.is_empty()));
        offset = offset.max(span.end());
    }
    comments
}

/// Splits a line, or a part of one that holds no value, where its comment starts. Without one, the second part is empty.
pub fn split_at_comment(text: &str) -> (&str, &str) {
    let starts_word = |&offset: &usize| offset == 0 || text[..offset].ends_with([' ', '\t', ',']);
    let starts = COMMENT_SIGNS.iter().filter_map(|sign| text.match_indices(sign).map(|(at, _)| at).find(starts_word));
    text.split_at(starts.min().unwrap_or(text.len()))
}

struct ValueFinder<'a> {
    source: &'a ParsedText,
    values: Vec<WrittenValue>,
}

impl ValueFinder<'_> {
    fn visit(&mut self, node: &Node, path: PathId) {
        let is_literal_block = self.source.text.get(node.span.start()..).is_some_and(|text| text.starts_with('|'));
        match node.data_tree.get() {
            Some(data) if node.collection().is_some() || is_literal_block => self.visit(data, path),
            Some(_) => self.values.push(WrittenValue { form: WrittenForm::Embedded, ..self.whole(node, path) }),
            None if node.entries().is_empty() => self.values.push(self.whole(node, path)),
            None => self.visit_entries(node.entries(), path),
        }
    }

    fn visit_entries(&mut self, entries: &[Entry], path: PathId) {
        let mut later_keys = FxHashSet::default();
        for (position, entry) in entries.iter().enumerate().rev() {
            if entry.key.as_deref().is_some_and(|key| key != MERGE_KEY && !later_keys.insert(key)) {
                self.values.push(WrittenValue { form: WrittenForm::Shadowed, ..self.whole(&entry.node, path) });
            } else {
                self.visit_entry(entry, position, path);
            }
        }
    }

    fn visit_entry(&mut self, entry: &Entry, position: usize, parent: PathId) {
        let node = &*entry.node;
        match &entry.key {
            Some(key) if &**key == MERGE_KEY && node.value.as_map().is_some() => self.visit(node, parent),
            Some(key) if &**key == MERGE_KEY && node.value.as_list().is_some() => {
                self.values.push(self.whole(node, parent))
            }
            Some(key) => self.visit(node, parent.then(&Step::Key(key.clone()))),
            None => self.visit(node, parent.then(&Step::Index(position))),
        }
    }

    /// A node as one value.
    fn whole(&self, node: &Node, path: PathId) -> WrittenValue {
        let body = match node.form {
            NodeForm::Block { body } => Some(body),
            NodeForm::Scalar => self.embedded_block_body(node),
            _ => None,
        };
        let text_length = body.map_or(0, |body| self.source.at(body).trim_end().len());
        match body {
            Some(body) if text_length > 0 => WrittenValue {
                path,
                span: Span::new(node.span.start(), body.start() + text_length),
                form: WrittenForm::Block,
            },
            _ => WrittenValue { path, span: node.span, form: WrittenForm::Inline },
        }
    }

    /// The lines of a block scalar in embedded YAML, whose tree has only the header's span.
    fn embedded_block_body(&self, node: &Node) -> Option<Span> {
        let (header, text) = (self.source.text.get(node.span.start()..node.span.end())?, node.value.text()?);
        let is_header = header.starts_with(['|', '>']) && header[1..].chars().all(|c| "+-123456789".contains(c));
        if !is_header || text == header || text.trim().is_empty() {
            return None;
        }
        let start = node.span.end() + self.source.text[node.span.end()..].find('\n')? + 1;
        // A block scalar has no escapes, so its lines hold just the visible characters of its text.
        let visible = |text: &str| text.chars().filter(|c| !c.is_whitespace()).count();
        let (mut end, mut missing) = (start, visible(text));
        for line in self.source.text[start..].split_inclusive('\n') {
            if missing == 0 {
                break;
            }
            missing = missing.saturating_sub(visible(line));
            end += line.len();
        }
        Some(Span::new(start, end))
    }
}
