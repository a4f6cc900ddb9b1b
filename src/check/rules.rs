//! Applies every rule to one state of the repository.

use anyhow::Result;
use itertools::Itertools;

use super::request::Placeholders;
use super::severity::RatedFinding;
use super::state::RepoState;
use super::{file_rules, kustomizations, packages, unit_rules};
use crate::base::Finding;
use crate::format::FormatRegistry;
use crate::functions::placeholders;
use crate::resource::Snapshot;
use crate::unit::{Unit, is_own_file};

pub struct RuleResults {
    pub findings: Vec<RatedFinding>,
    /// How many files of configuration and units' own files were checked.
    pub files: usize,
}

/// Applies the rules to the files at `paths`, and to the units and packages that they are in. A path at which the state
/// has no file stands for a deletion.
pub fn apply(state: &RepoState, paths: &[&str], unfilled: &Placeholders) -> Result<RuleResults> {
    let formats = FormatRegistry::of_repo(state.repo);
    let (own, others): (Vec<&str>, Vec<&str>) = paths.iter().partition(|path| is_own_file(path));
    let configuration = others.into_iter().filter(|path| formats.of(path).is_some()).collect_vec();
    // Where a file has replaced a directory, or the reverse, a path may have other files under it.
    let content = state.read(&configuration, |path| !is_own_file(path) && formats.of(path).is_some())?;
    let content = Snapshot::parse(content, formats);

    let units = unit_rules::units_with_rules(state, paths, unfilled)?;
    let mut errors = unit_rules::broken_own_files(state, &own)?;
    errors.extend(packages::apply_time_faults(state, paths)?);
    errors.extend(kustomizations::missing_files(state, paths)?);
    errors.extend(unfilled_placeholders(&content, &units, unfilled));

    let mut findings = content.files.values().flat_map(|file| file_rules::findings(file)).collect_vec();
    findings.extend(unit_rules::trigger_findings(state, &units)?);
    findings.extend(errors.into_iter().map(RatedFinding::error));
    let files = content.files.len() + own.iter().filter(|path| state.paths.has_file(path)).count();
    Ok(RuleResults { findings, files })
}

/// The placeholders in the checked files, and in the units, where the tokens of their links count too.
fn unfilled_placeholders(content: &Snapshot, units: &[Unit], unfilled: &Placeholders) -> Vec<Finding> {
    let pattern = match unfilled {
        Placeholders::Allowed => return Vec::new(),
        Placeholders::Usual => None,
        Placeholders::Matching(pattern) => Some(pattern),
    };
    let mut findings = Vec::new();
    for unit in units {
        let substitutions = unit.unitfile.links.iter().flat_map(|link| &link.substitutions);
        let tokens = substitutions.filter_map(|substitution| substitution.token.as_deref()).collect_vec();
        findings.extend(placeholders(&unit.content, &unit.dir, &tokens, pattern));
    }
    findings.extend(placeholders(content, "", &[], pattern));
    findings.into_iter().unique_by(|finding| (finding.file.clone(), finding.line)).collect()
}
