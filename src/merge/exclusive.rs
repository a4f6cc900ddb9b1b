//! Tells `git unit import` which fields of an object exclude each other.

use crate::kinds::Kinds;
use crate::resource::FieldPath;
use crate::tree::Value;

/// Whether two entries of the map at `field_path` in a Kubernetes object exclude each other.
pub fn exclude(field_path: &FieldPath, first: (&str, &Value), second: (&str, &Value)) -> bool {
    Kinds::KUBERNETES.map_rules(&field_path.keys_and_items()).exclude_each_other(first, second)
}
