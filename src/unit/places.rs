//! A set of places in resources, against which the changes of another merge are looked up.

use rustc_hash::FxHashMap;

use crate::merge::{Change, Subject};
use crate::resource::{FieldPath, ResourceRef};
use crate::tree::{Path, Value};

/// Places, each under every name of its resource.
#[derive(Default)]
pub struct Places(FxHashMap<ResourceRef, Vec<Place>>);

#[derive(Clone)]
struct Place {
    path: Path,
    subject: Subject,
    value: Option<Value>,
}

impl Place {
    /// Whether it is the very place of a change that it lies along.
    fn is_that_of(&self, change: &Change) -> bool {
        self.subject == change.subject && self.path.0.len() == change.field_path.depth()
    }
}

/// How much of a change the places take up, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overlap {
    None,
    Part,
    Whole,
}

impl Places {
    /// The place of each change, with the value that theirs has there.
    pub fn of_changes(changes: impl IntoIterator<Item = Change>) -> Places {
        let mut places = Places::default();
        for change in changes {
            let path = change.field_path.storage_path();
            let place = Place { path, subject: change.subject, value: change.values.theirs };
            places.add(change.resource_refs.iter().flatten(), &place);
        }
        places
    }

    /// Adds the place of a field, or of an absence.
    pub fn add_field(&mut self, names: &[ResourceRef], field_path: &FieldPath) {
        self.add(names, &Place { path: field_path.storage_path(), subject: Subject::Value, value: None });
    }

    fn add<'a>(&mut self, names: impl IntoIterator<Item = &'a ResourceRef>, place: &Place) {
        for name in names {
            self.0.entry(name.clone()).or_default().push(place.clone());
        }
    }

    /// Whether the change's very place is among them, with this value. `names` are those of its resource.
    pub fn has(&self, change: &Change, names: &[ResourceRef], value: &Option<Value>) -> bool {
        self.along(change, names).any(|place| place.is_that_of(change) && place.value == *value)
    }

    /// Whether the change's very place is among them, with any value but an absence.
    pub fn has_value_at(&self, change: &Change, names: &[ResourceRef]) -> bool {
        self.along(change, names).any(|place| place.is_that_of(change) && place.value.is_some())
    }

    /// How much of a change they take up. A comment or an order takes up nothing of a value.
    pub fn overlap(&self, change: &Change, names: &[ResourceRef]) -> Overlap {
        let overlap_of = |place: &Place| {
            let is_below = place.path.0.len() > change.field_path.depth();
            let is_data = !matches!(place.subject, Subject::Comment | Subject::Order);
            match (is_data || place.subject == change.subject, is_below) {
                (false, _) => Overlap::None,
                (true, true) => Overlap::Part,
                (true, false) => Overlap::Whole,
            }
        };
        self.along(change, names).map(overlap_of).max().unwrap_or(Overlap::None)
    }

    /// The places above, at and below a change.
    fn along<'a>(&'a self, change: &'a Change, names: &'a [ResourceRef]) -> impl Iterator<Item = &'a Place> {
        let in_resource = names.iter().filter_map(|name| self.0.get(name)).flatten();
        in_resource.filter(|place| change.field_path.agrees_with(&place.path))
    }
}
