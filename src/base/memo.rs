//! Remembers answers for work that runs on every core.

use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

pub struct Memo<K, V>(Mutex<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<K: Hash + Eq + Clone, V: Clone> Memo<K, V> {
    /// No lock is held during `find`, which may hand work to the pool. So two threads may both find one answer.
    pub fn get(&self, key: &K, find: impl FnOnce() -> V) -> V {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = known().get(key).cloned();
        found.unwrap_or_else(|| {
            let value = find();
            known().entry(key.clone()).or_insert(value).clone()
        })
    }
}
