//! Gives pins and withheld changes the new names of their files, resources and list items.

use itertools::Itertools;

use super::step::{ResourceStep, Transition};
use crate::base::{ResourceId, UnitPath, below, parents};
use crate::resource::{ResourceRef, address_of, names_resource};
use crate::tree::{AddressReading, Path};
use crate::unit::pins::Pin;
use crate::unit::provenance::{ResourceProvenance, UnitProvenance};
use crate::unit::unitfile::Unitfile;

impl Transition<'_> {
    /// Gives the pins and the entries of a unit's own Unitfile the new names of what they are about.
    pub fn rename_addresses(&self, unitfile: &mut Unitfile) {
        unitfile.pins = self.renamed_pins(&unitfile.pins, "");
        self.rename_entries(unitfile, "");
    }

    /// Renames the entries of `local`, `ignore` and `eligible` in the Unitfile of `dir`, as if they were pins.
    pub fn rename_entries(&self, unitfile: &mut Unitfile, dir: &str) {
        for addresses in [&mut unitfile.local, &mut unitfile.ignore, &mut unitfile.eligible] {
            let as_pins = addresses.drain(..).map(Pin::new).collect_vec();
            addresses.extend(self.renamed_pins(&as_pins, dir).into_iter().map(|pin| pin.address));
        }
    }

    /// The pins of `dir`, with files, resources and list items under their new names. A pin with a `*` stays as it is.
    pub fn renamed_pins(&self, pins: &[Pin], dir: &str) -> Vec<Pin> {
        let mut renamed = Vec::new();
        for pin in pins {
            let pin =
                self.renamed_pin(pin, dir).or_else(|| self.on_moved_file(pin, dir)).unwrap_or_else(|| pin.clone());
            let split_off = self.pins_split_off(&pin, dir);
            renamed.push(if split_off.is_empty() { pin } else { Pin { value: None, digest: None, ..pin } });
            for new in split_off {
                if pins.iter().chain(&renamed).all(|known| known.address != new.address) {
                    renamed.push(new);
                }
            }
        }
        renamed
    }

    /// If a pin of `dir` names a file that has moved: that file's new path, and what follows it in the address.
    fn moved_file_of(&self, pin: &Pin, dir: &str) -> Option<(&UnitPath, String)> {
        let address = pin.address.to_string();
        self.moved_files.iter().find_map(|(old, new)| {
            let rest = address.trim_start_matches("./").strip_prefix(below(dir, old)?)?;
            (rest.is_empty() || rest.starts_with([':', '#'])).then(|| (new, rest.to_owned()))
        })
    }

    fn on_moved_file(&self, pin: &Pin, dir: &str) -> Option<Pin> {
        let (new_file, rest) = self.moved_file_of(pin, dir)?;
        Some(Pin { address: format!("{}{rest}", below(dir, new_file)?).parse().ok()?, ..pin.clone() })
    }

    /// A pin of its own for each resource that has left a pinned file for another in `dir`.
    fn pins_split_off(&self, pin: &Pin, dir: &str) -> Vec<Pin> {
        let mut split_off = Vec::new();
        let readings = pin.address.readings.iter().filter(|reading| reading.name.is_none() && !pin.address.is_glob());
        for (reading, step) in readings.cartesian_product(&self.steps) {
            let Some(new_name) = step.resource_ref.as_ref().and_then(|name| name.below(dir)) else { continue };
            if !names_resource(reading, &new_name) && step.was_named_by(reading, dir) {
                let own = Pin { value: None, digest: None, ..pin.clone() };
                split_off.extend(readdressed(&own, &new_name, &reading.path));
            }
        }
        split_off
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
            let path = step.item_renames.apply(&new_name, &reading.path);
            let is_unchanged = names_resource(reading, &new_name) && path == reading.path;
            return if is_unchanged { None } else { readdressed(pin, &new_name, &path) };
        }
        None
    }

    /// For each resource that a pin of `dir` held and that has left `dir`: its new directory, and a pin that holds there.
    pub fn pins_moved_out(&self, pin: &Pin, dir: &str) -> Vec<(UnitPath, Pin)> {
        let mut moved = Vec::new();
        if let Some((file, rest)) = self.moved_file_of(pin, dir).filter(|(file, _)| below(dir, file).is_none()) {
            let (new_dir, name) = file.rsplit_once('/').unwrap_or(("", file));
            let address = format!("{name}{rest}").parse().ok();
            return Vec::from_iter(address.map(|address| (UnitPath::new(new_dir), Pin { address, ..pin.clone() })));
        }
        for (step, reading) in self.steps.iter().cartesian_product(&pin.address.readings) {
            let Some(new_name) = &step.resource_ref else { continue };
            if new_name.below(dir).is_some() || !step.was_named_by(reading, dir) {
                continue;
            }
            let new_dir = parents(&new_name.file).next().unwrap_or("");
            let path = step.item_renames.apply(new_name, &reading.path);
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
        Some((resource, step.item_renames.apply(&resource.resource_ref, path)))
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
