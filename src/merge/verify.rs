//! The last step of a merge: a written file must read back as the data that was planned.

use itertools::Itertools;

use super::align::FileVersions;
use crate::format::ParsedText;
use crate::format::yaml::keys_above_merge_key;
use crate::resource::{ObjectName, ParsedFile, same_but_for_order};
use crate::tree::Value;

/// Whether a file that we wrote parses, and has exactly the `planned` list of documents.
pub fn has_planned_data(file: &ParsedFile, planned: &Value) -> bool {
    file.parsed().is_some_and(|parsed| parsed.root.written == *planned)
}

/// Whether Git's merge by line has the `planned` list of documents. It must not have more keys than a side does that
/// are repeated, or that a later `<<` overwrites for Helm.
///
/// Where both sides added documents, or items that have keys, Git may put them in another order than we would.
pub fn line_merge_has_planned_data(file: &ParsedFile, planned: &Value, versions: FileVersions) -> bool {
    let Some(parsed) = file.parsed() else { return false };
    let has_no_more_than_a_side = |count: fn(&ParsedText) -> usize| {
        let in_result = count(parsed);
        let mut sides = versions.iter().flatten().filter_map(|version| version.parsed());
        in_result == 0 || sides.any(|side| count(side) >= in_result)
    };
    has_no_more_than_a_side(|text| text.duplicates.len())
        && has_no_more_than_a_side(|text| keys_above_merge_key(text).len())
        && same_but_for_order(&sorted_by_name(&parsed.root.written), &sorted_by_name(planned))
}

fn sorted_by_name(documents: &Value) -> Value {
    let identity = |document: &&Value| ObjectName::of(document).map(|name| name.identity().map(str::to_owned));
    Value::list(documents.items().iter().sorted_by_cached_key(identity).cloned().collect(), None)
}
