//! Reads text into syntax trees, and prints values as text.
//!
//! Each format is one module that implements [`Format`], and [`FormatRegistry`] chooses among them. All of them
//! parse into the same tree of [`Node`] and [`Entry`], in which every byte of the text belongs to one span.

mod brackets;
mod cursor;
mod dropped;
pub mod embedded;
mod encoding;
mod entries;
mod env;
mod errors;
mod file_names;
mod hcl;
mod ini;
mod interface;
mod json;
mod kustomize_envs;
#[cfg(test)]
mod laws;
mod limits;
mod lines;
mod nodes;
mod properties;
mod recent;
mod registry;
mod similar;
mod span;
mod syntax;
mod templates;
mod toml;
pub mod yaml;

pub use encoding::decode;
pub use errors::{Unreadable, UnreadableKind};
pub use file_names::{ENV_PREFIX, FORMATS};
pub use hcl::entries_as_read;
pub use interface::{Format, ParsedText, ParsedVersion, Spelling};
pub use limits::{MAX_FILE_BYTES, check_expanded_size};
pub use registry::FormatRegistry;
pub use span::Span;
pub use syntax::{Collection, DuplicateKey, Entry, MERGE_KEY, Node, NodeForm, Style};

/// The format that a bare file name calls for.
#[cfg(test)]
pub fn of(name: &str) -> Option<&'static dyn Format> {
    FormatRegistry::NAMES_ONLY.of(name)
}
