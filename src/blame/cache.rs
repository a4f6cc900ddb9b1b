//! Results kept in the Git directory between runs.
//!
//! An entry is a file named for all that its content depends on, so none goes stale. It appears by rename and carries a
//! checksum, so concurrent runs are safe and a damaged one is a miss. Where nothing can be written, nothing is.

use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_128;

/// Raise this whenever the same history would give other marks, or an entry is laid out otherwise.
const REVISION: u32 = 3;
const MOST_BYTES: u64 = 128 << 20;
/// What a file costs on disk at the least.
const BLOCK: u64 = 4096;

pub struct Cache {
    /// None turns the cache off.
    dir: Option<PathBuf>,
    salt: Vec<u8>,
    /// Nothing was there when we began, so nothing is looked for.
    is_new: bool,
    has_grown: AtomicBool,
}

impl Cache {
    pub fn new(dir: Option<PathBuf>, salt: &[u8]) -> Cache {
        let salt = [format!("{} {REVISION} ", env!("CARGO_PKG_VERSION")).as_bytes(), salt].concat();
        Cache {
            is_new: dir.as_ref().is_none_or(|dir| !dir.exists()),
            dir,
            salt: xxh3_128(&salt).to_le_bytes().into(),
            has_grown: AtomicBool::new(false),
        }
    }

    fn file(&self, key: &impl Serialize) -> Option<PathBuf> {
        let key = postcard::to_extend(key, self.salt.clone()).ok()?;
        Some(self.dir.as_ref()?.join(format!("{:032x}", xxh3_128(&key))))
    }

    /// It covers the entry's name too, so that one file copied over another is noticed.
    fn checksum(file: &std::path::Path, body: &[u8]) -> [u8; 16] {
        (xxh3_128(body) ^ xxh3_128(file.file_name().unwrap_or_default().as_encoded_bytes())).to_le_bytes()
    }

    pub fn get<T: DeserializeOwned>(&self, key: &impl Serialize) -> Option<T> {
        let file = (!self.is_new).then(|| self.file(key))??;
        let bytes = std::fs::read(&file).ok()?;
        let (checksum, body) = bytes.split_first_chunk()?;
        (*checksum == Cache::checksum(&file, body)).then(|| postcard::from_bytes(body).ok())?
    }

    pub fn put(&self, key: &impl Serialize, value: &impl Serialize) {
        let write = || {
            let (dir, file) = (self.dir.as_ref()?, self.file(key)?);
            std::fs::create_dir_all(dir).ok()?;
            let mut temporary = tempfile::NamedTempFile::new_in(dir).ok()?;
            let body = postcard::to_stdvec(value).ok()?;
            temporary.write_all(&[&Cache::checksum(&file, &body)[..], &body].concat()).ok()?;
            temporary.persist(file).ok()
        };
        self.has_grown.fetch_or(write().is_some(), Ordering::Relaxed);
    }

    /// Over the limit, removes the oldest entries until a quarter of it is free.
    fn trim(&self, limit: u64) {
        let listing = self.dir.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let sized = |file: std::fs::DirEntry| {
            let about = file.metadata().ok()?;
            Some((about.modified().ok()?, about.len().next_multiple_of(BLOCK), file.path()))
        };
        let mut entries: Vec<_> = listing.filter_map(sized).collect();
        let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
        if total > limit {
            entries.sort();
            for (_, size, file) in entries {
                if total > limit / 4 * 3 && std::fs::remove_file(file).is_ok() {
                    total -= size;
                }
            }
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if *self.has_grown.get_mut() {
            self.trim(MOST_BYTES);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_its_limit() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::new(Some(dir.path().into()), b"");
        (0..40).for_each(|key| cache.put(&key, &"value"));
        cache.trim(20 * BLOCK);
        assert_eq!((0..40).filter(|key| cache.get::<String>(key).is_some()).count(), 15);
    }

    #[test]
    fn another_salt_misses() {
        let dir = tempfile::tempdir().unwrap();
        Cache::new(Some(dir.path().into()), b"one").put(&1, &2);
        assert_eq!(Cache::new(Some(dir.path().into()), b"one").get(&1), Some(2));
        assert_eq!(Cache::new(Some(dir.path().into()), b"two").get::<i32>(&1), None);
    }
}
