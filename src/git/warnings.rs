//! Keeps the warnings of the `git` commands that succeeded, until the program ends and prints them.

use std::sync::{LazyLock, Mutex, PoisonError};

use indexmap::IndexSet;

use crate::base::scrub_urls;

static WARNINGS: LazyLock<Mutex<IndexSet<String>>> = LazyLock::new(Mutex::default);

/// Keeps a warning, unless Git has given the same one before.
pub(super) fn keep(line: &str) {
    let warning = scrub_urls(line.trim_start_matches("warning: "));
    WARNINGS.lock().unwrap_or_else(PoisonError::into_inner).insert(warning);
}

/// The warnings so far, without credentials and without Git's label.
pub fn take_warnings() -> Vec<String> {
    WARNINGS.lock().unwrap_or_else(PoisonError::into_inner).drain(..).collect()
}
