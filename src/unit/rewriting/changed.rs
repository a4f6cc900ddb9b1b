//! A Unitfile whose rewrites differ from those that its base was taken through.
//!
//! The base goes on being read through the old ones, so no value turns into an override. The next upgrade first merges the
//! step from the old rewrites to the new, and then upstream's changes.

use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::apply::{rewrite_base, rewrite_snapshot};
use super::undo::without_rewrites;
use crate::merge::{self, Change, Policy, Subject, Verdict};
use crate::resource::{ResourceRef, Snapshot};
use crate::tree::Sides;
use crate::unit::base::{Base, ResourceLineage, RewriteLog};
use crate::unit::places::{Overlap, Places};
use crate::unit::protection::{MergeRules, ProtectionPolicy};
use crate::unit::provenance::UnitProvenance;
use crate::unit::record::{MutationSource, Record, RecordEntry};
use crate::unit::rewrite::Rewrite;

/// The base, with those changes of the new `rewrites` that `content` has already. They stop being overrides at once,
/// whether a person, a function or a trigger made them. `records` are the unit's.
pub fn with_edits_that_rewrites_make(
    base: &Base,
    content: &Snapshot,
    rewrites: &[Rewrite],
    records: &[Record],
) -> Base {
    // The next upgrade and `status` report a rewrite that fails. Until then, the unit can be read as before.
    let Ok((wanted, _)) = rewrite_base(base, rewrites) else { return base.clone() };
    let policy = AlreadyMade { lacking: Places::of_changes(merge::differences(&wanted.snapshot, content)) };
    let merged = merge::merge(Sides::new(&base.snapshot, &base.snapshot, &wanted.snapshot), &policy);
    if merged.decisions.is_empty() {
        return base.clone();
    }
    let mut next = base.clone();
    next.lineages = lineages_of(&merged.snapshot, base, &wanted);
    next.snapshot = merged.snapshot;

    let mut steps = base.log.as_ref().map(|log| log.steps.clone()).unwrap_or_default();
    for (id, later) in wanted.log.iter().flat_map(|log| &log.steps) {
        steps.entry(id.clone()).or_default().extend(later.iter().cloned());
    }
    let released = Some(release_overrides(content, base, &next, records));
    let log = RewriteLog { as_taken: base.as_taken().clone(), rewrites: base.rewrites().to_vec(), steps, released };
    next.log = Some(Arc::new(log));
    next
}

/// Takes the changes that lie outside the places at which the content lacks what the rewrites give.
struct AlreadyMade {
    lacking: Places,
}

impl Policy for AlreadyMade {
    fn decide(&self, change: &Change) -> Verdict {
        let names: Vec<ResourceRef> = change.resource_refs.iter().flatten().cloned().collect();
        let is_made = change.obstacle.is_none() && self.lacking.overlap(change, &names) == Overlap::None;
        if is_made { Verdict::Take } else { Verdict::Ignore }
    }

    fn takes_layout(&self) -> bool {
        false
    }
}

/// The lineages of a snapshot that lies between two rewritten forms of one base.
fn lineages_of(between: &Snapshot, old: &Base, new: &Base) -> Vec<ResourceLineage> {
    let mut by_name = FxHashMap::default();
    for base in [new, old] {
        by_name.extend(base.snapshot.resources().map(|(_, resource)| &resource.resource_ref).zip(&base.lineages));
    }
    let mut lineages = Vec::new();
    for ((_, resource), position) in between.resources().zip(between.match_from(&old.snapshot).old_of) {
        let known = position.map(|position| &old.lineages[position]).or(by_name.get(&resource.resource_ref).copied());
        lineages.push(known.cloned().unwrap_or_else(|| ResourceLineage::fresh(&resource.resource_ref)));
    }
    lineages
}

/// A record that makes eligible each value of `content` that equals the `new` base and not the `old` one.
fn release_overrides(content: &Snapshot, old: &Base, new: &Base, records: &[Record]) -> Record {
    let [before, after] = [old, new].map(|base| UnitProvenance::assess(content, Some(base), Vec::new()));
    let mut record = Record::new(MutationSource::Upgrade, records);
    for (old_resource, resource) in before.resources.iter().zip(&after.resources) {
        for (old, new) in old_resource.fields.iter().zip(&resource.fields) {
            let (value, path) = (&new.field.value, &new.field.field_path);
            if value.is_some() && *value == new.field.other_value && *value != old.field.other_value {
                let digest = value.as_ref().map(|value| value.fingerprint());
                let entry = RecordEntry { path: resource.recorded_path(path), digest, ..RecordEntry::default() };
                record.log(&resource.resource_ref.to_string(), &resource.lineage.id).fields.push(entry);
            }
        }
    }
    record
}

/// The step from a unit's old rewrites to its new ones, as two sides of a merge.
pub struct RewriteChange {
    /// What the unit has received, from upstream and through promotions, as the old rewrites gave it.
    pub old: Snapshot,
    /// The same, as the new ones give it.
    pub new: Snapshot,
    /// The base alone, as the new ones give it. Upstream's changes start here.
    pub base: Snapshot,
}

impl RewriteChange {
    /// `provenance` is that of `content`, and `rewrites` are the new ones.
    pub fn of(content: &Snapshot, base: &Base, provenance: &UnitProvenance, rewrites: &[Rewrite]) -> Result<Self> {
        let new_base = rewrite_base(base, rewrites)?.0.snapshot;
        let rules = MergeRules::default();
        let policy = GiveUpOverrides(ProtectionPolicy::new(provenance, &rules)?);
        let received = merge::merge(Sides::new(content, content, &base.snapshot), &policy).snapshot;
        if merge::differences(&base.snapshot, &received).iter().all(|change| change.subject != Subject::Value) {
            return Ok(RewriteChange { old: base.snapshot.clone(), new: new_base.clone(), base: new_base });
        }
        // A promoted value is eligible, so a step between two bases would take it back to upstream's older one.
        let new = rewrite_snapshot(&without_rewrites(&received, base, rewrites)?, rewrites)?.snapshot;
        Ok(RewriteChange { old: received, new, base: new_base })
    }
}

/// Takes just the changes that protection would keep out.
struct GiveUpOverrides<'a>(ProtectionPolicy<'a>);

impl Policy for GiveUpOverrides<'_> {
    fn decide(&self, change: &Change) -> Verdict {
        match self.0.decide(change) {
            Verdict::Withhold(_) if change.obstacle.is_none() => Verdict::Take,
            Verdict::Split => Verdict::Split,
            _ => Verdict::Ignore,
        }
    }

    fn takes_layout(&self) -> bool {
        false
    }
}
