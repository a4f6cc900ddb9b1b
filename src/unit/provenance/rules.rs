//! The three rules that give a field its source and its flag.
//!
//! All that stands around them is named, and explained where it is written:
//!
//! - A pin protects whatever the rules say (`pins.rs`).
//! - The Unitfile may say that a hand edit of some fields is no override (`eligible.rs`).
//! - A record may name a whole YAML string, and then speaks for its fields (`whole_strings.rs`).
//! - A record may protect an absence that the base shares (`recorded_absences` in `assess.rs`).
//! - Imports, links and triggers give way only to hand edits and pins (`Unit::hand_edits`).
//! - One merge may judge otherwise, by its filter (`protection/model.rs`).
//! - A mutation writes an entry wherever the rules alone would give the wrong answer (`transition/`).

use rustc_hash::FxHashSet;

use super::record_index::{RecordIndex, ValueOrigin};
use crate::base::ResourceId;
use crate::resource::{Field, FieldPath};
use crate::tree::PathId;

/// What the records say of one resource.
pub struct ResourceRecords<'a> {
    /// The records of each directory above the resource, outermost first, with the id that it has in them.
    pub directories: Vec<(&'a RecordIndex, ResourceId)>,
    /// The origin of what came with the base.
    pub inherited: &'a ValueOrigin,
}

impl ResourceRecords<'_> {
    /// Where a field, or an absence, came from. The field must have been listed against the base, so that its
    /// `other_value` is the base's value.
    pub fn origin(&self, field: &Field) -> ValueOrigin {
        if let Some(recorded) = self.recorded(field) {
            // 1. The newest record for its path wrote the value that it has.
            recorded.clone()
        } else if field.value == field.other_value {
            // 2. It equals the base, so it came from upstream and is eligible.
            self.inherited.clone()
        } else {
            // 3. It is a hand edit, and protected.
            ValueOrigin::HAND_EDIT
        }
    }

    fn recorded(&self, field: &Field) -> Option<&ValueOrigin> {
        self.directories.iter().find_map(|(index, id)| index.recorded(id, field))
    }

    /// Whether any record protects any path of the resource.
    pub fn protect_any(&self) -> bool {
        self.directories.iter().any(|(index, id)| index.protects_any(id))
    }

    /// Whether any record protects an absence in the resource.
    pub fn protect_any_absence(&self) -> bool {
        self.directories.iter().any(|(index, id)| index.protected_absences(id).next().is_some())
    }

    /// The places in the resource that have an entry in any record.
    pub fn places(&self) -> RecordedPlaces {
        let mut places = RecordedPlaces::default();
        for path in self.directories.iter().flat_map(|(index, id)| index.paths(id)) {
            let mut id = PathId::default();
            for step in &path.0 {
                places.holders.insert(id);
                id = id.then(step);
            }
            places.entries.insert(id);
        }
        places
    }
}

/// The places that have an entry, and those that hold one of them.
#[derive(Default)]
pub struct RecordedPlaces {
    entries: FxHashSet<PathId>,
    holders: FxHashSet<PathId>,
}

impl RecordedPlaces {
    /// Whether any of them is at this place, above it or below it.
    pub fn touch(&self, place: &FieldPath) -> bool {
        self.holders.contains(&place.id()) || place.ancestors().any(|above| self.entries.contains(&above.id()))
    }
}
