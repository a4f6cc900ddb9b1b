//! A parsed file, with the form in which it was saved.

use std::fmt;
use std::sync::OnceLock;

use super::{DuplicateKey, Format, MAX_FILE_BYTES, Node, Span, SyntaxError};
use crate::base::FileError;
use crate::tree::Value;

const BOM: &str = "\u{feff}";

pub struct ParsedText {
    pub format: &'static dyn Format,
    /// Without the byte order mark, and with a final line end.
    pub text: String,
    pub bom: bool,
    /// The saved file has no final line end.
    pub unterminated: bool,
    pub root: Node,
    pub duplicates: Vec<DuplicateKey>,
    line_ends: OnceLock<Vec<usize>>,
}

/// Why a file could not be read as data.
#[derive(Clone, Debug)]
pub struct Unreadable {
    pub line: usize,
    pub column: usize,
    pub message: String,
    /// It is a template, which is no fault.
    pub template: bool,
}

impl Unreadable {
    /// The same fault, as an error that names its file.
    pub fn in_file(&self, file: &str) -> FileError {
        FileError { file: file.to_owned(), line: self.line, column: self.column, message: self.message.clone() }
    }

    fn at(before: &[u8], message: String, template: bool) -> Unreadable {
        let last_line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or(&[]);
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        Unreadable { line, column: String::from_utf8_lossy(last_line).chars().count() + 1, message, template }
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

fn check_size(bytes: &[u8]) -> Result<(), Unreadable> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Unreadable::at(
            &[],
            format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20),
            false,
        ));
    }
    Ok(())
}

/// The text as parsers take it: no byte order mark, and a final line end.
pub fn decode(bytes: Vec<u8>) -> Result<String, Unreadable> {
    check_size(&bytes)?;
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        Unreadable::at(before, "not UTF-8; save it as UTF-8, or set its working-tree-encoding attribute".into(), false)
    })?;
    if text.starts_with(BOM) {
        text.drain(..BOM.len());
    }
    if !text.is_empty() && !text.ends_with('\n') {
        text.push_str(usual_eol(&text));
    }
    Ok(text)
}

fn usual_eol(text: &str) -> &'static str {
    let (all, crlf) = memchr::memchr_iter(b'\n', text.as_bytes())
        .fold((0, 0), |(all, crlf), at| (all + 1, crlf + usize::from(text[..at].ends_with('\r'))));
    if crlf * 2 > all { "\r\n" } else { "\n" }
}

impl ParsedText {
    pub fn parse(format: &'static dyn Format, path: &str, bytes: &[u8]) -> Result<ParsedText, Unreadable> {
        check_size(bytes)?;
        let text = decode(bytes.to_vec())?;
        let tree = format.parse(&text).map_err(|SyntaxError { offset, message, template }| {
            let in_chart = path.split('/').any(|part| part == "templates") && text.contains("{{");
            // An error at the very end belongs to the last line, not to one after it.
            let offset = offset.min(text.trim_end().len());
            Unreadable::at(&text.as_bytes()[..offset], message, template || in_chart)
        })?;
        let bom = bytes.starts_with(BOM.as_bytes());
        let unterminated = !text.is_empty() && !bytes.ends_with(b"\n");
        let (root, duplicates) = (tree.root, tree.duplicates);
        Ok(ParsedText { format, text, bom, unterminated, root, duplicates, line_ends: OnceLock::new() })
    }

    /// The inverse of [`decode`].
    pub fn encode(text: &str, bom: bool, unterminated: bool) -> Vec<u8> {
        let bare = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).filter(|_| unterminated);
        [if bom { BOM } else { "" }, bare.unwrap_or(text)].concat().into_bytes()
    }

    pub fn documents(&self) -> &[Value] {
        self.root.value.items()
    }

    pub fn at(&self, span: Span) -> &str {
        span.of(&self.text)
    }

    /// The line end that most lines have.
    pub fn eol(&self) -> &'static str {
        usual_eol(&self.text)
    }

    /// Counted from 1, in characters.
    pub fn column_of(&self, offset: usize) -> usize {
        self.text.get(..offset).unwrap_or("").chars().rev().take_while(|&c| c != '\n').count() + 1
    }

    /// Counted from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        let ends = self.line_ends.get_or_init(|| memchr::memchr_iter(b'\n', self.text.as_bytes()).collect());
        ends.partition_point(|&end| end < offset) + 1
    }
}
