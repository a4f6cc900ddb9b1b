//! Tells which of a promotion's changes would take a unit back behind its own last upgrade.

use super::places::Places;
use crate::merge::{self, Change, Subject};
use crate::resource::{ResourceRef, Snapshot};

/// Which of two units has taken the later version of their upstream.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ahead {
    Ours,
    Source,
    /// This clone lacks the commits that would tell.
    #[default]
    Unknown,
}

/// What the source of a promotion has from upstream, where we have taken something later. By default, there is nothing.
#[derive(Default)]
pub struct NewerUpgrade {
    ahead: Ahead,
    outdated: Places,
}

impl NewerUpgrade {
    /// Compares the bases of two units that have one upstream.
    pub fn between(our_base: &Snapshot, source_base: &Snapshot, ahead: Ahead) -> NewerUpgrade {
        if ahead == Ahead::Source {
            return NewerUpgrade::default();
        }
        NewerUpgrade { ahead, outdated: Places::of_changes(merge::differences(our_base, source_base)) }
    }

    /// Whether it is only assumed that our upgrade is the later one.
    pub fn is_assumed(&self) -> bool {
        self.ahead == Ahead::Unknown
    }

    /// Whether a change would put back what upstream had earlier. If it is not known who is ahead, only a change to
    /// something that changed here too is suspected of that. `names` are those that its resource has or had.
    pub fn is_undone_by(&self, change: &Change, names: &[ResourceRef]) -> bool {
        // An edit of one field is no reason to bring back a whole resource.
        if change.field_path.depth() == 0 && self.has_deleted(change, names) {
            return true;
        }
        (self.ahead == Ahead::Ours || change.contested) && self.outdated.has(change, names, &change.values.theirs)
    }

    /// Whether we lack what a change is to because upstream has deleted it, which the source has yet to take.
    pub fn has_deleted(&self, change: &Change, names: &[ResourceRef]) -> bool {
        let is_lacking = change.subject == Subject::Value && change.values.ours.is_none();
        self.ahead == Ahead::Ours && is_lacking && self.outdated.has_value_at(change, names)
    }
}
