//! YAML strings: those that the table of kinds says hold YAML, such as Argo CD's `helm.values`.
//!
//! They are opened like all embedded configuration, and after the rest of it. They also stay values of their own, which
//! a pin may hold, a function may set, and a blame may list.

use itertools::Itertools;

use super::identity::Resource;
use super::parsed_file::ParsedFile;
use crate::format::embedded::{self, Opened};
use crate::format::{Node, ParsedText};
use crate::kinds::{list_items, yaml_places};
use crate::tree::{Path, Step, Value};

/// A YAML string as it is written. It may not parse.
pub struct YamlString {
    /// Its path by keys and indices.
    pub path: Path,
    pub text: Value,
}

/// The YAML strings of an object whose strings are not opened.
fn strings_of_object(written: &Value) -> Vec<YamlString> {
    let with_text = |path: Path| {
        let text = written.find(&path.0)?.clone();
        embedded::format_of_yaml_string(&text).map(|_| YamlString { path, text })
    };
    yaml_places(written).into_iter().filter_map(with_text).collect()
}

/// The same for a document, which may be a `kind: List` of objects.
fn strings_of_document(written: &Value) -> Vec<YamlString> {
    let Some(items) = list_items(written) else { return strings_of_object(written) };
    let mut strings = Vec::new();
    for (index, item) in items.iter().enumerate() {
        for YamlString { path, text } in strings_of_object(item) {
            let steps = [Step::Key("items".into()), Step::Index(index)].into_iter().chain(path.0);
            strings.push(YamlString { path: Path(steps.collect()), text });
        }
    }
    strings
}

/// Opens the YAML strings of a document. `opened` is the `written` document with its other strings opened. An object
/// that equals that of `earlier` is not parsed again.
pub fn open_yaml_strings(written: &Value, opened: &Value, earlier: Option<Opened>) -> Value {
    if let Some((earlier_written, result)) = earlier
        && earlier_written == written
    {
        return result.clone();
    }
    if let Some((items, opened_items)) = list_items(written).zip(list_items(opened)) {
        let earlier_items = earlier.and_then(|(written, result)| list_items(written).zip(list_items(result)));
        let items = items.iter().zip(opened_items).enumerate().map(|(index, (item, opened_item))| {
            let earlier_item = earlier_items.and_then(|(written, result)| written.get(index).zip(result.get(index)));
            // A resource is one object, so a list within the list is not looked into.
            match list_items(item) {
                Some(_) => opened_item.clone(),
                None => open_yaml_strings(item, opened_item, earlier_item),
            }
        });
        let items = items.collect_vec();
        if items == opened_items {
            return opened.clone();
        }
        return opened.with_at(&["items"], Some(Value::list(items, opened.get("items").and_then(Value::tag))));
    }
    let mut result = opened.clone();
    for string in strings_of_object(written) {
        if let Some(data) = embedded::open_yaml_string(&string.text) {
            result = result.with(&string.path.0, Some(data));
        }
    }
    result
}

/// A document with all of its embedded configuration opened.
pub fn open_document(written: &Value) -> Value {
    open_yaml_strings(written, &embedded::open(written, None), None)
}

/// The documents of a file with all of their embedded configuration opened. Each such string's node gets its data tree.
pub(super) fn open_documents(source: &ParsedText) -> Vec<Value> {
    let mut documents = embedded::open_source(source);
    for (document, entry) in documents.iter_mut().zip(source.root.entries()) {
        for string in strings_of_document(&entry.node.value) {
            let data = node_at(&entry.node, &string.path).and_then(|node| embedded::open_yaml_node(source, node));
            if data.is_some() {
                *document = document.with(&string.path.0, data);
            }
        }
    }
    documents
}

fn node_at<'a>(root: &'a Node, path: &Path) -> Option<&'a Node> {
    path.0.iter().try_fold(root.resolved(), |node, step| match step {
        Step::Key(key) => node.get(key),
        Step::Index(index) => Some(node.entries().get(*index)?.node.resolved()),
        _ => None,
    })
}

fn with_strings(opened: &Value, strings: Vec<YamlString>) -> Value {
    strings.into_iter().fold(opened.clone(), |value, string| value.with(&string.path.0, Some(string.text)))
}

impl ParsedFile {
    /// The YAML strings of one of this file's resources.
    pub fn yaml_strings(&self, resource: &Resource) -> Vec<YamlString> {
        match self.node(resource) {
            Some(node) if self.is_open => strings_of_object(&node.value),
            _ => Vec::new(),
        }
    }

    /// The value of one of this file's resources, in which each YAML string is one field.
    pub fn with_whole_yaml_strings(&self, resource: &Resource) -> Value {
        with_strings(&resource.value, self.yaml_strings(resource))
    }

    /// The documents, in which each YAML string is one field.
    pub fn documents_with_whole_yaml_strings(&self) -> Vec<Value> {
        let written = self.parsed().map_or(&[][..], ParsedText::documents);
        let both = self.documents.iter().zip(written);
        both.map(|(opened, written)| with_strings(opened, strings_of_document(written))).collect()
    }
}
