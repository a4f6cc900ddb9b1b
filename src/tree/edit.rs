//! Reading and replacing the value at a path of keys and indices.

use super::{Path, Step, Value};

impl Path {
    pub fn of_keys(keys: &[&str]) -> Path {
        Path(keys.iter().map(|&key| Step::Key(key.into())).collect())
    }
}

impl Value {
    pub fn find(&self, steps: &[Step]) -> Option<&Value> {
        steps.iter().try_fold(self, |value, step| match step {
            Step::Key(key) => value.get(key),
            Step::Index(index) => value.items().get(*index),
            _ => None,
        })
    }

    /// A copy with `new` at the path, or without what is there. Missing maps are made, and an index past the end appends.
    pub fn with(&self, steps: &[Step], new: Option<Value>) -> Value {
        let Some((step, rest)) = steps.split_first() else { return new.unwrap_or_else(|| self.clone()) };
        let child = match self.find(&steps[..1]) {
            _ if rest.is_empty() => new,
            None if new.is_none() => return self.clone(),
            old => Some(old.cloned().unwrap_or_else(|| Value::map(Vec::new(), None)).with(rest, new)),
        };
        match step {
            Step::Key(key) if self.as_map().is_some() || child.is_some() => {
                let mut entries = self.entries().to_vec();
                let at = entries.iter().position(|(own, _)| own == key).unwrap_or(entries.len());
                entries.splice(at..entries.len().min(at + 1), child.map(|child| (key.clone(), child)));
                Value::map(entries, self.tag())
            }
            Step::Index(index) => {
                let mut items = self.items().to_vec();
                items.splice((*index).min(items.len())..items.len().min(index + 1), child);
                Value::list(items, self.tag())
            }
            _ => self.clone(),
        }
    }

    pub fn with_at(&self, keys: &[&str], new: Option<Value>) -> Value {
        self.with(&Path::of_keys(keys).0, new)
    }

    /// A copy in which `change` has been applied to each child, which it is given with its key.
    pub fn map_children(&self, mut change: impl FnMut(&str, &Value) -> Value) -> Value {
        match (self.as_map(), self.as_list()) {
            (Some(map), _) => Value::map(
                map.entries().iter().map(|(key, child)| (key.clone(), change(key, child))).collect(),
                self.tag(),
            ),
            (_, Some(items)) => Value::list(items.iter().map(|item| change("", item)).collect(), self.tag()),
            _ => self.clone(),
        }
    }
}
