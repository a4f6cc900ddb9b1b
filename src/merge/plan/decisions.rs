//! The decisions of one file's plan, in the order in which the planner met the changes.
//!
//! Values are decided at once. Comments are decided last, when the data is known, because which entry a comment belongs
//! to is a guess. If Git's merge by line is clean and has the planned data, then what looked like a clash of comments is none.

use std::ops::Range;

use crate::merge::change::Change;
use crate::merge::policy::{Decision, Policy, Verdict};

/// Stands for one decision of a file.
#[derive(Clone, Copy)]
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
pub struct DecisionLog(Vec<(Change, Option<Verdict>)>);

impl DecisionLog {
    pub fn record(&mut self, change: Change, verdict: Verdict) -> DecisionId {
        self.0.push((change, Some(verdict)));
        DecisionId(self.0.len() - 1)
    }

    /// Leaves a change to a comment for [`DecisionLog::decide_comments`].
    pub fn defer(&mut self, change: Change) -> DecisionId {
        self.0.push((change, None));
        DecisionId(self.0.len() - 1)
    }

    /// The id that the next change will get.
    pub fn next_id(&self) -> DecisionId {
        DecisionId(self.0.len())
    }

    /// The decisions from `first` up to now.
    pub fn since(&self, first: DecisionId) -> DecisionRange {
        DecisionRange(first.0..self.0.len())
    }

    /// Whether all of their changes are taken, provided that no comments clash. Only then can Git's merge by line be right.
    pub fn takes_all_unless_comments_clash(&self, policy: &dyn Policy) -> bool {
        self.0.iter().all(|(change, verdict)| {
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
        Decisions(self.0.into_iter().map(decide).collect())
    }
}

fn is_taken_or_clash(verdict: Verdict) -> bool {
    verdict.accepts() || verdict.is_clash()
}

/// Every change of one file, with its verdict.
pub struct Decisions(Vec<Decision>);

impl Decisions {
    pub fn verdict(&self, id: DecisionId) -> Verdict {
        self.0[id.0].verdict
    }

    pub fn are_all_taken(&self, range: &DecisionRange) -> bool {
        self.0[range.0.clone()].iter().all(|decision| decision.verdict.accepts())
    }

    /// The decisions to report. An ignored change is none, and a split one is reported by its parts.
    pub fn into_reported(mut self) -> Vec<Decision> {
        self.0.retain(|decision| !matches!(decision.verdict, Verdict::Ignore | Verdict::Split));
        self.0
    }
}
