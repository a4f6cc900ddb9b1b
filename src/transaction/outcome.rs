//! What a command that writes has done, or would do.

use crate::base::{Oid, RepoPath};
use crate::unit::Effects;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Applied {
    Unchanged,
    DryRun,
    Staged,
    Committed(Oid),
}

pub struct Outcome {
    /// The labels of the effects name their files from here.
    pub dir: RepoPath,
    pub summary: String,
    pub applied: Applied,
    /// Those written or removed, from the root.
    pub files: Vec<String>,
    pub effects: Effects,
}
