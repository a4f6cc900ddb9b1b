//! Finds changes of an upstream that a merge of its variant branch undoes.
//!
//! To Git, a variant that has kept a change out has undone it. So any merge back but that of `git unit merge` undoes it in
//! the upstream too, without a conflict.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::range::CheckedRange;
use super::remedy::merge_with_git_unit;
use super::request::CheckScope;
use crate::base::{Finding, Oid, RepoPath};
use crate::format::FormatRegistry;
use crate::git::{BranchTip, Repo, RepoView};
use crate::merge::Change;
use crate::resource::{FieldPath, Snapshot, fields};
use crate::unit::{
    Base, MUTATIONS, OpenChange, Unit, UpstreamBranch, VariantCommit, WithheldGroup, first_parent_line, is_own_file,
    kept_out, upstream_branch_name, upstream_chain,
};

/// A commit that has come into the checked branch, and that may be one of its variants.
struct Arrival {
    variant: Oid,
    /// The checked branch before that. Without it, the commit that the variant last merged stands for it.
    before: Option<Oid>,
    /// The merge commit that brought it, if there is one.
    merge: Option<Oid>,
}

/// A finding for each change that a variant has kept out, and that its arrival has undone in its upstream.
pub fn undone_changes(repo: &Repo, scope: &CheckScope, range: &CheckedRange) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for arrival in arrivals(repo, scope, range)? {
        let mut chain = upstream_chain(repo, arrival.variant, None)?;
        while let Some(last) = chain.last()
            && !is_checking(repo, scope, &last.upstream, arrival.before)?
        {
            chain.pop();
        }
        let Some(direct) = chain.last() else { continue };
        for keeper in &chain {
            findings.extend(undone_by(repo, &arrival, keeper, direct, &range.after)?);
        }
    }
    Ok(findings.into_iter().unique_by(|finding| (finding.file.clone(), finding.message.clone())).collect())
}

fn arrivals(repo: &Repo, scope: &CheckScope, range: &CheckedRange) -> Result<Vec<Arrival>> {
    let (Some(start), Some(head)) = (range.before, range.after.commit().or(range.before)) else {
        return Ok(Vec::new());
    };
    let mut arrivals =
        Vec::from_iter(repo.merging().map(|variant| Arrival { variant, before: Some(head), merge: None }));
    if start != head {
        arrivals.extend(committed_arrivals(repo, start, head)?);
    }
    // The variant's records are still here, and tell of a merge that may be older than the range.
    let since = match scope {
        CheckScope::Staged => return Ok(arrivals),
        CheckScope::Since(_) => vec![start],
        CheckScope::All => Vec::new(),
    };
    if upstream_branch_name(repo, &RepoView::Commit(head))?.is_some() && repo.exists(&range.after, MUTATIONS)? {
        let last_recorded = repo.commits_touching(head, &since, MUTATIONS, Some(1))?;
        arrivals.extend(last_recorded.into_iter().map(|variant| Arrival { variant, before: None, merge: None }));
    }
    Ok(arrivals)
}

/// What the commits after `start` have brought, by a merge or otherwise.
fn committed_arrivals(repo: &Repo, start: Oid, head: Oid) -> Result<Vec<Arrival>> {
    let commits = repo.commit_stamps(&[head], &[start])?;
    let is_new: BTreeSet<Oid> = commits.iter().map(|commit| commit.id).collect();
    let line = first_parent_line(&commits);
    let mut arrivals = Vec::new();
    for commit in &line {
        let (before, merge) = (commit.parents.first().copied(), Some(commit.id));
        let merged = commit.parents.iter().skip(1).filter(|parent| is_new.contains(parent));
        arrivals.extend(merged.map(|&variant| Arrival { variant, before, merge }));
    }
    // A fast-forward, a squash or a rebase has no second parent, but brings the variant's Unitfile and its records.
    for commit in line.iter().rev() {
        if upstream_branch_name(repo, &RepoView::Commit(commit.id))?.is_some() {
            if repo.entry(start, MUTATIONS)? != repo.entry(commit.id, MUTATIONS)? {
                arrivals.push(Arrival { variant: commit.id, before: Some(start), merge: None });
            }
            break;
        }
    }
    Ok(arrivals)
}

/// Whether the checked change is one to the branch `upstream`, which had the commit `before`.
fn is_checking(repo: &Repo, scope: &CheckScope, upstream: &str, before: Option<Oid>) -> Result<bool> {
    let current = repo.shared_branch_name("HEAD");
    let base = if let CheckScope::Since(rev) = scope { repo.shared_branch_name(rev) } else { None };
    if current.is_some() || base.is_some() {
        return Ok([current, base].iter().flatten().any(|name| name == upstream));
    }
    // In CI, nothing may have a name. A commit that is no variant branch's is then taken for the upstream's.
    let Some(before) = before else { return Ok(false) };
    let is_its_tip = repo.branch_tip(upstream)?.is_some_and(|tip| tip.commit == before);
    Ok(is_its_tip || upstream_branch_name(repo, &RepoView::Commit(before))?.is_none())
}

/// The findings for what `keeper` has kept out. It is the variant that arrived, or one between that and the checked
/// branch, whose own variant is `direct` and whose files are now those of `result`.
fn undone_by(
    repo: &Repo,
    arrival: &Arrival,
    keeper: &VariantCommit,
    direct: &VariantCommit,
    result: &RepoView,
) -> Result<Vec<Finding>> {
    let (view, formats) = (RepoView::Commit(keeper.commit), FormatRegistry::of_repo(repo));
    let mut variant = Unit::as_stored(repo, &view, &RepoPath::root(), repo.files(&view, &[""], is_own_file)?)?;
    let (upstream, last_merged) = (&direct.upstream, direct.recorded);
    let Some(before) = arrival.before.or(last_merged) else { return Ok(Vec::new()) };
    // What has never had upstream's changes cannot lose them. A shallow clone may be unable to tell.
    if let Some(last_merged) = last_merged
        && repo.merge_bases(last_merged, &[before])?.first().is_some_and(|&shared| shared != last_merged)
    {
        return Ok(Vec::new());
    }

    let differing: BTreeSet<String> =
        repo.changes(Some(before), Some(arrival.variant), "")?.into_iter().map(|change| change.path).collect();
    let is_wanted = |path: &str| !is_own_file(path) && (formats.of(path).is_some() || differing.contains(path));
    let read = |view: &RepoView, known: &Snapshot| {
        anyhow::Ok(Snapshot::parse_reusing(repo.files(view, &[""], is_wanted)?, formats, &[known]))
    };
    let upstream_files = read(&RepoView::Commit(before), &Snapshot::default())?;
    variant.content = read(&RepoView::Commit(arrival.variant), &upstream_files)?;
    let tip = if keeper.upstream == *upstream { Some(before) } else { keeper.merged };
    let tip = tip.map(|commit| BranchTip { rev: keeper.upstream.clone(), commit });
    let branch = UpstreamBranch { name: keeper.upstream.clone(), tip, base: None };
    variant.follow_branch(repo, keeper.commit, branch, &is_wanted)?;
    if variant.base.is_none() {
        variant.base = Some(Base::bare(upstream_files.clone()));
    }

    let group = WithheldGroup { theirs: upstream_files, ..kept_out(repo, &variant, keeper.commit)? };
    let lacking_in = |content: &Snapshot| {
        let mut unit = variant.clone();
        unit.content = content.clone();
        group.open(content, &unit.provenance())
    };
    let result = read(result, &variant.content)?;
    let mut undone = lacking_in(&result);
    // A value that is neither upstream's nor the variant's, or that came after the merge, was someone's choice.
    keep_shared(&mut undone, &lacking_in(&variant.content));
    if let Some(merge) = arrival.merge {
        keep_shared(&mut undone, &lacking_in(&read(&RepoView::Commit(merge), &result)?));
    }
    Ok(undone.iter().map(|open| finding(repo, &result, &open.change, upstream)).collect())
}

/// Keeps the changes that the `others` lack in the same way.
fn keep_shared(changes: &mut Vec<OpenChange>, others: &[OpenChange]) {
    let others = others.iter().into_group_map_by(|other| other.withheld.key());
    changes.retain(|open| {
        let mut same_change = others.get(open.withheld.key()).into_iter().flatten();
        same_change.any(|other| other.change.values.ours == open.change.values.ours)
    });
}

fn finding(repo: &Repo, result: &Snapshot, change: &Change, upstream: &str) -> Finding {
    let (line, column) = position(result, change).unwrap_or((1, 1));
    let hint = format!("{}, which keeps that change, or put the value of {upstream} back", merge_with_git_unit(repo));
    Finding {
        file: change.resource_ref().file.to_string(),
        line,
        column,
        rule: "back-merge",
        message: format!(
            "merging a variant branch undoes a change that {upstream} made to {}",
            change.masked_address()
        ),
        hint: Some(hint),
    }
}

/// The line and the column of the first field at or below the change's place.
fn position(result: &Snapshot, change: &Change) -> Option<(usize, usize)> {
    let name = change.resource_refs.ours.as_ref()?;
    let file = result.files.get(&name.file)?;
    let resource = file.resources.iter().find(|resource| resource.resource_ref == *name)?;
    let root = FieldPath::root(change.field_path.up_to(0).schema().clone());
    let place = change.field_path.current_storage_path();
    let all = fields(Some((&resource.value, file.node(resource))), None, root);
    let offset = all.iter().find(|field| field.field_path.agrees_with(&place))?.offset?;
    let text = file.parsed()?;
    Some((text.line_of(offset), text.column_of(offset)))
}
