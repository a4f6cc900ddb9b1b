//! Errors that carry a next step for the user.

use std::fmt;

/// What went wrong, and what to do about it.
#[derive(Debug)]
pub struct Problem {
    pub cause: String,
    pub hint: String,
    /// A check has failed, and nothing is wrong with the request.
    pub is_refusal: bool,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Problem {}

pub fn problem(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Problem { cause: cause.into(), hint: hint.into(), is_refusal: false }.into()
}

pub fn refusal(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Problem { cause: cause.into(), hint: hint.into(), is_refusal: true }.into()
}
