//! Plans a string that both sides changed: by path if it holds configuration, and else by line.

use std::sync::Arc;

use itertools::Itertools;

use super::model::ValuePlan;
use super::planner::{HostString, Planner};
use super::slot::Slot;
use super::values::{PlannedValue, copy_of};
use crate::base::Blob;
use crate::format::Format;
use crate::format::embedded::{format_of, format_of_yaml_string};
use crate::merge::change::Change;
use crate::merge::entry_ref::EntryRef;
use crate::merge::lines;
use crate::merge::policy::{StringRule, Verdict};
use crate::merge::remarks::Extent;
use crate::resource::{ParsedFile, Snapshot};
use crate::tree::{ScalarKind, Side, Sides};

impl<'a> Planner<'a, '_> {
    /// Merges the configuration in a string as a file of its own, whose text is then the string's value.
    ///
    /// It gives `None`, and decides nothing, if a side is not such a string, if the string is to be decided whole, or
    /// if the result cannot be spelled.
    pub fn merge_embedded_configuration(&mut self, slot: &Slot<'a>, ours: &EntryRef<'a>) -> Option<PlannedValue<'a>> {
        let key = ours.entry.key.as_deref()?;
        if !slot.versions.iter().flatten().all(EntryRef::is_embedded) || ours.is_folded() {
            return None;
        }
        if let Some(format) = format_of(key, ours.written()) {
            return self.merge_as_file(slot, ours, format, key);
        }
        let format = format_of_yaml_string(ours.written())?;
        let is_in_our_format =
            |entry: &EntryRef| format_of_yaml_string(entry.written()).map(Format::name) == Some(format.name());
        let change = self.value_change(slot, Extent::Value);
        if !slot.versions.iter().flatten().all(is_in_our_format) || self.decides_string_whole(slot, &change) {
            return None;
        }
        let first_decision = self.log.next_id();
        // With the name `values.yaml`, the rules for Helm's values hold in the string.
        let (plan, text) = self.merge_as_file(slot, ours, format, &format!("{key}.yaml"))?;
        // Layout is no change in a file, but here it changes the value of the string.
        if self.log.next_id() == first_decision && text != *ours.written() {
            self.log.record(change, Verdict::Take);
        }
        Some((plan, text))
    }

    fn decides_string_whole(&self, slot: &Slot<'a>, change: &Change) -> bool {
        match self.context.policy.string_rule(change) {
            StringRule::Whole => true,
            StringRule::ByField => false,
            StringRule::ByFieldIfDataChanged => {
                let data = slot.versions.each(|entry| &entry.node().resolved().value);
                data.theirs == data.base && !change.contested && self.preview(change).accepts()
            }
        }
    }

    fn merge_as_file(
        &mut self,
        slot: &Slot<'a>,
        ours: &EntryRef<'a>,
        format: &'static dyn Format,
        name: &str,
    ) -> Option<PlannedValue<'a>> {
        let texts = slot.versions.map(|entry| entry.as_ref().and_then(|entry| entry.written().text()));
        let as_file = |text: &str| Arc::new(ParsedFile::parse_closed(Some(format), name, Blob::file(text)));
        let snapshots = texts.map(|text| Snapshot::from_iter(text.map(as_file)));
        let host = HostString { resource_refs: slot.resource_refs.clone(), field_path: slot.field_path.clone() };
        let merged = (self.context.merge_embedded)(snapshots.map(|snapshot| snapshot), self.context.policy, &host)?;

        let same_side = [Side::Ours, Side::Theirs].into_iter().find(|&side| texts[side] == Some(&merged.text));
        let planned = match same_side {
            Some(side) => copy_of(slot.versions[side].as_ref()?),
            None => merged_string(ours, merged.text)?,
        };
        for decision in merged.decisions {
            self.log.record(decision.change, decision.verdict);
        }
        for note in merged.notes {
            self.log.note(note);
        }
        Some(planned)
    }

    /// Merges a string of several lines by line, where as a whole it would clash. The change counts as taken if no hunk
    /// clashes. It gives `None`, and decides nothing, for any other change.
    pub fn merge_string_by_line(&mut self, slot: &Slot<'a>, change: &Change) -> Option<PlannedValue<'a>> {
        if !change.contested || !change.excluded_by.is_empty() {
            return None;
        }
        let texts = strings_to_merge_by_line(slot)?;
        let verdict_on_whole = self.preview(change);
        if !verdict_on_whole.is_clash() {
            return None;
        }
        let lines = texts.map(|text| text.split('\n').collect_vec());
        let lines = lines.map(Vec::as_slice);
        let hunks = lines::their_hunks(lines);
        let winners = hunks.iter().map(|hunk| lines::lines_in(lines, hunk).winner()).collect_vec();
        let sides = winners.iter().map(|winner| winner.unwrap_or(verdict_on_whole.side()));
        let text = lines::combine(lines, hunks.iter().zip(sides)).into_iter().map(|(_, line)| line).join("\n");

        let ours = slot.versions.ours.as_ref()?;
        let (value, data) = merged_string(ours, text)?;
        self.log.record(change.clone(), if winners.contains(&None) { verdict_on_whole } else { Verdict::Take });
        Some(if data == *ours.written() { copy_of(ours) } else { (value, data) })
    }
}

/// The lines of each side's string, if all three are strings of one sort and the base's has several lines.
fn strings_to_merge_by_line(slot: &Slot) -> Option<Sides<String>> {
    let Sides { base: Some(base), ours: Some(ours), theirs: Some(theirs) } = &slot.versions else { return None };
    let entries = Sides::new(base, ours, theirs);
    let is_like_ours = |entry: &&EntryRef| {
        entry.written().kind() == Some(ScalarKind::String)
            && entry.is_folded() == ours.is_folded()
            && entry.written().tag() == ours.written().tag()
    };
    if !entries.iter().all(is_like_ours)
        || slot.kinds.is_whole_string(&slot.field_path.keys_and_items(), ours.written())
    {
        return None;
    }
    let texts = entries.map(|entry| entry.parsed.format.lines_of(entry.parsed, entry.node()).unwrap_or_default());
    texts.base.trim_end().contains('\n').then_some(texts)
}

/// A string with these lines. It is `None` if the format cannot spell them in the manner of our string.
fn merged_string<'a>(ours: &EntryRef, lines: String) -> Option<PlannedValue<'a>> {
    let data = ours.parsed.format.with_lines(ours.parsed, ours.node(), &lines)?.value;
    Some((ValuePlan::MergedString(lines), data))
}
