//! Turns YAML that we printed into JSON, without the memory that a syntax tree takes.

use anyhow::{Result, anyhow, bail};
use granit_parser::{Event, Options, Parser};

use super::events::scalar_kind;
use crate::format::syntax::CollectionKind;
use crate::tree::{ScalarKind, Value};

/// A map or a list whose end has not come yet.
struct OpenCollection {
    kind: CollectionKind,
    /// How many keys and values it has had.
    children: usize,
}

/// The JSON for one document that has no aliases, and whose keys are scalars.
pub fn to_json(text: &str) -> Result<Vec<u8>> {
    let mut json = Vec::with_capacity(text.len());
    let mut open: Vec<OpenCollection> = Vec::new();
    for parsed in Parser::new_from_str_with_options(text, Options::default()) {
        let (event, _) = parsed.map_err(|error| anyhow!("{}", error.info()))?;
        match &event {
            Event::Scalar { value, style, tag, .. } => {
                let is_key = open.last().is_some_and(OpenCollection::awaits_key);
                let kind = if is_key { ScalarKind::String } else { scalar_kind(value, style, tag.as_deref()) };
                start_child(&mut open, &mut json);
                serde_json::to_writer(&mut json, &Value::scalar(kind, &**value))?;
            }
            Event::MappingStart { .. } => {
                start_child(&mut open, &mut json);
                open.push(OpenCollection { kind: CollectionKind::Map, children: 0 });
                json.push(b'{');
            }
            Event::SequenceStart { .. } => {
                start_child(&mut open, &mut json);
                open.push(OpenCollection { kind: CollectionKind::List, children: 0 });
                json.push(b'[');
            }
            Event::MappingEnd { .. } => {
                open.pop();
                json.push(b'}');
            }
            Event::SequenceEnd { .. } => {
                open.pop();
                json.push(b']');
            }
            Event::Alias { .. } => bail!("JSON has no aliases"),
            Event::StreamEnd { .. } => break,
            _ => {}
        }
    }
    Ok(json)
}

impl OpenCollection {
    fn awaits_key(&self) -> bool {
        self.kind == CollectionKind::Map && self.children.is_multiple_of(2)
    }
}

/// Writes the colon or the comma that goes before the next child of the innermost collection.
fn start_child(open: &mut [OpenCollection], json: &mut Vec<u8>) {
    let Some(parent) = open.last_mut() else { return };
    if parent.kind == CollectionKind::Map && !parent.awaits_key() {
        json.push(b':');
    } else if parent.children > 0 {
        json.push(b',');
    }
    parent.children += 1;
}
