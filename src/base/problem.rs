//! Errors that carry a place in a file, or a next step for the user.

use std::fmt;

/// A fault at a place in a file. It prints as `file:line:column: message`.
#[derive(Clone, Debug)]
pub struct FileError {
    pub file: String,
    /// Counted from 1, as is the column.
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl FileError {
    /// The same error, with a next step for the user.
    pub fn with_hint(self, hint: impl Into<String>) -> anyhow::Error {
        let cause = self.to_string();
        Problem { cause, hint: hint.into(), kind: ProblemKind::Error, file_error: Some(Box::new(self)) }.into()
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}: {}", self.file, self.line, self.column, self.message)
    }
}

impl std::error::Error for FileError {}

/// Why a command stops, which decides its exit code. The more serious kind sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProblemKind {
    /// The request cannot be carried out.
    Error,
    /// A check has failed, and nothing is wrong with the request.
    Refusal,
}

/// What went wrong, and what to do about it.
#[derive(Clone, Debug)]
pub struct Problem {
    pub cause: String,
    pub hint: String,
    pub kind: ProblemKind,
    /// The parts of the cause, if it lies at a place in a file.
    pub file_error: Option<Box<FileError>>,
}

impl Problem {
    fn new(kind: ProblemKind, cause: impl Into<String>, hint: impl Into<String>) -> Problem {
        Problem { cause: cause.into(), hint: hint.into(), kind, file_error: None }
    }

    /// Turns any error into one that can be cloned, so that several units can report it. Its hint may be empty.
    pub fn of(error: anyhow::Error) -> Problem {
        let cause = format!("{error:#}");
        match error.downcast_ref::<Problem>() {
            Some(problem) => Problem { cause, ..problem.clone() },
            None => Problem::new(ProblemKind::Error, cause, ""),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Problem {}

/// An error of the kind [`ProblemKind::Error`].
pub fn problem(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Problem::new(ProblemKind::Error, cause, hint).into()
}

/// An error of the kind [`ProblemKind::Refusal`].
pub fn refusal(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Problem::new(ProblemKind::Refusal, cause, hint).into()
}
