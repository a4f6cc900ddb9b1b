//! Pins, and the one place where they are matched against fields and changes.

use std::sync::Arc;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::stored::is_default;
use crate::base::{UnitPath, join};
use crate::merge::Change;
use crate::resource::{AddressMatch, FieldPath, ResourceRef, Schema, match_path, names_resource};
use crate::tree::Address;

/// Protection that a Unitfile states for an address and all below it, whatever is there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub address: Address,
    /// The value of the one field that it holds, as people read it. A secret is masked. It decides nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// The last day, in UTC, on which it holds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub until: Option<Date>,
    /// The digest of all that was at its address when it was set. See `pinned_value.rs`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub digest: Option<String>,
}

impl Pin {
    /// A pin that has no terms, and does not know its value.
    pub fn new(address: Address) -> Pin {
        Pin { address, value: None, reason: None, until: None, digest: None }
    }

    /// Whether a reader of format version 1 would refuse it, take it to name nothing, or take its `**` for one key.
    pub fn needs_version_2(&self) -> bool {
        let has_digest_in_path = self.address.readings.iter().any(|reading| reading.path.has_digest());
        self.value.is_some() || self.digest.is_some() || has_digest_in_path || self.address.has_any_depth()
    }

    /// Whether it is on a resource or a file of this name, or on any part of it.
    pub fn names(&self, resource_ref: &ResourceRef) -> bool {
        self.address.readings.iter().any(|reading| names_resource(reading, resource_ref))
    }

    /// Whether its last day has passed.
    pub fn is_expired(&self) -> bool {
        self.until.is_some_and(|until| until < jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date())
    }

    /// Whether it holds this field or subtree and nothing else. `names` are those that the resource has or had.
    pub fn is_exactly_on(&self, names: &[ResourceRef], path: &FieldPath) -> bool {
        let covers = |path| match_path(&self.address, names, path) == AddressMatch::Covers;
        !self.address.is_glob() && covers(path) && path.parent().is_some_and(|parent| !covers(parent))
    }
}

/// The pins that are in force in a snapshot. They may come from the Unitfiles of several directories.
#[derive(Clone, Default)]
pub struct Pins(Vec<PlacedPin>);

#[derive(Clone)]
struct PlacedPin {
    /// The directory of its Unitfile, from which its address names files.
    dir: UnitPath,
    pin: Arc<Pin>,
}

impl Pins {
    /// The pins of the Unitfile in `dir` that have not expired.
    pub fn in_force(dir: &str, pins: &[Pin]) -> Pins {
        let dir = UnitPath::new(dir);
        let in_force = pins.iter().filter(|pin| !pin.is_expired());
        Pins(in_force.map(|pin| PlacedPin { dir: dir.clone(), pin: Arc::new(pin.clone()) }).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the pins of a snapshot that is rooted at `dir` within this one.
    pub fn add(&mut self, other: &Pins, dir: &str) {
        for placed in &other.0 {
            self.0.push(PlacedPin { dir: UnitPath::new(join(dir, &placed.dir)), pin: placed.pin.clone() });
        }
    }

    /// The pins on one resource. `names` are those that it has or had.
    pub fn on_resource(&self, names: &[ResourceRef]) -> ResourcePins<'_> {
        let mut found = Vec::new();
        for PlacedPin { dir, pin } in &self.0 {
            let names: Vec<_> = names.iter().filter_map(|name| name.below(dir)).collect();
            if names.iter().any(|name| pin.names(name)) {
                found.push(ResourcePin { pin, names });
            }
        }
        ResourcePins(found)
    }

    /// The first pin that is on a change, or on something that the change adds or deletes.
    pub fn on_change(&self, change: &Change) -> Option<&Pin> {
        let names: Vec<_> = change.resource_refs.iter().flatten().cloned().collect();
        self.on_change_named(change, &names)
    }

    /// As [`Self::on_change`], where `names` are those that the resource has or had.
    pub fn on_change_named(&self, change: &Change, names: &[ResourceRef]) -> Option<&Pin> {
        let found = self.on_resource(names).0.into_iter().find(|own| change.is_at(&own.pin.address, &own.names))?;
        Some(found.pin)
    }

    /// The first pin that is on the whole of a file. `names` are those that the file has or had.
    pub fn on_file(&self, names: &[ResourceRef]) -> Option<&Arc<Pin>> {
        self.on_resource(names).covering(&FieldPath::root(Schema::default()))
    }
}

/// The pins on one resource, or on any part of it.
pub struct ResourcePins<'a>(Vec<ResourcePin<'a>>);

struct ResourcePin<'a> {
    pin: &'a Arc<Pin>,
    /// The resource's names, with their files named from the pin's directory.
    names: Vec<ResourceRef>,
}

impl<'a> ResourcePins<'a> {
    /// The first pin that is on this place, or on something that holds it.
    pub fn covering(&self, path: &FieldPath) -> Option<&'a Arc<Pin>> {
        self.first(path, AddressMatch::Covers)
    }

    /// Each of the pins.
    pub fn all(&self) -> impl Iterator<Item = &'a Arc<Pin>> {
        self.0.iter().map(|own| own.pin)
    }

    /// Whether one of these pins is on this place, or on something that holds it.
    pub fn is_covered_by(&self, pin: &Arc<Pin>, path: &FieldPath) -> bool {
        let own = self.0.iter().find(|own| Arc::ptr_eq(own.pin, pin));
        own.is_some_and(|own| match_path(&pin.address, &own.names, path) == AddressMatch::Covers)
    }

    /// Whether a pin is on something below this place.
    pub fn has_any_below(&self, path: &FieldPath) -> bool {
        self.first(path, AddressMatch::Below).is_some()
    }

    fn first(&self, path: &FieldPath, wanted: AddressMatch) -> Option<&'a Arc<Pin>> {
        self.0.iter().find(|own| match_path(&own.pin.address, &own.names, path) == wanted).map(|own| own.pin)
    }
}
