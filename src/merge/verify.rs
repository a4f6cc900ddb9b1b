//! The last step of a merge: a written file must read back as the data that was planned.

use itertools::Itertools;

use super::align::FileVersions;
use crate::resource::{ObjectName, ParsedFile, same_but_for_order};
use crate::tree::Value;

/// Whether a file that we wrote parses, and has exactly the `planned` list of documents.
pub fn has_planned_data(file: &ParsedFile, planned: &Value) -> bool {
    file.parsed().is_some_and(|parsed| parsed.root.written == *planned)
}

/// Whether Git's merge by line has the `planned` list of documents, and repeats no more keys than a side does.
///
/// Where both sides added documents, or items that have keys, Git may put them in another order than we would.
pub fn line_merge_has_planned_data(file: &ParsedFile, planned: &Value, versions: FileVersions) -> bool {
    let repeated_keys = |file: &ParsedFile| file.parsed().map_or(0, |parsed| parsed.duplicates.len());
    let most_in_a_side = versions.iter().flatten().map(|version| repeated_keys(version)).max().unwrap_or(0);
    let Some(parsed) = file.parsed() else { return false };
    repeated_keys(file) <= most_in_a_side
        && same_but_for_order(&sorted_by_name(&parsed.root.written), &sorted_by_name(planned))
}

fn sorted_by_name(documents: &Value) -> Value {
    let identity = |document: &&Value| ObjectName::of(document).map(|name| name.identity().map(str::to_owned));
    Value::list(documents.items().iter().sorted_by_cached_key(identity).cloned().collect(), None)
}
