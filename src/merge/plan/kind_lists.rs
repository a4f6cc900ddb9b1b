//! Makes the slots of resources, which stand in a file or in a `kind: List`, and plans a List that objects move into or
//! out of.

use itertools::Itertools;

use super::model::{CollectionPlan, ValuePlan};
use super::planner::Planner;
use super::slot::{Presence, Slot, Slots};
use crate::merge::align::{Container, ITEMS_KEY, ListId, ResourceVersion};
use crate::merge::entry_ref::EntryRef;
use crate::tree::{Side, Sides};

impl<'a> Planner<'a, '_> {
    /// A slot for each resource that a container holds on any side. One that ends up elsewhere is absent here.
    pub fn resource_slots(&self, container: Container) -> Slots<'a> {
        let members = self.context.alignment.members(container).collect_vec();
        let mut all = Vec::with_capacity(members.len());
        for member in &members {
            let versions = Sides::from_fn(|side| entry_of(side, member.versions[side].as_ref()?));
            let resource_refs = member.versions.each(|version| version.resource.resource_ref.clone());
            let mut slot =
                Slot { list: member.list, ..Slot::of_resource(versions, resource_refs, self.context.catalog) };
            if member.destination != Some(container) {
                slot.presence = Some(Presence::Absent);
            }
            all.push(slot);
        }
        let sequences = Sides::from_fn(|side| {
            let place_here = |index: usize| {
                let version =
                    members[index].versions[side].as_ref().filter(|version| version.container == container)?;
                Some((version.resource.document, version.resource.item, index))
            };
            (0..members.len()).filter_map(place_here).sorted().map(|(.., index)| index).collect()
        });
        Slots { all, sequences }
    }

    /// The List of a slot, if an object moves into or out of it. Its versions cannot be compared as wholes then.
    pub fn list_with_moves(&self, slot: &Slot) -> Option<ListId> {
        slot.list.filter(|&list| self.context.alignment.has_moves(Container::List(list)))
    }

    /// Decides a List with moves that only `side` has. It stays if any object stays in it, or if we wrote its own fields.
    pub fn decide_one_sided_list(&mut self, slot: &Slot<'a>, list: ListId, side: Side) -> Presence {
        let own_fields = slot.versions.each(|entry| entry.written().with_at(&[ITEMS_KEY], None));
        let mut items = self.resource_slots(Container::List(list));
        if side == Side::Ours && own_fields.ours != own_fields.base
            || items.all.iter().any(|item| self.would_stay(item))
        {
            return Presence::ListOf(side);
        }
        self.decide_presence(&mut items.all);
        Presence::Absent
    }

    /// Plans the List that `owner` is: its own fields as they are, and its items merged.
    pub fn plan_one_sided_list(&mut self, slot: &Slot<'a>, owner: &EntryRef<'a>) -> CollectionPlan<'a> {
        let mut plan = CollectionPlan::copy_of(owner);
        for entry in &mut plan.entries {
            let Some(key) = entry.sources.first().and_then(|source| source.entry.key.as_ref()) else { continue };
            if &**key == ITEMS_KEY {
                let items_slot = slot.child(entry.sources.clone(), slot.field_path.key(key));
                let items = self.plan_collection(&Slot { list: slot.list, ..items_slot }, entry.sources.clone());
                entry.data = items.data();
                entry.value = ValuePlan::Collection(items.into());
            }
        }
        plan
    }
}

/// The document or the List's item in which a resource is written.
fn entry_of<'a>(side: Side, version: &ResourceVersion<'a>) -> Option<EntryRef<'a>> {
    let document = EntryRef::of_document(side, version.file, version.resource.document)?;
    match version.resource.item {
        Some(item) => document.child_with_key(ITEMS_KEY)?.child(item),
        None => Some(document),
    }
}
