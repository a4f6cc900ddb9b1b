//! The section `secrets:`, which adds to the rule that says what is secret, and takes from it.

use serde::Deserialize;

use super::text_value::parsed_list;
use crate::tree::Address;

/// What a repository says about its own secrets. Where both lists name a value, `hide` wins.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map with `hide` or `show`")]
#[allow(dead_code)]
pub struct SecretSettings {
    /// These are secret, whatever the built-in rule says.
    pub hide: Places,
    /// These are not.
    pub show: Places,
}

/// Some values, with all that is below them.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map with `keys` or `addresses`")]
#[allow(dead_code)]
pub struct Places {
    /// Patterns for a key at any depth, such as `*_dsn`. Case is ignored.
    pub keys: Vec<String>,
    #[serde(deserialize_with = "parsed_list")]
    pub addresses: Vec<Address>,
}
