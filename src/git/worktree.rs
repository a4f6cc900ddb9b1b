//! What the work tree and the index have that HEAD does not.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::repo::Repo;
use crate::base::{Blob, FileMode, Oid};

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

    /// Files of the work tree as Git would store them, after its filters and line-end conversion. Missing ones are left out.
    pub fn work_files(&self, paths: &[String]) -> Result<BTreeMap<String, Blob>> {
        let root = self.work_tree()?;
        let mut blobs = BTreeMap::new();
        let mut regular = Vec::new();
        for path in paths {
            match root.join(path).symlink_metadata() {
                Ok(file) if file.is_symlink() => {
                    let target = std::fs::read_link(root.join(path))?.into_os_string().into_encoded_bytes();
                    blobs.insert(path.clone(), Blob { mode: FileMode::Symlink, bytes: target.into() });
                }
                Ok(file) if file.is_file() && file.len() > self.largest_file as u64 => {
                    blobs.insert(path.clone(), self.stand_in(FileMode::File));
                }
                Ok(file) if file.is_file() => {
                    regular.push((path, if is_executable(&file) { FileMode::Executable } else { FileMode::File }))
                }
                _ => {}
            }
        }
        let contents = self.read_as_git_would_store(regular.iter().map(|(path, _)| path.as_str()).collect())?;
        for ((path, mode), bytes) in regular.into_iter().zip(contents) {
            blobs.insert(path.clone(), Blob { mode, bytes: bytes.into() });
        }
        Ok(blobs)
    }

    /// The bytes that `git add` would store for each of these regular files.
    fn read_as_git_would_store(&self, paths: Vec<&str>) -> Result<Vec<Vec<u8>>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // The objects go to a scratch store, so that reading leaves the repository as it is.
        let store = tempfile::tempdir()?;
        let git = || self.git().env("GIT_OBJECT_DIRECTORY", store.path());
        let settings = ["-c", "core.safecrlf=false", "-c", "core.looseCompression=0"];
        let hash = git().args(settings).args(["hash-object", "-w", "--stdin-paths"]);
        let oids = hash.input(paths.iter().map(|path| quoted(path) + "\n").join("")).bytes()?;
        let output = git().args(["cat-file", "--batch=%(objectsize)"]).input(oids).bytes()?;
        let mut rest = &output[..];
        let mut contents = Vec::new();
        for path in paths {
            let (bytes, after) = split_sized_object(rest).with_context(|| format!("cannot read {path}"))?;
            contents.push(bytes.to_vec());
            rest = after;
        }
        Ok(contents)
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
