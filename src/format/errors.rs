//! Why a text could not be read as data.

use std::fmt;

use super::limits::MAX_DEPTH;
use crate::base::FileError;

/// Why a text does not parse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnreadableKind {
    /// Its own program would refuse it too, or it is past one of our limits.
    Fault,
    /// Some tool fills in its placeholders first, as Helm and Maven do.
    Template,
    /// Its own program may well accept it, in a syntax or an encoding that we do not read.
    OtherDialect,
}

/// A parser's error, at an offset in the text.
#[derive(Debug)]
pub struct SyntaxError {
    pub offset: usize,
    pub message: String,
    pub kind: UnreadableKind,
}

impl SyntaxError {
    /// The error for a text that we cannot read, although its own program may well accept it.
    pub fn other_dialect(offset: usize, message: &str) -> SyntaxError {
        SyntaxError { offset, message: message.into(), kind: UnreadableKind::OtherDialect }
    }

    /// The error for maps and lists that nest deeper than [`MAX_DEPTH`].
    pub fn too_deep(offset: usize) -> SyntaxError {
        let message = format!("nested deeper than the limit of {MAX_DEPTH} levels");
        SyntaxError { offset, message, kind: UnreadableKind::Fault }
    }
}

/// Why a file could not be read as data, with the line and column of the cause. Both count from 1.
#[derive(Clone, Debug)]
pub struct Unreadable {
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub kind: UnreadableKind,
}

impl Unreadable {
    /// Whether something is wrong with the file. Nothing is with a template, or with a dialect that we do not read.
    pub fn is_fault(&self) -> bool {
        self.kind == UnreadableKind::Fault
    }

    /// The same problem, as an error that names its file.
    pub fn in_file(&self, file: &str) -> FileError {
        FileError { file: file.to_owned(), line: self.line, column: self.column, message: self.message.clone() }
    }

    /// A problem at the place that follows the bytes `before`.
    pub(super) fn after(before: &[u8], message: String) -> Unreadable {
        let last_line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or(&[]);
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        let column = String::from_utf8_lossy(last_line).chars().count() + 1;
        Unreadable { line, column, message, kind: UnreadableKind::Fault }
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}
