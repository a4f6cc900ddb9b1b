//! How sure a rule is that something is wrong.

use crate::base::Finding;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The check fails.
    Error,
    /// The file's own program may accept it, so the user is told and the check passes.
    Warning,
    /// Nothing is wrong, as with a template. It is noted only so that a later version of the file can be compared with it.
    Harmless,
}

pub struct RatedFinding {
    pub finding: Finding,
    pub severity: Severity,
}

impl RatedFinding {
    pub fn error(finding: Finding) -> RatedFinding {
        RatedFinding { finding, severity: Severity::Error }
    }
}
