//! What a chart says about values: its defaults, its subcharts, and how it depends on them.

use super::setting::{Lookup, Settings};
use crate::tree::{Key, Step, Value};

/// The key of the values that every subchart sees.
pub const GLOBAL: &str = "global";
/// The key of the values that turn groups of subcharts on and off.
pub const TAGS: &str = "tags";

/// A chart. A values file that belongs to none is taken for the defaults of a chart without subcharts.
#[derive(Clone, Default)]
pub struct Chart {
    /// For a subchart, this is the key of its values in its parent's.
    pub name: Key,
    pub version: String,
    pub defaults: Settings,
    /// To Helm an empty list is not the same as none.
    pub dependencies: Option<Vec<Dependency>>,
    /// The charts in its `charts` directory, whether or not it lists them as dependencies.
    pub subcharts: Vec<Chart>,
}

/// An item of a chart's `dependencies`.
#[derive(Clone)]
pub struct Dependency {
    pub name: Key,
    pub version: String,
    pub alias: Option<Key>,
    /// The paths of values that turn it on or off. The first that has a boolean decides.
    pub conditions: Vec<Vec<Step>>,
    pub tags: Vec<Key>,
    pub imports: Vec<Import>,
}

/// An item of `import-values`: a map of the subchart's defaults that becomes a default of its parent.
#[derive(Clone)]
pub struct Import {
    pub child: Vec<Step>,
    pub parent: Vec<Step>,
}

impl Dependency {
    /// Reads an item of `dependencies`.
    pub fn of(item: &Value) -> Dependency {
        let text = |key: &str| item.text_at(&[key]).unwrap_or("");
        let items = |key: &str| item.get(key).map_or(&[][..], Value::items);
        Dependency {
            name: text("name").into(),
            version: text("version").to_owned(),
            alias: Some(text("alias")).filter(|alias| !alias.is_empty()).map(Key::from),
            conditions: text("condition").trim().split(',').filter(|path| !path.is_empty()).map(steps_of).collect(),
            tags: items("tags").iter().filter_map(Value::text).map(Key::from).collect(),
            imports: items("import-values").iter().filter_map(Import::of).collect(),
        }
    }
}

impl Import {
    fn of(item: &Value) -> Option<Import> {
        if let Some(name) = item.text() {
            return Some(Import { child: steps_of(&format!("exports.{name}")), parent: Vec::new() });
        }
        let parent = match item.text_at(&["parent"])? {
            "." => Vec::new(),
            path => steps_of(path),
        };
        Some(Import { child: steps_of(item.text_at(&["child"])?), parent })
    }
}

fn steps_of(dotted: &str) -> Vec<Step> {
    dotted.split('.').map(|key| Step::Key(key.into())).collect()
}

impl Chart {
    pub fn subchart(&self, name: &str) -> Option<&Chart> {
        self.subcharts.iter().find(|subchart| *subchart.name == *name)
    }

    /// The dependencies that the `charts` directory lacks.
    pub fn missing_subcharts(&self) -> impl Iterator<Item = &Dependency> {
        self.dependencies.iter().flatten().filter(|dependency| self.subchart(&dependency.name).is_none())
    }

    /// Whether the chart or a subchart provides for a value at this path. Below an empty map or a null, any key is
    /// allowed. So it is for a subchart that is missing, since its defaults are not known.
    pub fn provides_for(&self, steps: &[Step]) -> bool {
        let [Step::Key(first), rest @ ..] = steps else { return true };
        let turns_on_or_off = |dependency: &Dependency| {
            let is_tag = matches!(rest, [Step::Key(tag)] if **first == *TAGS && dependency.tags.contains(tag));
            is_tag || dependency.conditions.iter().any(|condition| condition == steps)
        };
        let may_be_for = |missing: &Dependency| missing.name == *first || **first == *GLOBAL;
        if self.dependencies.iter().flatten().any(turns_on_or_off) || self.missing_subcharts().any(may_be_for) {
            return true;
        }
        let has_own = match Lookup::of(&self.defaults, steps) {
            // An umbrella chart may well have no defaults of its own, and that allows nothing.
            Lookup::MissingFrom(map) if std::ptr::eq(map, &self.defaults) => {
                map.is_empty() && self.subcharts.is_empty()
            }
            Lookup::MissingFrom(map) => map.is_empty(),
            Lookup::Inside(_) | Lookup::Found(_) => true,
        };
        has_own
            || self.subchart(first).is_some_and(|subchart| subchart.provides_for(rest))
            || **first == *GLOBAL && self.subcharts.iter().any(|subchart| subchart.provides_for(steps))
    }
}
