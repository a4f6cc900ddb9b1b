//! The files of a commit, of the index or of the work tree.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use rayon::iter::Either;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::{Repo, RepoView, TreeEntry};
use crate::base::{Blob, FileMode, Oid, below, parents};

/// For more paths than this, listing everything once is quicker than looking each up.
const FEW_PATHS: usize = 64;

/// The names of some files, before any is read.
pub struct FileListing<'a> {
    repo: &'a Repo,
    /// Those that are as Git has stored them.
    clean: Vec<(String, TreeEntry)>,
    /// Those to be read from the work tree, where some may be missing.
    edited: Vec<String>,
    is_checked_out: bool,
}

impl Repo {
    /// The `wanted` files at or under the paths.
    pub fn files(
        &self,
        view: &RepoView,
        paths: &[&str],
        wanted: impl Fn(&str) -> bool,
    ) -> Result<BTreeMap<String, Blob>> {
        self.listing(view, paths)?.read(wanted)
    }

    /// Whether there is a file or a directory at a path, or in the work tree, was at HEAD.
    pub fn exists(&self, view: &RepoView, path: &str) -> Result<bool> {
        let is_committed = view.commit().map(|commit| self.entry(commit, path)).transpose()?.flatten().is_some();
        Ok(is_committed || path.is_empty() || view.dirty().iter().any(|dirty| below(path, dirty).is_some()))
    }

    /// Files with unresolved conflicts are left out of the index's.
    pub fn listing(&self, view: &RepoView, paths: &[&str]) -> Result<FileListing<'_>> {
        let places: FxHashSet<&str> = paths.iter().copied().collect();
        let is_asked = |path: &str| places.contains(path) || parents(path).any(|dir| places.contains(dir));
        let is_whole = paths.len() > FEW_PATHS || places.contains("");
        let entry =
            |mode: &str, oid: &str| Some(TreeEntry { mode: FileMode::from_octal(mode)?, oid: Oid::from_hex(oid)? });
        let parse = |records: Vec<String>| {
            let one = |record: &String| {
                let (head, path) = record.split_once('\t').filter(|(_, path)| is_asked(path))?;
                match head.split(' ').collect_tuple()? {
                    (mode, oid, "0") | (mode, "blob" | "commit", oid) => Some((path.to_owned(), entry(mode, oid)?)),
                    _ => None,
                }
            };
            records.iter().filter_map(one).collect_vec()
        };
        let mut clean = match (view, view.commit()) {
            _ if paths.is_empty() => Vec::new(),
            (RepoView::Index, _) => {
                let paths = if is_whole { &[""] } else { paths };
                parse(self.git().args(["ls-files", "--stage", "-z"]).paths(paths.iter().copied()).records()?)
            }
            (_, Some(commit)) if is_whole => {
                parse(self.git().args(["ls-tree", "-r", "-z", "--full-tree", &commit.to_string()]).records()?)
            }
            (_, Some(commit)) => {
                paths.iter().map(|path| self.list(commit, path)).flatten_ok().collect::<Result<_>>()?
            }
            (_, None) => Vec::new(),
        };
        clean.retain(|(path, _)| view.dirty().binary_search(path).is_err());
        let edited = view.dirty().iter().filter(|path| is_asked(path)).cloned().collect();
        Ok(FileListing { repo: self, clean, edited, is_checked_out: matches!(view, RepoView::WorkTree { .. }) })
    }

    /// The work tree's file if it has the entry's very bytes. Hashing it is much faster than unpacking them.
    fn checked_out(&self, path: &str, entry: TreeEntry) -> Option<Blob> {
        let file = self.root.as_ref().filter(|_| entry.mode.is_regular())?.join(path);
        file.symlink_metadata().ok().filter(|it| it.is_file() && it.len() <= self.largest_file as u64)?;
        let bytes = std::fs::read(file).ok()?;
        let header = format!("blob {}\0", bytes.len());
        let is_it = match entry.oid.as_bytes() {
            id if id.len() == 20 => *Sha1::new().chain_update(header).chain_update(&bytes).finalize() == *id,
            id => *Sha256::new().chain_update(header).chain_update(&bytes).finalize() == *id,
        };
        is_it.then(|| Blob { mode: entry.mode, bytes: bytes.into() })
    }
}

impl FileListing<'_> {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.clean.iter().map(|(path, _)| &**path).chain(self.edited.iter().map(String::as_str))
    }

    /// Equal files are read once, and share their bytes.
    pub fn read(mut self, wanted: impl Fn(&str) -> bool) -> Result<BTreeMap<String, Blob>> {
        self.clean.retain(|(path, _)| wanted(path));
        self.edited.retain(|path| wanted(path));
        let mut firsts = rustc_hash::FxHashMap::<Oid, &(String, TreeEntry)>::default();
        self.clean.iter().for_each(|file| _ = firsts.entry(file.1.oid).or_insert(file));
        let copy = |(path, entry): &(String, TreeEntry)| {
            let copy = self.is_checked_out.then(|| self.repo.checked_out(path, *entry)).flatten();
            copy.map_or_else(|| Either::Right((path.clone(), *entry)), |blob| Either::Left((path.clone(), blob)))
        };
        let distinct = firsts.values().copied().sorted_by_key(|(path, _)| path).collect_vec();
        let (mut read, stored): (BTreeMap<_, _>, Vec<_>) = distinct.into_par_iter().partition_map(copy);
        read.extend(self.repo.blobs(stored)?);
        let bytes: rustc_hash::FxHashMap<Oid, _> =
            firsts.iter().filter_map(|(oid, (path, _))| Some((*oid, read.remove(path)?.bytes))).collect();
        let blob = |(path, entry): (String, TreeEntry)| {
            Some((path, Blob { mode: entry.mode, bytes: bytes.get(&entry.oid)?.clone() }))
        };
        let mut files: BTreeMap<_, _> = self.clean.into_iter().filter_map(blob).collect();
        if !self.edited.is_empty() {
            files.extend(self.repo.work_files(&self.edited)?);
        }
        Ok(files)
    }
}
