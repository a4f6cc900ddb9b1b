//! Finds pinned fields that a change gave their upstream's value.
//!
//! Git calls no merge driver where only one side changed a file, and hosting sites never call one. This catches what
//! such a merge did to a pin.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::range::CheckedRange;
use crate::base::{Finding, Oid, RepoPath, below, join, parents};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::{AddressMatch, FieldPath, Files, ParsedFile, Resource, Snapshot, address_of, fields, reach};
use crate::tree::Value;
use crate::unit::{MUTATIONS, Pin, UNITFILE, Unit, Unitfile};

/// `known` saves parsing files again.
pub fn overwritten(repo: &Repo, range: &CheckedRange, known: &Snapshot, upstream: Option<Oid>) -> Result<Vec<Finding>> {
    let changed = range
        .changed
        .iter()
        .map(String::as_str)
        .filter(|path| FormatRegistry::of_repo(repo).of(path).is_some())
        .collect_vec();
    let dirs: BTreeSet<&str> = changed.iter().flat_map(|path| parents(path)).collect();
    let names = dirs.iter().map(|dir| join(dir, UNITFILE)).collect_vec();
    let Some((before, pinned_in)) = range.before.map(RepoView::Commit).zip(range.pinned_in) else {
        return Ok(Vec::new());
    };
    let unitfiles = |view: &RepoView| repo.files(view, &names.iter().map(String::as_str).collect_vec(), |_| true);
    let olds = unitfiles(&RepoView::Commit(pinned_in))?;
    let news = if olds.is_empty() { Files::new() } else { unitfiles(&range.after)? };
    let mut findings = Vec::new();
    for (dir, name) in dirs.iter().zip(&names) {
        let pins = |files: &Files| {
            files
                .get(name)
                .and_then(|blob| Unitfile::read(name, &blob.bytes).ok())
                .map(|it| it.pins)
                .unwrap_or_default()
        };
        // Lifting a pin is the way to let a change in.
        let (earlier, mut pins) = (pins(&olds), pins(&news));
        pins.retain(|pin| !pin.is_expired() && earlier.iter().any(|old| old.address == pin.address));
        if pins.is_empty() {
            continue;
        }
        let paths = changed.iter().copied().filter(|path| below(dir, path).is_some()).collect_vec();
        let read = |view: &RepoView, paths: &[&str]| {
            anyhow::Ok(Snapshot::parse_reusing(
                repo.files(view, paths, |path| FormatRegistry::of_repo(repo).of(path).is_some())?,
                FormatRegistry::of_repo(repo),
                &[known],
            ))
        };
        let own = |view: &RepoView| {
            Unit::from_files(repo, view, &RepoPath::new(*dir), repo.files(view, &[&join(dir, MUTATIONS)], |_| true)?)
        };
        let (was, unit) = (own(&before).unwrap_or_default(), own(&range.after).unwrap_or_default());
        let theirs = match upstream.or_else(|| repo.merging()) {
            Some(commit) => read(&RepoView::Commit(commit), &paths)?,
            None => unit
                .base
                .iter()
                .flat_map(|base| base.snapshot.files.values())
                .map(|file| {
                    {
                        let path = join(dir, &file.path);
                        ParsedFile::parse_as(FormatRegistry::of_repo(repo).of(&path), &path, file.blob.clone())
                    }
                    .into()
                })
                .collect(),
        };
        // `git unit take` is the other way.
        let is_taken = unit
            .records
            .iter()
            .any(|record| !record.settles.is_empty() && !record.resources.is_empty() && !was.records.contains(record));
        if !is_taken && (upstream.is_some() || !theirs.files.is_empty() || repo.merging().is_some()) {
            let (old, new) = (read(&before, &paths)?, read(&range.after, &paths)?);
            findings.extend(compare(dir, &pins, &old, &new, &theirs));
            // The upstream may have moved on since it was merged.
            let merged = upstream.zip(range.after.commit()).map(|(tip, head)| repo.merge_bases(head, &[tip]));
            for commit in merged.transpose()?.into_iter().flatten().filter(|&it| Some(it) != upstream) {
                findings.extend(compare(dir, &pins, &old, &new, &read(&RepoView::Commit(commit), &paths)?));
            }
        }
    }
    Ok(findings.into_iter().unique_by(|it| (it.file.clone(), it.message.clone())).collect())
}

fn compare(dir: &str, pins: &[Pin], old: &Snapshot, new: &Snapshot, theirs: &Snapshot) -> Vec<Finding> {
    let [olds, news, their] = [old, new, theirs].map(|snapshot| snapshot.resources().collect_vec());
    let (steps, new_twins, old_twins) =
        (new.match_from(old), new.match_from(theirs).old_of, old.match_from(theirs).old_of);
    let kept = steps.old_of.iter().enumerate().map(|(at, old)| (*old, Some(at)));
    let catalog = new.catalog();
    let mut findings = Vec::new();
    for (from, to) in kept.chain(steps.free_old().into_iter().map(|at| (Some(at), None))) {
        let other_value = to.map_or_else(|| old_twins[from?], |at| new_twins[at]).map(|at| &their[at].1.value);
        let (from, to) = (from.map(|at| olds[at]), to.map(|at| news[at]));
        let resource_refs =
            [to, from].into_iter().flatten().filter_map(|(_, it)| it.resource_ref.below(dir)).collect_vec();
        let Some((file, resource)) = to.or(from) else { continue };
        let root = FieldPath::root(catalog.schema(resource.resource_ref.name.as_ref()));
        let beside = |own: Option<(&ParsedFile, &Resource)>, other_value: Option<&Value>| {
            fields(own.map(|(file, it)| (&it.value, file.node(it))), other_value, root.clone())
        };
        let (now, then) = (beside(to, other_value), beside(from, other_value));
        for (position, field) in
            beside(to, from.map(|(_, it)| &it.value)).iter().enumerate().filter(|(_, it)| it.value != it.other_value)
        {
            let upstream = if field.value.is_some() {
                now.get(position)
            } else {
                field.other_position.and_then(|at| then.get(at))
            };
            let pin =
                pins.iter().find(|pin| reach(&pin.address, &resource_refs, &field.field_path) == AddressMatch::Covers);
            let Some(pin) = pin.filter(|_| upstream.is_some_and(|it| it.other_value == field.value)) else { continue };
            let (line, column) = file
                .parsed()
                .zip(field.offset)
                .map_or((1, 1), |(source, at)| (source.line_of(at), source.column_of(at)));
            let what = if field.value.is_some() {
                "was given its upstream's value"
            } else {
                "was deleted, as in its upstream"
            };
            let reason = pin.reason.as_ref().map_or(String::new(), |reason| format!(" ({reason})"));
            findings.push(Finding {
                file: file.path.to_string(),
                line,
                column,
                rule: "pin",
                message: format!("{} is pinned{reason}, and {what}", address_of(&resource.resource_ref, &field.field_path.path())),
                hint: Some("put the value back, merge with `git unit merge`, or lift the pin with `git unit set-protection --unprotect`".into()),
            });
        }
    }
    findings
}
