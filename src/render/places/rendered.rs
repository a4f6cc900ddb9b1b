//! The fields of the real rendering, and what stands in their places in a rendering of marked sources.

use std::collections::VecDeque;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::markers::{Form, Markers};
use super::site::SiteId;
use super::text::text_of;
use crate::base::Blob;
use crate::format::embedded;
use crate::format::yaml::Yaml;
use crate::resource::{FieldPath, ParsedFile, Schema, fields};
use crate::tree::{Key, Value, ValueData};

/// A field's position among those of all resources.
pub type FieldId = usize;

/// A field of the real rendering.
pub struct RenderedField {
    pub value: Value,
    /// Its text in the form in which texts are compared.
    pub comparable: String,
    /// The nearest key above it.
    pub key: Key,
    pub parent_key: Key,
    pub line: usize,
}

/// A field of a rendering of marked sources.
#[derive(Clone, Default)]
pub struct MarkedField {
    /// Its text without markers, in the form in which texts are compared.
    pub comparable: String,
    /// The length of its text with the markers.
    pub length: usize,
    /// The sites whose markers are in it, or beside it.
    pub sites: Vec<SiteId>,
}

/// The real rendering.
pub struct Rendered {
    pub fields: Vec<RenderedField>,
    /// For each resource, the position of its first field.
    pub first_fields: Vec<FieldId>,
    /// The resources, with their texts in the form in which they are compared.
    resources: Vec<Value>,
}

impl Rendered {
    pub fn parse(output: &[u8]) -> Rendered {
        let file = parse(output);
        let mut rendered = Rendered { fields: Vec::new(), first_fields: Vec::new(), resources: Vec::new() };
        for resource in &file.resources {
            let (comparable, texts) = Unmarker::run(&resource.value, &Markers::default());
            rendered.first_fields.push(rendered.fields.len());
            rendered.resources.push(comparable);
            let listed = fields(Some((&resource.value, file.node(resource))), None, FieldPath::root(Schema::default()));
            for (field, text) in listed.into_iter().zip(texts) {
                let mut keys = field.field_path.ancestors().map(FieldPath::field).filter(|key| !key.is_empty());
                rendered.fields.push(RenderedField {
                    key: keys.next().unwrap_or("").into(),
                    parent_key: keys.next().unwrap_or("").into(),
                    line: file.parsed().zip(field.offset).map_or(0, |(parsed, offset)| parsed.line_of(offset)),
                    value: field.value.unwrap_or_else(|| Value::string("")),
                    comparable: text.comparable,
                });
            }
        }
        rendered
    }

    /// For each real field, the one that stands in its place in another rendering, if any does.
    pub fn counterparts(&self, output: &[u8], markers: &Markers) -> Vec<Option<MarkedField>> {
        let (others, other_fields): (Vec<_>, Vec<_>) =
            parse(output).resources.iter().map(|resource| Unmarker::run(&resource.value, markers)).unzip();
        let mut counterparts = vec![None; self.fields.len()];
        for (own, other) in pair_resources(&self.resources, &others) {
            let marked = &other_fields[other];
            // Two keys differed only in their markers, so the positions of the fields are not known.
            if marked.len() != others[other].field_count() {
                continue;
            }
            let resource = &self.resources[own];
            let positions: Vec<Option<usize>> = if resource.entries() == others[other].entries()
                && is_in_same_order(resource, &others[other])
            {
                (0..marked.len()).map(Some).collect()
            } else {
                let listed = fields(Some((resource, None)), Some(&others[other]), FieldPath::root(Schema::default()));
                listed.iter().take(resource.field_count()).map(|field| Some(field.other_position? as usize)).collect()
            };
            for (counterpart, position) in counterparts[self.first_fields[own]..].iter_mut().zip(positions) {
                *counterpart = position.and_then(|position| marked.get(position).cloned());
            }
        }
        counterparts
    }
}

fn parse(output: &[u8]) -> ParsedFile {
    ParsedFile::parse_as(Some(&Yaml), "rendered.yaml", Blob::file(output))
}

/// Whether the maps of two equal values have their keys in the same order.
fn is_in_same_order(one: &Value, other: &Value) -> bool {
    let mut entries = one.entries().iter().zip(other.entries());
    entries.all(|(one, other)| one.0 == other.0 && is_in_same_order(&one.1, &other.1))
        && one.items().iter().zip(other.items()).all(|(one, other)| is_in_same_order(one, other))
}

/// Pairs resources by their identity, then without the namespace, and then by their kind alone. Each round pairs those
/// that agree in order, if both sides have as many of them.
fn pair_resources(own: &[Value], others: &[Value]) -> Vec<(usize, usize)> {
    const IDENTITY: [&[&str]; 3] = [&["kind"], &["metadata", "name"], &["metadata", "namespace"]];
    let (mut free_own, mut free_others) = ((0..own.len()).collect_vec(), (0..others.len()).collect_vec());
    let mut pairs = Vec::new();
    for parts in [3, 2, 1] {
        let identity = |resource: &Value| {
            IDENTITY[..parts].iter().map(|keys| resource.text_at(keys).unwrap_or("").to_owned()).collect_vec()
        };
        let own_counts = free_own.iter().counts_by(|&at| identity(&own[at]));
        let mut waiting = FxHashMap::<_, VecDeque<usize>>::default();
        free_others.iter().for_each(|&at| waiting.entry(identity(&others[at])).or_default().push_back(at));
        waiting.retain(|identity, positions| own_counts.get(identity) == Some(&positions.len()));
        free_others.retain(|&at| !waiting.contains_key(&identity(&others[at])));
        free_own.retain(|&at| {
            let partner = waiting.get_mut(&identity(&own[at])).and_then(VecDeque::pop_front);
            pairs.extend(partner.map(|partner| (at, partner)));
            partner.is_none()
        });
    }
    pairs
}

/// Takes the markers out of a resource, and notes which field had which.
struct Unmarker<'m> {
    markers: &'m Markers,
    fields: Vec<MarkedField>,
}

impl Unmarker<'_> {
    fn run(resource: &Value, markers: &Markers) -> (Value, Vec<MarkedField>) {
        let mut unmarker = Unmarker { markers, fields: Vec::new() };
        (unmarker.value("", resource), unmarker.fields)
    }

    fn value(&mut self, key: &str, value: &Value) -> Value {
        match value.data() {
            ValueData::Map(_) => self.map(value),
            ValueData::List(items) => {
                let only_item = items.iter().exactly_one().ok().and_then(Value::text);
                match only_item.and_then(|text| self.markers.exactly(text)) {
                    Some((site, Form::InCollection)) => self.empty(Value::list(Vec::new(), None), vec![*site]),
                    _ if items.is_empty() => self.empty(value.clone(), Vec::new()),
                    _ => Value::list(items.iter().map(|item| self.value("", item)).collect(), None),
                }
            }
            ValueData::Scalar(..) => self.scalar(key, text_of(value)),
        }
    }

    fn map(&mut self, map: &Value) -> Value {
        let markers = self.markers;
        let marker_of =
            |key: &str| markers.exactly(key).filter(|(_, form)| matches!(form, Form::InCollection | Form::Beside(_)));
        let marker_keys = map.entries().iter().filter_map(|(key, _)| marker_of(key)).collect_vec();
        let mut entries = Vec::new();
        for (key, child) in map.entries().iter().filter(|(key, _)| marker_of(key).is_none()) {
            let key = markers.remove(key).0;
            let child = self.value(&key, child);
            if let Some(field) = self.fields.last_mut().filter(|_| child.is_field()) {
                let beside = marker_keys.iter().filter(|(_, form)| matches!(form, Form::Beside(own) if *own == key));
                field.sites.extend(beside.map(|(site, _)| site));
            }
            entries.push((key.into(), child));
        }
        if !entries.is_empty() {
            return Value::map(entries, None);
        }
        let inside = marker_keys.iter().filter(|(_, form)| *form == Form::InCollection);
        self.empty(Value::map(entries, None), inside.map(|(site, _)| *site).collect())
    }

    fn empty(&mut self, collection: Value, sites: Vec<SiteId>) -> Value {
        self.fields.push(MarkedField { comparable: text_of(&collection).into(), length: 0, sites });
        collection
    }

    fn scalar(&mut self, key: &str, text: &str) -> Value {
        let (comparable, sites) = self.markers.read(text);
        if let [site] = sites[..]
            && let Some(opened) = self.opened_without_marker(key, text)
        {
            let first = self.fields.len();
            let value = self.value(key, &opened);
            self.fields[first..].iter_mut().for_each(|field| field.sites.push(site));
            return value;
        }
        let value = Value::string(comparable.as_str());
        self.fields.push(MarkedField { comparable, length: text.len(), sites });
        value
    }

    /// The configuration in a string that does not parse as long as its marker is in it.
    fn opened_without_marker(&self, key: &str, text: &str) -> Option<Value> {
        let string = Value::string(self.markers.remove(text).0);
        embedded::format_of(key, &string)?;
        let opened = embedded::open(&Value::map(vec![(key.into(), string)], None), None);
        opened.get(key).filter(|value| !value.is_field()).cloned()
    }
}
