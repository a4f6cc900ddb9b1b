//! Values, free of layout. They are immutable and shared, and compare by digest in constant time.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::base::{Fingerprint, short_hash};

pub type Key = Arc<str>;

/// What a scalar is. Two scalars are equal if kind and spelling are, so `1.10` is not `1.1`.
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

pub enum ValueData {
    Scalar(ScalarKind, Box<str>),
    Map(Map),
    List(Vec<Value>),
}

/// Entries in the order written. Key order is no part of a map's value.
pub struct Map {
    entries: Vec<(Key, Value)>,
    sorted: Box<[u32]>,
}

impl Map {
    fn new(mut entries: Vec<(Key, Value)>) -> Map {
        let mut sorted: Box<[u32]> = (0..entries.len() as u32).collect();
        sorted.sort_by(|&a, &b| entries[a as usize].0.cmp(&entries[b as usize].0));
        let repeats = |pair: &&[u32]| entries[pair[0] as usize].0 == entries[pair[1] as usize].0;
        let mut shadowed: Vec<u32> = sorted.windows(2).filter(repeats).map(|pair| pair[0]).collect();
        if shadowed.is_empty() {
            return Map { entries, sorted };
        }
        shadowed.sort_unstable();
        let mut positions = 0..;
        entries.retain(|_| positions.next().is_some_and(|at| shadowed.binary_search(&at).is_err()));
        Map::new(entries)
    }

    pub fn entries(&self) -> &[(Key, Value)] {
        &self.entries
    }

    /// Entries by key: an order that equal maps share.
    pub fn sorted(&self) -> impl Iterator<Item = &(Key, Value)> {
        self.sorted.iter().map(|&at| &self.entries[at as usize])
    }

    /// The key's place in [`Map::sorted`], and its value.
    pub fn rank(&self, key: &str) -> Option<(usize, &Value)> {
        let rank = self.sorted.binary_search_by(|&at| (*self.entries[at as usize].0).cmp(key)).ok()?;
        Some((rank, &self.entries[self.sorted[rank] as usize].1))
    }
}

#[derive(Clone)]
pub struct Value(Arc<Inner>);

struct Inner {
    digest: u128,
    fields: u32,
    depth: u16,
    tag: Option<Box<str>>,
    data: ValueData,
}

impl Value {
    pub fn scalar(kind: ScalarKind, text: impl Into<Box<str>>) -> Value {
        Value::tagged(ValueData::Scalar(kind, text.into()), None)
    }

    pub fn string(text: impl Into<Box<str>>) -> Value {
        Value::scalar(ScalarKind::String, text)
    }

    pub fn list(items: Vec<Value>, tag: Option<&str>) -> Value {
        Value::tagged(ValueData::List(items), tag)
    }

    /// Of entries with the same key, the last one counts.
    pub fn map(entries: Vec<(Key, Value)>, tag: Option<&str>) -> Value {
        Value::tagged(ValueData::Map(Map::new(entries)), tag)
    }

    pub fn tagged(data: ValueData, tag: Option<&str>) -> Value {
        let (mut fields, mut depth) = (0u32, 0u16);
        let mut bytes = Vec::new();
        let mut add = |key: &str, child: &Value| {
            fields = fields.saturating_add(child.0.fields);
            depth = depth.max(child.0.depth.saturating_add(1));
            bytes.extend_from_slice(&child.0.digest.to_le_bytes());
            bytes.extend_from_slice(key.as_bytes());
            bytes.push(0xff);
        };
        let mut digest = match &data {
            ValueData::Scalar(kind, text) => xxh3_128_with_seed(canonical(*kind, text).as_bytes(), *kind as u64),
            ValueData::Map(map) => {
                map.sorted().for_each(|(key, child)| add(key, child));
                xxh3_128_with_seed(&bytes, 16)
            }
            ValueData::List(items) => {
                items.iter().for_each(|child| add("", child));
                xxh3_128_with_seed(&bytes, 17)
            }
        };
        if let Some(tag) = tag {
            digest = xxh3_128_with_seed(&[&digest.to_le_bytes(), tag.as_bytes()].concat(), 18);
        }
        Value(Arc::new(Inner { digest, fields: fields.max(1), depth, tag: tag.map(Box::from), data }))
    }

    pub fn data(&self) -> &ValueData {
        &self.0.data
    }

    pub fn tag(&self) -> Option<&str> {
        self.0.tag.as_deref()
    }

    /// For this process only; files hold [`Value::fingerprint`].
    pub fn digest(&self) -> u128 {
        self.0.digest
    }

    /// How many fields this value is or holds.
    pub fn fields(&self) -> usize {
        self.0.fields as usize
    }

    pub fn depth(&self) -> usize {
        self.0.depth.into()
    }

    /// A scalar, or an empty map or list.
    pub fn is_field(&self) -> bool {
        self.0.depth == 0
    }

    pub fn kind(&self) -> Option<ScalarKind> {
        match self.data() {
            ValueData::Scalar(kind, _) => Some(*kind),
            _ => None,
        }
    }

    /// The spelling of a scalar other than null.
    pub fn text(&self) -> Option<&str> {
        match self.data() {
            ValueData::Scalar(kind, text) if *kind != ScalarKind::Null => Some(text),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self.data() {
            ValueData::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match self.data() {
            ValueData::List(items) => Some(items),
            _ => None,
        }
    }

    /// A map's entries; none for any other value.
    pub fn entries(&self) -> &[(Key, Value)] {
        self.as_map().map_or(&[], Map::entries)
    }

    /// A list's items; none for any other value.
    pub fn items(&self) -> &[Value] {
        self.as_list().unwrap_or(&[])
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        Some(self.as_map()?.rank(key)?.1)
    }

    pub fn at(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().try_fold(self, |value, key| value.get(key))
    }

    pub fn text_at(&self, keys: &[&str]) -> Option<&str> {
        self.at(keys)?.text()
    }

    /// Both are maps, or both are lists.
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
                let kind = match kind {
                    ScalarKind::Null => "null",
                    ScalarKind::Bool => "bool",
                    ScalarKind::Number => "number",
                    ScalarKind::String => "string",
                    ScalarKind::Unquoted => "unquoted",
                    ScalarKind::Alias => "alias",
                };
                short_hash([kind, tag, &canonical(self.kind().unwrap_or(ScalarKind::Null), text)])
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

fn canonical(kind: ScalarKind, text: &str) -> Cow<'_, str> {
    match kind {
        ScalarKind::Null => "".into(),
        ScalarKind::Bool | ScalarKind::Unquoted => text.to_ascii_lowercase().into(),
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
