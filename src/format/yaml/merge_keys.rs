//! Finds the places where readers of YAML disagree on `<<`.

use crate::format::interface::ParsedText;
use crate::format::syntax::{DuplicateKey, MERGE_KEY, Node};
use crate::tree::Value;

/// What the value of a `<<` names: one map, or a list of maps in which the earlier wins.
pub fn merged_maps(value: &Value) -> &[Value] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}

/// The keys that stand above a `<<` which brings in another value for them, in the order written.
///
/// By YAML's specification a map's own key wins, and so it does here. Helm lets the later `<<` win.
pub fn keys_above_merge_key(parsed: &ParsedText) -> Vec<DuplicateKey> {
    let mut found = Vec::new();
    collect(&parsed.root, &mut found);
    found.sort_by_key(|key| key.offset);
    found
}

fn collect(node: &Node, found: &mut Vec<DuplicateKey>) {
    if !node.uses_anchors_within() {
        return;
    }
    // The maps that a `<<` below the current entry brings in, the one that wins first.
    let mut merged_below = Vec::new();
    for entry in node.entries().iter().rev() {
        collect(&entry.node, found);
        let (Some(key), value) = (&entry.key, &entry.node.value) else { continue };
        if **key == *MERGE_KEY {
            merged_below.extend(merged_maps(value));
        } else if merged_below.iter().find_map(|map| map.get(key)).is_some_and(|merged| merged != value) {
            found.push(DuplicateKey { key: key.clone(), offset: entry.head.start() });
        }
    }
}
