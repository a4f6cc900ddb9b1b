//! A directory's pins and records, indexed to answer for one field at a time.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::collections::HashMap;

use super::{MutationSource, Pin, Record, RecordEntry};
use crate::base::{RecordName, ResourceId};
use crate::resource::{AddressMatch, Field, FieldPath, ResourceRef, reach};
use crate::tree::PathId;

/// Where a value came from, and its flag before any pin.
#[derive(Clone, Debug, PartialEq)]
pub struct ValueOrigin {
    pub source: MutationSource,
    pub protected: bool,
    /// The name of the record that says so.
    pub record: Option<RecordName>,
}

impl ValueOrigin {
    pub const HAND_EDIT: ValueOrigin = ValueOrigin { source: MutationSource::Update, protected: true, record: None };
}

struct Noted {
    sequence: u64,
    entry: RecordEntry,
    origin: ValueOrigin,
}

pub struct RecordIndex {
    /// Where its addresses start from, within the content.
    pub dir: String,
    /// Those that have not expired.
    pub pins: Vec<Pin>,
    /// By resource id and path.
    entries: FxHashMap<ResourceId, FxHashMap<PathId, Vec<Noted>>>,
    names: HashMap<ResourceId, Vec<String>>,
    /// Of what equals the base and has no record.
    pub inherited: ValueOrigin,
    pub has_base: bool,
}

impl RecordIndex {
    pub fn new(dir: &str, pins: &[Pin], records: &[Record]) -> RecordIndex {
        let mut entries = FxHashMap::<ResourceId, FxHashMap<PathId, Vec<Noted>>>::default();
        for record in records {
            for (log, entry) in record.resources.iter().flat_map(|log| log.fields.iter().map(move |entry| (log, entry)))
            {
                let origin = ValueOrigin {
                    source: entry.source.unwrap_or(record.source),
                    protected: entry.protected,
                    record: Some(record.name.clone()),
                };
                let noted = Noted { sequence: record.sequence, entry: entry.clone(), origin };
                entries.entry(log.id.clone()).or_default().entry(entry.path.id()).or_default().push(noted);
            }
        }
        let first = records.iter().find(|record| record.first);
        let inherited = ValueOrigin {
            source: first.map_or(MutationSource::Clone, |it| it.source),
            protected: false,
            record: first.map(|it| it.name.clone()),
        };
        RecordIndex {
            dir: dir.to_owned(),
            pins: pins.iter().filter(|pin| !pin.is_expired()).cloned().collect(),
            entries,
            names: records
                .iter()
                .flat_map(|record| &record.resources)
                .map(|log| (log.id.clone(), log.resource.clone()))
                .unique()
                .into_group_map(),
            inherited,
            has_base: false,
        }
    }

    /// The names that records give a resource.
    pub fn names(&self, id: &ResourceId) -> &[String] {
        self.names.get(id).map_or(&[], Vec::as_slice)
    }

    /// What the newest record for a field's path says, if it wrote the value that the field has.
    pub fn recorded(&self, id: &ResourceId, field: &Field) -> Option<&ValueOrigin> {
        let paths = self.entries.get(id)?;
        let noted = || {
            let at = |field_path: &FieldPath| paths.get(&field_path.id()).into_iter().flatten();
            let above = field.field_path.ancestors().skip(1).flat_map(at).filter(|it| it.entry.digest.is_none());
            at(&field.field_path).chain(above)
        };
        let newest = noted().map(|it| it.sequence).max()?;
        let wrote = |entry: &RecordEntry| match (&field.value, &entry.digest) {
            (None, _) => entry.absent,
            (Some(value), Some(digest)) => value.fingerprint() == *digest,
            (Some(_), None) => !entry.absent && field.value == field.other_value,
        };
        // Between equals, protected wins.
        noted()
            .filter(|it| it.sequence == newest && wrote(&it.entry))
            .map(|it| &it.origin)
            .min_by_key(|it| !it.protected)
    }

    /// Whether any record speaks of this very field.
    pub fn knows(&self, id: &ResourceId, field: &Field) -> bool {
        self.entries.get(id).is_some_and(|paths| paths.contains_key(&field.field_path.id()))
    }

    pub fn protects_any(&self, id: &ResourceId) -> bool {
        self.entries.get(id).is_some_and(|paths| paths.values().flatten().any(|it| it.entry.protected))
    }

    /// The paths whose absence a record protects.
    pub fn protected_absences(&self, id: &ResourceId) -> impl Iterator<Item = &RecordEntry> {
        let noted = self.entries.get(id).into_iter().flat_map(|paths| paths.values().flatten());
        noted.map(|it| &it.entry).filter(|entry| entry.absent && entry.protected)
    }

    /// The pins that reach a place, each with how far. `resource_refs` are the names that the resource has or had.
    pub fn pins_at<'a>(
        &'a self,
        resource_refs: &'a [ResourceRef],
        field_path: &'a FieldPath,
    ) -> impl Iterator<Item = (&'a Pin, AddressMatch)> {
        self.pins
            .iter()
            .map(move |pin| (pin, reach(&pin.address, resource_refs, field_path)))
            .filter(|(_, reach)| *reach != AddressMatch::Misses)
    }
}
