//! What the cache keeps of a walk through renderings, so that later walks can start from there.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::Oid;
use crate::blame::file_marks::FileMarks;

/// The marks of one revision, and all that was looked through on the way to it.
#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub marks: Arc<FileMarks>,
    /// Oldest first.
    pub unrendered: Vec<Unrendered>,
}

/// A revision that does not render.
#[derive(Clone, Serialize, Deserialize)]
pub struct Unrendered {
    pub commit: Oid,
    pub why: String,
    /// Whether it would fail again.
    pub is_lasting: bool,
}
