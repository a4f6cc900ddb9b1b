//! Merges the fields of a branch as an upgrade merges those of a directory, and records what was withheld.

use anyhow::Result;
use itertools::Itertools;

use super::git_files::MergeCommits;
use super::inputs::MergeInputs;
use super::own_branch::waive_settings;
use super::own_files::{OwnFilesMerge, follow_directory_rename, follow_pins};
use super::relation::{Relation, TheirBranch};
use crate::base::{Oid, RepoPath, below, problem};
use crate::commands::selection::Selection;
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::{Files, Snapshot};
use crate::transaction::{Transaction, WritePlan};
use crate::unit::{
    Base, DIGESTS, Effects, Exclusions, MUTATIONS, MergeBase, MergeRules, MutationSource, Pin, Record, Transition,
    UNITFILE, Unit, UnitMerge, Unitfile, Upstream, UpstreamBranch, WithheldChanges, WithheldGroup, is_own_file,
    kept_out, unmatched_entry_warnings,
};

/// Plans the part of a merge that is not Git's, and tells what the merged branch is to ours.
/// `inputs.files` must lack the files that Git merges.
pub fn merge_fields(
    transaction: &Transaction,
    inputs: &MergeInputs,
    commits: &MergeCommits,
    selection: &Selection,
) -> Result<(WritePlan, TheirBranch)> {
    let (repo, committed) = (transaction.repo, transaction.committed());
    let reader = SideReader { repo, inputs };
    let before = repo.files(&committed, &[""], |path| reader.wants(path) || is_own_file(path))?;
    let mut unit = root_unit(repo, &committed, &before, inputs)?;
    let theirs = TheirBranch::find(repo, &mut unit, &before, inputs, commits, &|path| reader.wants(path))?;
    if !selection.only.is_empty() && !theirs.relation.is_recorded() {
        let cause =
            "--only cannot leave changes for later here: this branch has no upstream, so no record would list them";
        let hint = format!("merge all of {}, or copy single commits with `git cherry-pick -x`", commits.name);
        return Err(problem(cause, hint));
    }
    let mut rules = rules_by_directory(transaction, &unit, &inputs.units, selection)?;
    rules.local_to_source = inputs.local_to_them.clone();
    rules.keeps_only_contested = inputs.is_own_branch && selection.filter.is_none();

    let old = match (&unit.branch, &unit.base) {
        (Some(UpstreamBranch { tip: Some(tip), .. }), Some(base)) if tip.commit == commits.theirs => {
            base.snapshot.clone()
        }
        _ => reader.base(&theirs.merge_base(repo, &unit, commits)?, &unit.content)?.snapshot,
    };
    if unit.base.is_none() {
        unit.base = Some(Base::bare(old.clone()));
    }
    let field_merge = FieldMerge { transaction, reader, commits, theirs: &theirs, unit: &unit, rules: &rules };
    let (next, mut effects) = field_merge.run(old)?;

    let mut after = next.content.blobs();
    after.extend(before.iter().filter(|(path, _)| is_own_file(path)).map(|(path, blob)| (path.clone(), blob.clone())));
    OwnFilesMerge { files: &inputs.files, theirs: &theirs, is_own_branch: inputs.is_own_branch }
        .apply(&mut after, &mut effects)?;
    if theirs.relation.is_recorded() {
        effects.warnings.extend(write_root_files(&unit, &next, inputs, &mut after)?);
    }
    effects.warnings.extend(changed_pin_warnings(transaction, &unit)?);
    effects.new_upstream_branch = theirs.name.clone().filter(|_| theirs.becomes_upstream);
    let mut plan = WritePlan { before, after, effects, ..WritePlan::default() };
    for inner in &inputs.units {
        follow_directory_rename(transaction, &inner.dir, &mut plan.before, &mut plan.after)?;
    }
    follow_pins(&Transition::new(&unit.provenance(), &unit.content, &next.content), &mut plan.after)?;
    Ok((plan, theirs))
}

/// The whole branch as one unit, without a base. A stored base, and the records that go with it, speak of another upstream.
fn root_unit(repo: &Repo, view: &RepoView, files: &Files, inputs: &MergeInputs) -> Result<Unit> {
    let mut files = files.clone();
    if inputs.is_own_branch {
        waive_settings(&mut files, &inputs.files)?;
    }
    if files.contains_key(DIGESTS) {
        files.retain(|path, _| below(MUTATIONS, path).is_none());
    }
    let mut unit = Unit::as_stored(repo, view, &RepoPath::root(), files)?;
    unit.read_nested_records()?;
    Ok(unit)
}

/// The warnings that `status` gives of pinned values that have changed, as by a rebase.
fn changed_pin_warnings(transaction: &Transaction, unit: &Unit) -> Result<Vec<String>> {
    if unit.changed_pin_warnings().is_empty() {
        return Ok(Vec::new());
    }
    // A pin may only seem to have changed, because `unit` lacks the files without fields that the merge leaves alone.
    let mut whole = Unit::load(transaction.repo, &transaction.committed(), &unit.dir)?;
    whole.unitfile.pins.retain(|pin| unit.unitfile.pins.contains(pin));
    Ok(whole.changed_pin_warnings())
}

/// The root's rules, with those of each directory that has settings of its own, innermost first.
fn rules_by_directory(
    transaction: &Transaction,
    root: &Unit,
    units: &[Unit],
    selection: &Selection,
) -> Result<MergeRules> {
    let mut rules = selection.rules(transaction, &root.unitfile, &root.dir, &root.dir)?;
    for unit in units.iter().rev().filter(|unit| unit.dir != root.dir) {
        if unit.unitfile.filter.is_some() || unit.unitfile.subtract {
            rules.inner.push((unit.dir.clone(), selection.rules(transaction, &unit.unitfile, &root.dir, &unit.dir)?));
        }
    }
    Ok(rules)
}

/// Puts the branch's records and the name of its upstream into the `files` of a merge. It gives a warning for each pin
/// that our own branch brings, and whose field the merge leaves with another value.
fn write_root_files(old: &Unit, next: &Unit, inputs: &MergeInputs, files: &mut Files) -> Result<Vec<String>> {
    old.require_unlocked()?;
    for record in old.records.iter().filter(|record| !next.records.contains(record)) {
        files.remove(&format!("{MUTATIONS}/{}", record.name));
    }
    for record in next.records.iter().filter(|record| !old.records.contains(record)) {
        files.extend(record.blob.clone().map(|blob| (format!("{MUTATIONS}/{}", record.name), blob)));
    }
    let merged = files.get(UNITFILE);
    let mut unitfile = merged.map(|blob| Unitfile::read(UNITFILE, &blob.bytes)).transpose()?.unwrap_or_default();
    if inputs.is_own_branch {
        // The Unitfile stands as it was merged, since a teammate's pin must go on saying what it was to hold.
        let mut result = next.clone();
        result.unitfile.pins = unitfile.pins;
        result.unitfile.pins.retain(|pin| pin.value.is_some() && !old.unitfile.pins.contains(pin));
        return Ok(result.changed_pin_warnings());
    }
    unitfile.upstream_branch = next.unitfile.upstream_branch.clone();
    hold_merged_values(&mut unitfile.pins, old, next);
    let blob = unitfile.write(merged)?;
    files.insert(UNITFILE.to_owned(), blob);
    Ok(Vec::new())
}

/// Lets each pin on a field that the merge brings hold the merged value, since theirs may not have come with it.
fn hold_merged_values(pins: &mut [Pin], old: &Unit, next: &Unit) {
    let is_ours = |pin: &Pin| old.unitfile.pins.iter().any(|own| own.address == pin.address);
    let brought = pins.iter_mut().filter(|pin| pin.value.is_some() && !is_ours(pin)).collect_vec();
    if brought.is_empty() {
        return;
    }
    let provenance = next.provenance();
    for pin in brought {
        let renewed = pin.holding(&provenance, &next.content);
        if renewed.value.is_some() {
            *pin = renewed;
        }
    }
}

/// Reads the sides of a merge: all configuration, and any other file that a branch has changed.
#[derive(Clone, Copy)]
struct SideReader<'a> {
    repo: &'a Repo,
    inputs: &'a MergeInputs,
}

impl SideReader<'_> {
    fn wants(&self, path: &str) -> bool {
        FormatRegistry::of_repo(self.repo).of(path).is_some() || self.inputs.changed_paths.contains(path)
    }

    fn base(&self, merge_base: &MergeBase, known: &Snapshot) -> Result<Base> {
        merge_base.read(&|path| self.wants(path), known)
    }

    fn is_merged_by_git(&self, path: &str) -> bool {
        self.inputs.changed_paths.contains(path) && !self.inputs.files.iter().any(|files| files.contains_key(path))
    }
}

/// One merge of their fields into ours.
struct FieldMerge<'a> {
    transaction: &'a Transaction<'a>,
    reader: SideReader<'a>,
    commits: &'a MergeCommits<'a>,
    theirs: &'a TheirBranch,
    unit: &'a Unit,
    rules: &'a MergeRules,
}

impl FieldMerge<'_> {
    /// Tries again what was withheld from their branch, and merges its changes since `old`.
    fn run(&self, mut old: Snapshot) -> Result<(Unit, Effects)> {
        let (repo, unit, relation) = (self.transaction.repo, self.unit, self.theirs.relation);
        let source = self.source();
        let mut warnings = Vec::new();
        let new = if self.theirs.has_news { self.their_content(&old, &mut warnings)? } else { old.clone() };

        // The record marks no place from which a promotion could start.
        let record = self.transaction.record(MutationSource::Merge, unit);
        let mut merge = UnitMerge::new(unit, Record { upstream: Some(source.clone()), partial: true, ..record });
        let groups = if relation.is_recorded() { WithheldChanges::of(repo, unit)?.groups } else { Vec::new() };
        let mut has_retried = false;
        for group in groups {
            let mut group = match &group.source {
                None if relation == Relation::Upstream => group,
                Some(earlier) if relation == Relation::Other && earlier.rev.is_some() && earlier.rev == source.rev => {
                    group.moved_to(&source, old.clone())
                }
                _ => {
                    merge.carry(group);
                    continue;
                }
            };
            // Git's result would replace what a retry writes to a file that Git merges.
            let blob = |side: &Snapshot, path: &str| side.files.get(path).map(|file| file.blob.clone());
            let is_changed_by_git =
                |path: &str| self.reader.is_merged_by_git(path) && blob(&old, path) != blob(&new, path);
            let changes = group.changes.extract_if(.., |change| is_changed_by_git(&change.resource)).collect();
            merge.carry(WithheldGroup { source: group.source.clone(), theirs: Snapshot::default(), changes });
            merge.retry(&group, self.rules)?;
            has_retried = true;
        }

        old.files.retain(|path, _| !self.reader.is_merged_by_git(path));
        old.files.extend(
            new.files
                .iter()
                .filter(|(path, _)| self.reader.is_merged_by_git(path))
                .map(|(path, file)| (path.clone(), file.clone())),
        );
        merge.merge(&old, &new, self.rules, Some(&source).filter(|_| relation != Relation::Upstream))?;

        let is_unchanged = !self.theirs.has_news && !merge.has_changed();
        let (next, mut effects) = if is_unchanged {
            merge.abandon()
        } else {
            let next_base = self.next_base(&source, &mut merge)?;
            let moves_base = next_base.is_some();
            let (mut next, effects) = merge.finish(next_base)?;
            // Such a record would decide nothing, and would only prevent a fast-forward.
            let has_their_records = self.reader.inputs.is_own_branch && self.commits.bases == [self.commits.ours];
            let records_base = moves_base && !has_their_records;
            if !records_base && !has_retried && effects.withheld.is_empty() && effects.passed_over == 0 {
                next.records = unit.records.clone();
            }
            (next, effects)
        };
        effects.is_recorded = relation.is_recorded();
        effects.warnings.append(&mut warnings);
        if unit.branch.is_some() {
            effects.warnings.extend(unmatched_entry_warnings(repo, unit, &[&new])?);
        }
        Ok((next, effects))
    }

    /// Where the changes come from. If we have merged a later commit of upstream already, that stays the last one taken.
    fn source(&self) -> Upstream {
        match &self.unit.branch {
            Some(branch) if self.theirs.relation == Relation::Upstream && !self.theirs.has_news => branch.as_upstream(),
            Some(branch) if self.theirs.relation == Relation::Upstream => {
                Upstream::of_branch(Some(branch.name.clone()), Some(self.commits.theirs))
            }
            _ => Upstream::of_branch(self.theirs.name.clone(), Some(self.commits.theirs)),
        }
    }

    /// Their files. What a variant has kept out of its upstream's changes is no change of its own, so it undoes nothing
    /// that the merge base `old` has.
    fn their_content(&self, old: &Snapshot, warnings: &mut Vec<String>) -> Result<Snapshot> {
        let (repo, ancestry) = (self.transaction.repo, &self.theirs.ancestry);
        let is_wanted = |path: &str| self.reader.wants(path) && !is_own_file(path);
        let files = repo.files(&RepoView::Commit(self.commits.theirs), &[""], is_wanted)?;
        let mut content = Snapshot::parse_reusing(files, FormatRegistry::of_repo(repo), &[old, &self.unit.content]);
        for commit in ancestry.that_may_undo(repo, self.commits)? {
            let (variant, mut kept_out) = self.variant_at(commit)?;
            let (provenance, exclusions) = (variant.provenance(), Exclusions::of(&variant.unitfile));
            if !ancestry.is_our_direct_variant() {
                // Its base may have changes that neither of us has taken, and this merge must not bring them.
                kept_out.theirs = old.clone();
            }
            if !ancestry.is_our_variant {
                kept_out = kept_out.without_contested(&content, &provenance);
            }
            if kept_out.changes.is_empty() {
                continue;
            }
            let taken = kept_out.take(&content, &provenance, &|_| true).merged;
            let changes = taken.decisions.iter().map(|decision| &decision.change);
            let withheld = changes.filter(|change| exclusions.reason_to_pass_over(change, &provenance).is_none());
            let whose = if ancestry.is_our_variant { "our" } else { "upstream's" };
            for address in withheld.map(|change| change.masked_address()).unique() {
                warnings.push(format!("{} withheld {whose} change to {address}, so ours is kept", self.commits.name));
            }
            content = taken.snapshot;
        }
        Ok(content)
    }

    /// A commit of a variant branch as a unit, and what it has kept out of its upstream's changes.
    fn variant_at(&self, commit: Oid) -> Result<(Unit, WithheldGroup)> {
        let (repo, view) = (self.transaction.repo, RepoView::Commit(commit));
        let files = repo.files(&view, &[""], |path| self.reader.wants(path) || is_own_file(path))?;
        let variant = Unit::from_files(repo, &view, &RepoPath::root(), files)?;
        let kept_out = kept_out(repo, &variant, commit)?;
        Ok((variant, kept_out))
    }

    /// The base after the merge, if that moves it. Another branch moves it if it has merged more of our upstream.
    fn next_base(&self, source: &Upstream, merge: &mut UnitMerge) -> Result<Option<Base>> {
        let (repo, unit, relation) = (self.transaction.repo, self.unit, self.theirs.relation);
        let Some(branch) = unit.branch.as_ref().filter(|_| relation.is_recorded()) else { return Ok(None) };
        let recorded =
            if relation == Relation::Upstream { source.commit() } else { branch.last_recorded(&unit.records) };
        let (parents, tip) = ([self.commits.ours, self.commits.theirs], branch.tip.as_ref().map(|tip| tip.commit));
        let merge_base = MergeBase::with_upstream(repo, &parents, &branch.name, tip, recorded)?;
        if relation == Relation::Other {
            if merge_base.commits.first() == branch.base.as_ref() {
                return Ok(None);
            }
            // Git will count what they kept out as merged, so it must be listed here.
            for variant in self.theirs.ancestry.variants_of(&branch.name) {
                merge.carry(self.variant_at(variant.commit)?.1);
            }
        }
        self.reader.base(&merge_base, &unit.content).map(Some)
    }
}
