//! The files of a commit, of the index or of the work tree.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::convert::AttributeSource;
use super::objects::TreeEntry;
use super::repo::Repo;
use super::worktree::RepoView;
use crate::base::{Blob, Oid, below, parents};

/// For more paths than this, listing everything once is quicker than looking each up.
const FEW_PATHS: usize = 64;

/// The names of some files, before any of them is read.
pub struct FileListing<'a> {
    repo: &'a Repo,
    /// The files that are as Git has stored them.
    stored: Vec<(String, TreeEntry)>,
    /// The files to be read from the work tree, where some may be missing.
    edited: Vec<String>,
    /// The attributes under which the `stored` files were stored.
    attributes: AttributeSource,
    /// Whether the view is a commit, whose attributes may be quite unlike those of the work tree.
    is_commit: bool,
    /// Whether the work tree is likely to have the stored files too.
    is_checked_out: bool,
}

impl Repo {
    /// Reads the `wanted` files at or under the paths.
    pub fn files(
        &self,
        view: &RepoView,
        paths: &[&str],
        wanted: impl Fn(&str) -> bool,
    ) -> Result<BTreeMap<String, Blob>> {
        self.listing(view, paths)?.read(wanted)
    }

    /// Whether the view has a file or a directory at a path. One that is deleted but still committed counts too.
    pub fn exists(&self, view: &RepoView, path: &str) -> Result<bool> {
        let is_committed = view.commit().map(|commit| self.entry(commit, path)).transpose()?.flatten().is_some();
        Ok(is_committed || path.is_empty() || view.dirty().iter().any(|dirty| below(path, dirty).is_some()))
    }

    /// Lists the files at or under the paths. The index's listing leaves out files with unresolved conflicts.
    pub fn listing(&self, view: &RepoView, paths: &[&str]) -> Result<FileListing<'_>> {
        let asked: FxHashSet<&str> = paths.iter().copied().collect();
        let is_asked = |path: &str| asked.contains(path) || parents(path).any(|dir| asked.contains(dir));
        let mut stored = self.stored_entries(view, paths)?;
        stored.retain(|(path, _)| is_asked(path) && view.dirty().binary_search(path).is_err());
        let edited = view.dirty().iter().filter(|path| is_asked(path)).cloned().collect();
        Ok(FileListing {
            repo: self,
            stored,
            edited,
            attributes: AttributeSource::of(view),
            is_commit: matches!(view, RepoView::Commit(_)),
            is_checked_out: matches!(view, RepoView::WorkTree { .. }),
        })
    }

    /// The entries of the view's commit or index at or under the paths, and perhaps others too.
    fn stored_entries(&self, view: &RepoView, paths: &[&str]) -> Result<Vec<(String, TreeEntry)>> {
        let lists_everything = paths.len() > FEW_PATHS || paths.contains(&"");
        let list = match (view, view.commit()) {
            _ if paths.is_empty() => return Ok(Vec::new()),
            (RepoView::Index, _) => {
                let paths = if lists_everything { &[""] } else { paths };
                self.git().args(["ls-files", "--stage", "-z"]).paths(paths.iter().copied())
            }
            (_, Some(commit)) if lists_everything => {
                self.git().args(["ls-tree", "-r", "-z", "--full-tree", &commit.to_string()])
            }
            (_, Some(commit)) => return paths.iter().map(|path| self.list(commit, path)).flatten_ok().collect(),
            (_, None) => return Ok(Vec::new()),
        };
        Ok(list.records()?.iter().filter_map(|record| TreeEntry::parse_listed(record)).collect())
    }

    /// The work tree's file, if it has exactly the entry's bytes. Hashing it is much faster than unpacking them.
    fn checked_out(&self, path: &str, entry: TreeEntry) -> Option<Blob> {
        let file = self.root.as_ref()?.join(path);
        let metadata = file.symlink_metadata().ok()?;
        if !entry.mode.is_regular() || !metadata.is_file() || metadata.len() > self.largest_file as u64 {
            return None;
        }
        let bytes = std::fs::read(file).ok()?;
        is_id_of(entry.oid, &bytes).then(|| Blob::new(entry.mode, bytes))
    }
}

/// Whether `oid` is the id of the blob with these bytes.
fn is_id_of(oid: Oid, bytes: &[u8]) -> bool {
    let header = format!("blob {}\0", bytes.len());
    match oid.as_bytes() {
        id if id.len() == 20 => *Sha1::new().chain_update(header).chain_update(bytes).finalize() == *id,
        id => *Sha256::new().chain_update(header).chain_update(bytes).finalize() == *id,
    }
}

impl FileListing<'_> {
    /// The paths of the files, from the root.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.stored.iter().map(|(path, _)| path).chain(&self.edited).map(String::as_str)
    }

    /// Reads the `wanted` files, with their filters undone. Equal files are read once, and share their bytes.
    pub fn read(mut self, wanted: impl Fn(&str) -> bool) -> Result<BTreeMap<String, Blob>> {
        self.stored.retain(|(path, _)| wanted(path));
        self.edited.retain(|path| wanted(path));
        let blob_of = self.read_distinct_blobs()?;
        let mut files = BTreeMap::new();
        for (path, entry) in self.stored {
            if let Some(blob) = blob_of.get(&entry.oid) {
                files.insert(path, Blob { mode: entry.mode, ..blob.clone() });
            }
        }
        if self.is_commit || self.repo.may_have_filters(&files) {
            self.repo.undo_filters(self.attributes, &mut files)?;
        }
        if !self.edited.is_empty() {
            files.extend(self.repo.read_work_files(&self.edited)?);
        }
        Ok(files)
    }

    /// Reads each stored blob once: from the work tree where that has it, and from Git otherwise.
    fn read_distinct_blobs(&self) -> Result<FxHashMap<Oid, Blob>> {
        let distinct = self.stored.iter().unique_by(|(_, entry)| entry.oid).collect_vec();
        let from_work_tree = |(path, entry): &&(String, TreeEntry)| {
            if self.is_checked_out { Some((entry.oid, self.repo.checked_out(path, *entry)?)) } else { None }
        };
        let mut blob_of: FxHashMap<Oid, Blob> = distinct.par_iter().filter_map(from_work_tree).collect();
        let kept = || self.repo.kept_blobs.as_ref().and_then(|kept| kept.lock().ok());
        if let Some(kept) = kept() {
            blob_of.extend(distinct.iter().filter_map(|(_, entry)| Some((entry.oid, kept.get(&entry.oid)?.clone()))));
        }
        let missing = distinct.into_iter().filter(|(_, entry)| !blob_of.contains_key(&entry.oid)).collect_vec();
        let mut unpacked = self.repo.blobs(missing.iter().copied().cloned())?;
        for (path, entry) in missing {
            blob_of.extend(unpacked.remove(path).map(|blob| (entry.oid, blob)));
        }
        if let Some(mut kept) = kept() {
            kept.extend(blob_of.iter().map(|(oid, blob)| (*oid, blob.clone())));
        }
        Ok(blob_of)
    }
}
