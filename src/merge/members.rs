//! Decides which entries of three collections the result has, and in what order.

use std::sync::Arc;

use itertools::Itertools;

use super::joining::{Positions, join_entries, join_items, join_resources, sequences};
use super::slot::{At, Fate, Members, Slot};
use super::splicer::Splicer;
use super::{Change, Reason, Subject, Verdict, exclusive, order};
use crate::format::Style;
use crate::resource::{FieldPath, Resource, ResourceRef, name_items};
use crate::tree::{Side, Sides, Value};

/// The resource that each child is, if they are the items of a `kind: List`.
fn listed<'a>(owner: &At<'a>) -> Option<Vec<&'a Resource>> {
    let items =
        owner.file.resources.iter().filter(|it| it.document == owner.document && it.item.is_some()).collect_vec();
    (items.len() == owner.node().entries().len()).then_some(items)
}

impl<'a> Splicer<'a> {
    /// Merges the entries of the collections that `owners` have as their values.
    pub fn members(&mut self, parent: &Slot<'a>, owners: &Sides<Option<At<'a>>>) -> Members<'a> {
        let children = owners.map(|owner| owner.as_ref().map(At::children).unwrap_or_default());
        let is_map = owners.first().is_some_and(|owner| owner.written().as_map().is_some());
        let field_path = &parent.field_path;
        let sides = |position: &Sides<Option<usize>>| {
            Sides::from_fn(|side| position[side].map(|at| children[side][at].clone()))
        };
        let may_be_list = field_path.depth() == 1
            && field_path.field() == "items"
            && parent.resource_refs.iter().flatten().all(|it| it.name.is_none());
        let resources = owners.map(|owner| owner.as_ref().filter(|_| may_be_list).map_or(Some(Vec::new()), listed));
        let (positions, mut slots): (Positions, Vec<Slot>);
        if is_map {
            positions = join_entries(&children.map(|children| children.iter().collect()));
            let slot = |sides: Sides<Option<At<'a>>>| {
                let field_path = sides
                    .first()
                    .map_or(&[][..], |at| at.entry.keys())
                    .iter()
                    .fold(field_path.clone(), |field_path, key| field_path.key(key));
                let counted = |at: &At| owners.ours.as_ref()?.written().get(at.entry.key.as_deref()?);
                let shadowed = sides.ours.as_ref().is_some_and(|at| counted(at) != Some(at.written()));
                Slot { shadowed, ..Slot::new(sides, parent.resource_refs.clone(), field_path) }
            };
            slots = positions.iter().map(sides).map(slot).collect();
        } else if may_be_list && resources.iter().all(Option::is_some) {
            let resources = resources.map(|side| side.clone().unwrap_or_default());
            positions = join_resources(&resources);
            let slot = |position: &Sides<Option<usize>>| {
                let resource_refs =
                    Sides::from_fn(|side| position[side].map(|at| resources[side][at].resource_ref.clone()));
                self.resource_slot(sides(position), resource_refs)
            };
            slots = positions.iter().map(slot).collect();
        } else {
            let items = children.map(|children| children.iter().map(|at| at.node().value.clone()).collect_vec());
            let names = items.map(|items| name_items(items, field_path.schema(), field_path.field()));
            let (joined, whole) = join_items(&items, &names, field_path);
            let slot = |position: &Sides<Option<usize>>| {
                let version = |side: Side| position[side].map(|at| (&names[side][at], &items[side][at]));
                let now = position.ours.zip(version(Side::Ours)).map(|(index, (name, item))| (index, name, item));
                let others = [Side::Theirs, Side::Base].into_iter().filter_map(version).collect_vec();
                Slot::new(sides(position), parent.resource_refs.clone(), field_path.item(now, &others))
            };
            slots = joined.iter().map(slot).collect();
            whole.into_iter().for_each(|slot| slots[slot].whole = true);
            positions = joined;
        }
        let sequences = sequences(&positions);
        if !is_map {
            self.settle_flags(&mut slots, &sequences, field_path);
        }
        let earlier = (self.referee.decisions.len(), self.referee.refusals);
        self.settle(&mut slots, is_map.then_some(field_path));
        let is_emptied = slots.iter().all(|it| it.fate == Fate::Gone) && !sequences.theirs.is_empty();
        if is_emptied
            && parent
                .resource_refs
                .first()
                .is_some_and(|resource_ref| exclusive::opens_when_empty(resource_ref, field_path))
        {
            self.referee.decisions.truncate(earlier.0);
            self.referee.refusals = earlier.1;
            for slot in slots.iter_mut().filter(|it| it.sides.ours.is_some()) {
                let side =
                    self.referee.decide(Change { obstacle: Some(Reason::Exclusive), ..slot.change(true) }).side();
                slot.fate = if side == Side::Ours { Fate::Copy(side) } else { Fate::Gone };
            }
        }
        self.arrange(slots, sequences, (!is_map).then_some(parent))
    }

    pub fn resource_slot(&self, sides: Sides<Option<At<'a>>>, resource_refs: Sides<Option<ResourceRef>>) -> Slot<'a> {
        let schema = self.catalog.schema(resource_refs.first().and_then(|resource_ref| resource_ref.name.as_ref()));
        Slot::new(sides, Arc::new(resource_refs), FieldPath::root(schema))
    }

    /// Decides each slot's fate. Their additions to a `map` come last, once it is known what of ours stays.
    pub fn settle(&mut self, slots: &mut [Slot<'a>], map: Option<&FieldPath>) {
        let open = (0..slots.len()).filter(|&slot| !slots[slot].is_settled);
        for slot in open.sorted_by_key(|&slot| slots[slot].sides.ours.is_none()) {
            // What can exclude is all in small maps, and this keeps a large one linear.
            let map = map.filter(|_| slots.len() < 100 && slots[slot].sides.ours.is_none());
            let rivals = map.map(|map| self.rivals(slots, &slots[slot], map)).unwrap_or_default();
            slots[slot].fate = self.fate(&slots[slot], rivals);
        }
    }

    /// The entries of ours that stay, and that cannot stand beside one that they add.
    fn rivals(&self, slots: &[Slot<'a>], added: &Slot<'a>, map: &FieldPath) -> Vec<FieldPath> {
        fn pair<'e>(at: &At<'e>) -> (&'e str, &'e Value) {
            (at.entry.key.as_deref().unwrap_or(""), at.written())
        }
        let excludes = |at: &Option<At>| {
            at.as_ref().zip(added.sides.theirs.as_ref()).is_some_and(|(a, b)| exclusive::exclude(map, pair(a), pair(b)))
        };
        let is_replaced = |it: &Slot| {
            it.written().winner() != Some(Side::Ours) && self.referee.policy.decide(&it.change(false)) == Verdict::Take
        };
        let stays = |it: &Slot| it.fate != Fate::Gone && (it.fate != Fate::Merge || !is_replaced(it));
        // If they have both, then both can be set.
        slots
            .iter()
            .filter(|it| excludes(&it.sides.ours) && !excludes(&it.sides.theirs) && stays(it))
            .map(|it| it.field_path.clone())
            .collect()
    }

    fn fate(&mut self, slot: &Slot<'a>, rivals: Vec<FieldPath>) -> Fate {
        let Sides { base, ours, theirs } = &slot.sides;
        let change = match (base, ours, theirs) {
            (_, Some(_), Some(_)) => return Fate::Merge,
            (None, Some(_), None) => return Fate::Copy(Side::Ours),
            (_, None, None) => return Fate::Gone,
            (Some(base), None, Some(theirs)) if base.written() == theirs.written() => {
                if !theirs.has_new_remarks(Some(base), true) {
                    return Fate::Gone;
                }
                let comments = slot.sides.each(|at| Value::string(at.remarks(true).join("\n")));
                Change::new(&slot.resource_refs, &slot.field_path, Subject::Comment, comments)
            }
            _ => slot.change(true),
        };
        let obstacle = rivals.first().map(|_| Reason::Exclusive).or(self.anchor_obstacle(slot));
        match self.referee.decide(Change { obstacle, rivals, ..change }) {
            Verdict::Split => Fate::Split,
            verdict if slot.sides[verdict.side()].is_some() => Fate::Copy(verdict.side()),
            _ => Fate::Gone,
        }
    }

    /// In a `list` the order is data, and the policy has a say. Elsewhere it is layout.
    pub fn arrange(
        &mut self,
        slots: Vec<Slot<'a>>,
        sequences: Sides<Vec<usize>>,
        list: Option<&Slot<'a>>,
    ) -> Members<'a> {
        let common = order::common(&sequences, slots.len());
        let obstacle = || common.ours.iter().find_map(|&slot| self.anchor_obstacle(&slots[slot]));
        let leader = match list {
            _ if common.winner() == Some(Side::Ours) => Side::Ours,
            None if obstacle().is_some() => Side::Ours,
            None => self.referee.layout(&common),
            Some(list) => {
                let names = |order: &Vec<usize>| order.iter().map(|&slot| Value::string(slots[slot].name())).collect();
                let change = Change::new(
                    &list.resource_refs,
                    &list.field_path,
                    Subject::Order,
                    common.map(|order| Some(Value::list(names(order), None))),
                );
                self.referee.decide(Change { obstacle: obstacle(), ..change }).side()
            }
        };
        let mut order = order::arrange(&sequences, slots.len(), leader);
        order.retain(|&slot| slots[slot].fate != Fate::Gone);
        // A key after a section's header would be in that section.
        order.sort_by_key(|&slot| {
            slots[slot].sides.first().is_some_and(|at| at.style == Style::Section && at.node().is_section())
        });
        Members { slots, sequences, order }
    }

    /// One side's collection, to be written out entry by entry.
    pub fn solo(&self, parent: &Slot<'a>, owner: &At<'a>) -> Members<'a> {
        let slot = |at: At<'a>| Slot {
            fate: Fate::Copy(at.side),
            ..Slot::new(Sides::only(at.side, at), parent.resource_refs.clone(), parent.field_path.clone())
        };
        let slots = owner.children().into_iter().map(slot).collect_vec();
        let mut sequences = Sides::<Vec<usize>>::default();
        sequences[owner.side] = (0..slots.len()).collect();
        Members { order: (0..slots.len()).collect(), slots, sequences }
    }
}
