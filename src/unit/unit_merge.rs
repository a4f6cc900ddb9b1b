//! Takes a unit through one upgrade or promotion: old withheld changes are tried again, then new changes are merged.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses;
use super::base::Base;
use super::effects::Effects;
use super::load::Unit;
use super::pins::Pins;
use super::protection::{MergeRules, ProtectionPolicy};
use super::provenance::UnitProvenance;
use super::record::{Record, WithheldKey};
use super::transition::{FlagIntent, Transition};
use super::unitfile::Upstream;
use super::withheld::{OpenChange, WithheldChange, WithheldGroup, listed};
use crate::base::{ResourceId, join, problem};
use crate::format::UnreadableKind;
use crate::merge::{self, Change, Decision, Merged, Subject, Verdict};
use crate::resource::{FileContent, Snapshot};
use crate::tree::{PathId, Side, Sides, Value};

/// A unit in the middle of one mutation, which may be made of several merges.
pub struct UnitMerge<'a> {
    /// The unit as it was.
    unit: &'a Unit,
    record: Record,
    /// The content so far.
    content: Snapshot,
    /// What stays withheld.
    withheld: Vec<WithheldChange>,
    /// The key and the printed address of each old change that was withheld again.
    retried: Vec<(WithheldKey, String)>,
    effects: Effects,
}

/// Two withheld changes that have this in common are one change.
#[derive(PartialEq, Eq, Hash)]
struct WithheldPlace {
    resource: String,
    path: PathId,
    subject: Subject,
    source_dir: Option<String>,
}

impl WithheldPlace {
    fn of(withheld: &WithheldChange) -> WithheldPlace {
        WithheldPlace {
            resource: withheld.id_or_name().to_owned(),
            path: withheld.entry.path.id(),
            subject: withheld.entry.subject,
            source_dir: withheld.source().map(|source| source.path.clone()),
        }
    }
}

impl<'a> UnitMerge<'a> {
    /// Starts the mutation that `record` is to describe.
    pub fn new(unit: &'a Unit, record: Record) -> Self {
        let pins = Pins::in_force("", &unit.unitfile.pins);
        let effects = Effects { upstream: record.upstream.clone(), pins, is_recorded: true, ..Effects::default() };
        UnitMerge { unit, record, content: unit.content.clone(), withheld: Vec::new(), retried: Vec::new(), effects }
    }

    /// Whether any byte of the content has changed.
    pub fn has_changed(&self) -> bool {
        self.content.blobs() != self.unit.content.blobs()
    }

    /// Whether a change is withheld that the unit did not list before.
    pub fn has_new_withheld(&self) -> bool {
        let old_keys = listed_keys(self.unit);
        self.withheld.iter().any(|withheld| !old_keys.contains(withheld.key()))
    }

    /// The flags of the content so far. In a unit without a base, what equals `old` is eligible.
    fn provenance(&self, old: &Snapshot) -> Result<UnitProvenance> {
        let mut unit = self.unit.clone();
        if self.has_changed() {
            unit = unit.with_mutation(self.content.clone(), self.record.clone(), FlagIntent::FromUpstream)?;
        }
        let base = unit.base.clone().unwrap_or_else(|| Base::stand_in(old.clone(), &unit.content));
        Ok(UnitProvenance::assess(&unit.content, Some(&base), unit.record_indexes("")))
    }

    /// Keeps a group's changes listed as they are.
    pub fn carry(&mut self, group: WithheldGroup) {
        self.withheld.extend(group.changes);
    }

    /// Takes those of a group's changes that nothing keeps out any more. The others stay listed.
    pub fn retry(&mut self, group: &WithheldGroup, rules: &MergeRules) -> Result<()> {
        let provenance = self.provenance(&group.theirs)?;
        let retried = group.retry(&self.content, &provenance, &ProtectionPolicy::new(&provenance, rules)?);
        for OpenChange { mut withheld, change } in retried.still_withheld {
            withheld.mask_like(&change);
            self.retried.push((withheld.key().clone(), change.address()));
            self.withheld.push(withheld);
        }
        self.effects.add(&retried.merged);
        self.content = retried.merged.snapshot;
        Ok(())
    }

    /// Merges the changes from `old` to `new`. `source` is where `new` is, unless it becomes the base.
    pub fn merge(
        &mut self,
        old: &Snapshot,
        new: &Snapshot,
        rules: &MergeRules,
        source: Option<&Upstream>,
    ) -> Result<()> {
        let sides = Sides::new(old, &self.content, new);
        refuse_broken(sides, &self.unit.dir)?;
        let provenance = self.provenance(old)?;
        let merged = merge::merge(sides, &ProtectionPolicy::new(&provenance, rules)?);
        for withheld in self.withheld.iter_mut().filter(|withheld| withheld.id.is_empty()) {
            if let Some(new_path) = merged.renames.get(&*withheld.resource) {
                withheld.resource = new_path.to_string();
            }
        }
        let undone = self.update_withheld(&merged.decisions, &provenance, source);
        self.report(&merged, &undone);
        self.content = merged.snapshot;
        self.refuse_unmatched_only(rules, &provenance, new)
    }

    /// Adds what a merge withheld to the list. It gives the addresses at which they have undone an older withheld change.
    fn update_withheld(
        &mut self,
        decisions: &[Decision],
        provenance: &UnitProvenance,
        source: Option<&Upstream>,
    ) -> FxHashSet<String> {
        let mut positions: FxHashMap<_, _> = self.withheld.iter().map(WithheldPlace::of).zip(0..).collect();
        let mut older: Vec<_> = self.withheld.drain(..).map(Some).collect();
        let (mut newer, mut undone) = (Vec::new(), FxHashSet::default());
        for decision in decisions {
            let (Verdict::Withhold(reason), change) = (decision.verdict, &decision.change) else { continue };
            let mut withheld = WithheldChange::new(change, reason, resource_id(change, provenance), source.cloned());
            // All the hunks of a file have the same place, so they never replace each other.
            if change.subject != Subject::Lines
                && let Some(position) = positions.remove(&WithheldPlace::of(&withheld))
                && let Some(outdated) = older.get_mut::<usize>(position).and_then(Option::take)
            {
                if outdated.entry.was == change.values.theirs.as_ref().map(Value::fingerprint) {
                    undone.insert(change.address());
                    continue;
                }
                withheld.absorb(&outdated);
            }
            newer.push(withheld);
        }
        self.withheld = older.into_iter().flatten().chain(newer).collect();
        undone
    }

    /// Adds a merge's decisions to the effects. Each place is reported once, with its newest change.
    fn report(&mut self, merged: &Merged, undone: &FxHashSet<String>) {
        let kept_out = merged.decisions.iter().filter(|decision| decision.verdict != Verdict::Take);
        let places: FxHashSet<_> = kept_out.map(|kept| (kept.change.address(), kept.change.subject)).collect();
        let is_outdated =
            |old: &Change| old.subject != Subject::Lines && places.contains(&(old.address(), old.subject));
        self.effects.withheld.retain(|(change, _)| !is_outdated(change));
        self.effects.add(merged);
        self.effects.withheld.retain(|(change, _)| !undone.contains(&change.address()));
    }

    /// An `--only` that names nothing on either side is a typing error, and would leave everything for later.
    fn refuse_unmatched_only(&self, rules: &MergeRules, provenance: &UnitProvenance, new: &Snapshot) -> Result<()> {
        for address in &rules.only {
            let made = self.effects.made.iter().map(|made| &made.change);
            let mut changes = made.chain(self.effects.withheld.iter().map(|(change, _)| change));
            if !changes.any(|change| change.is_at(address, &provenance.resource_refs(change)))
                && addresses::matches(&UnitProvenance::assess(new, None, Vec::new()), new, address).is_empty()
            {
                addresses::require(provenance, &self.unit.content, address)?;
            }
        }
        Ok(())
    }

    /// The unit as it was, for a mutation that turned out to change nothing.
    pub fn abandon(self) -> (Unit, Effects) {
        (self.unit.clone(), self.effects)
    }

    /// The unit after the mutation. With a `new_base`, the records that no longer decide anything go.
    pub fn finish(mut self, new_base: Option<Base>) -> Result<(Unit, Effects)> {
        // In a unit that gets its first base, what equals that base was no hand edit.
        let old_base = self.unit.base.as_ref().or(new_base.as_ref());
        let before = UnitProvenance::assess(&self.unit.content, old_base, self.unit.record_indexes(""));
        let transition = Transition::new(&before, &self.unit.content, &self.content);
        let mut unit = self.unit.clone();
        unit.content = self.content.clone();
        unit.unitfile.pins = transition.renamed_pins(&unit.unitfile.pins, "");
        let has_new_base = new_base.is_some();
        if let Some(base) = new_base {
            drop_spent_records(&mut unit.records, &transition);
            self.record.first = unit.base.is_none();
            self.record.base = Some(base.digest()?);
            unit.base = Some(base);
        }
        let after = unit.provenance();
        transition.account(&after, FlagIntent::FromUpstream, &mut self.record);
        self.follow_renames(&transition, &after);
        if has_new_base {
            self.drop_withdrawn(&unit, &after);
        }
        for withheld in self.withheld {
            self.record.log(&withheld.resource, &withheld.id).withheld.push(withheld.entry);
        }
        let superseded = unit.records.iter().filter(|record| record.has_withheld());
        self.record.supersedes = superseded.map(|record| record.name.clone()).collect();
        unit.records.push(self.record.seal()?);
        Ok((unit, self.effects))
    }

    /// Lists each withheld change once, under the new names of its resource and its list items.
    fn follow_renames(&mut self, transition: &Transition, after: &UnitProvenance) {
        self.withheld = self.withheld.drain(..).unique_by(|withheld| withheld.key().clone()).collect();
        for withheld in &mut self.withheld {
            if let Some((resource, path)) = transition.follow(&withheld.id, &withheld.entry.path, after) {
                withheld.resource = resource.resource_ref.to_string();
                withheld.id = resource.lineage.id.clone();
                withheld.entry.path = path;
            }
        }
    }

    /// Drops the old base's withheld changes that the new base of `unit` no longer asks for.
    fn drop_withdrawn(&mut self, unit: &Unit, after: &UnitProvenance) {
        let old_keys = listed_keys(self.unit);
        let from_old_base = self.withheld.iter().filter(|own| own.source().is_none() && old_keys.contains(own.key()));
        let group =
            WithheldGroup { source: None, theirs: unit.base_snapshot(), changes: from_old_base.cloned().collect() };
        let mut withdrawn: FxHashSet<_> = group.changes.iter().map(WithheldChange::key).collect();
        for open in group.open(&unit.content, after) {
            withdrawn.remove(open.withheld.key());
        }
        self.withheld.retain(|withheld| !withdrawn.contains(withheld.key()));
        let reported = self.retried.iter().filter(|(key, _)| withdrawn.contains(key));
        let addresses: FxHashSet<_> = reported.map(|(_, address)| address).collect();
        self.effects
            .withheld
            .retain(|(change, _)| change.subject == Subject::Lines || !addresses.contains(&change.address()));
    }
}

/// The id of a change's resource. It is empty for a file that is not merged by field, and for a resource that is new.
fn resource_id(change: &Change, provenance: &UnitProvenance) -> ResourceId {
    if matches!(change.subject, Subject::Lines | Subject::File) {
        return ResourceId::default();
    }
    let name = change.resource_refs.ours.as_ref().or(change.resource_refs.base.as_ref());
    name.and_then(|name| provenance.resource(name)).map(|resource| resource.lineage.id.clone()).unwrap_or_default()
}

/// Keeps the first record, those that still decide a flag, and the newest promotion from each unit.
fn drop_spent_records(records: &mut Vec<Record>, transition: &Transition) {
    let deciding = transition.deciding_records();
    let promotions = records.iter().rev().filter_map(|record| Some((record.promoted_from()?, &record.name)));
    let newest: FxHashSet<_> = promotions.unique_by(|(source, _)| &source.path).map(|(_, name)| name.clone()).collect();
    records.retain(|record| record.first || deciding.contains(&*record.name) || newest.contains(&record.name));
}

fn listed_keys(unit: &Unit) -> FxHashSet<WithheldKey> {
    listed(&unit.records).into_iter().map(|withheld| withheld.entry.key).collect()
}

/// Stops a merge in which they changed a file that used to parse, and that one side has broken. Such a file has no fields to
/// protect or to take. `dir` is where our files are.
pub fn refuse_broken(sides: Sides<&Snapshot>, dir: &str) -> Result<()> {
    for (path, old) in sides.base.files.iter().filter(|(_, old)| old.parsed().is_some()) {
        if sides.theirs.files.get(path).is_some_and(|theirs| theirs.blob == old.blob) {
            continue;
        }
        let fault = |side: Side| match &sides[side].files.get(path)?.content {
            FileContent::Unreadable(why) if why.kind != UnreadableKind::Template => Some(why),
            _ => None,
        };
        if let Some(why) = fault(Side::Ours) {
            let hint = "mend that line and commit; until then your overrides in this file cannot be told apart";
            return Err(problem(format!("{}:{why}", join(dir, path)), hint));
        }
        if let Some(why) = fault(Side::Theirs) {
            let hint = "have it mended there, or take a revision in which it parses";
            return Err(problem(format!("their {path}:{why}"), hint));
        }
    }
    Ok(())
}
