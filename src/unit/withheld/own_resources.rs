//! Follows a withheld change to a resource or a file that the base lacks, such as one that upstream has deleted.
//!
//! Only the base gives a resource an id that outlasts a move or a rename. So the change keeps a sample of what tells its
//! resource from our other ones, and goes to whichever has most of that once the resource's old id is gone.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::change::WithheldChange;
use crate::base::ResourceId;
use crate::merge::Subject;
use crate::resource::{ContentDigests, ParsedFile, Resource, sample_digest, samples_of};
use crate::unit::load::Unit;

/// A resource, or a file without resources, that the content has and the base lacks.
struct OwnResource {
    name: String,
    /// It is empty for a file.
    id: ResourceId,
    digests: ContentDigests,
}

impl OwnResource {
    fn of_resource(resource: &Resource) -> OwnResource {
        let digests = ContentDigests::of_resource(resource);
        OwnResource { name: resource.resource_ref.to_string(), id: resource.resource_ref.fresh_id(), digests }
    }

    fn of_file(file: &ParsedFile) -> OwnResource {
        let digests = ContentDigests::of_lines(file);
        OwnResource { name: file.path.to_string(), id: ResourceId::default(), digests }
    }

    fn is_subject_of(&self, withheld: &WithheldChange) -> bool {
        self.id == withheld.id && (!self.id.is_empty() || self.name == withheld.resource)
    }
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
    let samples = samples_of(all.iter().map(|own| &own.digests));
    let name_counts = all.iter().map(|own| &own.name).counts();
    for withheld in outside {
        let Some((own, sample)) = all.iter().zip(&samples).find(|(own, _)| own.is_subject_of(withheld)) else {
            continue;
        };
        let name = (name_counts[&own.name] == 1).then(|| sample_digest(&[own.name.as_bytes()]));
        withheld.entry.sample = Some(name.as_deref().iter().chain(sample).join(" "));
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
    let name = sample_digest(&[withheld.resource.as_bytes()]);
    let mut sample: FxHashSet<&str> = withheld.entry.sample.as_ref().unwrap_or(&name).split_whitespace().collect();
    if sample.remove(&*name)
        && let Ok(own) = all.iter().filter(|own| own.name == withheld.resource).exactly_one()
    {
        return Some(own);
    }
    let sample = Vec::from_iter(sample);
    let alike = all.iter().filter(|own| own.digests.has_most_of(&sample));
    alike.exactly_one().ok()
}
