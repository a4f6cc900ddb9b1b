//! The one model of protection. Each question about a place gives the reason why it must stay, or `None` if it may change.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::filter::FilterFacts;
use super::rules::MergeRules;
use crate::base::UnitPath;
use crate::merge::{Change, Reason, Subject};
use crate::resource::{FieldPath, ResourceRef, fields};
use crate::tree::{Path, PathId};
use crate::unit::provenance::{ResourceProvenance, UnitProvenance};
use crate::unit::record::MutationSource;

/// What must stay in a unit during one merge.
pub struct Protection<'a> {
    pub provenance: &'a UnitProvenance,
    pub rules: &'a MergeRules,
    /// Resources go by their refs here, since one merge may span several units, and ids are unique only within a base.
    resources: FxHashMap<&'a ResourceRef, ResourceProtection>,
    /// The files that have a pinned value.
    pinned_files: FxHashSet<&'a UnitPath>,
    /// The Kubernetes objects that we deleted, by group, kind, namespace and name.
    deleted_objects: FxHashMap<[&'a str; 4], &'a ResourceRef>,
}

#[derive(Default)]
struct ResourceProtection {
    /// The values that must stay, by the id of their path of keys and indices.
    values: FxHashMap<PathId, Reason>,
    absences: Vec<JudgedAbsence>,
}

/// A missing field or subtree, and why it must stay missing, if it must.
struct JudgedAbsence {
    path: Path,
    reason: Option<Reason>,
}

/// What the pins say of a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PinEffect {
    None,
    KeepsOut,
    /// They add a map or a list, and a pin keeps a part of it absent. The rest may come.
    KeepsPartOut,
}

impl<'a> Protection<'a> {
    /// Judges every field and every absence. It fails if the filter does.
    pub fn new(provenance: &'a UnitProvenance, rules: &'a MergeRules) -> Result<Protection<'a>> {
        let mut protection = Protection {
            provenance,
            rules,
            resources: FxHashMap::default(),
            pinned_files: FxHashSet::default(),
            deleted_objects: FxHashMap::default(),
        };
        for resource in &provenance.resources {
            protection.add(resource)?;
        }
        Ok(protection)
    }

    fn add(&mut self, resource: &'a ResourceProvenance) -> Result<()> {
        let (resource_ref, rules) = (&resource.resource_ref, self.rules);
        if let (None, Some(identity)) = (&resource.value, resource_ref.identity()) {
            self.deleted_objects.insert(identity, resource_ref);
        }
        let judged = self.resources.entry(resource_ref).or_default();
        for own in resource.fields.iter().filter(|own| own.field.value.is_some()) {
            let field_path = &own.field.field_path;
            let reason = if own.pin.is_some() {
                self.pinned_files.insert(&resource_ref.file);
                Some(Reason::Pin)
            } else {
                let (source, author) = (own.origin.source, rules.author(resource_ref, field_path));
                judge(
                    rules,
                    &FilterFacts { resource_ref, field_path, source, author, protected: own.origin.protected },
                )?
            };
            if let Some(reason) = reason {
                judged.values.insert(field_path.index_path().id(), reason);
            }
        }
        for absence in resource.absences() {
            let facts = FilterFacts { protected: absence.protected, ..hand_edit_at(resource_ref, absence.root) };
            judged.absences.push(JudgedAbsence { path: absence.root.storage_path(), reason: judge(rules, &facts)? });
        }
        Ok(())
    }

    /// What the pins say of a change. `names` are those that its resource has or had.
    pub fn pin_effect(&self, change: &Change, names: &[ResourceRef]) -> PinEffect {
        // A pin holds data, and lets comments change.
        if change.subject == Subject::Comment {
            return PinEffect::None;
        }
        let pins = self.provenance.pins.on_resource(names);
        if pins.covering(&change.field_path).is_some() {
            return PinEffect::KeepsOut;
        }
        let is_new_resource = change.field_path.depth() == 0 && change.values.ours.is_none();
        if change.subject != Subject::Value || is_new_resource || !pins.has_any_below(&change.field_path) {
            return PinEffect::None;
        }
        // A pin below the change matters here if they bring something to its place.
        let brought = fields(change.values.theirs.as_ref().map(|value| (value, None)), None, change.field_path.clone());
        if !brought.iter().any(|field| pins.covering(&field.field_path).is_some()) {
            PinEffect::None
        } else if change.values.ours.is_none() {
            PinEffect::KeepsPartOut
        } else {
            PinEffect::KeepsOut
        }
    }

    /// Why what we have at a change, or our not having it, must stay. `names` are those that its resource has or had.
    pub fn reason_to_keep_change(&self, change: &Change, names: &[ResourceRef]) -> Option<Reason> {
        let of_data = match (change.subject, &change.values.ours) {
            (Subject::Value, Some(_)) => self.reason_to_keep_replaced_value(change, names),
            (Subject::Value, None) => self.reason_to_keep_empty_place(change, names),
            (Subject::Lines | Subject::File, _) => self.reason_to_keep_file(&change.resource_ref().file),
            (Subject::Comment | Subject::Order, _) => None,
        };
        let is_subtracted = self.rules.subtract && change.contested;
        of_data.or_else(|| self.reason_to_keep_text(change)).or(is_subtracted.then_some(Reason::Filter))
    }

    /// Why one value must stay. `path` is the id of its path of keys and indices.
    fn reason_to_keep_value(&self, resource_ref: &ResourceRef, path: PathId) -> Option<Reason> {
        self.resources.get(resource_ref)?.values.get(&path).copied()
    }

    /// Why a file that is not merged by field must stay. Any pin in it holds for all of it.
    fn reason_to_keep_file(&self, file: &UnitPath) -> Option<Reason> {
        self.pinned_files.contains(file).then_some(Reason::Pin)
    }

    /// Why a value that a change would overwrite or delete must stay. Of several reasons, a pin is given.
    fn reason_to_keep_replaced_value(&self, change: &Change, names: &[ResourceRef]) -> Option<Reason> {
        let mut reasons = Vec::new();
        for field in change.replaced_fields.iter() {
            let Some(reason) = self.reason_to_keep_value(&field.resource_ref, field.path) else { continue };
            // A value that is reached through an alias follows its anchor, unless it is pinned.
            if !field.is_through_alias || reason == Reason::Pin {
                reasons.push(reason);
            }
        }
        // A map or a list that replaces ours whole may bring back what we deleted from it.
        if change.values.theirs.as_ref().is_some_and(|theirs| !theirs.is_field()) {
            let below = self
                .absences_along(change, names)
                .into_iter()
                .filter(|own| own.path.0.len() > change.field_path.depth());
            reasons.extend(below.filter_map(|absence| absence.reason));
        }
        reasons.into_iter().max_by_key(|reason| *reason == Reason::Pin)
    }

    /// Why a place where we have nothing must stay empty.
    fn reason_to_keep_empty_place(&self, change: &Change, names: &[ResourceRef]) -> Option<Reason> {
        let mut absences = self.absences_along(change, names).into_iter();
        let depth = change.field_path.depth();
        // To delete the last block of a type is no decision against other blocks of that type.
        let of_groups = if change.contested { 0..0 } else { depth.saturating_sub(change.labels)..depth };
        let is_at_or_above = |length: usize| length <= depth && !of_groups.contains(&length);
        if let Some(absence) = absences.find(|absence| is_at_or_above(absence.path.0.len())) {
            return absence.reason;
        }
        let resource_ref = change.resource_ref();
        let deletion = hand_edit_at(&resource_ref, &change.field_path);
        if change.contested {
            return self.judge_or_keep(&deletion);
        }
        // What is new has no source and no author, so a filter that asks for those has no say.
        let filter = self.rules.filter.as_ref()?;
        if filter.uses("source") || filter.uses("author") {
            return None;
        }
        self.judge_or_keep(&FilterFacts { protected: false, ..deletion })
    }

    /// Why text of ours that is no field must stay, such as a comment. It counts as a hand edit.
    fn reason_to_keep_text(&self, change: &Change) -> Option<Reason> {
        if !change.loses_text {
            return None;
        }
        self.judge_or_keep(&hand_edit_at(&change.resource_ref(), &change.field_path))
    }

    /// Our absences above, at and below a change.
    fn absences_along(&self, change: &Change, names: &[ResourceRef]) -> Vec<&JudgedAbsence> {
        let resources = names.iter().chain(self.deleted_object_readded_by(change));
        let absences = resources.filter_map(|name| self.resources.get(name)).flat_map(|resource| &resource.absences);
        absences.filter(|absence| change.field_path.agrees_with(&absence.path)).collect()
    }

    /// An object that we deleted may come again in a form that the merge takes for new, such as another format or name.
    fn deleted_object_readded_by(&self, change: &Change) -> Option<&ResourceRef> {
        if change.field_path.depth() > 0 || change.values.base.is_some() {
            return None;
        }
        let theirs = change.resource_ref();
        let our_name = self.rules.renames.our_name(&theirs).map(|printed| ResourceRef::parse(printed, &theirs.file));
        let resource_ref = our_name.unwrap_or(theirs);
        let deleted: &FxHashMap<[&str; 4], &ResourceRef> = &self.deleted_objects;
        deleted.get(&resource_ref.identity()?).copied()
    }

    /// A policy cannot fail, so a filter that fails in the middle of a merge keeps what we have.
    fn judge_or_keep(&self, facts: &FilterFacts) -> Option<Reason> {
        judge(self.rules, facts).unwrap_or(Some(Reason::Filter))
    }
}

/// Why a place that has no pin must stay. The filter decides if there is one, and otherwise the flag does.
fn judge(rules: &MergeRules, facts: &FilterFacts) -> Result<Option<Reason>> {
    let is_eligible = match &rules.filter {
        Some(filter) => filter.holds(facts)?,
        None => !facts.protected,
    };
    let reason = if facts.protected { Reason::Override } else { Reason::Filter };
    Ok((!is_eligible).then_some(reason))
}

/// The facts of a hand edit whose author is not known.
fn hand_edit_at<'a>(resource_ref: &'a ResourceRef, field_path: &'a FieldPath) -> FilterFacts<'a> {
    FilterFacts { resource_ref, field_path, source: MutationSource::Update, author: "", protected: true }
}
