//! Follows a withheld change to a resource or a file that the base lacks, such as one that upstream has deleted.
//!
//! Only the base gives a resource an id that outlasts a move or a rename. So the change keeps a sample of what tells its
//! resource from our other ones, and goes to whichever has most of that once the resource's old id is gone.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::change::WithheldChange;
use crate::base::{ResourceId, short_hash};
use crate::merge::Subject;
use crate::resource::{FieldPath, ParsedFile, Resource, Schema, fields};
use crate::unit::load::Unit;

/// How many fields or lines a sample has at most.
const SAMPLE_SIZE: usize = 16;
/// The share of a sample that a resource with another name must have, in percent.
const LEAST_LIKENESS: usize = 60;
/// These fields name a resource, and say nothing of its content.
const NAMING_FIELDS: [&str; 4] = ["apiVersion", "kind", "metadata.name", "metadata.namespace"];

/// A resource, or a file without resources, that the content has and the base lacks.
struct OwnResource {
    name: String,
    /// It is empty for a file.
    id: ResourceId,
    /// The digests of its fields, or of its lines.
    digests: FxHashSet<String>,
}

impl OwnResource {
    fn of_resource(resource: &Resource) -> OwnResource {
        let kind = resource.resource_ref.name.as_ref().map_or("", |name| &*name.kind);
        let mut digests = FxHashSet::default();
        for field in fields(Some((&resource.value, None)), None, FieldPath::root(Schema::default())) {
            let path = field.field_path.storage_path().to_string();
            if let Some(value) = field.value.filter(|_| !NAMING_FIELDS.contains(&&*path)) {
                digests.insert(digest(&[kind.as_bytes(), path.as_bytes(), value.fingerprint().as_bytes()]));
            }
        }
        OwnResource { name: resource.resource_ref.to_string(), id: resource.resource_ref.fresh_id(), digests }
    }

    fn of_file(file: &ParsedFile) -> OwnResource {
        let lines = file.blob.bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let digests = lines.filter(|line| !line.is_empty()).map(|line| digest(&[line])).collect();
        OwnResource { name: file.path.to_string(), id: ResourceId::default(), digests }
    }

    fn is_subject_of(&self, withheld: &WithheldChange) -> bool {
        self.id == withheld.id && (!self.id.is_empty() || self.name == withheld.resource)
    }
}

fn digest(parts: &[&[u8]]) -> String {
    short_hash(parts)[..8].to_owned()
}

fn own_resources(unit: &Unit) -> Vec<OwnResource> {
    let base = unit.base_snapshot();
    let resources = unit.content.resources().zip(unit.content.match_from(&base).old_of);
    let resources = resources.filter(|(_, in_base)| in_base.is_none()).map(|((_, resource), _)| resource);
    let files = unit.content.files.values().filter(|file| file.resources.is_empty());
    let files = files.filter(|file| !base.files.contains_key(&file.path));
    resources.map(OwnResource::of_resource).chain(files.map(|file| OwnResource::of_file(file))).collect()
}

/// The changes that no resource of the base identifies.
fn outside_base<'a>(changes: &'a mut [WithheldChange], unit: &Unit) -> Vec<&'a mut WithheldChange> {
    let in_base: FxHashSet<_> = unit.base.iter().flat_map(|base| &base.lineages).map(|lineage| &lineage.id).collect();
    let is_outside = |withheld: &WithheldChange| {
        if withheld.id.is_empty() {
            withheld.entry.subject == Subject::File && withheld.is_deletion()
        } else {
            !in_base.contains(&withheld.id)
        }
    };
    changes.iter_mut().filter(|withheld| is_outside(withheld)).collect()
}

/// Gives each change to one of `unit`'s own resources a sample of it: its name and some digests, but none that another
/// has too. So the change never passes to a resource that was there beside it.
pub fn take_samples(changes: &mut [WithheldChange], unit: &Unit) {
    let outside = outside_base(changes, unit);
    if outside.is_empty() {
        return;
    }
    let all = own_resources(unit);
    let digest_counts = all.iter().flat_map(|own| &own.digests).counts();
    let name_counts = all.iter().map(|own| &own.name).counts();
    for withheld in outside {
        let Some(own) = all.iter().find(|own| own.is_subject_of(withheld)) else { continue };
        let name = (name_counts[&own.name] == 1).then(|| digest(&[own.name.as_bytes()]));
        let telling = own.digests.iter().filter(|digest| digest_counts[digest] == 1).sorted().take(SAMPLE_SIZE);
        withheld.entry.sample = Some(name.iter().chain(telling).join(" "));
    }
}

/// Gives each change whose resource was moved or renamed by hand the name and the id that it has in `unit`.
pub fn follow_moves(changes: &mut [WithheldChange], unit: &Unit) {
    let mut lost = outside_base(changes, unit);
    if lost.is_empty() {
        return;
    }
    let ids: FxHashSet<_> = unit.content.resources().map(|(_, resource)| resource.resource_ref.fresh_id()).collect();
    lost.retain(|withheld| !ids.contains(&withheld.id) && !unit.content.files.contains_key(&*withheld.resource));
    if lost.is_empty() {
        return;
    }
    let all = own_resources(unit);
    for withheld in lost {
        if let Some(own) = successor(withheld, &all) {
            (withheld.resource, withheld.id) = (own.name.clone(), own.id.clone());
        }
    }
}

/// The one resource that has the name in the change's sample, or else the one that has most of its digests.
fn successor<'a>(withheld: &WithheldChange, all: &'a [OwnResource]) -> Option<&'a OwnResource> {
    let name = digest(&[withheld.resource.as_bytes()]);
    let mut sample: FxHashSet<&str> = withheld.entry.sample.as_ref().unwrap_or(&name).split_whitespace().collect();
    if sample.remove(&*name)
        && let Ok(own) = all.iter().filter(|own| own.name == withheld.resource).exactly_one()
    {
        return Some(own);
    }
    let shared = |own: &OwnResource| sample.iter().filter(|digest| own.digests.contains(**digest)).count();
    let alike = all.iter().filter(|own| !sample.is_empty() && shared(own) * 100 >= sample.len() * LEAST_LIKENESS);
    alike.exactly_one().ok()
}
