//! Prints data as HCL. Data does not say which maps are blocks, so the printer goes by a file that has them.

use hcl_edit::Ident;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::block_types::{is_always_list, labels_at_top, labels_inside, may_be_reopened};
use super::expression::{expression_for, in_quotes};
use crate::format::interface::ParsedText;
use crate::format::syntax::Entry;
use crate::tree::{Key, ScalarKind, Value, ValueData};

const INDENT: &str = "  ";

/// How a file writes the things under one name of a body.
#[derive(Clone, Copy)]
struct Form {
    /// The number of labels of its blocks. An attribute has `None`.
    labels: Option<usize>,
    /// Which opening of a reopened block it is in.
    opening: usize,
}

/// Prints bodies in the forms of one file.
#[derive(Default)]
pub struct Printer {
    /// The form of each name, by the keys that lead to it. The blocks of a list have the same keys.
    forms: FxHashMap<Vec<Key>, Form>,
    /// A file of variables has no blocks, and gets none.
    has_blocks: bool,
}

impl Printer {
    /// The printer that writes blocks where `source` has them.
    pub fn like(source: &ParsedText) -> Printer {
        let mut printer = Printer::default();
        for document in source.root.entries() {
            printer.learn(&[], document.node.entries(), 0);
        }
        printer
    }

    fn learn(&mut self, body: &[Key], entries: &[Entry], opening: usize) {
        for (position, entry) in entries.iter().enumerate() {
            let Some((name, labels)) = entry.keys().split_first() else { continue };
            let is_block = entry.node.is_hcl_block() || entry.node.is_hcl_block_list();
            self.forms.insert(joined(body, name), Form { labels: is_block.then_some(labels.len()), opening });
            self.has_blocks |= is_block;
            let inner = [body, entry.keys()].concat();
            if entry.node.is_hcl_block() {
                self.learn(&inner, entry.node.entries(), if entry.is_opening { position } else { 0 });
            } else if is_block {
                entry.node.entries().iter().for_each(|block| self.learn(&inner, block.node.entries(), 0));
            }
        }
    }

    /// Prints a document.
    pub fn file(&self, document: &Value) -> String {
        self.body(&[], document.entries().iter(), "")
    }

    /// The number of labels, if the value under a name of a body is written as blocks.
    fn labels(&self, body: &[Key], name: &Key, value: &Value) -> Option<usize> {
        let is_list_of_maps = value.as_list().is_some_and(|items| items.iter().all(|item| item.as_map().is_some()));
        if value.as_map().is_none() && !is_list_of_maps {
            return None;
        }
        if let Some(form) = self.forms.get(&joined(body, name)) {
            return form.labels;
        }
        match body.first().map(|block_type| &**block_type) {
            None => labels_at_top(name).filter(|_| self.has_blocks),
            Some("locals" | "module") => None,
            Some(_) => labels_inside(name).or((!value.items().is_empty() && is_always_list(name)).then_some(0)),
        }
    }

    fn body<'v>(&self, body: &[Key], entries: impl Iterator<Item = &'v (Key, Value)>, indent: &str) -> String {
        let mut text = String::new();
        for (name, value) in entries {
            match self.labels(body, name, value) {
                Some(labels) => text += &self.blocks(&joined(body, name), name, labels, value, indent),
                None => text += &format!("{indent}{name} = {}\n", expression(value, indent)),
            }
        }
        text
    }

    /// Prints the blocks at `path`. Their heads start with `head`, and have `labels` more labels.
    fn blocks(&self, path: &[Key], head: &str, labels: usize, value: &Value, indent: &str) -> String {
        if labels > 0 {
            let with_label = |(key, child): &(Key, Value)| {
                // A provider's alias is in its key, and no part of its label.
                let label = if head == "provider" { key.split('.').next().unwrap_or(key) } else { key };
                self.blocks(&joined(path, key), &format!("{head} {}", in_quotes(label)), labels - 1, child, indent)
            };
            return value.entries().iter().map(with_label).collect();
        }
        let print_block = |entries: Vec<&(Key, Value)>| {
            let inside = self.body(path, entries.into_iter(), &format!("{indent}{INDENT}"));
            format!("\n{indent}{head} {{\n{}{indent}}}\n", inside.trim_start_matches('\n'))
        };
        if may_be_reopened(path) && !value.entries().is_empty() {
            let opening_of = |key: &Key| self.forms.get(&joined(path, key)).map(|form| form.opening);
            let first = value.entries().iter().filter_map(|(key, _)| opening_of(key)).min();
            let openings = value.entries().iter().into_group_map_by(|(key, _)| opening_of(key).or(first));
            let in_order = openings.into_iter().sorted_by_key(|(opening, _)| *opening);
            return in_order.map(|(_, entries)| print_block(entries)).collect();
        }
        let bodies = value.as_list().unwrap_or(std::slice::from_ref(value));
        bodies.iter().map(|body| print_block(body.entries().iter().collect())).collect()
    }

    /// The data of the body at `path`, as it reads once printed. A type or a label that has no block left is gone, and a
    /// list with one block left is that block.
    pub fn without_empty_blocks(&self, path: &[Key], body: &Value) -> Value {
        let as_read = |(name, value): &(Key, Value)| match self.labels(path, name, value) {
            Some(labels) => Some((name.clone(), self.blocks_as_read(&joined(path, name), name, labels, value)?)),
            None => Some((name.clone(), value.clone())),
        };
        if body.as_map().is_none() {
            return body.clone();
        }
        Value::map(body.entries().iter().filter_map(as_read).collect(), None)
    }

    fn blocks_as_read(&self, path: &[Key], block_type: &str, labels: usize, value: &Value) -> Option<Value> {
        match value.data() {
            ValueData::Map(map) if labels > 0 => {
                let with_label = |(key, child): &(Key, Value)| {
                    Some((key.clone(), self.blocks_as_read(&joined(path, key), block_type, labels - 1, child)?))
                };
                let entries = map.entries().iter().filter_map(with_label).collect_vec();
                (!entries.is_empty()).then(|| Value::map(entries, None))
            }
            ValueData::List(blocks) if labels == 0 => match &blocks[..] {
                [] => None,
                [only] if !is_always_list(block_type) => Some(self.without_empty_blocks(path, only)),
                _ => Some(value.map_children(|_, block| self.without_empty_blocks(path, block))),
            },
            _ => Some(self.without_empty_blocks(path, value)),
        }
    }
}

fn joined(path: &[Key], key: &Key) -> Vec<Key> {
    path.iter().chain([key]).cloned().collect()
}

/// Prints a value whose line is indented by `indent`. An object has a line for each key.
pub fn expression(value: &Value, indent: &str) -> String {
    let inner = format!("{indent}{INDENT}");
    match value.data() {
        ValueData::Scalar(ScalarKind::Null, _) => "null".to_owned(),
        ValueData::Scalar(ScalarKind::Bool | ScalarKind::Number, text) => text.to_ascii_lowercase(),
        ValueData::Scalar(_, text) => expression_for(text),
        ValueData::List(items) if value.depth() <= 1 => {
            format!("[{}]", items.iter().map(|item| expression(item, indent)).join(", "))
        }
        ValueData::List(items) => {
            let lines: String = items.iter().map(|item| format!("{inner}{},\n", expression(item, &inner))).collect();
            format!("[\n{lines}{indent}]")
        }
        ValueData::Map(_) if value.is_field() => "{}".to_owned(),
        ValueData::Map(map) => {
            let line =
                |(key, child): &(Key, Value)| format!("{inner}{} = {}\n", object_key(key), expression(child, &inner));
            format!("{{\n{}{indent}}}", map.entries().iter().map(line).collect::<String>())
        }
    }
}

fn object_key(key: &str) -> String {
    // A first key `for` would start a loop.
    if key != "for" && Ident::try_new(key).is_ok() { key.to_owned() } else { in_quotes(key) }
}
