//! Keeps the small files that were parsed last, since the variants of one unit have mostly the same files.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::parsed_file::ParsedFile;
use crate::base::Blob;
use crate::format::Format;

/// The cache is emptied when it holds more text than this. A parsed file takes some fifty times as much as its text.
const MOST_BYTES: usize = 512 << 10;
/// A larger file is not kept.
const MOST_BYTES_IN_ONE_FILE: usize = MOST_BYTES / 8;

#[derive(Default)]
struct ParseCache {
    /// By path and the hash of the bytes.
    files: FxHashMap<(String, u64), Arc<ParsedFile>>,
    bytes: usize,
}

fn cache() -> MutexGuard<'static, ParseCache> {
    static CACHE: LazyLock<Mutex<ParseCache>> = LazyLock::new(Mutex::default);
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Parses as [`ParsedFile::parse_beside`] does, unless the cache has the file.
pub fn parse(
    format: Option<&'static dyn Format>,
    path: &str,
    blob: Blob,
    similar: Option<&ParsedFile>,
) -> Arc<ParsedFile> {
    if blob.bytes.len() > MOST_BYTES_IN_ONE_FILE {
        return ParsedFile::parse_beside(format, path, blob, similar).into();
    }
    let key = (path.to_owned(), xxhash_rust::xxh3::xxh3_64(&blob.bytes));
    let known = cache().files.get(&key).cloned();
    if let Some(file) = known.filter(|file| file.is_parse_of(&blob, format)) {
        return file;
    }
    let file = Arc::new(ParsedFile::parse_beside(format, path, blob, similar));
    let mut cache = cache();
    let evicted = (cache.bytes > MOST_BYTES).then(|| std::mem::take(&mut *cache));
    cache.bytes += file.blob.bytes.len();
    cache.files.insert(key, file.clone());
    // Freeing the evicted files takes a while, so other threads get the lock back first.
    drop(cache);
    drop(evicted);
    file
}
