//! What a policy may answer about a change, and the policy of the merge driver.

use super::change::{Change, Reason};
use crate::resource::KnownRenames;
use crate::tree::{Side, Sides, Value};

/// What becomes of one change of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Take,
    Withhold(Reason),
    /// Ours stays, and there is nothing to report.
    Ignore,
    /// It is a conflict, and the result has the given side's version.
    Conflict(Side),
    /// For a map or a list that they add: the policy wants to be asked about each of its entries.
    Split,
}

impl Verdict {
    /// The side whose version the result has.
    pub fn side(self) -> Side {
        match self {
            Verdict::Take | Verdict::Split => Side::Theirs,
            Verdict::Withhold(_) | Verdict::Ignore => Side::Ours,
            Verdict::Conflict(side) => side,
        }
    }

    /// Whether the change was accepted, whole or for its parts to be judged.
    pub fn accepts(self) -> bool {
        matches!(self, Verdict::Take | Verdict::Split)
    }

    /// Whether the change was refused because we edited the same place, and for no other reason.
    pub fn is_clash(self) -> bool {
        matches!(self, Verdict::Conflict(_) | Verdict::Withhold(Reason::Override))
    }
}

/// A change, and what became of it.
#[derive(Clone)]
pub struct Decision {
    pub change: Change,
    pub verdict: Verdict,
}

/// Decides their changes. This is all that differs between an upgrade, a promotion and the merge driver.
pub trait Policy: Sync {
    /// It must not take a change that has an obstacle. It must give the same answer whenever it is asked the same.
    fn decide(&self, change: &Change) -> Verdict;

    /// Whether it wants one verdict on a map or a list that both sides have, where the merge would go into its entries.
    /// Of the change, only the place and the values are filled in.
    fn decides_whole(&self, _change: &Change) -> bool {
        false
    }

    /// How it wants their change to a YAML string put to it. `change` is that to the whole string.
    fn string_rule(&self, _change: &Change) -> StringRule {
        StringRule::ByFieldIfDataChanged
    }

    /// Whether their quoting, indentation, key order, file names and file modes come along.
    fn takes_layout(&self) -> bool {
        true
    }

    /// What earlier merges found of the resources that one side has renamed.
    fn known_renames(&self) -> KnownRenames {
        KnownRenames::default()
    }

    /// What an earlier merge found of the items of a list that only theirs changed. `list` gives the list's place.
    fn known_item_changes(&self, _list: &Change, _ours: &[Value], _theirs: &[Value]) -> Vec<KnownItemChange> {
        Vec::new()
    }
}

/// Whether a YAML string is merged by its fields, or as one text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StringRule {
    Whole,
    ByField,
    /// A change to its comments or its layout alone is one to the whole string, wherever that can simply be taken.
    ByFieldIfDataChanged,
}

/// An item of ours that they replaced or deleted, or one that they added, by its position on each side.
pub struct KnownItemChange {
    pub ours: Option<usize>,
    pub theirs: Option<usize>,
}

/// Prefers neither side. What both changed is a conflict, and the result has the given side's version of it.
pub struct Symmetric(pub Side);

impl Policy for Symmetric {
    fn decide(&self, change: &Change) -> Verdict {
        if change.contested || change.loses_text || change.obstacle.is_some() {
            Verdict::Conflict(self.0)
        } else {
            Verdict::Take
        }
    }
}

/// How matters of layout are settled. A policy is never asked about them one by one, and they are never reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LayoutRule {
    /// Their layout is taken where they alone changed it.
    Merge,
    KeepOurs,
}

impl LayoutRule {
    pub fn of(policy: &dyn Policy) -> LayoutRule {
        if policy.takes_layout() { LayoutRule::Merge } else { LayoutRule::KeepOurs }
    }

    /// The side whose version of one matter of layout stands.
    pub fn side<T: PartialEq>(self, versions: &Sides<T>) -> Side {
        match self {
            LayoutRule::Merge => versions.winner_or_ours(),
            LayoutRule::KeepOurs => Side::Ours,
        }
    }

    /// The version that stands. If the side that wins has none, another side's is used.
    pub fn pick<T: PartialEq + Clone>(self, versions: &Sides<Option<T>>) -> Option<T> {
        versions[self.side(versions)].as_ref().or(versions.first()).cloned()
    }
}
