//! How the differences between an adopted copy and its upstream will count.

use super::rewriting::{SuggestedRewrite, suggest_rewrites};
use crate::merge::{self, Change, Subject};
use crate::resource::{ResourceRef, Snapshot};

/// What `init` found. Files are named from the unit.
#[derive(Default)]
pub struct Adoption {
    /// The differences that become overrides, as changes from the base to the copy.
    pub overrides: Vec<Change>,
    /// What upstream has changed since the base, and the next upgrade would take.
    pub later_changes: Vec<Change>,
    /// The resources and files that only the copy has. No change from upstream reaches them.
    pub only_ours: Vec<ResourceRef>,
    /// Those that only the base has. They count as deleted on purpose.
    pub only_upstream: Vec<ResourceRef>,
    /// The rewrites that would account for some of the differences.
    pub suggestions: Vec<SuggestedRewrite>,
}

impl Adoption {
    /// Sorts the differences between a copy and its base into overrides and resources without a counterpart.
    pub fn of(base: &Snapshot, copy: &Snapshot) -> Adoption {
        let differences = merge::differences(base, copy);
        let mut adoption = Adoption { suggestions: suggest_rewrites(base, copy, &differences), ..Adoption::default() };
        for change in differences {
            let is_whole = change.field_path.depth() == 0 && matches!(change.subject, Subject::Value | Subject::File);
            if is_whole && change.values.ours.is_none() {
                adoption.only_ours.push(change.resource_ref());
            } else if is_whole && change.values.theirs.is_none() {
                adoption.only_upstream.push(change.resource_ref());
            } else {
                adoption.overrides.push(change);
            }
        }
        adoption
    }
}
