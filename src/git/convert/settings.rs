//! The part of the user's Git configuration that says how files are converted.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::base::FilterName;

/// The settings that [`ConversionSettings::new`] needs.
pub const SETTING_NAMES: &str = r"^filter\.|^core\.(autocrlf|attributesfile|filemode|symlinks)$|^lfs\.storage$";

/// The commands of one `filter.NAME` section.
#[derive(Default)]
pub struct Driver {
    pub clean: Option<String>,
    pub smudge: Option<String>,
    /// A long-running command, which does the work of both others.
    pub process: Option<String>,
}

/// What a filter does in this clone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilterKind {
    /// It has no commands here, as in a clone that is locked or has no Git LFS.
    Missing,
    /// It only tidies what is stored, and a checkout gives the stored bytes.
    CleanOnly,
    /// What is stored is not what a checkout gives.
    Reversible,
}

/// The filters and the line-end setting of one clone.
#[derive(Default)]
pub struct ConversionSettings {
    drivers: FxHashMap<String, Driver>,
    /// The value of `core.autocrlf`, unless that is false.
    pub autocrlf: Option<String>,
    /// Whether `core.attributesFile` is set.
    pub names_attributes_file: bool,
    ignores_file_mode: bool,
    lacks_symlinks: bool,
    /// Where Git LFS keeps its objects, from the Git directory, if not in `lfs`.
    pub lfs_storage: Option<PathBuf>,
}

impl ConversionSettings {
    /// Reads the names and values of settings. Later ones win.
    pub fn new(names_and_values: Vec<(String, String)>) -> ConversionSettings {
        let mut settings = ConversionSettings::default();
        for (name, value) in names_and_values {
            let is_false = matches!(value.to_ascii_lowercase().as_str(), "" | "false" | "no" | "off" | "0");
            let value = (!value.is_empty()).then_some(value);
            match name.strip_prefix("filter.").and_then(|rest| rest.rsplit_once('.')) {
                Some((filter, key)) => {
                    let driver = settings.drivers.entry(filter.to_owned()).or_default();
                    match key {
                        "clean" => driver.clean = value,
                        "smudge" => driver.smudge = value,
                        "process" => driver.process = value,
                        _ => {}
                    }
                }
                None if name == "core.autocrlf" => settings.autocrlf = value.filter(|_| !is_false),
                None if name == "core.attributesfile" => settings.names_attributes_file = value.is_some(),
                None if name == "core.filemode" => settings.ignores_file_mode = is_false,
                None if name == "core.symlinks" => settings.lacks_symlinks = is_false,
                None if name == "lfs.storage" => settings.lfs_storage = value.map(PathBuf::from),
                None => {}
            }
        }
        settings
    }

    /// The commands of a filter, if the configuration has a section for it.
    pub fn driver(&self, filter: &FilterName) -> Option<&Driver> {
        self.drivers.get(&**filter)
    }

    /// Whether Git takes a file's mode from the disk, and not from the index.
    pub fn trusts_modes(&self) -> bool {
        !self.ignores_file_mode && !self.lacks_symlinks
    }

    /// Whether any filter but Git LFS and git-crypt has commands here.
    pub fn has_unknown_filter(&self) -> bool {
        self.drivers.keys().any(|name| !FilterName::new(name.as_str()).is_known())
    }

    /// What a filter does here.
    pub fn kind_of(&self, filter: &FilterName) -> FilterKind {
        match self.driver(filter) {
            None | Some(Driver { clean: None, smudge: None, process: None }) => FilterKind::Missing,
            Some(Driver { smudge, process: None, .. }) if smudge.as_deref().is_none_or(|command| command == "cat") => {
                FilterKind::CleanOnly
            }
            Some(_) => FilterKind::Reversible,
        }
    }
}
