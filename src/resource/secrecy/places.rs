//! Tells whether a place in a resource is secret.

use super::generator_files::is_generator_file;
use super::level::Secrecy;
use super::names::secrecy_of_name;
use crate::kinds::NAMING_KEYS;
use crate::resource::entry_role::{EntryRole, VALUE_KEYS};
use crate::resource::field_path::FieldPath;
use crate::resource::identity::ResourceRef;
use crate::resource::select::{AddressMatch, match_path, may_lead_into, names_resource};
use crate::settings::{self, Places};
use crate::tree::{Address, AddressReading, NameGlob, Step};

/// The annotation in which `kubectl apply` keeps a copy of the whole object.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// What the rule says of a place.
pub enum PlaceRule<'a> {
    /// The repository's settings say that nothing there is secret.
    Exempt,
    /// Whatever stands there is secret.
    Secret,
    /// It is a `KEY=VALUE` of which Kustomize makes a Secret.
    GeneratorLiteral,
    /// It goes by this name, which is a secret's.
    SecretName(&'a str),
    /// Only the text that stands there can tell.
    Ordinary,
}

/// What the rule says of the value at a path.
pub fn rule_at<'a>(resource: &ResourceRef, path: &'a FieldPath) -> PlaceRule<'a> {
    let settings = &settings::current().secrets;
    if has_key_on(&settings.hide, path) || hidden_by_address(resource, path) == AddressMatch::Covers {
        return PlaceRule::Secret;
    }
    let covers = |address| match_path(address, [resource], path) == AddressMatch::Covers;
    if has_key_on(&settings.show, path) || settings.show.addresses.iter().any(covers) {
        return PlaceRule::Exempt;
    }
    if is_in_secret_data(resource, path) || resource.name.is_none() && is_generator_file(&resource.file) {
        return PlaceRule::Secret;
    }
    if is_in_generator_literals(resource, path) {
        return PlaceRule::GeneratorLiteral;
    }
    secret_name_of(path).map_or(PlaceRule::Ordinary, PlaceRule::SecretName)
}

/// How the addresses under `hide` relate to a place.
fn hidden_by_address(resource: &ResourceRef, path: &FieldPath) -> AddressMatch {
    let addresses = settings::current().secrets.hide.addresses.iter();
    addresses.map(|address| match_from_any_directory(address, resource, path)).max().unwrap_or(AddressMatch::Misses)
}

/// Whether an address under `hide` may name a field of configuration that the string at a place holds.
pub fn hides_inside(resource: &ResourceRef, path: &FieldPath, text: &str) -> bool {
    settings::current().secrets.hide.addresses.iter().any(|address| {
        match_from_any_directory(address, resource, path) == AddressMatch::Below && may_lead_into(address, path, text)
    })
}

/// Within a unit, files are named from the unit. So `prod/values.yaml` must also name the `values.yaml` of any unit.
fn match_from_any_directory(address: &Address, resource: &ResourceRef, path: &FieldPath) -> AddressMatch {
    let mut best = match_path(address, [resource], path);
    for reading in address.readings.iter().filter(|reading| reading.line.is_none() && path.agrees_with(&reading.path)) {
        let file = reading.file.as_ref().map_or("", NameGlob::text).trim_end_matches('/');
        let tails = file.match_indices('/').map(|(slash, _)| &file[slash + 1..]);
        // A tail that starts with a wildcard would name files that have nothing to do with the address.
        for tail in tails.filter(|tail| !tail.starts_with('*')) {
            let shortened = AddressReading { file: Some(NameGlob::pattern(&format!("./{tail}"))), ..reading.clone() };
            if names_resource(&shortened, resource) {
                let is_covered = path.place_named_by(&reading.path).is_some();
                best = best.max(if is_covered { AddressMatch::Covers } else { AddressMatch::Below });
            }
        }
    }
    best
}

fn has_key_on(places: &Places, path: &FieldPath) -> bool {
    !places.keys.is_empty() && path.ancestors().filter_map(own_name).any(|name| places.has_key(name))
}

fn is_in_secret_data(resource: &ResourceRef, path: &FieldPath) -> bool {
    let is_in_own_data = resource.is_secret()
        && (matches!(path.up_to(1).field(), "data" | "stringData") || path.up_to(3).field() == LAST_APPLIED);
    // A chart's values may give a Secret's `stringData` without its `kind`.
    let holds_data = |place: &FieldPath| {
        matches!(place.role(), EntryRole::SecretData) || resource.name.is_none() && place.field() == "stringData"
    };
    // Terraform's Helm provider takes secret values in `set_sensitive` blocks.
    let is_sensitive_value = path.field() == "value" && path.ancestors().any(|place| place.field() == "set_sensitive");
    is_in_own_data || is_sensitive_value || path.ancestors().any(holds_data)
}

fn is_in_generator_literals(resource: &ResourceRef, path: &FieldPath) -> bool {
    let Some(literals) = path.ancestors().find(|place| place.field() == "literals") else { return false };
    literals.ancestors().any(|place| place.field() == "secretGenerator")
        || resource.name.as_ref().is_some_and(|name| &*name.kind == "SecretGenerator")
}

/// The name that a value goes by, if that is a secret's. The items of a list go by the name of the list.
fn secret_name_of(path: &FieldPath) -> Option<&str> {
    let (place, name) = path.ancestors().find_map(|place| Some((place, own_name(place)?)))?;
    let is_secret = |name: &str| secrecy_of_name(name) != Secrecy::None;
    if is_secret(name) {
        return Some(name).filter(|_| !matches!(place.role(), EntryRole::Reference));
    }
    // Both `password: {value: …}` and `passwords: {alice: …}` hold secrets, but `token: {ttl: …}` does not.
    let outer_name = place.parent()?.field();
    let takes_outer_name =
        VALUE_KEYS.contains(&name) || name == "default" || outer_name.ends_with('s') && !outer_name.ends_with("ss");
    (takes_outer_name && is_secret(outer_name)).then_some(outer_name)
}

/// The name that the last step gives its value: a key, a flag, or the `name` beside a `value`.
fn own_name(place: &FieldPath) -> Option<&str> {
    let parent = place.parent()?;
    if let EntryRole::ValueOf(name) = place.role() {
        return name.text();
    }
    match (place.last_stored(), parent.last_stored()) {
        // Of an item that was deleted long ago, only the selector is known.
        (Step::Key(key), Step::Select(conditions)) if VALUE_KEYS.contains(&&**key) => {
            let name = conditions.iter().find(|(field, _)| NAMING_KEYS.contains(&&**field) || &**field == "key");
            Some(name.map_or(&**key, |(_, text)| text.text()))
        }
        (Step::Key(name) | Step::Flag { name, operand: true }, _) => Some(name),
        _ => None,
    }
}
