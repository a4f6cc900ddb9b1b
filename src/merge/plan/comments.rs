//! Plans the comments that touch an entry. They belong to it, move with it, and merge by line.

use itertools::Itertools;

use super::model::{Choice, CommentMerge, CommentPlan, LinePlan};
use super::planner::Planner;
use super::slot::{OrderedSlots, Slot};
use crate::merge::change::Subject;
use crate::merge::entry_ref::{EntryRef, Excerpt};
use crate::merge::lines;
use crate::tree::{Side, Sides, Value};

/// The lines of a comment, without the spaces around each.
pub fn trimmed_lines(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).collect()
}

/// The lines of a comment with their own spacing, in a form that does not depend on where it stands or on line ends.
fn spaced_lines<'a>(comment: &Excerpt<'a>) -> Vec<(bool, &'a str)> {
    comment.unindented_lines().map(|(is_indented, line)| (is_indented, line.trim_end_matches(['\r', '\n']))).collect()
}

impl<'a> Planner<'a, '_> {
    /// Merges one comment of a slot. Its spacing and its blank lines are layout, about which the policy is not asked.
    pub fn plan_comment(&mut self, slot: &Slot<'a>, versions: Sides<Option<Excerpt<'a>>>) -> CommentPlan<'a> {
        let Sides { base, ours: Some(ours), theirs: Some(theirs) } = versions else {
            return versions.first().cloned().map_or(CommentPlan::None, CommentPlan::copy);
        };
        let versions = Sides::new(base.unwrap_or_else(|| Excerpt::empty(Side::Base)), ours, theirs);
        // Most comments are unchanged, and need not be split into lines.
        if versions.theirs.is_written_like(&versions.base) {
            return CommentPlan::copy(versions.ours);
        }
        let spaced = versions.map(spaced_lines);
        if spaced.winner() == Some(Side::Ours) {
            return CommentPlan::copy(versions.ours);
        }
        let trimmed = spaced.map(|lines| lines.iter().map(|(_, line)| line.trim()).collect_vec());
        let trimmed = trimmed.map(Vec::as_slice);
        let mut plan = LinePlan::default();
        for hunk in lines::their_hunks(trimmed) {
            let words = lines::lines_in(trimmed, &hunk).map(|lines| without_blank(lines));
            let choice = if words.winner() == Some(Side::Ours) {
                Choice::Side(self.context.layout().side(&lines::lines_in(spaced.map(Vec::as_slice), &hunk)))
            } else {
                self.choose_for_changed_words(slot, &words)
            };
            plan.0.push((hunk, choice));
        }
        let is_theirs_if_taken = self.context.layout().side(&spaced) == Side::Theirs;
        CommentPlan::Merge(Box::new(CommentMerge { versions, lines: plan, is_theirs_if_taken }))
    }

    fn choose_for_changed_words(&mut self, slot: &Slot<'a>, lines: &Sides<Vec<&str>>) -> Choice {
        let values = lines.map(|lines| (!lines.is_empty()).then(|| Value::string(lines.join("\n"))));
        let change = self.change_at(slot, Subject::Comment, values);
        match side_with_both_edits(lines) {
            Some(Side::Ours) => Choice::Side(Side::Ours),
            Some(_) => Choice::Decision(self.log.defer(change.uncontested())),
            None => Choice::Decision(self.log.defer(change)),
        }
    }

    /// Plans the rest of the line after an opening bracket, if that ends its line on all three sides.
    pub fn plan_comment_after_bracket(
        &mut self,
        parent: &Slot<'a>,
        owners: &Sides<Option<EntryRef<'a>>>,
    ) -> Option<CommentPlan<'a>> {
        let openings = owners.map(|owner| {
            let owner = owner.as_ref()?;
            Some(owner.excerpt(owner.collection()?.open)).filter(|opening| opening.text.ends_with('\n'))
        });
        if openings.iter().any(Option::is_none) {
            return None;
        }
        Some(self.plan_comment(parent, openings))
    }

    /// Plans the comment above a collection's first entry as the collection's own, if a side shows that it is: by keeping
    /// it on top when another entry came first.
    pub fn plan_header(&mut self, slots: &OrderedSlots<'a>) -> Option<CommentPlan<'a>> {
        let firsts = slots.sequences.map(|sequence| sequence.first().copied());
        let top_comments = Sides::from_fn(|side| {
            let first = slots.all[firsts[side]?].versions[side].as_ref()?;
            Some(first.excerpt(first.entry.comment_above))
        });
        let base_lines = trimmed_lines(top_comments.base.as_ref()?.text);
        let with_new_first =
            [Side::Ours, Side::Theirs].into_iter().filter(|&side| firsts[side] != firsts.base).collect_vec();
        let keeps_it_on_top = |&side: &Side| {
            top_comments[side].as_ref().is_some_and(|comment| trimmed_lines(comment.text).starts_with(&base_lines))
        };
        if base_lines.is_empty() || with_new_first.is_empty() || !with_new_first.iter().all(keeps_it_on_top) {
            return None;
        }
        Some(self.plan_comment(&slots.all[*slots.order.first()?], top_comments))
    }

    /// Plans the comment directly above an entry. If the collection has a `header`, that is not the first entry's.
    pub fn plan_comment_above(
        &mut self,
        slots: &OrderedSlots<'a>,
        index: usize,
        header: Option<&CommentPlan>,
    ) -> CommentPlan<'a> {
        let slot = &slots.all[index];
        let mut comments = slot.sources().each(|source| {
            let is_header = header.is_some() && slots.sequences[source.side].first() == Some(&index);
            if is_header { Excerpt::empty(source.side) } else { source.excerpt(source.entry.comment_above) }
        });
        if let (None, None, Some(theirs)) = (&slot.versions.base, &slot.versions.ours, &mut comments.theirs) {
            theirs.text = without_neighbours_comment(theirs.text, slots, index);
        }
        self.plan_comment(slot, comments)
    }
}

fn without_blank<'t>(lines: &[&'t str]) -> Vec<&'t str> {
    lines.iter().copied().filter(|line| !line.is_empty()).collect()
}

/// The side that made all of the other's edit and more, if both only added lines or both only removed some.
fn side_with_both_edits(lines: &Sides<Vec<&str>>) -> Option<Side> {
    let is_subsequence = |part: Side, whole: Side| {
        let mut rest = lines[whole].iter();
        lines[part].iter().all(|line| rest.contains(line))
    };
    for (side, other) in [(Side::Ours, Side::Theirs), (Side::Theirs, Side::Ours)] {
        let adds_more = is_subsequence(Side::Base, other) && is_subsequence(other, side);
        let removes_more = is_subsequence(other, Side::Base) && is_subsequence(side, other);
        if adds_more || removes_more {
            return Some(side);
        }
    }
    None
}

/// The comment above an entry that they added, without the lines that it took over from a neighbour.
///
/// An entry that is put between a comment and its owner takes that comment over. If we too moved or removed the comment,
/// it must not come back with their entry.
fn without_neighbours_comment<'a>(comment: &'a str, slots: &OrderedSlots<'a>, index: usize) -> &'a str {
    if comment.is_empty() {
        return comment;
    }
    let sequence = &slots.sequences.theirs;
    let (before, after) = sequence.split_at(sequence.iter().position(|&other| other == index).unwrap_or(0));
    let versions_if_in_base =
        |&other: &usize| Some(&slots.all[other].versions).filter(|versions| versions.base.is_some());
    let previous = before.iter().rev().find_map(versions_if_in_base);
    let next = after.iter().find_map(versions_if_in_base);
    let below_previous = previous.map(|versions| versions.each(|entry| entry.text(entry.entry.comment_below)));
    let above_next = next.map(|versions| versions.each(|entry| entry.text(entry.entry.comment_above)));
    for neighbours_comment in [below_previous, above_next].into_iter().flatten() {
        let Sides { base, ours, theirs } = neighbours_comment.map(|text| trimmed_lines(text.unwrap_or("")));
        let both_sides_took_it_away = !base.is_empty() && !ours.starts_with(&base) && !theirs.starts_with(&base);
        if both_sides_took_it_away && trimmed_lines(comment).starts_with(&base) {
            let taken_over: usize = comment.split_inclusive('\n').take(base.len()).map(str::len).sum();
            return &comment[taken_over..];
        }
    }
    comment
}
