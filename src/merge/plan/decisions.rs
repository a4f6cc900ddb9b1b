//! The decisions of one file's plan, in the order in which the planner met the changes.
//!
//! Values are decided at once. Comments are decided last, when the data is known, because which entry a comment belongs
//! to is a guess. If Git's merge by line is clean and has the planned data, then what looked like a clash of comments is none.

use std::ops::Range;

use crate::merge::change::Change;
use crate::merge::note::Note;
use crate::merge::policy::{Decision, Policy, Verdict};

/// Stands for one decision of a file.
#[derive(Clone, Copy, PartialEq)]
pub struct DecisionId(usize);

/// Stands for the decisions about one part of a file.
pub struct DecisionRange(Range<usize>);

/// Whether Git's merge by line is clean and has the planned data.
#[derive(Clone, Copy, PartialEq)]
pub enum LineMerge {
    Agrees,
    Unusable,
}

/// The changes that the planner has met. Those to comments have no verdict yet.
#[derive(Default)]
pub struct DecisionLog {
    changes: Vec<(Change, Option<Verdict>)>,
    notes: Vec<Note>,
    /// The plan orders entries in a way that the data does not show, so Git's merge by line cannot be checked against it.
    requires_own_order: bool,
}

impl DecisionLog {
    pub fn record(&mut self, change: Change, verdict: Verdict) -> DecisionId {
        self.changes.push((change, Some(verdict)));
        DecisionId(self.changes.len() - 1)
    }

    /// Leaves a change to a comment for [`DecisionLog::decide_comments`].
    pub fn defer(&mut self, change: Change) -> DecisionId {
        self.changes.push((change, None));
        DecisionId(self.changes.len() - 1)
    }

    pub fn note(&mut self, note: Note) {
        self.notes.push(note);
    }

    pub fn require_own_order(&mut self) {
        self.requires_own_order = true;
    }

    /// The id that the next change will get.
    pub fn next_id(&self) -> DecisionId {
        DecisionId(self.changes.len())
    }

    /// The decisions from `first` up to now.
    pub fn since(&self, first: DecisionId) -> DecisionRange {
        DecisionRange(first.0..self.changes.len())
    }

    /// Git's merge by line can be right only if all of their changes are taken, but for comments that seem to clash.
    pub fn allows_line_merge(&self, policy: &dyn Policy) -> bool {
        !self.requires_own_order
            && self.changes.iter().all(|(change, verdict)| {
                verdict.is_some_and(Verdict::accepts) || verdict.is_none() && is_taken_or_clash(policy.decide(change))
            })
    }

    /// Gives each change to a comment its verdict.
    pub fn decide_comments(self, policy: &dyn Policy, line_merge: LineMerge) -> Decisions {
        let decide = |(change, verdict): (Change, Option<Verdict>)| {
            let verdict = match (verdict, line_merge) {
                (Some(verdict), _) => verdict,
                (None, LineMerge::Agrees) => Verdict::Take,
                (None, LineMerge::Unusable) => policy.decide(&change),
            };
            Decision { change, verdict }
        };
        Decisions { decisions: self.changes.into_iter().map(decide).collect(), notes: self.notes }
    }
}

fn is_taken_or_clash(verdict: Verdict) -> bool {
    verdict.accepts() || verdict.is_clash()
}

/// Every change of one file, with its verdict.
pub struct Decisions {
    decisions: Vec<Decision>,
    notes: Vec<Note>,
}

impl Decisions {
    pub fn verdict(&self, id: DecisionId) -> Verdict {
        self.decisions[id.0].verdict
    }

    pub fn are_all_taken(&self, range: &DecisionRange) -> bool {
        self.decisions[range.0.clone()].iter().all(|decision| decision.verdict.accepts())
    }

    /// The decisions to report, and the notes. An ignored change is none, and a split one is reported by its parts.
    pub fn into_reported(mut self) -> (Vec<Decision>, Vec<Note>) {
        self.decisions.retain(|decision| !matches!(decision.verdict, Verdict::Ignore | Verdict::Split));
        (self.decisions, self.notes)
    }
}
