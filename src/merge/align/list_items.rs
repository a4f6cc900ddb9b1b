//! Aligns the items of three versions of a list.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::join::{BasePairings, Positions, join, pair_equal, sequences};
use super::replacements::split_replacements;
use crate::kinds::{Certainty, ListRules, Topic};
use crate::merge::policy::KnownItemChange;
use crate::resource::{ItemName, Pairing, is_named_by_target, pair_items_by, with_patch_opened};
use crate::tree::{Side, Sides, Step, Value};

/// Three versions of a list, with all that is known of their items.
pub struct ListVersions {
    pub rules: ListRules,
    pub items: Sides<Vec<Value>>,
    /// The items as they are compared, which is with their inline patches opened.
    compared: Sides<Vec<Value>>,
    pub names: Sides<Vec<ItemName>>,
    /// The topic of each item, if only one item may have it and no other item of that side does.
    topics: Sides<Vec<Option<Topic>>>,
}

/// Which items of three lists are versions of one item.
pub struct AlignedItems {
    pub positions: Positions,
    /// The indices into `positions` of the items that both sides replaced. Their versions are not to be mixed.
    pub indivisible: Vec<usize>,
}

impl ListVersions {
    pub fn new(rules: ListRules, items: Sides<Vec<Value>>, names: Sides<Vec<ItemName>>) -> ListVersions {
        let compared = with_patches_opened(&items);
        let topics = compared.map(|items| {
            let all = items.iter().map(|item| rules.topic_of(item)).collect_vec();
            // A topic that one side has twice is evidently no identity in this list.
            let counts = all.iter().flatten().counts();
            let is_identity = |topic: &&Topic| topic.certainty != Certainty::Shared && counts[topic] == 1;
            all.iter().map(|topic| topic.as_ref().filter(is_identity).cloned()).collect()
        });
        ListVersions { rules, items, compared, names, topics }
    }

    fn key(&self, side: Side, position: usize) -> Option<&Step> {
        let name = &self.names[side][position];
        name.is_key.then_some(&name.stable)
    }

    /// The item's topic. One that is only likely does not count beside a key.
    fn topic(&self, side: Side, position: usize) -> Option<&Topic> {
        let topic = self.topics[side][position].as_ref()?;
        (topic.certainty == Certainty::Unique || self.key(side, position).is_none()).then_some(topic)
    }

    /// Whether a key, a rule or the list's being a set says what tells the item from its siblings.
    pub fn is_identified(&self, side: Side, position: usize) -> bool {
        self.key(side, position).is_some()
            || self.topic(side, position).is_some_and(|topic| topic.certainty == Certainty::Unique)
            || self.rules.is_set()
    }

    /// Whether two versions of an item have the same key, topic or name, so that their match is no inference.
    pub fn have_same_identity(&self, first: (Side, usize), second: (Side, usize)) -> bool {
        let (key, topic) = (self.key(first.0, first.1), self.topic(first.0, first.1));
        let name = &self.names[first.0][first.1].stable;
        key.is_some() && key == self.key(second.0, second.1)
            || is_named_by_target(name) && *name == self.names[second.0][second.1].stable
            || topic.is_some() && topic == self.topic(second.0, second.1)
    }

    /// Aligns the items by their positions alone. The sides that have the list must have equally many items.
    pub fn align_by_position(&self) -> AlignedItems {
        let versions_at = |position: usize| self.items.map(|items| (position < items.len()).then_some(position));
        let length = self.items.iter().map(Vec::len).max().unwrap_or(0);
        AlignedItems { positions: (0..length).map(versions_at).collect(), indivisible: Vec::new() }
    }

    /// Aligns a list that only theirs changed. The `known` items keep their partners, or stay without any.
    pub fn align_around(&self, known: &[KnownItemChange]) -> AlignedItems {
        let Sides { ours, theirs, .. } = &self.compared;
        let mut pairing = Pairing::new(ours.len(), theirs.len());
        for (old, new) in known.iter().filter_map(|change| change.ours.zip(change.theirs)) {
            pairing.link(old, new);
        }
        let known_ours: FxHashSet<usize> = known.iter().filter_map(|change| change.ours).collect();
        let known_theirs: FxHashSet<usize> = known.iter().filter_map(|change| change.theirs).collect();
        let others = |items: &[Value], known: &FxHashSet<usize>| -> (Vec<usize>, Vec<Value>) {
            items.iter().cloned().enumerate().filter(|(position, _)| !known.contains(position)).unzip()
        };
        let ((olds, old_items), (news, new_items)) = (others(ours, &known_ours), others(theirs, &known_theirs));
        for (old, new) in pair_items_by(&old_items, &new_items, &self.rules).pairs() {
            pairing.link(olds[old], news[new]);
        }
        let unchanged = Pairing::by_position(ours.len());
        let positions = join(&unchanged, &pairing, |ours, theirs| Pairing::new(ours.len(), theirs.len()));
        AlignedItems { positions, indivisible: Vec::new() }
    }

    /// Aligns the items by their keys, their topics and their content.
    pub fn align(&self) -> AlignedItems {
        let mut pairings =
            BasePairings::new(|side| pair_items_by(&self.compared.base, &self.compared[side], &self.rules));
        split_replacements(&self.compared, &self.rules, &mut pairings);
        let mut renamed_by_us = pairings.split_clashing_renames(|side, position| self.key(side, position));
        renamed_by_us.extend(pairings.split_clashing_renames(|side, position| self.topic(side, position)));

        let mut positions = join(&pairings.ours, &pairings.theirs, |ours, theirs| {
            let identities = |side: Side, added: &[usize]| {
                added.iter().map(|&position| self.addition_identity(side, position)).collect_vec()
            };
            let mut added = pair_equal(&identities(Side::Ours, ours), &identities(Side::Theirs, theirs));
            added.link_unique(|at| self.topic(Side::Ours, ours[at]), |at| self.topic(Side::Theirs, theirs[at]));
            added
        });
        let mut indivisible = self.join_replacements(&mut positions);
        indivisible
            .extend(positions.iter().positions(|item| item.ours.is_some_and(|ours| renamed_by_us.contains(&ours))));
        AlignedItems { positions, indivisible }
    }

    fn addition_identity(&self, side: Side, position: usize) -> AdditionIdentity<'_> {
        let items = &self.items[side];
        // A rule may say that there is more to an item's identity than its name, as there is to a chart's with its alias.
        if let Some(key) = self.key(side, position) {
            let is_declared = !self.rules.declared_keys().is_empty();
            return AdditionIdentity::Key(key, self.topic(side, position).filter(|_| !is_declared));
        }
        let is_bare_flag = |item: &Value| item.text().is_some_and(|text| text.starts_with('-') && !text.contains('='));
        let item = &items[position];
        let (mut its_flag, mut its_value) = (None, None);
        if is_bare_flag(item) {
            its_value = items.get(position + 1).filter(|next| !is_bare_flag(next));
        } else {
            its_flag = items[..position].last().filter(|previous| is_bare_flag(previous));
        }
        AdditionIdentity::Content([its_flag, Some(item), its_value].map(|item| item.map(Value::digest)))
    }

    /// Where both sides put something else in the place of an item, the three count as versions of one item, and clash.
    /// It gives the indices of those items.
    fn join_replacements(&self, positions: &mut Positions) -> Vec<usize> {
        if self.rules.is_set() {
            return Vec::new();
        }
        let sequences = sequences(positions);
        let unmatched = Sides::from_fn(|side| self.unmatched_by_place(positions, side, &sequences[side]));
        let mut joined = Vec::new();
        for (place, in_base) in &unmatched.base {
            let (Some(in_ours), Some(in_theirs)) = (unmatched.ours.get(place), unmatched.theirs.get(place)) else {
                continue;
            };
            for (&base, &ours, &theirs) in itertools::izip!(in_base, in_ours, in_theirs) {
                positions[base].ours = positions[ours].ours.take();
                positions[base].theirs = positions[theirs].theirs.take();
                joined.push(base);
            }
        }
        joined
    }

    /// The items that only `side` has, grouped by the nearest item before them that all sides have.
    ///
    /// An item with a declared key, and a flag, is left out: it is known to be a thing of its own, wherever it stands.
    fn unmatched_by_place(
        &self,
        positions: &Positions,
        side: Side,
        sequence: &[usize],
    ) -> FxHashMap<Option<usize>, Vec<usize>> {
        let keys_are_known = !self.rules.declared_keys().is_empty() || self.rules.is_command();
        let mut groups = FxHashMap::<_, Vec<usize>>::default();
        let mut last_shared = None;
        for &index in sequence {
            let has_known_key = keys_are_known && positions[index][side].is_some_and(|at| self.key(side, at).is_some());
            match positions[index].iter().flatten().count() {
                3 => last_shared = Some(index),
                1 if !has_known_key => groups.entry(last_shared).or_default().push(index),
                _ => {}
            }
        }
        groups
    }
}

/// A text has no likeness to a map, so no patch is opened unless all of them parse.
fn with_patches_opened(items: &Sides<Vec<Value>>) -> Sides<Vec<Value>> {
    match items.map(|items| items.iter().map(with_patch_opened).collect::<Option<Vec<_>>>()) {
        Sides { base: Some(base), ours: Some(ours), theirs: Some(theirs) } => Sides::new(base, ours, theirs),
        _ => items.clone(),
    }
}

/// What makes an item that one side added the same as one that the other side added.
#[derive(PartialEq, Eq, Hash)]
enum AdditionIdentity<'a> {
    Key(&'a Step, Option<&'a Topic>),
    /// The digests of the flag whose value it is, of the item itself, and of its value if it is a flag.
    Content([Option<u128>; 3]),
}
