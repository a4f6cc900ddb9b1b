//! The section `secrets:`, which adds to the rule that says what is secret, and takes from it.

use serde::Deserialize;

use super::text_value::parsed_list;
use crate::tree::{Address, NameGlob};

/// What a repository says about its own secrets. Where both lists name a value, `hide` wins.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map with `hide` or `show`")]
pub struct SecretSettings {
    /// These are secret, whatever the built-in rule says.
    pub hide: Places,
    /// These are not.
    pub show: Places,
}

/// Some values, with all that is below them.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map with `keys` or `addresses`")]
pub struct Places {
    /// Patterns for a key at any depth, such as `*_dsn`. Case is ignored.
    pub keys: Vec<String>,
    #[serde(deserialize_with = "parsed_list")]
    pub addresses: Vec<Address>,
}

impl Places {
    /// Whether one of the `keys` matches the name of a key, a variable or a flag.
    pub fn has_key(&self, name: &str) -> bool {
        let name = name.trim_start_matches('-');
        self.keys.iter().any(|pattern| NameGlob::pattern(&pattern.to_lowercase()).matches(&name.to_lowercase()))
    }
}
