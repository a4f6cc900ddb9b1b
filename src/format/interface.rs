//! The trait that every format implements, and the parsed file that its methods work on.

use std::any::Any;
use std::sync::OnceLock;

use super::encoding::{BOM, check_size, decode, usual_line_end};
use super::errors::{SyntaxError, Unreadable};
use super::sections::print_sections;
use super::span::Span;
use super::syntax::{DuplicateKey, Node, Style, SyntaxTree};
use crate::tree::Value;

/// A syntax that we read and write, such as YAML or TOML.
pub trait Format: Sync {
    /// The format's name, as the `config-format` attribute spells it.
    fn name(&self) -> &'static str;

    /// Parses text that is empty or ends with a line end.
    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError>;

    /// Reads the data of one version of a file, without spans. A format may skip the text that has not changed since
    /// the `earlier` version.
    fn revise(&self, text: String, _earlier: Option<&ParsedVersion>) -> Result<ParsedVersion, SyntaxError> {
        self.parse(&text).map(ParsedVersion::of)
    }

    /// Reads at least the fields that name a Kubernetes object in each document. A format may leave out the rest.
    fn skim(&self, text: String) -> Result<Vec<Value>, SyntaxError> {
        Ok(self.revise(text, None)?.documents)
    }

    /// Whether its strings may hold configuration of their own.
    fn holds_embedded(&self) -> bool {
        false
    }

    /// The head for an entry that has moved into a collection of this style, such as `key:` or `-`.
    fn head(&self, _key: Option<&str>, _style: Style) -> String {
        String::new()
    }

    /// Prints a value so that it is valid after any head, and on one line where the format allows it.
    fn inline(&self, value: &Value) -> String {
        format!("{value:?}")
    }

    /// Whether the format has numbers and booleans, and not only strings.
    fn has_types(&self) -> bool {
        true
    }

    /// Prints a whole file. By default, that is a line for each key, and then a section for each map.
    fn print(&self, documents: &[Value]) -> String {
        documents
            .iter()
            .map(|document| print_sections(document, "", &|key| self.key(key), &|value| self.inline(value)))
            .collect()
    }

    /// Prints a key for [`Format::print`].
    fn key(&self, key: &str) -> String {
        key.to_owned()
    }

    /// Whether a scalar that is written like this keeps its meaning when it moves between brackets.
    fn fits_brackets(&self, _spelling: &str) -> bool {
        true
    }

    /// The lines by which a string is merged. By default, they are its lines as they are written.
    fn lines_of(&self, source: &ParsedText, node: &Node) -> Option<String> {
        Some(source.at(node.span).replace("\r\n", "\n"))
    }

    /// The inverse of [`Format::lines_of`]: spells merged lines as a scalar, in the style of the node `like`.
    fn with_lines(&self, _source: &ParsedText, _like: &Node, lines: &str) -> Option<Spelling> {
        let tree = self.parse(&format!("key={lines}\n")).ok()?;
        let [entry] = tree.root.entries().first()?.node.entries() else { return None };
        Some(Spelling { text: lines.to_owned(), body: None, value: entry.node.written.clone() })
    }
}

/// A scalar ready to be written.
pub struct Spelling {
    /// The scalar as it is written after the head. For a block scalar, this is its header.
    pub text: String,
    /// The lines below a block scalar's header, without indentation.
    pub body: Option<String>,
    /// What the scalar reads back as.
    pub value: Value,
}

/// The data of one version of a file, and what its format keeps in order to read the next one faster.
pub struct ParsedVersion {
    /// The data of each document.
    pub documents: Vec<Value>,
    /// State that only the format which made it can read.
    pub(super) memory: Box<dyn Any + Send + Sync>,
}

impl ParsedVersion {
    /// A version that keeps nothing for the next one.
    pub(super) fn of(tree: SyntaxTree) -> ParsedVersion {
        ParsedVersion { documents: tree.root.value.items().to_vec(), memory: Box::new(()) }
    }
}

/// A parsed file, with what is needed to save it in the same form again.
pub struct ParsedText {
    pub format: &'static dyn Format,
    /// The text, without a byte order mark and with a final line end.
    pub text: String,
    /// Whether the saved file starts with a byte order mark.
    pub bom: bool,
    /// Whether the saved file lacks a final line end.
    pub unterminated: bool,
    /// The list of the file's documents.
    pub root: Node,
    /// The keys that repeat within one map.
    pub duplicates: Vec<DuplicateKey>,
    /// The offset of each line feed, found when a line number is first asked for.
    line_ends: OnceLock<Vec<usize>>,
}

impl ParsedText {
    /// Decodes and parses a file. The path only serves to recognize a chart's templates.
    pub fn parse(format: &'static dyn Format, path: &str, bytes: &[u8]) -> Result<ParsedText, Unreadable> {
        check_size(bytes)?;
        let text = decode(bytes.to_vec())?;
        let tree = format.parse(&text).map_err(|SyntaxError { offset, message, template }| {
            let in_chart = path.split('/').any(|part| part == "templates") && text.contains("{{");
            // An error at the very end belongs to the last line, not to one after it.
            let offset = offset.min(text.trim_end().len());
            Unreadable { template: template || in_chart, ..Unreadable::after(&text.as_bytes()[..offset], message) }
        })?;
        let bom = bytes.starts_with(BOM.as_bytes());
        let unterminated = !text.is_empty() && !bytes.ends_with(b"\n");
        let (root, duplicates) = (tree.root, tree.duplicates);
        Ok(ParsedText { format, text, bom, unterminated, root, duplicates, line_ends: OnceLock::new() })
    }

    /// The inverse of [`decode`].
    pub fn encode(text: &str, bom: bool, unterminated: bool) -> Vec<u8> {
        let without_line_end = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
        let content = if unterminated { without_line_end } else { text };
        [if bom { BOM } else { "" }, content].concat().into_bytes()
    }

    /// The data of each document.
    pub fn documents(&self) -> &[Value] {
        self.root.value.items()
    }

    /// The text of a span.
    pub fn at(&self, span: Span) -> &str {
        span.of(&self.text)
    }

    /// The line end that most lines have.
    pub fn eol(&self) -> &'static str {
        usual_line_end(&self.text)
    }

    /// The column of an offset, in characters from 1.
    pub fn column_of(&self, offset: usize) -> usize {
        self.text.get(..offset).unwrap_or("").chars().rev().take_while(|&c| c != '\n').count() + 1
    }

    /// The line of an offset, from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        let ends = self.line_ends.get_or_init(|| memchr::memchr_iter(b'\n', self.text.as_bytes()).collect());
        ends.partition_point(|&end| end < offset) + 1
    }
}
