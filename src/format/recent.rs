//! Lets a key or a short scalar that repeats be stored once.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::tree::{Key, ScalarKind, Value, ValueData};

/// A longer scalar seldom repeats.
const LONGEST_SCALAR: usize = 32;
/// A text gets one slot for this many of its bytes.
const BYTES_PER_SLOT: usize = 128;
const MOST_SLOTS: usize = 4096;
const SLOTS_FOR_MANY_TEXTS: usize = 1024;

/// The keys and scalars that a parser read last. Each has the slot that its hash picks, until another takes that.
pub struct RecentScalars {
    /// Their number is a power of two.
    slots: Vec<Slot>,
}

#[derive(Clone, Default)]
struct Slot {
    key: Option<Key>,
    scalar: Option<Value>,
}

impl RecentScalars {
    /// An empty table of a size that suits the text.
    pub fn for_text(text: &str) -> RecentScalars {
        let count = (text.len() / BYTES_PER_SLOT).next_power_of_two().min(MOST_SLOTS);
        RecentScalars { slots: vec![Slot::default(); count] }
    }

    /// An empty table for use with many texts.
    pub fn for_many_texts() -> RecentScalars {
        RecentScalars { slots: vec![Slot::default(); SLOTS_FOR_MANY_TEXTS] }
    }

    fn slot(&mut self, text: &str) -> &mut Slot {
        let position = FxBuildHasher.hash_one(text.as_bytes()) as usize & (self.slots.len() - 1);
        &mut self.slots[position]
    }

    /// The key with this text.
    pub fn key(&mut self, text: &str) -> Key {
        match &mut self.slot(text).key {
            Some(key) if **key == *text => key.clone(),
            other => other.insert(text.into()).clone(),
        }
    }

    /// The scalar with this kind and text, and without a tag.
    pub fn scalar(&mut self, kind: ScalarKind, text: &str) -> Value {
        if text.len() > LONGEST_SCALAR {
            return Value::scalar(kind, text);
        }
        let is_wanted = |value: &Value| match value.data() {
            ValueData::Scalar(own_kind, own_text) => *own_kind == kind && **own_text == *text,
            _ => false,
        };
        match &mut self.slot(text).scalar {
            Some(value) if is_wanted(value) => value.clone(),
            other => other.insert(Value::scalar(kind, text)).clone(),
        }
    }
}
