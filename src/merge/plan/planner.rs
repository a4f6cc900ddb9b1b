//! The `Planner`, which plans one file. It describes each of their changes as a `Change`, and asks the policy about it.
//!
//! Planning starts in `file.rs`, and goes down the tree through `collections.rs`, `presence.rs` and `values.rs`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::decisions::DecisionLog;
use super::replaced_fields::OurFields;
use super::slot::Slot;
use crate::merge::align::Alignment;
use crate::merge::change::{Change, Reason, Subject};
use crate::merge::entry_ref::EntryRef;
use crate::merge::note::Note;
use crate::merge::policy::{Decision, LayoutRule, Policy, Verdict};
use crate::merge::remarks::{Extent, has_new_remarks, remarks};
use crate::resource::{FieldPath, ResourceRef, SchemaCatalog, Snapshot};
use crate::tree::{Sides, Value};

/// What is the same for all files of one merge.
pub struct PlanContext<'a> {
    pub policy: &'a dyn Policy,
    pub alignment: &'a Alignment<'a>,
    pub catalog: &'a SchemaCatalog,
    /// The string that holds the file, if this is a merge of embedded configuration.
    pub host: Option<&'a HostString>,
    /// Merges the configuration in a string as a file of its own. It gives `None` if that fails.
    pub merge_embedded: fn(Sides<&Snapshot>, &dyn Policy, &HostString) -> Option<EmbeddedFile>,
}

/// The place of a string that holds configuration. Changes within the string are named from there.
pub struct HostString {
    pub resource_refs: Arc<Sides<Option<ResourceRef>>>,
    pub field_path: FieldPath,
}

/// The result of merging the configuration in a string.
pub struct EmbeddedFile {
    pub text: String,
    pub decisions: Vec<Decision>,
    pub notes: Vec<Note>,
}

impl PlanContext<'_> {
    pub fn layout(&self) -> LayoutRule {
        LayoutRule::of(self.policy)
    }

    /// A change, named as the policy knows its place.
    pub fn change(
        &self,
        resource_refs: &Arc<Sides<Option<ResourceRef>>>,
        field_path: &FieldPath,
        subject: Subject,
        values: Sides<Option<Value>>,
    ) -> Change {
        let Some(host) = self.host else { return Change::new(resource_refs, field_path, subject, values) };
        Change::new(&host.resource_refs, &host.field_path.join(field_path), subject, values)
    }
}

/// Plans the documents of one file. Its methods are in the files of this folder, by topic.
pub struct Planner<'a, 'p> {
    pub context: &'a PlanContext<'a>,
    /// The names of the anchors that no change may touch. `aliases.rs` says why.
    pub frozen_anchors: &'p BTreeSet<&'a str>,
    pub log: DecisionLog,
    pub our_fields: &'p OurFields<'a>,
}

impl<'a> Planner<'a, '_> {
    /// What the policy would answer. Nothing is decided by asking.
    pub fn preview(&self, change: &Change) -> Verdict {
        self.context.policy.decide(change)
    }

    /// Asks the policy, and records its answer.
    pub fn decide(&mut self, change: Change) -> Verdict {
        let verdict = self.context.policy.decide(&change);
        self.log.record(change, verdict);
        verdict
    }

    /// Their change to a comment of a slot, or to the order of its items.
    pub fn change_at(&self, slot: &Slot, subject: Subject, values: Sides<Option<Value>>) -> Change {
        self.context.change(&slot.resource_refs, &slot.field_path, subject, values)
    }

    /// Their change to the value of a slot, or to its whole entry.
    pub fn value_change(&self, slot: &Slot<'a>, extent: Extent) -> Change {
        let mut change = self.change_at(slot, Subject::Value, slot.written());
        let remarks_of = |entry: &EntryRef| remarks(entry, extent).join("\n");
        change.remarks = slot.versions.map(|entry| entry.as_ref().map(remarks_of).unwrap_or_default());
        change.data = slot.versions.each(|entry| entry.node().value.clone());
        if let Some(first) = slot.versions.first().filter(|entry| entry.parsed.format.name() == "hcl") {
            // Pins and secrets are found by path, so the labels of inner blocks must be keys.
            change.values = slot.versions.each(|entry| entry.node().value.with_tag(entry.written().tag()));
            change.labels = first.entry.keys().len().saturating_sub(1);
            change.lines = slot.versions.map(|entry| entry.as_ref().map_or("", EntryRef::lines).to_owned());
        }
        change.excluded_by = slot.excluded_by.clone();
        change.obstacle = if slot.excluded_by.is_empty() { None } else { Some(Reason::Exclusive) };
        if let Some(ours) = &slot.versions.ours {
            change.replaced_fields = self.our_fields.written_in(ours).into();
            // No field shows that a block became an attribute, or the other way round.
            let has_new_form = slot.versions.base.as_ref().is_some_and(|base| base.has_blocks() != ours.has_blocks());
            change.has_text_outside_fields =
                slot.is_shadowed || slot.has_unflagged_edits || ours.is_embedded() || has_new_form;
            change.loses_text = has_new_remarks(ours, slot.versions.base.as_ref(), extent)
                || change.has_text_outside_fields && change.contested;
        }
        if slot.is_in_contested_table {
            (change.contested, change.loses_text) = (true, true);
        }
        change
    }
}
