//! Keeps an entry after the sibling that it depends on, where the merged order would put it before.
//!
//! A variable must follow those that it uses. A key must follow a YAML merge key (`<<`) that has it too, because Helm and
//! kubectl let a merge key overwrite the keys before it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::planner::Planner;
use super::slot::{OrderedSlots, Presence, Slot};
use crate::format::MERGE_KEY;
use crate::merge::entry_ref::EntryRef;
use crate::merge::remarks::Extent;
use crate::tree::Side;

/// For each slot that has any, the slots that must come before it.
type Prerequisites = FxHashMap<usize, Vec<usize>>;

impl<'a> Planner<'a, '_> {
    /// Moves each entry of the collection that is `parent`'s value down, as far as its prerequisites make it.
    pub fn respect_prerequisites(&mut self, parent: &Slot<'a>, slots: &mut OrderedSlots<'a>) {
        let mut prerequisites = self.variables_used(parent, slots);
        if let Some(merge_key) =
            slots.order.iter().copied().find(|&index| name_of(&slots.all[index]) == Some(MERGE_KEY))
        {
            for index in self.keys_that_override(slots, merge_key) {
                prerequisites.entry(index).or_default().push(merge_key);
            }
        }
        if prerequisites.is_empty() {
            return;
        }
        let order = delayed_until_prerequisites(&slots.order, &prerequisites);
        if order != slots.order {
            tracing::debug!(field = parent.field_path.field(), "entries move below what they depend on");
            self.log.require_own_order();
            slots.order = order;
        }
    }

    /// The version of an entry that the result will have, if its value is not merged from parts.
    fn winning_version<'s>(&self, slot: &'s Slot<'a>) -> Option<&'s EntryRef<'a>> {
        let side = match slot.presence? {
            Presence::Copy(side) => side,
            Presence::Merge if !slot.is_changed_by_them() => Side::Ours,
            Presence::Merge => self.preview(&self.value_change(slot, Extent::Value)).side(),
            _ => Side::Theirs,
        };
        slot.versions[side].as_ref()
    }

    /// For each variable, those that it uses and that stand before it on the side that wrote it.
    fn variables_used(&self, parent: &Slot<'a>, slots: &OrderedSlots<'a>) -> Prerequisites {
        let mut prerequisites = Prerequisites::default();
        let Some(names_used_in) = parent.kinds.sibling_finder(&parent.field_path.keys_and_items()) else {
            return prerequisites;
        };
        let by_name: FxHashMap<_, _> =
            slots.order.iter().filter_map(|&index| Some((name_of(&slots.all[index])?, index))).collect();
        for &index in &slots.order {
            let Some(user) = self.winning_version(&slots.all[index]) else { continue };
            let Some(text) = user.written().text().or(user.written().text_at(&["value"])) else { continue };
            for name in names_used_in(text) {
                if let Some(&used) = by_name.get(&*name)
                    && slots.all[used].versions[user.side].as_ref().is_some_and(|used| comes_before(used, user))
                {
                    prerequisites.entry(index).or_default().push(used);
                }
            }
        }
        prerequisites
    }

    /// The keys that a side wrote, that the merge key has too, and that their own side does not let it overwrite.
    fn keys_that_override(&self, slots: &OrderedSlots<'a>, merge_key: usize) -> Vec<usize> {
        let merge_keys = &slots.all[merge_key].versions;
        let mut overriding = Vec::new();
        for &index in &slots.order {
            let slot = &slots.all[index];
            let Some(key) = name_of(slot) else { continue };
            if !merge_keys.iter().flatten().any(|merge_key| brings(merge_key, key)) {
                continue;
            }
            let Some(written) = self.winning_version(slot) else { continue };
            let is_edit = slot.versions.base.as_ref().map(EntryRef::written) != Some(written.written());
            let is_overwritten_on_its_side =
                merge_keys[written.side].as_ref().is_some_and(|own| brings(own, key) && comes_before(written, own));
            if is_edit && !is_overwritten_on_its_side {
                overriding.push(index);
            }
        }
        overriding
    }
}

/// The key of a map's entry, or the `name` of a list's item.
fn name_of<'a>(slot: &Slot<'a>) -> Option<&'a str> {
    let entry = slot.versions.first()?;
    entry.entry.key.as_deref().or(entry.written().text_at(&["name"]))
}

fn comes_before(first: &EntryRef, second: &EntryRef) -> bool {
    first.entry.head.start() < second.entry.head.start()
}

/// Whether a map that a merge key names has `key`.
fn brings(merge_key: &EntryRef, key: &str) -> bool {
    let named = &merge_key.node().value;
    named.as_list().unwrap_or(std::slice::from_ref(named)).iter().any(|map| map.get(key).is_some())
}

/// The order with each slot held back until its prerequisites have come. If they form a cycle, the order stays as it is.
fn delayed_until_prerequisites(order: &[usize], prerequisites: &Prerequisites) -> Vec<usize> {
    let (mut delayed, mut placed) = (Vec::with_capacity(order.len()), FxHashSet::default());
    let mut waiting_for = FxHashMap::<usize, Vec<usize>>::default();
    for &next in order {
        let mut candidates = vec![next];
        while let Some(slot) = candidates.pop() {
            if let Some(&missing) = prerequisites.get(&slot).into_iter().flatten().find(|slot| !placed.contains(*slot))
            {
                waiting_for.entry(missing).or_default().push(slot);
            } else {
                delayed.push(slot);
                placed.insert(slot);
                candidates.extend(waiting_for.remove(&slot).unwrap_or_default().into_iter().rev());
            }
        }
    }
    if delayed.len() == order.len() { delayed } else { order.to_vec() }
}
