//! Keeps the small files parsed last, since the variants of one unit have mostly the same ones.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::File;
use crate::format::Format;
use crate::git::Blob;

/// Of text, on the shelf and in one file. A parsed file takes some fifty times as much.
const MOST_BYTES: usize = 512 << 10;
const MOST_IN_ONE: usize = MOST_BYTES / 8;

#[derive(Default)]
struct Shelf {
    files: FxHashMap<(String, u64), Arc<File>>,
    bytes: usize,
}

static SHELF: LazyLock<Mutex<Shelf>> = LazyLock::new(Mutex::default);

/// As [`File::parse_as`].
pub fn parse(format: Option<&'static dyn Format>, path: &str, blob: Blob) -> Arc<File> {
    if blob.bytes.len() > MOST_IN_ONE {
        return File::parse_as(format, path, blob).into();
    }
    let shelf = || SHELF.lock().unwrap_or_else(PoisonError::into_inner);
    let key = (path.to_owned(), xxhash_rust::xxh3::xxh3_64(&blob.bytes));
    let known = shelf().files.get(&key).cloned();
    known.filter(|file| file.blob == blob && file.format.map(Format::name) == format.map(Format::name)).unwrap_or_else(
        || {
            let (file, mut shelf) = (Arc::new(File::parse_as(format, path, blob)), shelf());
            let cleared = (shelf.bytes > MOST_BYTES).then(|| std::mem::take(&mut *shelf));
            shelf.bytes += file.blob.bytes.len();
            shelf.files.insert(key, file.clone());
            drop((shelf, cleared));
            file
        },
    )
}
