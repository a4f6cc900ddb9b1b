//! A directory's records, indexed by resource id and path.

use rustc_hash::FxHashMap;

use crate::base::{RecordName, ResourceId, UnitPath, join};
use crate::resource::{Field, FieldPath, KnownRenames, ResourceRef};
use crate::tree::{Path, PathId};
use crate::unit::exclusions::AddressSet;
use crate::unit::pins::{Pin, Pins};
use crate::unit::record::{MutationSource, Record, RecordEntry};

/// Where a value came from, and its flag before any pin.
#[derive(Clone, Debug, PartialEq)]
pub struct ValueOrigin {
    pub source: MutationSource,
    pub protected: bool,
    /// The name of the record that says so.
    pub record: Option<RecordName>,
}

impl ValueOrigin {
    /// The origin of a value that neither a record nor the base accounts for.
    pub const HAND_EDIT: ValueOrigin = ValueOrigin { source: MutationSource::Update, protected: true, record: None };
}

struct IndexedEntry {
    /// The sequence number of its record.
    sequence: u64,
    entry: RecordEntry,
    origin: ValueOrigin,
}

/// What one directory's records and Unitfile say of the fields under it.
pub struct RecordIndex {
    /// Where the directory is within the snapshot.
    pub dir: UnitPath,
    pub pins: Pins,
    /// The places at which a hand edit is no override.
    pub eligible: AddressSet,
    entries: FxHashMap<ResourceId, FxHashMap<PathId, Vec<IndexedEntry>>>,
    names: FxHashMap<ResourceId, Vec<String>>,
    pinned_files: FxHashMap<ResourceId, Vec<UnitPath>>,
    samples: FxHashMap<ResourceId, String>,
    pub renames: KnownRenames,
    /// The origin of what equals the base and has no record.
    pub inherited: ValueOrigin,
    pub has_base: bool,
}

impl RecordIndex {
    /// Indexes the pins and records of `dir`, which is taken to have no base.
    pub fn new<'r>(dir: &str, pins: &[Pin], records: impl Iterator<Item = &'r Record> + Clone) -> RecordIndex {
        let first = records.clone().find(|record| record.first);
        let mut index = RecordIndex {
            dir: UnitPath::new(dir),
            pins: Pins::in_force(dir, pins),
            eligible: AddressSet::default(),
            entries: FxHashMap::default(),
            names: FxHashMap::default(),
            pinned_files: FxHashMap::default(),
            samples: FxHashMap::default(),
            renames: KnownRenames::default(),
            inherited: ValueOrigin {
                source: first.map_or(MutationSource::Clone, |record| record.source),
                protected: false,
                record: first.map(|record| record.name.clone()),
            },
            has_base: false,
        };
        for record in records {
            index.add(record);
        }
        index
    }

    /// Indexes one more record.
    pub fn add(&mut self, record: &Record) {
        for log in &record.resources {
            let names = self.names.entry(log.id.clone()).or_default();
            if !names.contains(&log.resource) {
                names.push(log.resource.clone());
            }
            if let Some(their_name) = &log.their_name {
                let in_snapshot = |printed: &str| ResourceRef::parse(printed, "").within(&self.dir).to_string();
                self.renames.add(in_snapshot(&log.resource), in_snapshot(their_name));
            }
            if let Some(sample) = &log.sample {
                self.samples.insert(log.id.clone(), sample.clone());
            }
            // A record that gives a resource's file and nothing else ties a pin on that file to the resource.
            if log.is_empty() && !log.resource.contains(':') {
                let file = UnitPath::new(join(&self.dir, &log.resource));
                self.pinned_files.entry(log.id.clone()).or_default().push(file);
            }
            for entry in &log.fields {
                let origin = ValueOrigin {
                    source: entry.source.unwrap_or(record.source),
                    protected: entry.protected,
                    record: Some(record.name.clone()),
                };
                let indexed = IndexedEntry { sequence: record.sequence, entry: entry.clone(), origin };
                self.entries.entry(log.id.clone()).or_default().entry(entry.path.id()).or_default().push(indexed);
            }
        }
    }

    /// The names that records give a resource.
    pub fn names(&self, id: &ResourceId) -> &[String] {
        self.names.get(id).map_or(&[], Vec::as_slice)
    }

    /// The files that a resource was in when it was pinned, where the base has it in another.
    pub fn pinned_files(&self, id: &ResourceId) -> &[UnitPath] {
        self.pinned_files.get(id).map_or(&[], Vec::as_slice)
    }

    /// The newest sample of a resource that is much unlike the base's.
    pub fn sample(&self, id: &ResourceId) -> Option<&str> {
        self.samples.get(id).map(String::as_str)
    }

    /// What the newest record for a field's path says, if it wrote the value that the field has.
    pub fn recorded(&self, id: &ResourceId, field: &Field) -> Option<&ValueOrigin> {
        let entries = self.entries_about(id, field);
        let newest = entries.clone().map(|own| own.sequence).max()?;
        let deciding = entries.filter(|own| own.sequence == newest && own.entry.wrote(field));
        // Two branches may have written records with one sequence number. Between those, protected wins.
        deciding.map(|own| &own.origin).min_by_key(|origin| !origin.protected)
    }

    /// The sequence number of the newest record that has an entry about a field.
    pub fn last_mention(&self, id: &ResourceId, field: &Field) -> Option<u64> {
        self.entries_about(id, field).map(|own| own.sequence).max()
    }

    fn entries_about<'s>(&'s self, id: &ResourceId, field: &Field) -> impl Iterator<Item = &'s IndexedEntry> + Clone {
        let paths = self.entries.get(id);
        let entries_at = move |path: &FieldPath| paths.and_then(|paths| paths.get(&path.id())).into_iter().flatten();
        // An entry without a digest is about a whole subtree.
        let above = field.field_path.ancestors().skip(1).flat_map(entries_at).filter(|own| own.entry.digest.is_none());
        entries_at(&field.field_path).chain(above)
    }

    /// Whether any record has an entry for this very field.
    pub fn knows(&self, id: &ResourceId, field: &Field) -> bool {
        self.entries.get(id).is_some_and(|paths| paths.contains_key(&field.field_path.id()))
    }

    /// Whether any record protects any path of a resource.
    pub fn protects_any(&self, id: &ResourceId) -> bool {
        self.entries_of(id).any(|entry| entry.protected)
    }

    /// The paths whose absence some record protects.
    pub fn protected_absences(&self, id: &ResourceId) -> impl Iterator<Item = &Path> {
        self.entries_of(id).filter(|entry| entry.absent && entry.protected).map(|entry| &entry.path)
    }

    /// The paths of all entries for a resource.
    pub fn paths(&self, id: &ResourceId) -> impl Iterator<Item = &Path> {
        self.entries_of(id).map(|entry| &entry.path)
    }

    fn entries_of(&self, id: &ResourceId) -> impl Iterator<Item = &RecordEntry> {
        self.entries.get(id).into_iter().flat_map(|paths| paths.values().flatten()).map(|own| &own.entry)
    }
}
