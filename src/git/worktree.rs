//! What the work tree and the index have that HEAD does not.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::convert::AttributeSource;
use super::objects::TreeEntry;
use super::repo::Repo;
use crate::base::{Blob, FileMode, Oid, parents};

/// These keep work on a copy of the index quick, quiet, and away from the repository's own files and hooks.
const SCRATCH_SETTINGS: &[&str] = &[
    "core.safecrlf=false",
    "core.looseCompression=0",
    "core.fsync=none",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
];

/// A state of the repository's files.
#[derive(Clone)]
pub enum RepoView {
    /// The files of a commit.
    Commit(Oid),
    /// The files that are staged.
    Index,
    /// The files of `head`, except that the `dirty` ones are read from the work tree. `dirty` is sorted.
    WorkTree { head: Option<Oid>, dirty: Vec<String> },
}

impl RepoView {
    /// The commit that the view is, or is based on.
    pub fn commit(&self) -> Option<Oid> {
        match self {
            RepoView::Commit(commit) => Some(*commit),
            RepoView::WorkTree { head, .. } => *head,
            RepoView::Index => None,
        }
    }

    /// The paths at which the view differs from its commit, sorted.
    pub fn dirty(&self) -> &[String] {
        match self {
            RepoView::WorkTree { dirty, .. } => dirty,
            _ => &[],
        }
    }
}

impl Repo {
    /// The files at or under `path` that are changed, staged, deleted or untracked. Ignored ones are left out.
    pub fn dirty_files(&self, path: &str) -> Result<Vec<String>> {
        let status = [
            "--no-optional-locks",
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "-uall",
            "--ignore-submodules=dirty",
        ];
        let records = self.git().args(status).paths([path]).records()?;
        Ok(records.iter().filter_map(|record| record.get(3..)).map(str::to_owned).sorted().dedup().collect())
    }

    /// The untracked files at or under `path` that Git ignores.
    pub fn ignored_files(&self, path: &str) -> Result<Vec<String>> {
        self.git().args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]).paths([path]).records()
    }

    /// As [`Repo::work_files`], with their filters undone, so that they compare with what [`Repo::files`] gives.
    pub fn read_work_files(&self, paths: &[String]) -> Result<BTreeMap<String, Blob>> {
        let mut files = self.work_files(paths)?;
        if self.may_have_filters(&files) {
            self.undo_filters(AttributeSource::WorkTree, &mut files)?;
        }
        Ok(files)
    }

    /// Files of the work tree as `git add` would store them, with the modes that it would give. Missing ones are left out.
    pub fn work_files(&self, paths: &[String]) -> Result<BTreeMap<String, Blob>> {
        let root = self.work_tree()?;
        let mut blobs = BTreeMap::new();
        let mut regular = BTreeMap::new();
        for path in paths {
            match root.join(path).symlink_metadata() {
                Ok(file) if file.is_symlink() => {
                    let target = std::fs::read_link(root.join(path))?.into_os_string().into_encoded_bytes();
                    blobs.insert(path.clone(), Blob::new(FileMode::Symlink, target));
                }
                Ok(file) if file.is_file() && file.len() > self.largest_file as u64 => {
                    blobs.insert(path.clone(), self.stand_in(FileMode::File));
                }
                Ok(file) if file.is_file() && !is_behind_symlink(root, path) => {
                    let mode = if is_executable(&file) { FileMode::Executable } else { FileMode::File };
                    let bytes = std::fs::read(root.join(path)).with_context(|| format!("cannot read {path}"))?;
                    regular.insert(path.clone(), Blob::new(mode, bytes));
                }
                _ => {}
            }
        }
        if !regular.is_empty() && (self.may_convert(&regular) || !self.conversion_settings().trusts_modes()) {
            regular = self.add_to_scratch_index(&regular.keys().map(String::as_str).collect_vec())?;
        }
        blobs.extend(regular);
        Ok(blobs)
    }

    /// Has Git add regular files to a copy of the index, and reads them back. What the index has for a file counts for
    /// its line ends, and under `core.fileMode` and `core.symlinks` for its mode.
    fn add_to_scratch_index(&self, paths: &[&str]) -> Result<BTreeMap<String, Blob>> {
        // The index and the new objects go to a temporary directory, so that reading leaves the repository as it is.
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        let users_index = std::env::var_os("GIT_INDEX_FILE").map_or(self.git_dir.join("index"), PathBuf::from);
        if let Ok(modified) = users_index.metadata().and_then(|file| file.modified()) {
            std::fs::copy(users_index, &index)?;
            // Git trusts the times of only those files that are older than the index.
            File::options().write(true).open(&index)?.set_modified(modified)?;
        }
        let objects = quoted(&self.common_dir.join("objects").to_string_lossy());
        let git = || {
            self.git()
                .env("GIT_INDEX_FILE", &index)
                .env("GIT_OBJECT_DIRECTORY", scratch.path())
                .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", &objects)
                .args(SCRATCH_SETTINGS.iter().flat_map(|setting| ["-c", setting]))
        };
        let input: String = paths.iter().flat_map(|path| [path, "\0"]).collect();
        git().args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).input(input).run()?;
        let wanted: FxHashSet<&str> = paths.iter().copied().collect();
        let records = git().args(["ls-files", "--stage", "-z"]).records()?;
        let entries = records.iter().filter_map(|record| TreeEntry::parse_listed(record));
        let entries = entries.filter(|(path, _)| wanted.contains(path.as_str())).collect_vec();
        let oids = entries.iter().map(|(_, entry)| format!("{}\n", entry.oid)).join("");
        let output = git().args(["cat-file", "--batch=%(objectsize)"]).input(oids).bytes()?;
        let mut rest = &output[..];
        let mut blobs = BTreeMap::new();
        for (path, entry) in entries {
            let (bytes, after) = split_sized_object(rest).with_context(|| format!("cannot read {path}"))?;
            blobs.insert(path, Blob::new(entry.mode, bytes));
            rest = after;
        }
        Ok(blobs)
    }

    /// The work tree as it is now, or HEAD in a bare repository.
    pub fn current_view(&self) -> Result<RepoView> {
        let (head, dirty) =
            rayon::join(|| self.head(), || self.root.as_ref().map(|_| self.dirty_files("")).transpose());
        Ok(RepoView::WorkTree { head: head?, dirty: dirty?.unwrap_or_default() })
    }

    /// The paths of all files in the index.
    pub fn tracked_files(&self) -> Result<Vec<String>> {
        self.git().args(["ls-files", "-z", "--full-name"]).paths([""]).records()
    }

    /// The commit that is being merged. Before `pre-merge-commit`, Git names it only in the environment.
    pub fn merging(&self) -> Option<Oid> {
        let read = |name: &str| std::fs::read_to_string(self.git_dir.join(name)).unwrap_or_default();
        let squashed = || read("SQUASH_MSG").lines().find_map(|line| Oid::from_hex(line.strip_prefix("commit ")?));
        let in_environment =
            || std::env::vars_os().find_map(|(name, _)| Oid::from_hex(name.to_str()?.strip_prefix("GITHEAD_")?));
        read("MERGE_HEAD").lines().find_map(Oid::from_hex).or_else(squashed).or_else(in_environment)
    }

    /// The files whose version in the index is not HEAD's.
    pub fn staged_changes(&self) -> Result<Vec<String>> {
        self.git().args(["diff", "--cached", "--name-only", "-z", "--no-renames", "--no-relative"]).records()
    }

    /// The Git command that has stopped halfway, and that a commit would conclude.
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        // With reftable, these are refs and not files, except for MERGE_HEAD.
        let is_pending = |name: &str| {
            self.git_dir.join(name).exists()
                || name != "MERGE_HEAD" && self.uses_reftable() && self.ref_name(name).is_some()
        };
        let operations = [("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")];
        operations.into_iter().find(|(name, _)| is_pending(name)).map(|(_, operation)| operation)
    }

    fn uses_reftable(&self) -> bool {
        self.common_dir.join("reftable").is_dir()
    }
}

/// Whether a directory on the way to the file is a symlink, so that for Git the file is not there.
fn is_behind_symlink(root: &Path, path: &str) -> bool {
    parents(path).any(|dir| !dir.is_empty() && root.join(dir).is_symlink())
}

/// Splits the first object off an output in which each is its size, a line end, its bytes and another line end.
fn split_sized_object(output: &[u8]) -> Option<(&[u8], &[u8])> {
    let end_of_size = memchr::memchr(b'\n', output)?;
    let size = str::from_utf8(&output[..end_of_size]).ok()?.parse().ok()?;
    let (bytes, rest) = output[end_of_size + 1..].split_at_checked(size)?;
    Some((bytes, rest.get(1..)?))
}

/// A path in the quoting that Git reads on a line of its own.
pub fn quoted(path: &str) -> String {
    format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r"))
}

/// Whether the file's owner may execute it, which is all that Git keeps of its permissions.
#[cfg(unix)]
pub fn is_executable(file: &std::fs::Metadata) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&file.permissions()) & 0o100 != 0
}

/// Only Unix has executable files.
#[cfg(not(unix))]
pub fn is_executable(_: &std::fs::Metadata) -> bool {
    false
}
