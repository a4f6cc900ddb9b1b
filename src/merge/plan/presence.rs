//! Decides which entries the result has: their additions, their deletions, and their edits of what we deleted.

use super::planner::Planner;
use super::slot::{Presence, Slot};
use crate::merge::change::{Change, Subject};
use crate::merge::policy::Verdict;
use crate::merge::remarks::{Extent, has_new_remarks, remarks};
use crate::tree::{Side, Sides, Value};

/// What settles the presence of a slot.
enum PresenceQuestion {
    /// The three-way rule does, since they changed nothing about it.
    Settled(Presence),
    /// The policy's verdict on this change does.
    Open(Box<Change>),
}

impl<'a> Planner<'a, '_> {
    /// Decides each slot that is not decided yet.
    pub fn decide_presence(&mut self, slots: &mut [Slot<'a>]) {
        let mut undecided: Vec<usize> = (0..slots.len()).filter(|&index| slots[index].presence.is_none()).collect();
        // Reports list their deletions before their additions.
        undecided.sort_by_key(|&index| slots[index].versions.ours.is_none());
        for index in undecided {
            slots[index].presence = Some(self.decide_slot(&slots[index]));
        }
    }

    fn decide_slot(&mut self, slot: &Slot<'a>) -> Presence {
        if let Some(list) = self.list_with_moves(slot) {
            match (&slot.versions.ours, &slot.versions.theirs) {
                (Some(only), None) | (None, Some(only)) => return self.decide_one_sided_list(slot, list, only.side),
                _ => {}
            }
        }
        match self.presence_question(slot) {
            PresenceQuestion::Settled(presence) => presence,
            PresenceQuestion::Open(change) => self.decide_presence_change(slot, *change),
        }
    }

    fn decide_presence_change(&mut self, slot: &Slot<'a>, change: Change) -> Presence {
        if change.subject == Subject::Comment && self.preview(&change).side() == Side::Ours {
            // We deleted an entry whose comment they changed. It stays deleted, whether or not that comment was its own.
            self.log.defer(change);
            return Presence::Absent;
        }
        presence_after(slot, self.decide(change))
    }

    /// Whether the result would have the slot, if it were decided now.
    pub fn would_stay(&self, slot: &Slot<'a>) -> bool {
        let presence = slot.presence.unwrap_or_else(|| match self.presence_question(slot) {
            PresenceQuestion::Settled(presence) => presence,
            PresenceQuestion::Open(change) => presence_after(slot, self.preview(&change)),
        });
        presence != Presence::Absent
    }

    fn presence_question(&self, slot: &Slot<'a>) -> PresenceQuestion {
        let Sides { base, ours, theirs } = &slot.versions;
        let change = match (base, ours, theirs) {
            (_, Some(_), Some(_)) => return PresenceQuestion::Settled(Presence::Merge),
            (None, Some(_), None) => return PresenceQuestion::Settled(Presence::Copy(Side::Ours)),
            (_, None, None) => return PresenceQuestion::Settled(Presence::Absent),
            // We deleted it, and they left its value alone.
            (Some(base), None, Some(theirs)) if base.written() == theirs.written() => {
                if !has_new_remarks(theirs, Some(base), Extent::WholeEntry) {
                    return PresenceQuestion::Settled(Presence::Absent);
                }
                let comments = slot.versions.each(|entry| Value::string(remarks(entry, Extent::WholeEntry).join("\n")));
                self.change_at(slot, Subject::Comment, comments)
            }
            _ => self.value_change(slot, Extent::WholeEntry),
        };
        PresenceQuestion::Open(Box::new(Change { obstacle: change.obstacle.or(self.anchor_obstacle(slot)), ..change }))
    }
}

fn presence_after(slot: &Slot, verdict: Verdict) -> Presence {
    if verdict == Verdict::Split { Presence::Split } else { slot.presence_from(verdict.side()) }
}
