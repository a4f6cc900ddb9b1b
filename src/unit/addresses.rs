//! Resolves the addresses that a user types against one unit.

use anyhow::Result;
use itertools::Itertools;

use super::{FieldProvenance, ResourceProvenance, UnitProvenance};
use crate::base::{RepoPath, problem};
use crate::git::Repo;
use crate::resource::{Field, FieldPath, Snapshot, address_of, nearest, reaches, selects};
use crate::tree::{Address, AddressReading, Path, Step};

/// A unit names its files from its own directory, and people name them from theirs or from the root.
pub fn local(repo: &Repo, dir: &RepoPath, address: &Address) -> Address {
    let text = address.to_string();
    let inside = |dir: &str| text.trim_start_matches("./").strip_prefix(dir)?.strip_prefix('/')?.parse().ok();
    inside(&repo.typed(dir)).or_else(|| inside(dir)).unwrap_or_else(|| address.clone())
}

/// The fields that an address names, and the absences.
pub fn matches<'a>(
    provenance: &'a UnitProvenance,
    content: &Snapshot,
    address: &Address,
) -> Vec<(&'a ResourceProvenance, &'a FieldProvenance)> {
    let mut found = Vec::new();
    for resource_provenance in &provenance.resources {
        let (resource_refs, source) = (
            resource_provenance.resource_refs(),
            content.files.get(&resource_provenance.resource_ref.file).and_then(|file| file.parsed()),
        );
        let is_named = |FieldProvenance { field, .. }: &&FieldProvenance| {
            let line = source.zip(field.offset).map(|(source, offset)| source.line_of(offset));
            selects(address, &resource_refs, &field.field_path, line, field.value.as_ref())
        };
        found.extend(
            resource_provenance
                .fields
                .iter()
                .filter(is_named)
                .map(|field_provenance| (resource_provenance, field_provenance)),
        );
    }
    found
}

/// As [`matches`], but it is an error to name nothing, or to name several resources without a `*`.
pub fn require<'a>(
    provenance: &'a UnitProvenance,
    content: &Snapshot,
    address: &Address,
) -> Result<Vec<(&'a ResourceProvenance, &'a FieldProvenance)>> {
    let found = matches(provenance, content, address);
    if found.is_empty() {
        let places = provenance.resources.iter().flat_map(|resource_provenance| {
            resource_provenance.fields.iter().map(|it| (&resource_provenance.resource_ref, &it.field.field_path))
        });
        let hint = match nearest(address, places).join(", ") {
            near if near.is_empty() => "there is no configuration here".to_owned(),
            near => format!("the nearest are {near}"),
        };
        return Err(problem(format!("no field matches `{address}`"), hint));
    }
    let resource_refs = found.iter().map(|(resource_provenance, _)| &resource_provenance.resource_ref).dedup();
    let is_by_name =
        |resource_ref: &&_| address.readings.iter().any(|it| it.name.is_some() && reaches(it, resource_ref));
    let named = resource_refs.filter(is_by_name).unique_by(|resource_ref| resource_ref.identity()).collect_vec();
    if named.len() > 1 && !address.is_glob() {
        let hint = format!("name one of {}, or use `*` for all", named.iter().take(5).join(", "));
        return Err(problem(format!("`{address}` fits {} resources", named.len()), hint));
    }
    Ok(found)
}

/// Where an address that names nothing could come to: each resource, the part of the path that it has, and the rest.
/// A first missing step that looks like a slip of the finger, or that would go on below a scalar, gives none.
pub fn vacancies<'a>(
    provenance: &'a UnitProvenance,
    address: &'a Address,
) -> Vec<(&'a ResourceProvenance, &'a FieldPath, &'a [Step])> {
    // In `a.yaml:Pod/web:spec`, the middle is a resource if there is one of that name, and no key to be made.
    let names_one = |it: &AddressReading| {
        it.name.is_some()
            && provenance.resources.iter().any(|resource_provenance| reaches(it, &resource_provenance.resource_ref))
    };
    let is_by_name = address.readings.iter().any(names_one);
    let readings = address.readings.iter().filter(|it| it.line.is_none() && !it.path.0.is_empty());
    let readings = readings.filter(|it| !is_by_name || it.name.is_some());
    let vacancy = |(reading, resource_provenance): (&'a AddressReading, &'a ResourceProvenance)| {
        let present = resource_provenance.fields.iter().map(|it| &it.field).filter(|it| it.value.is_some());
        let shared = |field: &'a Field| field.field_path.ancestors().find(|it| it.follows(&reading.path));
        let known = present.clone().filter_map(shared).max_by_key(|it| it.depth())?;
        let rest = reading.path.0.get(known.depth()..)?;
        let spell = |step: &Step| Path(vec![step.clone()]).to_string().to_lowercase();
        let missing = spell(rest.first()?);
        let is_near = |field: &Field| match field
            .field_path
            .up_to(known.depth() + 1)
            .last()
            .filter(|_| field.field_path.depth() > known.depth())
        {
            Some(sibling) => strsim::osa_distance(&spell(sibling), &missing) <= (missing.len() / 4).min(2),
            None => field.value.as_ref().is_some_and(|it| it.text().is_some()),
        };
        let mut beside = present.filter(|field| shared(field).is_some_and(|it| it.id() == known.id()));
        (!beside.any(is_near)).then_some((resource_provenance, known, rest))
    };
    let all = readings
        .cartesian_product(&provenance.resources)
        .filter(|(it, resource_provenance)| reaches(it, &resource_provenance.resource_ref))
        .filter_map(vacancy);
    all.unique_by(|(resource_provenance, ..)| &resource_provenance.resource_ref).collect()
}

/// Lines move, so an address by line is replaced by those of the fields on that line.
pub fn by_field(provenance: &UnitProvenance, content: &Snapshot, address: Address) -> Vec<Address> {
    let on_line = address.readings.iter().any(|it| it.line.is_some()).then(|| matches(provenance, content, &address));
    let spell = |(resource_provenance, field_provenance): (&ResourceProvenance, &FieldProvenance)| {
        address_of(&resource_provenance.resource_ref, &field_provenance.field.field_path.current()).parse().ok()
    };
    let fields = on_line.into_iter().flatten().filter_map(spell).collect_vec();
    if fields.is_empty() { vec![address] } else { fields }
}

/// For a commit's subject.
pub fn list(addresses: &[Address]) -> String {
    match addresses {
        [one] => one.to_string(),
        many => format!("{} addresses", many.len()),
    }
}
