//! Sets each resource of a unit's new content beside its old version.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use crate::base::UnitPath;
use crate::merge::moved_files;
use crate::resource::{
    EqualPart, Field, FieldPath, Masking, Resource, ResourceRef, Snapshot, differing_fields, fields,
};
use crate::tree::{Path, Step, Value};
use crate::unit::provenance::{ResourceProvenance, UnitProvenance, ValueOrigin, has_any_in};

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
    /// The new fields in the order written, then those removed. The other value of each is its old one. A field that
    /// has not changed is left out if `before` leaves it out too.
    pub fields: Vec<Field>,
    /// The origin that such a field had.
    pub inherited: &'a ValueOrigin,
    pub item_renames: ItemRenames,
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

    /// For each resource of the new content, the positions of the fields that [`Transition::account`] must be told of.
    pub fn positions(&self) -> Vec<Vec<u32>> {
        self.steps.iter().map(|step| step.present_fields().iter().map(|field| field.position).collect()).collect()
    }
}

impl<'a> ResourceStep<'a> {
    fn new(provenance: &'a UnitProvenance, old_position: Option<usize>, new: Option<&Resource>) -> Self {
        let before = old_position.and_then(|position| provenance.resources.get(position));
        let resource_ref = new.map(|new| new.resource_ref.clone());
        let any_ref = resource_ref.as_ref().or(before.map(|before| &before.resource_ref));
        let root = FieldPath::root(provenance.catalog.schema(any_ref.and_then(|own| own.name.as_ref())));
        let (value, old_value) = (new.map(|new| &new.value), before.and_then(|before| before.value.as_ref()));
        let listed_before = before.map_or(&[][..], ResourceProvenance::present_fields);
        let old_positions: Vec<u32> = listed_before.iter().map(|old| old.field.position).collect();
        let is_wanted = |part: &EqualPart| has_any_in(&old_positions, &part.other_positions);
        let fields = differing_fields(value, old_value, root.clone(), &is_wanted);
        let item_renames = ItemRenames::between(old_value, value, root);
        ResourceStep { before, resource_ref, fields, inherited: provenance.inherited(), item_renames }
    }

    fn present_fields(&self) -> &[Field] {
        &self.fields[..self.fields.partition_point(|field| field.value.is_some())]
    }

    /// The new field at a position, unless it is left out.
    pub fn field_at(&self, position: u32) -> Option<&Field> {
        let present = self.present_fields();
        present.get(present.binary_search_by_key(&position, |field| field.position).ok()?)
    }

    /// The origin that one of its fields had before the mutation. It is `None` if the field is new.
    pub fn previous(&self, field: &Field) -> Option<&'a ValueOrigin> {
        let listed = self.before?.present_fields();
        match listed.binary_search_by_key(&field.other_position?, |old| old.field.position) {
            Ok(found) => Some(&listed[found].origin),
            Err(_) => Some(self.inherited),
        }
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

/// Tells what the list items of one version of a resource are called in the next.
pub struct ItemRenames {
    old: Option<Value>,
    new: Option<Value>,
    root: FieldPath,
    /// All fields of the two versions, which are listed when a path first leads through an item.
    fields: OnceLock<Vec<Field>>,
}

impl ItemRenames {
    /// `root` is the path of the whole resource.
    pub fn between(old: Option<&Value>, new: Option<&Value>, root: FieldPath) -> ItemRenames {
        ItemRenames { old: old.cloned(), new: new.cloned(), root, fields: OnceLock::new() }
    }

    /// A path of the old version, with each list item under the name that it has in the new one.
    /// Of those names, a secret one is given as its digest.
    pub fn apply(&self, resource: &ResourceRef, path: &Path) -> Path {
        if path.0.iter().all(|step| matches!(step, Step::Key(_))) {
            return path.clone();
        }
        let list = || fields(self.new.as_ref().map(|new| (new, None)), self.old.as_ref(), self.root.clone());
        let fields = self.fields.get_or_init(list);
        for length in (1..=path.0.len()).rev() {
            let start = Path(path.0[..length].to_vec());
            let mut inside =
                fields.iter().filter(|field| field.value.is_some() && is_within(&field.field_path, &start));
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
}
