//! The rule `apply-time`: what would make `git unit live apply` refuse the annotations of a package.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::state::RepoState;
use crate::base::{Blob, Finding, join, parents};
use crate::format::FormatRegistry;
use crate::resource::{
    DEPENDS_ON, DependencyGraph, Files, INVENTORY_FILE, KubernetesObject, MUTATION, PackageFault, ParsedFile, Snapshot,
    files_under, is_manifest,
};
use crate::unit::UNITFILE;

/// Checks each package that has a manifest among the `paths`.
pub fn apply_time_faults(state: &RepoState, paths: &[&str]) -> Result<Vec<Finding>> {
    let (mut packages, mut unmarked_dirs) = (BTreeSet::new(), BTreeSet::new());
    for dir in paths.iter().filter(|path| is_manifest(path)).filter_map(|path| parents(path).next()).unique() {
        match package_of(state, dir) {
            Some(package) => packages.insert(package),
            None => unmarked_dirs.insert(dir),
        };
    }
    let manifests = state.read(&packages.iter().collect_vec(), is_manifest)?;
    let mut faults = packages.iter().flat_map(|dir| faults_in(state, files_under(&manifests, dir))).collect_vec();
    faults.extend(faults_outside_packages(state, &unmarked_dirs)?);

    let faults = faults.into_iter().unique_by(|fault| (fault.file.clone(), fault.message.clone()));
    let as_finding = |PackageFault { file, line, message }| Finding {
        file,
        line,
        column: 1,
        rule: "apply-time",
        message,
        hint: None,
    };
    Ok(faults.map(as_finding).collect())
}

/// The directory of the package that `dir` is in. An inventory marks it most surely, then a Kptfile, then a Unitfile.
fn package_of<'a>(state: &RepoState, dir: &'a str) -> Option<&'a str> {
    let dirs_with = |marker: &'static str| {
        let nearest_first = std::iter::once(dir).chain(parents(dir));
        nearest_first.filter(move |dir| state.paths.has_file(&join(dir, marker)))
    };
    // A Kptfile below another marks a subpackage, so the outermost counts.
    dirs_with(INVENTORY_FILE).next().or_else(|| dirs_with("Kptfile").last()).or_else(|| dirs_with(UNITFILE).next())
}

/// Where nothing marks a package, the object that an annotation names may be anywhere. It is mostly in the same
/// directory, so the whole repository is read only if that leaves a fault.
fn faults_outside_packages(state: &RepoState, dirs: &BTreeSet<&str>) -> Result<Vec<PackageFault>> {
    let is_in_dirs = |path: &str| parents(path).next().is_some_and(|dir| dirs.contains(dir));
    let nearby = state.read(&dirs.iter().collect_vec(), |path| is_manifest(path) && is_in_dirs(path))?;
    if faults_in(state, nearby).is_empty() {
        return Ok(Vec::new());
    }
    let mut faults = faults_in(state, state.read(&[""], is_manifest)?);
    faults.retain(|fault| is_in_dirs(&fault.file));
    Ok(faults)
}

fn faults_in(state: &RepoState, manifests: Files) -> Vec<PackageFault> {
    let mentions = |blob: &Blob, annotation: &str| memchr::memmem::find(&blob.bytes, annotation.as_bytes()).is_some();
    if !manifests.values().any(|blob| mentions(blob, MUTATION) || mentions(blob, DEPENDS_ON)) {
        return Vec::new();
    }
    let formats = FormatRegistry::of_repo(state.repo);
    let parse = |path: &str, blob| ParsedFile::parse_closed(formats.of(path), path, blob).into();
    let content = Snapshot::parse_with(manifests, parse);
    let objects = content.files.values().flat_map(|file| KubernetesObject::all_in(file)).flatten();
    let applied = objects.filter(|object| !KubernetesObject::is_local(&object.value) && !object.is_inventory());
    DependencyGraph::of(&applied.collect_vec()).faults
}
