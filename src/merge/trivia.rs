//! Merges comments and blank lines.
//!
//! A comment that touches an entry belongs to it, and moves with it. Blank lines, and comments that they set apart,
//! belong to a place between entries.

use itertools::Itertools;

use super::slot::{At, Fate, Members, Slot};
use super::splicer::Splicer;
use super::{Change, Subject, lines};
use crate::resource::Pairing;
use crate::tree::{Side, Sides, Value};

/// The blank lines and comments between two slots of one side. `None` is the collection's start or end.
struct Gap {
    text: String,
    after: Option<usize>,
    before: Option<usize>,
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn bare_lines(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).collect()
}

/// The side that made all of the other's edit and more, if both only added lines or both only removed some.
fn goes_further(lines: Sides<Vec<&str>>) -> Option<Side> {
    let is_within = |part: Side, whole: Side| {
        let mut rest = lines[whole].iter();
        lines[part].iter().all(|line| rest.contains(line))
    };
    [(Side::Ours, Side::Theirs), (Side::Theirs, Side::Ours)].into_iter().find_map(|(side, other)| {
        let adds = is_within(Side::Base, other) && is_within(other, side);
        (adds || is_within(other, Side::Base) && is_within(side, other)).then_some(side)
    })
}

fn match_gaps(old: &[Gap], new: &[Gap]) -> Pairing {
    let mut pairing = Pairing::new(old.len(), new.len());
    let (old_text, new_text) = (
        old.iter().map(|gap| bare_lines(&gap.text)).collect_vec(),
        new.iter().map(|gap| bare_lines(&gap.text)).collect_vec(),
    );
    pairing.link_unique(|at| Some((old[at].before, &old_text[at])), |at| Some((new[at].before, &new_text[at])));
    pairing.link_unique(|at| Some((old[at].after, &old_text[at])), |at| Some((new[at].after, &new_text[at])));
    pairing.link_unique(|at| (!is_blank(&old[at].text)).then(|| &old_text[at]), |at| Some(&new_text[at]));
    pairing.link_unique(|at| Some(old[at].before), |at| Some(new[at].before));
    pairing.link_unique(|at| Some(old[at].after), |at| Some(new[at].after));
    pairing
}

impl<'a> Splicer<'a> {
    /// Merges one comment by line. Indentation and blank lines are layout, about which the policy is not asked.
    pub fn remark(&mut self, slot: &Slot<'a>, texts: &Sides<Option<String>>) -> String {
        let (Some(ours), Some(theirs)) = (&texts.ours, &texts.theirs) else {
            return texts.first().cloned().unwrap_or_default();
        };
        let texts = Sides::new(texts.base.as_deref().unwrap_or(""), ours.as_str(), theirs.as_str());
        if texts.winner() == Some(Side::Ours) {
            return ours.clone();
        }
        let refusals = self.referee.refusals;
        let lines = texts.map(|text| text.split_inclusive('\n').collect_vec());
        let merged = lines::merge(&lines, str::trim, |hunk| {
            let words =
                hunk.map(|lines| lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).join("\n"));
            if words.winner() == Some(Side::Ours) {
                return self.referee.layout(&hunk);
            }
            let values = words.map(|words| (!words.is_empty()).then(|| Value::string(words.as_str())));
            let change = Change::new(&slot.resource_refs, &slot.field_path, Subject::Comment, values);
            match goes_further(words.map(|words| words.lines().collect())) {
                Some(Side::Ours) => Side::Ours,
                Some(_) => self.referee.decide(Change { contested: false, loses_text: false, ..change }).side(),
                None => self.referee.decide(change).side(),
            }
        });
        if self.referee.refusals == refusals && self.referee.layout(&texts) == Side::Theirs {
            theirs.clone()
        } else {
            merged.concat()
        }
    }

    /// The comment above a collection's first entry, if a side shows that it is the collection's own: by keeping it on
    /// top when another entry came first.
    pub fn header(&mut self, members: &Members<'a>, indent: &str) -> Option<String> {
        let firsts = members.sequences.map(|sequence| sequence.first().copied());
        let leads = Sides::from_fn(|side| {
            members.slots[firsts[side]?].sides[side].as_ref().map(|at| self.piece(at, at.entry.lead, indent))
        });
        let own = bare_lines(leads.base.as_ref()?);
        let mut moved = [Side::Ours, Side::Theirs].into_iter().filter(|&side| firsts[side] != firsts.base).peekable();
        let keeps_it = |side: Side| leads[side].as_ref().is_some_and(|lead| bare_lines(lead).starts_with(&own));
        let is_header = !own.is_empty() && moved.peek().is_some() && moved.all(keeps_it);
        let first = members.order.first().filter(|_| is_header)?;
        Some(self.remark(&members.slots[*first], &leads))
    }

    /// The comments directly above an entry, but for the collection's header if it has one.
    pub fn lead(&mut self, members: &Members<'a>, index: usize, indent: &str, has_header: bool) -> String {
        let slot = &members.slots[index];
        let is_header = |at: &At| has_header && members.sequences[at.side].first() == Some(&index);
        let lead = self.remark(
            slot,
            &slot.voices().each(|at| if is_header(at) { String::new() } else { self.piece(at, at.entry.lead, indent) }),
        );
        let is_their_addition = slot.sides.ours.is_none() && slot.sides.base.is_none();
        if lead.is_empty() || !is_their_addition {
            return lead;
        }
        // An entry put between a comment and its owner takes the comment over. If we too took it from
        // its owner, or removed it, it must not come back with theirs.
        let sequence = &members.sequences.theirs;
        let position = sequence.iter().position(|&other| other == index).unwrap_or(0);
        let with_base = |other: &&usize| members.slots[**other].sides.base.is_some();
        let next = sequence[position..]
            .iter()
            .find(with_base)
            .map(|&next| members.slots[next].sides.each(|at| at.text(at.entry.lead)));
        let previous = sequence[..position]
            .iter()
            .rfind(with_base)
            .map(|&previous| members.slots[previous].sides.each(|at| at.text(at.entry.notes)));
        for owned in [previous, next].into_iter().flatten() {
            let owned = owned.map(|text| bare_lines(text.unwrap_or("")));
            let both_lost = !owned.base.is_empty()
                && !owned.ours.starts_with(&owned.base)
                && !owned.theirs.starts_with(&owned.base);
            if both_lost && bare_lines(&lead).starts_with(&owned.base) {
                return lead.split_inclusive('\n').skip(owned.base.len()).collect();
            }
        }
        lead
    }

    /// The gap before each entry of the result, then the one after the last. `feet` has a text for each side that has the collection.
    pub fn gaps(
        &mut self,
        parent: &Slot<'a>,
        members: &Members<'a>,
        feet: &Sides<Option<String>>,
        indent: &str,
    ) -> Vec<String> {
        let mut places = vec![None; members.slots.len()];
        members.order.iter().enumerate().for_each(|(place, &slot)| places[slot] = Some(place));
        // A side that lacks the collection has no opinion on its gaps.
        let voice = |side: Side| if feet[side].is_some() { side } else { Side::Base };
        let gaps = Sides::from_fn(|side| {
            let (side, mut after) = (voice(side), None);
            let texts = members.sequences[side].iter().map(|&slot| {
                (
                    members.slots[slot].sides[side]
                        .as_ref()
                        .map(|at| self.piece(at, at.entry.gap, indent))
                        .unwrap_or_default(),
                    Some(slot),
                )
            });
            let all = texts.chain(feet[side].clone().map(|foot| (foot, None)));
            all.map(|(text, before)| Gap { text, after: std::mem::replace(&mut after, before), before })
                .filter(|gap| !gap.text.is_empty())
                .collect_vec()
        });
        let mut result = vec![String::new(); members.order.len() + 1];
        if gaps.iter().all(Vec::is_empty) {
            return result;
        }
        // Where a gap before each of a side's slots lands: before the next slot that the result has.
        let landings = Sides::from_fn(|side| {
            let mut landings = vec![members.order.len(); members.slots.len()];
            members.sequences[voice(side)].iter().rev().fold(members.order.len(), |later, &slot| {
                landings[slot] = places[slot].unwrap_or(later);
                landings[slot]
            });
            landings
        });
        let fate =
            |slot: Option<usize>| slot.map(|slot| (members.slots[slot].fate, members.slots[slot].sides.each(|_| ())));
        let joined = super::joining::join(
            &match_gaps(&gaps.base, &gaps.ours),
            &match_gaps(&gaps.base, &gaps.theirs),
            |ours, theirs| {
                let mut added = Pairing::new(ours.len(), theirs.len());
                added.link_unique(|at| Some(gaps.ours[ours[at]].before), |at| Some(gaps.theirs[theirs[at]].before));
                added.pairs().collect()
            },
        );
        for position in joined {
            let mut gap = Sides::from_fn(|side| position[side].map(|at| &gaps[side][at]));
            // A gap that came or went with an entry shares that entry's fate.
            let neighbours = |gap: Option<&Gap>| {
                gap.into_iter().flat_map(|gap| [fate(gap.before), fate(gap.after)]).flatten().collect_vec()
            };
            if gap.theirs.is_none()
                && neighbours(gap.base).iter().any(|(fate, has)| has.theirs.is_none() && *fate != Fate::Gone)
            {
                gap.theirs = gap.base;
            }
            let is_their_addition = gap.base.is_none() && gap.ours.is_none();
            let came_with = neighbours(gap.theirs)
                .into_iter()
                .find(|(_, has)| is_their_addition && has.ours.is_none())
                .map(|(fate, _)| fate);
            let befores = gap.each(|gap| gap.before);
            let landing = |side: Side| {
                befores[side].map(|before| before.map_or(members.order.len(), |slot| landings[side][slot]))
            };
            let place = match befores.winner() {
                Some(side) if befores[side].is_some() => landing(side),
                _ => [Side::Ours, Side::Theirs].into_iter().filter_map(landing).min(),
            };
            let Some(place) = place.or(landing(Side::Base)).filter(|_| came_with != Some(Fate::Gone)) else { continue };
            let text = match came_with {
                Some(_) => gap.theirs.map(|gap| gap.text.clone()).unwrap_or_default(),
                None if feet.ours.is_none() || feet.theirs.is_none() => {
                    gap.first().map(|gap| gap.text.clone()).unwrap_or_default()
                }
                None => {
                    let owner = members.order.get(place).map_or(parent, |&slot| &members.slots[slot]);
                    self.remark(owner, &gap.map(|gap| Some(gap.map(|gap| gap.text.clone()).unwrap_or_default())))
                }
            };
            // Blank lines that lost what they set apart would only pile up.
            let is_edge = |gap: &&Gap| if place == 0 { gap.after.is_none() } else { gap.before.is_none() };
            let stranded =
                (place == 0 || place == members.order.len()) && ![gap.ours, gap.theirs].iter().flatten().any(is_edge);
            if is_blank(&result[place]) && !is_blank(&text) {
                result[place] = text;
            } else if !is_blank(&text) || result[place].is_empty() && !stranded {
                result[place].push_str(&text);
            }
        }
        result
    }
}
