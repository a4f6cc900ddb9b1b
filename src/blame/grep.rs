//! `--grep`: finds fields by their keys or by their values.

use regex::Regex;

use crate::format::yaml::inline;
use crate::resource::Masking;
use crate::tree::{Path, Step, Value};

/// A search. It sees only what the output would show, so its results tell nothing about a masked secret.
pub struct Grep {
    pub pattern: Regex,
    /// The masking of the output.
    pub masking: Masking,
}

impl Grep {
    /// Whether the pattern matches the path, a key in it, a value, or the line `key: value`. The path and the values
    /// must have gone through [`Grep::masking`].
    pub fn finds(&self, path: &Path, values: impl IntoIterator<Item = Value>) -> bool {
        let keys = path.0.iter().filter_map(|step| if let Step::Key(key) = step { Some(key) } else { None });
        if self.pattern.is_match(&path.to_string()) || keys.clone().any(|key| self.pattern.is_match(key)) {
            return true;
        }
        let last_key = keys.clone().next_back();
        values.into_iter().any(|value| {
            let text = value.text().map_or_else(|| inline(&value), str::to_owned);
            self.pattern.is_match(&text) || last_key.is_some_and(|key| self.pattern.is_match(&format!("{key}: {text}")))
        })
    }
}
