//! Sets each resource of a unit's new content beside its old version.

use std::collections::BTreeMap;

use crate::base::UnitPath;
use crate::merge::moved_files;
use crate::resource::{Field, FieldPath, Masking, Resource, ResourceRef, Snapshot, fields};
use crate::tree::Path;
use crate::unit::provenance::{FieldProvenance, ResourceProvenance, UnitProvenance};

/// What flag the values that a mutation writes get.
#[derive(Clone, Copy, PartialEq)]
pub enum FlagIntent {
    /// They come from elsewhere, and are eligible.
    FromUpstream,
    /// They replace our edits on request, and are eligible.
    TakenOnRequest,
    /// They are hand edits.
    HandEdit,
    /// A function, a trigger or a link chose them, so they are protected whatever they equal.
    Computed,
    /// They keep the flag that their path had.
    Preserve,
}

/// One resource before and after a mutation.
pub struct ResourceStep<'a> {
    /// It is `None` if the resource is new.
    pub before: Option<&'a ResourceProvenance>,
    /// Its new name. It is `None` if the resource is gone.
    pub resource_ref: Option<ResourceRef>,
    /// The new fields in the order written, then those removed. The other value of each is its old one.
    pub fields: Vec<Field>,
}

/// The way from one state of a unit's content to the next.
pub struct Transition<'a> {
    pub(super) before: &'a UnitProvenance,
    /// One for each resource of the new content in order, then one for each that is gone.
    pub(super) steps: Vec<ResourceStep<'a>>,
    /// The new path for each path that a pin may name and at which there is no file any more.
    pub(super) moved_files: BTreeMap<UnitPath, UnitPath>,
}

impl<'a> Transition<'a> {
    /// `before` is the provenance of `old`.
    pub fn new(before: &'a UnitProvenance, old: &Snapshot, new: &Snapshot) -> Transition<'a> {
        let pairing = new.match_from(old);
        let mut steps = Vec::new();
        for ((_, resource), old_position) in new.resources().zip(&pairing.old_of) {
            steps.push(ResourceStep::new(before, *old_position, Some(resource)));
        }
        for old_position in pairing.free_old() {
            steps.push(ResourceStep::new(before, Some(old_position), None));
        }
        let mut moved_files = if before.pins.is_empty() { BTreeMap::new() } else { moved_files(old, new) };
        for (in_base, ours) in before.moved_files.iter().filter(|(in_base, _)| !new.files.contains_key(*in_base)) {
            let newest = moved_files.get(ours).unwrap_or(ours).clone();
            moved_files.insert(in_base.clone(), newest);
        }
        Transition { before, steps, moved_files }
    }
}

impl<'a> ResourceStep<'a> {
    fn new(provenance: &'a UnitProvenance, old_position: Option<usize>, new: Option<&Resource>) -> Self {
        let before = old_position.and_then(|position| provenance.resources.get(position));
        let resource_ref = new.map(|new| new.resource_ref.clone());
        let any_ref = resource_ref.as_ref().or(before.map(|before| &before.resource_ref));
        let root = FieldPath::root(provenance.catalog.schema(any_ref.and_then(|own| own.name.as_ref())));
        let fields = fields(new.map(|new| (&new.value, None)), before.and_then(|before| before.value.as_ref()), root);
        ResourceStep { before, resource_ref, fields }
    }

    /// The provenance that one of its fields had before the mutation.
    pub fn previous(&self, field: &Field) -> Option<&'a FieldProvenance> {
        self.before?.fields.get(field.other_position?)
    }
}

/// Whether a place is at `path` or below it.
pub fn is_within(place: &FieldPath, path: &Path) -> bool {
    place.depth() >= path.0.len() && place.agrees_with(path)
}

/// The highest place above a field that one of its two versions lacks. If both have the field, it is the field itself.
pub fn added_or_removed_root(field: &Field) -> &FieldPath {
    field.field_path.up_to(field.missing_from_depth.unwrap_or(usize::MAX))
}

/// A path of the old version of `fields`, with each list item under the name that it has in the new one.
/// Of those names, a secret one is given as its digest.
pub fn with_new_item_names(resource: &ResourceRef, fields: &[Field], path: &Path) -> Path {
    for length in (1..=path.0.len()).rev() {
        let start = Path(path.0[..length].to_vec());
        let mut inside = fields.iter().filter(|field| field.value.is_some() && is_within(&field.field_path, &start));
        if inside.clone().any(|field| field.field_path.agrees_now_with(&start)) {
            break;
        }
        if let Some(field) = inside.next() {
            let new_start = field.field_path.up_to(length).current_storage_path();
            let renamed = Path([&new_start.0, &path.0[length..]].concat());
            return Masking::Full.stored_path(resource, field.field_path.up_to(length), &renamed);
        }
    }
    path.clone()
}
