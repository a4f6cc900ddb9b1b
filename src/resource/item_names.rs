//! What the items of a list are called in a path, such as `[name=app]`, `[--port]` or `[2]`.
//!
//! Records store these names, so how they are chosen is a part of the file format.

use std::collections::HashMap;

use itertools::Itertools;

use super::command_words::{flag_before, flag_name};
use crate::kinds::{Kinds, ListRules, NAMING_KEYS, ObjectName, Schema};
use crate::tree::{Key, NameGlob, Step, Value, ValueData};

/// A longer text does not name an item.
const LONGEST_NAMING_TEXT: usize = 120;
/// In a longer list, keys are shown in full without a search for a shorter form.
const LONGEST_LIST_WITH_SHORT_KEYS: usize = 1000;

/// The two names of a list's item.
#[derive(Clone)]
pub struct ItemName {
    /// The name for people: the item's key, or else its index.
    pub shown: Step,
    /// The name for storage: its key, or else some of its content that tells it from its siblings wherever it moves.
    pub stable: Step,
    /// The stable name is a key or a flag, so it stays when the item's content changes.
    pub is_key: bool,
}

impl ItemName {
    /// The name of an item that is known by its position alone.
    pub fn of_position(position: usize) -> ItemName {
        ItemName { shown: Step::Index(position), stable: Step::Index(position), is_key: false }
    }
}

/// The rules of a list in a document of any kind. `field` is the key that holds the list.
pub fn conventional_rules(schema: &Schema, field: &str) -> ListRules {
    Kinds::CONVENTIONS.list_rules(&[field], schema)
}

/// The name of each item of the list under the key `field`.
pub fn name_items(items: &[Value], schema: &Schema, field: &str) -> Vec<ItemName> {
    if items.is_empty() {
        return Vec::new();
    }
    let rules = conventional_rules(schema, field);
    let keys = item_keys(items, &rules);
    let key_counts = keys.iter().flatten().counts();
    let mut content_counts: Option<HashMap<Step, usize>> = None;
    let mut names = Vec::with_capacity(items.len());
    for (position, item) in items.iter().enumerate() {
        let index = Step::Index(position);
        let Some(key) = keys[position].as_ref().filter(|key| key_counts[key] == 1) else {
            let counts = content_counts.get_or_insert_with(|| items.iter().flat_map(content_selectors).counts());
            let unique = content_selectors(item).into_iter().filter(|selector| counts[selector] == 1);
            // The choice among them must not depend on the order of the item's keys.
            let stable = unique.min_by_key(selected_field).unwrap_or_else(|| index.clone());
            names.push(ItemName { shown: index, stable, is_key: false });
            continue;
        };
        let shown = if matches!(key, Step::Flag { .. }) || ObjectName::of(item).is_some() {
            index
        } else {
            let as_written = map_key(item, &rules, Defaults::LeaveOut);
            as_written
                .filter(|short| short == key || !selects_another(short, &keys, position))
                .unwrap_or_else(|| key.clone())
        };
        names.push(ItemName { shown, stable: key.clone(), is_key: true });
    }
    names
}

/// The key of each item that has one, also where several share it. In a command line, a flag's value goes by that flag.
pub fn item_keys(items: &[Value], rules: &ListRules) -> Vec<Option<Step>> {
    let is_command = rules.is_command();
    let key_at = |position: usize| {
        let item = &items[position];
        if !is_command || item.text().is_none() {
            return map_key(item, rules, Defaults::FillIn);
        }
        match flag_name(item) {
            Some(name) => Some(Step::Flag { name: name.into(), operand: false }),
            None => Some(Step::Flag { name: flag_before(items, position)?.into(), operand: true }),
        }
    };
    (0..items.len()).map(key_at).collect()
}

/// What becomes of a key's field that an item leaves out, and that has a default.
#[derive(Clone, Copy, PartialEq)]
enum Defaults {
    FillIn,
    LeaveOut,
}

/// The key of an item that is a map: the one that its schema declares, or else an inferred one.
fn map_key(item: &Value, rules: &ListRules, defaults: Defaults) -> Option<Step> {
    item.as_map()?;
    let mut fields = Vec::new();
    for key in rules.declared_keys() {
        if defaults == Defaults::LeaveOut && key.default.is_some() && item.get(&key.field).is_none() {
            continue;
        }
        let Some(text) = item.text_at(&[&key.field]).map(Key::from).or(key.default.clone()) else {
            return inferred_key(item);
        };
        fields.push((key.field.clone(), NameGlob::Exact(text)));
    }
    if fields.is_empty() { inferred_key(item) } else { Some(Step::Select(fields.into())) }
}

/// The key of an item by convention: its identity if it is a Kubernetes object, or else its `name`, its `id` or the like.
pub fn inferred_key(item: &Value) -> Option<Step> {
    if let Some(name) = ObjectName::of(item) {
        return Some(Step::select("name", &name.identity().join("/")));
    }
    NAMING_KEYS.iter().find_map(|key| Some(Step::select(key, item.text_at(&[key])?)))
}

/// The text by which a selector knows a value: a scalar's own, or those of a list of scalars.
pub fn selector_text(value: &Value) -> Option<String> {
    match value.data() {
        ValueData::List(items) => Some(items.iter().map(Value::text).collect::<Option<Vec<_>>>()?.join(" ")),
        _ => value.text().map(str::to_owned),
    }
}

/// The selectors that pick an item by its content: `[=text]` for a scalar, and `[field=text]` for each field of a map.
fn content_selectors(item: &Value) -> Vec<Step> {
    let own_text = item.text().map(|text| ("", text.to_owned()));
    let field_texts = item.entries().iter().filter_map(|(key, child)| Some((&**key, selector_text(child)?)));
    let short_texts = own_text.into_iter().chain(field_texts).filter(|(_, text)| text.len() <= LONGEST_NAMING_TEXT);
    short_texts.map(|(field, text)| Step::select(field, &text)).collect()
}

fn selected_field(selector: &Step) -> Option<Key> {
    match selector {
        Step::Select(fields) => fields.first().map(|(field, _)| field.clone()),
        _ => None,
    }
}

/// Whether a key without its defaults would select another item too, as `[port=53]` does for TCP and UDP.
fn selects_another(short_key: &Step, keys: &[Option<Step>], own_position: usize) -> bool {
    let Step::Select(fields) = short_key else { return false };
    let is_selected = |key: &Option<Step>| matches!(key, Some(Step::Select(other_fields)) if fields.iter().all(|field| other_fields.contains(field)));
    keys.len() > LONGEST_LIST_WITH_SHORT_KEYS
        || keys.iter().enumerate().any(|(position, key)| position != own_position && is_selected(key))
}
