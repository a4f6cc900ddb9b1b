//! `git unit restore`: brings back a revision's data together with its base, Unitfile and records.

use anyhow::Result;

use super::update::changes_with_flags;
use crate::base::{RepoPath, join, problem, shown};
use crate::format::FormatRegistry;
use crate::git::RepoView;
use crate::resource::Snapshot;
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{DIGESTS, Unit, content_of};
use crate::upstream::DirectoryNames;

/// Makes a commit in which `dir` is as it was at `rev`, under whatever name it had then.
pub fn restore(transaction: Transaction, dir: &RepoPath, rev: &str) -> Result<Outcome> {
    let (repo, committed) = (transaction.repo, transaction.committed());
    let commit = repo.commit(rev)?;
    let mut unit = Unit::load(repo, &RepoView::Commit(commit), dir)?;
    if !unit.exists() {
        let names = DirectoryNames::of(repo, transaction.require_head()?, dir)?;
        unit = Unit::load(repo, &RepoView::Commit(commit), names.at(repo, commit)?)?;
        unit.dir = dir.clone();
    }
    if !unit.exists() {
        let hint = format!("`git log --oneline -- {}` lists its revisions", repo.relative_path(dir));
        return Err(problem(format!("there is no directory {} at {rev}", shown(dir)), hint));
    }
    // Today's unit is not loaded, since it may be damaged, and a restore is one way to mend it.
    let before = repo.files(&committed, &[dir], |_| true)?;
    Unit::refuse_newer_format(&before)?;
    let current = Snapshot::parse_reusing(
        content_of(repo, &committed, dir)?,
        FormatRegistry::of_dir(repo, dir),
        &[&unit.content],
    );
    let mut effects = changes_with_flags(&current, &unit);
    let (after, digests) = (unit.files_as_read(), join(dir, DIGESTS));
    if unit.unitfile.upstream.is_some() && before.get(&digests).is_some_and(|today| after.get(&digests) != Some(today))
    {
        let advice = "pin what must stay with `git unit set-protection`";
        effects.warnings.push(format!("the next upgrade takes upstream's later changes again; {advice}"));
    }
    let summary = format!("Restore {} to {}", shown(dir), commit.short());
    transaction.finish(WritePlan { dir: dir.clone(), summary, before, after, effects, ..WritePlan::default() })
}
