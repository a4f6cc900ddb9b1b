//! Which format a file has.

use std::collections::BTreeMap;

use super::Format;
use super::env::Env;
use super::ini::Ini;
use super::json::Json;
use super::properties::Properties;
use super::toml::Toml;
use super::yaml::Yaml;

/// The Git attribute that names a file's format, or when unset, leaves the file to Git.
pub const ATTRIBUTE: &str = "config-format";

/// Each format with its extensions, of which the first is its name. A leading dot alone makes one too, as in `.env`.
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

fn named(name: &str) -> Option<&'static dyn Format> {
    FORMATS.iter().find(|(_, names)| names.iter().any(|own| own.eq_ignore_ascii_case(name))).map(|(format, _)| *format)
}

/// The format that a file's name calls for.
pub fn of(path: &str) -> Option<&'static dyn Format> {
    let name = path.rsplit('/').next()?;
    let format = named(name.rsplit_once('.')?.1).or(name.starts_with(ENV_PREFIX).then_some(&Env))?;
    // `leader-lock.yaml` may well be a manifest; in YAML only pnpm and conda write lock files.
    let may_lock = format.name() != Yaml.name() || name.starts_with("pnpm-") || name.starts_with("conda-");
    let is_lock =
        may_lock && LOCK_FILES.iter().any(|pattern| wildmatch::WildMatch::new_case_insensitive(pattern).matches(name));
    (!is_lock).then_some(format)
}

/// Picks formats by name, but for the files that have the [`ATTRIBUTE`].
#[derive(Clone, Copy)]
pub struct FormatRegistry<'a>(&'a BTreeMap<String, String>);

impl<'a> FormatRegistry<'a> {
    pub fn of_repo(repo: &'a crate::git::Repo) -> Self {
        FormatRegistry(repo.marked_files(ATTRIBUTE))
    }

    pub fn new(attributes: &'a BTreeMap<String, String>) -> Self {
        FormatRegistry(attributes)
    }

    /// `path` is from the root.
    pub fn of(self, path: &str) -> Option<&'static dyn Format> {
        self.0.get(path).map_or_else(|| of(path), |value| named(value))
    }

    /// An error for a value of the attribute that names no format.
    pub fn check(self) -> anyhow::Result<()> {
        let Some((path, value)) = self.0.iter().find(|(_, value)| *value != "unset" && named(value).is_none()) else {
            return Ok(());
        };
        let names: Vec<_> = FORMATS.iter().map(|(format, _)| format.name()).collect();
        let hint = format!("in .gitattributes, set it to one of {}, or write -{ATTRIBUTE}", names.join(", "));
        Err(crate::base::problem(format!("{path} has the attribute {ATTRIBUTE}={value}, which names no format"), hint))
    }
}
