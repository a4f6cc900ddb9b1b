//! Chooses the files of a merge that Git merges, and takes Git's result for them. All paths are from the root.
//!
//! Git merges the two commits whole, and we use its result only for those files. A file is Git's if it has no fields, or
//! if both branches changed it and its `merge` attribute says how to merge it. A file that a pin would lose stays ours
//! to merge, as do a unit's own files.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::inputs::MergeInputs;
use super::relation::files_kept_out;
use crate::base::{Oid, below};
use crate::format::FormatRegistry;
use crate::git::{MergeMessage, Repo, RepoView, TreeMerge};
use crate::install::is_our_driver;
use crate::merge::{self, Change};
use crate::resource::{Files, ParsedFile, Snapshot};
use crate::transaction::{Conflicts, StoredFile, WritePlan};
use crate::tree::Sides;
use crate::unit::{Exclusions, MadeChange, Pins, encrypted_files_warning, is_own_file};

type Paths = BTreeSet<String>;

/// The commits of a merge.
pub struct MergeCommits<'a> {
    pub bases: &'a [Oid],
    pub ours: Oid,
    pub theirs: Oid,
    /// What the user called theirs.
    pub name: &'a str,
}

/// Git's part of a merge.
pub struct GitFiles {
    /// The files that Git merges.
    paths: Paths,
    /// Those that its merge changes, as we have them.
    before: Files,
    after: Files,
    changes: Vec<Change>,
    merge: TreeMerge,
}

impl GitFiles {
    /// Has Git merge the commits, and takes the files that are Git's out of the `inputs`.
    pub fn take_from(repo: &Repo, inputs: &mut MergeInputs, commits: &MergeCommits) -> Result<GitFiles> {
        let merge = repo.merge_trees(commits.theirs, commits.name)?;
        let changed_by_git: Paths =
            repo.changes(Some(commits.ours), Some(merge.tree), "")?.into_iter().map(|change| change.path).collect();
        let renames = renames_of_edited_files(repo, inputs, commits)?;

        let mut paths = files_without_fields(repo, &inputs.files);
        paths.extend(files_with_a_driver(repo, &inputs.files, &renames)?);
        // Git makes up a name where a file follows its directory, or is in the way of one.
        let all_results = changed_by_git.iter().chain(merge.stages.keys());
        paths.extend(all_results.filter(|path| !inputs.changed_paths.contains(*path)).cloned());
        let groups = renames.iter().chain(merge.messages.iter().map(|message| &message.paths)).collect_vec();
        let mut paths = with_their_groups(paths, &groups);

        let read = |tree: Oid| {
            repo.files(&RepoView::Commit(tree), &[""], |path| paths.contains(path) && changed_by_git.contains(path))
        };
        let (mut before, mut after) = (read(commits.ours)?, read(merge.tree)?);
        let parse = |files: &Files| Snapshot::parse(files.clone(), FormatRegistry::of_repo(repo));
        let mut changes = merge::differences(&parse(&before), &parse(&after));

        let mut pinned = pinned_files(inputs, &changes);
        pinned.extend(files_kept_out(repo, commits)?);
        pinned.extend(excluded_files(inputs, &paths));
        let pinned = with_their_groups(pinned, &groups);
        paths.retain(|path| !pinned.contains(path));
        before.retain(|path, _| paths.contains(path));
        after.retain(|path, _| paths.contains(path));
        changes.retain(|change| files_of(change).all(|path| paths.contains(path) && !merge.stages.contains_key(path)));
        for files in [&mut inputs.files.base, &mut inputs.files.ours, &mut inputs.files.theirs] {
            files.retain(|path, _| !paths.contains(path));
        }
        Ok(GitFiles { paths, before, after, changes, merge })
    }

    /// Adds Git's results and its conflicts to the plan for the other files.
    pub fn add_to(self, repo: &Repo, plan: &mut WritePlan) -> Result<()> {
        let is_merged_by_git = |path: &String| self.paths.iter().any(|file| below(path, file).is_some());
        let is_conflict = |message: &MergeMessage| message.is_conflict && message.paths.iter().any(is_merged_by_git);
        let messages = self.merge.messages.into_iter().filter(is_conflict).map(|message| message.text).collect();
        let mut stages = self.merge.stages;
        stages.retain(|path, _| self.paths.contains(path));
        plan.conflicts = Conflicts { stages, messages };

        let entries = repo.list(self.merge.tree, "")?;
        for (path, blob) in &self.after {
            if let Some(&entry) = entries.get(path) {
                plan.stored.insert(path.clone(), StoredFile { blob: blob.clone(), entry });
            }
        }
        let taken = Snapshot::parse(self.after.clone(), FormatRegistry::of_repo(repo));
        plan.effects.warnings.extend(encrypted_files_warning(&self.changes, &taken, ""));
        plan.after.retain(|path, _| !self.before.contains_key(path));
        plan.before.extend(self.before);
        plan.after.extend(self.after);
        plan.effects.made.extend(self.changes.into_iter().map(|change| MadeChange { change, protected: false }));
        Ok(())
    }
}

/// The old and the new path of each file that one branch renamed and the other changed. Whoever merges one of the two
/// paths must merge the other, or the change would be lost.
fn renames_of_edited_files(repo: &Repo, inputs: &MergeInputs, commits: &MergeCommits) -> Result<Vec<Vec<String>>> {
    let Sides { base, ours, theirs } = &inputs.files;
    let mut renames = Vec::new();
    for (tip, own_files, other_files) in [(commits.ours, ours, theirs), (commits.theirs, theirs, ours)] {
        let may_be_renamed = |path: &String| !own_files.contains_key(path) && other_files.get(path) != base.get(path);
        if !base.keys().any(may_be_renamed) {
            continue;
        }
        for &merge_base in commits.bases {
            let of_edited = repo.renames(merge_base, tip)?.into_iter().filter(|(from, _)| may_be_renamed(from));
            renames.extend(of_edited.map(|(from, to)| vec![from, to]));
        }
    }
    Ok(renames)
}

/// The files that some side has without fields, such as programs, templates and submodules.
fn files_without_fields(repo: &Repo, files: &Sides<Files>) -> Paths {
    let snapshots = files.map(|files| Snapshot::parse(files.clone(), FormatRegistry::of_repo(repo)));
    let has_fields = |file: &ParsedFile| file.parsed().is_some() || (file.blob.is_locked && file.format.is_some());
    let is_broken = |file: &ParsedFile| file.fault().is_some();
    let mut paths = Paths::new();
    for file in snapshots.iter().flat_map(|snapshot| snapshot.files.values()).filter(|file| !has_fields(file)) {
        // A file that a branch has broken still has fields, and their merge says what must be mended.
        let had_fields = snapshots.base.files.get(&file.path).is_some_and(|old| has_fields(old));
        if !(had_fields && is_broken(file)) {
            paths.insert(file.path.to_string());
        }
    }
    paths
}

/// The files that both branches changed, and whose attribute `merge` is unset or names a driver that is not ours.
fn files_with_a_driver(repo: &Repo, files: &Sides<Files>, renames: &[Vec<String>]) -> Result<Paths> {
    let all_paths = files.iter().flat_map(Files::keys);
    let changed_by_both = all_paths.filter(|path| files.map(|files| files.get(*path)).winner().is_none());
    let candidates = changed_by_both.chain(renames.iter().flatten()).map(String::as_str).unique();
    let mut attributes = repo.attribute("merge", candidates)?;

    let defined = repo.config_matching(r"^merge\..*\.driver$");
    let is_defined = |name: &str| defined.iter().any(|(key, _)| *key == format!("merge.{name}.driver"));
    attributes.retain(|_, value| match value.as_str() {
        "unset" | "binary" | "union" => true,
        // For a driver that is not defined, Git merges by line, as if there were no attribute.
        name => is_defined(name) && !is_our_driver(name),
    });
    Ok(attributes.into_keys().collect())
}

/// Adds each group of paths that has one of the `paths`, until none is left. A unit's own files are left out.
fn with_their_groups(mut paths: Paths, groups: &[&Vec<String>]) -> Paths {
    loop {
        paths.retain(|path| !is_own_file(path));
        let touched = groups.iter().filter(|group| group.iter().any(|path| paths.contains(path)));
        let missing =
            touched.flat_map(|group| group.iter()).filter(|path| !paths.contains(*path) && !is_own_file(path));
        let missing = missing.cloned().collect_vec();
        if missing.is_empty() {
            return paths;
        }
        paths.extend(missing);
    }
}

/// The files of those changes that a pin of ours forbids.
fn pinned_files(inputs: &MergeInputs, changes: &[Change]) -> Paths {
    let mut pins = Pins::default();
    for unit in &inputs.units {
        pins.add(&Pins::in_force(&unit.dir, &unit.unitfile.pins), "");
    }
    changes.iter().filter(|change| pins.on_change(change).is_some()).flat_map(files_of).map(str::to_owned).collect()
}

/// Those of the `paths` in which `local` or `ignore` lets nothing in.
fn excluded_files(inputs: &MergeInputs, paths: &Paths) -> Paths {
    let root = inputs.units.iter().find(|unit| unit.dir.is_empty());
    let exclusions =
        root.map(|unit| Exclusions::of(&unit.unitfile)).unwrap_or_default().with_source(&inputs.local_to_them);
    paths.iter().filter(|path| exclusions.covers_file(path)).cloned().collect()
}

fn files_of(change: &Change) -> impl Iterator<Item = &str> {
    change.resource_refs.iter().flatten().map(|resource_ref| &*resource_ref.file)
}
