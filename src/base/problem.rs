//! Errors that carry a next step for the user.

use std::fmt;

/// What went wrong, and what to do about it.
#[derive(Clone, Debug)]
pub struct Problem {
    pub cause: String,
    pub hint: String,
    /// A check has failed, and nothing is wrong with the request.
    pub is_refusal: bool,
}

impl Problem {
    /// Any error, in a form that several units can share. Its hint may be empty.
    pub fn of(error: anyhow::Error) -> Problem {
        let own = error.downcast_ref::<Problem>();
        let (hint, is_refusal) = own.map(|it| (it.hint.clone(), it.is_refusal)).unwrap_or_default();
        Problem { cause: format!("{error:#}"), hint, is_refusal }
    }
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
