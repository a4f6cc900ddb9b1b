//! What the old base had inside a map or a list whose change was withheld whole.
//!
//! Such a change falls into parts once both sides have the map or the list again, as when upstream reverts a deletion.
//! The old base is gone by then, so only these digests tell upstream's changes from our own edits.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::base::short_hash;
use crate::resource::{FieldPath, fields};
use crate::tree::{Path, Step, Value};

/// A value with more fields than this is not described, and then every difference in it counts as a part of the change.
const MOST_FIELDS: usize = 1000;

/// One word for each place: the digest of its path, then `=` for a scalar or `/` for a collection, then that of its value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct OldParts(String);

impl OldParts {
    /// Describes the places inside `old`, which stands at `root`. It is `None` if there are none, or too many.
    pub fn of(old: &Value, root: &FieldPath) -> Option<OldParts> {
        if old.is_field() || old.field_count() > MOST_FIELDS {
            return None;
        }
        let depth = root.depth();
        let listed = fields(Some((old, None)), None, root.clone());
        let places = listed.iter().flat_map(|field| field.field_path.ancestors()).filter(|place| place.depth() > depth);
        let words = places.unique_by(|place| place.id()).filter_map(|place| {
            let value = old.find(&place.index_path().0[depth..])?;
            Some(word(&place.current_storage_path().0[depth..], value))
        });
        Some(OldParts(words.sorted().join(" ")))
    }

    /// Whether the old base is known to have had this value at `steps` from the root, or with `None`, nothing.
    pub fn had(&self, steps: &[Step], value: Option<&Value>) -> bool {
        let has_word = |start: &str| self.0.split(' ').any(|word| word.starts_with(start));
        match (value, steps.split_last()) {
            (Some(value), _) => has_word(&word(steps, value)),
            // Nothing is known of the places inside a string, or inside an item that goes by another name now.
            (None, Some((_, parent))) => {
                let is_parent_known = parent.is_empty() || has_word(&format!("{}/", path_digest(parent)));
                is_parent_known && !has_word(&path_digest(steps))
            }
            (None, None) => false,
        }
    }
}

fn word(steps: &[Step], value: &Value) -> String {
    let separator = if value.kind().is_some() { '=' } else { '/' };
    format!("{}{separator}{}", path_digest(steps), &value.fingerprint()[..8])
}

fn path_digest(steps: &[Step]) -> String {
    short_hash([Path(steps.to_vec()).to_string()])[..8].to_owned()
}
