//! Looks up paths in many states of the repository. What those states share is read once.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

use crate::base::{Blob, Bytes, FileMode, Memo, Oid, Problem, RepoPath, below, join};
use crate::format::ParsedText;
use crate::format::yaml::Yaml;
use crate::git::{Repo, RepoView, Tree, TreeEntry};
use crate::tree::Value;

/// How many bytes each of the memos of trees, blobs and documents may hold.
const MEMO_BYTES: usize = 16 << 20;
/// About how many bytes one entry of a tree takes in memory.
const TREE_ENTRY_BYTES: usize = 100;
/// About how many times larger a file is once it is parsed.
const PARSED_GROWTH: usize = 10;

/// A file or a directory.
#[derive(Clone)]
pub enum Entry {
    /// It is as a commit has it.
    Stored(TreeEntry),
    /// A file from the work tree, from the index or from memory.
    Loaded(Blob),
}

impl Entry {
    pub fn mode(&self) -> FileMode {
        match self {
            Entry::Stored(stored) => stored.mode,
            Entry::Loaded(blob) => blob.mode,
        }
    }

    /// Entries with the same id have the same content.
    pub fn content_id(&self) -> u128 {
        match self {
            Entry::Stored(stored) => xxh3_128(stored.oid.as_bytes()),
            Entry::Loaded(blob) => !xxh3_128(&blob.bytes),
        }
    }
}

/// A memo that starts afresh when it is full.
struct BoundedMemo<K, V>(Mutex<(FxHashMap<K, V>, usize)>);

impl<K: Hash + Eq, V: Clone> BoundedMemo<K, V> {
    fn new() -> Self {
        BoundedMemo(Mutex::default())
    }

    fn get(&self, key: &K) -> Option<V> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).0.get(key).cloned()
    }

    fn insert(&self, key: K, value: V, bytes: usize) -> V {
        let (values, total) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *total > MEMO_BYTES {
            values.clear();
            *total = 0;
        }
        *total += bytes;
        values.insert(key, value.clone());
        value
    }
}

type Shared<T> = Result<Arc<T>, Problem>;
/// A commit, and the sorted paths at which a view differs from it.
type CommitAndEdits = (Option<Oid>, Arc<[String]>);

/// What one command has read of the repository. The work tree and the index are taken not to change meanwhile.
pub struct FileStore<'r> {
    pub repo: &'r Repo,
    trees: BoundedMemo<Oid, Arc<Tree>>,
    blobs: BoundedMemo<Oid, Blob>,
    documents: BoundedMemo<u128, Arc<[Value]>>,
    symlinks: Memo<Oid, Shared<[String]>>,
    work_files: Memo<String, Result<Option<Blob>, Problem>>,
    ignored: Memo<String, Shared<[String]>>,
    staged: Memo<(), Result<CommitAndEdits, Problem>>,
}

impl<'r> FileStore<'r> {
    pub fn new(repo: &'r Repo) -> FileStore<'r> {
        FileStore {
            repo,
            trees: BoundedMemo::new(),
            blobs: BoundedMemo::new(),
            documents: BoundedMemo::new(),
            symlinks: Memo::default(),
            work_files: Memo::default(),
            ignored: Memo::default(),
            staged: Memo::default(),
        }
    }

    /// The files of one state of the repository.
    pub fn view<'a>(&'a self, view: &'a RepoView) -> Result<ViewFiles<'a>> {
        let (commit, edited) = match view {
            RepoView::Index => self.staged.get(&(), || self.head_and_staged().map_err(Problem::of))?,
            _ => (view.commit(), view.dirty().into()),
        };
        Ok(ViewFiles { store: self, view, commit, edited })
    }

    fn head_and_staged(&self) -> Result<CommitAndEdits> {
        let mut staged = self.repo.staged_changes()?;
        staged.sort();
        Ok((self.repo.head()?, staged.into()))
    }

    fn tree(&self, oid: Oid) -> Result<Arc<Tree>> {
        if let Some(tree) = self.trees.get(&oid) {
            return Ok(tree);
        }
        let tree = self.repo.tree(oid)?;
        let bytes = tree.len() * TREE_ENTRY_BYTES;
        Ok(self.trees.insert(oid, Arc::new(tree), bytes))
    }

    /// The files at or under an entry whose path is `path`. Submodules are left out.
    pub fn files_in(&self, path: &str, entry: TreeEntry) -> Result<Vec<(String, TreeEntry)>> {
        let mut files = Vec::new();
        let mut to_open = vec![(path.to_owned(), entry)];
        while let Some((path, entry)) = to_open.pop() {
            match entry.mode {
                FileMode::Directory => {
                    let tree = self.tree(entry.oid)?;
                    to_open
                        .extend(tree.iter().map(|(name, child)| (join(&path, &String::from_utf8_lossy(name)), *child)));
                }
                FileMode::Submodule => {}
                _ => files.push((path, entry)),
            }
        }
        Ok(files)
    }

    /// The symlinks at any depth in a tree, as paths from it.
    pub fn symlinks_in(&self, tree: Oid) -> Result<Arc<[String]>> {
        let find = || -> Result<Arc<[String]>> {
            let mut links = Vec::new();
            for (name, child) in self.tree(tree)?.iter() {
                let name = String::from_utf8_lossy(name);
                match child.mode {
                    FileMode::Symlink => links.push(name.into_owned()),
                    FileMode::Directory => links.extend(self.symlinks_in(child.oid)?.iter().map(|it| join(&name, it))),
                    _ => {}
                }
            }
            Ok(links.into())
        };
        Ok(self.symlinks.get(&tree, || find().map_err(Problem::of))?)
    }

    /// Reads files of `commit`, with their filters undone.
    pub fn read_stored(&self, commit: Option<Oid>, files: Vec<(String, TreeEntry)>) -> Result<BTreeMap<String, Blob>> {
        let mut blobs = BTreeMap::new();
        let mut unread = BTreeMap::new();
        for (path, entry) in files {
            if let Some(blob) = self.blobs.get(&entry.oid) {
                blobs.insert(path, Blob { mode: entry.mode, ..blob });
            } else {
                unread.insert(path, entry);
            }
        }
        for (path, blob) in self.repo.blobs(unread.clone())? {
            self.blobs.insert(unread[&path].oid, blob.clone(), blob.bytes.len());
            blobs.insert(path, blob);
        }
        if let Some(commit) = commit {
            self.repo.undo_filters_of_commit(commit, &mut blobs)?;
        }
        Ok(blobs)
    }

    /// A file of the work tree, whether Git tracks it or not.
    pub fn work_file(&self, path: &str) -> Result<Option<Blob>> {
        if self.repo.root.is_none() {
            return Ok(None);
        }
        let path = path.to_owned();
        let read = || Ok(self.repo.read_work_files(std::slice::from_ref(&path)).map_err(Problem::of)?.remove(&path));
        Ok(self.work_files.get(&path, read)?)
    }

    /// The files of the work tree at or under `path` that Git ignores.
    pub fn ignored_files(&self, path: &str) -> Result<Arc<[String]>> {
        if !self.repo.root.as_ref().is_some_and(|root| root.join(path).exists()) {
            return Ok(Arc::default());
        }
        Ok(self.ignored.get(&path.to_owned(), || Ok(self.repo.ignored_files(path).map_err(Problem::of)?.into()))?)
    }
}

/// The files of a commit, with the edits of the work tree or of the index on top.
pub struct ViewFiles<'a> {
    pub store: &'a FileStore<'a>,
    view: &'a RepoView,
    pub commit: Option<Oid>,
    /// The paths at which the view differs from its commit, sorted.
    edited: Arc<[String]>,
}

impl ViewFiles<'_> {
    /// The file, symlink or submodule at a path. No symlink on the way is followed.
    pub fn file(&self, path: &str) -> Result<Option<Entry>> {
        let stored = self.stored(path)?.filter(|entry| entry.mode != FileMode::Directory);
        let is_submodule = stored.is_some_and(|entry| entry.mode == FileMode::Submodule);
        if self.is_edited(path) && !is_submodule {
            return Ok(self.edited_file(path)?.map(Entry::Loaded));
        }
        Ok(stored.map(Entry::Stored))
    }

    /// Whether there is a directory at a path. One whose files are deleted but still committed counts too.
    pub fn is_dir(&self, path: &str) -> Result<bool> {
        let is_stored = self.stored(path)?.is_some_and(|entry| entry.mode == FileMode::Directory);
        Ok(is_stored || self.edited_under(path).next().is_some())
    }

    /// Entries that together stand for a directory: the directory itself if nothing in it is edited, or else its files.
    pub fn whole_dir(&self, dir: &str) -> Result<Vec<(RepoPath, Entry)>> {
        let stored = self.stored(dir)?.filter(|entry| entry.mode == FileMode::Directory);
        if self.edited_under(dir).next().is_none() {
            return Ok(Vec::from_iter(stored.map(|entry| (RepoPath::new(dir), Entry::Stored(entry)))));
        }
        let mut entries = Vec::new();
        for (path, entry) in stored.map_or(Ok(Vec::new()), |entry| self.store.files_in(dir, entry))? {
            if !self.is_edited(&path) {
                entries.push((RepoPath::new(path), Entry::Stored(entry)));
            }
        }
        for path in self.edited_under(dir) {
            entries.extend(self.edited_file(path)?.map(|blob| (RepoPath::new(path), Entry::Loaded(blob))));
        }
        Ok(entries)
    }

    /// The names of the files and directories directly in a directory.
    pub fn names_in(&self, dir: &str) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        if let Some(entry) = self.stored(dir)?.filter(|entry| entry.mode == FileMode::Directory) {
            names.extend(self.store.tree(entry.oid)?.keys().map(|name| String::from_utf8_lossy(name).into_owned()));
        }
        names.retain(|name| !self.is_edited(&join(dir, name)));
        for path in self.edited_under(dir) {
            if self.edited_file(path)?.is_some() {
                names.extend(below(dir, path).and_then(|rest| rest.split('/').next()).map(str::to_owned));
            }
        }
        Ok(names)
    }

    /// The content of a file, or the target of a symlink.
    pub fn bytes(&self, path: &str, entry: &Entry) -> Result<Bytes> {
        match entry {
            Entry::Loaded(blob) => Ok(blob.bytes.clone()),
            Entry::Stored(stored) => {
                let mut files = self.store.read_stored(self.commit, vec![(path.to_owned(), *stored)])?;
                Ok(files.remove(path).map(|blob| blob.bytes).unwrap_or_default())
            }
        }
    }

    /// The documents of a YAML file. One that does not parse has none, and the renderer will say what is wrong with it.
    pub fn documents(&self, path: &str, entry: &Entry) -> Result<Arc<[Value]>> {
        let id = entry.content_id();
        if let Some(documents) = self.store.documents.get(&id) {
            return Ok(documents);
        }
        let bytes = self.bytes(path, entry)?;
        Ok(self.store.documents.insert(id, parse_yaml(&bytes), bytes.len() * PARSED_GROWTH))
    }

    fn stored(&self, path: &str) -> Result<Option<TreeEntry>> {
        let Some(commit) = self.commit else { return Ok(None) };
        let mut entry = TreeEntry { mode: FileMode::Directory, oid: commit };
        for name in path.split('/').filter(|name| !name.is_empty()) {
            if entry.mode != FileMode::Directory {
                return Ok(None);
            }
            let Some(child) = self.store.tree(entry.oid)?.get(name.as_bytes()).copied() else { return Ok(None) };
            entry = child;
        }
        Ok(Some(entry))
    }

    fn is_edited(&self, path: &str) -> bool {
        self.edited.binary_search_by(|edited| edited.as_str().cmp(path)).is_ok()
    }

    fn edited_under(&self, dir: &str) -> impl Iterator<Item = &str> {
        let prefix = if dir.is_empty() { String::new() } else { format!("{dir}/") };
        let first = self.edited.partition_point(|path| *path < prefix);
        self.edited[first..].iter().map(String::as_str).take_while(move |path| path.starts_with(&prefix))
    }

    fn edited_file(&self, path: &str) -> Result<Option<Blob>> {
        match self.view {
            RepoView::Index => Ok(self.store.repo.files(self.view, &[path], |file| file == path)?.remove(path)),
            _ => self.store.work_file(path),
        }
    }
}

/// The documents in a text, or none if it is not YAML.
pub fn parse_yaml(bytes: &[u8]) -> Arc<[Value]> {
    ParsedText::parse(&Yaml, "", bytes).map(|text| text.documents().into()).unwrap_or_default()
}
