//! Configuration inside a string, such as a ConfigMap's `app.properties`.
//!
//! To *open* such a string is to replace it with the data that it holds, so that paths can go on inside it. Strings
//! inside that data are not opened in turn.
//!
//! Most such strings are known by their key or their braces. A *YAML string*, such as Argo CD's `helm.values`, is known
//! only by its place, so whoever knows the kinds of documents must point it out.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::encoding::decode;
use super::interface::{Format, ParsedText};
use super::json::Json;
use super::limits::{ExpandedSizes, MAX_DEPTH, MAX_EXPANSION};
use super::registry::FormatRegistry;
use super::span::Span;
use super::syntax::{Collection, Entry, Leading, Node, NodeForm, Style};
use super::yaml::Yaml;
use crate::tree::{Key, ScalarKind, Value, ValueData};

/// The format of the string under `key`, if it may hold configuration.
///
/// A key that is a file's name decides for a string of several lines or in braces. Any other string in braces is JSON.
pub fn format_of(key: &str, value: &Value) -> Option<&'static dyn Format> {
    if value.kind() != Some(ScalarKind::String) || value.tag().is_some() {
        return None;
    }
    let text = value.text()?;
    let is_in_braces = text.starts_with('{') && text.trim_end().ends_with('}');
    if key.contains('.')
        && (is_in_braces || text.contains('\n'))
        && let Some(format) = FormatRegistry::NAMES_ONLY.of(key)
        // The HCL in a ConfigMap is mostly Vault's or Consul's, in the older syntax that we do not read.
        && format.name() != "hcl"
    {
        return Some(format);
    }
    if is_in_braces { Some(&Json) } else { None }
}

/// The format of a value at the place of a YAML string. It is `None` for a string in braces, which is opened anywhere.
pub fn format_of_yaml_string(value: &Value) -> Option<&'static dyn Format> {
    if value.kind() != Some(ScalarKind::String) || value.tag().is_some() || format_of("", value).is_some() {
        return None;
    }
    // Kustomize takes a patch that starts with a bracket for JSON, so what we write there must be JSON too.
    if value.text()?.trim_start().starts_with('[') { Some(&Json) } else { Some(&Yaml) }
}

/// The data in a YAML string, or `None` if it stays one field.
pub fn open_yaml_string(value: &Value) -> Option<Value> {
    Some(parse_as(format_of_yaml_string(value)?, value)?.value.clone())
}

/// As [`open_yaml_string`] for a resolved node of `source`, which gets its [`Node::data_tree`].
pub fn open_yaml_node(source: &ParsedText, string: &Node) -> Option<Value> {
    if !string.value.is_field() {
        // It has been opened by way of another alias.
        return Some(string.value.clone());
    }
    let inner = parse_as(format_of_yaml_string(&string.value)?, &string.value)?;
    let _ = string.data_tree.set(Embedding::new(source, string).outer_node(&inner));
    Some(inner.value.clone())
}

fn parse_string(key: &str, value: &Value) -> Option<Arc<Node>> {
    parse_as(format_of(key, value)?, value)
}

/// Parses a string. It counts as configuration only if it is one map or list that is not empty, and repeats no key.
fn parse_as(format: &dyn Format, value: &Value) -> Option<Arc<Node>> {
    let text = value.text()?;
    let Ok(tree) = format.parse(&decode(text.into()).ok()?) else {
        tracing::debug!(format = format.name(), "a string stays one field, because it does not parse");
        return None;
    };
    let [document] = tree.root.entries() else { return None };
    let data = &document.node.value;
    // The limit on aliases holds for each text, and a file may hold very many texts. So this limit is tighter.
    let has_aliases = *data != document.node.written;
    let expands_too_far = has_aliases && ExpandedSizes::default().of(data).bytes > text.len() * MAX_EXPANSION;
    let is_within_limits = data.depth() < MAX_DEPTH && data.field_count() <= text.len() && !expands_too_far;
    if data.is_field() || !is_within_limits || !tree.duplicates.is_empty() {
        tracing::debug!(is_within_limits, duplicates = tree.duplicates.len(), "a string stays one field");
        return None;
    }
    Some(document.node.clone())
}

/// A value before its strings were opened, and the same value afterwards.
pub type Opened<'a> = (&'a Value, &'a Value);

/// Returns the data in the string under a key, or `None` if the string stays as it is.
type StringOpener<'a> = &'a dyn Fn(&str, &Value) -> Option<Value>;

/// Opens each string in the value that holds configuration. Parts that equal those of `earlier` are not parsed again.
pub fn open(value: &Value, earlier: Option<Opened>) -> Value {
    open_value("", value, earlier, &|key, string| parse_string(key, string).map(|node| node.value.clone()))
}

fn open_value(key: &str, value: &Value, earlier: Option<Opened>, opener: StringOpener) -> Value {
    if let Some((unopened, opened)) = earlier
        && unopened == value
    {
        return opened.clone();
    }
    match value.data() {
        ValueData::Scalar(..) => opener(key, value).unwrap_or_else(|| value.clone()),
        ValueData::Map(_) => open_map(value, earlier, opener),
        ValueData::List(_) => open_list(value, earlier, opener),
    }
}

fn open_map(map: &Value, earlier: Option<Opened>, opener: StringOpener) -> Value {
    let mut entries = Vec::with_capacity(map.entries().len());
    for (position, (key, child)) in map.entries().iter().enumerate() {
        let earlier_child = earlier
            .and_then(|(unopened, opened)| child_at(unopened, position, key).zip(child_at(opened, position, key)));
        entries.push((key.clone(), open_value(key, child, earlier_child, opener)));
    }
    if entries == map.entries() { map.clone() } else { Value::map(entries, map.tag()) }
}

/// The value under a key, which is most likely at this position.
fn child_at<'a>(map: &'a Value, position: usize, key: &Key) -> Option<&'a Value> {
    match map.entries().get(position) {
        Some((own_key, child)) if own_key == key => Some(child),
        _ => map.get(key),
    }
}

fn open_list(list: &Value, earlier: Option<Opened>, opener: StringOpener) -> Value {
    let earlier_items: Vec<Opened> = match earlier {
        Some((unopened, opened)) => unopened.items().iter().zip(opened.items()).collect(),
        None => Vec::new(),
    };
    let by_digest: FxHashMap<u128, Opened> = earlier_items.iter().map(|item| (item.0.digest(), *item)).collect();
    let mut items = Vec::with_capacity(list.items().len());
    for (position, item) in list.items().iter().enumerate() {
        // Only a string under a key is opened, and never one that is an item.
        if item.is_field() {
            items.push(item.clone());
        } else {
            let earlier_item = by_digest.get(&item.digest()).or(earlier_items.get(position));
            items.push(open_value("", item, earlier_item.copied(), opener));
        }
    }
    if items == list.items() { list.clone() } else { Value::list(items, list.tag()) }
}

/// The documents of a file with their strings opened. The node of each such string gets its [`Node::data_tree`].
pub fn open_source(source: &ParsedText) -> Vec<Value> {
    let mut data_of_strings = FxHashMap::default();
    let mut unvisited = vec![&source.root];
    while let Some(node) = unvisited.pop() {
        if node.makes_entries_on_demand() && !has_string_to_open(&node.value) {
            continue;
        }
        for entry in node.entries() {
            if entry.node.collection().is_some() {
                unvisited.push(&entry.node);
            } else if let Some(key) = entry.key.as_deref()
                && let Some(inner) = parse_string(key, &entry.node.value)
            {
                data_of_strings.insert((key, entry.node.value.digest()), inner.value.clone());
                let _ = entry.node.data_tree.set(Embedding::new(source, &entry.node).outer_node(&inner));
            }
        }
    }
    if data_of_strings.is_empty() {
        return source.documents().to_vec();
    }
    let opener = |key: &str, string: &Value| data_of_strings.get(&(key, string.digest())).cloned();
    source.documents().iter().map(|document| open_value("", document, None, &opener)).collect()
}

/// Whether any string within a value may hold configuration.
fn has_string_to_open(value: &Value) -> bool {
    value.entries().iter().any(|(key, child)| format_of(key, child).is_some() || has_string_to_open(child))
        || value.items().iter().any(has_string_to_open)
}

/// Maps offsets in a string's text to offsets in the file around it.
pub struct Embedding {
    lines: Vec<LineStart>,
    /// The offset of the string's last byte in the file.
    last: usize,
}

/// Where one line of a string starts.
struct LineStart {
    in_string: usize,
    in_file: usize,
}

impl Embedding {
    /// The mapping for a string of the file `source`.
    pub fn new(source: &ParsedText, string: &Node) -> Embedding {
        let NodeForm::Block { body } = string.form else {
            // Escapes only lengthen a quoted string, so the mapped offsets keep their order and stay within it.
            let start = LineStart { in_string: 0, in_file: string.span.start() };
            return Embedding { lines: vec![start], last: string.span.end().saturating_sub(1) };
        };
        let text = string.value.text().unwrap_or("");
        let mut lines = Vec::new();
        let (mut in_string, mut in_file) = (0, body.start());
        for (line, written) in text.split_inclusive('\n').zip(source.at(body).split_inclusive('\n')) {
            let indent = written.trim_end_matches(['\r', '\n']).len().saturating_sub(line.trim_end_matches('\n').len());
            lines.push(LineStart { in_string, in_file: in_file + indent });
            in_string += line.len();
            in_file += written.len();
        }
        Embedding { lines, last: body.end().saturating_sub(1) }
    }

    /// The span in the file for a span in the string.
    pub fn span(&self, inner: Span) -> Span {
        Span::new(self.offset(inner.start()), self.offset(inner.end()))
    }

    fn offset(&self, inner: usize) -> usize {
        let started_lines = self.lines.partition_point(|line| line.in_string <= inner);
        match self.lines[..started_lines].last() {
            Some(line) => (line.in_file + (inner - line.in_string)).min(self.last),
            None => self.last,
        }
    }

    /// A tree that has the data of a node inside the string, and spans in the file.
    fn outer_node(&self, inner: &Node) -> Arc<Node> {
        let inner = inner.resolved();
        let mut outer = Node::leaf(self.span(inner.span), inner.value.clone());
        outer.written = inner.written.clone();
        if let Some(collection) = inner.collection() {
            let entries = collection.entries.iter().map(|entry| {
                Entry::new(Vec::from_iter(entry.key.clone()), Leading::none(0), self.outer_node(&entry.node), 0)
            });
            outer.form = NodeForm::Collection(Collection::bare(Style::Section, entries.collect(), outer.span).into());
        }
        Arc::new(outer)
    }
}
