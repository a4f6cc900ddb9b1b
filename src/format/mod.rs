//! Bytes to a tree with spans, and values back to bytes: one module per format behind one interface.

mod cursor;
#[cfg(test)]
mod laws;
mod source;
mod syntax;
pub mod yaml;

use std::any::Any;

pub use source::{Source, Unreadable, decode};
pub use syntax::{Collection, Duplicate, Entry, Form, Node, Span, Style, SyntaxError, Tree};

use crate::tree::Value;

/// A larger file is refused unread.
pub const MAX_FILE_BYTES: usize = 64 << 20;
/// How deep maps and lists may nest, through aliases too.
pub const MAX_DEPTH: usize = 200;
/// How many fields aliases may add to a file.
pub const MAX_ALIASED_FIELDS: usize = 500_000;

pub trait Format: Sync {
    /// Parses text that is empty or ends with a line end.
    fn parse(&self, text: &str) -> Result<Tree, SyntaxError>;

    /// Reads the data alone. A format may skip what has not changed since `earlier`.
    fn revise(&self, text: String, _earlier: Option<&Revision>) -> Result<Revision, SyntaxError> {
        self.parse(&text).map(Revision::of)
    }

    /// Reads no less of each document than names a Kubernetes object.
    fn skim(&self, text: String) -> Result<Vec<Value>, SyntaxError> {
        Ok(self.revise(text, None)?.documents)
    }

    /// What precedes a value under `key`, or in a list, in a collection of this style.
    fn head(&self, key: Option<&str>, style: Style) -> String;

    /// A value on one line, valid anywhere.
    fn inline(&self, value: &Value) -> String;

    /// Whether a scalar, as spelled, means the same between brackets.
    fn fits_brackets(&self, _spelling: &str) -> bool {
        true
    }

    /// The lines by which a string merges.
    fn lines_of(&self, _source: &Source, node: &Node) -> Option<String> {
        node.value.text().map(str::to_owned)
    }

    /// Spells merged lines in the manner of `like`.
    fn with_lines(&self, _source: &Source, like: &Node, lines: &str) -> Option<Spelling> {
        let value = Value::tagged(crate::tree::Data::Scalar(crate::tree::Kind::String, lines.into()), like.value.tag());
        Some(Spelling { text: self.inline(&Value::string(lines)), body: None, value })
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
pub struct Revision {
    pub documents: Vec<Value>,
    memory: Box<dyn Any + Send + Sync>,
}

impl Revision {
    fn of(tree: Tree) -> Revision {
        Revision { documents: tree.root.value.items().to_vec(), memory: Box::new(()) }
    }
}

/// The format that a file's name calls for. Lock files have none: their own tools regenerate them.
pub fn of(path: &str) -> Option<&'static dyn Format> {
    let name = path.rsplit('/').next()?.to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.')?;
    if stem.ends_with("-lock") || stem.ends_with(".lock") {
        return None;
    }
    matches!(extension, "yaml" | "yml").then_some(&yaml::Yaml as &dyn Format)
}

/// The extensions of the files that [`of`] knows.
pub const EXTENSIONS: &[&str] = &["yaml", "yml"];
