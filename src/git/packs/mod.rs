//! Reads the old versions of files straight from Git's packs, in the format of `gitformat-pack(5)`.
//!
//! A pack stores most versions as a delta, which lists what to copy from another version and what to insert. Git builds
//! every version on the way to the one that is asked for, and then sends that through a pipe. For a large file with a
//! long history, that copying takes half as long as all the rest of a blame. A [`PackReader`] combines the deltas
//! first, and copies each version once.
//!
//! This is only a shorter way to the same bytes. Git reads whatever is not found here, is damaged or is too large.

mod delta;
mod entry;
mod index;
mod reader;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock};

use anyhow::Result;
use itertools::Itertools;

use self::index::PackIndex;
use self::reader::PackReader;
use super::repo::Repo;
use crate::base::Oid;

/// Each pack keeps two files open, and is searched for every blob. So only the largest are used.
const MOST_PACKS: usize = 16;

/// The packs of a repository, which are opened when they are first needed.
#[derive(Default)]
pub struct Packs {
    opened: OnceLock<Vec<Pack>>,
    /// One for each of rayon's threads, since a thread mostly goes on with the file that it has just read.
    readers: OnceLock<Vec<Mutex<PackReader>>>,
}

/// One `.pack` file, with its `.idx`.
struct Pack {
    index: PackIndex,
    data: File,
    /// How many bytes an id has. Neither file says so.
    id_length: usize,
}

/// Where an object is stored.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PackOffset {
    /// The position of its pack among the opened ones.
    pack: usize,
    offset: u64,
}

impl Repo {
    /// Does for blobs what [`Repo::each_object`] does, and is faster if they are versions of one file.
    pub(super) fn each_blob(&self, oids: &[Oid], mut take: impl FnMut(usize, Vec<u8>) -> Result<()>) -> Result<()> {
        let Some(first) = oids.first() else { return Ok(()) };
        let packs = self.packs.opened.get_or_init(|| self.open_packs(first.as_bytes().len()));
        let read = |offset| self.packs.reader_of_this_thread()?.read(packs, offset, self.largest_file);
        let offsets = oids.iter().map(|&oid| find(packs, oid)).collect_vec();
        let mut position = 0;
        while position < oids.len() {
            if let Some(bytes) = offsets[position].and_then(read) {
                take(position, bytes)?;
                position += 1;
                continue;
            }
            // Git reads the blobs up to the next packed one. If a packed one could not be read, Git reads all the rest,
            // which are likely to be as large or as damaged.
            let end = match offsets[position] {
                None => position + offsets[position..].iter().take_while(|offset| offset.is_none()).count(),
                Some(_) => oids.len(),
            };
            self.each_object(&oids[position..end], |in_request, bytes| take(position + in_request, bytes))?;
            position = end;
        }
        Ok(())
    }

    /// The largest packs of the repository and of those that it borrows objects from, as after `git clone --shared`.
    /// The repository's ids have `id_length` bytes.
    fn open_packs(&self, id_length: usize) -> Vec<Pack> {
        // A replace ref can give a blob other bytes than its id says, and only Git follows those.
        if !self.replace_refs().is_ok_and(<[u8]>::is_empty) {
            return Vec::new();
        }
        let own_dir = self.common_dir.join("objects");
        let alternates = std::fs::read_to_string(own_dir.join("info/alternates")).unwrap_or_default();
        let borrowed_dirs = alternates.lines().map(|line| own_dir.join(line));
        let mut indexes = borrowed_dirs.chain([own_dir.clone()]).flat_map(|dir| index_files(&dir)).collect_vec();
        indexes.sort_by_cached_key(|path| Reverse(path.metadata().map_or(0, |metadata| metadata.len())));
        indexes.iter().filter_map(|path| Pack::open(path, id_length)).take(MOST_PACKS).collect()
    }
}

impl Packs {
    /// A thread that is not rayon's shares the first reader.
    fn reader_of_this_thread(&self) -> Option<MutexGuard<'_, PackReader>> {
        let readers =
            self.readers.get_or_init(|| (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect());
        readers.get(rayon::current_thread_index().unwrap_or(0))?.lock().ok()
    }
}

impl Pack {
    fn open(index_file: &Path, id_length: usize) -> Option<Pack> {
        let data = File::open(index_file.with_extension("pack")).ok()?;
        Some(Pack { index: PackIndex::open(index_file)?, data, id_length })
    }
}

/// The `.idx` files of a directory of objects.
fn index_files(objects_dir: &Path) -> Vec<PathBuf> {
    let Ok(files) = std::fs::read_dir(objects_dir.join("pack")) else { return Vec::new() };
    let paths = files.flatten().map(|file| file.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "idx")).collect()
}

/// Where the first pack that has an object stores it.
fn find(packs: &[Pack], oid: Oid) -> Option<PackOffset> {
    packs.iter().enumerate().find_map(|(pack, Pack { index, .. })| Some(PackOffset { pack, offset: index.find(oid)? }))
}
