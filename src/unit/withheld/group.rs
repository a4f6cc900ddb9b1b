//! The withheld changes of one source: which are still open, and applying some of them.

use itertools::Itertools;

use super::change::WithheldChange;
use super::finder::{Decide, RetryPolicy, WithheldFinder};
use crate::merge::{self, Change, Merged, Policy, Reason, Subject, Verdict};
use crate::resource::Snapshot;
use crate::tree::Sides;
use crate::unit::protection::ProtectionPolicy;
use crate::unit::provenance::UnitProvenance;
use crate::unit::record::WithheldKey;
use crate::unit::unitfile::Upstream;

/// The withheld changes that came from one place, with the files that still have them.
pub struct WithheldGroup {
    /// The unit that they were promoted from. It is `None` for the base.
    pub source: Option<Upstream>,
    pub theirs: Snapshot,
    pub changes: Vec<WithheldChange>,
}

/// A withheld change that the content still lacks. One whose resource has changed since may be open in several parts.
pub struct OpenChange {
    /// Its identity, its source and the reason why it was kept out.
    pub withheld: WithheldChange,
    /// What taking it would write today.
    pub change: Change,
    /// Other listed changes that the same difference stands for today. To settle it is to settle them too.
    pub covered: Vec<WithheldChange>,
}

impl OpenChange {
    fn find(finder: &WithheldFinder, change: &Change) -> Option<OpenChange> {
        let withheld = finder.find(change)?;
        let others = finder.find_all(change).into_iter().filter(|other| other.key() != withheld.key());
        // A change that the difference is only a part of has other parts, which stand for it.
        let covered = others.filter(|other| other.entry.path.0.len() >= change.field_path.depth());
        Some(OpenChange { withheld: withheld.clone(), change: change.clone(), covered: covered.cloned().collect() })
    }

    /// It as a listed change of its own, for when it is only a part of what was withheld.
    pub fn as_own_change(&self) -> WithheldChange {
        let WithheldChange { id, entry, .. } = &self.withheld;
        let mut own = WithheldChange::new(&self.change, entry.reason, id.clone(), entry.upstream.clone());
        // The difference starts from our value, and not from one that they had.
        own.entry.from = None;
        own.entry.sample = entry.sample.clone();
        own
    }

    /// The keys that a record needs to settle it: that of each listed change that it stands for, and its own as a part.
    pub fn keys(&self) -> Vec<WithheldKey> {
        let is_part = self.change.field_path.depth() > self.withheld.entry.path.0.len();
        let part = is_part.then(|| self.as_own_change());
        self.covered.iter().chain([&self.withheld]).chain(&part).map(|withheld| withheld.key().clone()).collect()
    }

    /// What it would write, and why it was last kept out.
    pub fn with_reason(self) -> (Change, Reason) {
        (self.change, self.withheld.entry.reason)
    }
}

/// What became of a group's changes when they were tried again.
pub struct Retried {
    pub merged: Merged,
    /// Those that were kept out again, each with today's reason.
    pub still_withheld: Vec<OpenChange>,
}

/// What taking some of a group's changes gave.
pub struct Taken {
    pub merged: Merged,
    /// The changes of which at least a part was taken.
    pub keys: Vec<WithheldKey>,
}

impl WithheldGroup {
    /// The same changes, for a promotion from `source` that starts at `theirs`.
    pub fn moved_to(mut self, source: &Upstream, theirs: Snapshot) -> WithheldGroup {
        for withheld in &mut self.changes {
            withheld.entry.upstream = Some(source.clone());
        }
        WithheldGroup { source: Some(source.clone()), theirs, changes: self.changes }
    }

    /// The changes that `content` still lacks. Nothing is merged or written.
    pub fn open(&self, content: &Snapshot, provenance: &UnitProvenance) -> Vec<OpenChange> {
        if self.changes.is_empty() {
            return Vec::new();
        }
        let finder = WithheldFinder::new(&self.changes, provenance);
        let keep_out = |withheld: &WithheldChange, _: &Change| Verdict::Withhold(withheld.entry.reason);
        let decisions = merge::decide(self.sides(content), &RetryPolicy { finder: &finder, decide: &keep_out });
        decisions.iter().filter_map(|decision| OpenChange::find(&finder, &decision.change)).collect()
    }

    /// Leaves out the changes in whose place `content` has an edit, and not just what the old base had.
    pub fn without_contested(self, content: &Snapshot, provenance: &UnitProvenance) -> WithheldGroup {
        let mut changes = Vec::new();
        for OpenChange { withheld, change, covered } in self.open(content, provenance) {
            let listed = covered.into_iter().chain([withheld]);
            changes.extend(listed.filter(|withheld| !withheld.against_old_base(&change).contested));
        }
        WithheldGroup { changes, ..self }
    }

    /// Applies the changes that `policy` no longer keeps out.
    pub fn retry(&self, content: &Snapshot, provenance: &UnitProvenance, policy: &ProtectionPolicy) -> Retried {
        let decide = |withheld: &WithheldChange, difference: &Change| {
            let change = withheld.against_old_base(difference);
            if withheld.entry.reason == Reason::Skipped && !change.contested && !change.loses_text {
                // It was eligible when it was left for later, and nobody has touched it since.
                policy.decide_eligible(&change)
            } else if withheld.is_behind_alias(&change) {
                Verdict::Withhold(Reason::Anchor)
            } else {
                policy.decide(&change)
            }
        };
        let finder = WithheldFinder::new(&self.changes, provenance);
        let merged = self.apply(content, &finder, &decide);
        let mut still_withheld = Vec::new();
        for decision in &merged.decisions {
            if let Verdict::Withhold(reason) = decision.verdict
                && let Some(mut open) = OpenChange::find(&finder, &decision.change)
            {
                open.withheld.entry.reason = reason;
                still_withheld.push(open);
            }
        }
        Retried { merged, still_withheld }
    }

    /// Applies the chosen changes, whatever protects ours. A field of ours that excludes one of them is given up.
    pub fn take(
        &self,
        content: &Snapshot,
        provenance: &UnitProvenance,
        is_chosen: &(dyn Fn(&Change) -> bool + Sync),
    ) -> Taken {
        let decide = |withheld: &WithheldChange, difference: &Change| {
            // A withheld file is taken whole or not at all: piece by piece, our additions would look like its parts.
            // An HCL file that was merged by line when it was withheld is added or deleted as a document.
            let Sides { ours, theirs, .. } = &difference.values;
            let is_whole_document = difference.field_path.depth() == 0 && ours.is_some() != theirs.is_some();
            let is_hcl = difference.lines.iter().any(|lines| !lines.is_empty());
            let is_same_extent = match withheld.entry.subject {
                Subject::File => difference.subject == Subject::File || is_whole_document && is_hcl,
                _ => difference.subject != Subject::File,
            };
            let is_wanted = withheld.is_removal_of_rival() || is_chosen(difference);
            if is_wanted && is_same_extent { Verdict::Take } else { Verdict::Ignore }
        };
        let finder = WithheldFinder::new(&self.changes, provenance);
        let mut merged = self.apply(content, &finder, &decide);
        let mut removals = Vec::new();
        for change in merged.decisions.iter().map(|decision| &decision.change) {
            if let Some(withheld) = finder.find(change) {
                removals.extend(change.excluded_by.iter().map(|rival| withheld.removal_of_rival(rival)));
            }
        }
        if !removals.is_empty() {
            let with_removals = WithheldFinder::new(removals.iter().chain(&self.changes), provenance);
            merged = self.apply(content, &with_removals, &decide);
        }
        let taken = merged.decisions.iter().filter(|decision| decision.verdict == Verdict::Take);
        let keys = taken.filter_map(|decision| finder.find(&decision.change)).map(WithheldChange::key);
        Taken { keys: keys.unique().cloned().collect(), merged }
    }

    /// Writes into `content` each withheld change that `decide` takes, and nothing else of theirs.
    fn apply(&self, content: &Snapshot, finder: &WithheldFinder, decide: Decide) -> Merged {
        merge::merge(self.sides(content), &RetryPolicy { finder, decide })
    }

    /// With the content as its own base, each difference from theirs comes up once as a change.
    fn sides<'a>(&'a self, content: &'a Snapshot) -> Sides<&'a Snapshot> {
        Sides::new(content, content, &self.theirs)
    }
}
