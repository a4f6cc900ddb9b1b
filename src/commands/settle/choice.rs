//! Which withheld changes the user's addresses name. No address names more than what is at it and below it.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::base::problem;
use crate::commands::variant_branch::place_of_unit;
use crate::git::Repo;
use crate::merge::{Change, Subject};
use crate::resource::{AddressMatch, ResourceRef, fields, match_path, names_resource};
use crate::tree::{Address, AddressReading};
use crate::unit::{OpenChange, Unit, UnitProvenance, addresses};

/// The addresses that the user gave, each of which names at least one open change.
pub struct Choice(Vec<ChosenAddress>);

struct ChosenAddress {
    address: Address,
    /// The resources that it is taken to mean, under their names on each side.
    resources: FxHashSet<ResourceRef>,
}

impl Choice {
    pub fn new(
        repo: &Repo,
        unit: &Unit,
        provenance: &UnitProvenance,
        open: &[OpenChange],
        typed: &[Address],
    ) -> Result<Choice> {
        let changes = open.iter().map(|open| &open.change).collect_vec();
        let mut chosen = Vec::new();
        for typed in typed {
            let local = addresses::by_field(provenance, &unit.content, addresses::local(repo, &unit.dir, typed));
            let count_before = chosen.len();
            for address in &local {
                let named = named_by(address, &changes, provenance)?;
                if !named.is_empty() {
                    let resources = named.iter().flat_map(|change| change.resource_refs.iter().flatten()).cloned();
                    chosen.push(ChosenAddress { address: address.clone(), resources: resources.collect() });
                }
            }
            if chosen.len() > count_before {
                continue;
            }
            let is_around =
                |change: &&&Change| local.iter().any(|own| change.is_at(own, &provenance.resource_refs(change)));
            return Err(match changes.iter().find(is_around) {
                Some(larger) => problem(
                    format!("`{typed}` is only a part of the withheld change to {}", larger.masked_address()),
                    format!("name `{}` to settle all of it, or edit that part by hand", larger.masked_address()),
                ),
                None => problem(format!("no withheld change matches `{typed}`"), what_is_open(repo, unit, &changes)),
            });
        }
        Ok(Choice(chosen))
    }

    /// Whether all of a change lies within one of the addresses.
    pub fn names(&self, provenance: &UnitProvenance, change: &Change) -> bool {
        let names = provenance.resource_refs(change);
        self.0.iter().any(|ChosenAddress { address, resources }| {
            change.resource_refs.iter().flatten().any(|name| resources.contains(name))
                && is_within(change, address, &names)
        })
    }
}

/// Whether an address names a change's place, or else each field that the change adds, sets or deletes.
fn is_within(change: &Change, address: &Address, names: &[ResourceRef]) -> bool {
    match match_path(address, names, &change.field_path) {
        AddressMatch::Covers => true,
        AddressMatch::Below if change.subject == Subject::Value => {
            let values = [&change.values.ours, &change.values.theirs].into_iter().flatten();
            let mut inside = values.flat_map(|value| fields(Some((value, None)), None, change.field_path.clone()));
            inside.all(|field| match_path(address, names, &field.field_path) == AddressMatch::Covers)
        }
        _ => false,
    }
}

/// The changes that one address means. Without a `*`, a name of today goes before an earlier one, a file's whole path
/// goes before the end of another's, and it is an error to fit several objects.
fn named_by<'a>(address: &Address, changes: &[&'a Change], provenance: &UnitProvenance) -> Result<Vec<&'a Change>> {
    let mut named = changes.to_vec();
    named.retain(|change| is_within(change, address, &provenance.resource_refs(change)));
    if address.is_glob() {
        return Ok(named);
    }
    let fits = |change: &Change, test: fn(&AddressReading, &ResourceRef) -> bool| {
        address.readings.iter().any(|reading| test(reading, &change.resource_ref()))
    };
    for test in [names_resource, names_whole_path] {
        if named.iter().any(|change| fits(change, test)) {
            named.retain(|change| fits(change, test));
        }
    }
    let by_name = named.iter().filter(|change| fits(change, names_object)).map(|change| change.resource_ref());
    let objects = by_name.unique_by(|name| name.identity().map(|parts| parts.map(str::to_owned))).collect_vec();
    if objects.len() > 1 {
        let hint = format!("name one of {}, or use `*` for all", objects.iter().take(5).join(", "));
        return Err(problem(format!("`{address}` fits {} resources", objects.len()), hint));
    }
    Ok(named)
}

fn names_whole_path(reading: &AddressReading, name: &ResourceRef) -> bool {
    reading.file.as_ref().is_some_and(|file| file.text() == &*name.file)
}

fn names_object(reading: &AddressReading, name: &ResourceRef) -> bool {
    reading.name.is_some() && names_resource(reading, name)
}

fn what_is_open(repo: &Repo, unit: &Unit, changes: &[&Change]) -> String {
    if changes.is_empty() {
        return format!("nothing is withheld {}", place_of_unit(repo, unit));
    }
    let examples = changes.iter().map(|change| change.masked_address()).unique().take(5).join(", ");
    format!("`git unit status {}` lists them all; among them are {examples}", repo.relative_path(&unit.dir))
}
