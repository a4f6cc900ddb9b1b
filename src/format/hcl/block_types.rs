//! What a block's type says about its place in the data.
//!
//! A block is a map under its type and its labels. Blocks that have those in common are the items of a list. Records store
//! paths, so the types that are always lists are a part of the file format.

use rustc_hash::FxHashMap;

use crate::format::syntax::{Entry, HCL_BLOCKS};
use crate::tree::{Key, Value};

/// The types that often repeat. Even a single block of these is in a list, so that a second one changes no path.
const LIST_TYPES: &str = "allow assert attribute binding condition container deny dynamic ebs_block_device egress env \
    filter global_secondary_index import ingress init_container listener moved network_interface not_principals option \
    ordered_cache_behavior origin parameter port post-processor postcondition precondition principals provisioner \
    removed route rule set set_list set_sensitive setting statement subject tag toleration validation volume volume_mount";

/// Whether blocks of this type are in a list even where there is only one.
pub fn is_always_list(block_type: &str) -> bool {
    block_type.ends_with("_rule") || LIST_TYPES.split(' ').any(|known| known == block_type)
}

/// Whether all top-level blocks with these keys are one map together.
pub fn may_be_reopened(keys: &[Key]) -> bool {
    matches!(keys, [block_type] if matches!(&**block_type, "locals" | "terraform"))
}

/// Whether Terraform refuses two top-level blocks of this type that have the same labels.
pub fn must_be_unique(block_type: &str) -> bool {
    matches!(block_type, "resource" | "data" | "ephemeral" | "module" | "variable" | "output" | "provider")
}

/// The number of labels of a top-level block, if its type is one of Terraform's own.
pub fn labels_at_top(block_type: &str) -> Option<usize> {
    match block_type {
        "resource" | "data" | "ephemeral" => Some(2),
        "module" | "variable" | "output" | "provider" | "check" => Some(1),
        "terraform" | "locals" | "moved" | "import" | "removed" => Some(0),
        _ => None,
    }
}

/// The number of labels of a block within another, if its type is one of Terraform's own.
pub fn labels_inside(block_type: &str) -> Option<usize> {
    match block_type {
        "backend" | "dynamic" | "provisioner" => Some(1),
        "lifecycle" | "required_providers" | "content" | "connection" | "timeouts" => Some(0),
        _ => None,
    }
}

/// Gives each opening of a reopened block a name of its own, such as `locals` and then `locals#1`.
#[derive(Default)]
pub struct OpeningNames(FxHashMap<Key, usize>);

impl OpeningNames {
    pub fn next(&mut self, block_type: &Key) -> Key {
        let count = self.0.entry(block_type.clone()).or_default();
        *count += 1;
        if *count == 1 { block_type.clone() } else { format!("{block_type}#{}", *count - 1).into() }
    }
}

/// The keys and values that a map reads back with, once these entries are written with these values. They differ from
/// the entries' own only for blocks, whose names and shapes depend on how many there are.
pub fn entries_as_read<'e>(entries: impl Iterator<Item = (&'e Entry, &'e Value)>) -> Vec<(Key, Value)> {
    let mut openings = OpeningNames::default();
    let mut read = Vec::new();
    for (entry, value) in entries {
        let own_key = entry.key.clone().unwrap_or_default();
        let is_list_of_blocks = value.tag() == Some(HCL_BLOCKS);
        match (entry.keys().first(), value.items()) {
            (Some(block_type), _) if entry.is_opening => read.push((openings.next(block_type), value.clone())),
            (_, []) if is_list_of_blocks => {}
            (Some(block_type), [only]) if is_list_of_blocks && !is_always_list(block_type) => {
                read.push((own_key, only.clone()))
            }
            _ => read.push((own_key, value.clone())),
        }
    }
    read
}
