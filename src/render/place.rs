//! Where in the sources a value is set, and what it overrides. `--rendered` and `--layers` both answer in these types.

use crate::base::RepoPath;
use crate::git::Repo;
use crate::tree::Value;

/// The file of a [`Place`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SourceFile {
    /// A file in an archive has the archive's path before its own: `charts/db-1.0.0.tgz/db/values.yaml`.
    InRepo(RepoPath),
    /// A file in the work tree that Git ignores, such as a subchart that Helm has fetched.
    Ignored(RepoPath),
    /// A file or a pipe outside the repository, as the user named it.
    Outside(String),
}

impl SourceFile {
    /// Its path from the root, or the name of a file that is outside.
    pub fn name(&self) -> &str {
        match self {
            SourceFile::InRepo(path) | SourceFile::Ignored(path) => path,
            SourceFile::Outside(name) => name,
        }
    }

    /// Its name as the user would type it.
    pub fn typed(&self, repo: &Repo) -> String {
        match self {
            SourceFile::InRepo(path) | SourceFile::Ignored(path) => repo.relative_path(path),
            SourceFile::Outside(name) => name.clone(),
        }
    }
}

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: SourceFile,
    /// From 1.
    pub line: usize,
    /// What the line says, if that is known. It is not masked.
    pub value: Option<Value>,
}

/// Where a field's value comes from. The default says that it could not be traced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldPlaces {
    /// The lines whose values flow into the field.
    pub set_at: Vec<Place>,
    /// The lines whose values would flow into it but for an override, the next in rank first.
    pub shadows: Vec<Place>,
    /// The template that spells or computes the value.
    pub template: Option<RepoPath>,
    /// Whether the renderer gives another value on every run, as for a random password.
    pub varies: bool,
}

impl FieldPlaces {
    /// Whether anything is known of where the value comes from.
    pub fn is_traced(&self) -> bool {
        !self.set_at.is_empty() || self.template.is_some()
    }
}
