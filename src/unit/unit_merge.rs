//! Takes a unit through one upgrade or promotion: old withheld changes are tried again, then new changes are merged.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses;
use super::base::Base;
use super::effects::Effects;
use super::exclusions::encrypted_files_warning;
use super::helm_ignore::with_helm_ignore_of;
use super::load::Unit;
use super::pins::Pins;
use super::promotions::{last_promotions, promotions};
use super::protection::{MergeRules, ProtectionPolicy};
use super::provenance::{Coverage, UnitProvenance, record_samples};
use super::record::{MutationSource, Record, WithheldKey};
use super::their_names::{TheirName, their_names};
use super::transition::{FlagIntent, Transition};
use super::unitfile::Upstream;
use super::withheld::{
    OpenChange, WithheldChange, WithheldFinder, WithheldGroup, WithoutRestored, listed, take_samples,
};
use crate::base::{RecordName, ResourceId, join, problem};
use crate::format::UnreadableKind;
use crate::merge::{self, Change, Decision, Merged, Policy, Reason, Subject, Verdict};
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
    /// The address and the subject of each old change that is reported as it was before the merge.
    retried: FxHashSet<(String, Subject)>,
    /// The keys of the old changes that were withheld again.
    retried_keys: FxHashSet<WithheldKey>,
    /// For a promotion, the source at the end of its range.
    promoted: Option<Snapshot>,
    /// The resources that the source of the last merge has under other names.
    their_names: Vec<TheirName>,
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
        UnitMerge {
            unit,
            record,
            content: unit.content.clone(),
            withheld: Vec::new(),
            retried: FxHashSet::default(),
            retried_keys: FxHashSet::default(),
            promoted: None,
            their_names: Vec::new(),
            effects,
        }
    }

    /// Whether any byte of the content has changed.
    pub fn has_changed(&self) -> bool {
        self.content.blobs() != self.unit.content.blobs()
    }

    /// Whether a change is withheld that the unit did not list before.
    pub fn has_new_withheld(&self) -> bool {
        let old = listings(self.unit);
        self.withheld.iter().any(|withheld| !old.contains(&withheld.listing()))
    }

    /// The flags of the content so far, as far as a merge by `rules` needs them. In
    /// a unit without a base, what equals `old` is eligible.
    fn provenance(&self, old: &Snapshot, rules: &MergeRules) -> Result<UnitProvenance> {
        let mut unit = self.unit.clone();
        if self.has_changed() {
            unit = unit.with_mutation(self.content.clone(), self.record.clone(), FlagIntent::FromUpstream)?;
        }
        let base = unit.base.clone().unwrap_or_else(|| Base::stand_in(old.clone(), &unit.content));
        let coverage = if rules.needs_every_field() { Coverage::AllFields } else { Coverage::Protected };
        Ok(UnitProvenance::assess_with(&unit.content, Some(&base), unit.record_indexes(""), coverage))
    }

    /// Keeps a group's changes listed as they are.
    pub fn carry(&mut self, group: WithheldGroup) {
        self.withheld.extend(group.changes);
    }

    /// Takes those of a group's changes that nothing keeps out any more. The others stay listed.
    pub fn retry(&mut self, group: &WithheldGroup, rules: &MergeRules) -> Result<()> {
        let provenance = self.provenance(&group.theirs, rules)?;
        let policy = ProtectionPolicy::new(&provenance, rules)?;
        let policy = policy.excluding(&self.unit.unitfile, &[&self.content, &group.theirs]);
        let retried = group.retry(&self.content, &provenance, &policy);
        let (mut kept, mut all_covered) = (Vec::new(), Vec::new());
        for OpenChange { mut withheld, change, covered } in retried.still_withheld {
            withheld.mask_like(&change);
            self.retried.insert(place_of(&change));
            kept.push(withheld);
            all_covered.extend(covered);
        }
        for withheld in kept.into_iter().chain(all_covered).unique_by(WithheldChange::listing) {
            self.retried_keys.insert(withheld.key().clone());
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
        let [old, new] = &[old, new].map(|version| with_helm_ignore_of(&self.content, version));
        let sides = Sides::new(old, &self.content, new);
        refuse_broken(sides, &self.unit.dir)?;
        let provenance = self.provenance(old, rules)?;
        let protecting =
            ProtectionPolicy::new(&provenance, rules)?.excluding(&self.unit.unitfile, &[old, &self.content, new]);
        let merged =
            merge::merge(sides, &WithoutRestored::new(&self.withheld, &self.content, new, &provenance, &protecting));
        self.their_names = their_names(sides, &merged.snapshot, &protecting.known_renames());
        for withheld in self.withheld.iter_mut().filter(|withheld| withheld.id.is_empty()) {
            if let Some(new_path) = merged.renames.get(&*withheld.resource) {
                withheld.resource = new_path.to_string();
            }
        }
        let undone = self.update_withheld(&merged.decisions, &provenance, source);
        self.report(&merged, &undone);
        self.effects.warnings.extend(provenance.replaced_edit_warnings(&merged.decisions));
        if self.record.source != MutationSource::External {
            let taken = merged.decisions.iter().filter(|decision| decision.verdict == Verdict::Take);
            self.effects.warnings.extend(encrypted_files_warning(taken.map(|own| &own.change), new, &self.unit.dir));
        }
        self.content = merged.snapshot;
        self.promoted = source.map(|_| new.clone());
        self.refuse_unmatched_only(rules, &provenance, new)
    }

    /// Adds what a merge withheld to the list. It gives the places at which they have undone an older withheld change.
    fn update_withheld(
        &mut self,
        decisions: &[Decision],
        provenance: &UnitProvenance,
        source: Option<&Upstream>,
    ) -> FxHashSet<(String, Subject)> {
        let source_dir = source.map(|source| &source.path);
        let is_of_source = |withheld: &&WithheldChange| withheld.source().map(|own| &own.path) == source_dir;
        let of_source = self.withheld.iter().filter(is_of_source).cloned().collect_vec();
        let finder = WithheldFinder::new(&of_source, provenance);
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
                    undone.insert(place_of(change));
                    continue;
                }
                withheld.absorb(&outdated);
            } else if change.values.base.is_none() && finder.is_undoing(change) && finder.find(change).is_none() {
                undone.insert(place_of(change));
                continue;
            }
            newer.push(withheld);
        }
        self.withheld = older.into_iter().flatten().chain(newer).collect();
        undone
    }

    /// Adds a merge's decisions to the effects. Each place is reported once, with its newest change.
    fn report(&mut self, merged: &Merged, undone: &FxHashSet<(String, Subject)>) {
        let decided = merged.decisions.iter().map(|decision| &decision.change);
        let places: FxHashSet<_> = decided.filter(|change| change.subject != Subject::Lines).map(place_of).collect();
        self.effects.withheld.retain(|(change, _)| !places.contains(&place_of(change)));
        self.retried.retain(|place| !places.contains(place));
        self.effects.add(merged);
        self.effects.withheld.retain(|(change, _)| !undone.contains(&place_of(change)));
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
        (self.unit.clone(), self.effects.without_passed_over())
    }

    /// The unit after the mutation. With a `new_base`, a whole upgrade drops the records that no longer decide anything.
    pub fn finish(mut self, new_base: Option<Base>) -> Result<(Unit, Effects)> {
        // In a unit that gets its first base, what equals that base was no hand edit.
        let old_base = self.unit.base.as_ref().or(new_base.as_ref());
        let indexes = self.unit.record_indexes("");
        let before =
            UnitProvenance::assess_with(&self.unit.content, old_base, indexes, Coverage::Differences { also: &[] });
        let transition = Transition::new(&before, &self.unit.content, &self.content);
        let mut unit = self.unit.clone();
        unit.content = self.content.clone();
        transition.rename_addresses(&mut unit.unitfile);
        let theirs = new_base.as_ref().map(|base| base.snapshot.clone()).or(self.promoted.take());
        let source = self.record.upstream.clone().filter(|_| new_base.is_none());
        if let Some(base) = new_base {
            // Two branches may each take a part of one version. If each dropped a record and added one, Git would take
            // that for clashing renames.
            let mut from_base = self.withheld.iter().filter(|withheld| withheld.source().is_none());
            let is_partial = from_base.any(|withheld| withheld.entry.reason == Reason::Skipped);
            let is_branch_upgrade = unit.branch.as_ref().is_some_and(|branch| branch.is_source_of(&self.record));
            if (self.record.source != MutationSource::Merge || is_branch_upgrade) && !is_partial {
                self.record.follows = drop_spent_records(&mut unit.records, &transition);
            }
            self.record.first = unit.base.is_none();
            self.record.base = if unit.branch.is_some() { None } else { Some(base.digest()?) };
            unit.base = Some(base);
        }
        let after = self.provenance_after(&unit, &transition);
        // On a variant branch, only what comes from its upstream is eligible.
        let is_from_elsewhere = unit.branch.as_ref().is_some_and(|branch| !branch.is_source_of(&self.record));
        let intent = if is_from_elsewhere { FlagIntent::HandEdit } else { FlagIntent::FromUpstream };
        transition.account(&after, intent, &mut self.record);
        self.follow_renames(&transition, &after);
        if let Some(theirs) = theirs {
            self.drop_withdrawn(source, theirs, &after);
        }
        take_samples(&mut self.withheld, &unit);
        self.record_their_names(&after);
        record_samples(&unit.content, &after, &mut self.record);
        for withheld in self.withheld {
            self.record.log(&withheld.resource, &withheld.id).withheld.push(withheld.entry);
        }
        let superseded = unit.records.iter().filter(|record| record.has_withheld());
        self.record.supersedes = superseded.map(|record| record.name.clone()).collect();
        unit.records.push(self.record.seal()?);
        Ok((unit, self.effects.without_passed_over()))
    }

    /// The provenance of the `unit` that the mutation gives, which lacks its record as yet.
    fn provenance_after(&self, unit: &Unit, transition: &Transition) -> UnitProvenance {
        let mut indexes = unit.record_indexes("");
        if let Some(own) = indexes.first_mut() {
            for name in &self.their_names {
                own.renames.add(name.ours.to_string(), name.theirs.to_string());
            }
        }
        UnitProvenance::assess_with(
            &unit.content,
            unit.base.as_ref(),
            indexes,
            Coverage::Differences { also: &transition.positions() },
        )
    }

    /// Notes their name for each resource that could not be matched without it. One that has a withheld change gets it
    /// too, so that no later edit can hide that change.
    fn record_their_names(&mut self, after: &UnitProvenance) {
        let with_withheld: FxHashSet<_> = self.withheld.iter().map(|withheld| &withheld.id).collect();
        for TheirName { ours, theirs, is_evident } in &self.their_names {
            let Some(id) = after.resource(ours).map(|resource| &resource.lineage.id) else { continue };
            if !is_evident || with_withheld.contains(id) {
                self.record.log(&ours.to_string(), id).their_name = Some(theirs.to_string());
            }
        }
    }

    /// Lists each withheld change once, under the new names of its resource and its list items.
    fn follow_renames(&mut self, transition: &Transition, after: &UnitProvenance) {
        self.withheld = self.withheld.drain(..).unique_by(WithheldChange::listing).collect();
        for withheld in &mut self.withheld {
            if let Some((resource, path)) = transition.follow(&withheld.id, &withheld.entry.path, after) {
                withheld.resource = resource.resource_ref.to_string();
                withheld.id = resource.lineage.id.clone();
                withheld.entry.path = path;
            }
        }
    }

    /// Drops the old changes from `source` that its new files no longer ask for, and reports the rest as they are now.
    fn drop_withdrawn(&mut self, source: Option<Upstream>, theirs: Snapshot, after: &UnitProvenance) {
        let old = listings(self.unit);
        let is_old = |own: &&WithheldChange| self.retried_keys.contains(own.key()) || old.contains(&own.listing());
        let changes = self.withheld.iter().filter(|own| own.source() == source.as_ref()).cloned().collect();
        let group = WithheldGroup { source, theirs, changes };
        let mut withdrawn: FxHashSet<_> = group.changes.iter().filter(is_old).map(WithheldChange::listing).collect();
        if withdrawn.is_empty() {
            return;
        }
        let open = group.open(&self.content, after);
        for withheld in open.iter().flat_map(|open| open.covered.iter().chain([&open.withheld])) {
            withdrawn.remove(&withheld.listing());
        }
        self.withheld.retain(|withheld| !withdrawn.contains(&withheld.listing()));

        let retried = open.into_iter().filter(|open| self.retried_keys.contains(open.withheld.key()));
        let retried = retried.filter(|open| open.change.subject != Subject::Lines).collect_vec();
        let is_outdated =
            |change: &Change| change.subject != Subject::Lines && self.retried.contains(&place_of(change));
        self.effects.withheld.retain(|(change, _)| !is_outdated(change));
        let reported: FxHashSet<_> = self.effects.withheld.iter().map(|(change, _)| place_of(change)).collect();
        let unreported = retried.into_iter().filter(|open| !reported.contains(&place_of(&open.change)));
        self.effects.withheld.splice(..0, unreported.map(OpenChange::with_reason));
    }
}

/// What tells a change from the others in a report, unless it is a hunk.
fn place_of(change: &Change) -> (String, Subject) {
    (format!("{}:{}", change.resource_ref().file, change.address()), change.subject)
}

/// The id of a change's resource. It is empty for a file that is not merged by field, and for a resource that is new.
fn resource_id(change: &Change, provenance: &UnitProvenance) -> ResourceId {
    if matches!(change.subject, Subject::Lines | Subject::File) {
        return ResourceId::default();
    }
    let name = change.resource_refs.ours.as_ref().or(change.resource_refs.base.as_ref());
    name.and_then(|name| provenance.resource(name)).map(|resource| resource.lineage.id.clone()).unwrap_or_default()
}

/// Keeps the first record, those that still decide a flag, and the last promotions from each unit. It gives the other
/// promotions that stay, since the records that say so may have gone.
fn drop_spent_records(records: &mut Vec<Record>, transition: &Transition) -> Vec<RecordName> {
    let deciding = transition.deciding_records();
    let mut last = FxHashSet::default();
    for dir in records.iter().filter_map(|record| Some(&record.upstream.as_ref()?.path)).unique() {
        last.extend(last_promotions(records, |source| source.path == *dir).iter().map(|record| record.name.clone()));
    }
    records.retain(|record| record.first || deciding.contains(&*record.name) || last.contains(&record.name));
    let kept = promotions(records, |_| true).into_iter().map(|record| record.name.clone());
    kept.filter(|name| !last.contains(name)).collect()
}

fn listings(unit: &Unit) -> FxHashSet<(WithheldKey, Option<String>)> {
    listed(&unit.records).iter().map(WithheldChange::listing).collect()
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
