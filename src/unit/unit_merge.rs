//! A unit on its way through one mutation: old withheld changes are tried again, then new changes are merged.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::Effects;
use super::withheld::WithheldGroup;
use super::{
    Base, FlagIntent, MergeRules, ProtectionPolicy, Record, RetryPolicy, Transition, Unit, UnitProvenance, Upstream,
    WithheldChange, addresses,
};
use crate::base::problem;
use crate::merge::{self, Change, Policy, Reason, Subject, Verdict};
use crate::resource::{FileContent, Snapshot};
use crate::tree::{Side, Sides, Value};

pub struct UnitMerge<'a> {
    unit: &'a Unit,
    record: Record,
    content: Snapshot,
    /// What stays withheld.
    changes: Vec<WithheldChange>,
    /// The key and the address of each old change that was withheld again.
    retried: Vec<(String, String)>,
    effects: Effects,
}

impl<'a> UnitMerge<'a> {
    pub fn new(unit: &'a Unit, record: Record) -> Self {
        let pins =
            unit.unitfile.pins.iter().filter(|pin| !pin.is_expired()).map(|pin| (String::new(), pin.clone())).collect();
        let effects = Effects { upstream: record.upstream.clone(), pins, is_recorded: true, ..Effects::default() };
        UnitMerge { unit, record, content: unit.content.clone(), changes: Vec::new(), retried: Vec::new(), effects }
    }

    pub fn has_changed(&self) -> bool {
        self.content.blobs() != self.unit.content.blobs()
    }

    pub fn has_new_withheld(&self) -> bool {
        let listed = listed_keys(self.unit);
        self.changes.iter().any(|it| !listed.contains(&it.withheld.key))
    }

    /// The flags of the content so far. In a unit without a base, what equals `old` is eligible.
    fn provenance(&self, old: &Snapshot) -> Result<UnitProvenance> {
        let mut unit = self.unit.clone();
        if self.has_changed() {
            unit = unit.mutated(self.content.clone(), self.record.clone(), FlagIntent::Adopt)?;
        }
        let base = unit.base.clone().unwrap_or_else(|| Base::stand_in(old.clone(), &unit.content));
        Ok(UnitProvenance::assess(&unit.content, Some(&base), unit.record_indexes("")))
    }

    /// Keeps a batch listed as it is.
    pub fn carry(&mut self, group: WithheldGroup) {
        self.changes.extend(group.changes);
    }

    pub fn retry(&mut self, group: &WithheldGroup, rules: &MergeRules) -> Result<()> {
        let provenance = self.provenance(&group.theirs)?;
        let protection_policy = ProtectionPolicy::new(&provenance, rules)?;
        let decide = |withheld_change: &WithheldChange, change: &Change| match withheld_change.revive(change) {
            // It was eligible when it was left for later, and nobody has touched it since.
            change if withheld_change.withheld.reason == Reason::Skipped && !change.contested && !change.loses_text => {
                protection_policy.decide_eligible(&change)
            }
            change if withheld_change.is_behind_alias(&change) => Verdict::Withhold(Reason::Anchor),
            change => protection_policy.decide(&change),
        };
        let retry = RetryPolicy::new(&group.changes, &provenance, &decide);
        let merged = retry.run(&self.content, &group.theirs);
        for decision in &merged.decisions {
            if let (Verdict::Withhold(reason), Some(withheld_change)) =
                (decision.verdict, retry.withheld_at(&decision.change))
            {
                let mut withheld_change = withheld_change.clone();
                withheld_change.withheld.reason = reason;
                self.retried.push((withheld_change.withheld.key.clone(), decision.change.address()));
                self.changes.push(withheld_change);
            }
        }
        self.effects.add(&merged);
        self.content = merged.snapshot;
        Ok(())
    }

    /// Merges the changes from `old` to `new`. `from` is where `new` is, unless it becomes the base.
    pub fn merge(&mut self, old: &Snapshot, new: &Snapshot, rules: &MergeRules, from: Option<&Upstream>) -> Result<()> {
        refuse_broken(Sides::new(old, &self.content, new), &self.unit.dir)?;
        let provenance = self.provenance(old)?;
        let protection_policy = ProtectionPolicy::new(&provenance, rules)?;
        let merged = merge::merge(Sides::new(old, &self.content, new), &protection_policy);
        for withheld_change in self.changes.iter_mut().filter(|it| it.id.is_empty()) {
            if let Some(path) = merged.renames.get(&*withheld_change.resource) {
                withheld_change.resource = path.to_string();
            }
        }

        let place = |it: &WithheldChange| {
            let source = it.withheld.upstream.as_ref().map(|from| from.path.clone());
            (it.name().to_owned(), it.withheld.path.clone(), it.withheld.subject, source)
        };
        let mut earlier: FxHashMap<_, _> = self.changes.iter().enumerate().map(|(at, it)| (place(it), at)).collect();
        let (mut outdated, mut undone) = (FxHashSet::default(), FxHashSet::default());
        for decision in &merged.decisions {
            let (Verdict::Withhold(reason), change) = (decision.verdict, &decision.change) else { continue };
            let resource_ref = change.resource_refs.ours.as_ref().or(change.resource_refs.base.as_ref());
            let id = resource_ref
                .filter(|_| !matches!(change.subject, Subject::Lines | Subject::File))
                .and_then(|it| provenance.resource_provenance(it));
            let mut withheld_change = WithheldChange::new(
                change,
                reason,
                &id.map(|resource_provenance| resource_provenance.lineage.id.clone()).unwrap_or_default(),
                from.cloned(),
            );
            // Two changes in one place are one change, from the older one's base.
            if let Some(at) = earlier.remove(&place(&withheld_change)).filter(|_| change.subject != Subject::Lines) {
                outdated.insert(at);
                let older = self.changes[at].withheld.clone();
                if older.was == change.values.theirs.as_ref().map(Value::fingerprint) {
                    undone.insert(change.address());
                    continue;
                }
                (withheld_change.withheld.was, withheld_change.withheld.from, withheld_change.withheld.remarks) =
                    (older.was, older.from, older.remarks);
            }
            self.changes.push(withheld_change);
        }
        let kept = std::mem::take(&mut self.changes).into_iter().enumerate().filter(|(at, _)| !outdated.contains(at));
        self.changes = kept.map(|(_, it)| it).collect();
        let again = merged.decisions.iter().filter(|it| it.verdict != Verdict::Take);
        let again: FxHashSet<_> = again.map(|it| (it.change.address(), it.change.subject)).collect();
        self.effects
            .withheld
            .retain(|(it, _)| it.subject == Subject::Lines || !again.contains(&(it.address(), it.subject)));
        self.effects.add(&merged);
        self.effects.withheld.retain(|(change, _)| !undone.contains(&change.address()));
        self.content = merged.snapshot.clone();
        self.check_only(rules, &provenance, new)
    }

    /// An `--only` that names nothing on either side is a slip, and would leave everything for later.
    fn check_only(&self, rules: &MergeRules, provenance: &UnitProvenance, new: &Snapshot) -> Result<()> {
        let changes =
            || self.effects.made.iter().map(|it| &it.change).chain(self.effects.withheld.iter().map(|it| &it.0));
        for address in
            rules.only.iter().filter(|address| !changes().any(|it| it.is_at(address, &provenance.resource_refs(it))))
        {
            if addresses::matches(&UnitProvenance::assess(new, None, Vec::new()), new, address).is_empty() {
                addresses::require(provenance, &self.unit.content, address)?;
            }
        }
        Ok(())
    }

    /// The unit as it was, for a mutation that turned out to change nothing.
    pub fn abandon(self) -> (Unit, Effects) {
        (self.unit.clone(), self.effects)
    }

    /// The unit after the mutation. With a new `base`, the records that no longer decide anything go.
    pub fn finish(mut self, base: Option<Base>) -> Result<(Unit, Effects)> {
        let before = match (&self.unit.base, &base) {
            // With a first base, what equals it is no hand edit.
            (None, Some(first)) => {
                UnitProvenance::assess(&self.unit.content, Some(first), self.unit.record_indexes(""))
            }
            _ => self.unit.provenance(),
        };
        let transition = Transition::new(&before, &self.unit.content, &self.content);
        let mut unit = self.unit.clone();
        unit.content = self.content.clone();
        unit.unitfile.pins = transition.repinned(&unit.unitfile.pins, "");
        if base.is_some() {
            let deciding = transition.deciding_records();
            let promotions = unit.records.iter().rev().filter_map(|it| Some((it.promoted_from()?, it.name.clone())));
            let newest: FxHashSet<_> = promotions.unique_by(|(from, _)| &from.path).map(|(_, name)| name).collect();
            unit.records.retain(|it| it.first || deciding.contains(&*it.name) || newest.contains(&it.name));
            self.record.first = unit.base.is_none();
            self.record.base = base.as_ref().map(Base::digest).transpose()?;
            unit.base = base;
        }
        let after = unit.provenance();
        transition.account(&after, FlagIntent::Adopt, &mut self.record);
        let mut changes =
            self.changes.iter().unique_by(|it| &it.withheld.key).map(|it| transition.follow(it, &after)).collect_vec();
        // What the new base no longer asks for is not withheld any more.
        let listed = listed_keys(self.unit);
        let is_carried = |it: &WithheldChange| it.withheld.upstream.is_none() && listed.contains(&it.withheld.key);
        if let Some(base) = unit.base.as_ref().filter(|_| self.record.base.is_some()) {
            let carried = WithheldGroup {
                from: None,
                theirs: base.snapshot.clone(),
                changes: changes.iter().filter(|it| is_carried(it)).cloned().collect(),
            };
            let open: FxHashSet<String> =
                carried.open(&unit.content, &after).into_iter().map(|(it, _)| it.withheld.key).collect();
            let closed: FxHashSet<_> = changes
                .extract_if(.., |it| is_carried(it) && !open.contains(&it.withheld.key))
                .map(|it| it.withheld.key)
                .collect();
            let stale: FxHashSet<&String> =
                self.retried.iter().filter(|(key, _)| closed.contains(key)).map(|(_, address)| address).collect();
            self.effects
                .withheld
                .retain(|(change, _)| change.subject == Subject::Lines || !stale.contains(&change.address()));
        }
        for withheld_change in changes {
            self.record.log(&withheld_change.resource, &withheld_change.id).withheld.push(withheld_change.withheld);
        }
        self.record.supersedes = unit.records.iter().filter(|it| it.has_withheld()).map(|it| it.name.clone()).collect();
        unit.records.push(self.record.seal()?);
        Ok((unit, self.effects))
    }
}

fn listed_keys(unit: &Unit) -> FxHashSet<String> {
    WithheldChange::listed(&unit.records).into_iter().map(|it| it.withheld.key).collect()
}

/// A file that parsed before and no longer does has no fields to protect or to take, so it must be mended first.
pub fn refuse_broken(sides: Sides<&Snapshot>, dir: &str) -> Result<()> {
    for (path, old) in sides.base.files.iter().filter(|(_, old)| old.parsed().is_some()) {
        let is_changed = |side: Side| sides[side].files.get(path).is_none_or(|file| file.blob != old.blob);
        for (side, name, hint) in [
            (
                Side::Ours,
                crate::base::join(dir, path),
                "mend that line and commit; until then your overrides in this file cannot be told apart",
            ),
            (Side::Theirs, format!("their {path}"), "have it mended there, or take a revision in which it parses"),
        ] {
            if let Some(FileContent::Unreadable(why)) = sides[side].files.get(path).map(|file| &file.content)
                && !why.template
                && is_changed(Side::Theirs)
            {
                return Err(problem(format!("{name}:{why}"), hint));
            }
        }
    }
    Ok(())
}
