//! One withheld change, as the records have it.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::base::{ContentDigest, ResourceId, short_hash};
use crate::merge::{Change, Reason, Subject};
use crate::resource::{FieldPath, MASK, Masking};
use crate::tree::{Path, Side, Step, Value};
use crate::unit::old_parts::OldParts;
use crate::unit::record::{WithheldEntry, WithheldKey, quote};
use crate::unit::unitfile::Upstream;

/// How many lines of a hunk a record keeps the digests of.
const HUNK_LINES: usize = 16;

/// A withheld change, and the resource that it is to.
#[derive(Clone)]
pub struct WithheldChange {
    /// The resource's printed name, or the file's path.
    pub resource: String,
    /// It is empty for a file that is not merged by field, and for a resource that only they have.
    pub id: ResourceId,
    pub entry: WithheldEntry,
}

impl WithheldChange {
    /// Describes a change that a merge has kept out. `source` is where theirs is, unless that is the base.
    pub fn new(change: &Change, reason: Reason, id: ResourceId, source: Option<Upstream>) -> WithheldChange {
        let resource = match (&change.resource_refs.theirs, change.subject) {
            // A file goes by their name for it, which only a merge can change.
            (Some(file), Subject::Lines | Subject::File) => file.to_string(),
            _ => change.resource_ref().to_string(),
        };
        let path = change.field_path.current_storage_path();
        let their_value = change.values.theirs.as_ref().map(Value::fingerprint).unwrap_or_default();
        let old_value = change.values.base.as_ref().filter(|_| change.subject == Subject::Value);
        let has_entries = |side: Side| change.values[side].as_ref().is_some_and(|value| !value.is_field());
        let quoted = |side: Side| match change.masked(side, Masking::Full) {
            Some(_) if reason == Reason::Local => Some(MASK.to_owned()),
            value => value.as_ref().map(quote),
        };
        let entry = WithheldEntry {
            key: WithheldKey::new(if id.is_empty() { &resource } else { &id }, &path, &their_value),
            path: change.stored_path(&path),
            subject: change.subject,
            reason,
            from: quoted(Side::Base),
            to: quoted(Side::Theirs),
            was: change.values.base.as_ref().map(Value::fingerprint),
            parts: old_value.and_then(|old| OldParts::of(old, &change.field_path)),
            whole: change.subject == Subject::Value && has_entries(Side::Ours) && has_entries(Side::Theirs),
            sample: None,
            remarks: remarks_digest(&change.remarks.base),
            lines: (change.subject == Subject::Lines).then(|| line_digests(change).take(HUNK_LINES).join(" ")),
            upstream: source,
        };
        WithheldChange { resource, id, entry }
    }

    /// Masks what was no secret when it was first recorded and is one now. `difference` is the change as it is today.
    pub fn mask_like(&mut self, difference: &Change) {
        self.entry.path = difference.stored_path(&self.entry.path);
        for quoted in [&mut self.entry.from, &mut self.entry.to].into_iter().flatten() {
            if !quoted.contains(MASK) {
                *quoted = difference.masked_quote(quoted, Masking::Full);
            }
        }
    }

    /// Its identity, by which a later record says that it was taken or dismissed.
    pub fn key(&self) -> &WithheldKey {
        &self.entry.key
    }

    /// The unit that it was promoted from. It is `None` for a change that the base has.
    pub fn source(&self) -> Option<&Upstream> {
        self.entry.upstream.as_ref()
    }

    /// Its resource's id, or without one, its name.
    pub fn id_or_name(&self) -> &str {
        if self.id.is_empty() { &self.resource } else { &self.id }
    }

    /// Two listings that have this in common are one. The same change may be listed for several sources.
    pub fn listing(&self) -> (WithheldKey, Option<String>) {
        (self.entry.key.clone(), self.source().map(|source| source.path.clone()))
    }

    /// Whether they had nothing at its place.
    pub fn is_deletion(&self) -> bool {
        self.entry.to.is_none()
    }

    /// For a change to a whole resource, whether the old base had this one: by its value, or by its name.
    pub(super) fn was_about(&self, resource: &Value) -> bool {
        let had = |keys: &[&str]| {
            let parts = self.entry.parts.as_ref().zip(resource.at(keys));
            parts.is_some_and(|(parts, value)| parts.had(&Path::of_keys(keys).0, Some(value)))
        };
        self.entry.was == Some(resource.fingerprint()) || had(&["kind"]) && had(&["metadata", "name"])
    }

    /// Whether a difference in its resource is at or below its place, and theirs is there as the old base was. Then they
    /// have changed nothing there, and the difference is an edit of ours.
    pub fn is_undone_at(&self, difference: &Change) -> bool {
        let WithheldEntry { path, subject, reason, was, parts, .. } = &self.entry;
        let (place, theirs) = (&difference.field_path, difference.values.theirs.as_ref());
        // What an alias stands for may change while it is written the same.
        let is_comparable =
            (*subject, difference.subject) == (Subject::Value, Subject::Value) && *reason != Reason::Anchor;
        if !is_comparable || self.is_removal_of_rival() || place.depth() < path.0.len() || !place.agrees_with(path) {
            return false;
        }
        if place.depth() == path.0.len() || was.is_none() {
            return theirs.map(Value::fingerprint) == *was;
        }
        // Where we have nothing, we agreed with their deletion, so the return of that part is a new change.
        if self.is_deletion() && difference.values.ours.is_none() {
            return false;
        }
        parts.as_ref().is_some_and(|parts| parts.had(&place.current_storage_path().0[path.0.len()..], theirs))
    }

    /// Makes it start from the base of an `older` change in the same place, so that the two are one change.
    pub fn absorb(&mut self, older: &WithheldChange) {
        self.entry.was = older.entry.was.clone();
        self.entry.parts = older.entry.parts.clone();
        self.entry.from = older.entry.from.clone();
        self.entry.remarks = older.entry.remarks.clone();
    }

    /// The removal of a field of ours that cannot stand beside this change. No record lists it.
    pub(super) fn removal_of_rival(&self, rival: &FieldPath) -> WithheldChange {
        let entry =
            WithheldEntry { path: rival.current_storage_path(), key: WithheldKey::default(), ..self.entry.clone() };
        WithheldChange { entry, ..self.clone() }
    }

    /// Whether [`Self::removal_of_rival`] made it.
    pub(super) fn is_removal_of_rival(&self) -> bool {
        self.entry.key == WithheldKey::default()
    }

    /// Whether a difference in its resource is this change, or a part of it.
    pub(super) fn includes(&self, difference: &Change) -> bool {
        let WithheldEntry { path, subject, lines, .. } = &self.entry;
        let is_along = difference.field_path.agrees_with(path);
        let depth = difference.field_path.depth();
        let is_added_item_in_its_place =
            depth == path.0.len() && difference.values.ours.is_none() && matches!(path.0.last(), Some(Step::Index(_)));
        match (subject, difference.subject) {
            // An item that only they have may stand at the index of one that they deleted.
            (Subject::Value, Subject::Value) if self.is_deletion() && is_added_item_in_its_place => false,
            (Subject::Value, Subject::Value) => is_along && !self.is_undone_at(difference),
            (Subject::Value, Subject::Order) => is_along && depth >= path.0.len() && !self.is_deletion(),
            (Subject::Lines, Subject::Lines) => lines.as_ref().is_some_and(|digests| {
                digests.is_empty() || line_digests(difference).any(|digest| digests.contains(&digest))
            }),
            (Subject::Lines, Subject::Value) => lines.as_ref().is_some_and(|digests| is_on_lines(difference, digests)),
            // When a file starts or stops parsing, its differences come in other pieces.
            (Subject::File, _) | (_, Subject::File) => true,
            _ => *subject == difference.subject && is_along && depth == path.0.len(),
        }
    }

    /// Whether it can be the reason to list a difference that it includes. That theirs lacks something of ours at or above
    /// its place is no change of theirs unless they deleted just that. It may be an item of our own that has a like name.
    pub(super) fn accounts_for(&self, difference: &Change) -> bool {
        let are_values = self.entry.subject == Subject::Value && difference.subject == Subject::Value;
        if !are_values || difference.values.theirs.is_some() || self.has_as_part(difference) {
            return true;
        }
        self.is_removal_of_rival() || self.is_deletion() && self.is_at_depth_of(difference)
    }

    /// Whether it was withheld whole at the very place of a difference that it includes.
    pub(super) fn is_whole_at(&self, difference: &Change) -> bool {
        self.entry.whole && self.is_at_depth_of(difference)
    }

    pub(super) fn is_at_depth_of(&self, difference: &Change) -> bool {
        difference.field_path.depth() == self.entry.path.0.len()
    }

    fn has_as_part(&self, difference: &Change) -> bool {
        difference.field_path.depth() > self.entry.path.0.len()
    }

    /// Whether taking the difference could undo an edit by way of an alias, which no flag would show.
    pub(super) fn is_behind_alias(&self, difference: &Change) -> bool {
        let has_alias = difference.remarks.ours.lines().any(|remark| remark.starts_with('*'));
        self.entry.reason == Reason::Anchor && (self.has_as_part(difference) || self.entry.whole || has_alias)
    }

    /// The difference as the change that it once was: it is contested if ours is not what the old base had.
    pub(super) fn against_old_base(&self, difference: &Change) -> Change {
        // What was withheld whole may since be paired with something else of theirs. The flags of its parts have no say.
        let is_edited = difference.values.ours.as_ref().map(Value::fingerprint) != self.entry.was;
        let is_part = matches!(self.entry.reason, Reason::Override | Reason::Exclusive)
            && (self.has_as_part(difference) || self.entry.whole && is_edited);
        let contested = is_part || is_edited;
        let our_remarks = remarks_digest(&difference.remarks.ours);
        let has_own_remarks = our_remarks.is_some() && our_remarks != self.entry.remarks;
        let is_text = difference.subject != Subject::Value || difference.has_text_outside_fields;
        let loses_text = has_own_remarks || is_part || contested && is_text;
        Change { contested, loses_text, ..difference.clone() }
    }
}

fn remarks_digest(remarks: &str) -> Option<ContentDigest> {
    (!remarks.is_empty()).then(|| ContentDigest::of(remarks))
}

/// Whether a field that differs is written on one of the lines of a hunk. If the record has only the first of those, any
/// field may be, since it is better to list a difference too many than to drop one.
fn is_on_lines(difference: &Change, digests: &str) -> bool {
    let lines = [&difference.lines.ours, &difference.lines.theirs].into_iter().flat_map(|text| text.lines());
    let is_cut_short = digests.split(' ').count() >= HUNK_LINES;
    let mut with_words = lines.filter(|line| line.contains(char::is_alphanumeric));
    with_words.any(|line| is_cut_short || digests.contains(&line_digest(line)))
}

fn line_digest(line: &str) -> String {
    short_hash([line])[..8].to_owned()
}

/// The digests of the lines that only theirs has and of those that only ours has, by turns.
fn line_digests(change: &Change) -> impl Iterator<Item = String> {
    let lines = |side: Side| change.values[side].iter().flat_map(|text| text.text().unwrap_or("").split('\n'));
    let only_in = move |side: Side, other: Side| {
        let others: FxHashSet<&str> = lines(other).collect();
        lines(side).filter(move |line| !others.contains(line))
    };
    let differing = only_in(Side::Theirs, Side::Ours).interleave(only_in(Side::Ours, Side::Theirs));
    differing.map(line_digest)
}
