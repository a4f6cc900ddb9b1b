//! Reads and replaces the value at a path of keys and indices.

use super::path::{Path, Step};
use super::value::{Key, Value};

impl Path {
    /// The path that consists of these keys.
    pub fn of_keys(keys: &[&str]) -> Path {
        Path(keys.iter().map(|&key| Step::Key(key.into())).collect())
    }
}

impl Value {
    /// The value at a path of keys and indices. A step of any other kind finds nothing.
    pub fn find(&self, steps: &[Step]) -> Option<&Value> {
        steps.iter().try_fold(self, |value, step| match step {
            Step::Key(key) => value.get(key),
            Step::Index(index) => value.items().get(*index),
            _ => None,
        })
    }

    /// A copy that has `new` at the path, or that lacks the path if `new` is `None`.
    ///
    /// Missing maps on the way are created, and an index past the end of a list appends to it.
    pub fn with(&self, steps: &[Step], new: Option<Value>) -> Value {
        let Some((step, rest)) = steps.split_first() else { return new.unwrap_or_else(|| self.clone()) };
        let child = match self.find(&steps[..1]) {
            _ if rest.is_empty() => new,
            Some(old_child) => Some(old_child.with(rest, new)),
            None if new.is_none() => return self.clone(),
            None => Some(Value::map(Vec::new(), None).with(rest, new)),
        };
        match step {
            Step::Key(key) if self.as_map().is_some() || child.is_some() => self.with_entry(key, child),
            Step::Index(index) => self.with_item(*index, child),
            _ => self.clone(),
        }
    }

    /// As [`Value::with`], for a path that consists of keys.
    pub fn with_at(&self, keys: &[&str], new: Option<Value>) -> Value {
        self.with(&Path::of_keys(keys).0, new)
    }

    /// A copy without what `keys` lead to. A map that this leaves empty goes too.
    pub fn without(&self, keys: &[&str]) -> Value {
        let Some((key, deeper_keys)) = keys.split_first() else { return self.clone() };
        let Some(child) = self.get(key) else { return self.clone() };
        if deeper_keys.is_empty() {
            return self.with_at(&[key], None);
        }
        let new_child = child.without(deeper_keys);
        let is_emptied = new_child != *child && new_child.is_field();
        self.with_at(&[key], if is_emptied { None } else { Some(new_child) })
    }

    /// A copy in which `change` has replaced each child. It is given the child's key, which is empty in a list.
    pub fn map_children(&self, mut change: impl FnMut(&str, &Value) -> Value) -> Value {
        if let Some(map) = self.as_map() {
            let entries = map.entries().iter().map(|(key, child)| (key.clone(), change(key, child)));
            Value::map(entries.collect(), self.tag())
        } else if let Some(items) = self.as_list() {
            Value::list(items.iter().map(|item| change("", item)).collect(), self.tag())
        } else {
            self.clone()
        }
    }

    fn with_entry(&self, key: &Key, child: Option<Value>) -> Value {
        let mut entries = self.entries().to_vec();
        let position = entries.iter().position(|(existing, _)| existing == key).unwrap_or(entries.len());
        replace_or_append(&mut entries, position, child.map(|child| (key.clone(), child)));
        Value::map(entries, self.tag())
    }

    fn with_item(&self, index: usize, item: Option<Value>) -> Value {
        let mut items = self.items().to_vec();
        replace_or_append(&mut items, index, item);
        Value::list(items, self.tag())
    }
}

/// Replaces the element at `position`, or removes it if `new` is `None`. Past the end, it appends `new`.
fn replace_or_append<T>(elements: &mut Vec<T>, position: usize, new: Option<T>) {
    let old = position.min(elements.len())..position.saturating_add(1).min(elements.len());
    elements.splice(old, new);
}
