//! The registry of formats, which is the only way to choose one for a file.

use super::env::{ENV, RawEnv};
use super::file_names::{format_by_attribute, format_by_name, format_names};
use super::interface::Format;
use super::kustomize_envs::feeds_a_generator;
use super::properties::Properties;
use crate::base::{RepoPath, join, problem};
use crate::git::Repo;

/// The Git attribute that names a file's format, or when unset, leaves the file to Git.
const ATTRIBUTE: &str = "config-format";

/// The format for a file, given its value of the [`ATTRIBUTE`].
fn choose(repo: Option<&Repo>, path: &str, attribute: Option<&str>) -> Option<&'static dyn Format> {
    let mut format = match attribute {
        Some(value) => format_by_attribute(value, path),
        None => format_by_name(path),
    };
    if format.is_some_and(|format| [ENV.name(), Properties.name()].contains(&format.name()))
        && let Some(root) = repo.and_then(|repo| repo.root.as_deref())
        && feeds_a_generator(root, path)
    {
        format = Some(&RawEnv);
    }
    tracing::debug!(path, attribute, format = format.map_or("none", Format::name), "chose a format");
    format
}

/// Chooses a file's format: by its [`ATTRIBUTE`] if it has one, and else by its name. A file that a kustomization
/// lists as variables is read as Kustomize reads it.
///
/// The work tree decides for every version of a file, and for a file that is yet to be written. So the
/// base, ours and theirs are all read in one way, if each is asked about under the path that it has in the unit.
#[derive(Clone, Copy)]
pub struct FormatRegistry<'a> {
    repo: Option<&'a Repo>,
    /// The directory from which the paths start, if that is not the root.
    dir: Option<&'a RepoPath>,
}

impl<'a> FormatRegistry<'a> {
    /// For a name that is no path in a repository, such as a key of a ConfigMap.
    pub const NAMES_ONLY: FormatRegistry<'static> = FormatRegistry { repo: None, dir: None };

    /// For paths from the repository's root.
    pub fn of_repo(repo: &'a Repo) -> Self {
        FormatRegistry { repo: Some(repo), dir: None }
    }

    /// For paths from a directory, such as a unit's.
    pub fn of_dir(repo: &'a Repo, dir: &'a RepoPath) -> Self {
        FormatRegistry { repo: Some(repo), dir: Some(dir) }
    }

    /// The format of a file, or `None` if the file is not read as data.
    pub fn of(self, path: &str) -> Option<&'static dyn Format> {
        let Some(repo) = self.repo else { return format_by_name(path) };
        let path = join(self.dir.map_or("", |dir| dir), path);
        choose(Some(repo), &path, repo.attribute_of(ATTRIBUTE, &path).as_deref())
    }

    /// As [`FormatRegistry::of`], for a program that asks about one file only. It does not list the work tree.
    pub fn of_single_file(repo: Option<&Repo>, path: &str) -> Option<&'static dyn Format> {
        let values = repo.and_then(|repo| repo.attribute(ATTRIBUTE, [path]).ok()).unwrap_or_default();
        choose(repo, path, values.get(path).map(String::as_str))
    }

    /// Text that changes when the attribute of a file does, for the name of a cache's entry.
    pub fn cache_key(self) -> String {
        let marked = self.repo.into_iter().flat_map(|repo| repo.marked_files(ATTRIBUTE));
        marked.map(|(path, value)| format!("{path}\0{value}\0")).collect()
    }

    /// An error for a value of the attribute that names no format.
    pub fn check(self) -> anyhow::Result<()> {
        let mut marked = self.repo.into_iter().flat_map(|repo| repo.marked_files(ATTRIBUTE));
        let Some((path, value)) =
            marked.find(|(path, value)| *value != "unset" && format_by_attribute(value, path).is_none())
        else {
            return Ok(());
        };
        let names: Vec<_> = format_names().collect();
        let hint = format!("in .gitattributes, set it to one of {}, or write -{ATTRIBUTE}", names.join(", "));
        Err(problem(format!("{path} has the attribute {ATTRIBUTE}={value}, which names no format"), hint))
    }
}
