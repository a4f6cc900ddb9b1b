//! Gives pins and withheld changes the new names of their resources and list items.

use itertools::Itertools;

use super::step::{ResourceStep, Transition, with_new_item_names};
use crate::base::{ResourceId, UnitPath, parents};
use crate::resource::{ResourceRef, address_of, names_resource};
use crate::tree::{AddressReading, Path};
use crate::unit::pins::Pin;
use crate::unit::provenance::{ResourceProvenance, UnitProvenance};

impl Transition<'_> {
    /// The pins of `dir`, with resources and list items under their new names. A pin with a `*` stays as it is.
    pub fn renamed_pins(&self, pins: &[Pin], dir: &str) -> Vec<Pin> {
        pins.iter().map(|pin| self.renamed_pin(pin, dir).unwrap_or_else(|| pin.clone())).collect()
    }

    /// It is `None` if the pin needs no new address.
    fn renamed_pin(&self, pin: &Pin, dir: &str) -> Option<Pin> {
        if pin.address.is_glob() {
            return None;
        }
        for (step, reading) in self.steps.iter().cartesian_product(&pin.address.readings) {
            let Some(new_name) = step.resource_ref.as_ref().and_then(|name| name.below(dir)) else { continue };
            let Some(before) = step.before else { continue };
            // A pin on a whole file, or on all the objects in one, does not follow a single resource.
            let names_one = reading.name.is_some() || before.resource_ref.name.is_none() && !reading.path.0.is_empty();
            if !names_one || !step.was_named_by(reading, dir) {
                continue;
            }
            let path = with_new_item_names(&new_name, &step.fields, &reading.path);
            let is_unchanged = names_resource(reading, &new_name) && path == reading.path;
            return if is_unchanged { None } else { readdressed(pin, &new_name, &path) };
        }
        None
    }

    /// For each resource that a pin of `dir` held and that has left `dir`: its new directory, and a pin that holds there.
    pub fn pins_moved_out(&self, pin: &Pin, dir: &str) -> Vec<(UnitPath, Pin)> {
        let mut moved = Vec::new();
        for (step, reading) in self.steps.iter().cartesian_product(&pin.address.readings) {
            let Some(new_name) = &step.resource_ref else { continue };
            if new_name.below(dir).is_some() || !step.was_named_by(reading, dir) {
                continue;
            }
            let new_dir = parents(&new_name.file).next().unwrap_or("");
            let path = with_new_item_names(new_name, &step.fields, &reading.path);
            if let Some(pin) = new_name.below(new_dir).and_then(|name| readdressed(pin, &name, &path)) {
                moved.push((UnitPath::new(new_dir), pin));
            }
        }
        moved
    }

    /// Where a place of the old content is in the new one, whose provenance is `after`. It is `None` if the resource is gone.
    pub fn follow<'b>(
        &self,
        id: &ResourceId,
        path: &Path,
        after: &'b UnitProvenance,
    ) -> Option<(&'b ResourceProvenance, Path)> {
        let had_id =
            |step: &ResourceStep| step.resource_ref.is_some() && step.before.is_some_and(|old| old.lineage.id == *id);
        let (step, resource) = self.steps.iter().zip(&after.resources).find(|(step, _)| had_id(step))?;
        Some((resource, with_new_item_names(&resource.resource_ref, &step.fields, path)))
    }
}

impl ResourceStep<'_> {
    /// Whether an address that starts from `dir` picked the resource before the mutation.
    fn was_named_by(&self, reading: &AddressReading, dir: &str) -> bool {
        let old_names = self.before.map(ResourceProvenance::resource_refs).unwrap_or_default();
        old_names.iter().filter_map(|name| name.below(dir)).any(|name| names_resource(reading, &name))
    }
}

fn readdressed(pin: &Pin, resource_ref: &ResourceRef, path: &Path) -> Option<Pin> {
    Some(Pin { address: address_of(resource_ref, path).parse().ok()?, ..pin.clone() })
}
