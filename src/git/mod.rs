//! The only code that runs `git` or knows `git2`.
//!
//! Repositories are read through the `git` command, so every kind of clone that Git can read works alike.
//! Paths are from the repository's root, with `/` between their parts; the root itself is the empty path.

mod command;
mod line_merge;
mod listing;
mod log;
mod objects;
mod remote;
mod repo;
mod stage;
mod types;
mod worktree;

pub use line_merge::{ConflictStyle, Markers, line_merge};
pub use log::{CommitInfo, Logged};
pub use objects::{FileChange, TreeEntry};
pub use repo::Repo;
pub use stage::Stage;
pub use types::{Blob, Mode, Oid};
pub use worktree::{View, is_executable, quoted};

pub fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() || name.is_empty() { format!("{dir}{name}") } else { format!("{dir}/{name}") }
}

/// The rest of `path` if it is `dir` or lies under it.
pub fn below<'a>(dir: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(dir)?;
    if dir.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The directories that hold `path`, from the nearest to the root.
pub fn parents(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at]).chain((!path.is_empty()).then_some(""))
}

/// A path as messages show it.
pub fn shown(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}
