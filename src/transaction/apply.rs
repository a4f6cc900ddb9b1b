//! Carries out a prepared write under its journal, and says truly what is left of one that fails.

use std::collections::BTreeSet;

use anyhow::Result;

use super::commit_share::CommitShare;
use super::hooks::Hooks;
use super::journal::Journal;
use super::lock::{Lock, Watchdog};
use super::obstacles::name_paths;
use super::outcome::Applied;
use super::prepare::{PreparedWrite, Trees};
use super::recovery::{Recovery, STAGING_MARKER, recover, start_merge};
use super::work_files::WorkFiles;
use crate::base::{Oid, Problem, RepoPath, problem};
use crate::git::{CommitDraft, Repo};
use crate::unit::MUTATIONS;

/// How far a write is to go.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Stage,
    Commit,
    /// The branch moves to this commit, which has the write's tree.
    FastForward(Oid),
}

/// A write that has succeeded.
pub struct AppliedWrite {
    pub applied: Applied,
    /// The files that it changed, with those that hooks added to it.
    pub files: Vec<String>,
    /// Hooks have run, so the commit may differ from the plan.
    pub has_run_hooks: bool,
    pub warnings: Vec<String>,
}

/// Writes the files and stages or commits them. `dir` is the directory that the command writes in.
pub fn apply(repo: &Repo, lock: &Lock, dir: &RepoPath, mut write: PreparedWrite, goal: Goal) -> Result<AppliedWrite> {
    let goal = if write.journal.commit.conflicts.is_empty() { goal } else { Goal::Stage };
    let mut hooks = None;
    if goal == Goal::Commit && repo.has_commit_hooks()? {
        hooks = Some(Hooks::watch(repo, lock, dir, &write)?);
    }
    repo.require_unlocked_index()?;
    repo.require_head_at(&write.journal.head)?;

    let _watchdog = Watchdog::start();
    write.journal.save(&lock.journal_file())?;
    let applied = match run_steps(repo, lock, &mut write, hooks.as_mut(), goal) {
        Ok(applied) => applied,
        Err(error) => return Err(recover_from_error(repo, lock, &write.journal, hooks, error)),
    };
    // The write is done. If the journal stays, the next command finds that out.
    let _ = std::fs::remove_file(lock.journal_file());
    WorkFiles::new(repo, lock)?.remove_emptied_dirs(&write.journal);
    let changed = write.journal.paths.into_iter().filter(|(_, change)| change.planned != change.committed);
    let files = changed.map(|(path, _)| path).collect();
    let has_run_hooks = hooks.is_some();
    Ok(AppliedWrite { applied, files, has_run_hooks, warnings: hooks.map(|hooks| hooks.warnings).unwrap_or_default() })
}

fn run_steps(
    repo: &Repo,
    lock: &Lock,
    write: &mut PreparedWrite,
    hooks: Option<&mut Hooks>,
    goal: Goal,
) -> Result<Applied> {
    WorkFiles::new(repo, lock)?.swap_in(&write.journal, |_| true)?;
    let head = write.journal.head.clone();
    if goal == Goal::Stage {
        stage(repo, lock, &write.journal)?;
        repo.require_head_at(&head)?;
        start_merge(repo, &write.journal)?;
        return Ok(if write.journal.commit.conflicts.is_empty() { Applied::Staged } else { Applied::Conflicted });
    }
    if let Goal::FastForward(commit) = goal {
        stage(repo, lock, &write.journal)?;
        repo.advance_head(&head, commit, "merge: Fast-forward", lock.file())?;
        return Ok(Applied::Committed(commit));
    }
    let details = write.journal.commit.clone();
    let draft = CommitDraft::new(repo, head.commit, details.merged, &details.message, &lock.scratch(""))?;
    if let Some(hooks) = hooks {
        hooks.run(write, &draft)?;
    }
    let commit = draft.store(write.journal.tree)?;
    // The index goes first. If the branch did, a commit in another terminal could revert ours with the stale index.
    stage(repo, lock, &write.journal)?;
    let subject = details.message.lines().next().unwrap_or("");
    let action = if details.merged.is_some() { "merge" } else { "commit" };
    repo.advance_head(&head, commit, &format!("{action}: {subject}"), lock.file())?;
    Ok(Applied::Committed(commit))
}

fn stage(repo: &Repo, lock: &Lock, journal: &Journal) -> Result<()> {
    let index_lock = lock.lock_index(repo)?;
    repo.require_head_at(&journal.head)?;
    std::fs::write(lock.scratch(STAGING_MARKER), "")?;
    index_lock.edit(&lock.scratch("users"), &journal.commit.conflicts.stages, |entries| journal.staging_edits(entries))
}

/// Commits the rest of a write of which a commit on the current branch has taken a part, if there is such a write.
/// It gives that write's summary and the new commit.
pub fn complete_partly_committed(repo: &Repo, lock: &Lock) -> Result<Option<(String, Oid)>> {
    let file = lock.incomplete_file(repo.checked_out_branch().as_deref());
    let Some(journal) = Journal::load(&file)? else { return Ok(None) };
    let commit_the_rest = || {
        let head = repo.current_head()?;
        let missing = CommitShare::of(repo, &journal, head.commit)?.entries_to_complete();
        if missing.is_empty() {
            return Ok(Applied::Unchanged);
        }
        let write =
            Trees::of_entries(repo, lock, &head, &missing)?.prepare(repo, lock, &head, journal.commit.clone())?;
        anyhow::Ok(apply(repo, lock, &RepoPath::root(), write, Goal::Commit)?.applied)
    };
    let applied = commit_the_rest().map_err(|error| {
        let summary = &journal.commit.summary;
        let cause = format!("a commit has a part of \"{summary}\", and the rest cannot be committed: {error:#}");
        problem(cause, format!("mend that, and run any command that writes; to give up, remove {}", file.display()))
    })?;
    std::fs::remove_file(file)?;
    Ok(match applied {
        Applied::Committed(commit) => Some((journal.commit.summary, commit)),
        _ => None,
    })
}

/// Recovers from a write that has failed, and gives its error with a hint that says what is left.
fn recover_from_error(
    repo: &Repo,
    lock: &Lock,
    journal: &Journal,
    hooks: Option<Hooks>,
    error: anyhow::Error,
) -> anyhow::Error {
    let Problem { cause, hint, .. } = Problem::of(error);
    let or_by_hand = if hooks.is_some() { ", or add --no-commit and mend the result before you commit it" } else { "" };
    let next_step = if hint.is_empty() { format!("mend that, and run this again{or_by_hand}") } else { hint };
    let hooks_damage_units = hooks.as_ref().is_some_and(|hooks| hooks.changed_stored_file);
    let changed_meanwhile = hooks.map(|hooks| hooks.unstaged).unwrap_or_default();
    let hint = match recover(repo, lock, journal) {
        Ok(Recovery::Undone { changed_since }) => {
            format!("{}; {next_step}", describe_undo(repo, journal, &changed_since | &changed_meanwhile))
        }
        Ok(Recovery::Staged) => "its files were changed further, so all of it is written and staged, but not \
             committed; look at `git status`, and commit it"
            .to_owned(),
        Ok(Recovery::Committed) => "the new HEAD has all that this command wrote".to_owned(),
        Ok(Recovery::PartlyCommitted) => {
            let taken = "another commit took a part of what this command wrote";
            match complete_partly_committed(repo, lock) {
                Ok(Some((_, commit))) => format!("{taken}, so the rest was committed as {}", commit.short()),
                _ => format!("{taken}; the next command that writes on its branch commits the rest"),
            }
        }
        Err(error) => format!(
            "what was written could not be undone ({error:#}); the next `git unit` command that writes tries again"
        ),
    };
    if hooks_damage_units {
        return problem(cause, format!("let your hooks skip {MUTATIONS}, which they damage; {hint}"));
    }
    problem(cause, hint)
}

fn describe_undo(repo: &Repo, journal: &Journal, changed_by_others: BTreeSet<String>) -> String {
    let undone = "what this command wrote was undone";
    if !changed_by_others.is_empty() {
        format!("{undone}, but a hook or someone else changed {}", name_paths(repo, &changed_by_others))
    } else if repo.current_head().is_ok_and(|head| head == journal.head) {
        "nothing was changed".to_owned()
    } else {
        undone.to_owned()
    }
}
