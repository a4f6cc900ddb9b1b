//! Aligns the items of three versions of a list.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::join::{BasePairings, Positions, join, pair_equal, sequences};
use crate::kinds::ListRules;
use crate::resource::{ItemName, pair_items_by};
use crate::tree::{Side, Sides, Step, Value};

/// Which items of three lists are versions of one item.
pub struct AlignedItems {
    pub positions: Positions,
    /// The indices into `positions` of the items that both sides replaced. Their versions are not to be mixed.
    pub indivisible: Vec<usize>,
}

/// `names` has the name of each of the `items`.
pub fn align_items(items: &Sides<Vec<Value>>, names: &Sides<Vec<ItemName>>, rules: &ListRules) -> AlignedItems {
    let topics = items.map(|items| items.iter().map(|item| rules.topic_of(item)).collect_vec());
    let topic_counts = topics.map(|topics| topics.iter().flatten().counts());
    // A topic that one side has twice is evidently no identity in this list.
    let unique_topic = |side: Side, position: usize| {
        topics[side][position].as_ref().filter(|topic| topic.is_unique && topic_counts[side][topic] == 1)
    };
    let key = |side: Side, position: usize| {
        let name = &names[side][position];
        name.is_key.then_some(&name.stable)
    };
    let mut pairings = BasePairings::new(|side| pair_items_by(&items.base, &items[side], rules));
    let mut renamed_by_us = pairings.split_clashing_renames(key);
    renamed_by_us.extend(pairings.split_clashing_renames(unique_topic));

    let mut positions = join(&pairings.ours, &pairings.theirs, |ours, theirs| {
        let identities = |side: Side, added: &[usize]| {
            added.iter().map(|&position| addition_identity(&items[side], &names[side], position)).collect_vec()
        };
        let mut added = pair_equal(&identities(Side::Ours, ours), &identities(Side::Theirs, theirs));
        added.link_unique(|at| unique_topic(Side::Ours, ours[at]), |at| unique_topic(Side::Theirs, theirs[at]));
        added
    });
    let mut indivisible = join_replacements(&mut positions, names);
    indivisible.extend(positions.iter().positions(|item| item.ours.is_some_and(|ours| renamed_by_us.contains(&ours))));
    AlignedItems { positions, indivisible }
}

/// What makes an item that one side added the same as one that the other side added.
#[derive(PartialEq, Eq, Hash)]
enum AdditionIdentity<'a> {
    Key(&'a Step),
    /// The digests of the flag whose value it is, of the item itself, and of its value if it is a flag.
    Content([Option<u128>; 3]),
}

fn addition_identity<'a>(items: &[Value], names: &'a [ItemName], position: usize) -> AdditionIdentity<'a> {
    if names[position].is_key {
        return AdditionIdentity::Key(&names[position].stable);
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

/// Where both sides put something else in the place of an item without a key, the three count as versions of one item.
/// It gives the indices of those items.
fn join_replacements(positions: &mut Positions, names: &Sides<Vec<ItemName>>) -> Vec<usize> {
    let sequences = sequences(positions);
    let unmatched = Sides::from_fn(|side| unmatched_by_place(positions, side, &sequences[side], &names[side]));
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

/// The items without a key that only `side` has, grouped by the nearest item before them that all sides have.
fn unmatched_by_place(
    positions: &Positions,
    side: Side,
    sequence: &[usize],
    names: &[ItemName],
) -> FxHashMap<Option<usize>, Vec<usize>> {
    let mut groups = FxHashMap::<_, Vec<usize>>::default();
    let mut last_shared = None;
    for &index in sequence {
        let has_key = positions[index][side].is_some_and(|position| names[position].is_key);
        match positions[index].iter().flatten().count() {
            3 => last_shared = Some(index),
            1 if !has_key => groups.entry(last_shared).or_default().push(index),
            _ => {}
        }
    }
    groups
}
