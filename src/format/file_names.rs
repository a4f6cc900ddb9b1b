//! The table that says which format, and which dialect of it, a file's name calls for.

use wildmatch::WildMatchPattern;

use super::env::{ENV, RawEnv};
use super::hcl::Hcl;
use super::ini::dialects as ini;
use super::interface::Format;
use super::json::Json;
use super::properties::Properties;
use super::toml::Toml;
use super::yaml::Yaml;

/// Each format with its extensions, of which the first is its name. `.env` counts as having the extension `env`.
pub const FORMATS: &[(&dyn Format, &[&str])] = &[
    (&Yaml, &["yaml", "yml"]),
    (&Json, &["json", "jsonc"]),
    (&Toml, &["toml"]),
    (&Hcl::ANY_FILE, &["hcl", "tf", "tfvars", "tofu"]),
    (&ini::COMMON, &["ini", "cfg", "cnf", "editorconfig"]),
    (&ENV, &["env"]),
    (&Properties, &["properties"]),
];

/// A way in which one program reads a format.
struct Dialect {
    /// The name of the format.
    of: &'static str,
    format: &'static dyn Format,
    /// The names of the files that have this dialect if they have the format. `*` stands for any characters.
    files: &'static [&'static str],
}

/// Only a file's own name counts, and not its directory, so that it reads the same in every variant of a unit.
const DIALECTS: &[Dialect] = &[
    Dialect {
        of: "ini",
        format: &ini::PYTHON,
        files: &[
            "setup.cfg",
            "tox.ini",
            "pytest.ini",
            "mypy.ini",
            ".mypy.ini",
            "alembic.ini",
            "airflow.cfg",
            "buildout.cfg",
            ".isort.cfg",
            ".bumpversion.cfg",
            ".flake8",
            ".coveragerc",
            ".pypirc",
            "pip.conf",
            "pip.ini",
        ],
    },
    Dialect { of: "ini", format: &ini::PHP, files: &["php.ini*", "php-*.ini", "php.*.ini", "*-php.ini", ".user.ini"] },
    Dialect { of: "ini", format: &ini::MYSQL, files: &["*.cnf", "my.ini"] },
    Dialect {
        of: "ini",
        format: &ini::SYSTEMD,
        files: &[
            "*.service",
            "*.socket",
            "*.timer",
            "*.target",
            "*.mount",
            "*.path",
            "*.slice",
            "*.network",
            "*.netdev",
            "*.container",
            "override.conf",
        ],
    },
    Dialect { of: "ini", format: &ini::GIT, files: &["*gitconfig*", ".gitmodules", ".lfsconfig"] },
    Dialect { of: "ini", format: &ini::UWSGI, files: &["*uwsgi*.ini"] },
    Dialect { of: "env", format: &RawEnv, files: &[] },
];

/// What `.env.production` and its like start with.
pub const ENV_PREFIX: &str = ".env.";
/// The extensions that make a name such as `.env.gpg` or `.env.js` an encrypted file, an archive or a program.
const NOT_ENV_EXTENSIONS: &[&str] = &[
    "gpg",
    "pgp",
    "asc",
    "age",
    "enc",
    "encrypted",
    "sig",
    "gz",
    "zip",
    "swp",
    "js",
    "cjs",
    "mjs",
    "ts",
    "mts",
    "py",
    "rb",
    "php",
    "go",
    "lua",
    "nix",
    "ps1",
    "bat",
    "cmd",
    "fish",
    "xml",
    "md",
];
/// Lock files, which their own tools regenerate.
const LOCK_FILES: &[&str] = &["*-lock.*", "*.lock.*", "npm-shrinkwrap.json", "pylock*.toml"];

/// The names that the `config-format` attribute may have.
pub fn format_names() -> impl Iterator<Item = &'static str> {
    FORMATS.iter().map(|(format, _)| format.name()).chain(DIALECTS.iter().map(|dialect| dialect.format.name()))
}

/// The format for a file whose attribute has this value. The name of a format leaves the dialect to the file's name.
pub fn format_by_attribute(value: &str, path: &str) -> Option<&'static dyn Format> {
    match DIALECTS.iter().find(|dialect| dialect.format.name().eq_ignore_ascii_case(value)) {
        Some(dialect) => Some(dialect.format),
        None => Some(dialect_for(format_by_extension(value)?, file_name(path))),
    }
}

/// The format that a file's name calls for.
pub fn format_by_name(path: &str) -> Option<&'static dyn Format> {
    let name = file_name(path);
    let (_, extension) = name.rsplit_once('.')?;
    let format = match format_by_extension(extension) {
        Some(format) => format,
        None if name.starts_with(ENV_PREFIX) && !matches_any(NOT_ENV_EXTENSIONS, extension) => &ENV,
        None => return None,
    };
    if is_lock_file(name, format) { None } else { Some(dialect_for(format, name)) }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn format_by_extension(extension: &str) -> Option<&'static dyn Format> {
    let (format, _) =
        FORMATS.iter().find(|(_, known)| known.iter().any(|known| known.eq_ignore_ascii_case(extension)))?;
    Some(*format)
}

fn dialect_for(format: &'static dyn Format, file_name: &str) -> &'static dyn Format {
    let dialect = DIALECTS.iter().find(|dialect| dialect.of == format.name() && matches_any(dialect.files, file_name));
    dialect.map_or(format, |dialect| dialect.format)
}

fn is_lock_file(file_name: &str, format: &dyn Format) -> bool {
    // `leader-lock.yaml` may well be a manifest. In YAML, only pnpm and conda write lock files.
    if format.name() == Yaml.name() && !file_name.starts_with("pnpm-") && !file_name.starts_with("conda-") {
        return false;
    }
    // Terraform's lock file is reviewed and copied between environments like the files beside it.
    file_name != ".terraform.lock.hcl" && matches_any(LOCK_FILES, file_name)
}

fn matches_any(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| WildMatchPattern::<'*', '\0'>::new_case_insensitive(pattern).matches(name))
}
