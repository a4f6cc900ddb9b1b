//! Limits on what we read, which bound the time and memory that one file can take.

use rustc_hash::FxHashMap;

use super::errors::Unreadable;
use crate::tree::Value;

/// The size of the largest file that is read.
pub const MAX_FILE_BYTES: usize = 64 << 20;
/// How deep maps and lists may nest, through aliases too.
pub const MAX_DEPTH: usize = 200;
/// How many fields aliases may add to a file.
const MAX_ALIASED_FIELDS: usize = 500_000;
/// How many bytes aliases may add to a file's [`ExpandedSize`].
const MAX_ALIASED_BYTES: usize = 16 << 20;
/// How many times as large as a text its [`ExpandedSize`] may be.
pub const MAX_EXPANSION: usize = 32;
/// What a file's [`ExpandedSize`] may have on top of that, so that a small file can use its aliases.
const SPARE_EXPANDED_BYTES: usize = 32 << 20;

/// What a map or a list counts for by itself. Without this, thousands of them around one field would count for little.
const COLLECTION_BYTES: usize = 16;

/// A map or a list of a smaller [`ExpandedSize`] is measured again where it repeats. Most are that small.
const FEWEST_BYTES_TO_REMEMBER: usize = 1024;

/// The size of a value once each of its fields is listed with its whole path, as blame lists them.
///
/// An alias shares its anchor's value, and fields share the keys above them. So this can be far more than the text.
#[derive(Clone, Copy, Default)]
pub struct ExpandedSize {
    /// A string may hold configuration, so each of its lines and commas counts as a field.
    pub fields: usize,
    pub bytes: usize,
}

impl ExpandedSize {
    /// The size of both values together.
    pub fn plus(self, other: ExpandedSize) -> ExpandedSize {
        ExpandedSize { fields: self.fields.saturating_add(other.fields), bytes: self.bytes.saturating_add(other.bytes) }
    }

    /// The size of the same value one step further down, where that step's name has `name_bytes` bytes.
    fn under(self, name_bytes: usize) -> ExpandedSize {
        let path_bytes = self.fields.saturating_mul(name_bytes + ".".len());
        ExpandedSize { bytes: self.bytes.saturating_add(path_bytes), ..self }
    }
}

/// Gives the length of what a list's item is called in a path, such as `web` in `[name=web]`.
type ItemNameBytes = fn(&Value) -> usize;

/// Measures values without expanding them: a large map or list that repeats is visited once.
#[derive(Default)]
pub struct ExpandedSizes {
    by_digest: FxHashMap<u128, ExpandedSize>,
    /// Without this, the names of items are not counted.
    item_name_bytes: Option<ItemNameBytes>,
}

impl ExpandedSizes {
    /// The expanded size of a value.
    pub fn of(&mut self, value: &Value) -> ExpandedSize {
        let tag_bytes = value.tag().map_or(0, str::len);
        if value.is_field() {
            let text = value.text().unwrap_or("");
            let separators = memchr::memchr2_iter(b'\n', b',', text.as_bytes()).count();
            return ExpandedSize { fields: 1 + separators, bytes: tag_bytes + text.len() };
        }
        if let Some(size) = self.by_digest.get(&value.digest()) {
            return *size;
        }
        let mut size = ExpandedSize { fields: 0, bytes: tag_bytes + COLLECTION_BYTES };
        for (key, child) in value.entries() {
            size = size.plus(self.of(child).under(key.len()));
        }
        for item in value.items() {
            let name_bytes = self.item_name_bytes.map_or(0, |name_bytes| name_bytes(item));
            size = size.plus(self.of(item).under(name_bytes));
        }
        if size.bytes >= FEWEST_BYTES_TO_REMEMBER {
            self.by_digest.insert(value.digest(), size);
        }
        size
    }
}

/// Refuses the documents of a file of `file_bytes` bytes if listing their fields would take too much.
///
/// The YAML parser limits the aliases of one text. This also sees long keys, and the aliases within embedded texts.
pub fn check_expanded_size(
    documents: &[Value],
    file_bytes: usize,
    item_name_bytes: ItemNameBytes,
) -> Result<(), Unreadable> {
    let mut sizes = ExpandedSizes { item_name_bytes: Some(item_name_bytes), ..ExpandedSizes::default() };
    let size = documents.iter().fold(ExpandedSize::default(), |sum, document| sum.plus(sizes.of(document)));
    if size.fields > file_bytes + MAX_ALIASED_FIELDS {
        return Err(Unreadable::after(&[], too_many_aliased_fields()));
    }
    if size.bytes > file_bytes.saturating_mul(MAX_EXPANSION).saturating_add(SPARE_EXPANDED_BYTES) {
        let message = format!(
            "the paths and values of its fields take more than the limit of {} MiB plus {MAX_EXPANSION} times its size",
            SPARE_EXPANDED_BYTES >> 20
        );
        return Err(Unreadable::after(&[], message));
    }
    Ok(())
}

/// The message for aliases that add this much to a text, if that is past a limit.
pub fn aliases_past_limit(added: ExpandedSize) -> Option<String> {
    if added.fields > MAX_ALIASED_FIELDS {
        return Some(too_many_aliased_fields());
    }
    if added.bytes > MAX_ALIASED_BYTES {
        return Some(format!("aliases expand to more than the limit of {} MiB", MAX_ALIASED_BYTES >> 20));
    }
    None
}

fn too_many_aliased_fields() -> String {
    format!("aliases expand to more than the limit of {MAX_ALIASED_FIELDS} fields")
}
