//! Finds which item of a list is which item of another version of that list.
//!
//! Each round pairs some of what the rounds before it left: by key, by topic, by equal content in sequence, by equal
//! content anywhere, by likeness, and last by position.

use itertools::Itertools;
use similar::{DiffOp, DiffTag};

use super::command_words::flag_values;
use super::item_names::{conventional_rules, inferred_key, item_keys};
use super::pairing::Pairing;
use super::similarity::{Features, ScoredPair, candidate_pairs, clear_best_pairs, item_likeness, spelling_likeness};
use crate::base::diff_steps;
use crate::kinds::{Certainty, ListRules, Schema, Topic};
use crate::tree::{Step, Value, ValueData};

/// How alike the rest of two items must be for a new key to count as a rename.
const LEAST_LIKENESS_IF_RENAMED: f32 = 0.6;
/// Two variables that are both "true" are not one that was renamed. Besides the name, more than one field must agree.
const FEWEST_FIELDS_IF_RENAMED: usize = 3;

/// Pairs the items of the list under the key `field`, by the rules that hold in any document.
pub fn pair_items(old: &[Value], new: &[Value], schema: &Schema, field: &str) -> Pairing {
    if old.is_empty() || new.is_empty() {
        return Pairing::new(old.len(), new.len());
    }
    pair_items_by(old, new, &conventional_rules(schema, field))
}

/// Pairs the items of a list of which the `rules` are known.
pub fn pair_items_by(old: &[Value], new: &[Value], rules: &ListRules) -> Pairing {
    let mut pairing = Pairing::new(old.len(), new.len());
    let (old_keys, new_keys) = (item_keys(old, rules), item_keys(new, rules));
    pairing.link_unique(|at| old_keys[at].as_ref(), |at| new_keys[at].as_ref());
    if pairing.pairs().count() == old.len().min(new.len()) {
        return pairing;
    }
    if !rules.declared_keys().is_empty() {
        pairing.link_unique(|at| inferred_key(&old[at]), |at| inferred_key(&new[at]));
    }
    let old = describe(old, old_keys, rules);
    let new = describe(new, new_keys, rules);
    pairing.link_unique(|at| old[at].topic.as_ref(), |at| new[at].topic.as_ref());

    let mut pairer = ItemPairer { old: &old, new: &new, rules, pairing };
    let replaced_stretches = pairer.link_equal_in_sequence();
    pairer.pairing.link_unique(|at| Some(old[at].value.digest()), |at| Some(new[at].value.digest()));
    if rules.is_set() {
        return pairer.pairing;
    }
    for stretch in &replaced_stretches {
        let (olds, news) = pairer.free_in(stretch);
        pairer.link_alike(&olds, &news, Place::Same);
    }
    pairer.link_alike(&pairer.pairing.free_old(), &pairer.pairing.free_new(), Place::Other);
    for stretch in &replaced_stretches {
        pairer.link_by_position(stretch);
    }
    pairer.pairing
}

/// The steps of a diff. If leaving every item in its position keeps as many as any other alignment does, that one is taken.
fn align_tokens(old: &[u128], new: &[u128]) -> Vec<DiffOp> {
    let steps = diff_steps(old, new);
    let kept: usize = steps.iter().filter(|step| step.tag() == DiffTag::Equal).map(|step| step.old_range().len()).sum();
    let kept_in_position = old.iter().zip(new).filter(|(old, new)| old == new).count();
    if old.len() != new.len() || kept_in_position < kept {
        return steps;
    }
    let [old, new] = [old, new].map(|tokens| tokens.iter().enumerate().collect_vec());
    diff_steps(&old, &new)
}

/// An item, with what is known of its identity.
struct DescribedItem<'v> {
    value: &'v Value,
    key: Option<Step>,
    topic: Option<Topic>,
}

fn describe<'v>(items: &'v [Value], keys: Vec<Option<Step>>, rules: &ListRules) -> Vec<DescribedItem<'v>> {
    let describe_item = |(value, key): (&'v Value, Option<Step>)| {
        // A topic that is only likely does not count beside a key.
        let topic = rules.topic_of(value).filter(|topic| topic.certainty != Certainty::Likely || key.is_none());
        DescribedItem { value, key, topic }
    };
    items.iter().zip(keys).map(describe_item).collect()
}

impl DescribedItem<'_> {
    /// Whether it is a flag of a command line, or a flag's value.
    fn goes_by_flag(&self) -> bool {
        matches!(self.key, Some(Step::Flag { .. }))
    }

    fn has_other_topic_than(&self, other: &DescribedItem) -> bool {
        let is_sure = |topic: &Option<Topic>| topic.as_ref().is_some_and(|topic| topic.certainty != Certainty::Likely);
        is_sure(&self.topic) && is_sure(&other.topic) && self.topic != other.topic
    }
}

/// Where an item stands in relation to the one that it is compared with.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// It is between the same unchanged items.
    Same,
    Other,
}

impl Place {
    /// How alike two items must be to be paired.
    fn least_likeness(self) -> f32 {
        match self {
            Place::Same => 0.5,
            Place::Other => 0.75,
        }
    }
}

struct ItemPairer<'p> {
    old: &'p [DescribedItem<'p>],
    new: &'p [DescribedItem<'p>],
    rules: &'p ListRules,
    pairing: Pairing,
}

impl ItemPairer<'_> {
    /// Aligns the lists as a diff aligns lines. It gives the stretches in which old items were replaced by new ones.
    fn link_equal_in_sequence(&mut self) -> Vec<DiffOp> {
        let (mut old_tokens, mut new_tokens) = (self.tokens(self.old), self.tokens(self.new));
        for (old, new) in self.pairing.pairs() {
            // Items that are paired already count as equal.
            old_tokens[old] = old as u128;
            new_tokens[new] = old as u128;
        }
        let mut steps = align_tokens(&old_tokens, &new_tokens);
        for step in steps.iter().filter(|step| matches!(step, DiffOp::Equal { .. })) {
            for (old, new) in step.old_range().zip(step.new_range()) {
                self.pairing.link(old, new);
            }
        }
        steps.retain(|step| matches!(step, DiffOp::Replace { .. }));
        steps
    }

    /// What each item is aligned by. A repeated flag is told from its like by its value.
    fn tokens(&self, items: &[DescribedItem]) -> Vec<u128> {
        let mut tokens = items.iter().map(|item| item.value.digest()).collect_vec();
        if self.rules.is_command() {
            let words = items.iter().map(|item| item.value.clone()).collect_vec();
            for position in flag_values(&words) {
                tokens[position - 1] ^= words[position].digest().rotate_left(1);
            }
        }
        tokens
    }

    /// The old and the new items of a stretch that are still free.
    fn free_in(&self, stretch: &DiffOp) -> (Vec<usize>, Vec<usize>) {
        let olds = stretch.old_range().filter(|&old| self.pairing.new_of[old].is_none()).collect();
        let news = stretch.new_range().filter(|&new| self.pairing.old_of[new].is_none()).collect();
        (olds, news)
    }

    fn link_alike(&mut self, olds: &[usize], news: &[usize], place: Place) {
        if olds.is_empty() || news.is_empty() {
            return;
        }
        let old_features = olds.iter().map(|&old| Features::of(self.old[old].value)).collect_vec();
        let new_features = news.iter().map(|&new| Features::of(self.new[new].value)).collect_vec();
        let mut scored = Vec::new();
        for (old, new) in candidate_pairs(&old_features, &new_features) {
            let (old, new) = (olds[old], news[new]);
            if let Some(score) = self.sufficient_likeness(&self.old[old], &self.new[new], place) {
                scored.push(ScoredPair { score, old, new });
            }
        }
        for (old, new) in clear_best_pairs(scored) {
            self.pairing.link(old, new);
        }
    }

    /// How alike two items are, if that is enough for them to be versions of one item.
    fn sufficient_likeness(&self, old: &DescribedItem, new: &DescribedItem, place: Place) -> Option<f32> {
        if (old.goes_by_flag() || new.goes_by_flag()) && old.key != new.key {
            return None;
        }
        if old.key.is_none() && new.key.is_none() && self.are_about_different_things(old, new) {
            return None;
        }
        let is_renamed =
            if old.key.is_some() && new.key.is_some() { old.key != new.key } else { old.has_other_topic_than(new) };
        let mut least = place.least_likeness();
        let likeness = if let (Some(old_text), Some(new_text)) = (old.value.text(), new.value.text()) {
            // A scalar that both moved and changed is another scalar.
            if place == Place::Other {
                return None;
            }
            spelling_likeness(old_text, new_text)
        } else if is_renamed && is_description(old.value, new.value) && is_reworded(old.value, new.value) {
            1.0
        } else if is_renamed {
            if old.value.field_count().min(new.value.field_count()) < FEWEST_FIELDS_IF_RENAMED {
                return None;
            }
            least = least.max(LEAST_LIKENESS_IF_RENAMED);
            Features::of(old.value).likeness(&Features::of(new.value))
        } else {
            item_likeness(old.value, new.value)
        };
        (likeness >= least).then_some(likeness)
    }

    /// Whether two items are different things however alike they look, as `A=1` and `B=1` are.
    fn are_about_different_things(&self, old: &DescribedItem, new: &DescribedItem) -> bool {
        if old.value.text().is_some() && new.value.text().is_some() {
            return old.has_other_topic_than(new);
        }
        self.rules.subject_fields(old.value).any(|field| {
            old.value.get(field).zip(new.value.get(field)).is_some_and(|(old, new)| item_likeness(old, new) == 0.0)
        })
    }

    /// What is left of a stretch was changed in place, if it has nothing but its place to be known by.
    fn link_by_position(&mut self, stretch: &DiffOp) {
        let (mut olds, mut news) = self.free_in(stretch);
        olds.retain(|&old| !self.old[old].goes_by_flag());
        news.retain(|&new| !self.new[new].goes_by_flag());
        for (&old_position, &new_position) in olds.iter().zip(&news) {
            let (old, new) = (&self.old[old_position], &self.new[new_position]);
            let are_scalars =
                old.value.kind().is_some() && new.value.kind().is_some() && !old.has_other_topic_than(new);
            let have_same_sole_key =
                old.key.is_none() && sole_key(old.value).is_some_and(|key| sole_key(new.value) == Some(key));
            let are_alike = have_same_sole_key || self.sufficient_likeness(old, new, Place::Same).is_some();
            if are_scalars || are_alike && olds.len() == news.len() {
                self.pairing.link(old_position, new_position);
            }
        }
    }
}

/// Whether an item's `name` is a phrase, as those of Ansible's tasks and of a workflow's steps are.
fn is_description(old: &Value, new: &Value) -> bool {
    [old, new].iter().any(|item| item.text_at(&["name"]).is_some_and(|name| name.contains(' ')))
}

/// Whether two maps are one item under a reworded name: they differ in one text alone, and that is a phrase under `name`,
/// or was only lengthened or shortened.
pub fn is_reworded(old: &Value, new: &Value) -> bool {
    let differing = old.entries().iter().filter(|(key, value)| new.get(key) != Some(value));
    let Ok((key, old_name)) = differing.exactly_one() else { return false };
    let (Some(old_name), Some(new_name)) = (old_name.text(), new.text_at(&[key])) else { return false };
    let is_related = old_name.contains(new_name) || new_name.contains(old_name);
    let has_same_keys = old.entries().len() == new.entries().len() && old.entries().len() > 1;
    has_same_keys && (is_related || &**key == "name" && is_description(old, new))
}

/// The key of a map that has just one.
fn sole_key(item: &Value) -> Option<&str> {
    match item.entries() {
        [(key, _)] => Some(key),
        _ => None,
    }
}

/// Whether two values are equal as data, but for the order of list items that have keys.
pub fn same_but_for_order(first: &Value, second: &Value) -> bool {
    if first == second {
        return true;
    }
    if first.tag() != second.tag() {
        return false;
    }
    match (first.data(), second.data()) {
        (ValueData::Map(_), ValueData::Map(_)) if first.entries().len() == second.entries().len() => first
            .entries()
            .iter()
            .all(|(key, child)| second.get(key).is_some_and(|other| same_but_for_order(child, other))),
        (ValueData::List(left), ValueData::List(right)) if left.len() == right.len() => {
            let mut pairing = Pairing::new(left.len(), right.len());
            pairing.link_unique(|at| inferred_key(&left[at]), |at| inferred_key(&right[at]));
            let keyless = pairing.free_old().into_iter().zip(pairing.free_new());
            pairing.pairs().chain(keyless).all(|(old, new)| same_but_for_order(&left[old], &right[new]))
        }
        _ => false,
    }
}
