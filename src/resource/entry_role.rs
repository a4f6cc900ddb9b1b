//! What a map's other entries say about one of its entries, as far as that bears on secrecy.

use crate::tree::Value;

/// The keys that say what the `value` beside them is. The last two are JSON Patch's and CloudFormation's.
pub const NAME_KEYS: [&str; 6] = ["name", "key", "Name", "Key", "path", "ParameterKey"];

/// The keys under which a value stands beside its name.
pub const VALUE_KEYS: [&str; 3] = ["value", "Value", "ParameterValue"];

/// The part that an entry plays in its map.
#[derive(Clone)]
pub enum EntryRole {
    Ordinary,
    /// It holds the values of a Kubernetes Secret, or a patch for one, or the default of Terraform's sensitive variable.
    SecretData,
    /// It is the `value` that goes with this name, as in `{name: DB_PASSWORD, value: …}`.
    ValueOf(Value),
    /// It is a `secretKey` that picks a key of a secret which is kept elsewhere.
    Reference,
}

impl EntryRole {
    /// The role of the entry under `key`, given the versions of its map.
    pub fn of<'v>(key: &str, maps: impl IntoIterator<Item = &'v Value>) -> EntryRole {
        let is_secret = |map: &Value| map.text_at(&["kind"]) == Some("Secret");
        let mut maps = maps.into_iter();
        match key {
            "data" | "stringData" if maps.any(is_secret) => EntryRole::SecretData,
            "patch" if maps.any(|map| map.get("target").is_some_and(is_secret)) => EntryRole::SecretData,
            "default" if maps.any(|map| map.text_at(&["sensitive"]) == Some("true")) => EntryRole::SecretData,
            "secretKey" if maps.any(|map| map.get("remoteRef").or(map.get("secretName")).is_some()) => {
                EntryRole::Reference
            }
            _ if VALUE_KEYS.contains(&key) => {
                let name = maps.find_map(|map| NAME_KEYS.iter().find_map(|name_key| map.get(name_key)));
                name.cloned().map_or(EntryRole::Ordinary, EntryRole::ValueOf)
            }
            _ => EntryRole::Ordinary,
        }
    }
}
