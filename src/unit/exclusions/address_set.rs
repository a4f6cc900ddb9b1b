//! The entries of `local` or `ignore`, and what they name.

use rustc_hash::FxHashSet;

use crate::base::{UnitPath, below, join};
use crate::merge::{Change, Subject};
use crate::resource::{
    AddressMatch, Field, FieldPath, ParsedFile, Resource, ResourceRef, Schema, SchemaCatalog, Snapshot, fields,
    match_path, may_lead_into,
};
use crate::tree::{Address, Value};

/// Addresses from one Unitfile or from several.
#[derive(Clone, Default)]
pub struct AddressSet {
    /// The directory from which snapshots name their files.
    root: String,
    /// Each address, after the directory from which it names files.
    entries: Vec<(String, Address)>,
    /// The sealed files in which an entry names anything. They cannot be divided, so they are named whole.
    sealed_files: FxHashSet<UnitPath>,
}

impl AddressSet {
    /// Addresses that name files as the snapshots do.
    pub fn of(addresses: &[Address]) -> AddressSet {
        let mut set = AddressSet::default();
        set.add("", addresses);
        set
    }

    /// An empty set for snapshots of the directory `root`.
    pub(super) fn for_directory(root: &str) -> AddressSet {
        AddressSet { root: root.to_owned(), ..AddressSet::default() }
    }

    /// Adds the addresses of the Unitfile in `dir`.
    pub(super) fn add(&mut self, dir: &str, addresses: &[Address]) {
        self.entries.extend(addresses.iter().map(|address| (dir.to_owned(), address.clone())));
    }

    /// Adds the entries of another version of the directory, which may have had another name.
    pub(super) fn add_all(&mut self, other: &AddressSet) {
        for (dir, address) in &other.entries {
            let dir = below(&other.root, dir).map_or_else(|| dir.clone(), |inner| join(&self.root, inner));
            self.entries.push((dir, address.clone()));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Each entry's directory and address, with a set of that entry alone.
    pub(super) fn each(&self) -> impl Iterator<Item = (&str, &Address, AddressSet)> {
        self.entries.iter().map(|(dir, address)| {
            let mut alone = AddressSet::for_directory(&self.root);
            alone.add(dir, std::slice::from_ref(address));
            (dir.as_str(), address, alone)
        })
    }

    /// The same set, which knows the sealed files of these snapshots.
    pub(super) fn knowing(mut self, snapshots: &[&Snapshot]) -> AddressSet {
        for snapshot in snapshots {
            if self.is_empty() {
                break;
            }
            let catalog = snapshot.catalog();
            for file in snapshot.files.values().filter(|file| file.is_sealed()) {
                if self.names_anything_in(file, &catalog) {
                    self.sealed_files.insert(file.path.clone());
                }
            }
        }
        self
    }

    /// How the entries relate to a place. `names` are those that its resource has or had.
    fn relation_to(&self, names: &[ResourceRef], path: &FieldPath) -> AddressMatch {
        if names.iter().any(|name| self.sealed_files.contains(&name.file)) {
            return AddressMatch::Covers;
        }
        self.entries.iter().map(|entry| self.relation_of(entry, names, path)).max().unwrap_or(AddressMatch::Misses)
    }

    fn relation_of(&self, (dir, address): &(String, Address), names: &[ResourceRef], path: &FieldPath) -> AddressMatch {
        if *dir == self.root {
            return match_path(address, names, path);
        }
        let from_dir: Vec<_> = names.iter().filter_map(|name| name.within(&self.root).below(dir)).collect();
        match_path(address, &from_dir, path)
    }

    /// Whether an entry may go on inside the string at a place, which may hold configuration.
    fn may_lead_into(&self, names: &[ResourceRef], path: &FieldPath, text: &str) -> bool {
        self.entries.iter().any(|entry @ (_, address)| {
            self.relation_of(entry, names, path) == AddressMatch::Below && may_lead_into(address, path, text)
        })
    }

    /// Whether an entry names a place, or something that holds it.
    pub fn covers(&self, names: &[ResourceRef], path: &FieldPath) -> bool {
        self.relation_to(names, path) == AddressMatch::Covers
    }

    /// Whether an entry names the whole of a file.
    pub fn covers_file(&self, path: &str) -> bool {
        self.covers(&[ResourceRef::of_file(path)], &FieldPath::root(Schema::default()))
    }

    /// Whether the entries name a change's place, or else each field that either side has there.
    pub(super) fn covers_change(&self, change: &Change, names: &[ResourceRef]) -> bool {
        match self.relation_to(names, &change.field_path) {
            AddressMatch::Covers => true,
            AddressMatch::Below if change.subject == Subject::Value => {
                let values = [&change.data.ours, &change.data.theirs].into_iter().flatten();
                let mut inside = values.flat_map(|value| fields(Some((value, None)), None, change.field_path.clone()));
                inside.all(|field| self.covers(names, &field.field_path))
            }
            _ => false,
        }
    }

    /// Whether a change would also add, set or delete a field that an entry names.
    pub(super) fn covers_part_of(&self, change: &Change, names: &[ResourceRef]) -> bool {
        if change.subject != Subject::Value || self.relation_to(names, &change.field_path) != AddressMatch::Below {
            return false;
        }
        let is_named = |field: &Field| match self.relation_to(names, &field.field_path) {
            AddressMatch::Covers => true,
            AddressMatch::Below => {
                let mut texts = field.value.iter().chain(&field.other_value).filter_map(Value::text);
                texts.any(|text| self.may_lead_into(names, &field.field_path, text))
            }
            AddressMatch::Misses => false,
        };
        let theirs = change.data.theirs.as_ref().map(|value| (value, None));
        let inside = fields(theirs, change.data.ours.as_ref(), change.field_path.clone());
        inside.iter().any(|field| field.value != field.other_value && is_named(field))
    }

    /// Whether an entry names a field of a resource that has or had these `names`.
    pub(super) fn names_field_of(&self, names: &[ResourceRef], value: &Value, catalog: &SchemaCatalog) -> bool {
        let root = FieldPath::root(catalog.schema(names.first().and_then(|name| name.name.as_ref())));
        match self.relation_to(names, &root) {
            AddressMatch::Covers => true,
            AddressMatch::Below => {
                fields(Some((value, None)), None, root).iter().any(|field| self.covers(names, &field.field_path))
            }
            AddressMatch::Misses => false,
        }
    }

    fn names_anything_in(&self, file: &ParsedFile, catalog: &SchemaCatalog) -> bool {
        let is_named =
            |own: &Resource| self.names_field_of(std::slice::from_ref(&own.resource_ref), &own.value, catalog);
        self.covers_file(&file.path) || file.resources.iter().any(is_named)
    }

    /// Whether an entry names a file or a field of a snapshot.
    pub(super) fn names_anything_of(&self, snapshot: &Snapshot) -> bool {
        let catalog = snapshot.catalog();
        snapshot.files.values().any(|file| self.names_anything_in(file, &catalog))
    }
}
