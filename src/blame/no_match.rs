//! Explains that an address selects nothing, and what may have been meant.

use super::file_group::ResourceToBlame;
use super::outcome::BlamedResource;
use super::query::BlameQuery;
use super::search::field_selector;
use crate::base::{below, problem, shown};
use crate::render::{CHART_FILE, KUSTOMIZATION_NAMES};
use crate::resource::nearest;
use crate::tree::Address;

/// What is said to someone who asks for a line that has no field, or for a range of lines.
pub const LINES_HINT: &str =
    "`FILE:LINE` blames the field on one line, and `-o file FILE` prints the file with a commit beside each field";

/// The error for an address that selects nothing in `blamed`. `all` has every resource in the query's scope.
pub fn nothing_matches(
    query: &BlameQuery,
    address: &Address,
    blamed: &[BlamedResource],
    all: &[ResourceToBlame],
) -> anyhow::Error {
    if let Some((file, lines)) = address.to_string().rsplit_once(':')
        && is_line_or_range(lines)
        && all.iter().any(|resource| *resource.resource_ref.file == *file)
    {
        return problem(format!("no file, revision or field matches `{address}`"), LINES_HINT);
    }
    let fields = blamed
        .iter()
        .flat_map(|resource| resource.fields.iter().map(move |field| (&resource.resource_ref, &field.field_path)));
    let suggestions = nearest(address, fields).join(", ");
    let in_any = format!("*:{address}");
    let lacks_its_start = in_any.parse::<Address>().is_ok_and(|in_any| {
        blamed.iter().any(|resource| resource.fields.iter().any(field_selector(&in_any, resource)))
    });
    let mut hint = if lacks_its_start {
        format!("a path needs a resource or a file before it, and a name needs a kind; `{in_any}` stands for any")
    } else if suggestions.is_empty() {
        format!("there is no configuration under {}", shown(&query.scope))
    } else {
        format!("the nearest are {suggestions}")
    };
    let marks_a_target = |name: &str| name == CHART_FILE || KUSTOMIZATION_NAMES.contains(&name);
    if all.iter().filter_map(|resource| below(&query.scope, &resource.resource_ref.file)).any(marks_a_target) {
        hint += "; for the fields that this directory renders to, add --rendered";
    }
    problem(format!("no file, revision or field matches `{address}`"), hint)
}

/// Whether the text is like `12`, `12-20` or `12,20`.
fn is_line_or_range(text: &str) -> bool {
    text.splitn(2, ['-', ',']).all(|number| number.parse::<usize>().is_ok())
}
