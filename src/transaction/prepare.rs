//! Builds the next tree, its files and the journal. Nothing here changes the work tree, the user's index or a ref.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::journal::{CommitDetails, DiskContent, FileSwap, Journal, JournalPath};
use super::lock::Lock;
use super::obstacles::{in_the_way, is_occupied, name_paths};
use super::plan::{Edits, WritePlan};
use super::work_files::WorkFiles;
use crate::base::{FileMode, Oid, parents, problem};
use crate::git::{FileChange, Head, IndexEdits, PrivateIndex, Repo, TreeEntry};

/// The trees that a write goes from and to.
pub struct Trees<'a> {
    /// HEAD's tree.
    committed: Oid,
    /// What the work tree is expected to have: HEAD's tree with the edits that the write adopts.
    before: Oid,
    before_index: PrivateIndex<'a>,
    after: Oid,
    after_index: PrivateIndex<'a>,
    adopted: BTreeSet<String>,
}

/// A write that is ready to be applied.
pub struct PreparedWrite<'a> {
    pub journal: Journal,
    /// It holds the tree that is to be committed, and is the index that hooks see.
    pub index: PrivateIndex<'a>,
}

impl<'a> Trees<'a> {
    /// The trees of a plan, whose `edits` these are.
    pub fn of_plan(repo: &'a Repo, lock: &Lock, head: &Head, plan: &WritePlan, edits: &Edits) -> Result<Trees<'a>> {
        let mut trees = Trees::unchanged(repo, lock, head)?;
        let mut to_write = edits.clone();
        if !plan.adopted.is_empty() {
            trees.before = trees.before_index.edit(&plan.adopted, trees.committed)?;
            trees.after_index = trees.before_index.fork(&lock.scratch("after"))?;
            trees.adopted = plan.adopted.keys().cloned().collect();
            to_write.extend(plan.adopted.keys().map(|path| (path.clone(), plan.after.get(path).cloned())));
        }
        // Attributes are stored with the other edits all the same, because they decide how those are converted.
        let paths = edits.keys().filter(|path| !is_attributes_file(path));
        let stored: IndexEdits =
            paths.filter_map(|path| Some((path.clone(), Some(plan.stored_entry(path)?.into())))).collect();
        to_write.retain(|path, _| !stored.contains_key(path));
        trees.after = trees.after_index.edit(&to_write, trees.before)?;
        if !stored.is_empty() {
            trees.after_index.set(&stored)?;
            trees.after = trees.after_index.tree()?;
        }

        // Git drops an entry whose name it forbids, and one that a file or a directory of the same name displaces.
        let changed = repo.changes(Some(trees.committed), Some(trees.after), "")?;
        let changed = changed.iter().map(|change| &change.path);
        if let Some(odd) = changed.merge_join_by(edits.keys(), Ord::cmp).find(|path| !path.is_both()) {
            let cause = format!("Git cannot write `{}` beside the other files", odd.reduce(|path, _| path));
            return Err(problem(cause, "a name is one that Git forbids, or is both a file and a directory; rename it"));
        }
        Ok(trees)
    }

    /// The trees of a write that gives HEAD these entries, whose blobs are already stored.
    pub fn of_entries(repo: &'a Repo, lock: &Lock, head: &Head, entries: &IndexEdits) -> Result<Trees<'a>> {
        let trees = Trees::unchanged(repo, lock, head)?;
        trees.after_index.set(entries)?;
        Ok(Trees { after: trees.after_index.tree()?, ..trees })
    }

    fn unchanged(repo: &'a Repo, lock: &Lock, head: &Head) -> Result<Trees<'a>> {
        lock.clear_scratch()?;
        let before_index = PrivateIndex::new(repo, &lock.scratch("before"), head.commit)?;
        let tree = before_index.tree()?;
        let after_index = before_index.fork(&lock.scratch("after"))?;
        Ok(Trees { committed: tree, before: tree, before_index, after: tree, after_index, adopted: BTreeSet::new() })
    }

    /// Whether the write leads to exactly the files of a commit.
    pub fn lead_to(&self, repo: &Repo, commit: Oid) -> Result<bool> {
        Ok(repo.changes(Some(commit), Some(self.after), "")?.is_empty())
    }

    /// Checks that the write overwrites nothing, and makes its new files in the scratch directory.
    pub fn prepare(self, repo: &Repo, lock: &Lock, head: &Head, commit: CommitDetails) -> Result<PreparedWrite<'a>> {
        let files = WorkFiles::new(repo, lock)?;
        let on_disk = repo.changes(Some(self.before), Some(self.after), "")?;
        let mut paths = self.journal_paths(repo, &on_disk)?;
        let outside_sparse = self.before_index.outside_sparse_checkout(self.after, &lock.scratch("sparse"))?;
        // Each file is read before Git checks it, so an edit at any time fails either that check or the swap.
        for change in &on_disk {
            let Some(entry) = paths.get_mut(&change.path) else { continue };
            let old = files.content(&change.path)?;
            entry.is_left_out = match entry.staged {
                Some(staged) => staged.skip_worktree && old == DiskContent::NoFile,
                None => change.old.is_none() && outside_sparse.contains(&change.path),
            };
            let changes_mode = change.old.map(|old| old.mode) != change.new.map(|new| new.mode);
            entry.swap = (!entry.is_left_out).then_some(FileSwap { old, new: DiskContent::NoFile, changes_mode });
        }
        self.check_way(repo, &on_disk, &paths)?;
        self.make_new_files(&files, &on_disk, &mut paths)?;

        let added = on_disk.iter().filter(|change| change.new.is_some() && !paths[&change.path].is_left_out);
        let mut new_dirs = BTreeSet::new();
        for change in added {
            let submodule_dir = (!is_file(change.new)).then_some(change.path.as_str());
            let dirs = parents(&change.path).chain(submodule_dir);
            new_dirs.extend(dirs.filter(|dir| !files.is_dir(dir)).map(str::to_owned));
        }
        let left_out = paths.iter().filter(|(_, change)| change.is_left_out);
        self.after_index.set(&left_out.map(|(path, change)| (path.clone(), change.planned_index_entry())).collect())?;
        let journal = Journal { head: head.clone(), tree: self.after, commit, paths, new_dirs, is_built_upon: false };
        Ok(PreparedWrite { journal, index: self.after_index })
    }

    /// An entry for each path that changes in the commit or on disk, so far without its swap.
    fn journal_paths(&self, repo: &Repo, on_disk: &[FileChange]) -> Result<BTreeMap<String, JournalPath>> {
        let users_index = repo.index_entries()?;
        let in_commit = repo.changes(Some(self.committed), Some(self.after), "")?;
        // A path that changes only on disk has an adopted edit, which a trigger has reverted.
        let reverted = on_disk.iter().map(|change| (&change.path, change.new, change.new));
        let changed = in_commit.iter().map(|change| (&change.path, change.old, change.new));
        let mut paths = BTreeMap::new();
        for (path, committed, planned) in reverted.chain(changed) {
            let staged = users_index.get(path).copied();
            let is_adopted = self.adopted.contains(path);
            paths.insert(
                path.clone(),
                JournalPath { committed, planned, staged, is_adopted, is_left_out: false, swap: None },
            );
        }
        Ok(paths)
    }

    /// Fails if the user has changed or staged anything that the write replaces. The command has checked that before it
    /// made its plan, but time has passed, and `git status` hides edits of files marked skip-worktree or
    /// assume-unchanged.
    fn check_way(&self, repo: &Repo, on_disk: &[FileChange], paths: &BTreeMap<String, JournalPath>) -> Result<()> {
        let is_marked =
            |path: &String| paths[path].staged.is_some_and(|staged| staged.skip_worktree || staged.assume_unchanged);
        let marked = on_disk.iter().filter(|change| is_marked(&change.path) && !paths[&change.path].is_left_out);
        self.before_index.set(&marked.map(|change| (change.path.clone(), change.old.map(Into::into))).collect())?;
        let modified = self.before_index.modified_files()?;

        let root = repo.work_tree()?;
        let is_removed = |path: &str| paths.get(path).is_some_and(|change| change.planned.is_none());
        let mut blocked = Vec::new();
        for FileChange { path, old, new } in on_disk {
            let change = &paths[path];
            let is_staged = !change.is_adopted && change.staged.map(|staged| staged.entry) != change.committed;
            let is_changed_on_disk = match new {
                Some(new) if !is_file(*old) => is_occupied(root, path, new.mode, &is_removed),
                _ => modified.contains(path),
            };
            if is_staged || is_changed_on_disk {
                blocked.push(path);
            }
        }
        if blocked.is_empty() {
            Ok(())
        } else if blocked.iter().all(|path| is_marked(path)) {
            let cause = format!("edits that Git is told not to see are in the way: {}", name_paths(repo, blocked));
            let hint = "`git update-index --no-skip-worktree` or `--no-assume-unchanged` shows them; set them aside";
            Err(problem(cause, hint))
        } else {
            Err(in_the_way(repo, &blocked))
        }
    }

    /// Lets Git write the new files aside, and notes their contents in the swaps.
    fn make_new_files(
        &self,
        files: &WorkFiles,
        on_disk: &[FileChange],
        paths: &mut BTreeMap<String, JournalPath>,
    ) -> Result<()> {
        let written = paths.iter().filter(|(_, change)| change.swap.is_some() && is_file(change.planned));
        let written = written.map(|(path, _)| path.clone()).collect();
        // Git finds a new attributes file in the index, but would read a changed one from the work tree.
        let changes_attributes = on_disk.iter().any(|change| change.old.is_some() && is_attributes_file(&change.path));
        self.after_index.export(&written, &files.new_files_dir(), changes_attributes.then_some(self.after))?;
        for (path, change) in paths {
            if let Some(swap) = &mut change.swap {
                swap.new = files.new_content(path)?;
                if swap.new == swap.old && (!swap.changes_mode || swap.new == DiskContent::NoFile) {
                    change.swap = None;
                }
            }
        }
        Ok(())
    }
}

fn is_attributes_file(path: &str) -> bool {
    path.rsplit('/').next() == Some(".gitattributes")
}

/// Whether the entry is something on disk that we swap. A submodule is a directory, and is not ours to touch.
fn is_file(entry: Option<TreeEntry>) -> bool {
    entry.is_some_and(|entry| entry.mode != FileMode::Submodule)
}
