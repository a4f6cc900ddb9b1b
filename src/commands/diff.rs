//! `git unit diff`: what differs between two revisions, two directories or the work tree, field by field.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::base::{RepoPath, UnitPath, below, join};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::merge::{self, Change, Subject};
use crate::resource::{Files, ResourceRef, Snapshot, fields};
use crate::tree::{Sides, Value};
use crate::unit::{Pin, UNITFILE, Unit, UnitProvenance, Unitfile, Upstream, is_own_file, pinned_units};

/// One of the two things compared.
pub struct DiffSide {
    /// What the output calls it.
    pub name: String,
    pub view: RepoView,
    /// A directory or a file, from the root.
    pub path: String,
}

/// Whether one of two directories goes through the other's rewrites before they are compared.
#[derive(Clone, Copy, PartialEq)]
pub enum Rewrites {
    Applied,
    Ignored,
}

/// What differs between two sides.
pub struct Diff {
    /// The names of the old side and the new one.
    pub names: [String; 2],
    /// The old value is ours and the new one theirs. Files are named from the root, by the new side if it has them.
    pub changes: Vec<DiffChange>,
    /// The files that differ and have no format that we read.
    pub other_files: Vec<String>,
    /// Those of them that a pin holds.
    pub pinned_files: Vec<(String, Pin)>,
    pub warnings: Vec<String>,
}

/// One difference, with the pin that either side has on it.
pub struct DiffChange {
    pub change: Change,
    pub pin: Option<Pin>,
}

/// Compares an old side with a new one. With `within`, only the files at or under those paths count; they are named from
/// each side's own path.
pub fn diff(repo: &Repo, [old, new]: [DiffSide; 2], within: &[String], rewrites: Rewrites) -> Result<Diff> {
    let formats = FormatRegistry::of_repo(repo);
    formats.check()?;
    let touched = touched_paths(repo, &old, &new)?;
    let mut warnings = Vec::new();
    let (mut old_files, mut new_files) =
        (old.read(repo, within, touched.as_ref())?, new.read(repo, within, touched.as_ref())?);
    if rewrites == Rewrites::Applied && old.path != new.path {
        let (old_unitfile, new_unitfile) = (old.unitfile(repo)?, new.unitfile(repo)?);
        if new.rewrites_other(&new_unitfile, &old_unitfile) {
            warnings.extend(old.rewrite_for(repo, &new, within, &mut old_files)?);
        } else if old.rewrites_other(&old_unitfile, &new_unitfile) {
            warnings.extend(new.rewrite_for(repo, &old, within, &mut new_files)?);
        }
    }
    // The old files take the new side's paths, so that two directories, or two files of any names, line up.
    let old_files: Files = old_files.into_iter().map(|(path, blob)| (old.path_in(&new, &path), blob)).collect();
    let is_other = |path: &&String| formats.of(path).is_none() && old_files.get(*path) != new_files.get(*path);
    let other_files: Vec<String> = old_files.keys().merge(new_files.keys()).dedup().filter(is_other).cloned().collect();
    let [old_data, new_data] = [old_files, new_files].map(|mut files| {
        files.retain(|path, _| formats.of(path).is_some());
        Snapshot::parse(files, formats)
    });

    for file in new_data.files.values() {
        if let Some(why) = file.fault() {
            warnings.push(format!("{}:{why}; it is compared by line", repo.relative_path(&file.path)));
        }
    }
    let changes = merge::differences(&old_data, &new_data).into_iter().flat_map(by_field);
    let changes = changes.map(|change| with_reported_names(change, &old, &new)).collect_vec();

    let old_others = other_files.iter().map(|file| new.path_in(&old, file)).collect_vec();
    let changed_files = changes.iter().flat_map(|change| change.resource_refs.iter().flatten()).map(|name| &*name.file);
    let paths = changed_files.chain(other_files.iter().chain(&old_others).map(String::as_str)).unique().collect_vec();
    let (old_pins, new_pins) = (SidePins::read(repo, &old, &paths)?, SidePins::read(repo, &new, &paths)?);
    let mut pinned_files = Vec::new();
    for (file, old_file) in other_files.iter().zip(&old_others) {
        let pin = new_pins.on_file(file).or_else(|| old_pins.on_file(old_file));
        pinned_files.extend(pin.map(|pin| (file.clone(), pin.clone())));
    }
    let with_pin = |change: Change| {
        let pin = new_pins.on_change(&change).or_else(|| old_pins.on_change(&change)).cloned();
        DiffChange { change, pin }
    };
    let changes = changes.into_iter().map(with_pin).collect();
    Ok(Diff { names: [old.name, new.name], changes, other_files, pinned_files, warnings })
}

/// The directory and the provenance of each unit of one side that has pins.
struct SidePins(Vec<(RepoPath, UnitProvenance)>);

impl SidePins {
    /// Reads the units that hold any of the `paths`.
    fn read(repo: &Repo, side: &DiffSide, paths: &[&str]) -> Result<SidePins> {
        let units = pinned_units(repo, &side.view, paths.iter().copied())?;
        Ok(SidePins(units.into_iter().map(|unit| (unit.dir.clone(), unit.overrides())).collect()))
    }

    fn on_change(&self, change: &Change) -> Option<&Pin> {
        // A pin holds data, and lets comments change.
        if change.subject == Subject::Comment {
            return None;
        }
        self.0.iter().find_map(|(dir, provenance)| {
            let mut names = Vec::new();
            for name in change.resource_refs.iter().flatten().filter_map(|name| name.below(dir)) {
                match provenance.resource(&name) {
                    Some(resource) => names.extend(resource.resource_refs()),
                    None => names.push(name),
                }
            }
            provenance.pins.on_change_named(change, &names)
        })
    }

    fn on_file(&self, file: &str) -> Option<&Pin> {
        self.0.iter().find_map(|(dir, provenance)| {
            let names = provenance.file_refs(&UnitPath::new(below(dir, file)?));
            provenance.pins.on_file(&names).map(|pin| &**pin)
        })
    }
}

impl DiffSide {
    fn read(&self, repo: &Repo, within: &[String], touched: Option<&FxHashSet<String>>) -> Result<Files> {
        let is_touched = |path: &str| touched.is_none_or(|touched| touched.contains(path));
        repo.files(&self.view, &[&self.path], |path| {
            !is_own_file(path) && self.is_within(within, path) && is_touched(path)
        })
    }

    fn is_within(&self, within: &[String], path: &str) -> bool {
        within.is_empty() || within.iter().any(|part| below(&join(&self.path, part), path).is_some())
    }

    /// Its Unitfile, or the default one.
    fn unitfile(&self, repo: &Repo) -> Result<Unitfile> {
        let path = join(&self.path, UNITFILE);
        let files = repo.files(&self.view, &[&self.path], |file| file == path)?;
        files.get(&path).map_or(Ok(Unitfile::default()), |blob| Unitfile::of_blob(&path, blob))
    }

    /// Whether it has rewrites for the other side. It has none for its own variant, which got their work with the files.
    fn rewrites_other(&self, ours: &Unitfile, other: &Unitfile) -> bool {
        let is_upstream = |upstream: &Upstream| upstream.repo.is_none() && *upstream.dir() == *self.path;
        !ours.rewrite.is_empty() && !other.upstream.as_ref().is_some_and(is_upstream)
    }

    /// Replaces its `files` by what the rewrites of `unit` make of them. If that changes any, it gives a warning.
    fn rewrite_for(
        &self,
        repo: &Repo,
        unit: &DiffSide,
        within: &[String],
        files: &mut Files,
    ) -> Result<Option<String>> {
        let loaded = Unit::load(repo, &unit.view, &RepoPath::new(&*unit.path))?;
        let rewritten = loaded.rewritten_source(repo, &self.view, &RepoPath::new(&*self.path))?.snapshot.blobs();
        let from_root = rewritten.into_iter().map(|(path, blob)| (join(&self.path, &path), blob));
        let rewritten: Files = from_root.filter(|(path, _)| self.is_within(within, path)).collect();
        let is_changed = rewritten != *files;
        *files = rewritten;
        let (name, unit) = (&self.name, &unit.name);
        Ok(is_changed.then(|| {
            format!("{name} has gone through the rewrites of {unit}; --no-rewrite compares the files as they are")
        }))
    }

    /// The path that a file of this side would have on the `other`.
    fn path_in(&self, other: &DiffSide, path: &str) -> String {
        join(&other.path, below(&self.path, path).unwrap_or(path))
    }
}

/// Where both sides are one path at two times, the files that Git says have changed. No others need be read.
fn touched_paths(repo: &Repo, old: &DiffSide, new: &DiffSide) -> Result<Option<FxHashSet<String>>> {
    if old.path != new.path {
        return Ok(None);
    }
    let committed =
        repo.changes(old.view.commit(), new.view.commit(), &old.path)?.into_iter().map(|change| change.path);
    let edited = [old, new].into_iter().flat_map(|side| side.view.dirty()).cloned();
    Ok(Some(committed.chain(edited).collect()))
}

/// Gives the old resource back its own path. A change is reported under the new name, where there is one.
fn with_reported_names(change: Change, old: &DiffSide, new: &DiffSide) -> Change {
    let own_path = |name: ResourceRef| ResourceRef { file: UnitPath::new(new.path_in(old, &name.file)), ..name };
    let (old_name, new_name) = (change.resource_refs.ours.clone().map(own_path), change.resource_refs.theirs.clone());
    let reported = match (&old_name, &new_name) {
        // A resource may be a Secret on one side alone. Each side must then keep its kind, so that it is masked.
        (Some(old), Some(new)) if old.is_secret() == new.is_secret() => new_name.clone(),
        _ => old_name.clone(),
    };
    Change { resource_refs: Sides::new(old_name, reported, new_name).into(), ..change }
}

/// Splits a subtree that came, went or changed its shape into its fields. A whole resource stays one change.
pub fn by_field(change: Change) -> Vec<Change> {
    if change.subject != Subject::Value || change.field_path.depth() == 0 {
        return vec![change];
    }
    let mut parts = Vec::new();
    if let Sides { ours: Some(old), theirs: Some(new), .. } = &change.values {
        // No field stands for the tag of a map or a list, or for a scalar that one has replaced.
        if old.tag() != new.tag() {
            return vec![change];
        }
        if old.text().is_some() && !new.is_field() {
            parts.push(Change { values: Sides::new(Some(old.clone()), Some(old.clone()), None), ..change.clone() });
        }
    }
    let new = change.values.theirs.as_ref().map(|value| (value, None));
    for field in fields(new, change.values.ours.as_ref(), change.field_path.clone()) {
        if field.value != field.other_value {
            let old = field.other_value.filter(Value::is_field);
            let values = Sides::new(old.clone(), old, field.value);
            parts.push(Change { field_path: field.field_path, values, ..change.clone() });
        }
    }
    if parts.is_empty() { vec![change] } else { parts }
}
