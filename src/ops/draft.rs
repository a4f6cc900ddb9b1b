//! A unit on its way through one mutation: old withheld changes are tried again, then new changes are merged.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Effects;
use super::backlog::Batch;
use crate::merge::{self, Change, Policy, Reason, Subject, Verdict};
use crate::problem::problem;
use crate::resource::{Content, Snapshot};
use crate::tree::{Side, Sides, Value};
use crate::unit::{Base, Guard, Intent, Pending, Record, Retry, Rules, Standing, Transition, Unit, Upstream};

pub struct Draft<'a> {
    unit: &'a Unit,
    record: Record,
    content: Snapshot,
    /// What stays withheld.
    pending: Vec<Pending>,
    /// The key and the address of each old change that was withheld again.
    retried: Vec<(String, String)>,
    effects: Effects,
}

impl<'a> Draft<'a> {
    pub fn new(unit: &'a Unit, record: Record) -> Self {
        let pins =
            unit.unitfile.pins.iter().filter(|pin| !pin.is_expired()).map(|pin| (String::new(), pin.clone())).collect();
        let effects = Effects { upstream: record.upstream.clone(), pins, is_recorded: true, ..Effects::default() };
        Draft { unit, record, content: unit.content.clone(), pending: Vec::new(), retried: Vec::new(), effects }
    }

    pub fn has_changed(&self) -> bool {
        self.content.blobs() != self.unit.content.blobs()
    }

    pub fn has_new_withheld(&self) -> bool {
        let listed = listed_keys(self.unit);
        self.pending.iter().any(|it| !listed.contains(&it.withheld.key))
    }

    /// The flags of the content so far. In a unit without a base, what equals `old` is eligible.
    fn standing(&self, old: &Snapshot) -> Result<Standing> {
        let mut unit = self.unit.clone();
        if self.has_changed() {
            unit = unit.mutated(self.content.clone(), self.record.clone(), Intent::Adopt)?;
        }
        let base = unit.base.clone().unwrap_or_else(|| Base::standing_in(old.clone(), &unit.content));
        Ok(Standing::assess(&unit.content, Some(&base), unit.ledgers("")))
    }

    /// Keeps a batch listed as it is.
    pub fn carry(&mut self, batch: Batch) {
        self.pending.extend(batch.pending);
    }

    pub fn retry(&mut self, batch: &Batch, rules: &Rules) -> Result<()> {
        let standing = self.standing(&batch.theirs)?;
        let guard = Guard::new(&standing, rules)?;
        let decide = |pending: &Pending, change: &Change| match pending.revive(change) {
            // It was eligible when it was left for later, and nobody has touched it since.
            change if pending.withheld.reason == Reason::Skipped && !change.contested && !change.loses_text => {
                guard.decide_eligible(&change)
            }
            change if pending.is_behind_alias(&change) => Verdict::Withhold(Reason::Anchor),
            change => guard.decide(&change),
        };
        let retry = Retry::new(&batch.pending, &standing, &decide);
        let merged = retry.run(&self.content, &batch.theirs);
        for decision in &merged.decisions {
            if let (Verdict::Withhold(reason), Some(pending)) = (decision.verdict, retry.pending_at(&decision.change)) {
                let mut pending = pending.clone();
                pending.withheld.reason = reason;
                self.retried.push((pending.withheld.key.clone(), decision.change.address()));
                self.pending.push(pending);
            }
        }
        self.effects.add(&merged);
        self.content = merged.snapshot;
        Ok(())
    }

    /// Merges the changes from `old` to `new`. `from` is where `new` is, unless it becomes the base.
    pub fn merge(&mut self, old: &Snapshot, new: &Snapshot, rules: &Rules, from: Option<&Upstream>) -> Result<()> {
        refuse_broken(Sides::new(old, &self.content, new), &self.unit.dir)?;
        let standing = self.standing(old)?;
        let guard = Guard::new(&standing, rules)?;
        let merged = merge::merge(Sides::new(old, &self.content, new), &guard);
        for pending in self.pending.iter_mut().filter(|it| it.id.is_empty()) {
            if let Some(path) = merged.renames.get(&*pending.resource) {
                pending.resource = path.to_string();
            }
        }

        let place = |it: &Pending| {
            let source = it.withheld.upstream.as_ref().map(|from| from.path.clone());
            (it.name().to_owned(), it.withheld.path.clone(), it.withheld.subject, source)
        };
        let mut earlier: FxHashMap<_, _> = self.pending.iter().enumerate().map(|(at, it)| (place(it), at)).collect();
        let (mut outdated, mut undone) = (FxHashSet::default(), FxHashSet::default());
        for decision in &merged.decisions {
            let (Verdict::Withhold(reason), change) = (decision.verdict, &decision.change) else { continue };
            let label = change.labels.ours.as_ref().or(change.labels.base.as_ref());
            let id = label
                .filter(|_| !matches!(change.subject, Subject::Lines | Subject::File))
                .and_then(|it| standing.held(it));
            let mut pending = Pending::new(change, reason, id.map_or("", |held| &held.lineage.id), from.cloned());
            // Two changes in one place are one change, from the older one's base.
            if let Some(at) = earlier.remove(&place(&pending)).filter(|_| change.subject != Subject::Lines) {
                outdated.insert(at);
                let older = self.pending[at].withheld.clone();
                if older.was == change.values.theirs.as_ref().map(Value::fingerprint) {
                    undone.insert(change.address());
                    continue;
                }
                (pending.withheld.was, pending.withheld.from, pending.withheld.remarks) =
                    (older.was, older.from, older.remarks);
            }
            self.pending.push(pending);
        }
        let kept = std::mem::take(&mut self.pending).into_iter().enumerate().filter(|(at, _)| !outdated.contains(at));
        self.pending = kept.map(|(_, it)| it).collect();
        let again = merged.decisions.iter().filter(|it| it.verdict != Verdict::Take);
        let again: FxHashSet<_> = again.map(|it| (it.change.address(), it.change.subject)).collect();
        self.effects
            .withheld
            .retain(|(it, _)| it.subject == Subject::Lines || !again.contains(&(it.address(), it.subject)));
        self.effects.add(&merged);
        self.effects.withheld.retain(|(change, _)| !undone.contains(&change.address()));
        self.content = merged.snapshot.clone();
        self.check_only(rules, &standing, new)
    }

    /// An `--only` that names nothing on either side is a slip, and would leave everything for later.
    fn check_only(&self, rules: &Rules, standing: &Standing, new: &Snapshot) -> Result<()> {
        let changes =
            || self.effects.made.iter().map(|it| &it.change).chain(self.effects.withheld.iter().map(|it| &it.0));
        for address in rules.only.iter().filter(|address| !changes().any(|it| it.is_at(address, &standing.labels(it))))
        {
            if super::addresses::matches(&Standing::assess(new, None, Vec::new()), new, address).is_empty() {
                super::addresses::require(standing, &self.unit.content, address)?;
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
            (None, Some(first)) => Standing::assess(&self.unit.content, Some(first), self.unit.ledgers("")),
            _ => self.unit.standing(),
        };
        let transition = Transition::new(&before, &self.unit.content, &self.content);
        let mut unit = self.unit.clone();
        unit.content = self.content.clone();
        unit.unitfile.pins = transition.repinned(&unit.unitfile.pins, "");
        if base.is_some() {
            let deciding = transition.deciding_records();
            let promotions = unit.records.iter().rev().filter_map(|it| Some((it.promoted_from()?, it.name.clone())));
            let newest: FxHashSet<String> =
                promotions.unique_by(|(from, _)| &from.path).map(|(_, name)| name).collect();
            unit.records.retain(|it| it.first || deciding.contains(&*it.name) || newest.contains(&it.name));
            self.record.first = unit.base.is_none();
            self.record.base = base.as_ref().map(Base::digest).transpose()?;
            unit.base = base;
        }
        let after = unit.standing();
        transition.account(&after, Intent::Adopt, &mut self.record);
        let mut pending =
            self.pending.iter().unique_by(|it| &it.withheld.key).map(|it| transition.follow(it, &after)).collect_vec();
        // What the new base no longer asks for is not withheld any more.
        let listed = listed_keys(self.unit);
        let is_carried = |it: &Pending| it.withheld.upstream.is_none() && listed.contains(&it.withheld.key);
        if let Some(base) = unit.base.as_ref().filter(|_| self.record.base.is_some()) {
            let carried = Batch {
                from: None,
                theirs: base.snapshot.clone(),
                pending: pending.iter().filter(|it| is_carried(it)).cloned().collect(),
            };
            let open: FxHashSet<String> =
                carried.open(&unit.content, &after).into_iter().map(|(it, _)| it.withheld.key).collect();
            let closed: FxHashSet<_> = pending
                .extract_if(.., |it| is_carried(it) && !open.contains(&it.withheld.key))
                .map(|it| it.withheld.key)
                .collect();
            let stale: FxHashSet<&String> =
                self.retried.iter().filter(|(key, _)| closed.contains(key)).map(|(_, address)| address).collect();
            self.effects
                .withheld
                .retain(|(change, _)| change.subject == Subject::Lines || !stale.contains(&change.address()));
        }
        for pending in pending {
            self.record.log(&pending.resource, &pending.id).withheld.push(pending.withheld);
        }
        self.record.supersedes = unit.records.iter().filter(|it| it.has_withheld()).map(|it| it.name.clone()).collect();
        unit.records.push(self.record.seal()?);
        Ok((unit, self.effects))
    }
}

fn listed_keys(unit: &Unit) -> FxHashSet<String> {
    Pending::listed(&unit.records).into_iter().map(|it| it.withheld.key).collect()
}

/// A file that parsed before and no longer does has no fields to protect or to take, so it must be mended first.
pub fn refuse_broken(sides: Sides<&Snapshot>, dir: &str) -> Result<()> {
    for (path, old) in sides.base.files.iter().filter(|(_, old)| old.source().is_some()) {
        let is_changed = |side: Side| sides[side].files.get(path).is_none_or(|file| file.blob != old.blob);
        for (side, name, hint) in [
            (
                Side::Ours,
                crate::git::join(dir, path),
                "mend that line and commit; until then your overrides in this file cannot be told apart",
            ),
            (Side::Theirs, format!("their {path}"), "have it mended there, or take a revision in which it parses"),
        ] {
            if let Some(Content::Unreadable(why)) = sides[side].files.get(path).map(|file| &file.content)
                && !why.template
                && is_changed(Side::Theirs)
            {
                return Err(problem(format!("{name}:{why}"), hint));
            }
        }
    }
    Ok(())
}
