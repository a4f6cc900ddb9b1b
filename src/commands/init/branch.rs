//! Makes a branch a variant of another.

use anyhow::Result;

use crate::base::{RepoPath, problem};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{Effects, HOW_TO_DROP_UPSTREAM, MutationSource, Record, UpstreamBranch, upstream_chain};

/// Makes this branch a variant of the branch `upstream`, without merging. It may have followed another until now.
pub fn init_branch(transaction: Transaction, upstream: &str) -> Result<Outcome> {
    let (repo, head) = (transaction.repo, transaction.require_head()?);
    let unit = transaction.unit(&RepoPath::root())?;
    if unit.branch.is_none() && (unit.base.is_some() || unit.unitfile.upstream.is_some()) {
        let hint = "a unit has one upstream; `git unit merge` works without naming one";
        return Err(problem("the root of this repository is a variant of a directory already", hint));
    }
    let name = repo.shared_branch_name(upstream).unwrap_or_else(|| upstream.to_owned());
    let Some(tip) = repo.branch_tip(&name)? else {
        return Err(problem(format!("there is no branch `{upstream}`"), "`git branch --all` lists them"));
    };
    let our_name = repo.shared_branch_name("HEAD");
    if our_name.as_ref() == Some(&name) {
        return Err(problem(format!("{name} cannot be its own upstream"), "switch to the variant branch first"));
    }
    let chain = upstream_chain(repo, tip.commit, Some(&name))?;
    if let Some(our_name) = our_name.filter(|ours| chain.iter().any(|variant| variant.upstream == *ours)) {
        let hint = format!(
            "`git unit merge {upstream}` merges it back without making it the upstream\n\
             if {name} should follow no branch, switch to it and {HOW_TO_DROP_UPSTREAM}"
        );
        return Err(problem(format!("{name} is a variant of {our_name}, so it cannot be its upstream"), hint));
    }
    let mut next = unit.clone();
    next.unitfile.upstream_branch = Some(name.clone());
    let branch =
        next.follow_branch(repo, head, UpstreamBranch { name, tip: Some(tip), base: None }, &|_| true)?.clone();
    if branch.base.is_none() {
        let hint = "in a shallow clone, get more history with `git fetch --deepen=100`";
        return Err(problem(format!("{upstream} has no commit in common with this branch"), hint));
    }
    let effects = Effects { upstream: Some(branch.as_upstream()), ..Effects::default() };
    if next.unitfile != unit.unitfile {
        // The record lets a clone that lacks the upstream branch find the base.
        let record = transaction.record(MutationSource::Merge, &unit);
        next.records.push(Record { upstream: effects.upstream.clone(), partial: true, ..record }.seal()?);
    }
    let summary = format!("Make this branch a variant of {}", branch.name);
    transaction.finish(WritePlan::of(&unit, &next, summary, effects)?)
}
