//! Runs a check: chooses the files, applies the rules, and keeps the findings that count.

use anyhow::Result;
use itertools::Itertools;

use super::back_merges::undone_changes;
use super::builds::{CheckedChange, broken_builds};
use super::earlier::remove_earlier;
use super::pins;
use super::range::CheckedRange;
use super::request::{CheckRequest, CheckScope, PathLimit};
use super::rules::{self, RuleResults};
use super::severity::{RatedFinding, Severity};
use super::state::RepoState;
use crate::base::{Finding, Oid, problem};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::render::Renderer;
use crate::settings;
use crate::unit::is_unitfile;

pub struct CheckResult {
    /// How many files were read.
    pub files: usize,
    /// How many overlays and charts were built, if that was asked for.
    pub targets: Option<usize>,
    /// The problems that make the check fail.
    pub findings: Vec<Finding>,
    /// What may be a problem, or may be a dialect that we do not read.
    pub warnings: Vec<Finding>,
    /// How many problems were left out because they were there before the change.
    pub earlier_problems: usize,
    /// The files whose staged version has a problem, and of which the work tree has another.
    pub edited_since_staged: Vec<String>,
}

/// With a `renderer`, overlays and charts are built too.
pub fn check(repo: &Repo, request: &CheckRequest, renderer: Option<&Renderer>) -> Result<CheckResult> {
    let upstream = request.upstream.as_ref().map(|rev| repo.commit(rev)).transpose()?;
    let mut range = CheckedRange::of(repo, &request.scope, upstream)?;
    FormatRegistry::of_repo(repo).check()?;
    let state = RepoState::of(repo, range.after.clone())?;
    if let PathLimit::Typed(_) = request.paths {
        refuse_unknown_paths(request, &state, &range)?;
    }
    // An overlay that the user names is also built for a change to its base, which lies elsewhere.
    let before = commits_before(repo, request, &range);
    let change = CheckedChange { before: &before, after: &range.after, files: &range.changed };
    let builds = renderer.map(|renderer| broken_builds(renderer, request, &change)).transpose()?;
    if let PathLimit::Typed(_) = request.paths {
        range.changed.retain(|path| request.paths.includes(path));
    }

    let paths = paths_to_check(request, &state, &range);
    let RuleResults { mut findings, files } = rules::apply(&state, &paths, &request.placeholders)?;
    let is_skipped = |finding: &Finding| settings::current().check.skips(finding.rule, &finding.file);
    findings.retain(|rated| rated.severity != Severity::Harmless && !is_skipped(&rated.finding));

    let mut earlier_problems = 0;
    if let CheckScope::All = request.scope {
        findings.retain(|rated| is_about_asked_path(request, &rated.finding));
    } else {
        for commit in before {
            if !findings.is_empty() {
                let before = RepoState::of(repo, RepoView::Commit(commit))?;
                earlier_problems += remove_earlier(&mut findings, &before, &state, &paths, &request.placeholders)?;
            }
        }
    }
    let all = matches!(request.scope, CheckScope::All).then_some((&state, &request.paths));
    let of_pins = pins::findings(repo, &range, upstream, all)?;
    findings.extend(of_pins.into_iter().filter(|rated| !is_skipped(&rated.finding)));
    let mut undone = undone_changes(repo, &request.scope, &range)?;
    let is_left_out = |path: &str| matches!(request.paths, PathLimit::Typed(_)) && !request.paths.includes(path);
    undone.retain(|finding| !is_skipped(finding) && !is_left_out(&finding.file));
    findings.extend(undone.into_iter().map(RatedFinding::error));
    let targets = builds.as_ref().map(|builds| builds.targets);
    if let Some(builds) = builds {
        findings.extend(builds.findings);
        earlier_problems += builds.earlier_problems;
    }

    findings.sort_by(|a, b| (&a.finding.file, a.finding.line).cmp(&(&b.finding.file, b.finding.line)));
    let mut result = CheckResult {
        files,
        targets,
        findings: Vec::new(),
        warnings: Vec::new(),
        earlier_problems,
        edited_since_staged: Vec::new(),
    };
    for RatedFinding { finding, severity } in findings {
        match severity {
            Severity::Error => result.findings.push(finding),
            Severity::Warning | Severity::Harmless => result.warnings.push(finding),
        }
    }
    if matches!(request.scope, CheckScope::Staged) && !result.findings.is_empty() {
        result.edited_since_staged = edited_since_staged(&state, &result.findings)?;
    }
    Ok(result)
}

/// The findings of the rule `pin` in what has come with HEAD's last move. Git runs no hook before a cherry-pick, a
/// rebase or a fast-forward, so those can only be reported afterwards.
pub fn pins_just_overwritten(repo: &Repo) -> Result<Vec<Finding>> {
    let Some(range) = CheckedRange::last_move_of_head(repo)? else { return Ok(Vec::new()) };
    let found = pins::findings(repo, &range, None, None)?.into_iter().filter(|rated| rated.severity == Severity::Error);
    let is_skipped = |finding: &Finding| settings::current().check.skips(finding.rule, &finding.file);
    Ok(found.map(|rated| rated.finding).filter(|finding| !is_skipped(finding)).collect())
}

/// The files of the `findings` that differ between the index, which is the `state`, and the work tree.
fn edited_since_staged(state: &RepoState, findings: &[Finding]) -> Result<Vec<String>> {
    let files = findings.iter().map(|finding| finding.file.clone()).filter(|path| state.paths.has_file(path));
    let mut paths = files.dedup().collect_vec();
    let (staged, in_work_tree) = (state.read(&paths, |_| true)?, state.repo.work_files(&paths)?);
    paths.retain(|path| in_work_tree.get(path).zip(staged.get(path)).is_some_and(|(new, old)| new.bytes != old.bytes));
    Ok(paths)
}

/// A check of a mistyped path would pass, and the user would take that for good news.
fn refuse_unknown_paths(request: &CheckRequest, state: &RepoState, range: &CheckedRange) -> Result<()> {
    let PathLimit::Typed(paths) = &request.paths else { return Ok(()) };
    for path in paths.iter().filter(|path| !state.paths.has(path)).sorted() {
        let was_there = match range.before {
            Some(commit) => state.repo.entry(commit, path)?.is_some(),
            None => false,
        };
        if !was_there {
            let cause = format!("Git has no file at `{}`", state.repo.relative_path(path));
            return Err(problem(cause, "check its name; files that Git ignores are not checked"));
        }
    }
    Ok(())
}

/// The files to which the rules are applied, with those that the change deletes.
fn paths_to_check<'a>(request: &CheckRequest, state: &'a RepoState, range: &'a CheckedRange) -> Vec<&'a str> {
    let changed = range.changed.iter().map(String::as_str);
    let is_deleted = |path: &&str| !state.paths.has_file(path);
    let is_included = |path: &&str| request.paths.includes(path);
    match request.scope {
        CheckScope::All => state.paths.iter().chain(changed.filter(is_deleted)).filter(is_included).collect(),
        _ => changed.filter(|path| is_included(path) || is_deleted(path)).collect(),
    }
}

/// Rules look at whole units and packages, so they also find problems in files that the user did not ask about.
fn is_about_asked_path(request: &CheckRequest, finding: &Finding) -> bool {
    // A problem of a unit as a whole is reported at its Unitfile or its `.mutations`, and concerns all of its files.
    request.paths.includes(&finding.file) || is_unitfile(&finding.file) || finding.rule == "damage"
}

/// The commits whose problems the change does not bring. A merge does not bring those that either parent has.
fn commits_before(repo: &Repo, request: &CheckRequest, range: &CheckedRange) -> Vec<Oid> {
    let other_parent = if let CheckScope::Staged = request.scope { repo.merging() } else { None };
    range.before.into_iter().chain(other_parent).collect()
}
