//! Paths of files, with `/` between their parts. The directory that a path starts from is the empty path.
//!
//! The free functions work on the text of a path from either base, for code to which the base does not matter.

use super::text_type::text_type;

text_type! {
    /// A path from the repository's root, such as `envs/prod/web.yaml`.
    RepoPath
}

text_type! {
    /// A path from a unit's directory, or from whatever directory a snapshot is rooted at, such as `web.yaml`.
    UnitPath
}

impl RepoPath {
    /// The repository's root.
    pub fn root() -> RepoPath {
        RepoPath::default()
    }

    /// The path from the root of a file that is named from this directory.
    pub fn join(&self, file: &UnitPath) -> RepoPath {
        RepoPath::new(join(self, file))
    }

    /// This path as it is named from `dir`, if it is `dir` or lies under it.
    pub fn below(&self, dir: &RepoPath) -> Option<UnitPath> {
        below(dir, self).map(UnitPath::new)
    }

    /// The directories that hold this path, from the nearest to the root.
    pub fn parents(&self) -> impl Iterator<Item = RepoPath> {
        parents(self).map(RepoPath::new)
    }
}

/// A snapshot's files can be looked up by the text of a path.
impl std::borrow::Borrow<str> for UnitPath {
    fn borrow(&self) -> &str {
        self
    }
}

impl AsRef<std::path::Path> for RepoPath {
    fn as_ref(&self) -> &std::path::Path {
        std::path::Path::new(&**self)
    }
}

/// Joins two paths, either of which may be empty.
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

/// A path as messages show it, with `.` for the empty path.
pub fn shown(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}
