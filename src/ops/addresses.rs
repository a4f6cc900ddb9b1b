//! Resolves the addresses that a user types against one unit.

use anyhow::Result;
use itertools::Itertools;

use crate::git::Repo;
use crate::problem::problem;
use crate::resource::{Field, Snapshot, Trail, address_of, nearest, reaches, selects};
use crate::tree::{Address, Path, Reading, Step};
use crate::unit::{Flagged, Held, Standing};

/// A unit names its files from its own directory, and people name them from theirs or from the root.
pub fn local(repo: &Repo, dir: &str, address: &Address) -> Address {
    let text = address.to_string();
    let inside = |dir: &str| text.trim_start_matches("./").strip_prefix(dir)?.strip_prefix('/')?.parse().ok();
    inside(&repo.typed(dir)).or_else(|| inside(dir)).unwrap_or_else(|| address.clone())
}

/// The fields that an address names, and the absences.
pub fn matches<'a>(standing: &'a Standing, content: &Snapshot, address: &Address) -> Vec<(&'a Held, &'a Flagged)> {
    let mut found = Vec::new();
    for held in &standing.resources {
        let (labels, source) = (held.labels(), content.files.get(&held.label.file).and_then(|file| file.source()));
        let is_named = |Flagged { field, .. }: &&Flagged| {
            let line = source.zip(field.offset).map(|(source, offset)| source.line_of(offset));
            selects(address, &labels, &field.trail, line, field.value.as_ref())
        };
        found.extend(held.fields.iter().filter(is_named).map(|flagged| (held, flagged)));
    }
    found
}

/// As [`matches`], but it is an error to name nothing, or to name several resources without a `*`.
pub fn require<'a>(
    standing: &'a Standing,
    content: &Snapshot,
    address: &Address,
) -> Result<Vec<(&'a Held, &'a Flagged)>> {
    let found = matches(standing, content, address);
    if found.is_empty() {
        let places =
            standing.resources.iter().flat_map(|held| held.fields.iter().map(|it| (&held.label, &it.field.trail)));
        let hint = match nearest(address, places).join(", ") {
            near if near.is_empty() => "there is no configuration here".to_owned(),
            near => format!("the nearest are {near}"),
        };
        return Err(problem(format!("no field matches `{address}`"), hint));
    }
    let labels = found.iter().map(|(held, _)| &held.label).dedup();
    let is_by_name = |label: &&_| address.readings.iter().any(|it| it.name.is_some() && reaches(it, label));
    let named = labels.filter(is_by_name).unique_by(|label| label.identity()).collect_vec();
    if named.len() > 1 && !address.is_glob() {
        let hint = format!("name one of {}, or use `*` for all", named.iter().take(5).join(", "));
        return Err(problem(format!("`{address}` fits {} resources", named.len()), hint));
    }
    Ok(found)
}

/// Where an address that names nothing could come to: each resource, the part of the path that it has, and the rest.
/// A first missing step that looks like a slip of the finger, or that would go on below a scalar, gives none.
pub fn vacancies<'a>(standing: &'a Standing, address: &'a Address) -> Vec<(&'a Held, &'a Trail, &'a [Step])> {
    // In `a.yaml:Pod/web:spec`, the middle is a resource if there is one of that name, and no key to be made.
    let names_one = |it: &Reading| it.name.is_some() && standing.resources.iter().any(|held| reaches(it, &held.label));
    let is_by_name = address.readings.iter().any(names_one);
    let readings = address.readings.iter().filter(|it| it.line.is_none() && !it.path.0.is_empty());
    let readings = readings.filter(|it| !is_by_name || it.name.is_some());
    let vacancy = |(reading, held): (&'a Reading, &'a Held)| {
        let present = held.fields.iter().map(|it| &it.field).filter(|it| it.value.is_some());
        let shared = |field: &'a Field| field.trail.ancestors().find(|it| it.follows(&reading.path));
        let known = present.clone().filter_map(shared).max_by_key(|it| it.depth())?;
        let rest = reading.path.0.get(known.depth()..)?;
        let spell = |step: &Step| Path(vec![step.clone()]).to_string().to_lowercase();
        let missing = spell(rest.first()?);
        let is_near = |field: &Field| match field
            .trail
            .up_to(known.depth() + 1)
            .last()
            .filter(|_| field.trail.depth() > known.depth())
        {
            Some(sibling) => strsim::osa_distance(&spell(sibling), &missing) <= (missing.len() / 4).min(2),
            None => field.value.as_ref().is_some_and(|it| it.text().is_some()),
        };
        let mut beside = present.filter(|field| shared(field).is_some_and(|it| it.id() == known.id()));
        (!beside.any(is_near)).then_some((held, known, rest))
    };
    let all = readings
        .cartesian_product(&standing.resources)
        .filter(|(it, held)| reaches(it, &held.label))
        .filter_map(vacancy);
    all.unique_by(|(held, ..)| &held.label).collect()
}

/// Lines move, so an address by line is replaced by those of the fields on that line.
pub fn by_field(standing: &Standing, content: &Snapshot, address: Address) -> Vec<Address> {
    let on_line = address.readings.iter().any(|it| it.line.is_some()).then(|| matches(standing, content, &address));
    let spell =
        |(held, flagged): (&Held, &Flagged)| address_of(&held.label, &flagged.field.trail.current()).parse().ok();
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
