//! Resolves the addresses that a user types against one unit.

use anyhow::Result;
use itertools::Itertools;

use super::provenance::{FieldProvenance, ResourceProvenance, UnitProvenance};
use crate::base::{RepoPath, problem};
use crate::git::Repo;
use crate::resource::{
    Field, FieldPath, Masking, ParsedFile, ResourceRef, Snapshot, address_of, names_field_or_line, names_resource,
    nearest,
};
use crate::tree::{Address, AddressReading, Path, Step};

/// A field or an absence that an address names, with its resource.
pub type AddressedField<'a> = (&'a ResourceProvenance, &'a FieldProvenance);

/// A place that an address could come to name: its resource, the part of the path that exists, and the missing steps.
pub type Vacancy<'a> = (&'a ResourceProvenance, &'a FieldPath, &'a [Step]);

/// The address with its file named from the unit. People name files from their own directory, or from the root.
pub fn local(repo: &Repo, dir: &RepoPath, address: &Address) -> Address {
    let text = address.to_string();
    let inside = |dir: &str| text.trim_start_matches("./").strip_prefix(dir)?.strip_prefix('/')?.parse().ok();
    inside(&repo.relative_path(dir)).or_else(|| inside(dir)).unwrap_or_else(|| address.clone())
}

/// The fields and the absences that an address names.
pub fn matches<'a>(provenance: &'a UnitProvenance, content: &Snapshot, address: &Address) -> Vec<AddressedField<'a>> {
    let mut found = Vec::new();
    for resource in &provenance.resources {
        let names = resource.resource_refs();
        if !address.readings.iter().any(|reading| names.iter().any(|name| names_resource(reading, name))) {
            continue;
        }
        let parsed = content.files.get(&resource.resource_ref.file).and_then(|file| file.parsed());
        for own in &resource.fields {
            let line = parsed.zip(own.field.offset).map(|(parsed, offset)| parsed.line_of(offset));
            if names_field_or_line(address, &names, &own.field.field_path, line, own.field.value.as_ref()) {
                found.push((resource, own));
            }
        }
    }
    found
}

/// The files that an address names whole and that have no fields, such as templates and binary files.
pub fn files_without_fields<'a>(
    provenance: &UnitProvenance,
    content: &'a Snapshot,
    address: &Address,
) -> Vec<&'a ParsedFile> {
    let is_named = |name: &ResourceRef| {
        let mut whole = address.readings.iter().filter(|reading| reading.path.0.is_empty() && reading.line.is_none());
        whole.any(|reading| names_resource(reading, name))
    };
    let files = content.files.values().map(|file| &**file).filter(|file| file.resources.is_empty());
    files.filter(|file| provenance.file_refs(&file.path).iter().any(is_named)).collect()
}

/// As [`matches`], but it is an error to name nothing, or to name several resources without a `*`.
pub fn require<'a>(
    provenance: &'a UnitProvenance,
    content: &Snapshot,
    address: &Address,
) -> Result<Vec<AddressedField<'a>>> {
    let found = matches(provenance, content, address);
    if found.is_empty() {
        return Err(problem(format!("no field matches `{address}`"), nearest_hint(provenance, address)));
    }
    let is_picked_by_name = |name: &&ResourceRef| {
        address.readings.iter().any(|reading| reading.name.is_some() && names_resource(reading, name))
    };
    let resources = found.iter().map(|(resource, _)| &resource.resource_ref).dedup();
    let named = resources.filter(is_picked_by_name).unique_by(|name| name.identity()).collect_vec();
    if named.len() > 1 && !address.is_glob() {
        let hint = format!("name one of {}, or use `*` for all", named.iter().take(5).join(", "));
        return Err(problem(format!("`{address}` fits {} resources", named.len()), hint));
    }
    Ok(found)
}

fn nearest_hint(provenance: &UnitProvenance, address: &Address) -> String {
    let mut places = Vec::new();
    for resource in &provenance.resources {
        places.extend(resource.fields.iter().map(|own| (&resource.resource_ref, &own.field.field_path)));
    }
    let near = nearest(address, places.into_iter()).join(", ");
    if near.is_empty() { "there is no configuration here".to_owned() } else { format!("the nearest are {near}") }
}

/// The places that an address which names nothing could come to name, at most one in each resource.
pub fn vacancies<'a>(provenance: &'a UnitProvenance, address: &'a Address) -> Vec<Vacancy<'a>> {
    let reached_by = |reading: &'a AddressReading| {
        provenance.resources.iter().filter(move |resource| names_resource(reading, &resource.resource_ref))
    };
    // In `a.yaml:Pod/web:spec`, the middle is a resource if there is one of that name, and not a key to be made.
    let is_by_name =
        address.readings.iter().any(|reading| reading.name.is_some() && reached_by(reading).next().is_some());
    let mut found = Vec::new();
    for reading in &address.readings {
        if reading.line.is_none() && !reading.path.0.is_empty() && (reading.name.is_some() || !is_by_name) {
            found.extend(reached_by(reading).filter_map(|resource| vacancy(resource, &reading.path)));
        }
    }
    found.into_iter().unique_by(|(resource, ..)| &resource.resource_ref).collect()
}

/// There is none if the first missing step looks like a typing error, or would go on below a scalar. A path with a
/// `**` does not say where its last steps belong, and has none either.
fn vacancy<'a>(resource: &'a ResourceProvenance, path: &'a Path) -> Option<Vacancy<'a>> {
    if path.has_any_depth() {
        return None;
    }
    let present = resource.fields.iter().map(|own| &own.field).filter(|field| field.value.is_some());
    let shared_start = |field: &'a Field| field.field_path.ancestors().find(|start| start.agrees_with(path));
    let existing = present.clone().filter_map(shared_start).max_by_key(|start| start.depth())?;
    let missing = path.0.get(existing.depth()..)?;
    let first_missing = missing.first()?;
    for field in present.filter(|field| shared_start(field).is_some_and(|start| start.id() == existing.id())) {
        let is_in_the_way = if field.field_path.depth() > existing.depth() {
            field
                .field_path
                .up_to(existing.depth() + 1)
                .last()
                .is_some_and(|sibling| is_misspelling(first_missing, sibling))
        } else {
            field.value.as_ref().is_some_and(|value| value.text().is_some())
        };
        if is_in_the_way {
            return None;
        }
    }
    Some((resource, existing, missing))
}

fn is_misspelling(typed: &Step, existing: &Step) -> bool {
    let [typed, existing] = [typed, existing].map(|step| Path(vec![step.clone()]).to_string().to_lowercase());
    strsim::osa_distance(&existing, &typed) <= (typed.len() / 4).min(2)
}

/// Lines move, so an address by line is replaced by those of the fields on that line. Any other stays as it is.
pub fn by_field(provenance: &UnitProvenance, content: &Snapshot, address: Address) -> Vec<Address> {
    let mut on_line = Vec::new();
    if address.readings.iter().any(|reading| reading.line.is_some()) {
        for (resource, own) in matches(provenance, content, &address) {
            on_line.extend(
                address_of(&resource.resource_ref, &own.field.field_path.current_storage_path())
                    .parse::<Address>()
                    .ok(),
            );
        }
    }
    if on_line.is_empty() { vec![address] } else { on_line }
}

/// The address as it may be stored or put into a commit message: with a digest for each secret that a selector quotes.
pub fn without_secrets(provenance: &UnitProvenance, address: &Address) -> Address {
    for reading in &address.readings {
        for resource in provenance.resources.iter().filter(|resource| names_resource(reading, &resource.resource_ref)) {
            let masked = masked_pattern(resource, &reading.path);
            if masked != reading.path
                && let Some(masked_address) = address.with_path_respelled(&reading.path, &masked)
            {
                return masked_address;
            }
        }
    }
    address.clone()
}

/// A typed path with a digest for each selector's text that is secret in the resource.
fn masked_pattern(resource: &ResourceProvenance, pattern: &Path) -> Path {
    let fields = || resource.fields.iter().map(|own| &own.field.field_path);
    let stored = |place: &FieldPath, spelled: &Path| Masking::Full.stored_path(&resource.resource_ref, place, spelled);
    if !pattern.has_any_depth() {
        let on_the_way = fields().flat_map(FieldPath::ancestors).filter(|place| place.agrees_with(pattern));
        return on_the_way
            .max_by_key(|place| place.depth())
            .map_or_else(|| pattern.clone(), |place| stored(place, pattern));
    }
    // After a `**`, a step's position does not tell its depth. So each selector is masked at the items that it names.
    let mut masked = pattern.clone();
    for (position, step) in pattern.0.iter().enumerate().filter(|(_, step)| matches!(step, Step::Select(_))) {
        let up_to_step = Path(pattern.0[..=position].to_vec());
        let mut spellings = fields().filter_map(|field| field.place_named_by(&up_to_step)).filter_map(|item| {
            let spelled = Path([item.parent()?.path().0, vec![step.clone()]].concat());
            stored(item, &spelled).0.pop()
        });
        if let Some(with_digest) = spellings.find(|spelling| spelling != step) {
            masked.0[position] = with_digest;
        }
    }
    masked
}

/// The addresses as a commit's subject names them: one in full, and several by their number.
pub fn list(provenance: &UnitProvenance, addresses: &[Address]) -> String {
    match addresses {
        [one] => without_secrets(provenance, one).to_string(),
        many => format!("{} addresses", many.len()),
    }
}
