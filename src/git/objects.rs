//! Reads blobs and trees, and compares trees.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::batch::{MAX_PENDING, Object, ObjectReader};
use super::repo::Repo;
use crate::base::{Blob, FileMode, Oid, join};

/// What a tree has under one name: a file, a symlink, a submodule or another tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TreeEntry {
    pub mode: FileMode,
    pub oid: Oid,
}

impl TreeEntry {
    /// Parses a record of `git ls-tree` or of `git ls-files --stage`. One side of a conflict gives `None`.
    pub(super) fn parse_listed(record: &str) -> Option<(String, TreeEntry)> {
        let (columns, path) = record.split_once('\t')?;
        let ((mode, oid, "0") | (mode, "blob" | "commit", oid)) = columns.split(' ').collect_tuple()? else {
            return None;
        };
        Some((path.to_owned(), TreeEntry { mode: FileMode::from_octal(mode)?, oid: Oid::from_hex(oid)? }))
    }

    fn is_dir(&self) -> bool {
        self.mode == FileMode::Directory
    }
}

/// A file that differs between two commits. A side that lacks the file is `None`.
#[derive(Clone, PartialEq)]
pub struct FileChange {
    pub path: String,
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

/// The entries of one tree, by their names.
pub type Tree = BTreeMap<Vec<u8>, TreeEntry>;

/// Parses a tree object, in which each entry is an octal mode, a space, a name, a zero byte and a binary id.
fn parse_tree(object: &Object) -> Option<Tree> {
    let mut tree = Tree::new();
    let mut rest = &object.bytes[..];
    while !rest.is_empty() {
        let (mode_and_name, after_name) = rest.split_at(memchr::memchr(0, rest)?);
        let (mode, name) = mode_and_name.split_at(memchr::memchr(b' ', mode_and_name)?);
        let (oid, after_entry) = after_name[1..].split_at_checked(object.oid.as_bytes().len())?;
        let mode = FileMode::from_octal(str::from_utf8(mode).ok()?)?;
        tree.insert(name[1..].to_vec(), TreeEntry { mode, oid: Oid::from_bytes(oid)? });
        rest = after_entry;
    }
    Some(tree)
}

fn checked_tree(object: &Object) -> Result<Tree> {
    parse_tree(object).with_context(|| format!("the tree {} is damaged", object.oid))
}

impl Repo {
    /// Ends the readers that are not in use, which takes a moment for each. A later read starts a new one.
    pub fn stop_idle_readers(&self) {
        let idle = self.idle_readers.lock().ok().map(|mut readers| std::mem::take(&mut *readers));
        drop(idle);
    }

    /// Lends `work` an idle reader, or a new one if all are in use.
    fn with_reader<T>(&self, work: impl FnOnce(&mut ObjectReader) -> Result<T>) -> Result<T> {
        let idle = self.idle_readers.lock().ok().and_then(|mut readers| readers.pop());
        let mut reader = match idle {
            Some(reader) => reader,
            None => ObjectReader::start(self.git())?,
        };
        // After an error, answers may be pending, so the reader is not used again.
        let result = work(&mut reader)?;
        if let Ok(mut readers) = self.idle_readers.lock() {
            readers.push(reader);
        }
        Ok(result)
    }

    /// Calls `take` with each object's position in `oids` and its bytes, while Git unpacks the next ones.
    pub fn each_object(&self, oids: &[Oid], mut take: impl FnMut(usize, Vec<u8>) -> Result<()>) -> Result<()> {
        if oids.is_empty() {
            return Ok(());
        }
        self.with_reader(|reader| {
            // The requests stay one batch ahead of the answers.
            let batch_size = MAX_PENDING / 2;
            let mut batches = oids.chunks(batch_size);
            let mut next_batch = || batches.next().unwrap_or_default().iter().map(Oid::to_string);
            reader.request(next_batch())?;
            for position in 0..oids.len() {
                if position % batch_size == 0 {
                    reader.request(next_batch())?;
                }
                take(position, reader.next_object(self.largest_file)?.bytes)?;
            }
            Ok(())
        })
    }

    fn object_named(&self, name: String) -> Result<Object> {
        self.with_reader(|reader| {
            reader.request([name].into_iter())?;
            reader.next_object(self.largest_file)
        })
    }

    /// The bytes of one object.
    pub fn object(&self, oid: Oid) -> Result<Vec<u8>> {
        Ok(self.object_named(oid.to_string())?.bytes)
    }

    /// The entries of a tree, or of a commit's tree.
    pub fn tree(&self, oid: Oid) -> Result<Tree> {
        checked_tree(&self.object_named(format!("{oid}^{{tree}}"))?)
    }

    /// The entries of the old and the new version of the directory at `path`, in one request. A file has none.
    fn children_of_both(&self, path: &str, entries: [Option<TreeEntry>; 2]) -> Result<[Tree; 2]> {
        // Only a root may be a commit. Git hashes an object that it has to peel, which takes time.
        let suffix = if path.is_empty() { "^{tree}" } else { "" };
        let names = entries.map(|entry| entry.filter(TreeEntry::is_dir).map(|dir| format!("{}{suffix}", dir.oid)));
        self.with_reader(|reader| {
            reader.request(names.iter().flatten().cloned())?;
            let mut trees = [Tree::new(), Tree::new()];
            for (tree, _) in trees.iter_mut().zip(&names).filter(|(_, name)| name.is_some()) {
                *tree = checked_tree(&reader.next_object(self.largest_file)?)?;
            }
            Ok(trees)
        })
    }

    /// The entries of a directory. Anything else has none.
    fn children(&self, entry: Option<TreeEntry>) -> Result<Tree> {
        match entry {
            Some(entry) if entry.is_dir() => self.tree(entry.oid),
            _ => Ok(Tree::new()),
        }
    }

    /// What a commit or tree has at a path.
    pub fn entry(&self, root: Oid, path: &str) -> Result<Option<TreeEntry>> {
        let mut entry = Some(TreeEntry { mode: FileMode::Directory, oid: root });
        for name in path.split('/').filter(|name| !name.is_empty()) {
            entry = self.children(entry)?.get(name.as_bytes()).copied();
        }
        Ok(entry)
    }

    /// The entry called `name` in each of the directories that has one. `dirs` must include all their parents.
    pub(super) fn entry_in_each(
        &self,
        root: Oid,
        dirs: &BTreeSet<&str>,
        name: &str,
    ) -> Result<Vec<(String, TreeEntry)>> {
        let mut found = Vec::new();
        let mut to_open = Vec::from_iter(dirs.contains("").then(|| (String::new(), root)));
        while let Some((dir, oid)) = to_open.pop() {
            for (child, entry) in self.tree(oid)? {
                let path = join(&dir, &String::from_utf8_lossy(&child));
                if child == name.as_bytes() {
                    found.push((path, entry));
                } else if entry.is_dir() && !child.is_empty() && dirs.contains(path.as_str()) {
                    to_open.push((path, entry.oid));
                }
            }
        }
        Ok(found)
    }

    /// Whether HEAD has anything at a path.
    pub(super) fn has_at_head(&self, path: &str) -> bool {
        let root = self.object_named("HEAD^{tree}".to_owned());
        root.and_then(|root| self.entry(root.oid, path)).is_ok_and(|entry| entry.is_some())
    }

    /// The files that differ between two commits or trees, at or under `path`, sorted by path. `None` stands for an
    /// empty tree. Equal trees are never opened.
    pub fn changes(&self, old: Option<Oid>, new: Option<Oid>, path: &str) -> Result<Vec<FileChange>> {
        let entry_in = |root: Option<Oid>| root.map_or(Ok(None), |root| self.entry(root, path));
        let mut to_compare = vec![FileChange { path: path.to_owned(), old: entry_in(old)?, new: entry_in(new)? }];
        let mut changes = Vec::new();
        while let Some(FileChange { path, old, new }) = to_compare.pop() {
            if old == new {
                continue;
            }
            if old.iter().chain(&new).any(TreeEntry::is_dir) {
                let [old_tree, new_tree] = self.children_of_both(&path, [old, new])?;
                to_compare.extend(differing_children(&path, &old_tree, &new_tree)?);
            }
            let old_file = old.filter(|entry| !entry.is_dir());
            let new_file = new.filter(|entry| !entry.is_dir());
            if old_file != new_file {
                changes.push(FileChange { path, old: old_file, new: new_file });
            }
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// The files of a commit or tree at or under `path`.
    pub fn list(&self, root: Oid, path: &str) -> Result<BTreeMap<String, TreeEntry>> {
        Ok(self.changes(None, Some(root), path)?.into_iter().filter_map(|file| Some((file.path, file.new?))).collect())
    }

    /// Reads the files that the entries name, as they are stored: no filter is undone.
    pub fn blobs(&self, files: impl IntoIterator<Item = (String, TreeEntry)>) -> Result<BTreeMap<String, Blob>> {
        let mut blobs = BTreeMap::new();
        let mut to_read = Vec::new();
        for (path, entry) in files {
            if entry.mode == FileMode::Submodule {
                blobs.insert(path, Blob::new(entry.mode, entry.oid.to_string().into_bytes()));
            } else {
                to_read.push((path, entry));
            }
        }
        let oids = to_read.iter().map(|(_, entry)| entry.oid).collect_vec();
        self.prefetch(&oids)?;
        self.each_object(&oids, |position, bytes| {
            let (path, TreeEntry { mode, .. }) = &to_read[position];
            let is_too_large = bytes.len() > self.largest_file;
            let blob = if is_too_large { self.stand_in(*mode) } else { Blob::new(*mode, bytes) };
            blobs.insert(path.clone(), blob);
            Ok(())
        })?;
        Ok(blobs)
    }
}

/// The entries that differ between two versions of the directory `dir`.
fn differing_children(dir: &str, old_tree: &Tree, new_tree: &Tree) -> Result<Vec<FileChange>> {
    let mut changes = Vec::new();
    for raw_name in old_tree.keys().merge(new_tree.keys()).dedup() {
        let name = String::from_utf8_lossy(raw_name);
        if name.is_empty() || name.contains('/') {
            bail!("the directory `{dir}` holds the impossible name `{name}`");
        }
        let (old, new) = (old_tree.get(raw_name).copied(), new_tree.get(raw_name).copied());
        if old != new {
            changes.push(FileChange { path: join(dir, &name), old, new });
        }
    }
    Ok(changes)
}
