//! A tree of Helm's values in which each value knows where it was written, and which others it has overridden.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::tree::{Key, Path, ScalarKind, Step, Value};

/// The entries of a map of values.
pub type Settings = BTreeMap<Key, Setting>;

/// One value of the tree.
#[derive(Clone)]
pub struct Setting {
    pub data: SettingData,
    /// Where it is written. A merged map has several origins, the highest in rank first. A map that Helm adds has none.
    pub origins: Vec<Rc<Origin>>,
    /// The values that it has replaced, the highest in rank first.
    pub shadows: Vec<Rc<Origin>>,
}

/// What a [`Setting`] holds.
#[derive(Clone)]
pub enum SettingData {
    Scalar(Value),
    List(Vec<Setting>),
    Map(Settings),
}

/// A value as one file has it.
pub struct Origin {
    /// The position of the file among those that were read.
    pub file: usize,
    pub document: usize,
    /// The path in that document, by indices and by keys as they are written.
    pub path: Path,
    pub line: usize,
    /// It grows in the order in which the file is written.
    pub position: usize,
    pub value: Value,
}

impl SettingData {
    /// The data without its origins.
    pub fn value(&self) -> Value {
        match self {
            SettingData::Scalar(value) => value.clone(),
            SettingData::List(items) => Value::list(items.iter().map(|item| item.data.value()).collect(), None),
            SettingData::Map(entries) => value_of(entries),
        }
    }
}

/// The data of a map without its origins.
pub fn value_of(settings: &Settings) -> Value {
    Value::map(settings.iter().map(|(key, setting)| (key.clone(), setting.data.value())).collect(), None)
}

impl Setting {
    /// A map that is written nowhere.
    pub fn map(entries: Settings) -> Setting {
        Setting { data: SettingData::Map(entries), origins: Vec::new(), shadows: Vec::new() }
    }

    pub fn as_map(&self) -> Option<&Settings> {
        match &self.data {
            SettingData::Map(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Settings> {
        match &mut self.data {
            SettingData::Map(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match &self.data {
            SettingData::Scalar(value) if value.kind() == Some(ScalarKind::Bool) => Some(value.text() == Some("true")),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.data, SettingData::Scalar(value) if value.kind() == Some(ScalarKind::Null))
    }

    /// The entry or the item that a step names.
    pub fn child(&self, step: &Step) -> Option<&Setting> {
        match (&self.data, step) {
            (SettingData::Map(entries), Step::Key(key)) => entries.get(key),
            (SettingData::List(items), Step::Index(index)) => items.get(*index),
            _ => None,
        }
    }

    /// Notes that this value has replaced another. A null is no value, so it is not noted.
    pub fn shadow(&mut self, lower: &Setting) {
        let own_origins = if lower.is_null() { &[][..] } else { &lower.origins };
        for origin in own_origins.iter().chain(&lower.shadows) {
            // Helm passes over a subchart's defaults more than once, so a value may meet itself.
            if !self.origins.iter().chain(&self.shadows).any(|known| Rc::ptr_eq(known, origin)) {
                self.shadows.push(origin.clone());
            }
        }
    }

    /// Notes that a map with these origins has been merged into this one.
    pub fn add_origins(&mut self, origins: &[Rc<Origin>]) {
        for origin in origins {
            if !self.origins.iter().any(|known| Rc::ptr_eq(known, origin)) {
                self.origins.push(origin.clone());
            }
        }
    }
}

/// The result of looking for a path among some values.
#[derive(Clone, Copy)]
pub enum Lookup<'a> {
    /// This map lacks the path's next key.
    MissingFrom(&'a Settings),
    /// This value is on the way to the path, and is not a map. Helm takes it or leaves it as a whole.
    Inside(&'a Setting),
    Found(&'a Setting),
}

impl<'a> Lookup<'a> {
    /// Looks for a path of keys and indices.
    pub fn of(mut settings: &'a Settings, steps: &[Step]) -> Lookup<'a> {
        for (position, step) in steps.iter().enumerate() {
            let Step::Key(key) = step else { break };
            let Some(setting) = settings.get(key) else { break };
            match setting.as_map() {
                _ if position + 1 == steps.len() => return Lookup::Found(setting),
                Some(entries) => settings = entries,
                None => return Lookup::Inside(setting),
            }
        }
        Lookup::MissingFrom(settings)
    }

    /// The value at the very path.
    pub fn found(self) -> Option<&'a Setting> {
        match self {
            Lookup::Found(setting) => Some(setting),
            _ => None,
        }
    }

    /// The value that sets the path, if any does.
    pub fn setting(self) -> Option<&'a Setting> {
        match self {
            Lookup::Inside(setting) | Lookup::Found(setting) => Some(setting),
            Lookup::MissingFrom(_) => None,
        }
    }
}
