//! Follows through a rename by hand an object that has become too unlike the base's to be matched with it by content.
//!
//! While its name still ties it to the base, each merge records a sample of it. Once that name is gone, the resource is
//! the one that has most of the sample.

use itertools::Itertools;

use super::model::UnitProvenance;
use super::record_index::RecordIndex;
use crate::resource::{ContentDigests, KnownRenames, Pairing, Snapshot, samples_of, survives_rename};
use crate::unit::base::Base;
use crate::unit::record::Record;

/// Fewer fields than this may be shared by chance.
const LEAST_SAMPLE_SIZE: usize = 3;

/// Gives `record` a sample of each such resource. `provenance` is that of `content`.
pub fn record_samples(content: &Snapshot, provenance: &UnitProvenance, record: &mut Record) {
    let is_unlike = provenance.resources.iter().map(|resource| match (&resource.base_value, &resource.value) {
        (Some(base), Some(ours)) if resource.resource_ref.name.is_some() => {
            base != ours && !survives_rename(base, ours)
        }
        _ => false,
    });
    let unlike = is_unlike.positions(|is_unlike| is_unlike).collect_vec();
    if unlike.is_empty() {
        return;
    }
    let digests = content.resources().map(|(_, resource)| ContentDigests::of_resource(resource)).collect_vec();
    let samples = samples_of(digests.iter());
    for position in unlike.into_iter().filter(|&position| samples[position].len() >= LEAST_SAMPLE_SIZE) {
        let resource = &provenance.resources[position];
        record.log(&resource.resource_ref.to_string(), &resource.lineage.id).sample = Some(samples[position].join(" "));
    }
}

/// Links each free resource of the base to the one free resource of the content that has most of its sample, and adds
/// their names to `renames`.
pub fn link_by_samples(
    pairing: &mut Pairing,
    content: &Snapshot,
    base: &Base,
    index: &RecordIndex,
    renames: &mut KnownRenames,
) {
    let with_sample = |position: usize| Some((position, index.sample(&base.lineages.get(position)?.id)?));
    let lost = pairing.free_old().into_iter().filter_map(with_sample).collect_vec();
    if lost.is_empty() {
        return;
    }
    let [in_base, ours] =
        [&base.snapshot, content].map(|snapshot| snapshot.resources().map(|(_, resource)| resource).collect_vec());
    let free = pairing.free_new().into_iter().map(|at| (at, ContentDigests::of_resource(ours[at]))).collect_vec();
    for (old, sample) in lost {
        let sample = sample.split_whitespace().collect_vec();
        if let Ok((new, _)) = free.iter().filter(|(_, digests)| digests.has_most_of(&sample)).exactly_one()
            && pairing.old_of[*new].is_none()
        {
            pairing.link(old, *new);
            renames.add(ours[*new].resource_ref.to_string(), in_base[old].resource_ref.to_string());
        }
    }
}
