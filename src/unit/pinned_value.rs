//! What a pin knows of the value that it holds, by which a later change to that value is noticed.

use itertools::Itertools;

use super::addresses;
use super::load::Unit;
use super::pins::Pin;
use super::provenance::UnitProvenance;
use super::record::quote;
use crate::base::{ContentDigest, short_hash};
use crate::resource::{Masking, ParsedFile, Snapshot};

/// How what is at a pin's address compares with what was there when the pin was set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PinnedValue {
    Same,
    Changed,
    /// The pin was written by hand, has a `*`, or is on an encrypted file.
    Unknown,
}

impl Pin {
    /// The same pin, holding what `content` has at its address.
    pub fn holding(&self, provenance: &UnitProvenance, content: &Snapshot) -> Pin {
        let without_value = Pin { value: None, digest: None, ..self.clone() };
        // New resources come to fit a `*`, so what it names changes without any edit.
        if self.address.is_glob() {
            return without_value;
        }
        let mut fields = Vec::new();
        let mut files = addresses::files_without_fields(provenance, content, &self.address);
        let mut digests = files.iter().map(|file| ContentDigest::of(&file.blob.bytes).to_string()).collect_vec();
        for (resource, own) in addresses::matches(provenance, content, &self.address) {
            let Some(value) = &own.field.value else { continue };
            files.extend(content.files.get(&resource.resource_ref.file).map(|file| &**file));
            digests.push(value.fingerprint().to_string());
            fields.push((&resource.resource_ref, &own.field.field_path, value));
        }
        // The Unitfile is not encrypted, so it gets nothing from a file that is. A locked file may hide any field.
        let may_be_locked = files.is_empty() && content.files.values().any(|file| file.blob.is_locked);
        let is_encrypted = |file: &&ParsedFile| file.blob.is_encrypted() || file.blob.is_locked;
        if may_be_locked || files.iter().any(is_encrypted) {
            return without_value;
        }
        let value = match (&fields[..], digests.len()) {
            ([(resource_ref, path, value)], 1) => Some(quote(&Masking::Full.value(resource_ref, path, value))),
            _ => None,
        };
        let digest = match &digests[..] {
            [one] => one.clone(),
            several => short_hash(several.iter().sorted()),
        };
        Pin { value, digest: Some(digest), ..without_value }
    }

    /// Whether `content` still has what the pin holds.
    pub fn value_in(&self, provenance: &UnitProvenance, content: &Snapshot) -> PinnedValue {
        let Some(held) = &self.digest else { return PinnedValue::Unknown };
        match self.holding(provenance, content).digest {
            Some(now) if now == *held => PinnedValue::Same,
            Some(_) => PinnedValue::Changed,
            None => PinnedValue::Unknown,
        }
    }
}

impl Unit {
    /// A warning for each pin in force whose value has changed since it was set.
    pub fn changed_pin_warnings(&self) -> Vec<String> {
        let pins = self.unitfile.pins.iter().filter(|pin| pin.digest.is_some() && !pin.is_expired()).collect_vec();
        if pins.is_empty() {
            return Vec::new();
        }
        let provenance = self.provenance();
        let changed = pins.into_iter().filter(|pin| pin.value_in(&provenance, &self.content) == PinnedValue::Changed);
        let warning = |pin: &Pin| {
            let held = pin.value.as_ref().map_or(String::new(), |value| format!(" at {value}"));
            format!("{} has changed since it was pinned{held}; if that is meant, pin it again", pin.address)
        };
        changed.map(warning).collect()
    }
}
