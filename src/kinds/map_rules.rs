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
        Fact::OneMapValue => value.as_map().is_some() && other_value.as_map().is_some(),
        Fact::ValueExcludes { key: deciding_key, values, excluded } => {
            key == deciding_key && other_key == excluded && value.text().is_some_and(|text| values.contains(&text))
        }
        _ => false,
    }
}
