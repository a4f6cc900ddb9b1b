//! Blames YAML strings as texts, by a second walk in which the strings of their files stay whole.
//!
//! Only that walk sees a string's comments and layout. It also knows the lines of a string that has stopped parsing,
//! which the first walk sees as a text that has taken the place of a map.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::attribute::Attribute;
use super::file_group::FileGroup;
use super::outcome::{Blame, BlamedField, BlamedResource};
use super::query::{BlameQuery, WholeStrings};
use crate::base::join;
use crate::resource::{ParsedFile, ResourceRef, names_resource};
use crate::tree::{AddressReading, Path};

/// Adds the whole strings that the query asks for, and blames anew those that do not parse. It returns whether there
/// were any.
pub fn blame_whole_strings(attributor: &dyn Attribute, query: &BlameQuery, blame: &mut Blame) -> Result<bool> {
    let (files, wanted) = find_wanted(query, blame);
    if files.is_empty() {
        return Ok(false);
    }
    let groups = files.into_iter().map(FileGroup::of_file).collect_vec();
    let resources = groups.iter().flat_map(FileGroup::resources_to_blame);
    let resources = resources.filter(|resource| wanted.contains_key(&resource.resource_ref)).collect_vec();
    for attributed in attributor.attribute(&resources.iter().collect_vec(), None)? {
        let Some((position, paths)) = wanted.get(&attributed.resource.resource_ref) else { continue };
        for string in attributed.resource.fields.into_iter().filter(|field| field.value.is_some()) {
            let path = string.field_path.index_path();
            if paths.contains(&path) {
                add_string(&mut blame.resources[*position], &path, string);
            }
        }
    }
    Ok(true)
}

/// For each resource with strings to blame, its position in the blame and the paths of those strings.
type WantedStrings = FxHashMap<ResourceRef, (usize, Vec<Path>)>;

/// The strings to blame, and their files, which are named from the root and have their strings whole.
fn find_wanted(query: &BlameQuery, blame: &Blame) -> (Vec<Arc<ParsedFile>>, WantedStrings) {
    let positions: FxHashMap<_, _> = blame.resources.iter().map(|resource| &resource.resource_ref).zip(0..).collect();
    let (mut files, mut wanted) = (Vec::new(), WantedStrings::default());
    for group in &blame.file_groups {
        for file in group.content.files.values() {
            let count_before = wanted.len();
            for resource in &file.resources {
                let resource_ref = resource.resource_ref.within(&group.dir);
                let Some(&position) = positions.get(&resource_ref) else { continue };
                let paths = file.yaml_strings(resource).into_iter().map(|string| string.path);
                let paths = paths.filter(|path| is_wanted(query, &blame.resources[position], path)).collect_vec();
                if !paths.is_empty() {
                    wanted.insert(resource_ref, (position, paths));
                }
            }
            if wanted.len() > count_before {
                let path = join(&group.dir, &file.path);
                files.push(Arc::new(ParsedFile::parse_closed(file.format, &path, file.blob.clone())));
            }
        }
    }
    (files, wanted)
}

fn is_wanted(query: &BlameQuery, resource: &BlamedResource, path: &Path) -> bool {
    let Some(field) = resource.fields.iter().find(|field| is_at_or_in(field, path)) else { return false };
    if field.field_path.depth() == path.0.len() {
        return true;
    }
    let string = field.field_path.up_to(path.0.len());
    let names = resource.names();
    let covers = |reading: &&AddressReading| {
        let names_it = names.iter().any(|name| names_resource(reading, name));
        names_it
            && reading.line.is_none()
            && reading.path.0.len() <= string.depth()
            && string.agrees_with(&reading.path)
    };
    let mut covering = query.address.iter().flat_map(|address| address.readings.iter()).filter(covers);
    match query.whole_strings {
        WholeStrings::None => false,
        WholeStrings::Addressed => covering.any(|reading| reading.path.0.len() == string.depth()),
        WholeStrings::All => query.address.is_none() || covering.next().is_some(),
    }
}

fn is_at_or_in(field: &BlamedField, string: &Path) -> bool {
    field.field_path.depth() >= string.0.len() && field.field_path.agrees_with(string)
}

/// `string` has the commits, and the fields that the resource has at its path have the provenance.
fn add_string(resource: &mut BlamedResource, path: &Path, string: BlamedField) {
    let Some(position) = resource.fields.iter().position(|field| is_at_or_in(field, path)) else { return };
    let first = &resource.fields[position];
    let field_path = first.field_path.up_to(path.0.len()).clone();
    if first.field_path.depth() == path.0.len() {
        let BlamedField { origin, pin, equals_base, rewrite, .. } = first.clone();
        resource.fields[position] = BlamedField { field_path, origin, pin, equals_base, rewrite, ..string };
        return;
    }
    let inside = resource.fields.iter().filter(|field| is_at_or_in(field, path)).collect_vec();
    let present = || inside.iter().filter(|field| field.value.is_some());
    let protected = inside.iter().find(|field| field.origin.protected);
    let deciding = protected.or(inside.iter().find(|field| field.commit == string.commit));
    let whole = BlamedField {
        field_path,
        origin: deciding.unwrap_or(&first).origin.clone(),
        pin: first.pin.clone().filter(|_| present().all(|field| field.pin == first.pin)),
        equals_base: present().all(|field| field.equals_base),
        ..string
    };
    resource.fields.insert(position, whole);
}
