//! Configuration values without their layout. A value is immutable and cheap to clone. Each carries a digest of its
//! data, so two values compare in constant time.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::base::{Fingerprint, short_hash};

/// The key of an entry in a map.
pub type Key = Arc<str>;

// These seeds keep the digests of maps, lists and tagged values apart. A scalar's seed is the number of its kind.
const MAP_SEED: u64 = 16;
const LIST_SEED: u64 = 17;
const TAG_SEED: u64 = 18;

/// What each child adds, beside its key, to the bytes that are hashed: its digest and a separator.
const CHILD_BYTES: usize = size_of::<u128>() + 1;

/// The type of a scalar. Two scalars are equal if their kinds and spellings are, so `1.10` is not `1.1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarKind {
    Null,
    Bool,
    Number,
    String,
    /// Unquoted text whose type depends on the reader, such as `yes`, `22:30` or a date.
    Unquoted,
    /// A reference to an anchor, as written. Only the merge sees these; other code sees the target.
    Alias,
}

/// What a value holds. A scalar holds its text, without quotes and with its escapes resolved.
pub enum ValueData {
    Scalar(ScalarKind, Box<str>),
    Map(Map),
    List(Vec<Value>),
}

/// The entries of a map, in the order in which they were written. That order is no part of the map's value.
pub struct Map {
    entries: Vec<(Key, Value)>,
    /// The positions of the entries, in the order of their keys.
    sorted: Box<[u32]>,
}

impl Map {
    /// Builds a map. Where a key repeats, only its last entry is kept.
    fn new(entries: Vec<(Key, Value)>) -> Map {
        let key_at = |position: u32| &entries[position as usize].0;
        let mut sorted: Box<[u32]> = (0..entries.len() as u32).collect();
        // The sort is stable, so an entry that a later one shadows comes directly before it.
        sorted.sort_by_key(|&position| key_at(position));
        let mut shadowed = Vec::new();
        for pair in sorted.windows(2) {
            if key_at(pair[0]) == key_at(pair[1]) {
                shadowed.push(pair[0]);
            }
        }
        if shadowed.is_empty() {
            return Map { entries, sorted };
        }
        shadowed.sort_unstable();
        let kept = (0u32..).zip(entries).filter(|(position, _)| shadowed.binary_search(position).is_err());
        Map::new(kept.map(|(_, entry)| entry).collect())
    }

    /// The entries in the order in which they were written.
    pub fn entries(&self) -> &[(Key, Value)] {
        &self.entries
    }

    /// The entries in the order of their keys, which is the same for equal maps.
    pub fn sorted(&self) -> impl Iterator<Item = &(Key, Value)> {
        self.sorted.iter().map(|&at| &self.entries[at as usize])
    }

    /// Looks up a key, and returns its position in [`Map::sorted`] with its value.
    pub fn rank(&self, key: &str) -> Option<(usize, &Value)> {
        let rank = self.sorted.binary_search_by(|&at| (*self.entries[at as usize].0).cmp(key)).ok()?;
        Some((rank, &self.entries[self.sorted[rank] as usize].1))
    }
}

/// A scalar, a map or a list, with an optional YAML tag such as `!Ref`.
#[derive(Clone)]
pub struct Value(Arc<SharedValue>);

/// The data of a value, with the facts about it that are computed once, when it is built.
struct SharedValue {
    digest: u128,
    fields: u32,
    depth: u16,
    tag: Option<Box<str>>,
    data: ValueData,
}

impl Value {
    /// A scalar without a tag.
    pub fn scalar(kind: ScalarKind, text: impl Into<Box<str>>) -> Value {
        Value::tagged(ValueData::Scalar(kind, text.into()), None)
    }

    /// A string without a tag.
    pub fn string(text: impl Into<Box<str>>) -> Value {
        Value::scalar(ScalarKind::String, text)
    }

    /// A list of these items.
    pub fn list(items: Vec<Value>, tag: Option<&str>) -> Value {
        Value::tagged(ValueData::List(items), tag)
    }

    /// A map of these entries. Where a key repeats, its last entry counts.
    pub fn map(entries: Vec<(Key, Value)>, tag: Option<&str>) -> Value {
        Value::tagged(ValueData::Map(Map::new(entries)), tag)
    }

    /// Builds any value, and computes its digest from the digests of its children.
    pub fn tagged(data: ValueData, tag: Option<&str>) -> Value {
        let (mut fields, mut depth) = (0u32, 0u16);
        let mut bytes = SmallVec::<[u8; 512]>::with_capacity(match &data {
            ValueData::Scalar(..) => 0,
            ValueData::Map(map) => map.entries.iter().map(|(key, _)| CHILD_BYTES + key.len()).sum(),
            ValueData::List(items) => items.len() * CHILD_BYTES,
        });
        let mut add_child = |key: &str, child: &Value| {
            fields = fields.saturating_add(child.0.fields);
            depth = depth.max(child.0.depth.saturating_add(1));
            bytes.extend_from_slice(&child.0.digest.to_le_bytes());
            bytes.extend_from_slice(key.as_bytes());
            bytes.push(0xff);
        };
        let mut digest = match &data {
            ValueData::Scalar(kind, text) => {
                xxh3_128_with_seed(canonical_spelling(*kind, text).as_bytes(), *kind as u64)
            }
            ValueData::Map(map) => {
                map.sorted().for_each(|(key, child)| add_child(key, child));
                xxh3_128_with_seed(&bytes, MAP_SEED)
            }
            ValueData::List(items) => {
                items.iter().for_each(|child| add_child("", child));
                xxh3_128_with_seed(&bytes, LIST_SEED)
            }
        };
        if let Some(tag) = tag {
            digest = xxh3_128_with_seed(&[&digest.to_le_bytes(), tag.as_bytes()].concat(), TAG_SEED);
        }
        Value(Arc::new(SharedValue { digest, fields: fields.max(1), depth, tag: tag.map(Box::from), data }))
    }

    /// The same data with another tag.
    pub fn with_tag(&self, tag: Option<&str>) -> Value {
        match self.data() {
            _ if self.tag() == tag => self.clone(),
            ValueData::Scalar(kind, text) => Value::tagged(ValueData::Scalar(*kind, text.clone()), tag),
            ValueData::Map(map) => Value::map(map.entries.clone(), tag),
            ValueData::List(items) => Value::list(items.clone(), tag),
        }
    }

    /// What the value holds.
    pub fn data(&self) -> &ValueData {
        &self.0.data
    }

    /// The YAML tag as it was written, such as `!Ref`.
    pub fn tag(&self) -> Option<&str> {
        self.0.tag.as_deref()
    }

    /// A hash that equal values share. It may differ between releases, so files store [`Value::fingerprint`].
    pub fn digest(&self) -> u128 {
        self.0.digest
    }

    /// Whether one value is a clone of the other. Equal values that are not may differ in spelling and in order.
    pub fn is_clone_of(&self, other: &Value) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The number of fields in this value. A value that is itself a field has one.
    pub fn field_count(&self) -> usize {
        self.0.fields as usize
    }

    /// The number of steps in the longest path inside this value.
    pub fn depth(&self) -> usize {
        self.0.depth.into()
    }

    /// Whether this is a scalar, an empty map or an empty list.
    pub fn is_field(&self) -> bool {
        self.0.depth == 0
    }

    /// The type of a scalar, or `None` for a map or a list.
    pub fn kind(&self) -> Option<ScalarKind> {
        match self.data() {
            ValueData::Scalar(kind, _) => Some(*kind),
            _ => None,
        }
    }

    /// The text of a scalar, or `None` for null, a map or a list.
    pub fn text(&self) -> Option<&str> {
        match self.data() {
            ValueData::Scalar(kind, text) if *kind != ScalarKind::Null => Some(text),
            _ => None,
        }
    }

    /// The map, if this is one.
    pub fn as_map(&self) -> Option<&Map> {
        match self.data() {
            ValueData::Map(map) => Some(map),
            _ => None,
        }
    }

    /// The items, if this is a list.
    pub fn as_list(&self) -> Option<&[Value]> {
        match self.data() {
            ValueData::List(items) => Some(items),
            _ => None,
        }
    }

    /// The entries of a map. Any other value has none.
    pub fn entries(&self) -> &[(Key, Value)] {
        self.as_map().map_or(&[], Map::entries)
    }

    /// The items of a list. Any other value has none.
    pub fn items(&self) -> &[Value] {
        self.as_list().unwrap_or(&[])
    }

    /// The value under a key, if this is a map that has the key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        Some(self.as_map()?.rank(key)?.1)
    }

    /// The value under several nested keys, as in `value.at(&["metadata", "name"])`.
    pub fn at(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().try_fold(self, |value, key| value.get(key))
    }

    /// The text of the scalar under several nested keys.
    pub fn text_at(&self, keys: &[&str]) -> Option<&str> {
        self.at(keys)?.text()
    }

    /// Whether both values are maps, or both are lists.
    pub fn same_collection(&self, other: &Value) -> bool {
        matches!(
            (self.data(), other.data()),
            (ValueData::Map(_), ValueData::Map(_)) | (ValueData::List(_), ValueData::List(_))
        )
    }

    /// The digest that records store. Its definition is part of the file format.
    pub fn fingerprint(&self) -> Fingerprint {
        let tag = self.tag().unwrap_or("");
        let hash = match self.data() {
            ValueData::Scalar(kind, text) => {
                let kind_name = match kind {
                    ScalarKind::Null => "null",
                    ScalarKind::Bool => "bool",
                    ScalarKind::Number => "number",
                    ScalarKind::String => "string",
                    ScalarKind::Unquoted => "unquoted",
                    ScalarKind::Alias => "alias",
                };
                short_hash([kind_name, tag, &canonical_spelling(*kind, text)])
            }
            ValueData::Map(map) => {
                let entries = map.sorted().flat_map(|(key, child)| [key.to_string(), child.fingerprint().to_string()]);
                short_hash(["map".into(), tag.into()].into_iter().chain(entries))
            }
            ValueData::List(items) => short_hash(
                ["list".into(), tag.into()].into_iter().chain(items.iter().map(|item| item.fingerprint().to_string())),
            ),
        };
        Fingerprint::new(hash)
    }

    /// Converts a value of `serde_json`.
    pub fn from_json(json: &serde_json::Value) -> Value {
        use serde_json::Value as Json;
        match json {
            Json::Null => Value::scalar(ScalarKind::Null, ""),
            Json::Bool(flag) => Value::scalar(ScalarKind::Bool, flag.to_string()),
            Json::Number(number) => Value::scalar(ScalarKind::Number, number.to_string()),
            Json::String(text) => Value::string(text.as_str()),
            Json::Array(items) => Value::list(items.iter().map(Value::from_json).collect(), None),
            Json::Object(map) => Value::map(
                map.iter().map(|(key, child)| (key.as_str().into(), Value::from_json(child))).collect(),
                None,
            ),
        }
    }
}

/// The spelling by which scalars compare: `~` equals `null`, and `True` equals `true`.
fn canonical_spelling(kind: ScalarKind, text: &str) -> Cow<'_, str> {
    match kind {
        ScalarKind::Null => "".into(),
        ScalarKind::Bool | ScalarKind::Unquoted if text.bytes().any(|byte| byte.is_ascii_uppercase()) => {
            text.to_ascii_lowercase().into()
        }
        _ => text.into(),
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        self.0.digest == other.0.digest
    }
}

impl Eq for Value {}

/// Numbers keep their spelling; one that JSON cannot spell, such as `0644`, becomes a string.
impl serde::Serialize for Value {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.data() {
            ValueData::Scalar(ScalarKind::Null, _) => to.serialize_unit(),
            ValueData::Scalar(ScalarKind::Bool, text) => to.serialize_bool(text.eq_ignore_ascii_case("true")),
            ValueData::Scalar(ScalarKind::Number, text) if text.parse::<serde_json::Number>().is_ok() => {
                let raw = serde_json::value::RawValue::from_string(text.to_string());
                raw.map_err(serde::ser::Error::custom)?.serialize(to)
            }
            ValueData::Scalar(_, text) => to.serialize_str(text),
            ValueData::Map(map) => to.collect_map(map.entries.iter().map(|(key, child)| (key, child))),
            ValueData::List(items) => to.collect_seq(items),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(entries: &[(&str, &str)]) -> Value {
        Value::map(entries.iter().map(|(key, text)| (Key::from(*key), Value::string(*text))).collect(), None)
    }

    #[test]
    fn key_order_is_no_change_and_the_last_duplicate_counts() {
        assert_eq!(map(&[("a", "1"), ("b", "2")]), map(&[("b", "2"), ("a", "1")]));
        assert_eq!(map(&[("a", "1"), ("b", "2"), ("a", "3")]), map(&[("a", "3"), ("b", "2")]));
        assert_ne!(map(&[("a", "1"), ("b", "2")]), map(&[("a", "2"), ("b", "1")]));
    }

    #[test]
    fn spelling_and_type_count() {
        assert_ne!(Value::scalar(ScalarKind::Number, "1.10"), Value::scalar(ScalarKind::Number, "1.1"));
        assert_ne!(Value::scalar(ScalarKind::Number, "1"), Value::string("1"));
        assert_eq!(Value::scalar(ScalarKind::Null, "~"), Value::scalar(ScalarKind::Null, "null"));
    }

    #[test]
    fn json_keeps_the_spelling_of_numbers() {
        let list = Value::list(["1.10", "0644"].map(|text| Value::scalar(ScalarKind::Number, text)).into(), None);
        assert_eq!(format!("{list:?}"), r#"[1.10,"0644"]"#);
    }

    #[test]
    fn fingerprints_follow_the_documented_definition() {
        // printf 'number\0\0005\0' | sha256sum
        assert_eq!(&*Value::scalar(ScalarKind::Number, "5").fingerprint(), "f2c208efb1b54a19");
    }
}
