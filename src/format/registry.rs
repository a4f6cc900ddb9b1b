//! The registry of formats, which is the only way to choose one for a file.

use super::env::Env;
use super::ini::Ini;
use super::interface::Format;
use super::json::Json;
use super::properties::Properties;
use super::toml::Toml;
use super::yaml::Yaml;
use crate::base::{RepoPath, join, problem};
use crate::git::Repo;

/// The Git attribute that names a file's format, or when unset, leaves the file to Git.
const ATTRIBUTE: &str = "config-format";

/// Each format with its extensions, of which the first is its name. `.env` counts as having the extension `env`.
pub const FORMATS: &[(&dyn Format, &[&str])] = &[
    (&Yaml, &["yaml", "yml"]),
    (&Json, &["json", "jsonc"]),
    (&Toml, &["toml"]),
    (&Ini, &["ini", "cfg", "cnf", "editorconfig"]),
    (&Env, &["env"]),
    (&Properties, &["properties"]),
];

/// What `.env.production` and its like start with.
pub const ENV_PREFIX: &str = ".env.";
/// Lock files, which their own tools regenerate.
const LOCK_FILES: &[&str] = &["*-lock.*", "*.lock.*", "npm-shrinkwrap.json", "pylock*.toml"];

/// The format that has this name or extension.
fn named(name: &str) -> Option<&'static dyn Format> {
    let (format, _) = FORMATS.iter().find(|(_, names)| names.iter().any(|known| known.eq_ignore_ascii_case(name)))?;
    Some(*format)
}

/// The format that a file's name calls for.
fn by_name(path: &str) -> Option<&'static dyn Format> {
    let file_name = path.rsplit('/').next()?;
    let (_, extension) = file_name.rsplit_once('.')?;
    let format = match named(extension) {
        Some(format) => format,
        None if file_name.starts_with(ENV_PREFIX) => &Env,
        None => return None,
    };
    if is_lock_file(file_name, format) { None } else { Some(format) }
}

fn is_lock_file(file_name: &str, format: &dyn Format) -> bool {
    // `leader-lock.yaml` may well be a manifest. In YAML, only pnpm and conda write lock files.
    if format.name() == Yaml.name() && !file_name.starts_with("pnpm-") && !file_name.starts_with("conda-") {
        return false;
    }
    LOCK_FILES.iter().any(|pattern| wildmatch::WildMatch::new_case_insensitive(pattern).matches(file_name))
}

/// The format for a file, given its value of the [`ATTRIBUTE`].
fn choose(path: &str, attribute: Option<&str>) -> Option<&'static dyn Format> {
    let format = attribute.map_or_else(|| by_name(path), named);
    tracing::debug!(path, attribute, format = format.map_or("none", Format::name), "chose a format");
    format
}

/// Chooses a file's format: by its [`ATTRIBUTE`] if it has one, and else by its name.
///
/// The work tree's attributes decide for every version of a file, and for a file that is yet to be written. So the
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
        let Some(repo) = self.repo else { return by_name(path) };
        let path = join(self.dir.map_or("", |dir| dir), path);
        choose(&path, repo.attribute_of(ATTRIBUTE, &path).as_deref())
    }

    /// As [`FormatRegistry::of`], for a program that asks about one file only. It does not list the work tree.
    pub fn of_single_file(repo: Option<&Repo>, path: &str) -> Option<&'static dyn Format> {
        let values = repo.and_then(|repo| repo.attribute(ATTRIBUTE, [path]).ok()).unwrap_or_default();
        choose(path, values.get(path).map(String::as_str))
    }

    /// Text that changes when the attribute of a file does, for the name of a cache's entry.
    pub fn cache_key(self) -> String {
        let marked = self.repo.into_iter().flat_map(|repo| repo.marked_files(ATTRIBUTE));
        marked.map(|(path, value)| format!("{path}\0{value}\0")).collect()
    }

    /// An error for a value of the attribute that names no format.
    pub fn check(self) -> anyhow::Result<()> {
        let mut marked = self.repo.into_iter().flat_map(|repo| repo.marked_files(ATTRIBUTE));
        let Some((path, value)) = marked.find(|(_, value)| *value != "unset" && named(value).is_none()) else {
            return Ok(());
        };
        let names: Vec<_> = FORMATS.iter().map(|(format, _)| format.name()).collect();
        let hint = format!("in .gitattributes, set it to one of {}, or write -{ATTRIBUTE}", names.join(", "));
        Err(problem(format!("{path} has the attribute {ATTRIBUTE}={value}, which names no format"), hint))
    }
}
