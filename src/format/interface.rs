//! The trait that every format implements, and the parsed file that its methods work on.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use super::dropped::{LARGE_TEXT_BYTES, LargeText};
use super::encoding::{BOM, check_size, decode, usual_line_end};
use super::errors::{SyntaxError, Unreadable, UnreadableKind};
use super::similar::SimilarText;
use super::span::Span;
use super::syntax::{DuplicateKey, Node, Style, SyntaxTree};
use super::templates;
use crate::base::Bytes;
use crate::tree::{ScalarKind, Value};

/// A syntax that we read and write, such as YAML or TOML.
pub trait Format: Sync {
    /// The format's name, as the `config-format` attribute spells it.
    fn name(&self) -> &'static str;

    /// Parses text that is empty or ends with a line end.
    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError>;

    /// Gives what [`Format::parse`] does. A format may share the parts of the tree that a similar text has too, which
    /// saves time and memory.
    fn parse_beside(&self, text: &str, _similar: &SimilarText) -> Result<SyntaxTree, SyntaxError> {
        self.parse(text)
    }

    /// Gives what [`Format::parse`] does. A format may drop entries that it can find again.
    fn parse_large(&self, source: &Arc<LargeText>) -> Result<SyntaxTree, SyntaxError> {
        self.parse(&source.text)
    }

    /// Parses again the collection at a span of `text`, whose entries [`Format::parse_large`] has dropped.
    fn parse_collection(&self, _text: &str, _span: Span) -> Option<Node> {
        None
    }

    /// Reads the data of one version of a file, without spans. A format may skip the text that has not changed since
    /// the `earlier` version.
    fn read_version(&self, text: String, _earlier: Option<&ParsedVersion>) -> Result<ParsedVersion, SyntaxError> {
        self.parse(&text).map(ParsedVersion::of)
    }

    /// Reads the data of a text faster than [`Format::parse`] does, if the format can. It is `None` for a text of which
    /// `parse` has more to say, such as an error or a repeated key.
    fn read_data(&self, _text: &str) -> Option<Vec<Value>> {
        None
    }

    /// Reads at least the fields that name a Kubernetes object in each document. A format may leave out the rest.
    fn skim(&self, text: String) -> Result<Vec<Value>, SyntaxError> {
        Ok(self.read_version(text, None)?.documents)
    }

    /// Whether its strings may hold configuration of their own.
    fn holds_embedded(&self) -> bool {
        false
    }

    /// Whether each entry is one step of a path. That is not so where a dotted key or a section's header makes several.
    fn nests_entries_as_data(&self) -> bool {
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

    /// Prints a scalar in the place of `old_spelling`. By default, a string keeps the old quotes if it needs no escape.
    fn respell(&self, old_spelling: &str, value: &Value) -> String {
        if let Some(quote @ ('"' | '\'')) = old_spelling.chars().next()
            && let (Some(ScalarKind::String), Some(text)) = (value.kind(), value.text())
            && !text.contains(|c: char| "\"'\\".contains(c) || c.is_control())
        {
            return format!("{quote}{text}{quote}");
        }
        self.inline(value)
    }

    /// A format that reads like this one, but prints values as suits the file `source`. It is `None` if this one does.
    fn printer_for(&self, _source: &ParsedText) -> Option<Box<dyn Format>> {
        None
    }

    /// The data that `source` reads as once it is changed to `document`. It is that very data, unless the syntax has no
    /// way to write some empty collection.
    fn as_it_reads_back(&self, _source: &ParsedText, document: &Value) -> Value {
        document.clone()
    }

    /// Whether a scalar that is written like this is a heredoc. Its lines must not be indented anew, and nothing may
    /// follow it on its last line.
    fn is_heredoc(&self, _spelling: &str) -> bool {
        false
    }

    /// Whether the entries of a map in braces need no commas if each has a line of its own.
    fn line_ends_separate_keys(&self) -> bool {
        false
    }

    /// Whether its readers take files that are not UTF-8. We pass such a file over, and nothing is wrong with it.
    fn has_other_encodings(&self) -> bool {
        false
    }

    /// Whether each line of a repeated key may count, and not only the last.
    fn may_repeat_keys(&self) -> bool {
        false
    }

    /// Whether the format has numbers and booleans, and not only strings.
    fn has_types(&self) -> bool {
        true
    }

    /// Prints a whole file. By default, that is a line for each key, and then a section for each map.
    fn print(&self, documents: &[Value]) -> String {
        documents.iter().map(|document| print_sections(self, document, "")).collect()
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

/// Prints the values of a map that are not maps, and then each map in it as a section whose name starts with `prefix`.
pub fn print_sections(format: &(impl Format + ?Sized), map: &Value, prefix: &str) -> String {
    let (mut lines, mut sections) = (String::new(), String::new());
    for (key, child) in map.entries() {
        if child.as_map().is_some() {
            let name = format!("{prefix}{}", format.key(key));
            sections += &format!("\n[{name}]\n");
            sections += &print_sections(format, child, &format!("{name}."));
        } else if format.may_repeat_keys() && child.as_list().is_some() {
            lines.extend(child.items().iter().map(|item| format!("{}={}\n", format.key(key), format.inline(item))));
        } else {
            lines += &format!("{}={}\n", format.key(key), format.inline(child));
        }
    }
    lines + &sections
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
    pub text: Arc<str>,
    /// Whether the saved file starts with a byte order mark.
    pub bom: bool,
    /// Whether the saved file lacks a final line end.
    pub unterminated: bool,
    /// The list of the file's documents.
    pub root: Node,
    /// The keys that repeat where the file's reader would refuse that, or lose a value.
    pub duplicates: Vec<DuplicateKey>,
    /// The offset of each line feed, found when a line number is first asked for.
    line_ends: OnceLock<Vec<usize>>,
}

impl ParsedText {
    /// Decodes and parses a file. The path only serves to recognize a chart's templates.
    pub fn parse(format: &'static dyn Format, path: &str, bytes: &[u8]) -> Result<ParsedText, Unreadable> {
        check_size(bytes)?;
        ParsedText::parse_beside(format, path, &bytes.into(), None)
    }

    /// As [`ParsedText::parse`], but shares what it can with a `similar` file, such as another version of this one.
    pub fn parse_beside(
        format: &'static dyn Format,
        path: &str,
        bytes: &Bytes,
        similar: Option<&ParsedText>,
    ) -> Result<ParsedText, Unreadable> {
        check_size(bytes)?;
        let kind = if format.has_other_encodings() { UnreadableKind::OtherDialect } else { UnreadableKind::Fault };
        let text: Arc<str> = match bytes.as_text() {
            Some(text) if text.ends_with('\n') && !text.starts_with(BOM) => text.clone(),
            _ => decode(bytes.to_vec()).map_err(|why| Unreadable { kind, ..why })?.into(),
        };
        let similar = similar.filter(|similar| similar.format.name() == format.name());
        let similar = similar.map(|old| SimilarText::new(&old.text, &old.root, &old.duplicates));
        let tree = parse_in_least_memory(format, &text, similar.as_ref())
            .map_err(|error| unreadable(format, path, &text, error))?;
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

/// A text that is parsed beside another drops no entries. Otherwise each of many versions would keep its text alive.
fn parse_in_least_memory(
    format: &'static dyn Format,
    text: &Arc<str>,
    similar: Option<&SimilarText>,
) -> Result<SyntaxTree, SyntaxError> {
    match similar {
        Some(similar) => format.parse_beside(text, similar),
        None if text.len() >= LARGE_TEXT_BYTES => {
            format.parse_large(&Arc::new(LargeText { text: text.clone(), format }))
        }
        None => format.parse(text),
    }
}

/// Gives a parser's error its line and column, and finds out whether the text is a template.
fn unreadable(format: &dyn Format, path: &str, text: &str, error: SyntaxError) -> Unreadable {
    let is_template = templates::is_in_chart(path, text)
        || templates::with_placeholders_filled(text).is_some_and(|filled| format.parse(&filled).is_ok());
    let kind = if is_template { UnreadableKind::Template } else { error.kind };
    tracing::debug!(path, format = format.name(), ?kind, "a file does not parse");
    // An error at the very end belongs to the last line, and not to one after it.
    let offset = error.offset.min(text.trim_end().len());
    Unreadable { kind, ..Unreadable::after(&text.as_bytes()[..offset], error.message) }
}
