//! Every field of a unit, with its source and its flag.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::record_index::{RecordIndex, ValueOrigin};
use crate::base::UnitPath;
use crate::merge::Change;
use crate::resource::{Field, FieldPath, KnownRenames, Masking, ResourceRef, SchemaCatalog};
use crate::tree::{Path, Value};
use crate::unit::base::ResourceLineage;
use crate::unit::pins::{Pin, Pins};

/// The provenance of all of a unit's content.
pub struct UnitProvenance {
    /// The content's resources in their order, then those that only the base has.
    pub resources: Vec<ResourceProvenance>,
    /// The records of the unit, then those of the directories inside it.
    pub record_indexes: Vec<RecordIndex>,
    pub pins: Pins,
    pub renames: KnownRenames,
    pub catalog: SchemaCatalog,
    /// Our path for each file of the base that we have moved. Only pins need it, so without any it is empty.
    pub moved_files: BTreeMap<UnitPath, UnitPath>,
    pub(super) positions: FxHashMap<ResourceRef, usize>,
}

/// The provenance of one resource that the content or the base has.
pub struct ResourceProvenance {
    pub resource_ref: ResourceRef,
    /// What the base calls it. It is `None` if we added it.
    pub base_ref: Option<ResourceRef>,
    /// It is `None` if we deleted the resource.
    pub value: Option<Value>,
    pub base_value: Option<Value>,
    pub lineage: ResourceLineage,
    /// Names that it has had between the base's and today's.
    pub(super) recorded_refs: Vec<ResourceRef>,
    /// The path of the whole resource.
    pub root: FieldPath,
    /// The fields that it has, in the order written, then the absences.
    pub fields: Vec<FieldProvenance>,
}

/// The provenance of a field, or of an absence.
#[derive(Clone)]
pub struct FieldProvenance {
    /// Its other value is the base's.
    pub field: Field,
    pub origin: ValueOrigin,
    pub pin: Option<Arc<Pin>>,
}

/// A field or a whole subtree that the content lacks.
pub struct Absence<'a> {
    /// The highest place that is missing.
    pub root: &'a FieldPath,
    /// The absence of at least one field in it is protected.
    pub protected: bool,
}

impl FieldProvenance {
    /// Whether its flag or a pin protects it.
    pub fn is_protected(&self) -> bool {
        self.origin.protected || self.pin.is_some()
    }

    /// For an absence, the highest place that is missing.
    pub fn missing_root(&self) -> Option<&FieldPath> {
        let Field { value, field_path, missing_from_depth, .. } = &self.field;
        value.is_none().then(|| field_path.up_to(missing_from_depth.unwrap_or(usize::MAX)))
    }
}

impl ResourceProvenance {
    /// The path by which a record names one of its places. It quotes no secret.
    pub fn recorded_path(&self, place: &FieldPath) -> Path {
        Masking::Full.stored_path(&self.resource_ref, place, &place.storage_path())
    }

    /// Every name that the resource has or had, with today's first.
    pub fn resource_refs(&self) -> Vec<ResourceRef> {
        let names = std::iter::once(&self.resource_ref).chain(&self.base_ref).chain(&self.recorded_refs);
        names.unique().cloned().collect()
    }

    /// The names that it had before the one in the base.
    pub fn aliases(&self) -> Vec<ResourceRef> {
        let parse = |alias: &String| ResourceRef::parse(alias, &self.resource_ref.file);
        self.lineage.aliases.iter().map(parse).filter(|alias| alias.name.is_some()).collect()
    }

    /// The listed fields that it has, in the order written.
    pub fn present_fields(&self) -> &[FieldProvenance] {
        &self.fields[..self.fields.partition_point(|own| own.field.value.is_some())]
    }

    /// Each missing field or subtree, with its flag.
    pub fn absences(&self) -> Vec<Absence<'_>> {
        let mut absences: Vec<Absence> = Vec::new();
        for field in &self.fields {
            let Some(root) = field.missing_root() else { continue };
            match absences.last_mut() {
                Some(last) if last.root.id() == root.id() => last.protected |= field.origin.protected,
                _ => absences.push(Absence { root, protected: field.origin.protected }),
            }
        }
        absences
    }
}

/// Whether any of the sorted positions of fields is in a range.
pub fn has_any_in(positions: &[u32], range: &Range<u32>) -> bool {
    positions.get(positions.partition_point(|position| *position < range.start)).is_some_and(|next| *next < range.end)
}

impl UnitProvenance {
    /// Where a resource is in [`Self::resources`].
    pub fn position(&self, resource_ref: &ResourceRef) -> Option<usize> {
        self.positions.get(resource_ref).copied()
    }

    /// The resource that has this name today, or that had it when we deleted it.
    pub fn resource(&self, resource_ref: &ResourceRef) -> Option<&ResourceProvenance> {
        self.resources.get(self.position(resource_ref)?)
    }

    /// The names under which a pin may know a file: its own, and the base's.
    pub fn file_refs(&self, file: &UnitPath) -> Vec<ResourceRef> {
        let in_base = self.moved_files.iter().filter(|(_, ours)| *ours == file).map(|(old, _)| old);
        std::iter::once(file).chain(in_base).map(|path| ResourceRef::of_file(path)).collect()
    }

    /// Every name under which an address may know the changed resource.
    pub fn resource_refs(&self, change: &Change) -> Vec<ResourceRef> {
        let ours = change.resource_refs.ours.as_ref().and_then(|name| self.resource(name));
        let our_names = ours.map(ResourceProvenance::resource_refs).unwrap_or_default();
        change.resource_refs.iter().flatten().cloned().chain(our_names).unique().collect()
    }
}
