//! The transaction as a command sees it: what is committed, what is not, and the call that writes a plan.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::apply::{AppliedWrite, Goal, apply, complete_partly_committed};
use super::charts::ignore_own_files_in_charts;
use super::conversion::convert_plan;
use super::journal::CommitDetails;
use super::lock::Lock;
use super::missing_files::missing_file_warnings;
use super::obstacles::{blocked_paths, check_paths, in_the_way, name_paths};
use super::outcome::{Applied, Outcome};
use super::plan::{Edits, WritePlan};
use super::prepare::Trees;
use super::recovery::{add_note, recover_from_kill, take_notes};
use super::sidecar;
use super::triggers::run_triggers;
use crate::base::{Oid, Problem, Progress, RepoPath, below, join, problem, shown};
use crate::format::FormatRegistry;
use crate::git::{FastForward, Head, Repo, RepoView};
use crate::resource::Files;
use crate::unit::{DIGESTS, MutationSource, Record, SIDECAR, Unit, Upstream, is_own_file, owner_of};

/// The flags that every command that writes takes.
#[derive(Default)]
pub struct WriteOptions {
    pub dry_run: bool,
    pub no_commit: bool,
    /// A merge makes a commit of its own, whatever `merge.ff` says.
    pub no_fast_forward: bool,
    pub description: Option<String>,
}

/// One command's write. The command begins it, reads what is committed, and finishes it with a [`WritePlan`].
pub struct Transaction<'a> {
    pub repo: &'a Repo,
    pub progress: &'a dyn Progress,
    pub options: WriteOptions,
    /// The commit that the command plans on. The write fails if HEAD has left it.
    pub head: Option<Oid>,
    /// The branch that was checked out. The write fails if HEAD has left it, even for a branch at the same commit.
    branch: Option<String>,
    /// The paths that have uncommitted changes, sorted.
    pub dirty: Vec<String>,
    /// This is `None` in a dry run.
    lock: Option<Lock>,
}

impl<'a> Transaction<'a> {
    /// Takes the lock, recovers from any write that was cut short, and notes what is committed and what is not.
    pub fn begin(repo: &'a Repo, mut options: WriteOptions, progress: &'a dyn Progress) -> Result<Self> {
        repo.work_tree()?;
        let lock = if options.dry_run { None } else { Some(Lock::acquire(repo)?) };
        repo.require_no_operation()?;
        if let Some(lock) = &lock {
            recover_from_kill(repo, lock)?;
            if let Some((summary, commit)) = complete_partly_committed(repo, lock)? {
                let commit = commit.short();
                add_note(
                    lock,
                    &format!("a commit took a part of \"{summary}\", so the rest was committed as {commit}"),
                )?;
            }
        }
        let branch = repo.checked_out_branch();
        let (view, formats) = rayon::join(|| repo.current_view(), || FormatRegistry::of_repo(repo).check());
        let view = formats.and(view)?;
        options.description.take_if(|text| text.trim().is_empty());
        Ok(Transaction { repo, progress, options, head: view.commit(), branch, dirty: view.dirty().to_vec(), lock })
    }

    /// The files as HEAD has them.
    pub fn committed(&self) -> RepoView {
        RepoView::WorkTree { head: self.head, dirty: Vec::new() }
    }

    /// HEAD, or an error if there is no commit yet.
    pub fn require_head(&self) -> Result<Oid> {
        self.head.ok_or_else(|| problem("this repository has no commit yet", "commit your files first"))
    }

    /// Fails if the unit's Unitfile or `.mutations` has uncommitted changes.
    pub fn require_clean(&self, dir: &RepoPath) -> Result<()> {
        let is_own_file = |path: &&String| owner_of(path) == Some(&**dir) && !path.ends_with(SIDECAR);
        self.refuse_if_any(&self.dirty.iter().filter(is_own_file).collect_vec())
    }

    /// The unit as it is committed, which is empty if the directory has no files.
    pub fn unit_or_empty(&self, dir: &RepoPath) -> Result<Unit> {
        self.require_clean(dir)?;
        Unit::load(self.repo, &self.committed(), dir)
    }

    /// The unit as it is committed, or an error if it has no files.
    pub fn unit(&self, dir: &RepoPath) -> Result<Unit> {
        let unit = self.unit_or_empty(dir)?;
        if !unit.exists() {
            let cause = format!("`{}` is not a directory with committed files", self.repo.relative_path(dir));
            return Err(problem(cause, "check its name, or commit it first"));
        }
        Ok(unit)
    }

    /// The paths below `dir` that have uncommitted changes.
    pub fn dirty_under<'s>(&'s self, dir: &'s RepoPath) -> impl Iterator<Item = &'s String> {
        self.dirty.iter().filter(move |path| below(dir, path).is_some() && !path.ends_with(SIDECAR))
    }

    /// The unit's next record, with the user's description and no changes yet.
    pub fn record(&self, source: MutationSource, unit: &Unit) -> Record {
        Record { description: self.options.description.clone(), ..Record::new(source, &unit.records) }
    }

    /// A warning if an upstream in this repository has edits, which are not taken.
    pub fn left_behind(&self, upstream: &Upstream) -> Option<String> {
        let is_edited = upstream.repo.is_none() && self.dirty_under(&upstream.dir()).next().is_some();
        is_edited.then(|| format!("{} has uncommitted changes, and only what is committed is taken", upstream.path))
    }

    /// Fails for a directory without a base of its own inside a unit that has one, because its flags are that unit's.
    pub fn refuse_inside_unit(&self, unit: &Unit) -> Result<()> {
        let (Some(head), None) = (self.head, &unit.base) else { return Ok(()) };
        for dir in unit.dir.parents() {
            if self.repo.entry(head, &join(&dir, DIGESTS))?.is_some() {
                let cause = format!("{} is a part of the unit {}", unit.dir, shown(&dir));
                return Err(problem(cause, format!("name {} instead", self.repo.relative_path(&dir))));
            }
        }
        Ok(())
    }

    /// Fails if the edits may not be written. In a dry run, work that is in their way only gives a warning.
    pub fn vet(&self, plan: &WritePlan, edits: &Edits) -> Result<Option<String>> {
        check_paths(plan, edits)?;
        match self.refuse_if_any(&blocked_paths(self.repo.work_tree()?, plan, edits, &self.dirty)) {
            Err(error) if self.options.dry_run => Ok(Some(error.to_string())),
            result => result.map(|()| None),
        }
    }

    /// Fails if there is any path with uncommitted work. That may be what a recovery has staged, so its notes are added.
    fn refuse_if_any(&self, blocked: &[&String]) -> Result<()> {
        if blocked.is_empty() {
            return Ok(());
        }
        let Problem { cause, hint, .. } = Problem::of(in_the_way(self.repo, blocked));
        Err(problem(cause, self.lock.iter().flat_map(take_notes).chain([hint]).join("; ")))
    }

    /// As [`Transaction::finish`], after the units' triggers have run on the plan.
    pub fn finish_with_triggers(self, mut plan: WritePlan) -> Result<Outcome> {
        run_triggers(self.repo, &self.committed(), &mut plan)?;
        self.finish(plan)
    }

    /// Writes the plan and commits it, as far as the options ask.
    pub fn finish(mut self, mut plan: WritePlan) -> Result<Outcome> {
        ignore_own_files_in_charts(self.repo, &self.committed(), &mut plan)?;
        convert_plan(self.repo, self.head, &mut plan)?;
        let edits = plan.edits();
        let obstacle = self.vet(&plan, &edits)?;
        let unwritten = |applied| AppliedWrite {
            applied,
            files: edits.keys().cloned().collect(),
            has_run_hooks: false,
            warnings: Vec::new(),
        };
        let AppliedWrite { applied, files, has_run_hooks, mut warnings } = match &self.lock {
            _ if edits.is_empty() && plan.merged.is_none() => unwritten(Applied::Unchanged),
            None => unwritten(Applied::DryRun),
            Some(lock) => self.write(&plan, &edits, lock)?,
        };
        warnings.extend(missing_file_warnings(self.repo, &self.committed(), &edits));
        // A command for many units has warned of each one's obstacles already.
        warnings.extend(obstacle.filter(|_| plan.effects.units.is_empty()));
        warnings.extend(self.lock.iter().flat_map(take_notes));

        // The hook `post-commit` may run a command that writes, so the lock goes first.
        self.lock = None;
        match (applied, plan.merged) {
            (Applied::Committed(_), Some(_)) => self.repo.run_after_merge(),
            (Applied::Committed(_), None) => self.repo.run_after_commit(),
            (Applied::Conflicted, _) => self.repo.run_after_conflict(),
            _ => {}
        }
        let mut versions = [plan.before, plan.after];
        for version in &mut versions {
            version.retain(|path, _| edits.contains_key(path) && !is_own_file(path));
        }
        // The sidecar reads the files again, so those that the report does not need are freed first.
        drop(edits);
        if matches!(applied, Applied::Staged | Applied::Committed(_))
            && let Err(error) = sidecar::refresh(self.repo, &files, self.progress)
        {
            warnings.push(format!("{SIDECAR} was not refreshed: {error}"));
        }
        if has_run_hooks && let Applied::Committed(commit) = applied {
            match self.versions_around(commit, &files) {
                Ok(committed) => versions = committed,
                Err(error) => warnings.push(format!("what hooks have changed is not listed: {error}")),
            }
        }
        let mut effects = plan.effects;
        effects.warnings.append(&mut warnings);
        let WritePlan { dir, summary, conflicts, is_from_branch, .. } = plan;
        Ok(Outcome { dir, summary, applied, files, versions, is_from_branch, conflicts, effects })
    }

    /// The files as they were when the command began, and as its commit has them.
    fn versions_around(&self, commit: Oid, files: &[String]) -> Result<[Files; 2]> {
        let files: FxHashSet<&str> = files.iter().map(String::as_str).collect();
        let read =
            |head| self.repo.files(&RepoView::WorkTree { head, dirty: Vec::new() }, &[""], |path| files.contains(path));
        Ok([read(self.head)?, read(Some(commit))?])
    }

    fn write(&self, plan: &WritePlan, edits: &Edits, lock: &Lock) -> Result<AppliedWrite> {
        let head = Head { branch: self.branch.clone(), commit: self.head };
        let mut message = plan.effects.commit_message(&plan.summary, self.options.description.as_deref());
        if let Some(log) = &plan.merge_log {
            message += &format!("\n{log}\n");
        }
        let (summary, conflicts) = (plan.summary.clone(), plan.conflicts.clone());
        let commit = CommitDetails { summary, message, merged: plan.merged, conflicts };
        let prepare = || {
            let trees = Trees::of_plan(self.repo, lock, &head, plan, edits)?;
            let goal = self.goal(plan, &trees)?;
            anyhow::Ok((trees.prepare(self.repo, lock, &head, commit)?, goal))
        };
        // After a switch or a commit, that is the cause, and not the files that then seem to be in the way.
        let (prepared, goal) = prepare().map_err(|error| self.repo.require_head_at(&head).err().unwrap_or(error))?;
        apply(self.repo, lock, &plan.dir, prepared, goal)
    }

    fn goal(&self, plan: &WritePlan, trees: &Trees) -> Result<Goal> {
        let Some(merged) = plan.merged else {
            return Ok(if self.options.no_commit { Goal::Stage } else { Goal::Commit });
        };
        let is_fast_forward = plan.fast_forward != FastForward::Never && trees.lead_to(self.repo, merged)?;
        if plan.fast_forward == FastForward::Only && !is_fast_forward {
            return Err(needs_merge_commit());
        }
        if self.options.no_commit || !plan.conflicts.is_empty() {
            self.require_nothing_staged()?;
            return Ok(Goal::Stage);
        }
        Ok(if is_fast_forward { Goal::FastForward(merged) } else { Goal::Commit })
    }

    /// What is staged when a merge stops would become a part of its commit, or be thrown away by `git merge --abort`.
    fn require_nothing_staged(&self) -> Result<()> {
        let staged = self.repo.staged_changes()?;
        if staged.is_empty() {
            return Ok(());
        }
        let cause =
            format!("this merge would stop before its commit, and you have staged {}", name_paths(self.repo, &staged));
        Err(problem(cause, "commit that, or unstage it with `git restore --staged`"))
    }
}

/// The error for a merge that `merge.ff=only` forbids.
pub fn needs_merge_commit() -> anyhow::Error {
    problem("merge.ff is `only`, and this merge needs a commit of its own", "allow that with `git unit merge --no-ff`")
}
