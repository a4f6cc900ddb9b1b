//! Names that an earlier merge found to be those of one resource.
//!
//! A merge follows a renamed resource from the old base to each side. Its two versions may then be too unlike to be
//! matched with each other, as when one side has deleted most of it and that deletion was withheld.

use rustc_hash::FxHashMap;

use super::identity::{Resource, ResourceRef};
use super::pairing::Pairing;

/// For each printed name that such a resource has on either side, the one that it has on ours.
#[derive(Clone, Default)]
pub struct KnownRenames(FxHashMap<String, String>);

impl KnownRenames {
    /// Notes that two printed names are those of one resource.
    pub fn add(&mut self, our_name: String, their_name: String) {
        self.0.insert(their_name, our_name.clone());
        self.0.insert(our_name.clone(), our_name);
    }

    /// Adds all of the `others`.
    pub fn extend(&mut self, others: &KnownRenames) {
        self.0.extend(others.0.clone());
    }

    /// What we call a resource, if it is known to have two names.
    pub fn our_name(&self, resource_ref: &ResourceRef) -> Option<&str> {
        self.0.get(&resource_ref.to_string()).map(String::as_str)
    }

    /// Links those of the resources that `pairing` has left free, and that are known to be one.
    pub fn complete(&self, mut pairing: Pairing, old: &[&Resource], new: &[&Resource]) -> Pairing {
        if !self.0.is_empty() {
            let our_name = |resource: &Resource| self.our_name(&resource.resource_ref);
            pairing.link_unique(|position| our_name(old[position]), |position| our_name(new[position]));
        }
        pairing
    }
}
