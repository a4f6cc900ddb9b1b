//! Bytes to a tree with spans, and values back to bytes: one module per format behind one interface.

mod brackets;
mod cursor;
pub mod embedded;
mod env;
mod ini;
mod json;
#[cfg(test)]
mod laws;
mod lines;
mod nest;
mod parsed_text;
mod properties;
mod registry;
mod syntax;
mod toml;
pub mod yaml;

use std::any::Any;

pub use parsed_text::{ParsedText, Unreadable, decode};
pub use registry::{ENV_PREFIX, FORMATS, FormatRegistry};
pub use syntax::{Collection, DuplicateKey, Entry, MERGE_KEY, Node, NodeForm, Span, Style, SyntaxError, SyntaxTree};

use crate::tree::Value;

/// A larger file is refused unread.
pub const MAX_FILE_BYTES: usize = 64 << 20;
/// How deep maps and lists may nest, through aliases too.
pub const MAX_DEPTH: usize = 200;
/// How many fields aliases may add to a file.
pub const MAX_ALIASED_FIELDS: usize = 500_000;

pub trait Format: Sync {
    /// As the `config-format` attribute spells it.
    fn name(&self) -> &'static str;

    /// Parses text that is empty or ends with a line end.
    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError>;

    /// Reads the data alone. A format may skip what has not changed since `earlier`.
    fn revise(&self, text: String, _earlier: Option<&ParsedVersion>) -> Result<ParsedVersion, SyntaxError> {
        self.parse(&text).map(ParsedVersion::of)
    }

    /// Reads no less of each document than names a Kubernetes object.
    fn skim(&self, text: String) -> Result<Vec<Value>, SyntaxError> {
        Ok(self.revise(text, None)?.documents)
    }

    /// Whether its strings may hold configuration of their own.
    fn holds_embedded(&self) -> bool {
        false
    }

    /// What precedes a value under `key`, or in a list, once its entry has moved to a collection of this style.
    fn head(&self, _key: Option<&str>, _style: Style) -> String {
        String::new()
    }

    /// A value on one line, valid anywhere.
    fn inline(&self, value: &Value) -> String {
        format!("{value:?}")
    }

    /// Whether it has numbers and flags, and not only strings.
    fn has_types(&self) -> bool {
        true
    }

    /// A whole file. Unless a format says otherwise, that is a line for each key, and then a section for each map.
    fn print(&self, documents: &[Value]) -> String {
        documents
            .iter()
            .map(|document| lines::print(document, "", &|key| self.key(key), &|value| self.inline(value)))
            .collect()
    }

    /// A key as [`Format::print`] writes it.
    fn key(&self, key: &str) -> String {
        key.to_owned()
    }

    /// Whether a scalar, as spelled, means the same between brackets.
    fn fits_brackets(&self, _spelling: &str) -> bool {
        true
    }

    /// The lines by which a string merges. Unless a format says otherwise, they are those of its spelling.
    fn lines_of(&self, source: &ParsedText, node: &Node) -> Option<String> {
        Some(source.at(node.span).replace("\r\n", "\n"))
    }

    /// Spells merged lines in the manner of `like`.
    fn with_lines(&self, _source: &ParsedText, _like: &Node, lines: &str) -> Option<Spelling> {
        let tree = self.parse(&format!("key={lines}\n")).ok()?;
        let [entry] = tree.root.entries().first()?.node.entries() else { return None };
        Some(Spelling { text: lines.to_owned(), body: None, value: entry.node.written.clone() })
    }
}

/// A scalar ready to be written.
pub struct Spelling {
    pub text: String,
    /// The lines below a block scalar's header, without indentation.
    pub body: Option<String>,
    pub value: Value,
}

/// The data of one version of a file, and what its format keeps in order to read the next one faster.
pub struct ParsedVersion {
    pub documents: Vec<Value>,
    memory: Box<dyn Any + Send + Sync>,
}

impl ParsedVersion {
    fn of(tree: SyntaxTree) -> ParsedVersion {
        ParsedVersion { documents: tree.root.value.items().to_vec(), memory: Box::new(()) }
    }
}

/// The format that a bare file name calls for.
#[cfg(test)]
pub fn of(name: &str) -> Option<&'static dyn Format> {
    FormatRegistry::NAMES_ONLY.of(name)
}
