//! Reads and writes our own YAML files, each of which says which version of its format it has.

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::own_files::UNITFILE;
use crate::base::{FileError, problem};
use crate::format::{decode, yaml};
use crate::tree::Value;

/// The version of the format that a file has unless it needs a newer one.
pub const VERSION: u32 = 1;

/// The version of a record that leaves secrets out in a way which a reader of version 1 would misread.
pub const VERSION_WITHOUT_SECRETS: u32 = 2;

/// The version of a Unitfile, a record or the digests, with a key which a reader of version 1 lacks.
pub const VERSION_WITH_NEW_KEYS: u32 = 2;

/// The version of a file that states none.
pub fn current_version() -> u32 {
    VERSION
}

/// Refuses a file of a newer version. This comes before any other check, since a newer version may change any rule.
pub fn check_version(path: &str, bytes: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let version_line = bytes.split(|&byte| byte == b'\n').find(|line| line.starts_with(b"version:"));
    let newest = match path.rsplit('/').next().unwrap_or(path) {
        UNITFILE | "digests" => VERSION_WITH_NEW_KEYS,
        name if name.starts_with(|c: char| c.is_ascii_digit()) => VERSION_WITHOUT_SECRETS,
        _ => VERSION,
    };
    match serde_yaml_ng::from_slice(version_line.unwrap_or(bytes)) {
        Ok(Versioned { version }) if version > newest => Err(problem(
            format!("{path} has format version {version}, and this program knows versions up to {newest}"),
            "install a newer git-config-blame",
        )),
        _ => Ok(()),
    }
}

/// Parses one of our files. An error has the line and column of the fault.
pub fn read<T: DeserializeOwned>(path: &str, bytes: &[u8]) -> Result<T, FileError> {
    let text = decode(bytes.to_vec()).map_err(|error| error.in_file(path))?;
    serde_yaml_ng::from_str(&text).map_err(|error| {
        let (line, column) = error.location().map_or((1, 1), |place| (place.line(), place.column()));
        let message = error.to_string().replace(&format!(" at line {line} column {column}"), "");
        FileError { file: path.to_owned(), line, column, message }
    })
}

/// Prints one of our files.
pub fn write(data: &impl Serialize) -> Result<String> {
    Ok(yaml::document(&Value::from_json(&serde_json::to_value(data)?), yaml::ItemLayout::Compact))
}

/// Tells serde to leave out a field that has its default value.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Reads `key:` with nothing below it as an empty list.
pub fn null_as_empty<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}
