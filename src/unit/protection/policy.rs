//! The merge policy of `upgrade`, `promote` and `merge`: take their change unless what we have there must stay.

use anyhow::Result;

use super::model::{PinEffect, Protection};
use super::rules::MergeRules;
use crate::base::{RepoPath, below};
use crate::merge::{Change, Policy, Reason, StringRule, Verdict};
use crate::resource::{KnownRenames, ResourceRef, Snapshot};
use crate::unit::exclusions::Exclusions;
use crate::unit::provenance::UnitProvenance;
use crate::unit::unitfile::Unitfile;

/// Withholds each change that [`Protection`] objects to, and takes the others.
pub struct ProtectionPolicy<'a> {
    protection: Protection<'a>,
    /// The policies of the directories that have rules of their own.
    inner: Vec<(&'a RepoPath, ProtectionPolicy<'a>)>,
    exclusions: Exclusions,
}

impl<'a> ProtectionPolicy<'a> {
    /// The policy for a merge in which ours has this provenance. It fails if the rules' filter does.
    pub fn new(provenance: &'a UnitProvenance, rules: &'a MergeRules) -> Result<ProtectionPolicy<'a>> {
        let mut inner = Vec::new();
        for (dir, rules) in &rules.inner {
            inner.push((dir, ProtectionPolicy::new(provenance, rules)?));
        }
        Ok(ProtectionPolicy {
            protection: Protection::new(provenance, rules)?,
            inner,
            exclusions: Exclusions::default(),
        })
    }

    /// The same policy for changes from another unit, which passes over what `local` and `ignore` name. `snapshots` are
    /// the sides of the merge.
    pub fn excluding(self, unitfile: &Unitfile, snapshots: &[&Snapshot]) -> ProtectionPolicy<'a> {
        let exclusions = Exclusions::of(unitfile).with_source(&self.protection.rules.local_to_source);
        ProtectionPolicy { exclusions: exclusions.between(snapshots), ..self }
    }

    /// Decides a change to something that is known to be eligible, whatever the flags say. Pins still hold.
    pub fn decide_eligible(&self, change: &Change) -> Verdict {
        let provenance = self.protection.provenance;
        self.exclusions.verdict(change, provenance, self.verdict(change, &provenance.resource_refs(change), None))
    }

    /// `protection` is why our side of the change must stay, if it must.
    fn verdict(&self, change: &Change, names: &[ResourceRef], protection: Option<Reason>) -> Verdict {
        let pin_effect = self.protection.pin_effect(change, names);
        if pin_effect == PinEffect::KeepsOut {
            Verdict::Withhold(Reason::Pin)
        } else if change.obstacle == Some(Reason::Anchor) {
            // A retry must know that an alias is involved, whatever else keeps the change out.
            Verdict::Withhold(Reason::Anchor)
        } else if let Some(reason) = protection.or(change.obstacle) {
            Verdict::Withhold(reason)
        } else if self.protection.rules.newer_upgrade.is_undone_by(change, names) {
            Verdict::Withhold(Reason::Newer)
        } else if self.protection.rules.skips(change, names) {
            Verdict::Withhold(Reason::Skipped)
        } else if pin_effect == PinEffect::KeepsPartOut {
            Verdict::Split
        } else {
            Verdict::Take
        }
    }

    fn decide_by_protection(&self, change: &Change) -> Verdict {
        if let Some((_, policy)) = self.inner.iter().find(|(dir, _)| below(dir, &change.resource_ref().file).is_some())
        {
            return policy.decide(change);
        }
        let names = self.protection.provenance.resource_refs(change);
        let rules = self.protection.rules;
        let protection = if rules.keeps_only_contested && !change.contested && !change.loses_text {
            None
        } else if rules.newer_upgrade.has_deleted(change, &names) {
            // The deletion is no edit of ours, unless a flag says so.
            self.protection.reason_to_keep_change(&change.uncontested(), &names)
        } else {
            self.protection.reason_to_keep_change(change, &names)
        };
        self.verdict(change, &names, protection)
    }
}

impl Policy for ProtectionPolicy<'_> {
    fn decide(&self, change: &Change) -> Verdict {
        self.exclusions.verdict(change, self.protection.provenance, self.decide_by_protection(change))
    }

    /// A pin on the whole string holds its comments and its layout too.
    fn string_rule(&self, change: &Change) -> StringRule {
        let provenance = self.protection.provenance;
        let pins = provenance.pins.on_resource(&provenance.resource_refs(change));
        if pins.covering(&change.field_path).is_some() { StringRule::Whole } else { StringRule::ByFieldIfDataChanged }
    }

    fn known_renames(&self) -> KnownRenames {
        let mut renames = self.protection.provenance.renames.clone();
        renames.extend(&self.protection.rules.renames);
        renames
    }
}
