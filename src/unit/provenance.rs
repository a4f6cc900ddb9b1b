//! Every field of a unit, with its source and its flag.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Base, Pin, RecordIndex, ResourceLineage, ValueOrigin};
use crate::merge::Change;
use crate::resource::{
    AddressMatch, Field, FieldPath, ParsedFile, Resource, ResourceRef, SchemaCatalog, Snapshot, fields, reaches,
};
use crate::tree::{Path, Value};

/// Which fields a provenance lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    AllFields,
    /// A resource in which there can be no override is listed without its fields.
    Overrides,
}

pub struct UnitProvenance {
    /// The content's resources in their order, then those that only the base has.
    pub resources: Vec<ResourceProvenance>,
    pub record_indexes: Vec<RecordIndex>,
    pub catalog: SchemaCatalog,
    positions: FxHashMap<ResourceRef, usize>,
}

pub struct ResourceProvenance {
    pub resource_ref: ResourceRef,
    pub base_label: Option<ResourceRef>,
    /// None if it was deleted.
    pub value: Option<Value>,
    pub base_value: Option<Value>,
    pub lineage: ResourceLineage,
    /// Names that it has had between the base's and today's.
    recorded_refs: Vec<ResourceRef>,
    /// Those that it has, in the order written, then the absences.
    pub fields: Vec<FieldProvenance>,
}

#[derive(Clone)]
pub struct FieldProvenance {
    pub field: Field,
    pub origin: ValueOrigin,
    pub pin: Option<Arc<Pin>>,
}

impl FieldProvenance {
    pub fn is_protected(&self) -> bool {
        self.origin.protected || self.pin.is_some()
    }

    /// For an absence, the highest place that is missing.
    pub fn missing_root(&self) -> Option<&FieldPath> {
        self.field
            .value
            .is_none()
            .then(|| self.field.field_path.up_to(self.field.missing_from_depth.unwrap_or(usize::MAX)))
    }
}

impl ResourceProvenance {
    pub fn resource_refs(&self) -> Vec<ResourceRef> {
        std::iter::once(&self.resource_ref)
            .chain(&self.base_label)
            .chain(&self.recorded_refs)
            .unique()
            .cloned()
            .collect()
    }

    /// Each missing subtree, and whether any absence in it is protected.
    pub fn absences(&self) -> Vec<(&FieldPath, bool)> {
        let missing = self.fields.iter().filter_map(|it| Some((it.missing_root()?, it.origin.protected)));
        missing.coalesce(|a, b| if a.0.id() == b.0.id() { Ok((a.0, a.1 || b.1)) } else { Err((a, b)) }).collect()
    }
}

impl UnitProvenance {
    /// The newest record that wrote a value decides; else what equals the base is eligible; else it is a hand edit.
    pub fn assess(content: &Snapshot, base: Option<&Base>, record_indexes: Vec<RecordIndex>) -> UnitProvenance {
        UnitProvenance::build(content, base, record_indexes, Coverage::AllFields)
    }

    pub(super) fn build(
        content: &Snapshot,
        base: Option<&Base>,
        record_indexes: Vec<RecordIndex>,
        coverage: Coverage,
    ) -> UnitProvenance {
        let none = Base::default();
        let base = base.unwrap_or(&none);
        let pairing = content.match_from(&base.snapshot);
        let olds = base.snapshot.resources().map(|(_, it)| it).zip(&base.lineages).collect_vec();
        let present = content
            .resources()
            .zip(&pairing.old_of)
            .map(|(own, old)| (Some(own), old.and_then(|at| olds.get(at).copied())));
        let all = present.chain(pairing.free_old().into_iter().map(|at| (None, olds.get(at).copied()))).collect_vec();
        let mut provenance = UnitProvenance {
            resources: Vec::new(),
            record_indexes,
            catalog: content.catalog(),
            positions: FxHashMap::default(),
        };
        provenance.resources =
            all.into_par_iter().with_max_len(1).filter_map(|(own, old)| provenance.hold(own, old, coverage)).collect();
        provenance.positions = provenance
            .resources
            .iter()
            .enumerate()
            .rev()
            .map(|(at, resource_provenance)| (resource_provenance.resource_ref.clone(), at))
            .collect();
        provenance
    }

    pub fn position(&self, resource_ref: &ResourceRef) -> Option<usize> {
        self.positions.get(resource_ref).copied()
    }

    pub fn resource_provenance(&self, resource_ref: &ResourceRef) -> Option<&ResourceProvenance> {
        self.resources.get(self.position(resource_ref)?)
    }

    /// Every name under which an address may know the changed resource.
    pub fn resource_refs(&self, change: &Change) -> Vec<ResourceRef> {
        let known = change
            .resource_refs
            .ours
            .as_ref()
            .and_then(|resource_ref| self.resource_provenance(resource_ref))
            .map(ResourceProvenance::resource_refs);
        change.resource_refs.iter().flatten().cloned().chain(known.into_iter().flatten()).unique().collect()
    }

    fn hold(
        &self,
        own: Option<(&ParsedFile, &Resource)>,
        old: Option<(&Resource, &ResourceLineage)>,
        coverage: Coverage,
    ) -> Option<ResourceProvenance> {
        let resource_ref = own.map(|(_, it)| it).or(old.map(|(it, _)| it))?.resource_ref.clone();
        let record_indexes = self
            .record_indexes
            .iter()
            .filter_map(|record_index| Some((record_index, resource_ref.below(&record_index.dir)?)))
            .collect_vec();
        let lineage = match old {
            Some((old, lineage)) => lineage.renamed(&old.resource_ref, &resource_ref),
            None => ResourceLineage::fresh(record_indexes.first().map_or(&resource_ref, |(_, local)| local)),
        };
        let (value, base_value) = (own.map(|(_, it)| it.value.clone()), old.map(|(it, _)| it.value.clone()));
        let names = record_indexes.iter().flat_map(|(record_index, _)| record_index.names(&lineage.id));
        let recorded_refs =
            names.map(|name| ResourceRef::parse(name, &resource_ref.file)).filter(|it| it.name.is_some()).collect();
        let schema = self.catalog.schema(resource_ref.name.as_ref());

        let mut resource_provenance = ResourceProvenance {
            resource_ref,
            base_label: old.map(|(it, _)| it.resource_ref.clone()),
            value,
            base_value,
            lineage,
            recorded_refs,
            fields: Vec::new(),
        };

        // The records of a directory without a base of its own go by the name that the resource has now.
        let ids = record_indexes
            .iter()
            .map(
                |(record_index, local)| {
                    if record_index.has_base { resource_provenance.lineage.id.clone() } else { local.fresh_id() }
                },
            )
            .collect_vec();
        if coverage == Coverage::Overrides
            && resource_provenance.value == resource_provenance.base_value
            && !record_indexes.iter().zip(&ids).any(|((it, _), id)| it.protects_any(id))
        {
            return Some(resource_provenance);
        }
        let mut found = fields(
            own.map(|(file, it)| (&it.value, file.node(it))),
            resource_provenance.base_value.as_ref(),
            FieldPath::root(schema),
        );
        let recorded = record_indexes
            .iter()
            .zip(&ids)
            .flat_map(|((record_index, _), id)| record_index.protected_absences(id))
            .map(|entry| &entry.path);
        let unlisted =
            recorded.unique().sorted_by_key(ToString::to_string).filter_map(|path| absence(&found, path)).collect_vec();
        let listed = found.len();
        found.extend(unlisted);

        let resource_refs = resource_provenance.resource_refs();
        let pins = record_indexes.iter().flat_map(|(record_index, _)| {
            let local =
                resource_refs.iter().filter_map(|resource_ref| resource_ref.below(&record_index.dir)).collect_vec();
            let names_it = |pin: &&Pin| {
                pin.address
                    .readings
                    .iter()
                    .any(|reading| local.iter().any(|resource_ref| reaches(reading, resource_ref)))
            };
            record_index.pins.iter().filter(names_it).map(|pin| (Arc::new(pin.clone()), local.clone())).collect_vec()
        });
        let pins = pins.collect_vec();
        let flag = |(position, field): (usize, Field)| {
            let recorded =
                record_indexes.iter().zip(&ids).find_map(|((record_index, _), id)| record_index.recorded(id, &field));
            let inherited = || {
                self.record_indexes
                    .first()
                    .map_or(ValueOrigin { protected: false, ..ValueOrigin::HAND_EDIT }, |it| it.inherited.clone())
            };
            let origin = match recorded {
                Some(origin) => origin.clone(),
                None if position >= listed => return None,
                None if field.value == field.other_value => inherited(),
                None => ValueOrigin::HAND_EDIT,
            };
            let covers = |(pin, resource_refs): &&(Arc<Pin>, Vec<ResourceRef>)| {
                crate::resource::reach(&pin.address, resource_refs, &field.field_path) == AddressMatch::Covers
            };
            let pin = pins.iter().find(covers).map(|(pin, _)| pin.clone());
            (position < listed || origin.protected).then_some(FieldProvenance { field, origin, pin })
        };
        resource_provenance.fields = found.into_iter().enumerate().filter_map(flag).collect();
        Some(resource_provenance)
    }
}

/// A field that stands for a path that neither the content nor the base has, if what would hold it is there.
fn absence(found: &[Field], path: &Path) -> Option<Field> {
    let (last, holder) = path.0.split_last()?;
    let holder = Path(holder.to_vec());
    let is_taken = found.iter().any(|it| it.field_path.depth() >= path.0.len() && it.field_path.follows(path));
    let inside = found.iter().find(|it| {
        !is_taken && it.value.is_some() && it.field_path.depth() >= holder.0.len() && it.field_path.follows(&holder)
    })?;
    let field_path = inside.field_path.up_to(holder.0.len()).step(last);
    Some(Field {
        missing_from_depth: Some(field_path.depth()),
        field_path,
        value: None,
        other_value: None,
        offset: None,
        other_position: None,
    })
}
