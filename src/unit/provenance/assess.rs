//! Pairs a snapshot's resources with the base's, and applies the rules and the pins to each field.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::model::{FieldProvenance, ResourceProvenance, UnitProvenance, has_any_in};
use super::record_index::{RecordIndex, ValueOrigin};
use super::rules::ResourceRecords;
use super::unlike_resources::link_by_samples;
use super::whole_strings::WholeStrings;
use crate::merge::moved_files;
use crate::resource::{
    EqualPart, Field, FieldPath, KnownRenames, Pairing, ParsedFile, Resource, ResourceRef, Snapshot, differing_fields,
    fields,
};
use crate::tree::Path;
use crate::unit::base::{Base, ResourceLineage};
use crate::unit::pins::Pins;
use crate::unit::record::MutationSource;

/// Which fields a provenance lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage<'a> {
    AllFields,
    /// The fields lack their offsets. To find those takes the whole syntax tree, which a large file does not hold.
    AllFieldsWithoutOffsets,
    /// A field that equals the base's, and of which no record speaks, may be left out: its origin is the inherited one.
    /// Those at the positions in `also`, which has a sorted list for each resource, are listed anyway. None has an offset.
    Differences {
        also: &'a [Vec<u32>],
    },
    /// Only the absences and the fields that a flag or a pin protects are listed, without their offsets.
    Protected,
    /// A resource in which there can be no override is listed without its fields.
    Overrides,
}

/// One resource as the content has it, and as the base does. At least one of them has it.
struct ResourceVersions<'a> {
    ours: Option<(&'a ParsedFile, &'a Resource)>,
    base: Option<((&'a ParsedFile, &'a Resource), &'a ResourceLineage)>,
}

/// The origin of what equals the base, where there are no records at all.
static INHERITED: ValueOrigin = ValueOrigin { source: MutationSource::Update, protected: false, record: None };

impl UnitProvenance {
    /// The provenance of every field of `content`.
    pub fn assess(content: &Snapshot, base: Option<&Base>, record_indexes: Vec<RecordIndex>) -> UnitProvenance {
        UnitProvenance::assess_with(content, base, record_indexes, Coverage::AllFields)
    }

    /// The provenance of as many fields as `coverage` asks for.
    pub fn assess_with(
        content: &Snapshot,
        base: Option<&Base>,
        record_indexes: Vec<RecordIndex>,
        coverage: Coverage,
    ) -> UnitProvenance {
        let (mut pins, mut renames) = (Pins::default(), KnownRenames::default());
        for index in &record_indexes {
            pins.add(&index.pins, "");
            renames.extend(&index.renames);
        }
        let moved_files = base.filter(|_| !pins.is_empty()).map(|base| moved_files(&base.snapshot, content));
        let no_base = Base::default();
        let base = base.unwrap_or(&no_base);
        let mut pairing = content.match_knowing(&base.snapshot, &renames);
        if let Some(index) = record_indexes.first() {
            link_by_samples(&mut pairing, content, base, index, &mut renames);
        }
        let mut provenance = UnitProvenance {
            resources: Vec::new(),
            record_indexes,
            pins,
            renames,
            catalog: content.catalog(),
            moved_files: moved_files.unwrap_or_default(),
            positions: FxHashMap::default(),
        };
        let all = pair_with_base(content, base, &pairing).into_par_iter().with_max_len(1);
        let assess = |(position, versions)| provenance.assess_resource(&versions, coverage, position);
        provenance.resources = all.enumerate().filter_map(assess).collect();
        for (position, resource) in provenance.resources.iter().enumerate() {
            provenance.positions.entry(resource.resource_ref.clone()).or_insert(position);
        }
        provenance
    }

    fn assess_resource(
        &self,
        versions: &ResourceVersions,
        coverage: Coverage,
        position: usize,
    ) -> Option<ResourceProvenance> {
        let ours = versions.ours.map(|(_, resource)| resource);
        let base = versions.base.map(|((_, resource), _)| resource);
        let name = &ours.or(base)?.resource_ref;
        let lineage = match versions.base {
            Some(((_, base), lineage)) => lineage.renamed(&base.resource_ref, name),
            None => {
                let in_its_unit = self.record_indexes.iter().find_map(|index| name.below(&index.dir));
                ResourceLineage::fresh(in_its_unit.as_ref().unwrap_or(name))
            }
        };
        let records = self.records_of(name, &lineage);
        let recorded_names = records.directories.iter().flat_map(|(index, _)| index.names(&lineage.id));
        let recorded_refs = recorded_names.map(|printed| ResourceRef::parse(printed, &name.file));
        let pinned_files = records.directories.iter().flat_map(|(index, _)| index.pinned_files(&lineage.id));
        let pinned_refs = pinned_files.map(|file| ResourceRef { file: file.clone(), ..name.clone() });
        let mut resource = ResourceProvenance {
            resource_ref: name.clone(),
            base_ref: base.map(|base| base.resource_ref.clone()),
            value: ours.map(|ours| ours.value.clone()),
            base_value: base.map(|base| base.value.clone()),
            recorded_refs: recorded_refs.filter(|recorded| recorded.name.is_some()).chain(pinned_refs).collect(),
            lineage,
            root: FieldPath::root(self.catalog.schema(name.name.as_ref())),
            fields: Vec::new(),
        };
        let may_have_overrides = || resource.value != resource.base_value || records.protect_any();
        let lists_fields = match coverage {
            Coverage::AllFields | Coverage::AllFieldsWithoutOffsets | Coverage::Differences { .. } => true,
            Coverage::Protected => !self.pins.is_empty() || may_have_overrides(),
            Coverage::Overrides => may_have_overrides(),
        };
        if lists_fields {
            resource.fields = self.assess_fields(&resource, versions, &records, coverage, position);
        }
        Some(resource)
    }

    fn records_of(&self, name: &ResourceRef, lineage: &ResourceLineage) -> ResourceRecords<'_> {
        let mut directories = Vec::new();
        for index in &self.record_indexes {
            let Some(local_name) = name.below(&index.dir) else { continue };
            // Only a base stores ids. Without one, records go by the name that the resource has today.
            directories.push((index, if index.has_base { lineage.id.clone() } else { local_name.fresh_id() }));
        }
        ResourceRecords { directories, inherited: self.inherited() }
    }

    /// The origin of what equals the base and has no record.
    pub fn inherited(&self) -> &ValueOrigin {
        self.record_indexes.first().map_or(&INHERITED, |index| &index.inherited)
    }

    fn assess_fields(
        &self,
        resource: &ResourceProvenance,
        versions: &ResourceVersions,
        records: &ResourceRecords,
        coverage: Coverage,
        position: usize,
    ) -> Vec<FieldProvenance> {
        let root = resource.root.clone();
        let whole_strings = WholeStrings::of(versions.ours, versions.base.map(|(base, _)| base), &root);
        let (value, base_value) = (resource.value.as_ref(), resource.base_value.as_ref());
        let wanted_positions = match coverage {
            // To place a whole YAML string or a protected absence takes the fields around it, so all are listed.
            _ if !whole_strings.is_empty() || records.protect_any_absence() => None,
            Coverage::Differences { also } => Some(also.get(position).map_or(&[][..], Vec::as_slice)),
            Coverage::Protected if self.pins.is_empty() => Some(&[][..]),
            _ => None,
        };
        let listed = if let Some(wanted) = wanted_positions {
            let recorded = records.places();
            let is_wanted = |part: &EqualPart| has_any_in(wanted, &part.positions) || recorded.touch(part.field_path);
            differing_fields(value, base_value, root, &is_wanted)
        } else {
            let with_offsets = versions.ours.filter(|_| matches!(coverage, Coverage::AllFields | Coverage::Overrides));
            let node = with_offsets.and_then(|(file, ours)| file.node(ours));
            fields(value.map(|value| (value, node)), base_value, root)
        };
        let unlisted = recorded_absences(&listed, records);
        let names = resource.resource_refs();
        let pins = self.pins.on_resource(&names);
        let assess = |field: Field| {
            let mut origin =
                whole_strings.origin_of(&field, records).cloned().unwrap_or_else(|| records.origin(&field));
            if self.is_made_eligible(&names, &field, &origin) {
                origin.protected = false;
            }
            FieldProvenance { origin, pin: pins.covering(&field.field_path).cloned(), field }
        };
        let all = listed.into_iter().chain(unlisted).map(assess);
        if coverage == Coverage::Protected {
            return all.filter(|own| own.is_protected() || own.field.value.is_none()).collect();
        }
        all.collect()
    }
}

/// The content's resources in their order, then those that only the base has.
fn pair_with_base<'a>(content: &'a Snapshot, base: &'a Base, pairing: &Pairing) -> Vec<ResourceVersions<'a>> {
    let in_base = base.snapshot.resources().zip(&base.lineages).collect_vec();
    let mut all = Vec::new();
    for (ours, position) in content.resources().zip(&pairing.old_of) {
        all.push(ResourceVersions { ours: Some(ours), base: position.and_then(|at| in_base.get(at).copied()) });
    }
    for position in pairing.free_old() {
        all.push(ResourceVersions { ours: None, base: in_base.get(position).copied() });
    }
    all
}

/// The protected absences that only a record knows of, such as a field that we deleted before upstream did too.
fn recorded_absences(listed: &[Field], records: &ResourceRecords) -> Vec<Field> {
    let paths = records.directories.iter().flat_map(|(index, id)| index.protected_absences(id));
    let absent = paths
        .unique_by(|path| path.id())
        .sorted_by_key(ToString::to_string)
        .filter_map(|path| absent_field(listed, path));
    // A newer record may have outdated the one that named the path.
    absent.filter(|field| records.origin(field).protected).collect()
}

/// A field that stands for `path`, if nothing is listed there and the map or list that would hold it exists.
fn absent_field(listed: &[Field], path: &Path) -> Option<Field> {
    let is_within =
        |field: &Field, path: &Path| field.field_path.depth() >= path.0.len() && field.field_path.agrees_with(path);
    if listed.iter().any(|field| is_within(field, path)) {
        return None;
    }
    let (last, parent) = path.0.split_last()?;
    let parent = Path(parent.to_vec());
    let neighbour = listed.iter().find(|field| field.value.is_some() && is_within(field, &parent))?;
    let field_path = neighbour.field_path.up_to(parent.0.len()).step(last);
    Some(Field {
        missing_from_depth: Some(field_path.depth()),
        field_path,
        value: None,
        other_value: None,
        offset: None,
        position: 0,
        other_position: None,
    })
}
