//! Configuration inside a string, such as a ConfigMap's `app.properties`. Paths go on inside it, one level deep.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cursor::Leading;
use super::json::Json;
use super::{Collection, Entry, Format, MAX_DEPTH, Node, NodeForm, ParsedText, Span, Style, decode};
use crate::tree::{ScalarKind, Value, ValueData};

/// The format of a string: the one that its key's name calls for if it has several lines, or JSON if it looks like it.
pub fn format_of(key: &str, value: &Value) -> Option<&'static dyn Format> {
    let text = value.text().filter(|_| value.kind() == Some(ScalarKind::String) && value.tag().is_none())?;
    let is_object = text.starts_with('{') && text.trim_end().ends_with('}');
    let named =
        (key.contains('.') && (is_object || text.contains('\n'))).then(|| super::FormatRegistry::NAMES_ONLY.of(key));
    named.flatten().or(is_object.then_some(&Json))
}

/// A text counts as configuration only if it is one map or list that holds something, and repeats no key.
fn parse(key: &str, value: &Value) -> Option<Arc<Node>> {
    let tree = format_of(key, value)?.parse(&decode(value.text()?.into()).ok()?).ok()?;
    let [document] = tree.root.entries() else { return None };
    let data = &document.node.value;
    // Aliases are limited for each text, and a file may hold very many texts.
    let is_modest = data.depth() < MAX_DEPTH && data.fields() <= value.text()?.len();
    (!data.is_field() && is_modest && tree.duplicates.is_empty()).then(|| document.node.clone())
}

/// A value before and after its strings were opened.
pub type Opened<'a> = (&'a Value, &'a Value);

/// The value with each string that holds configuration replaced by that. What it shares with `earlier` costs nothing.
pub fn open(value: &Value, earlier: Option<Opened>) -> Value {
    open_with("", value, earlier, &|key, text| parse(key, text).map(|node| node.value.clone()))
}

fn open_with(key: &str, value: &Value, earlier: Option<Opened>, read: &dyn Fn(&str, &Value) -> Option<Value>) -> Value {
    match (value.data(), earlier) {
        (_, Some((raw, opened))) if raw == value => opened.clone(),
        (ValueData::Scalar(..), _) => read(key, value).unwrap_or_else(|| value.clone()),
        (ValueData::Map(map), _) => {
            let twin = |key: &str| earlier.and_then(|(raw, opened)| raw.get(key).zip(opened.get(key)));
            let entries: Vec<_> = map
                .entries()
                .iter()
                .map(|(key, child)| (key.clone(), open_with(key, child, twin(key), read)))
                .collect();
            if entries == map.entries() { value.clone() } else { Value::map(entries, value.tag()) }
        }
        (ValueData::List(items), _) => {
            let olds: Vec<Opened> =
                earlier.iter().flat_map(|(raw, opened)| raw.items().iter().zip(opened.items())).collect();
            let same: FxHashMap<u128, Opened> = olds.iter().map(|old| (old.0.digest(), *old)).collect();
            // Only a string under a key is opened.
            let item = |(at, item): (usize, &Value)| match item.is_field() {
                true => item.clone(),
                false => open_with("", item, same.get(&item.digest()).or(olds.get(at)).copied(), read),
            };
            let opened: Vec<_> = items.iter().enumerate().map(item).collect();
            if opened == *items { value.clone() } else { Value::list(opened, value.tag()) }
        }
    }
}

/// The documents of a file with their strings opened. Each such string's node learns where its fields are.
pub fn open_source(source: &ParsedText) -> Vec<Value> {
    let mut found = FxHashMap::default();
    let mut nodes = vec![&source.root];
    while let Some(node) = nodes.pop() {
        for entry in node.entries() {
            nodes.extend(entry.node.collection().map(|_| &*entry.node));
            let Some((key, inner)) = entry.key.as_deref().and_then(|key| Some((key, parse(key, &entry.node.value)?)))
            else {
                continue;
            };
            found.insert((key, entry.node.value.digest()), inner.value.clone());
            let _ = entry.node.meaning.set(Embedding::new(source, &entry.node).place(&inner));
        }
    }
    let read = |key: &str, text: &Value| found.get(&(key, text.digest())).cloned();
    source
        .documents()
        .iter()
        .map(|it| if found.is_empty() { it.clone() } else { open_with("", it, None, &read) })
        .collect()
}

/// Where the places of a string's text are in the file around it.
pub struct Embedding {
    /// For each line of a block, its start in the text and in the file.
    lines: Vec<(usize, usize)>,
    last: usize,
}

impl Embedding {
    pub fn new(source: &ParsedText, string: &Node) -> Embedding {
        let text = string.value.text().unwrap_or("");
        let NodeForm::Block { body } = string.form else {
            // Escapes only lengthen a quoted text, so its places keep their order and stay within it.
            return Embedding { lines: vec![(0, string.span.start)], last: string.span.end.saturating_sub(1) };
        };
        let (mut inner, mut outer) = (0, body.start);
        let start = |(own, written): (&str, &str)| {
            let indent = written.trim_end_matches(['\r', '\n']).len().saturating_sub(own.trim_end_matches('\n').len());
            let starts = (inner, outer + indent);
            (inner, outer) = (inner + own.len(), outer + written.len());
            starts
        };
        let lines = text.split_inclusive('\n').zip(source.at(body).split_inclusive('\n')).map(start).collect();
        Embedding { lines, last: body.end.saturating_sub(1) }
    }

    pub fn span(&self, inner: Span) -> Span {
        let place = |at: usize| {
            let line = self.lines[..self.lines.partition_point(|line| line.0 <= at)].last();
            line.map_or(self.last, |(inner, outer)| (outer + (at - inner)).min(self.last))
        };
        Span::new(place(inner.start), place(inner.end))
    }

    /// A tree with the node's data, and its places in the outer file.
    fn place(&self, node: &Node) -> Arc<Node> {
        let (node, span) = (node.resolved(), self.span(node.resolved().span));
        let entry =
            |entry: &Entry| Entry::new(Vec::from_iter(entry.key.clone()), Leading::none(0), self.place(&entry.node), 0);
        let form =
            node.collection().map(|it| Collection::bare(Style::Section, it.entries.iter().map(entry).collect(), span));
        Arc::new(Node {
            written: node.written.clone(),
            form: form.map_or(NodeForm::Scalar, NodeForm::Collection),
            ..Node::leaf(span, node.value.clone())
        })
    }
}
