//! `git unit merge`: a two-parent merge of a variant branch, in which our own edits and pins stand.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::cherry_picks::CherryPicks;
use super::selection::Selection;
use crate::base::{Oid, RepoPath, below, join, parents, problem};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::merge::{self, Change, Policy, Reason, Symmetric, Verdict};
use crate::resource::{Files, Snapshot};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::tree::{Side, Sides};
use crate::unit::{
    Base, DIGESTS, Effects, MUTATIONS, MergeRules, ProtectionPolicy, Transition, UNITFILE, Unit, UnitProvenance,
    Unitfile, is_own_file, owner_of, refuse_broken,
};
use crate::upstream::counterpart_of;

pub fn merge_branch(transaction: Transaction, branch: &str, selection: &Selection) -> Result<Outcome> {
    let (repo, ours, theirs) = (transaction.repo, transaction.require_head()?, transaction.repo.commit(branch)?);
    let bases = repo.merge_bases(ours, &[theirs])?;
    let here = repo.ref_name("HEAD").and_then(|name| Some(format!(" into {}", name.strip_prefix("refs/heads/")?)));
    let summary = format!("Merge {branch}{}", here.unwrap_or_default());
    if bases.is_empty() {
        let hint = "in a shallow clone, get more history with `git fetch --deepen=100`";
        return Err(problem(format!("{branch} has no commit in common with this branch"), hint));
    } else if bases == [theirs] {
        return transaction.finish(WritePlan { summary, ..WritePlan::default() });
    }
    let changed =
        bases.iter().cartesian_product([ours, theirs]).map(|(&base, tip)| repo.changes(Some(base), Some(tip), ""));
    let paths: BTreeSet<String> = changed.flatten_ok().map_ok(|change| change.path).try_collect()?;
    let read = |commit: Oid| repo.files(&RepoView::Commit(commit), &[""], |path| paths.contains(path));
    let files = Sides::new(ancestor(repo, &bases, &read)?, read(ours)?, read(theirs)?);
    let units = units_above(&transaction, &paths)?;

    let content = |files: &Files| files.clone().into_iter().filter(|(path, _)| !is_own_file(path)).collect();
    let Sides { base: old, ours: mine, theirs: new } =
        files.map(|files| Snapshot::parse(content(files), FormatRegistry::of_repo(repo)));
    let sides = Sides::new(&old, &mine, &new);
    refuse_broken(sides, "")?;
    let record_indexes = units.iter().flat_map(|unit| unit.record_indexes(&unit.dir)).collect();
    let mut provenance = UnitProvenance::assess(&mine, Some(&Base::bare(old.clone())), record_indexes);
    let plain = Unit::default();
    let settings =
        units.iter().rev().filter(|unit| unit.unitfile.filter.is_some() || unit.unitfile.subtract).chain([&plain]);
    let rules = settings
        .map(|unit| Ok((&*unit.dir, selection.rules(&transaction, &unit.unitfile, &RepoPath::root(), &unit.dir)?)));
    let mut rules: Vec<(&str, MergeRules)> = rules.collect::<Result<_>>()?;

    let mut merged = merge::merge(sides, &DirectoryPolicies::new(&provenance, &rules)?);
    let disputed = merged
        .decisions
        .iter()
        .filter(|it| it.verdict == Verdict::Withhold(Reason::Override))
        .map(|it| &it.change)
        .collect_vec();
    if !disputed.is_empty() {
        let cherry_picks = CherryPicks { repo, tip: theirs, bases: &bases, ours: &mine };
        let whole_files = cherry_picks.release(&disputed, &mut provenance)?;
        rules.iter_mut().for_each(|(_, rules)| rules.borrowed_files = whole_files.clone());
        merged = merge::merge(sides, &DirectoryPolicies::new(&provenance, &rules)?);
    }
    let mut effects = Effects::default();
    effects.add(&merged);

    let (mut before, mut after) = (files.ours.clone(), merged.snapshot.blobs());
    after.extend(merge_own_files(&files, &mut effects.warnings)?);
    let transition = Transition::new(&provenance, &mine, &merged.snapshot);
    for (path, blob) in
        units.iter().flat_map(Unit::files_as_read).filter(|(path, _)| path.ends_with(UNITFILE) && !paths.contains(path))
    {
        before.insert(path.clone(), blob.clone());
        after.insert(path, blob);
    }
    for unit in &units {
        follow_rename(&transaction, unit, &mut before, &mut after)?;
    }
    follow_pins(&transition, &mut after)?;
    transaction.finish_with_triggers(WritePlan {
        summary,
        before,
        after,
        merged: Some(theirs),
        effects,
        ..WritePlan::default()
    })
}

/// Pins take the new names of what they hold. Where that leaves their directory, its new one gets a pin too.
fn follow_pins(transition: &Transition, files: &mut Files) -> Result<()> {
    let mut unitfiles = BTreeMap::new();
    let mut emigrated = Vec::new();
    for (path, blob) in files.iter().filter(|(path, _)| is_unitfile(path)) {
        let (dir, mut unitfile) = (owner_of(path).unwrap_or(""), Unitfile::read(path, &blob.bytes)?);
        emigrated.extend(unitfile.pins.iter().flat_map(|pin| transition.emigrated(pin, dir)));
        unitfile.pins = transition.repinned(&unitfile.pins, dir);
        unitfiles.insert(path.clone(), unitfile);
    }
    for (dir, pin) in emigrated {
        let pins = &mut unitfiles.entry(join(&dir, UNITFILE)).or_default().pins;
        if !pins.contains(&pin) {
            pins.push(pin);
        }
    }
    for (path, unitfile) in unitfiles {
        let blob = unitfile.write(files.get(&path))?;
        files.insert(path, blob);
    }
    Ok(())
}

/// If the merge moves all of a directory's content, its pins and records go along.
fn follow_rename(transaction: &Transaction, unit: &Unit, before: &mut Files, after: &mut Files) -> Result<()> {
    let only = |one: &Files, other: &Files| {
        one.keys().filter(|path| !is_own_file(path) && !other.contains_key(*path)).cloned().collect_vec()
    };
    let (gone, added) = (only(before, after), only(after, before));
    let [gone, added] = [&gone, &added].map(|paths| paths.iter().map(String::as_str).collect_vec());
    let Some(new) = counterpart_of(&unit.dir, &gone, &added).filter(|new| !after.contains_key(&join(new, UNITFILE)))
    else {
        return Ok(());
    };
    let all = transaction.repo.files(&transaction.committed(), &[&unit.dir], |_| true)?;
    if all.keys().all(|path| is_own_file(path) || gone.contains(&&**path)) {
        for (path, blob) in all.into_iter().filter(|(path, _)| is_own_file(path)) {
            let moved =
                if before.insert(path.clone(), blob.clone()).is_some() { after.remove(&path) } else { Some(blob) };
            after.extend(below(&unit.dir, &path).map(|name| join(new, name)).zip(moved));
        }
    }
    Ok(())
}

fn is_unitfile(path: &str) -> bool {
    owner_of(path).is_some_and(|dir| join(dir, UNITFILE) == path)
}

/// The files of the one merge base, or of a merge of several, in which what clashes stays as their own ancestor has it.
fn ancestor(repo: &Repo, bases: &[Oid], read: &dyn Fn(Oid) -> Result<Files>) -> Result<Files> {
    let Some((&last, rest)) = bases.split_last() else { return Ok(Files::new()) };
    if rest.is_empty() {
        return read(last);
    }
    let files =
        Sides::new(ancestor(repo, &repo.merge_bases(last, rest)?, read)?, ancestor(repo, rest, read)?, read(last)?);
    let snapshots = files.map(|files| Snapshot::parse(files.clone(), FormatRegistry::of_repo(repo)));
    Ok(merge::merge(snapshots.map(|it| it), &Symmetric(Side::Base)).snapshot.blobs())
}

/// Our units that hold any of the paths, outermost first, without their content.
///
/// Records that go with a base speak of that base, not of the merge base, and are left out.
fn units_above(transaction: &Transaction, paths: &BTreeSet<String>) -> Result<Vec<Unit>> {
    let (repo, view) = (transaction.repo, transaction.committed());
    let dirs: BTreeSet<&str> = paths.iter().flat_map(|path| parents(path)).collect();
    let is_wanted = |path: &str| {
        is_own_file(path) && owner_of(path).is_some_and(|dir| dirs.contains(dir)) && !path.contains(".mutations/base/")
    };
    let own = repo
        .files(&view, &[""], is_wanted)?
        .into_iter()
        .into_group_map_by(|(path, _)| owner_of(path).unwrap_or("").to_owned());
    let load = |(dir, files): (String, Vec<_>)| {
        let mut files: Files = files.into_iter().collect();
        if files.contains_key(&join(&dir, DIGESTS)) {
            files.retain(|path, _| is_unitfile(path));
        }
        Unit::from_files(repo, &view, &RepoPath::new(dir), files)
    };
    own.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).map(load).collect()
}

/// A guard for each directory that has rules of its own, innermost first.
struct DirectoryPolicies<'a>(Vec<(&'a str, ProtectionPolicy<'a>)>);

impl<'a> DirectoryPolicies<'a> {
    fn new(provenance: &'a UnitProvenance, rules: &'a [(&'a str, MergeRules)]) -> Result<Self> {
        rules
            .iter()
            .map(|(dir, rules)| Ok((*dir, ProtectionPolicy::new(provenance, rules)?)))
            .collect::<Result<_>>()
            .map(DirectoryPolicies)
    }
}

impl Policy for DirectoryPolicies<'_> {
    fn decide(&self, change: &Change) -> Verdict {
        let file = change.resource_ref().file;
        let protection_policy = self.0.iter().find(|(dir, _)| below(dir, &file).is_some());
        protection_policy
            .map_or(Verdict::Withhold(Reason::Override), |(_, protection_policy)| protection_policy.decide(change))
    }
}

/// Unitfiles merge as data. A base must stay whole, so where both sides have a new one, ours stands with its records.
fn merge_own_files(files: &Sides<Files>, warnings: &mut Vec<String>) -> Result<Files> {
    let versions = |path: &str| files.map(|files| files.get(path));
    let paths = files.iter().flat_map(BTreeMap::keys).filter(|path| is_own_file(path)).sorted().dedup();
    let mut merged = Files::new();
    for path in paths {
        let (dir, blobs) = (owner_of(path).unwrap_or(""), versions(path));
        let has_two_bases = versions(&join(dir, DIGESTS)).winner().is_none();
        if has_two_bases && *path == join(dir, DIGESTS) {
            warnings
                .push(format!("both branches upgraded {dir}; it keeps our base, so run `git unit upgrade {dir}` next"));
        }
        let blob = match (blobs.winner(), blobs.ours) {
            (None, Some(ours)) if is_unitfile(path) => {
                let read =
                    |side: Side| blobs[side].map_or(Ok(Unitfile::default()), |blob| Unitfile::read(path, &blob.bytes));
                let sides = Sides::new(read(Side::Base)?, read(Side::Ours)?, read(Side::Theirs)?);
                Some(Unitfile::merge(&sides).write(Some(ours))?)
            }
            _ if has_two_bases && below(&join(dir, MUTATIONS), path).is_some() => blobs.ours.cloned(),
            _ => blobs[blobs.winner_or_ours()].cloned(),
        };
        merged.extend(blob.map(|blob| (path.clone(), blob)));
    }
    Ok(merged)
}
