//! Sets aside the findings that a change does not bring, by applying the same rules to the state before it.

use anyhow::Result;
use itertools::Itertools;

use super::request::Placeholders;
use super::rules;
use super::severity::{RatedFinding, Severity};
use super::state::RepoState;
use crate::base::Finding;

/// What stays the same of a finding while the lines around it are edited, and when its file is moved.
#[derive(PartialEq, Eq, Hash)]
struct FindingIdentity {
    /// It is `None` for a file that the change adds or deletes, so that the two names of a moved file match.
    file: Option<String>,
    rule: &'static str,
    message: String,
}

impl FindingIdentity {
    fn of(finding: &Finding, before: &RepoState, after: &RepoState) -> FindingIdentity {
        let is_in_both = before.paths.has(&finding.file) && after.paths.has(&finding.file);
        // A parser stops at its first error, so any error in a file that did not parse may have been there already.
        let message = if finding.rule == "syntax" && is_in_both { "" } else { &finding.message };
        let file = is_in_both.then(|| finding.file.clone());
        FindingIdentity { file, rule: finding.rule, message: message.replace(&finding.file, "") }
    }
}

/// Removes the `findings` that the state `before` has too, and says how many of those are errors.
///
/// If a file has more findings of one identity than it had, there is no telling which are new, and all of them stay.
pub fn remove_earlier(
    findings: &mut Vec<RatedFinding>,
    before: &RepoState,
    after: &RepoState,
    changed: &[&str],
    unfilled: &Placeholders,
) -> Result<usize> {
    // A change to one file can be reported at another, such as the kustomization that lists it.
    let reported = findings.iter().map(|rated| rated.finding.file.as_str());
    let paths = changed.iter().copied().chain(reported).unique().collect_vec();
    let earlier = match rules::apply(before, &paths, unfilled) {
        Ok(results) => results.findings,
        // This happens if the change replaces a trigger's program, and only the new one is allowed to run.
        Err(error) => {
            tracing::warn!(%error, "the state before the change cannot be checked, so every finding counts");
            return Ok(0);
        }
    };

    let identity = |rated: &RatedFinding| FindingIdentity::of(&rated.finding, before, after);
    let (count_before, count_now) = (earlier.iter().counts_by(identity), findings.iter().counts_by(identity));
    let was_there = |rated: &mut RatedFinding| {
        let identity = identity(rated);
        count_now.get(&identity) <= count_before.get(&identity)
    };
    Ok(findings.extract_if(.., was_there).filter(|rated| rated.severity == Severity::Error).count())
}
