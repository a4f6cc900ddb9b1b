//! What a command that writes has done, or would do.

use super::plan::Conflicts;
use crate::base::{Oid, RepoPath};
use crate::resource::Files;
use crate::unit::Effects;

/// How far a plan was carried out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Applied {
    /// There was nothing to write.
    Unchanged,
    /// There was something to write, but `--dry-run` was given.
    DryRun,
    /// The files are in the work tree and the index, as `--no-commit` asks.
    Staged,
    /// A merge has stopped. All but its conflicts are staged.
    Conflicted,
    Committed(Oid),
}

/// The result of a command that writes, for the report.
pub struct Outcome {
    /// The directory that the file names in `effects` are relative to.
    pub dir: RepoPath,
    /// What the command did, in one line.
    pub summary: String,
    pub applied: Applied,
    /// The files that were written or removed, from the repository's root.
    pub files: Vec<String>,
    /// Those files before the write and after it. A unit's own files may be left out.
    pub versions: [Files; 2],
    /// The changes come from another branch.
    pub is_from_branch: bool,
    pub conflicts: Conflicts,
    pub effects: Effects,
}
