//! Leaves all or none of a write that failed or was killed, whatever the user has done since.
//!
//! Half a write is harmful: upstream's value without its base counts as a hand edit, and a base without its record
//! as damage. The write is undone, unless someone has built on it:
//!
//! - If a file that we wrote has been edited, the rest of the write stays too, and is staged.
//! - If a commit has taken a part of it, as `git commit -a` does, the rest is committed on top of that commit.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::commit_share::CommitShare;
use super::journal::{DiskContent, Journal, JournalPath, is_stored_file};
use super::lock::Lock;
use super::obstacles::name_paths;
use super::work_files::WorkFiles;
use crate::base::problem;
use crate::git::{
    ConflictStages, Head, IndexEdits, IndexEntries, IndexEntry, IndexLock, PrivateIndex, Repo, TreeEntry,
};

/// A file in the scratch directory. It exists once the write may have changed the user's index.
pub const STAGING_MARKER: &str = "staging";

/// What a recovery has made of a write.
pub enum Recovery {
    /// Nothing that we wrote is left, except in the files that someone has changed since.
    Undone { changed_since: BTreeSet<String> },
    /// All of the write is in the work tree, and staged.
    Staged,
    /// All of the write is in HEAD.
    Committed,
    /// A commit has a part of the write. The journal waits in [`Lock::incomplete_file`] for the rest to be committed.
    PartlyCommitted,
}

/// What has become of a file that the write was to change in the work tree.
#[derive(Clone, Copy, PartialEq)]
enum FileState {
    /// The write never reached it.
    Pending,
    /// The write never reached it, and someone has changed it, so the write cannot be completed.
    Overtaken,
    /// It is as we left it.
    Written,
    /// It was put back, as `git stash` and `git reset --hard` do.
    Discarded,
    /// It has an uncommitted edit.
    Edited,
    /// HEAD has our version or some other new one, so the file is not ours to touch.
    Committed,
}

/// The files of a commit, by their paths.
type CommitFiles = BTreeMap<String, TreeEntry>;

/// Recovers from a write that was killed. It is what the watchdog runs.
pub fn run_watchdog(repo: &Repo) -> Result<()> {
    recover_from_kill(repo, &Lock::wait_for(repo)?)
}

/// Recovers from a write that was killed, if there is one. Anything that the user should know goes to the notes.
pub fn recover_from_kill(repo: &Repo, lock: &Lock) -> Result<()> {
    let recover_and_note = || {
        let Some(journal) = Journal::load(&lock.journal_file())? else { return Ok(()) };
        let cut_short = format!("\"{}\" was cut short", journal.commit.summary);
        match recover(repo, lock, &journal)? {
            Recovery::Staged => {
                add_note(lock, &format!("{cut_short}, and its files were edited since, so all of it is staged"))
            }
            Recovery::Undone { changed_since } if !changed_since.is_empty() => {
                let named = name_paths(repo, &changed_since);
                add_note(lock, &format!("{cut_short} and is undone, but for {named}, which was edited since"))
            }
            _ => Ok(()),
        }
    };
    recover_and_note().map_err(|error| {
        let hint = format!("mend that; or look at `git status` and remove {}", lock.journal_file().display());
        problem(format!("cannot undo a command that was cut short: {error:#}"), hint)
    })
}

/// Keeps a message for the next command that reports.
pub fn add_note(lock: &Lock, note: &str) -> Result<()> {
    let earlier = std::fs::read_to_string(lock.notes_file()).unwrap_or_default();
    Ok(std::fs::write(lock.notes_file(), format!("{earlier}{note}\n"))?)
}

/// The messages that no command has reported yet. They are removed.
pub fn take_notes(lock: &Lock) -> Vec<String> {
    let notes = std::fs::read_to_string(lock.notes_file()).unwrap_or_default();
    let _ = std::fs::remove_file(lock.notes_file());
    notes.lines().map(str::to_owned).collect()
}

/// Leaves all of the write or none, and removes its journal. It can be run again if it is killed itself.
pub fn recover(repo: &Repo, lock: &Lock, journal: &Journal) -> Result<Recovery> {
    // Without this lock, `git commit -a` could take some of our files while we undo them, and land when we are gone.
    let index_lock = lock.lock_index(repo)?;
    let head = repo.current_head()?;
    let head_files = head.commit.map(|commit| repo.list(commit, "")).transpose()?.unwrap_or_default();
    let share = CommitShare::of(repo, journal, head.commit)?;
    let files = WorkFiles::new(repo, lock)?;
    files.remove_partial_copies(journal);
    let states = file_states(repo, &files, journal, &head_files)?;
    let write = InterruptedWrite { repo, lock, index_lock, journal, files, head, head_files, share, states };
    let recovery = write.recover()?;
    // The journal goes last, so that a lock of ours on the index is never left without one.
    drop(write);
    std::fs::remove_file(lock.journal_file())?;
    Ok(recovery)
}

fn file_states<'a>(
    repo: &Repo,
    files: &WorkFiles,
    journal: &'a Journal,
    head_files: &CommitFiles,
) -> Result<BTreeMap<&'a str, FileState>> {
    let dirty = repo.dirty_files("").unwrap_or_default();
    let mut states = BTreeMap::new();
    for (path, swap) in journal.swaps() {
        let change = &journal.paths[path];
        let in_head = head_files.get(path).copied();
        let content = files.content(path)?;
        let state = if in_head == change.planned && in_head != change.committed {
            FileState::Committed
        } else if files.is_pending(path, swap) {
            let is_untouched = content == swap.old && in_head == change.committed;
            if is_untouched { FileState::Pending } else { FileState::Overtaken }
        } else if content == swap.new {
            FileState::Written
        } else if in_head != change.committed {
            FileState::Committed
        } else if content == swap.old || (in_head.is_some() && !is_hidden_or_dirty(path, change, &dirty)) {
            FileState::Discarded
        } else {
            FileState::Edited
        };
        states.insert(path.as_str(), state);
    }
    Ok(states)
}

/// Whether `git status` lists the path, or would not even if it were edited.
fn is_hidden_or_dirty(path: &String, change: &JournalPath, dirty: &[String]) -> bool {
    change.staged.is_some_and(|staged| staged.skip_worktree || staged.assume_unchanged)
        || dirty.binary_search(path).is_ok()
}

/// A write that did not finish, and the repository as it is now.
struct InterruptedWrite<'a> {
    repo: &'a Repo,
    lock: &'a Lock,
    index_lock: IndexLock<'a>,
    journal: &'a Journal,
    files: WorkFiles<'a>,
    head: Head,
    head_files: CommitFiles,
    /// How much of the write HEAD has.
    share: CommitShare,
    states: BTreeMap<&'a str, FileState>,
}

impl InterruptedWrite<'_> {
    fn recover(&self) -> Result<Recovery> {
        if self.must_stay()
            // This fails once `git gc` has pruned the tree, and then the write can only be undone.
            && let Ok(index) = PrivateIndex::new(self.repo, &self.lock.scratch("kept"), Some(self.journal.tree))
        {
            self.stage(&index)?;
            return Ok(Recovery::Staged);
        }
        let incomplete = self.heads_with_a_part()?;
        for head in &incomplete {
            self.journal.save(&self.lock.incomplete_file(head.branch.as_deref()))?;
        }
        let changed_since = self.undo()?;
        let is_in_head = |(path, change): (&String, &JournalPath)| self.in_head(path) == change.planned;
        Ok(if !incomplete.is_empty() {
            Recovery::PartlyCommitted
        } else if self.share.has_any && self.journal.paths.iter().all(is_in_head) {
            Recovery::Committed
        } else {
            Recovery::Undone { changed_since }
        })
    }

    fn in_head(&self, path: &str) -> Option<TreeEntry> {
        self.head_files.get(path).copied()
    }

    fn is(&self, path: &str, state: FileState) -> bool {
        self.states.get(path) == Some(&state)
    }

    fn has(&self, state: FileState) -> bool {
        self.states.values().any(|own| *own == state)
    }

    /// The edited files that may hold someone's work. Only a formatter edits those in `.mutations`.
    fn edited_by_someone(&self) -> BTreeSet<String> {
        let edited = self.journal.swaps().filter(|(path, _)| self.is(path, FileState::Edited) && !is_stored_file(path));
        edited.map(|(path, _)| path.clone()).collect()
    }

    /// Whether someone has built on what we wrote, and nobody has thrown a part of it away or moved to other versions.
    fn must_stay(&self) -> bool {
        let is_built_upon = self.journal.is_built_upon || !self.edited_by_someone().is_empty();
        is_built_upon && self.can_be_completed() && !self.share.missing.is_empty()
    }

    fn can_be_completed(&self) -> bool {
        !self.has(FileState::Discarded) && !self.has(FileState::Overtaken)
    }

    /// HEAD and the other branches, as far as their commits have only a part of the write.
    fn heads_with_a_part(&self) -> Result<Vec<Head>> {
        let planned = &self.journal.head;
        let is_same_branch = self.head.branch == planned.branch;
        let descends = match (planned.commit, self.head.commit) {
            (Some(old), Some(new)) => is_same_branch || self.repo.is_ancestor(old, new)?,
            _ => is_same_branch,
        };
        let share = &self.share;
        // Once the user has thrown our files away, the same value in a commit is their own doing.
        let took_content = self.can_be_completed() && (share.has_any || (share.has_edited && is_same_branch));
        let mut heads = Vec::new();
        if descends && !share.missing.is_empty() && (share.has_stored || took_content) {
            heads.push(self.head.clone());
        }
        let branches = planned.commit.map(|commit| self.repo.branches_containing(commit)).transpose()?;
        for other in branches.into_iter().flatten().filter(|other| other.branch != self.head.branch) {
            let share = CommitShare::of(self.repo, self.journal, other.commit)?;
            if !share.missing.is_empty() && (share.has_stored || (share.has_any && other.branch == planned.branch)) {
                heads.push(other);
            }
        }
        Ok(heads)
    }

    /// Finishes the write as `--no-commit` would. `index` holds its tree.
    fn stage(&self, index: &PrivateIndex) -> Result<()> {
        self.files.swap_in(self.journal, |path| self.is(path, FileState::Pending))?;
        let damaged = self.journal.swaps().filter(|(path, swap)| {
            self.is(path, FileState::Edited) && is_stored_file(path) && swap.new != DiskContent::NoFile
        });
        index.check_out(&damaged.map(|(path, _)| path.clone()).collect())?;
        self.files.remove_emptied_dirs(self.journal);
        self.index_lock.edit(&self.lock.scratch("users"), &self.journal.commit.conflicts.stages, |entries| {
            let mut edits = self.journal.staging_edits(entries);
            edits.retain(|path, _| self.in_head(path) == self.journal.paths[path].committed);
            edits
        })?;
        if self.repo.require_head_at(&self.journal.head).is_ok() {
            start_merge(self.repo, self.journal)?;
        }
        Ok(())
    }

    /// Takes back what we wrote and staged. It gives the files that it had to leave.
    fn undo(&self) -> Result<BTreeSet<String>> {
        let mut written = BTreeSet::new();
        for (path, _) in self.journal.swaps() {
            let is_damaged = self.is(path, FileState::Edited) && is_stored_file(path);
            if self.is(path, FileState::Written) || is_damaged {
                written.insert(path.as_str());
            }
        }
        let was_staging = self.lock.scratch(STAGING_MARKER).exists();
        if was_staging && self.journal.commit.merged.is_some() && self.repo.merging() == self.journal.commit.merged {
            self.repo.set_merge_head(None)?;
        }
        self.files.swap_out(self.journal, |path| written.contains(path))?;
        let unstage = |entries: &IndexEntries| self.unstaging_edits(entries, was_staging);
        self.index_lock.edit(&self.lock.scratch("users"), &ConflictStages::new(), unstage)?;
        Ok(self.edited_by_someone())
    }

    /// The edits that take our entries out of the user's index. Before we staged anything, only the user can have staged
    /// their own edit, which stays.
    fn unstaging_edits(&self, index: &IndexEntries, was_staging: bool) -> IndexEdits {
        let mut edits = IndexEdits::new();
        for (path, change) in &self.journal.paths {
            let in_head = self.in_head(path);
            let is_ours =
                index.get(path).map(|now| now.entry) == change.planned && (was_staging || change.swap.is_some());
            let is_in_new_commit = in_head == change.planned && in_head != change.committed;
            let restored = if in_head == change.committed { change.staged } else { in_head.map(Into::into) };
            if is_ours && !is_in_new_commit && restored != index.get(path).copied() {
                edits.insert(path.clone(), restored);
            }
        }
        for path in self.journal.commit.conflicts.stages.keys() {
            if was_staging && index.get(path).is_some_and(IndexEntry::has_conflict) {
                edits.insert(path.clone(), self.in_head(path).map(Into::into));
            }
        }
        edits
    }
}

/// If the write is a merge, makes the user's next commit conclude it.
pub fn start_merge(repo: &Repo, journal: &Journal) -> Result<()> {
    let Some(merged) = journal.commit.merged else { return Ok(()) };
    let message = &journal.commit.message;
    let encoded = repo.encode_message(message)?;
    repo.set_merge_head(Some((merged, encoded.as_deref().unwrap_or(message.as_bytes()))))
}
