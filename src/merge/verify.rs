//! The last step of a merge: a written file must read back as the data that was planned.

use itertools::Itertools;

use super::align::FileVersions;
use crate::format::ParsedText;
use crate::format::yaml::keys_above_merge_key;
use crate::resource::{ObjectName, ParsedFile, Schema, pair_items, same_but_for_order};
use crate::tree::{Key, Value};

/// Whether a file that we wrote parses, and has exactly the `planned` list of documents.
pub fn has_planned_data(file: &ParsedFile, planned: &Value) -> bool {
    file.parsed().is_some_and(|parsed| parsed.root.written == *planned)
}

/// Whether Git's merge by line has the `planned` list of documents. It must not have more keys than a side does that
/// are repeated, or that a later `<<` overwrites for Helm.
///
/// Where both sides added documents, or items that have keys, Git may put them in another order than we would, if
/// that keeps the order of each side.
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
        && [versions.ours, versions.theirs]
            .into_iter()
            .filter_map(|version| version?.parsed())
            .all(|side| keeps_order_of(&side.root.written, planned, &parsed.root.written))
}

/// Whether `result` has the items of each list in the order of `side`, wherever `planned` has.
fn keeps_order_of(side: &Value, planned: &Value, result: &Value) -> bool {
    if result == planned {
        return true;
    }
    let keeps_order_under = |(key, child): &(Key, Value)| {
        side.get(key).zip(result.get(key)).is_none_or(|(side, result)| keeps_order_of(side, child, result))
    };
    let [in_side, in_result] =
        [side, result].map(|other| pair_items(planned.items(), other.items(), &Schema::default(), "").new_of);
    let shared = (0..planned.items().len()).filter_map(|at| Some((at, in_side[at]?, in_result[at]?))).collect_vec();
    let plan_keeps_order = shared.is_sorted_by_key(|&(_, in_side, _)| in_side);
    let result_keeps_order = shared.is_sorted_by_key(|&(_, _, in_result)| in_result);
    let keeps_order_within = |&(at, in_side, in_result): &(usize, usize, usize)| {
        keeps_order_of(&side.items()[in_side], &planned.items()[at], &result.items()[in_result])
    };
    (result_keeps_order || !plan_keeps_order)
        && shared.iter().all(keeps_order_within)
        && planned.entries().iter().all(keeps_order_under)
}

fn sorted_by_name(documents: &Value) -> Value {
    let identity = |document: &&Value| ObjectName::of(document).map(|name| name.identity().map(str::to_owned));
    Value::list(documents.items().iter().sorted_by_cached_key(identity).cloned().collect(), None)
}
