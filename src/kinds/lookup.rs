//! Recognizes the kinds of a document, and finds the rules that hold at a path in it.

use std::fmt;

use itertools::Itertools;
use wildmatch::WildMatch;

use super::identity::{Topic, with_regex};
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
    /// Only the conventions, which are the table's first row.
    pub const CONVENTIONS: Kinds = Kinds(0b1);
    /// The conventions and the rules for any Kubernetes object, which are the table's second row.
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

    /// The kinds that every document is of.
    pub fn of_any_document() -> Kinds {
        let is_universal = |kind: &&Kind| kind.signs.iter().any(|sign| matches!(sign, Sign::Always));
        Kinds(KINDS.iter().positions(is_universal).map(|position| 1u64 << position).sum())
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

    /// What tells a document in the file at `path` from others, beyond its name.
    pub fn topic_of_document(path: &str, document: &Value) -> Option<Topic> {
        // Blame asks this of every version, so only the kinds that have such a rule are tried. The last comes first.
        let mut rules = KINDS.iter().rev().flat_map(|kind| kind.rules.iter().map(move |rule| (kind, rule)));
        rules.find_map(|(kind, rule)| {
            let Fact::DocumentIdentity(identity) = &rule.fact else { return None };
            let topic = identity.topic_of(document)?;
            kind.signs.iter().any(|sign| has_sign(sign, path, document)).then_some(topic)
        })
    }

    /// Whether the string at a path is one value however many lines it has.
    pub fn is_whole_string(self, steps: &[&str], string: &Value) -> bool {
        let Some(tag) = string.tag() else { return false };
        self.facts_at(steps).into_iter().any(|fact| matches!(fact, Fact::WholeIfTagged(tags) if tags.contains(&tag)))
    }

    /// The names of the siblings that an entry of the map or list at a path uses, and that must therefore come before it.
    pub fn sibling_finder(self, steps: &[&str]) -> Option<impl Fn(&str) -> Vec<String> + use<>> {
        let pattern = self.facts_at(steps).into_iter().find_map(|fact| match fact {
            Fact::UsesEarlierSiblings(pattern) => Some(*pattern),
            _ => None,
        })?;
        Some(move |text: &str| {
            let names =
                with_regex(pattern, |regex| regex.captures_iter(text).map(|found| found[1].to_owned()).collect());
            names.unwrap_or_default()
        })
    }

    /// The last row comes first, so that a kind's own rule goes before a general one.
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

pub(super) fn has_sign(sign: &Sign, path: &str, document: &Value) -> bool {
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
    use crate::kinds::identity::Part;

    #[test]
    fn the_table_fits_the_bits_and_starts_with_the_conventions_and_kubernetes() {
        assert!(KINDS.len() <= u64::BITS as usize);
        assert_eq!(format!("{:?}", Kinds::KUBERNETES), r#"["Kubernetes object or Helm values", "conventions"]"#);
    }

    #[test]
    fn every_regular_expression_in_the_table_compiles() {
        let mut patterns = Vec::new();
        for rule in KINDS.iter().flat_map(|kind| kind.rules) {
            match &rule.fact {
                Fact::ItemIdentity(identity) | Fact::DocumentIdentity(identity) => {
                    for part in identity.parts {
                        if let Part::Matching(_, pattern) | Part::MatchingLoosely(_, pattern) = part {
                            patterns.push(*pattern);
                        }
                    }
                }
                Fact::UsesEarlierSiblings(pattern) => patterns.push(pattern),
                _ => {}
            }
        }
        assert!(!patterns.is_empty());
        for pattern in patterns {
            assert!(with_regex(pattern, |_| ()).is_some(), "{pattern}");
        }
    }
}
