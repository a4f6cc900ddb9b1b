//! What `take` does to pins: one that is on just a taken change is lifted, and a wider one holds the new value.

use itertools::Itertools;

use crate::merge::{Change, Subject};
use crate::unit::{FlagChange, Pin, PinnedValue, Unit, UnitProvenance, addresses};

/// Whether a pin is on a change, under any name that its resource has or had.
pub fn is_pinned(change: &Change, provenance: &UnitProvenance) -> bool {
    provenance.pins.on_change_named(change, &provenance.resource_refs(change)).is_some()
}

/// Removes each pin that is on one of the changes and on nothing else. `provenance` is that of the unit before them.
pub fn lift_pins(unit: &mut Unit, changes: &[&Change], provenance: &UnitProvenance) -> Vec<FlagChange> {
    let is_spent = |pin: &mut Pin| {
        let is_on_it = |change: &&&Change| {
            change.subject == Subject::Value && pin.is_exactly_on(&provenance.resource_refs(change), &change.field_path)
        };
        let resources = changes.iter().filter(is_on_it).map(|change| change.resource_ref()).collect_vec();
        // One address may fit several resources, such as an object and the patches to it.
        let held = || addresses::matches(provenance, &unit.content, &pin.address);
        !resources.is_empty() && held().iter().all(|(resource, _)| resources.contains(&resource.resource_ref))
    };
    let lifted = unit.unitfile.pins.extract_if(.., is_spent);
    lifted.map(|pin| FlagChange { address: pin.address.to_string(), protected: false }).collect()
}

/// Each pin that had its value before holds what is there now. One whose value was edited goes on saying so.
pub fn renew_pins(old: &Unit, old_provenance: &UnitProvenance, new: &mut Unit) {
    let is_intact = |pin: &Pin| pin.value_in(old_provenance, &old.content) == PinnedValue::Same;
    if !new.unitfile.pins.iter().any(is_intact) {
        return;
    }
    let provenance = new.provenance();
    for pin in new.unitfile.pins.iter_mut().filter(|pin| is_intact(pin)) {
        *pin = pin.holding(&provenance, &new.content);
    }
}
