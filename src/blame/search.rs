//! Blames only the fields at one address, and walks no more history than they need.

use anyhow::Result;
use itertools::Itertools;

use super::attribute::Attribute;
use super::blamed_resource::Attributed;
use super::file_group::ResourceToBlame;
use super::no_match::nothing_matches;
use super::outcome::{BlamedField, BlamedResource};
use super::query::BlameQuery;
use crate::resource::{ResourceRef, names_field_or_line, names_resource};
use crate::tree::Address;

/// Blames the fields of `resources` that the address selects. It is an error if there are none.
///
/// If the address names something that exists today, only the history of its files is walked. Otherwise it may be an
/// earlier name or a deleted path, which only history knows, so more files are walked.
pub fn blame_address(
    attributor: &dyn Attribute,
    query: &BlameQuery,
    address: &Address,
    resources: &[ResourceToBlame],
) -> Result<Vec<BlamedResource>> {
    let named = resources.iter().filter(|resource| resource.is_named_by(address)).collect_vec();
    let with_field = named.iter().copied().filter(|resource| resource.has_field_at(address)).collect_vec();
    let attributed = if !with_field.is_empty() {
        let are_single_fields = with_field.iter().all(|resource| resource.has_only_single_fields_at(address));
        if are_single_fields && !query.wants_log && !query.wants_lineages {
            attribute_from_newest_versions(attributor, address, &with_field)?
        } else {
            attributor.attribute(&with_field, None)?
        }
    } else if !named.is_empty() {
        tracing::debug!("the address names a resource but none of its fields, so deleted fields are searched");
        attributor.attribute(&named, None)?
    } else {
        tracing::debug!("the address names no resource of today, so every file's history is searched");
        attributor.attribute(&resources.iter().collect_vec(), None)?
    };

    let mut blamed = attributed.into_iter().map(|attributed| attributed.resource).collect_vec();
    let has_match = |resource: &BlamedResource| resource.fields.iter().any(field_selector(address, resource));
    if query.wants_log && !blamed.iter().any(has_match) {
        tracing::debug!("the address names nothing in today's resources, so the deleted ones are searched");
        let is_named = |name: &ResourceRef| address.readings.iter().any(|reading| names_resource(reading, name));
        blamed.extend(attributor.removed(&query.scope, resources, &is_named)?);
    }
    if !blamed.iter().any(has_match) {
        return Err(nothing_matches(query, address, &blamed, resources));
    }
    for resource in &mut blamed {
        let is_selected = field_selector(address, resource);
        resource.fields.retain(is_selected);
    }
    blamed.retain(|resource| !resource.fields.is_empty());
    Ok(blamed)
}

/// Looks at more and more versions, until every field at the address has its commit.
fn attribute_from_newest_versions(
    attributor: &dyn Attribute,
    address: &Address,
    resources: &[&ResourceToBlame],
) -> Result<Vec<Attributed>> {
    let lacks_a_commit = |Attributed { resource, older_than_limit, .. }: &Attributed| {
        let is_selected = field_selector(address, resource);
        older_than_limit.iter().any(|&position| is_selected(&resource.fields[position]))
    };
    for &limit in attributor.version_limits() {
        let attributed = attributor.attribute(resources, Some(limit))?;
        if !attributed.iter().any(lacks_a_commit) {
            return Ok(attributed);
        }
        tracing::debug!(limit, "a field is older than the versions that were walked, so more are walked");
    }
    attributor.attribute(resources, None)
}

/// Tells whether the address selects a field of the resource, by the resource's name or by one of its aliases.
pub fn field_selector<'a>(address: &'a Address, resource: &BlamedResource) -> impl Fn(&BlamedField) -> bool + use<'a> {
    let names = resource.names();
    move |field| names_field_or_line(address, &names, &field.field_path, field.line, field.value.as_ref())
}
