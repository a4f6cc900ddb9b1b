//! Runs the hooks that come before a commit, and decides what becomes of the changes that they make.
//!
//! A change in the work tree may be a hook's, or the user's in another terminal, and nothing tells which. So such a
//! change is staged or undone only if it merely reformats a file that we commit, or is to a file in `.mutations`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::hook_records::hook_records;
use super::journal::{DiskContent, JournalPath, is_stored_file};
use super::lock::Lock;
use super::obstacles::name_paths;
use super::prepare::PreparedWrite;
use super::work_files::WorkFiles;
use crate::base::{Blob, Oid, RepoPath, below};
use crate::format::FormatRegistry;
use crate::git::{CommitDraft, IndexEdits, Repo, RepoView};
use crate::merge;
use crate::resource::{Files, Snapshot};
use crate::unit::MUTATIONS;

/// A larger file that the user has not committed is not read just to tell whether a hook changes it.
const MAX_WATCHED_BYTES: u64 = 1 << 20;

/// The hooks of one write.
pub struct Hooks<'a> {
    repo: &'a Repo,
    lock: &'a Lock,
    /// The directory that the command writes in.
    dir: &'a RepoPath,
    /// The user's uncommitted work that is no part of the write, with its contents unless it is large.
    users_work: BTreeMap<String, Option<DiskContent>>,
    /// What to tell the user of the hooks' changes, if the commit is made.
    pub warnings: Vec<String>,
    /// The files that changed while the hooks ran, and whose changes are not staged.
    pub unstaged: BTreeSet<String>,
    /// Whether a hook has changed a file in `.mutations`.
    pub changed_stored_file: bool,
}

impl<'a> Hooks<'a> {
    /// Notes the user's uncommitted work. This must come before any file is swapped in.
    pub fn watch(repo: &'a Repo, lock: &'a Lock, dir: &'a RepoPath, write: &PreparedWrite) -> Result<Hooks<'a>> {
        let mut hooks = Hooks {
            repo,
            lock,
            dir,
            users_work: BTreeMap::new(),
            warnings: Vec::new(),
            unstaged: BTreeSet::new(),
            changed_stored_file: false,
        };
        hooks.users_work = hooks.uncommitted_work(write)?;
        Ok(hooks)
    }

    /// Runs the hooks. Whether they pass or fail, the write's index and journal then account for what they changed.
    pub fn run(&mut self, write: &mut PreparedWrite, draft: &CommitDraft) -> Result<()> {
        let planned_tree = write.journal.tree;
        write.index.refresh()?;
        let mut verdict = draft.run_pre_commit(&write.index, self.lock.file());
        // After a switch or a commit, the changes in the work tree are not the hooks'.
        self.repo.require_head_at(&write.journal.head)?;
        if verdict.is_err() && self.stage_reformatting(write)? != planned_tree && modified_by_others(write)?.is_empty()
        {
            tracing::debug!("pre-commit has fixed files and failed, so it runs again on its own fixes");
            verdict = draft.run_pre_commit(&write.index, self.lock.file());
        }
        let verdict = verdict.and_then(|()| draft.run_message_hooks(&write.index, self.lock.file()));
        self.repo.require_head_at(&write.journal.head)?;

        let hooks_tree = self.stage_reformatting(write)?;
        self.revert_forbidden_changes(write, hooks_tree)?;
        self.adopt_staged_changes(write)?;
        self.note_unstaged_changes(write)?;
        if verdict.is_ok() || write.journal.is_built_upon {
            self.record_changed_values(write, planned_tree)?;
        }
        write.journal.save(&self.lock.journal_file())?;
        verdict
    }

    /// Stages the files of the write that were only reformatted, and gives the tree that the index then holds.
    fn stage_reformatting(&self, write: &PreparedWrite) -> Result<Oid> {
        let ours = modified_by_others(write)?;
        let mut to_stage = self.only_reformatted(write.journal.tree, &ours)?;
        // A fixer passes only once it finds these fixed too. They are put back before the commit.
        let root = self.repo.work_tree()?;
        to_stage.extend(ours.into_iter().filter(|path| is_stored_file(path) && root.join(path).is_file()));
        write.index.add(&to_stage)?;
        write.index.tree()
    }

    /// Takes back what the hooks did in `.mutations`, and unstages any work of the user's that they staged.
    fn revert_forbidden_changes(&mut self, write: &PreparedWrite, hooks_tree: Oid) -> Result<()> {
        let mut reverted = IndexEdits::new();
        let (mut stored, mut users) = (BTreeSet::new(), Vec::new());
        for change in self.repo.changes(Some(write.journal.tree), Some(hooks_tree), "")? {
            if self.users_work.contains_key(&change.path) {
                users.push(change.path.clone());
            } else if is_stored_file(&change.path) {
                stored.extend(change.old.map(|_| change.path.clone()));
            } else {
                continue;
            }
            reverted.insert(change.path, change.old.map(Into::into));
        }
        write.index.set(&reverted)?;

        // A formatter that runs on all files reaches other units too.
        let mut modified = write.index.modified_files()?;
        modified.retain(|path| is_stored_file(path) && !self.users_work.contains_key(path));
        stored.extend(self.only_reformatted(write.journal.tree, &modified)?);
        stored.extend(modified.into_iter().filter(|path| below(self.dir, path).is_some()));
        write.index.check_out(&stored)?;

        if !stored.is_empty() {
            self.changed_stored_file = true;
            let named = name_paths(self.repo, &stored);
            self.warnings.push(format!("a hook's change to {named} was taken back; let your hooks skip {MUTATIONS}"));
        }
        if !users.is_empty() {
            let named = name_paths(self.repo, &users);
            self.warnings.push(format!("a hook staged your uncommitted work in {named}, which was left out"));
        }
        Ok(())
    }

    /// Makes what the hooks have staged a part of the write.
    fn adopt_staged_changes(&mut self, write: &mut PreparedWrite) -> Result<()> {
        let journal = &mut write.journal;
        let tree = write.index.tree()?;
        let changes = self.repo.changes(Some(journal.tree), Some(tree), "")?;
        if changes.is_empty() {
            return Ok(());
        }
        let changed: BTreeSet<String> = changes.iter().map(|change| change.path.clone()).collect();
        let reformatted = self.only_reformatted(journal.tree, &changed)?;
        let files = WorkFiles::new(self.repo, self.lock)?;
        for change in changes {
            let entry =
                journal.paths.entry(change.path.clone()).or_insert(JournalPath::adopted(change.old, change.new));
            entry.planned = change.new;
            if !reformatted.contains(&change.path) {
                journal.is_built_upon = true;
            } else if let Some(swap) = &mut entry.swap {
                // It says nothing but what we wrote, so an undo may replace it.
                swap.new = files.content(&change.path)?;
            } else {
                self.unstaged.insert(change.path);
            }
        }
        journal.tree = tree;
        self.warnings.push(format!("the commit includes a hook's change to {}", name_paths(self.repo, &changed)));
        Ok(())
    }

    /// Adds to the write the records that account for the values that the hooks have staged.
    fn record_changed_values(&self, write: &mut PreparedWrite, planned_tree: Oid) -> Result<()> {
        let journal = &mut write.journal;
        let records = hook_records(self.repo, journal, planned_tree)?;
        if records.is_empty() {
            return Ok(());
        }
        let tree = write.index.edit(&records, journal.tree)?;
        for change in self.repo.changes(Some(journal.tree), Some(tree), "")? {
            journal.paths.insert(change.path, JournalPath::adopted(change.old, change.new));
        }
        journal.tree = tree;
        journal.is_built_upon = true;
        write.index.check_out(&records.into_keys().collect())
    }

    fn note_unstaged_changes(&mut self, write: &mut PreparedWrite) -> Result<()> {
        let modified = write.index.modified_files()?;
        let mut unstaged: BTreeSet<String> =
            modified.iter().filter(|path| write.journal.paths.contains_key(*path)).cloned().collect();
        let work_now = self.uncommitted_work(write)?;
        let all_work = work_now.keys().chain(self.users_work.keys());
        unstaged.extend(all_work.filter(|path| work_now.get(*path) != self.users_work.get(*path)).cloned());
        // A file of the unit, such as a README, may have been generated from the values that we wrote.
        let in_unit = |path: &String| modified.contains(path) && below(self.dir, path).is_some();
        write.journal.is_built_upon |= unstaged.iter().any(in_unit);
        if !unstaged.is_empty() {
            let named = name_paths(self.repo, &unstaged);
            self.warnings.push(format!("{named} changed while the hooks ran, and that change is not in the commit"));
        }
        self.unstaged.append(&mut unstaged);
        Ok(())
    }

    /// What `git status` lists, but for the paths of the write.
    fn uncommitted_work(&self, write: &PreparedWrite) -> Result<BTreeMap<String, Option<DiskContent>>> {
        let root = self.repo.work_tree()?;
        let files = WorkFiles::new(self.repo, self.lock)?;
        let mut work = BTreeMap::new();
        for path in self.repo.dirty_files("")?.into_iter().filter(|path| !write.journal.paths.contains_key(path)) {
            let is_large = root.join(&path).metadata().is_ok_and(|metadata| metadata.len() > MAX_WATCHED_BYTES);
            let content = if is_large { None } else { files.content(&path).ok() };
            work.insert(path, content);
        }
        Ok(work)
    }

    /// Those of the paths at which the work tree has the same data and comments as `tree`, or the same text but for
    /// white space.
    fn only_reformatted(&self, tree: Oid, paths: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        if paths.is_empty() {
            return Ok(BTreeSet::new());
        }
        let view = RepoView::WorkTree { head: Some(tree), dirty: Vec::new() };
        let old_files = self.repo.files(&view, &paths.iter().map(String::as_str).collect_vec(), |_| true)?;
        let new_files = self.repo.work_files(&paths.iter().cloned().collect_vec())?;
        let is_reformatted = |path: &&String| match (old_files.get(*path), new_files.get(*path)) {
            (Some(old), Some(new)) => says_the_same(FormatRegistry::of_repo(self.repo), path, old, new),
            _ => false,
        };
        Ok(paths.iter().filter(is_reformatted).cloned().collect())
    }
}

/// The files of the write that the work tree has otherwise than the write's index.
fn modified_by_others(write: &PreparedWrite) -> Result<BTreeSet<String>> {
    let mut modified = write.index.modified_files()?;
    modified.retain(|path| write.journal.paths.contains_key(path));
    Ok(modified)
}

fn says_the_same(formats: FormatRegistry, path: &str, old: &Blob, new: &Blob) -> bool {
    let [old_snapshot, new_snapshot] =
        [old, new].map(|blob| Snapshot::parse(Files::from([(path.to_owned(), blob.clone())]), formats));
    if old_snapshot.files.values().all(|file| file.parsed().is_some()) {
        // Fixers strip the ends of lines inside block scalars too, where that changes a value.
        return merge::differences(&old_snapshot, &new_snapshot).is_empty()
            || trimmed_lines(old).eq(trimmed_lines(new));
    }
    let printed = |blob: &Blob| blob.bytes.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect_vec();
    old.is_text() && printed(old) == printed(new)
}

fn trimmed_lines(blob: &Blob) -> impl Iterator<Item = &[u8]> {
    blob.bytes.trim_ascii_end().split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end)
}
