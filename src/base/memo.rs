//! A cache that several threads share.

use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

/// Remembers the value that was computed for each key.
pub struct Memo<K, V>(Mutex<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<K: Hash + Eq + Clone, V: Clone> Memo<K, V> {
    /// The value for `key`, computed if it is not known yet. No lock is held during `compute`, which may use rayon's
    /// threads, so two threads may both compute a value. The first to finish counts.
    pub fn get(&self, key: &K, compute: impl FnOnce() -> V) -> V {
        let values = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = values().get(key) {
            return value.clone();
        }
        let value = compute();
        values().entry(key.clone()).or_insert(value).clone()
    }
}
