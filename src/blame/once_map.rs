//! A map that threads share, and whose values are each computed once.

use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use rustc_hash::FxHashMap;

/// Unlike [`crate::base::Memo`], it makes a thread wait for a value that another thread is computing.
pub struct OnceMap<K, V>(Mutex<FxHashMap<K, Slot<V>>>);

/// The place of one value. It is locked while the value is computed.
type Slot<V> = Arc<Mutex<Option<Arc<V>>>>;

impl<K: Hash + Eq, V> OnceMap<K, V> {
    /// An empty map.
    pub fn new() -> Self {
        OnceMap(Mutex::default())
    }

    /// The value for the key, which is computed if it is not there. An error is not remembered.
    pub fn get_or_compute(&self, key: K, compute: impl FnOnce() -> Result<Arc<V>>) -> Result<Arc<V>> {
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let mut value = slot.lock().unwrap_or_else(PoisonError::into_inner);
        match &*value {
            Some(value) => Ok(value.clone()),
            None => Ok(value.insert(compute()?).clone()),
        }
    }

    /// The value for the key, if it is there and needs no waiting.
    pub fn get_if_ready(&self, key: &K) -> Option<Arc<V>> {
        self.0.lock().ok()?.get(key)?.try_lock().ok()?.clone()
    }
}
