//! Keeps the small files parsed last, since the variants of one unit have mostly the same ones.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::ParsedFile;
use crate::base::Blob;
use crate::format::Format;

/// Of text, in the cache and in one file. A parsed file takes some fifty times as much.
const MOST_BYTES: usize = 512 << 10;
const MOST_IN_ONE: usize = MOST_BYTES / 8;

#[derive(Default)]
struct ParseCache {
    files: FxHashMap<(String, u64), Arc<ParsedFile>>,
    bytes: usize,
}

static CACHE: LazyLock<Mutex<ParseCache>> = LazyLock::new(Mutex::default);

/// As [`ParsedFile::parse_as`].
pub fn parse(format: Option<&'static dyn Format>, path: &str, blob: Blob) -> Arc<ParsedFile> {
    if blob.bytes.len() > MOST_IN_ONE {
        return ParsedFile::parse_as(format, path, blob).into();
    }
    let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    let key = (path.to_owned(), xxhash_rust::xxh3::xxh3_64(&blob.bytes));
    let known = cache().files.get(&key).cloned();
    known.filter(|file| file.is_parse_of(&blob, format)).unwrap_or_else(|| {
        let (file, mut cache) = (Arc::new(ParsedFile::parse_as(format, path, blob)), cache());
        let cleared = (cache.bytes > MOST_BYTES).then(|| std::mem::take(&mut *cache));
        cache.bytes += file.blob.bytes.len();
        cache.files.insert(key, file.clone());
        drop((cache, cleared));
        file
    })
}
