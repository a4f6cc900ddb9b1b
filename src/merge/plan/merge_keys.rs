//! Keeps a key that one side set from landing above a `<<` that brings in the same key.
//!
//! By YAML's specification a map's own key wins wherever it stands. For Helm and kubectl, a later `<<` overwrites it.

use itertools::Itertools;

use super::slot::{OrderedSlots, Slot};
use crate::format::MERGE_KEY;
use crate::format::yaml::merged_maps;
use crate::merge::entry_ref::EntryRef;
use crate::tree::Side;

/// Moves each such key to directly below the last `<<`, where every reader takes its own value.
pub fn move_set_keys_below_merge_keys(slots: &mut OrderedSlots) {
    let Some(last) = slots.order.iter().rposition(|&index| is_merge_key(&slots.all[index])) else { return };
    let merge_keys = slots.all.iter().filter(|slot| is_merge_key(slot)).collect_vec();
    slots.order[..=last].sort_by_cached_key(|&index| must_be_below(&slots.all[index], &merge_keys));
}

fn is_merge_key(slot: &Slot) -> bool {
    slot.versions.first().is_some_and(|version| version.entry.key.as_deref() == Some(MERGE_KEY))
}

/// Whether a side set the key and has no `<<` that overwrites it, while the other side has a `<<` that could.
fn must_be_below(slot: &Slot, merge_keys: &[&Slot]) -> bool {
    [(Side::Ours, Side::Theirs), (Side::Theirs, Side::Ours)].into_iter().any(|(side, other_side)| {
        let Some(own) = &slot.versions[side] else { return false };
        let sources_on = |side: Side| {
            let versions = merge_keys.iter().filter_map(move |merge_key| merge_key.versions[side].as_ref());
            versions.filter(|merge_key| brings_in(merge_key, own))
        };
        let is_set = slot.versions.base.as_ref().is_none_or(|base| base.written() != own.written());
        let is_overwritten = sources_on(side).any(|merge_key| merge_key.entry.head.start() > own.entry.head.start());
        is_set && !is_overwritten && sources_on(other_side).next().is_some()
    })
}

fn brings_in(merge_key: &EntryRef, field: &EntryRef) -> bool {
    let Some(key) = &field.entry.key else { return false };
    merged_maps(&merge_key.node().value).iter().any(|map| map.get(key).is_some())
}
