//! A fault that a check has found.

/// A fault at a place in a file, as `git unit check` reports it.
#[derive(serde::Serialize)]
pub struct Finding {
    pub file: String,
    /// The line, counted from 1, as is the column.
    pub line: usize,
    pub column: usize,
    /// The name of the check that found it.
    pub rule: &'static str,
    pub message: String,
    /// What the user can do about it.
    pub hint: Option<String>,
}
