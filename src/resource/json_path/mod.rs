//! JSONPath, in kpt's dialect and in that of RFC 9535.
//!
//! Neither dialect contains the other. A path is read as kpt reads it, and by the RFC if that finds nothing.

mod evaluate;
mod parse;
mod standard;
#[cfg(test)]
mod tests;

use anyhow::{Result, bail};
use serde_json::Value as Json;

pub use evaluate::JsonMatch;

/// A JSONPath that is valid in at least one dialect.
pub struct JsonPath {
    as_in_kpt: Option<Vec<parse::Segment>>,
    standard: Option<serde_json_path::JsonPath>,
}

impl JsonPath {
    pub fn parse(text: &str) -> Result<JsonPath> {
        match (parse::parse_path(text), standard::parse_path(text)) {
            (Err(cause), Err(_)) => bail!("`{text}` is not a JSONPath: {cause}"),
            (as_in_kpt, standard) => Ok(JsonPath { as_in_kpt: as_in_kpt.ok(), standard: standard.ok() }),
        }
    }

    /// All that the path matches in a document.
    pub fn matches<'a>(&self, document: &'a Json) -> Result<Vec<JsonMatch<'a>>> {
        let found = self.as_in_kpt.as_ref().map(|segments| evaluate::matches(segments, document)).transpose()?;
        let by_standard = || self.standard.as_ref().map(|path| standard::matches(path, document));
        Ok(found.filter(|found| !found.is_empty()).or_else(by_standard).unwrap_or_default())
    }
}
