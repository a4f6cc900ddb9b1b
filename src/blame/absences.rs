//! Finds the commit for an absence whose deletion is not in its resource's marks, and lists the pinned absences that
//! neither the base nor history knows.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::blamed_resource::Attributed;
use super::file_group::ResourceToBlame;
use super::outcome::BlamedField;
use super::version_reader::VersionReader;
use super::walk::{FileToWalk, Walker};
use crate::base::{Oid, join, parents};
use crate::format::yaml::Yaml;
use crate::resource::{FieldPath, Schema, fields};
use crate::tree::{Address, PathId};
use crate::unit::{MUTATIONS, Pin, UNITFILE, addresses};

/// The commit that added each pin of a Unitfile, with the pin's address.
type PinCommits = Vec<(Address, Oid)>;

/// Explains the absences of one file's resources.
pub struct Absences<'a> {
    walker: &'a Walker<'a>,
    /// The Unitfiles that were blamed so far, by their paths.
    unitfiles: Mutex<FxHashMap<String, Arc<PinCommits>>>,
}

impl<'a> Absences<'a> {
    pub fn new(walker: &'a Walker<'a>) -> Self {
        Absences { walker, unitfiles: Mutex::default() }
    }

    /// Blames each absence that has no deletion of its own. The first of these counts: the commit that deleted a subtree
    /// at or above its path, that pinned it, or that wrote its record. A pin inside a deleted subtree comes first.
    pub fn explain(&self, resource: &ResourceToBlame, attributed: &mut Attributed) -> Result<()> {
        add_pinned_absences(resource, attributed);
        if attributed.never_deleted.is_empty() {
            return Ok(());
        }
        let deletions = deleted_subtrees(attributed);
        let pins = resource.group.provenance.pins.on_resource(&resource.provenance.resource_refs());
        for &position in &attributed.never_deleted {
            let field = &mut attributed.resource.fields[position];
            let within_pin = |path: &&FieldPath| field.pin.is_none() || pins.covering(path).is_some();
            let deletion =
                field.field_path.ancestors().take_while(within_pin).find_map(|path| deletions.get(&path.id()));
            field.was_never_there = deletion.is_none() && resource.place.is_some();
            field.commit = match (deletion, &field.pin) {
                (Some(&commit), _) => commit,
                (None, Some(pin)) => self.commit_of_pin(resource, pin)?,
                (None, None) => self.commit_of_record(resource, field)?.unwrap_or(field.commit),
            };
        }
        Ok(())
    }

    /// The commit that added a pin to one of the Unitfiles above a resource.
    fn commit_of_pin(&self, resource: &ResourceToBlame, pin: &Pin) -> Result<Oid> {
        for dir in parents(&resource.resource_ref.file).filter(|dir| dir.len() >= resource.group.dir.len()) {
            let pins = self.pin_commits(join(dir, UNITFILE))?;
            if let Some((_, commit)) = pins.iter().find(|(address, _)| *address == pin.address) {
                return Ok(*commit);
            }
        }
        Ok(Oid::UNCOMMITTED)
    }

    /// Blames a Unitfile as any other YAML file. A pin was added by the commit that set its `address`.
    fn pin_commits(&self, path: String) -> Result<Arc<PinCommits>> {
        let mut unitfiles = self.unitfiles.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = unitfiles.get(&path) {
            return Ok(known.clone());
        }
        let file = FileToWalk { path: &path, reader: VersionReader::opening_embedded(&Yaml), version_limit: None };
        let mut pins = Vec::new();
        for document in self.walker.resources_at(self.walker.tip, file)?.0 {
            let (value, root) = (&document.resource.value, FieldPath::root(Schema::default()));
            let changes = document.marks.mark.field_changes(value, &root);
            for (field, change) in fields(Some((value, None)), None, root).into_iter().zip(changes.present) {
                if field.field_path.up_to(1).field() == "pins" && field.field_path.field() == "address" {
                    let address = field.value.and_then(|value| value.text()?.parse::<Address>().ok());
                    pins.extend(address.zip(change.and_then(|change| change.commit)));
                }
            }
        }
        Ok(unitfiles.entry(path).or_insert(Arc::new(pins)).clone())
    }

    fn commit_of_record(&self, resource: &ResourceToBlame, field: &BlamedField) -> Result<Option<Oid>> {
        let Some(record) = &field.origin.record else { return Ok(None) };
        self.walker.last_change(&join(&join(&resource.group.dir, MUTATIONS), record))
    }
}

/// The commit that deleted each subtree, by the subtree's path.
fn deleted_subtrees(attributed: &Attributed) -> FxHashMap<PathId, Oid> {
    let never_deleted: FxHashSet<usize> = attributed.never_deleted.iter().copied().collect();
    let mut deletions = FxHashMap::default();
    for (position, field) in attributed.resource.fields.iter().enumerate() {
        if let Some(depth) = field.missing_from_depth.filter(|_| !never_deleted.contains(&position)) {
            for path in field.field_path.ancestors().take_while(|path| path.depth() >= depth) {
                deletions.entry(path.id()).or_insert(field.commit);
            }
        }
    }
    deletions
}

/// Shows each pin that is on nothing in the content or the base. It goes on the deleted fields at its address, or, if
/// there are none, on a field of its own.
fn add_pinned_absences(resource: &ResourceToBlame, attributed: &mut Attributed) {
    let group = resource.group;
    if group.provenance.pins.is_empty() {
        return;
    }
    let blamed = &mut attributed.resource.fields;
    let pins = group.provenance.pins.on_resource(&resource.provenance.resource_refs());
    for pin in pins.all().filter(|pin| !pin.address.is_glob()) {
        let is_shown = blamed.iter().any(|field| field.pin.as_ref().is_some_and(|own| Arc::ptr_eq(own, pin)));
        if is_shown || !addresses::matches(&group.provenance, &group.content, &pin.address).is_empty() {
            continue;
        }
        let mut has_deleted_field = false;
        for field in blamed.iter_mut().filter(|field| pins.is_covered_by(pin, &field.field_path)) {
            field.pin = Some(pin.clone());
            has_deleted_field = true;
        }
        let mut vacancies = addresses::vacancies(&group.provenance, &pin.address).into_iter();
        let vacancy = vacancies.find(|(holder, ..)| holder.resource_ref == resource.provenance.resource_ref);
        if let Some((_, existing, missing)) = vacancy.filter(|_| !has_deleted_field) {
            let path = missing.iter().fold(existing.clone(), |path, step| path.step(step));
            attributed.never_deleted.push(blamed.len());
            blamed.push(BlamedField { pin: Some(pin.clone()), ..BlamedField::absent(path) });
        }
    }
}
