//! The rule `render`: an overlay or a chart does not build.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::request::{CheckRequest, CheckScope, PathLimit};
use super::severity::{RatedFinding, Severity};
use crate::base::{Finding, Oid, shown};
use crate::git::RepoView;
use crate::render::{FailureKind, FoundTarget, RenderFailure, Renderer, Tool, find_targets, refuse_unused_values};
use crate::settings;

const RULE: &str = "render";

#[derive(Default)]
pub struct BuildResults {
    pub findings: Vec<RatedFinding>,
    /// How many targets were built.
    pub targets: usize,
    /// How many of them did not build before the change either.
    pub earlier_problems: usize,
}

/// The change whose targets are built.
pub struct CheckedChange<'a> {
    /// The commits whose problems the change does not bring.
    pub before: &'a [Oid],
    pub after: &'a RepoView,
    pub files: &'a [String],
}

/// Builds the targets that the change touches, or all of them if the request is not about a change.
pub fn broken_builds(renderer: &Renderer, request: &CheckRequest, change: &CheckedChange) -> Result<BuildResults> {
    let is_about_change = !matches!(request.scope, CheckScope::All);
    let named = match &request.paths {
        PathLimit::Typed(paths) => paths.iter().cloned().sorted().collect_vec(),
        _ => Vec::new(),
    };
    let is_asked_for = |found: &FoundTarget| match &request.paths {
        PathLimit::FromPreCommit(_) if is_about_change => true,
        PathLimit::Typed(paths) | PathLimit::FromPreCommit(paths) => {
            paths.iter().any(|path| found.is_at(path) || found.reads_at(path))
        }
        PathLimit::None => true,
    };
    let changed: BTreeSet<String> = change.files.iter().cloned().collect();
    let all = find_targets(renderer, change.after, &named)?;
    refuse_unused_values(renderer, all.iter())?;
    let chosen = all.iter().filter(|found| {
        let is_skipped = settings::current().check.skips(RULE, &found.file);
        !found.is_base && !is_skipped && is_asked_for(found) && (!is_about_change || found.is_touched(&changed))
    });
    let chosen = chosen.collect_vec();
    let mut broken = failures_of(renderer, &chosen)?;

    let mut results = BuildResults { targets: chosen.len(), ..BuildResults::default() };
    for &commit in change.before.iter().filter(|_| is_about_change) {
        if !broken.is_empty() {
            let before = find_targets(renderer, &RepoView::Commit(commit), &named)?;
            results.earlier_problems += remove_earlier(renderer, &mut broken, &before, &all)?;
        }
    }
    for (found, failure) in broken {
        // A chart that has values files beside it may well require one of them.
        let may_need_values = found.target.tool == Tool::Helm { values: Vec::new() }
            && !is_about_change
            && all.iter().any(|other| other.target.dir == found.target.dir && !other.target.values().is_empty());
        let is_doubtful = may_need_values || was_not_tried(&failure);
        let severity = if is_doubtful { Severity::Warning } else { Severity::Error };
        results.findings.push(RatedFinding { finding: finding(found, failure), severity });
    }
    Ok(results)
}

/// Whether the target may be sound, and needs the network, which the user has not allowed.
fn was_not_tried(failure: &RenderFailure) -> bool {
    matches!(failure.kind, FailureKind::Remote)
}

/// Builds the targets on every core, and gives those that fail.
fn failures_of<'t>(renderer: &Renderer, targets: &[&'t FoundTarget]) -> Result<Vec<(&'t FoundTarget, RenderFailure)>> {
    let build = |&found: &&'t FoundTarget| Some((found, renderer.render(&found.target, &found.inputs).err()?));
    let failures: Vec<_> = targets.par_iter().with_max_len(1).filter_map(build).collect();
    match failures.iter().find(|(_, failure)| failure.stops_all()) {
        Some((_, failure)) => Err(failure.clone().into_error()),
        None => Ok(failures),
    }
}

/// Removes the targets that did not build `before` either, and counts them. A renderer stops at its first error, so any
/// error may have been there already. A target that has moved must fail in the same way.
fn remove_earlier(
    renderer: &Renderer,
    broken: &mut Vec<(&FoundTarget, RenderFailure)>,
    before: &[FoundTarget],
    after: &[FoundTarget],
) -> Result<usize> {
    let is_gone = |old: &FoundTarget| after.iter().all(|new| new.target != old.target);
    let is_broken_now = |old: &FoundTarget| broken.iter().any(|(new, _)| new.target == old.target);
    let earlier = before.iter().filter(|old| !old.is_base && (is_broken_now(old) || is_gone(old))).collect_vec();
    let earlier = failures_of(renderer, &earlier)?;

    let without_dir = |found: &FoundTarget, failure: &RenderFailure| failure.cause.replace(&*found.target.dir, "");
    let was_broken = |(new, failure): &mut (&FoundTarget, RenderFailure)| {
        let is_same_problem = |(old, old_failure): &(&FoundTarget, RenderFailure)| {
            let has_moved = || is_gone(old) && without_dir(old, old_failure) == without_dir(new, failure);
            !was_not_tried(old_failure) && (old.target == new.target || has_moved())
        };
        earlier.iter().any(is_same_problem)
    };
    Ok(broken.extract_if(.., was_broken).count())
}

fn finding(found: &FoundTarget, failure: RenderFailure) -> Finding {
    Finding {
        file: shown(&found.file).to_owned(),
        line: 1,
        column: 1,
        rule: RULE,
        message: format!("{} does not build: {}", found.target.label(), failure.cause),
        hint: Some(failure.hint),
    }
}
