//! Keeps results in the Git directory between runs.
//!
//! An entry is a file whose name is a hash of all that its content depends on, so no entry goes stale. It is written by
//! a rename and carries a checksum, so concurrent runs are safe, and a damaged entry is a miss. A cache that cannot be
//! written is no error.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_128;

use super::repo::Repo;

/// Raise this whenever the same history would give other marks, or the layout of an entry changes.
const REVISION: u32 = 9;
const MOST_BYTES: u64 = 128 << 20;
/// The least room that a file takes on disk.
const DISK_BLOCK: u64 = 4096;

/// A map from keys to values that is stored on disk.
pub struct Cache {
    /// None if the cache is off.
    dir: Option<PathBuf>,
    /// It is hashed together with each key.
    salt: Vec<u8>,
    /// The directory did not exist when the cache was opened, so it is not searched.
    was_empty: bool,
    has_grown: AtomicBool,
}

/// The file of an entry. The oldest sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EntryFile {
    modified: SystemTime,
    size_on_disk: u64,
    path: PathBuf,
}

impl Cache {
    /// Opens the cache in `dir`. `salt` stands for all that the values depend on, besides their keys.
    pub fn new(dir: Option<PathBuf>, salt: &[u8]) -> Cache {
        let was_empty = dir.as_ref().is_none_or(|dir| !dir.exists());
        Cache { dir, salt: hashed_salt(salt), was_empty, has_grown: false.into() }
    }

    /// Another cache in the same directory. If that was empty when this one was opened, neither searches it.
    pub fn with_salt(&self, salt: &[u8]) -> Cache {
        Cache { dir: self.dir.clone(), salt: hashed_salt(salt), was_empty: self.was_empty, has_grown: false.into() }
    }

    /// The directory in which a repository keeps its caches.
    pub fn dir_in(repo: &Repo) -> PathBuf {
        repo.data_dir().join("cache")
    }

    /// A cache that has nothing and keeps nothing.
    pub fn off() -> Cache {
        Cache::new(None, &[])
    }

    /// The value that an earlier run stored for the key.
    pub fn get<T: DeserializeOwned>(&self, key: &impl Serialize) -> Option<T> {
        if self.was_empty {
            return None;
        }
        let path = self.path_of(key)?;
        let bytes = std::fs::read(&path).ok()?;
        let (stored_checksum, body) = bytes.split_first_chunk()?;
        if *stored_checksum != checksum(&path, body) {
            tracing::debug!(path = %path.display(), "cache miss: the entry is damaged");
            return None;
        }
        postcard::from_bytes(body).ok()
    }

    /// Stores a value for later runs, if it can.
    pub fn put(&self, key: &impl Serialize, value: &impl Serialize) {
        let (Some(dir), Some(path)) = (&self.dir, self.path_of(key)) else { return };
        match write_entry(dir, &path, value) {
            Ok(()) => self.has_grown.store(true, Ordering::Relaxed),
            Err(error) => tracing::debug!(%error, "a cache entry could not be written"),
        }
    }

    /// Makes an entry the newest, so that it is the last to go when the cache is full.
    pub fn renew(&self, key: &impl Serialize) {
        let Some(path) = self.path_of(key) else { return };
        let file = std::fs::File::options().write(true).open(path);
        if let Err(error) = file.and_then(|file| file.set_modified(SystemTime::now())) {
            tracing::debug!(%error, "a cache entry could not be renewed");
        }
    }

    fn path_of(&self, key: &impl Serialize) -> Option<PathBuf> {
        let salted_key = postcard::to_extend(key, self.salt.clone()).ok()?;
        Some(self.dir.as_ref()?.join(format!("{:032x}", xxh3_128(&salted_key))))
    }

    /// If the entries take more than `limit` bytes, removes the oldest until a quarter of the limit is free.
    fn trim(&self, limit: u64) {
        let listing = self.dir.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let mut entries: Vec<EntryFile> = listing.filter_map(|file| EntryFile::of(&file)).collect();
        let mut total: u64 = entries.iter().map(|entry| entry.size_on_disk).sum();
        if total <= limit {
            return;
        }
        tracing::debug!(total, limit, "the cache is full, so its oldest entries are removed");
        entries.sort();
        for entry in entries {
            if total > limit / 4 * 3 && std::fs::remove_file(entry.path).is_ok() {
                total -= entry.size_on_disk;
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

impl EntryFile {
    fn of(file: &std::fs::DirEntry) -> Option<EntryFile> {
        let metadata = file.metadata().ok()?;
        let size_on_disk = metadata.len().next_multiple_of(DISK_BLOCK);
        Some(EntryFile { modified: metadata.modified().ok()?, size_on_disk, path: file.path() })
    }
}

fn write_entry(dir: &Path, path: &Path, value: &impl Serialize) -> Result<()> {
    std::fs::create_dir_all(dir)?;
    let mut temporary = tempfile::NamedTempFile::new_in(dir)?;
    let body = postcard::to_stdvec(value)?;
    temporary.write_all(&[&checksum(path, &body)[..], &body].concat())?;
    temporary.persist(path)?;
    Ok(())
}

/// A salt together with the program's version, on which the values depend too.
fn hashed_salt(salt: &[u8]) -> Vec<u8> {
    let salted = [format!("{} {REVISION} ", env!("CARGO_PKG_VERSION")).as_bytes(), salt].concat();
    xxh3_128(&salted).to_le_bytes().into()
}

/// The checksum covers the entry's name too, so that one entry that was copied over another is noticed.
fn checksum(path: &Path, body: &[u8]) -> [u8; 16] {
    let name = path.file_name().unwrap_or_default();
    (xxh3_128(body) ^ xxh3_128(name.as_encoded_bytes())).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_its_limit() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::new(Some(dir.path().into()), b"");
        (0..40).for_each(|key| cache.put(&key, &"value"));
        cache.trim(20 * DISK_BLOCK);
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
