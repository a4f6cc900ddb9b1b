//! All that is known of one map.

use super::kind::Fact;
use crate::tree::{ScalarKind, Value};

/// A key with its value.
type Member<'m> = (&'m str, &'m Value);

/// The table's facts about one map.
pub struct MapRules(Vec<&'static Fact>);

impl MapRules {
    pub(super) fn new(facts: Vec<&'static Fact>) -> MapRules {
        MapRules(facts)
    }

    /// Keys that have a bearing on each other give the same answer here. It is `None` for a key that no rule speaks of.
    pub fn group_of(&self, key: &str) -> Option<String> {
        let speaks_of_key = |fact: &&Fact| match **fact {
            Fact::OneOf(keys) | Fact::Together(keys) => keys.contains(&key),
            Fact::ValueExcludes { key: deciding_key, excluded, .. } => key == deciding_key || key == excluded,
            Fact::OneMapValue => true,
            _ => false,
        };
        if self.0.iter().any(speaks_of_key) {
            return Some(String::new());
        }
        self.0.iter().any(|fact| matches!(fact, Fact::KeysIgnoreCase)).then(|| key.to_lowercase())
    }

    /// Whether the values of two entries must come from one side. An empty value says nothing, and goes with any other.
    pub fn go_together(&self, first: Member, second: Member) -> bool {
        let says_something =
            |(_, value): Member| value.text().is_some_and(|text| !text.is_empty()) || !value.items().is_empty();
        let has_both =
            |fact: &&Fact| matches!(fact, Fact::Together(keys) if keys.contains(&first.0) && keys.contains(&second.0));
        first.0 != second.0 && says_something(first) && says_something(second) && self.0.iter().any(has_both)
    }

    /// The names of the document's top-level maps that may not have a key of this map too.
    pub fn maps_without_its_keys(&self) -> impl Iterator<Item = &'static str> {
        let lists = self.0.iter().filter_map(|fact| match fact {
            Fact::KeysNotIn(maps) => Some(*maps),
            _ => None,
        });
        lists.flatten().copied()
    }

    /// Whether the map cannot have both of two entries. A null sets nothing, so it excludes nothing.
    pub fn exclude_each_other(&self, first: Member, second: Member) -> bool {
        let is_set = |(_, value): Member| value.kind() != Some(ScalarKind::Null);
        if first.0 == second.0 || !is_set(first) || !is_set(second) {
            return false;
        }
        self.0.iter().any(|fact| excludes(fact, first, second) || excludes(fact, second, first))
    }
}

fn excludes(fact: &Fact, (key, value): Member, (other_key, other_value): Member) -> bool {
    match *fact {
        Fact::OneOf(keys) => keys.contains(&key) && keys.contains(&other_key),
        Fact::KeysIgnoreCase => key.to_lowercase() == other_key.to_lowercase(),
        Fact::OneMapValue => value.as_map().is_some() && other_value.as_map().is_some(),
        Fact::ValueExcludes { key: deciding_key, values, excluded } => {
            key == deciding_key && other_key == excluded && value.text().is_some_and(|text| values.contains(&text))
        }
        _ => false,
    }
}
