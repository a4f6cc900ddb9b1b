//! Matches what three versions hold: entries of maps, items of lists, and resources.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::slot::At;
use crate::resource::{FieldPath, ItemName, Pairing, Resource, ResourceRef, match_resources, pair_items, topic};
use crate::tree::{Side, Sides, Step, Value};

/// For each slot, the position of its entry on each side.
pub type Positions = Vec<Sides<Option<usize>>>;

/// Joins the base's matches with ours and with theirs. `both_added` may then match what the base lacks.
pub fn join(
    ours: &Pairing,
    theirs: &Pairing,
    both_added: impl FnOnce(&[usize], &[usize]) -> Vec<(usize, usize)>,
) -> Positions {
    let kept = ours
        .new_of
        .iter()
        .zip(&theirs.new_of)
        .enumerate()
        .map(|(base, (ours, theirs))| Sides::new(Some(base), *ours, *theirs));
    let (our_new, their_new) = (ours.free_new(), theirs.free_new());
    let mut added = Pairing::new(our_new.len(), their_new.len());
    if !our_new.is_empty() && !their_new.is_empty() {
        both_added(&our_new, &their_new).into_iter().for_each(|(a, b)| added.link(a, b));
    }
    let our_slots = our_new
        .iter()
        .zip(&added.new_of)
        .map(|(&ours, twin)| Sides::new(None, Some(ours), twin.map(|at| their_new[at])));
    kept.chain(our_slots)
        .chain(added.free_new().into_iter().map(|at| Sides::only(Side::Theirs, their_new[at])))
        .collect()
}

/// Leaves a rename to a name that the other side added as a deletion and an addition, so that the result has that name
/// once. `pairings` are ours and theirs with the base. It gives the positions of what we had renamed so.
fn undo_clashing_renames<K: std::hash::Hash + Eq>(
    pairings: &mut [Pairing; 2],
    name: impl Fn(Side, usize) -> Option<K>,
) -> Vec<usize> {
    let mut ours = Vec::new();
    for (own, side, other) in [(0, Side::Ours, Side::Theirs), (1, Side::Theirs, Side::Ours)] {
        let added: FxHashSet<K> = pairings[1 - own].free_new().into_iter().filter_map(|at| name(other, at)).collect();
        let clashes = |&(old, new): &(usize, usize)| {
            !added.is_empty()
                && name(side, new).is_some_and(|new| added.contains(&new) && Some(new) != name(Side::Base, old))
        };
        for (old, new) in pairings[own].pairs().filter(clashes).collect_vec() {
            pairings[own].unlink(old);
            ours.extend((side == Side::Ours).then_some(new));
        }
    }
    ours
}

/// The slots in the order in which each side has them.
pub fn sequences(positions: &Positions) -> Sides<Vec<usize>> {
    Sides::from_fn(|side| {
        (0..positions.len())
            .filter(|&slot| positions[slot][side].is_some())
            .sorted_by_key(|&slot| positions[slot][side])
            .collect()
    })
}

fn pair_by<K: std::hash::Hash + Eq>(old: &[K], new: &[K]) -> Pairing {
    let mut pairing = Pairing::new(old.len(), new.len());
    let mut waiting = new.iter().enumerate().map(|(at, key)| (key, at)).into_group_map();
    // From the end, because of several entries with one key, the last counts.
    for (at, key) in old.iter().enumerate().rev() {
        waiting.get_mut(key).and_then(Vec::pop).into_iter().for_each(|twin| pairing.link(at, twin));
    }
    pairing
}

/// Matches a map's entries. Of those with one key, as INI files have them, equal ones match first, then
/// those that stand between the same equal ones.
fn pair_entries(old: &[&At], new: &[&At]) -> Pairing {
    let mut pairing = Pairing::new(old.len(), new.len());
    // Only an INI file means anything by a key that is repeated. Elsewhere the last one counts, and is the field.
    if old.first().is_some_and(|at| at.source.format.name() != "ini") {
        let lasts: FxHashMap<_, _> = new.iter().enumerate().map(|(at, it)| (&it.entry.key, at)).collect();
        let pairs = old.iter().enumerate().rev().filter_map(|(at, it)| Some((at, *lasts.get(&it.entry.key)?)));
        pairs.for_each(|(old, new)| pairing.link(old, new));
    }
    pairing.link_unique(
        |at| Some((&old[at].entry.key, old[at].written().digest())),
        |at| Some((&new[at].entry.key, new[at].written().digest())),
    );
    for is_by_place in [true, false] {
        // Each free entry, with its key and the last matched entry of that key before it.
        let free = |all: &[&At], twin: &dyn Fn(usize) -> Option<usize>| {
            let (mut last, mut free, mut places) = (FxHashMap::default(), Vec::new(), Vec::new());
            for (at, key) in all.iter().map(|it| &it.entry.key).enumerate() {
                if let Some(old) = twin(at) {
                    last.insert(key, old);
                } else {
                    free.push(at);
                    places.push((key.clone(), last.get(key).copied().filter(|_| is_by_place)));
                }
            }
            (free, places)
        };
        let (olds, old_places) = free(old, &|at| pairing.new_of[at].map(|_| at));
        let (news, new_places) = free(new, &|at| pairing.old_of[at]);
        pair_by(&old_places, &new_places).pairs().for_each(|(a, b)| pairing.link(olds[a], news[b]));
    }
    pairing
}

pub fn join_entries(entries: &Sides<Vec<&At>>) -> Positions {
    join(&pair_entries(&entries.base, &entries.ours), &pair_entries(&entries.base, &entries.theirs), |ours, theirs| {
        let pick = |side: Side, picked: &[usize]| picked.iter().map(|&at| entries[side][at]).collect_vec();
        pair_entries(&pick(Side::Ours, ours), &pick(Side::Theirs, theirs)).pairs().collect()
    })
}

/// Matches resources. What both sides added is the same only if it has the same identity.
pub fn join_resources(resources: &Sides<Vec<&Resource>>) -> Positions {
    // A document without a name goes by its file.
    let name = |side: Side, at: usize| Some(&resources[side][at].resource_ref).map(|it| it.identity().ok_or(&it.file));
    let mut pairings = [Side::Ours, Side::Theirs].map(|side| match_resources(&resources.base, &resources[side]));
    undo_clashing_renames(&mut pairings, name);
    join(&pairings[0], &pairings[1], |ours, theirs| {
        let mut added = Pairing::new(ours.len(), theirs.len());
        let (our, their) = (
            |at: usize| &resources.ours[ours[at]].resource_ref,
            |at: usize| &resources.theirs[theirs[at]].resource_ref,
        );
        fn in_file(resource_ref: &ResourceRef) -> Option<(&str, Option<[&str; 4]>, usize)> {
            Some((&resource_ref.file, resource_ref.identity(), resource_ref.ordinal))
        }
        added.link_unique(|at| in_file(our(at)), |at| in_file(their(at)));
        // An identity that the base has elsewhere too is an overlay's, which each side may add one of.
        let known: FxHashSet<_> = resources.base.iter().filter_map(|it| it.resource_ref.identity()).collect();
        added.link_unique(|at| our(at).identity().filter(|it| !known.contains(it)), |at| their(at).identity());
        added.pairs().collect()
    })
}

/// What makes an item that one side added the same as one that the other added.
#[derive(PartialEq, Eq, Hash)]
enum Sameness<'a> {
    Key(&'a Step),
    /// Its content, and in a command line, that of the flag before it or the value after it.
    Content([Option<u128>; 3]),
}

fn sameness<'a>(items: &[Value], names: &'a [ItemName], at: usize) -> Sameness<'a> {
    let is_flag = |item: &Value| item.text().is_some_and(|text| text.starts_with('-') && !text.contains('='));
    let before = at.checked_sub(1).map(|at| &items[at]).filter(|before| is_flag(before) && !is_flag(&items[at]));
    let after = items.get(at + 1).filter(|after| is_flag(&items[at]) && !is_flag(after));
    match &names[at] {
        name if name.is_key => Sameness::Key(&name.stable),
        _ => Sameness::Content([before, Some(&items[at]), after].map(|item| item.map(Value::digest))),
    }
}

/// Matches the items of the lists at `field_path`. It also gives the slots whose versions are not to be mixed.
pub fn join_items(
    items: &Sides<Vec<Value>>,
    names: &Sides<Vec<ItemName>>,
    field_path: &FieldPath,
) -> (Positions, Vec<usize>) {
    let field = field_path.field();
    // A topic that a side has twice is evidently none in this list.
    let counts = items.map(|items| items.iter().filter_map(|item| topic(item, field)).counts());
    let sole =
        |side: Side, at: usize| topic(&items[side][at], field).filter(|it| it.is_exclusive() && counts[side][it] == 1);
    let key = |side: Side, at: usize| Some(&names[side][at]).filter(|it| it.is_key).map(|it| &it.stable);
    let mut pairings =
        [Side::Ours, Side::Theirs].map(|side| pair_items(&items.base, &items[side], field_path.schema(), field));
    let renamed = [undo_clashing_renames(&mut pairings, key), undo_clashing_renames(&mut pairings, sole)].concat();
    let mut positions = join(&pairings[0], &pairings[1], |ours, theirs| {
        let pick = |side: Side, picked: &[usize]| {
            picked.iter().map(|&at| sameness(&items[side], &names[side], at)).collect_vec()
        };
        let mut added = pair_by(&pick(Side::Ours, ours), &pick(Side::Theirs, theirs));
        added.link_unique(|at| sole(Side::Ours, ours[at]), |at| sole(Side::Theirs, theirs[at]));
        added.pairs().collect()
    });
    let mut whole = join_replaced(&mut positions, names);
    whole.extend(positions.iter().positions(|it| it.ours.is_some_and(|at| renamed.contains(&at))));
    (positions, whole)
}

/// Where both sides put something else in the place of an item without a key, the three make one slot.
fn join_replaced(positions: &mut Positions, names: &Sides<Vec<ItemName>>) -> Vec<usize> {
    let sequences = sequences(positions);
    let is_alone = |slot: usize, side: Side| {
        positions[slot].iter().flatten().count() == 1 && positions[slot][side].is_some_and(|at| !names[side][at].is_key)
    };
    // For each side, the lone slots by the slot before them that all sides have.
    let mut lone = Sides::from_fn(|side| {
        let mut after = None;
        let place = |&slot: &usize| {
            after = if positions[slot].iter().all(Option::is_some) { Some(slot) } else { after };
            is_alone(slot, side).then_some((after, slot))
        };
        sequences[side].iter().filter_map(place).into_group_map()
    });
    let mut joined = Vec::new();
    for (after, bases) in std::mem::take(&mut lone.base) {
        let (Some(ours), Some(theirs)) = (lone.ours.get(&after), lone.theirs.get(&after)) else { continue };
        for (base, &ours, &theirs) in itertools::izip!(bases, ours, theirs) {
            (positions[base].ours, positions[base].theirs) =
                (positions[ours].ours.take(), positions[theirs].theirs.take());
            joined.push(base);
        }
    }
    joined
}
