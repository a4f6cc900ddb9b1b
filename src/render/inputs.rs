//! The files that a target reads in one state of the repository.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::failure::{FailureKind, RenderFailure};
use super::files::Entry;
use crate::base::{Blob, Oid, RepoPath, below};

/// Inputs of one target that have the same digest render alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct InputsDigest(u128);

/// What a target reads. Committed files and directories are held by their ids, so this is small.
#[derive(Clone, Default)]
pub struct Inputs {
    /// A directory stands for all that is in it, but for the paths that have an entry of their own.
    pub(super) entries: BTreeMap<RepoPath, Entry>,
    /// The files that were taken out of an edited copy.
    pub(super) removed: BTreeSet<RepoPath>,
    pub(super) looked_for: BTreeSet<RepoPath>,
    /// The files that Git ignores, and that were therefore taken from the work tree.
    pub(super) ignored: BTreeSet<RepoPath>,
    /// The commit whose attributes say how the files are stored.
    pub(super) commit: Option<Oid>,
    /// The first reason that was found not to run the renderer.
    pub(super) refusal: Option<RenderFailure>,
    /// Whether the renderer will fetch something, which may differ the next time.
    pub(super) has_remote: bool,
    /// Whether some file's content is in no commit.
    pub(super) has_uncommitted: bool,
}

impl Inputs {
    /// A digest of the paths, modes and contents.
    pub fn digest(&self) -> InputsDigest {
        let mut hash = Xxh3::new();
        for (path, entry) in &self.entries {
            hash.update(format!("{path}\0{}", entry.mode().octal()).as_bytes());
            hash.update(&entry.content_id().to_le_bytes());
        }
        for path in &self.removed {
            hash.update(format!("{path}\0removed").as_bytes());
        }
        if let Some(refusal) = &self.refusal {
            hash.update(refusal.cause.as_bytes());
        }
        InputsDigest(hash.digest128())
    }

    /// The files that were looked for, and the directories that were read whole, whether they exist or not. The inputs
    /// stay the same until something at or under one of these changes.
    pub fn looked_for(&self) -> &BTreeSet<RepoPath> {
        &self.looked_for
    }

    /// Whether a change to the file at `path` can change these inputs.
    pub fn is_touched_by(&self, path: &str) -> bool {
        self.looked_for.iter().any(|input| below(input, path).is_some())
    }

    /// The inputs that Git ignores. Every revision gets the work tree's version of them.
    pub fn ignored(&self) -> &BTreeSet<RepoPath> {
        &self.ignored
    }

    /// Whether there is no kustomization, chart or directory to render.
    pub fn lacks_target(&self) -> bool {
        self.refusal.as_ref().is_some_and(|refusal| refusal.kind == FailureKind::NoTarget)
    }

    /// A copy in which a file has other bytes. Any references in those bytes are not followed.
    pub fn with_file(&self, path: &RepoPath, bytes: impl Into<Vec<u8>>) -> Inputs {
        let mut edited = self.clone();
        edited.removed.remove(path);
        edited.entries.insert(path.clone(), Entry::Loaded(Blob::file(bytes)));
        edited.has_uncommitted = true;
        edited
    }

    /// A copy that lacks a file.
    pub fn without_file(&self, path: &RepoPath) -> Inputs {
        let mut edited = self.clone();
        edited.removed.insert(path.clone());
        edited
    }
}
