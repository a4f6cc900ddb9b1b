//! Recognizes the kinds of a document, and finds the rules that hold at a path in it.

use std::fmt;

use wildmatch::WildMatch;

use super::kind::{Fact, Kind, Sign};
use super::kubernetes::Schema;
use super::list_rules::ListRules;
use super::map_rules::MapRules;
use super::path_pattern;
use super::table::KINDS;
use crate::tree::Value;

/// The kinds that a document is of, as one bit for each row of [`KINDS`].
#[derive(Clone, Copy)]
pub struct Kinds(u64);

impl Kinds {
    /// For a document of which nothing is known. Only the conventions hold in it, which are the table's first kind.
    pub const UNKNOWN: Kinds = Kinds(1);
    /// For any Kubernetes object, whose rules are the table's second kind.
    pub const KUBERNETES: Kinds = Kinds(0b11);

    /// The kinds of a document in the file at `path`.
    pub fn of(path: &str, document: &Value) -> Kinds {
        let mut bits = 0;
        for (position, kind) in KINDS.iter().enumerate() {
            if kind.signs.iter().any(|sign| has_sign(sign, path, document)) {
                bits |= 1 << position;
            }
        }
        Kinds(bits)
    }

    /// The kinds of either of two versions of a document.
    pub fn union(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    /// The rules of the list at a path, which is given as keys and [`ITEM`](path_pattern::ITEM)s.
    pub fn list_rules(self, steps: &[&str], schema: &Schema) -> ListRules {
        ListRules::new(self.facts_at(steps), schema.clone())
    }

    /// The rules of the map at such a path.
    pub fn map_rules(self, steps: &[&str]) -> MapRules {
        MapRules::new(self.facts_at(steps))
    }

    /// The conventions come last, so that a kind's own rule goes before them.
    fn rows(self) -> impl Iterator<Item = &'static Kind> {
        KINDS.iter().enumerate().rev().filter(move |(position, _)| self.0 >> position & 1 == 1).map(|(_, kind)| *kind)
    }

    fn facts_at(self, steps: &[&str]) -> Vec<&'static Fact> {
        let rules = self.rows().flat_map(|kind| kind.rules);
        rules.filter(|rule| path_pattern::matches(rule.at, steps)).map(|rule| &rule.fact).collect()
    }
}

impl fmt::Debug for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.rows().map(|kind| kind.name)).finish()
    }
}

fn has_sign(sign: &Sign, path: &str, document: &Value) -> bool {
    match *sign {
        Sign::Always => true,
        Sign::File(pattern) => {
            let depth = pattern.matches('/').count();
            let start = path.rmatch_indices('/').nth(depth).map_or(0, |(slash, _)| slash + 1);
            WildMatch::new_case_insensitive(pattern).matches(&path[start..])
        }
        Sign::Has(paths) => paths.iter().all(|path| path_pattern::is_found_in(path, document)),
        Sign::Says(key, text) => document.text_at(&[key]) == Some(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::identity::{Part, with_regex};

    #[test]
    fn the_table_fits_the_bits_and_starts_with_the_conventions_and_kubernetes() {
        assert!(KINDS.len() <= u64::BITS as usize);
        assert_eq!(Kinds::of("notes.yaml", &Value::string("text")).0, Kinds::UNKNOWN.0);
        let object = Value::from_json(&serde_json::json!({"apiVersion": "v1", "kind": "Pod"}));
        assert_eq!(Kinds::of("pod.yaml", &object).0, Kinds::KUBERNETES.0);
    }

    #[test]
    fn every_regular_expression_in_the_table_compiles() {
        let mut count = 0;
        for rule in KINDS.iter().flat_map(|kind| kind.rules) {
            let Fact::ItemIdentity(identity) = &rule.fact else { continue };
            for part in identity.parts {
                if let Part::Matching(_, pattern) = part {
                    assert!(with_regex(pattern, |_| ()).is_some(), "{pattern}");
                    count += 1;
                }
            }
        }
        assert!(count > 0);
    }
}
