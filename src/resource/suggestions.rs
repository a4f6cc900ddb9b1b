//! Suggests addresses for one that matches nothing.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::field_path::FieldPath;
use super::identity::ResourceRef;
use super::secrecy::Masking;
use super::select::names_resource;
use crate::tree::Address;

/// How many addresses are suggested for one that matches nothing.
const SUGGESTIONS: usize = 3;

/// The few addresses among these places that are most like one that matched nothing.
pub fn nearest<'a>(address: &Address, places: impl Iterator<Item = (&'a ResourceRef, &'a FieldPath)>) -> Vec<String> {
    let places = places.collect_vec();
    let mut suggestions = paths_in_named_resources(address, &places);
    if suggestions.is_empty() {
        suggestions = resources_by_name(address, &places);
    }
    suggestions.sort_by(|first, second| second.likeness.total_cmp(&first.likeness));
    suggestions.into_iter().map(|suggestion| suggestion.address).unique().take(SUGGESTIONS).collect()
}

struct Suggestion {
    address: String,
    likeness: f64,
}

/// Scores the paths of the resources that the address does name.
fn paths_in_named_resources(address: &Address, places: &[(&ResourceRef, &FieldPath)]) -> Vec<Suggestion> {
    const SAME_LAST_STEP_BONUS: f64 = 0.3;
    let mut suggestions = Vec::new();
    let mut seen = FxHashSet::default();
    for &(resource_ref, field_path) in places {
        let with_path = address.readings.iter().filter(|reading| !reading.path.0.is_empty() && reading.line.is_none());
        let naming_it = with_path.filter(|reading| names_resource(reading, resource_ref));
        let Some(asked) = naming_it.map(|reading| &reading.path).min_by_key(|path| path.0.len()) else { continue };
        for candidate in [field_path.up_to(asked.0.len()), field_path] {
            if seen.insert((resource_ref, candidate.id())) {
                let path = Masking::Full.path(resource_ref, candidate).to_string();
                let bonus = if asked.0.last() == candidate.last() { SAME_LAST_STEP_BONUS } else { 0.0 };
                let likeness = strsim::sorensen_dice(&asked.to_string(), &path) + bonus;
                suggestions.push(Suggestion { address: format!("{resource_ref}:{path}"), likeness });
            }
        }
    }
    suggestions
}

fn resources_by_name(address: &Address, places: &[(&ResourceRef, &FieldPath)]) -> Vec<Suggestion> {
    let asked = address.to_string().to_lowercase();
    let suggest = |resource_ref: &ResourceRef| {
        let short_name = match &resource_ref.name {
            Some(name) => format!("{}/{}", name.kind, name.name),
            None => resource_ref.to_string(),
        };
        Suggestion {
            address: resource_ref.to_string(),
            likeness: strsim::sorensen_dice(&asked, &short_name.to_lowercase()),
        }
    };
    let resources = places.iter().map(|(resource_ref, _)| *resource_ref).unique();
    let mut suggestions = resources.clone().map(suggest).collect_vec();
    // If the name has an extension, it may be a misspelled file name, so files with that extension are suggested too.
    let extension = std::path::Path::new(&asked).extension();
    for file in resources.map(|resource_ref| &resource_ref.file).unique() {
        if extension.is_some() && std::path::Path::new(&**file).extension() == extension {
            suggestions.push(suggest(&ResourceRef::of_file(file)));
        }
    }
    suggestions
}
