//! What decides one merge, beyond the flags and the pins.

use rustc_hash::FxHashMap;

use super::filter::FieldFilter;
use crate::base::RepoPath;
use crate::merge::Change;
use crate::resource::{FieldPath, KnownRenames, ResourceRef};
use crate::tree::{Address, PathId};
use crate::unit::exclusions::AddressSet;
use crate::unit::newer_upgrade::NewerUpgrade;

/// The settings of one merge. By default, the flags and the pins alone decide.
#[derive(Default)]
pub struct MergeRules {
    /// Decides eligibility in place of the flags.
    pub filter: Option<FieldFilter>,
    /// Keeps every value that differs from the old upstream.
    pub subtract: bool,
    /// Protects a value only if we have changed it since the merge's base. Pins still hold.
    pub keeps_only_contested: bool,
    /// If there are any, only changes at these addresses are taken.
    pub only: Vec<Address>,
    /// Leaves every change for later.
    pub takes_none: bool,
    /// Who last set each field, by the id of its [`FieldPath::current`]. It is filled only if the filter asks.
    pub authors: FxHashMap<(ResourceRef, PathId), String>,
    /// In a merge of branches, the directories that have rules of their own. The first that holds a change decides it.
    pub inner: Vec<(RepoPath, MergeRules)>,
    pub newer_upgrade: NewerUpgrade,
    /// What the source of the changes has declared local.
    pub local_to_source: AddressSet,
    /// In a promotion, the resources that both units have from their upstream, and call by different names.
    pub renames: KnownRenames,
}

impl MergeRules {
    /// Whether a merge by these rules looks at fields that are not protected: to filter them, or to check an address.
    pub fn needs_every_field(&self) -> bool {
        self.filter.is_some() || !self.only.is_empty() || self.inner.iter().any(|(_, rules)| rules.needs_every_field())
    }

    /// Whether a change is left for later. `names` are those that its resource has or had.
    pub(super) fn skips(&self, change: &Change, names: &[ResourceRef]) -> bool {
        self.takes_none || !self.only.is_empty() && !self.only.iter().any(|address| change.is_at(address, names))
    }

    /// Who last set a field. It is empty if that is not known.
    pub(super) fn author(&self, resource_ref: &ResourceRef, path: &FieldPath) -> &str {
        if self.authors.is_empty() {
            return "";
        }
        self.authors.get(&(resource_ref.clone(), path.current_storage_path().id())).map_or("", String::as_str)
    }
}
