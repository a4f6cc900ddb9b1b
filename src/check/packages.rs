//! Finds what would make `git unit live apply` refuse the annotations of a package that a change touches.

use anyhow::Result;
use itertools::Itertools;

use crate::base::{Blob, Finding, join, parents};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::{
    DEPENDS_ON, DependencyGraph, Files, INVENTORY_FILE, KubernetesObject, MUTATION, PackageFault, ParsedFile, Snapshot,
    is_manifest,
};
use crate::unit::UNITFILE;

/// Files that mark a package's directory, the surest first.
const MARKERS: [&str; 3] = [INVENTORY_FILE, "Kptfile", UNITFILE];

/// `paths` are the files that changed, or all of them.
pub fn faults<'a>(repo: &Repo, view: &RepoView, paths: impl Iterator<Item = &'a str>) -> Result<Vec<Finding>> {
    let dirs = paths.filter(|path| is_manifest(path)).filter_map(|path| parents(path).next()).unique().collect_vec();
    let above = |dir: &'a str| [dir].into_iter().chain(parents(dir));
    let names = dirs.iter().flat_map(|dir| above(dir)).unique().cartesian_product(MARKERS);
    let names = names.map(|(dir, name)| join(dir, name)).collect_vec();
    let markers = repo.files(view, &names.iter().map(String::as_str).collect_vec(), |_| true)?;
    let package = |dir: &'a str| {
        let marked = |name: &'static str| above(dir).filter(|dir| markers.contains_key(&join(dir, name))).collect_vec();
        // A Kptfile below another marks a subpackage.
        let [inventories, kptfiles, units] = MARKERS.map(marked);
        inventories.first().or(kptfiles.last()).or(units.first()).copied()
    };
    let (packages, loose): (Vec<_>, Vec<_>) = dirs.iter().map(|dir| package(dir).ok_or(*dir)).partition_result();
    let formats = FormatRegistry::of_repo(repo);
    let mut found = Vec::new();
    for dir in packages.into_iter().unique() {
        found.extend(faults_in(formats, repo.files(view, &[dir], is_manifest)?));
    }
    // Where nothing marks a package, a source may be anywhere. It is mostly beside its target, which is quick to see.
    let is_loose = |path: &str| parents(path).next().is_some_and(|dir| loose.contains(&dir));
    if !faults_in(formats, repo.files(view, &loose, |path| is_manifest(path) && is_loose(path))?).is_empty() {
        found.extend(
            faults_in(formats, repo.files(view, &[""], is_manifest)?).into_iter().filter(|it| is_loose(&it.file)),
        );
    }
    let finding = |PackageFault { file, line, message }| Finding {
        file,
        line,
        column: 1,
        rule: "apply-time",
        message,
        hint: None,
    };
    Ok(found.into_iter().unique_by(|it| (it.file.clone(), it.message.clone())).map(finding).collect())
}

fn faults_in(formats: FormatRegistry, files: Files) -> Vec<PackageFault> {
    let has = |blob: &Blob, key: &str| memchr::memmem::find(&blob.bytes, key.as_bytes()).is_some();
    if !files.values().any(|blob| has(blob, MUTATION) || has(blob, DEPENDS_ON)) {
        return Vec::new();
    }
    let content =
        Snapshot::parse_with(files, |path, blob| ParsedFile::parse_closed(formats.of(path), path, blob).into());
    let objects = content.files.values().flat_map(|file| KubernetesObject::all_in(file)).flatten();
    DependencyGraph::of(
        &objects.filter(|it| !KubernetesObject::is_local(&it.value) && !it.is_inventory()).collect_vec(),
    )
    .faults
}
