//! The one piece of code that writes a work tree and commits.
//!
//! The next tree is built in an index of our own, so what the user has staged is never committed. Git then switches
//! the work tree to it and commits it, under a [`Journal`] that undoes the switch if the commit does not happen.

use anyhow::{Context, Result};
use itertools::Itertools;

use super::journal::{Journal, Lock};
use super::outcome::{Applied, Outcome};
use super::plan::{Edits, WritePlan, edits};
use super::sidecar;
use super::triggers::run_triggers;
use crate::base::{Oid, Progress, RepoPath, below, join, parents, problem, shown};
use crate::format::FormatRegistry;
use crate::git::{PrivateIndex, Repo, RepoView};
use crate::unit::{DIGESTS, MutationSource, Record, SIDECAR, Unit, Upstream, is_own_file, owner_of};

/// The flags that every command that writes takes.
#[derive(Default)]
pub struct WriteOptions {
    pub dry_run: bool,
    pub no_commit: bool,
    pub description: Option<String>,
}

/// One command's write. The command begins it, reads what is committed, and finishes it with a [`WritePlan`].
pub struct Transaction<'a> {
    pub repo: &'a Repo,
    pub progress: &'a dyn Progress,
    pub options: WriteOptions,
    pub head: Option<Oid>,
    /// The paths that have uncommitted changes, sorted.
    pub dirty: Vec<String>,
    /// This is `None` in a dry run.
    lock: Option<Lock>,
    warnings: Vec<String>,
}

impl<'a> Transaction<'a> {
    /// Takes the lock, recovers from any write that was cut short, and notes what is committed and what is not.
    pub fn begin(repo: &'a Repo, options: WriteOptions, progress: &'a dyn Progress) -> Result<Self> {
        repo.work_tree()?;
        let lock = (!options.dry_run).then(|| Lock::acquire(repo)).transpose()?;
        let warnings = lock.as_ref().map(|lock| Journal::recover(repo, lock)).transpose()?.unwrap_or_default();
        if let Some(operation) = repo.unfinished_operation() {
            let hint =
                format!("conclude it with `git {operation} --continue`, or give it up with `git {operation} --abort`");
            return Err(problem(format!("a {operation} is under way"), hint));
        }
        let (view, formats) = rayon::join(|| repo.current_view(), || FormatRegistry::of_repo(repo).check());
        let view = formats.and(view)?;
        let options =
            WriteOptions { description: options.description.filter(|text| !text.trim().is_empty()), ..options };
        Ok(Transaction { repo, progress, options, head: view.commit(), dirty: view.dirty().to_vec(), lock, warnings })
    }

    /// The files as HEAD has them.
    pub fn committed(&self) -> RepoView {
        RepoView::WorkTree { head: self.head, dirty: Vec::new() }
    }

    /// HEAD, or an error if there is no commit yet.
    pub fn require_head(&self) -> Result<Oid> {
        self.head.ok_or_else(|| problem("this repository has no commit yet", "commit your files first"))
    }

    /// A unit's own files must have no edits.
    pub fn require_clean(&self, dir: &RepoPath) -> Result<()> {
        let is_its_own = |path: &&String| owner_of(path) == Some(&**dir) && !path.ends_with(SIDECAR);
        let edited = self.dirty.iter().filter(is_its_own).collect_vec();
        if edited.is_empty() { Ok(()) } else { Err(self.in_the_way(&edited)) }
    }

    /// The unit as it is committed, which may be as nothing.
    pub fn unit_or_empty(&self, dir: &RepoPath) -> Result<Unit> {
        self.require_clean(dir)?;
        Unit::load(self.repo, &self.committed(), dir)
    }

    /// The unit as it is committed, or an error if it has no files.
    pub fn unit(&self, dir: &RepoPath) -> Result<Unit> {
        Some(self.unit_or_empty(dir)?).filter(Unit::exists).ok_or_else(|| {
            let cause = format!("`{}` is not a directory with committed files", self.repo.relative_path(dir));
            problem(cause, "check its name, or commit it first")
        })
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

    /// The flags of a directory within a unit are that unit's.
    pub fn refuse_inside_unit(&self, unit: &Unit) -> Result<()> {
        for (dir, head) in unit.dir.parents().cartesian_product(self.head).filter(|_| unit.base.is_none()) {
            if self.repo.entry(head, &join(&dir, DIGESTS))?.is_some() {
                let cause = format!("{} is a part of the unit {}", unit.dir, shown(&dir));
                return Err(problem(cause, format!("name {} instead", self.repo.relative_path(&dir))));
            }
        }
        Ok(())
    }

    fn in_the_way(&self, paths: &[&String]) -> anyhow::Error {
        let named = paths.iter().take(5).map(|path| self.repo.relative_path(path)).join(", ");
        let more = if paths.len() > 5 { format!(" and {} more", paths.len() - 5) } else { String::new() };
        problem(
            format!("uncommitted work is in the way: {named}{more}"),
            "commit it, or set it aside with `git stash -u`",
        )
    }

    /// Git would overwrite an ignored file without a word, so new paths are looked for on disk too.
    fn check_way(&self, plan: &WritePlan, edits: &Edits) -> Result<()> {
        let root = self.repo.work_tree()?;
        let is_removed = |path: &str| edits.get(path).is_some_and(Option::is_none);
        let is_occupied = |path: &str| {
            let is_file = |path: &str| root.join(path).symlink_metadata().is_ok_and(|it| !it.is_dir());
            is_file(path) || parents(path).any(|dir| !is_removed(dir) && is_file(dir))
        };
        let is_blocked = |path: &&String| {
            !plan.adopted.contains_key(*path)
                && (self.dirty.binary_search(path).is_ok() || !plan.before.contains_key(*path) && is_occupied(path))
        };
        match edits.keys().filter(is_blocked).collect_vec() {
            blocked if blocked.is_empty() => Ok(()),
            blocked => Err(self.in_the_way(&blocked)),
        }
    }

    /// Whether the edits may be written. In a dry run, work that is in their way is only a warning.
    pub fn vet(&self, plan: &WritePlan, edits: &Edits) -> Result<Option<String>> {
        check_paths(plan, edits)?;
        match self.check_way(plan, edits) {
            Err(error) if self.lock.is_none() => Ok(Some(error.to_string())),
            result => result.map(|()| None),
        }
    }

    /// As [`Transaction::finish`], after the units' triggers have run on the plan.
    pub fn finish_with_triggers(self, mut plan: WritePlan) -> Result<Outcome> {
        run_triggers(self.repo, &self.committed(), &mut plan)?;
        self.finish(plan)
    }

    /// Writes the plan and commits it, as far as the options ask.
    pub fn finish(mut self, mut plan: WritePlan) -> Result<Outcome> {
        let edits = edits(&plan.before, &plan.after);
        let warning = self.vet(&plan, &edits)?;
        self.warnings.extend(warning.filter(|_| plan.effects.units.is_empty()));
        let applied = match &self.lock {
            _ if edits.is_empty() && plan.merged.is_none() => Applied::Unchanged,
            Some(lock) => self.write(&plan, &edits, lock)?,
            None => Applied::DryRun,
        };
        let files = edits.into_keys().collect_vec();
        if matches!(applied, Applied::Staged | Applied::Committed(_))
            && let Err(error) = sidecar::refresh(self.repo, &files, self.progress)
        {
            self.warnings.push(format!("{SIDECAR} was not refreshed: {error}"));
        }
        plan.effects.warnings.append(&mut self.warnings);
        Ok(Outcome { dir: plan.dir, summary: plan.summary, applied, files, effects: plan.effects })
    }

    fn write(&self, plan: &WritePlan, edits: &Edits, lock: &Lock) -> Result<Applied> {
        let (repo, scratch) = (self.repo, lock.scratch()?);
        let stage = PrivateIndex::new(repo, &scratch.join("index"), self.head)?;
        let committed = stage.tree()?;
        let before = if plan.adopted.is_empty() { committed } else { stage.edit(&plan.adopted, committed)? };
        let mut pending = edits.clone();
        pending.extend(plan.adopted.keys().map(|path| (path.clone(), plan.after.get(path).cloned())));
        let after = stage.fork(&scratch.join("next"))?.edit(&pending, before)?;
        // Git drops an entry whose name it forbids, and one that a file or a directory of the same name displaces.
        let changed = repo.changes(Some(committed), Some(after), "")?.into_iter().map(|it| it.path).collect_vec();
        if let Some(odd) = changed.iter().merge_join_by(edits.keys(), Ord::cmp).find(|it| !it.is_both()) {
            let cause = format!("Git cannot write `{}` beside the other files", odd.reduce(|path, _| path));
            return Err(problem(cause, "a name is one that Git forbids, or is both a file and a directory; rename it"));
        }

        let message = plan.effects.commit_message(&plan.summary, self.options.description.as_deref());
        std::fs::write(scratch.join("message"), &message)?;
        let journal = Journal { head: self.head, before, after, is_merge: plan.merged.is_some() };
        let watchdog = journal.open(repo, lock)?;
        let work = || {
            stage.switch(before, after, lock.file())?;
            plan.merged.map(|other| repo.set_merge_head(Some((other, &message)))).transpose()?;
            let mut commit = None;
            if !self.options.no_commit {
                stage.commit(&scratch.join("message"), lock.file()).context("Git refused the commit")?;
                commit = repo.head()?;
            }
            repo.reset_index(commit.unwrap_or(after), &pending.keys().cloned().collect_vec())?;
            Journal::close(lock)?;
            anyhow::Ok(commit.map_or(Applied::Staged, Applied::Committed))
        };
        let result = work().map_err(|error| match Journal::recover(repo, lock) {
            Ok(notes) if repo.head().is_ok_and(|head| head == self.head) => problem(
                format!("{error:#}"),
                notes.into_iter().chain(["nothing was changed; mend that, and run this again".into()]).join("; "),
            ),
            _ => problem(format!("{error:#}"), "the next `git unit` command that writes will tidy up after this one"),
        });
        drop(watchdog);
        result
    }
}

/// Upstream is not trusted: nothing that it names may lead out of the unit.
fn check_paths(plan: &WritePlan, edits: &Edits) -> Result<()> {
    for path in edits.iter().filter_map(|(path, blob)| blob.as_ref().map(|_| path)) {
        let is_forbidden = |part: &str| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git");
        if below(&plan.dir, path).is_none() || path.split('/').any(is_forbidden) {
            let cause = format!("`{path}` leads out of {}", shown(&plan.dir));
            return Err(problem(cause, "a unit cannot hold a file of that name; rename it"));
        }
        if !is_own_file(path) && path.contains(char::REPLACEMENT_CHARACTER) {
            return Err(problem(format!("the name of `{path}` is not UTF-8"), "rename that file"));
        }
    }
    let is_file = |dir: &&str| plan.after.contains_key(*dir);
    match plan.after.keys().find_map(|path| parents(path).find(is_file)) {
        Some(both) => {
            Err(problem(format!("`{both}` would be both a file and a directory"), "rename yours, and commit"))
        }
        None => Ok(()),
    }
}
