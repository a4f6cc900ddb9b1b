//! Resolves addresses against resources and fields.

use super::field_path::FieldPath;
use super::identity::ResourceRef;
use crate::kinds::ObjectName;
use crate::tree::{Address, AddressReading, NameGlob, NamePattern, Value};

/// How an address relates to a place, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AddressMatch {
    Misses,
    /// It names something below the place.
    Below,
    /// It names the place, or something that holds it.
    Covers,
}

/// Whether one reading of an address names a resource, whatever path follows.
pub fn names_resource(reading: &AddressReading, resource_ref: &ResourceRef) -> bool {
    let object_name = resource_ref.name.as_ref();
    reading.name.as_ref().is_none_or(|pattern| object_name.is_some_and(|name| names_object(pattern, name)))
        && reading.file.as_ref().is_none_or(|pattern| names_file(pattern, &resource_ref.file))
        && reading.ordinal.is_none_or(|ordinal| object_name.is_none() && resource_ref.ordinal == ordinal)
}

fn names_object(pattern: &NamePattern, name: &ObjectName) -> bool {
    pattern.name.matches(&name.name)
        && pattern.kind.matches(&name.kind.to_lowercase())
        && pattern.group.as_ref().is_none_or(|group| group.matches(name.group()))
        && pattern.namespace.as_ref().is_none_or(|namespace| namespace.matches(name.namespace.as_deref().unwrap_or("")))
}

/// `./a/b` names the file or directory at exactly that path. Without the `./`, the path may start in any directory.
fn names_file(pattern: &NameGlob, file: &str) -> bool {
    let anchored = pattern.text().strip_prefix("./");
    let pattern = NameGlob::pattern(anchored.unwrap_or(pattern.text()).trim_end_matches('/'));
    let slashes = || file.match_indices('/').map(|(position, _)| position);
    let matches_from =
        |start: usize| slashes().chain([file.len()]).any(|end| end > start && pattern.matches(&file[start..end]));
    matches_from(0) || anchored.is_none() && slashes().any(|slash| matches_from(slash + 1))
}

/// How an address relates to a path in a resource that has or had the given names. An address by line misses here, since
/// only the caller has the text; see [`names_field_or_line`].
pub fn match_path<'a>(
    address: &Address,
    resource_refs: impl IntoIterator<Item = &'a ResourceRef> + Clone,
    field_path: &FieldPath,
) -> AddressMatch {
    let mut best = AddressMatch::Misses;
    for reading in &address.readings {
        let is_on_path = reading.line.is_none() && field_path.agrees_with(&reading.path);
        if is_on_path && resource_refs.clone().into_iter().any(|resource_ref| names_resource(reading, resource_ref)) {
            if field_path.place_named_by(&reading.path).is_some() {
                return AddressMatch::Covers;
            }
            best = AddressMatch::Below;
        }
    }
    best
}

/// Whether an address that goes on below a string may name a field of configuration that the string holds.
pub fn may_lead_into(address: &Address, field_path: &FieldPath, text: &str) -> bool {
    let mut going_on = address
        .readings
        .iter()
        .filter(|reading| reading.path.has_any_depth() || reading.path.0.len() > field_path.depth());
    going_on.any(|reading| field_path.agrees_with(&reading.path) && reading.may_lead_into(text))
}

/// Whether an address names a field, by its path or by a line that its value takes up. The first of the
/// `resource_refs` is today's, and `line` is where the value starts.
pub fn names_field_or_line(
    address: &Address,
    resource_refs: &[ResourceRef],
    field_path: &FieldPath,
    line: Option<usize>,
    value: Option<&Value>,
) -> bool {
    let names_its_line = |reading: &AddressReading| {
        let (Some(asked), Some(first_line), Some(today)) = (reading.line, line, resource_refs.first()) else {
            return false;
        };
        let text = value.and_then(Value::text).unwrap_or("");
        let lines_below = if text.contains('\n') { text.lines().count() } else { 0 };
        (first_line..=first_line + lines_below).contains(&asked) && names_resource(reading, today)
    };
    match_path(address, resource_refs, field_path) == AddressMatch::Covers
        || address.readings.iter().any(names_its_line)
}
