//! Why a text could not be read as data.

use std::fmt;

use super::limits::MAX_DEPTH;
use crate::base::FileError;

/// A parser's error, at an offset in the text.
#[derive(Debug)]
pub struct SyntaxError {
    pub offset: usize,
    pub message: String,
    /// Whether the parser stopped at a template's placeholder, such as Helm's `{{ include }}`.
    pub template: bool,
}

impl SyntaxError {
    /// The error for maps and lists that nest deeper than [`MAX_DEPTH`].
    pub fn too_deep(offset: usize) -> SyntaxError {
        SyntaxError { offset, message: format!("nested deeper than the limit of {MAX_DEPTH} levels"), template: false }
    }
}

/// Why a file could not be read as data, with the line and column of the cause. Both count from 1.
#[derive(Clone, Debug)]
pub struct Unreadable {
    pub line: usize,
    pub column: usize,
    pub message: String,
    /// Whether the file is a template, in which case nothing is wrong with it.
    pub template: bool,
}

impl Unreadable {
    /// The same problem, as an error that names its file.
    pub fn in_file(&self, file: &str) -> FileError {
        FileError { file: file.to_owned(), line: self.line, column: self.column, message: self.message.clone() }
    }

    /// A problem at the place that follows the bytes `before`.
    pub(super) fn after(before: &[u8], message: String) -> Unreadable {
        let last_line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or(&[]);
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        let column = String::from_utf8_lossy(last_line).chars().count() + 1;
        Unreadable { line, column, message, template: false }
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}
