//! The rules that look at a unit: `unitfile`, `damage` and `trigger`.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::file_rules::conflict_markers;
use super::request::Placeholders;
use super::severity::{RatedFinding, Severity};
use super::state::RepoState;
use crate::base::{Blob, Finding, Problem, RepoPath, join, parents};
use crate::functions::{Validation, validate};
use crate::resource::{Files, Snapshot, files_under};
use crate::unit::{FieldFilter, MUTATIONS, UNITFILE, Unit, Unitfile, owner_of, rewrite_snapshot};

/// A finding for each unit whose Unitfile does not parse or whose `.mutations` is damaged. Only the owners of the
/// `own_files` are looked at.
pub fn broken_own_files(state: &RepoState, own_files: &[&str]) -> Result<Vec<Finding>> {
    let dirs: BTreeSet<&str> = own_files.iter().filter_map(|path| owner_of(path)).collect();
    let paths = dirs.iter().flat_map(|dir| [join(dir, UNITFILE), join(dir, MUTATIONS)]).collect_vec();
    let files = state.read(&paths, |_| true)?;
    Ok(dirs.into_par_iter().filter_map(|dir| broken_own_file(state, dir, &files)).collect())
}

fn broken_own_file(state: &RepoState, dir: &str, files: &Files) -> Option<Finding> {
    let (unitfile, folder) = (join(dir, UNITFILE), join(dir, MUTATIONS));
    let mut own = files_under(files, &folder);
    if let Some(blob) = files.get(&unitfile) {
        if let Err(error) = validate_unitfile(&unitfile, blob) {
            let marker = conflict_markers(&unitfile, &blob.bytes).into_iter().next();
            return Some(marker.unwrap_or_else(|| finding_of_error(&unitfile, "unitfile", &error)));
        }
        own.insert(unitfile, blob.clone());
    }
    let error = Unit::from_files(state.repo, &state.view, &RepoPath::new(dir), own).err()?;
    Some(finding_of_error(&folder, "damage", &error))
}

fn validate_unitfile(path: &str, blob: &Blob) -> Result<()> {
    let unitfile = Unitfile::read(path, &blob.bytes)?;
    // Without any files, a rewrite fails only if it is no valid call.
    rewrite_snapshot(&Snapshot::default(), &unitfile.rewrite)?;
    if let Some(filter) = unitfile.filter {
        FieldFilter::compile(&filter)?;
    }
    Ok(())
}

/// The error as a finding in `file`, at the error's own place if it has one there.
fn finding_of_error(file: &str, rule: &'static str, error: &anyhow::Error) -> Finding {
    let problem = error.downcast_ref::<Problem>();
    let (line, column, message) = match problem.and_then(|problem| problem.file_error.as_deref()) {
        Some(place) if place.file == file => (place.line, place.column, place.message.clone()),
        _ => (1, 1, format!("{error:#}")),
    };
    Finding { file: file.to_owned(), line, column, rule, message, hint: problem.map(|problem| problem.hint.clone()) }
}

/// The units that hold one of the `paths`, and whose Unitfile gives the check something to do.
pub fn units_with_rules(state: &RepoState, paths: &[&str], unfilled: &Placeholders) -> Result<Vec<Unit>> {
    let has_rules = |unitfile: Unitfile| {
        let validates = unitfile.triggers.iter().any(|trigger| trigger.rule.is_some() || !trigger.validate.is_empty());
        let has_tokens = !matches!(unfilled, Placeholders::Allowed) && !unitfile.links.is_empty();
        validates || has_tokens
    };
    let candidates = paths.iter().flat_map(|path| parents(path)).unique().map(|dir| join(dir, UNITFILE));
    let unitfiles = state.read(&candidates.filter(|path| state.paths.has_file(path)).collect_vec(), |_| true)?;
    let with_rules = unitfiles.iter().filter(|(path, blob)| Unitfile::read(path, &blob.bytes).is_ok_and(has_rules));
    let dirs = with_rules.filter_map(|(path, _)| owner_of(path)).collect_vec();

    let files = state.read(&dirs, |_| true)?;
    let load = |dir: &str| Unit::from_files(state.repo, &state.view, &RepoPath::new(dir), files_under(&files, dir));
    // A unit that does not load is for `broken_own_files` to report.
    Ok(dirs.into_par_iter().filter_map(|dir| load(dir).ok()).collect())
}

/// What the units' rules and validating programs object to, or warn of.
pub fn trigger_findings(state: &RepoState, units: &[Unit]) -> Result<Vec<RatedFinding>> {
    let mut findings = Vec::new();
    for unit in units {
        let Validation { problems, warnings } = validate(state.repo, unit)?;
        findings.extend(problems.into_iter().map(RatedFinding::error));
        findings.extend(warnings.into_iter().map(|finding| RatedFinding { finding, severity: Severity::Warning }));
    }
    Ok(findings)
}
