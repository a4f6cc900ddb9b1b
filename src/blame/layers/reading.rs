//! Reads a values file as Helm does, which differs from YAML's specification in its scalars, its keys and its `<<`.

use std::rc::Rc;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::coalesce::merge_layer;
use super::scalars::{plain_key, plain_value};
use super::setting::{Origin, Setting, SettingData, Settings};
use crate::base::problem;
use crate::format::yaml::kind_of;
use crate::format::{Entry, MERGE_KEY, Node, NodeForm, ParsedText};
use crate::tree::{Key, Path, ScalarKind, Step, Value};

/// The values of a file, whose documents merge like layers. Their origins get the number `file`, and errors the `name`.
pub fn read_values(text: &ParsedText, file: usize, name: &str) -> Result<Settings> {
    let mut reader = ValuesReader { text, name, file, document: 0, path: Vec::new(), count: 0 };
    let mut values = Settings::new();
    for (position, document) in text.root.entries().iter().enumerate() {
        reader.document = position;
        let setting = reader.read(document)?;
        match setting.data {
            SettingData::Map(entries) => values = merge_layer(values, entries),
            _ if setting.is_null() => {}
            _ => return Err(reader.refusal(document.node.span.start(), "this is not a map of values")),
        }
    }
    Ok(values)
}

struct ValuesReader<'a> {
    text: &'a ParsedText,
    name: &'a str,
    file: usize,
    document: usize,
    /// The path of the value that is being read.
    path: Vec<Step>,
    /// How many values have been read.
    count: usize,
}

impl ValuesReader<'_> {
    fn refusal(&self, offset: usize, cause: &str) -> anyhow::Error {
        let cause = format!("{}:{}: {cause}", self.name, self.text.line_of(offset));
        problem(cause, "Helm refuses this file too; --layers takes its values files, the chart's own first")
    }

    /// Whether the file is one that Helm's reader takes. The scalars of any other stay as its own format has them.
    fn is_yaml(&self) -> bool {
        matches!(self.text.format.name(), "yaml" | "json")
    }

    fn read(&mut self, entry: &Entry) -> Result<Setting> {
        let node = target_of(&entry.node);
        let position = self.count;
        self.count += 1;
        let data = if node.value.as_map().is_some() {
            SettingData::Map(self.read_map(node)?)
        } else if node.value.as_list().is_some() {
            let items = node.resolved().entries().iter().enumerate();
            SettingData::List(items.map(|(index, item)| self.read_at(Step::Index(index), item)).collect::<Result<_>>()?)
        } else {
            SettingData::Scalar(self.read_scalar(node)?)
        };
        // A map or a list starts below its key, and people look for the key.
        let is_below_key = entry.node.is_block_collection() && entry.key.is_some();
        let line = self.text.line_of(if is_below_key { entry.head.start() } else { node.span.start() });
        let path = Path(self.path.clone());
        let origin = Origin { file: self.file, document: self.document, path, line, position, value: data.value() };
        Ok(Setting { data, origins: vec![Rc::new(origin)], shadows: Vec::new() })
    }

    fn read_at(&mut self, step: Step, entry: &Entry) -> Result<Setting> {
        self.path.push(step);
        let setting = self.read(entry);
        self.path.pop();
        setting
    }

    /// Each entry replaces an earlier one with the same key, and so does each entry that a `<<` brings in.
    fn read_map(&mut self, map: &Node) -> Result<Settings> {
        let mut settings = Settings::new();
        for entry in map.resolved().entries() {
            let Some(written_key) = &entry.key else { continue };
            let is_plain = self.is_yaml() && !self.text.at(entry.head).starts_with(['"', '\'', '!']);
            if is_plain && **written_key == *MERGE_KEY {
                for merged in self.merged_maps(entry)? {
                    let merged = self.read_map(merged)?;
                    merged.into_iter().for_each(|(key, setting)| replace(&mut settings, key, setting));
                }
                continue;
            }
            let key = if is_plain { plain_key(written_key) } else { Some(written_key.clone()) };
            let key = key.ok_or_else(|| self.refusal(entry.head.start(), "a key is null"))?;
            let setting = self.read_at(Step::Key(written_key.clone()), entry)?;
            replace(&mut settings, key, setting);
        }
        Ok(settings)
    }

    /// The maps that a `<<` names, the one that wins last.
    fn merged_maps<'n>(&self, entry: &'n Entry) -> Result<Vec<&'n Node>> {
        let maps = match entry.node.value.as_list() {
            Some(_) => target_of(&entry.node).entries().iter().rev().map(|item| target_of(&item.node)).collect(),
            None => vec![target_of(&entry.node)],
        };
        if maps.iter().any(|map| map.value.as_map().is_none()) {
            return Err(self.refusal(entry.head.start(), "`<<` takes a map, or a list of maps"));
        }
        Ok(maps)
    }

    fn read_scalar(&self, node: &Node) -> Result<Value> {
        if !self.is_yaml() {
            return Ok(node.value.clone());
        }
        let text = node.value.text().unwrap_or("");
        if node.value.tag() == Some("!!binary") {
            let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
            let bytes = bytes.map_err(|_| self.refusal(node.span.start(), "this `!!binary` is not base64"))?;
            return Ok(Value::string(String::from_utf8_lossy(&bytes)));
        }
        // Helm takes a few spellings for numbers that are strings to other readers, such as `0X1F`.
        let is_unquoted = node.value.tag().is_none() && self.text.at(node.span) == text && !text.is_empty();
        if node.value.kind() == Some(ScalarKind::String) && !(is_unquoted && kind_of(text) == ScalarKind::String) {
            return Ok(Value::string(text));
        }
        plain_value(text).ok_or_else(|| self.refusal(node.span.start(), "a number is not finite"))
    }
}

/// The node that an alias names, or the node itself.
fn target_of(node: &Node) -> &Node {
    match &node.form {
        NodeForm::Alias(target) => target_of(target),
        _ => node,
    }
}

fn replace(settings: &mut Settings, key: Key, mut setting: Setting) {
    if let Some(earlier) = settings.get(&key) {
        setting.shadow(earlier);
    }
    settings.insert(key, setting);
}
