//! Resolves addresses against resources and fields.

use super::{FieldPath, ResourceRef};
use crate::tree::{Address, AddressReading, NameGlob, NamePattern, Value};

/// How an address relates to a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AddressMatch {
    Misses,
    /// It names something below the place.
    Below,
    /// It names the place, or something that holds it.
    Covers,
}

/// Whether a reading picks a resource. Files may be named from any directory above them.
pub fn reaches(reading: &AddressReading, resource_ref: &ResourceRef) -> bool {
    let named = |pattern: &NamePattern| {
        resource_ref.name.as_ref().is_some_and(|name| {
            pattern.name.matches(&name.name)
                && pattern.kind.matches(&name.kind.to_lowercase())
                && pattern.group.as_ref().is_none_or(|group| group.matches(name.group()))
                && pattern.namespace.as_ref().is_none_or(|it| it.matches(name.namespace.as_deref().unwrap_or("")))
        })
    };
    reading.name.as_ref().is_none_or(named)
        && reading.file.as_ref().is_none_or(|file| names_file(file, &resource_ref.file))
        && reading.ordinal.is_none_or(|ordinal| resource_ref.name.is_none() && resource_ref.ordinal == ordinal)
}

/// `./name` names the file or directory at exactly that path; without `./`, any tail of a path will do.
fn names_file(word: &NameGlob, file: &str) -> bool {
    let (word, anchored) = match word.text().strip_prefix("./") {
        Some(rest) => (NameGlob::pattern(rest.trim_end_matches('/')), true),
        None => (NameGlob::pattern(word.text().trim_end_matches('/')), false),
    };
    let slashes = || file.match_indices('/').map(|(at, _)| at);
    let mut starts = std::iter::once(0).chain(slashes().map(|at| at + 1).filter(|_| !anchored));
    starts.any(|start| {
        slashes().chain([file.len()]).filter(|&end| end > start).any(|end| word.matches(&file[start..end]))
    })
}

/// `resource_refs` are the names that the resource has or had. Readings by line are for the caller, who has the text.
pub fn reach<'a>(
    address: &Address,
    resource_refs: impl IntoIterator<Item = &'a ResourceRef> + Clone,
    field_path: &FieldPath,
) -> AddressMatch {
    let reach = |reading: &AddressReading| match reading.path.0.len() <= field_path.depth() {
        _ if reading.line.is_some() || !field_path.follows(&reading.path) => AddressMatch::Misses,
        _ if !resource_refs.clone().into_iter().any(|resource_ref| reaches(reading, resource_ref)) => {
            AddressMatch::Misses
        }
        true => AddressMatch::Covers,
        false => AddressMatch::Below,
    };
    address.readings.iter().map(reach).max().unwrap_or(AddressMatch::Misses)
}

/// Whether an address names a field, by its path or by a line that its value takes up. The first label is today's.
pub fn selects(
    address: &Address,
    resource_refs: &[ResourceRef],
    field_path: &FieldPath,
    line: Option<usize>,
    value: Option<&Value>,
) -> bool {
    let on_line = |reading: &AddressReading| {
        let below_header =
            || value.and_then(Value::text).filter(|text| text.contains('\n')).map_or(0, |text| text.lines().count());
        reading.line.zip(line).is_some_and(|(asked, own)| own <= asked && asked <= own + below_header())
            && resource_refs.first().is_some_and(|it| reaches(reading, it))
    };
    reach(address, resource_refs, field_path) == AddressMatch::Covers || address.readings.iter().any(on_line)
}

/// The few addresses among these places that are most like one that matched nothing.
pub fn nearest<'a>(address: &Address, places: impl Iterator<Item = (&'a ResourceRef, &'a FieldPath)>) -> Vec<String> {
    let places: Vec<_> = places.collect();
    let wanted = |resource_ref: &ResourceRef| {
        address
            .readings
            .iter()
            .filter(|it| !it.path.0.is_empty() && it.line.is_none() && reaches(it, resource_ref))
            .min_by_key(|it| it.path.0.len())
    };
    let mut scored: Vec<(f64, String)> = Vec::new();
    let mut seen = rustc_hash::FxHashSet::default();
    for (resource_ref, field_path) in &places {
        let Some(reading) = wanted(resource_ref) else { continue };
        let asked = reading.path.to_string();
        for candidate in [field_path.up_to(reading.path.0.len()), field_path] {
            if seen.insert((*resource_ref, candidate.id())) {
                let path = candidate.path().to_string();
                let same_end = reading.path.0.last() == candidate.last();
                scored.push((
                    strsim::sorensen_dice(&asked, &path) + if same_end { 0.3 } else { 0.0 },
                    format!("{resource_ref}:{path}"),
                ));
            }
        }
    }
    if scored.is_empty() {
        let asked = address.to_string().to_lowercase();
        for (resource_ref, _) in
            places.iter().filter(|(resource_ref, _)| seen.insert((*resource_ref, Default::default())))
        {
            let short = resource_ref
                .name
                .as_ref()
                .map_or(resource_ref.to_string(), |name| format!("{}/{}", name.kind, name.name));
            scored.push((strsim::sorensen_dice(&asked, &short.to_lowercase()), resource_ref.to_string()));
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    itertools::Itertools::unique(scored.into_iter().map(|(_, text)| text)).take(3).collect()
}
