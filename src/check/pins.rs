//! Finds pinned fields that a change gave their upstream's value.
//!
//! Git calls no merge driver where only one side changed a file, and hosting sites never call one. This catches what
//! such a merge did to a pin.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::range::CheckedRange;
use crate::base::{Finding, Oid, RepoPath, below, join, parents};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::{Field, FieldPath, Files, Masking, ParsedFile, Resource, SchemaCatalog, Snapshot, fields};
use crate::tree::Value;
use crate::unit::{MUTATIONS, Pin, Pins, UNITFILE, Unit, Unitfile};

/// A finding for each pinned field to which the range gave its upstream's value.
///
/// The upstream is the given commit, or else the one being merged, or else each unit's base. Files that `known` has are
/// not parsed again.
pub fn overwritten(repo: &Repo, range: &CheckedRange, known: &Snapshot, upstream: Option<Oid>) -> Result<Vec<Finding>> {
    let (Some(before), Some(pinned_in)) = (range.before, range.pinned_in) else { return Ok(Vec::new()) };
    let formats = FormatRegistry::of_repo(repo);
    let changed = range.changed.iter().map(String::as_str).filter(|path| formats.of(path).is_some()).collect_vec();
    let dirs: BTreeSet<&str> = changed.iter().flat_map(|path| parents(path)).collect();
    let unitfile_paths = dirs.iter().map(|dir| join(dir, UNITFILE)).collect_vec();
    let unitfile_paths = unitfile_paths.iter().map(String::as_str).collect_vec();
    let old_unitfiles = repo.files(&RepoView::Commit(pinned_in), &unitfile_paths, |_| true)?;
    if old_unitfiles.is_empty() {
        return Ok(Vec::new());
    }
    let new_unitfiles = repo.files(&range.after, &unitfile_paths, |_| true)?;

    let check = PinCheck { repo, before: RepoView::Commit(before), after: &range.after, known, upstream };
    let mut findings = Vec::new();
    for dir in dirs {
        // Lifting a pin is one way to let a change in, so only a pin that stands at both ends of the range counts.
        let (old_pins, mut pins) = (stated_pins(&old_unitfiles, dir), stated_pins(&new_unitfiles, dir));
        pins.retain(|pin| old_pins.iter().any(|old| old.address == pin.address));
        let pins = Pins::in_force(dir, &pins);
        if !pins.is_empty() {
            let paths = changed.iter().copied().filter(|path| below(dir, path).is_some()).collect_vec();
            findings.extend(check.in_unit(&RepoPath::new(dir), &pins, &paths)?);
        }
    }
    Ok(findings.into_iter().unique_by(|finding| (finding.file.clone(), finding.message.clone())).collect())
}

/// The pins in the Unitfile of `dir`. One that does not parse has none here, and another check reports it.
fn stated_pins(unitfiles: &Files, dir: &str) -> Vec<Pin> {
    let path = join(dir, UNITFILE);
    let unitfile = unitfiles.get(&path).and_then(|blob| Unitfile::read(&path, &blob.bytes).ok());
    unitfile.map(|unitfile| unitfile.pins).unwrap_or_default()
}

struct PinCheck<'a> {
    repo: &'a Repo,
    before: RepoView,
    after: &'a RepoView,
    known: &'a Snapshot,
    upstream: Option<Oid>,
}

impl PinCheck<'_> {
    /// Checks the changed `paths` under `dir` against that directory's pins.
    fn in_unit(&self, dir: &RepoPath, pins: &Pins, paths: &[&str]) -> Result<Vec<Finding>> {
        let old_unit = self.base_and_records(&self.before, dir).unwrap_or_default();
        let unit = self.base_and_records(self.after, dir).unwrap_or_default();
        // `git unit take` is the other way to let a change in.
        if unit.records.iter().any(|record| record.is_take() && !old_unit.records.contains(record)) {
            tracing::debug!(%dir, "the range has a `take`, so the unit's pins are not checked");
            return Ok(Vec::new());
        }
        let upstreams = self.upstream_versions(&unit, paths)?;
        if upstreams.is_empty() {
            return Ok(Vec::new());
        }
        let (old, new) = (self.read(&self.before, paths)?, self.read(self.after, paths)?);
        Ok(upstreams.iter().flat_map(|theirs| compare(pins, &old, &new, theirs)).collect())
    }

    fn base_and_records(&self, view: &RepoView, dir: &RepoPath) -> Result<Unit> {
        Unit::from_files(self.repo, view, dir, self.repo.files(view, &[&join(dir, MUTATIONS)], |_| true)?)
    }

    /// The versions of upstream whose values a pinned field must not get. Their files are named from the root.
    fn upstream_versions(&self, unit: &Unit, paths: &[&str]) -> Result<Vec<Snapshot>> {
        let Some(tip) = self.upstream.or_else(|| self.repo.merging()) else {
            let base = self.base_from_root(unit);
            return Ok(if base.files.is_empty() { Vec::new() } else { vec![base] });
        };
        let mut commits = vec![tip];
        // The upstream may have moved on since it was merged.
        if let (Some(_), Some(head)) = (self.upstream, self.after.commit()) {
            commits.extend(self.repo.merge_bases(head, &[tip])?.into_iter().filter(|&merged| merged != tip));
        }
        commits.into_iter().map(|commit| self.read(&RepoView::Commit(commit), paths)).collect()
    }

    fn base_from_root(&self, unit: &Unit) -> Snapshot {
        let formats = FormatRegistry::of_repo(self.repo);
        let from_root = |file: &Arc<ParsedFile>| {
            let path = unit.dir.join(&file.path);
            Arc::new(ParsedFile::parse_as(formats.of(&path), &path, file.blob.clone()))
        };
        unit.base_snapshot().files.values().map(from_root).collect()
    }

    fn read(&self, view: &RepoView, paths: &[&str]) -> Result<Snapshot> {
        let formats = FormatRegistry::of_repo(self.repo);
        let files = self.repo.files(view, paths, |path| formats.of(path).is_some())?;
        Ok(Snapshot::parse_reusing(files, formats, &[self.known]))
    }
}

type ResourceInFile<'a> = (&'a ParsedFile, &'a Resource);

/// One resource at both ends of the range, and in the upstream.
struct ResourceVersions<'a> {
    old: Option<ResourceInFile<'a>>,
    new: Option<ResourceInFile<'a>>,
    theirs: Option<&'a Value>,
}

fn compare(pins: &Pins, old: &Snapshot, new: &Snapshot, theirs: &Snapshot) -> Vec<Finding> {
    let [olds, news, upstreams] = [old, new, theirs].map(|snapshot| snapshot.resources().collect_vec());
    let their_value = |position: Option<usize>| position.map(|position| &upstreams[position].1.value);
    let (step, new_in_theirs, old_in_theirs) = (new.match_from(old), new.match_from(theirs), old.match_from(theirs));
    let mut all = Vec::new();
    for (position, old_position) in step.old_of.iter().enumerate() {
        let (old, theirs) = (old_position.map(|at| olds[at]), their_value(new_in_theirs.old_of[position]));
        all.push(ResourceVersions { old, new: Some(news[position]), theirs });
    }
    for position in step.free_old() {
        all.push(ResourceVersions {
            old: Some(olds[position]),
            new: None,
            theirs: their_value(old_in_theirs.old_of[position]),
        });
    }
    let catalog = new.catalog();
    all.iter().flat_map(|versions| versions.overwritten(pins, &catalog)).collect()
}

impl ResourceVersions<'_> {
    fn overwritten(&self, pins: &Pins, catalog: &SchemaCatalog) -> Vec<Finding> {
        let Some((file, resource)) = self.new.or(self.old) else { return Vec::new() };
        let names = [self.new, self.old].into_iter().flatten().map(|(_, own)| own.resource_ref.clone()).collect_vec();
        let pins = pins.on_resource(&names);
        let root = FieldPath::root(catalog.schema(resource.resource_ref.name.as_ref()));
        let beside = |own: Option<ResourceInFile>, other: Option<&Value>| {
            fields(own.map(|(file, own)| (&own.value, file.node(own))), other, root.clone())
        };
        let (new_beside_theirs, old_beside_theirs) = (beside(self.new, self.theirs), beside(self.old, self.theirs));
        let mut findings = Vec::new();
        for (position, field) in beside(self.new, self.old.map(|(_, old)| &old.value)).iter().enumerate() {
            let beside_theirs = match field.value {
                Some(_) => new_beside_theirs.get(position),
                None => field.other_position.and_then(|old_position| old_beside_theirs.get(old_position)),
            };
            if field.value != field.other_value
                && beside_theirs.is_some_and(|paired| paired.other_value == field.value)
                && let Some(pin) = pins.covering(&field.field_path)
            {
                findings.push(finding(file, resource, field, pin));
            }
        }
        findings
    }
}

fn finding(file: &ParsedFile, resource: &Resource, field: &Field, pin: &Pin) -> Finding {
    let (line, column) = match (file.parsed(), field.offset) {
        (Some(parsed), Some(offset)) => (parsed.line_of(offset), parsed.column_of(offset)),
        _ => (1, 1),
    };
    let address = Masking::Full.address(&resource.resource_ref, &field.field_path);
    let reason = pin.reason.as_ref().map_or(String::new(), |reason| format!(" ({reason})"));
    let what = if field.value.is_some() { "was given its upstream's value" } else { "was deleted, as in its upstream" };
    let hint =
        "put the value back, merge with `git unit merge`, or lift the pin with `git unit set-protection --unprotect`";
    Finding {
        file: file.path.to_string(),
        line,
        column,
        rule: "pin",
        message: format!("{address} is pinned{reason}, and {what}"),
        hint: Some(hint.into()),
    }
}
