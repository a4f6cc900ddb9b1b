//! Tells an edited item from its replacement, so that an edit never moves to something that is only alike.
//!
//! Two versions are paired by likeness where nothing better is known. That does no harm while one side alone changes the
//! item. Once the other side edits it too, the pair is kept only if what identifies the item has stayed.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::join::BasePairings;
use crate::kinds::{Certainty, ListRules, NAMING_KEYS, ObjectName, VERSIONED_NAME};
use crate::resource::is_reworded;
use crate::tree::{Key, ScalarKind, Side, Sides, Value};

/// Frees each item that one side replaced and the other side edited. It then counts as deleted, and its replacement as new.
pub fn split_replacements(items: &Sides<Vec<Value>>, rules: &ListRules, pairings: &mut BasePairings) {
    let versions_of = |old: usize| {
        let (ours, theirs) = (pairings.ours.new_of[old]?, pairings.theirs.new_of[old]?);
        Some(Sides::new(&items.base[old], &items.ours[ours], &items.theirs[theirs]))
    };
    let contested = (0..items.base.len())
        .filter_map(|old| Some((old, versions_of(old)?)))
        .filter(|(_, versions)| versions.winner().is_none() && versions.base.as_map().is_some())
        .collect_vec();
    if contested.is_empty() {
        return;
    }
    let fields = [Side::Ours, Side::Theirs].map(|side| (side, identifying_field(&items.base, &items[side])));
    for (old, versions) in contested {
        for (side, field) in &fields {
            let test = ReplacementTest { rules, identifying_field: field.as_deref() };
            // If both sides gave the item the same new identity, it is one item again.
            let is_replaced = test.is_replacement(versions.base, versions[*side]);
            if is_replaced && test.changes_identity(versions.ours, versions.theirs) {
                tracing::debug!(
                    position = old,
                    ?side,
                    "an item is taken for replaced, since what identifies it changed"
                );
                pairings.own_and_other(*side).0.unlink(old);
            }
        }
    }
}

struct ReplacementTest<'t> {
    rules: &'t ListRules,
    identifying_field: Option<&'t str>,
}

impl ReplacementTest<'_> {
    fn is_replacement(&self, old: &Value, new: &Value) -> bool {
        if !self.changes_identity(old, new) {
            return false;
        }
        if self.rules.declared_keys().is_empty() {
            return !is_reworded(old, new);
        }
        // Items with declared keys were paired by a second name, or by much else that they share.
        self.rules.fields_kept_by_rename().any(|field| !is_same_but_for_version(old.get(field), new.get(field)))
    }

    /// Compares the surest identity that both versions have.
    fn changes_identity(&self, old: &Value, new: &Value) -> bool {
        let differ_at = |field: &str| Some(old.get(field)? != new.get(field)?);
        if let Some(key) = self.rules.declared_keys().first() {
            return differ_at(&key.field) == Some(true);
        }
        let topics = self.rules.topic_of(old).zip(self.rules.topic_of(new));
        if let Some((old_topic, new_topic)) = &topics
            && old_topic.certainty != Certainty::Likely
        {
            return old_topic != new_topic;
        }
        if let (Some(old_name), Some(new_name)) = (ObjectName::of(old), ObjectName::of(new)) {
            return old_name.identity() != new_name.identity();
        }
        let by_name = NAMING_KEYS.iter().find_map(|key| differ_at(key));
        let by_topic = topics.filter(|(old_topic, _)| old_topic.is_named()).map(|(old, new)| old != new);
        by_name.or(by_topic).or_else(|| differ_at(self.identifying_field?)).unwrap_or(false)
    }
}

/// Whether two values are equal, or are one name with two versions, as `shop:1.0` and `shop:1.1` are.
fn is_same_but_for_version(old: Option<&Value>, new: Option<&Value>) -> bool {
    let name = |value: Option<&Value>| VERSIONED_NAME.topic_of(value?);
    old == new || name(old).is_some() && name(old) == name(new)
}

/// The field that evidently tells the items apart: the first that has another text in each item of a version, and of
/// whose texts at least one is in both versions. A number counts only as an item's first field.
fn identifying_field(old: &[Value], new: &[Value]) -> Option<Key> {
    if old.len() < 2 {
        return None;
    }
    for (position, (field, value)) in old[0].entries().iter().enumerate() {
        let can_identify = match value.kind() {
            Some(ScalarKind::String) => true,
            Some(ScalarKind::Number) => position == 0,
            _ => false,
        };
        if can_identify
            && let Some(old_texts) = distinct_texts(old, field)
            && let Some(new_texts) = distinct_texts(new, field)
            && !old_texts.is_disjoint(&new_texts)
        {
            return Some(field.clone());
        }
    }
    None
}

/// The texts that the items have in a field, if each has one and no two have the same.
fn distinct_texts<'v>(items: &'v [Value], field: &str) -> Option<FxHashSet<&'v str>> {
    let texts: FxHashSet<&str> = items.iter().filter_map(|item| item.text_at(&[field])).collect();
    (texts.len() == items.len()).then_some(texts)
}
