//! Finds the commit that a branch, a tag or a pattern names, and fetches it if it is in another repository.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::release::highest_match;
use crate::base::{Oid, Problem, Progress, problem, without_credentials};
use crate::git::{Repo, Tag};
use crate::unit::is_tag_pattern;

/// Whether the commits before a tag of another repository are fetched with it. Those of a branch always are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum History {
    With,
    Without,
}

/// A commit of an upstream, and where it can be read.
#[derive(Clone)]
pub struct LocatedCommit {
    /// The copy of the upstream that has it. It is `None` for the user's own repository.
    pub copy: Option<Arc<Repo>>,
    pub history: History,
    pub commit: Oid,
    /// The tag by which it was found.
    pub tag: Option<String>,
    /// The upstream's tags. They are not listed if only `HEAD` was asked for.
    pub all_tags: Arc<[Tag]>,
}

/// The commit that `rev` names in the user's repository. A fresh clone has most branches only under `origin/`.
fn local_commit(repo: &Repo, rev: &str) -> Result<Oid> {
    repo.commit(rev).or_else(|error| repo.try_commit(&format!("refs/remotes/origin/{rev}"))?.ok_or(error))
}

/// The tag that `rev` is or stands for, if it does. As in Git, a tag comes before a branch of the same name.
fn tag_named(rev: &str, tags: &[Tag], url: Option<&str>) -> Result<Option<String>> {
    if is_tag_pattern(rev) {
        let place = url.map_or("this repository".to_owned(), without_credentials);
        return Ok(Some(highest_match(rev, tags, &place)?.to_owned()));
    }
    let name = rev.strip_prefix("refs/tags/").unwrap_or(rev);
    Ok(tags.iter().any(|tag| tag.name == name).then(|| name.to_owned()))
}

/// The name that Git knows for `rev`, whose tag this is.
fn name_for_git(rev: &str, tag: Option<&str>) -> String {
    tag.map_or(rev.to_owned(), |tag| format!("refs/tags/{tag}"))
}

/// Gives one result for each of `revs` of the repository at `url`, or of the user's own.
pub fn locate_all(
    home: &Repo,
    url: Option<&str>,
    revs: &[&str],
    history: History,
    progress: &dyn Progress,
) -> Vec<Result<LocatedCommit, Problem>> {
    let listed = match url {
        Some(url) => home.remote_tags(url),
        None if revs == ["HEAD"] => Ok(Vec::new()),
        None => home.tags(),
    };
    let all_tags: Arc<[Tag]> = match listed {
        Ok(tags) => tags.into(),
        Err(error) => return vec![Err(Problem::of(error)); revs.len()],
    };
    let tags = revs.iter().map(|rev| tag_named(rev, &all_tags, url).map_err(Problem::of)).collect_vec();
    let shallow_copy = url.filter(|_| history == History::Without).and_then(|url| {
        let wanted = tags.iter().flatten().flatten().map(String::as_str).unique().collect_vec();
        fetch_shallow(home, url, &wanted, progress)
    });
    let is_shallow = |tag: &Option<String>| tag.is_some() && shallow_copy.is_some();
    let mut others = Vec::new();
    for (rev, tag) in revs.iter().zip(&tags) {
        others.extend(tag.iter().filter(|tag| !is_shallow(tag)).map(|tag| name_for_git(rev, tag.as_deref())));
    }
    let fetched = url.map(|url| fetch_with_history(home, url, &others, progress)).unwrap_or_default();
    let locate = |(rev, tag): (&&str, Result<Option<String>, Problem>)| {
        let tag = tag?;
        let name = name_for_git(rev, tag.as_deref());
        let (copy, history, commit) = match (fetched.get(&name).cloned().transpose()?, &shallow_copy) {
            (Some((copy, commit)), _) => (Some(copy), History::With, commit),
            (None, Some(copy)) => (Some(copy.clone()), History::Without, copy.commit(&name)?),
            (None, None) => (None, History::With, local_commit(home, &name)?),
        };
        Ok(LocatedCommit { copy, history, commit, tag, all_tags: all_tags.clone() })
    };
    revs.iter().zip(tags).map(|wanted| locate(wanted).map_err(Problem::of)).collect()
}

/// The shallow copy with these tags. It is `None` if there are none, or if the server sends only whole histories.
fn fetch_shallow(home: &Repo, url: &str, tags: &[&str], progress: &dyn Progress) -> Option<Arc<Repo>> {
    if tags.is_empty() {
        return None;
    }
    let copy = home.fetch_shallow(url, tags, progress);
    copy.inspect_err(|error| tracing::debug!(%error, "the tags cannot be fetched without history")).ok().map(Arc::new)
}

/// For each revision, the copy that has it and its commit, or the reason why it was not fetched.
type FetchedCommits = FxHashMap<String, Result<(Arc<Repo>, Oid), Problem>>;

/// Fetches `revs` and the commits before them, all at once.
fn fetch_with_history(home: &Repo, url: &str, revs: &[String], progress: &dyn Progress) -> FetchedCommits {
    if revs.is_empty() {
        return FetchedCommits::default();
    }
    let fetched = home.fetch(url, &revs.iter().map(String::as_str).collect_vec(), progress);
    let fetched = fetched.map(|(copy, commits)| (Arc::new(copy), commits)).map_err(Problem::of);
    let url = without_credentials(url);
    let hint =
        format!("`git ls-remote {url}` lists its branches and tags; name one with --ref, or in an upgrade with --to");
    let result_of = |position: usize| {
        let (copy, commits) = fetched.as_ref().map_err(Problem::clone)?;
        let missing =
            || Problem::of(problem(format!("{url} has no branch, tag or commit `{}`", revs[position]), &hint));
        Ok((copy.clone(), commits[position].ok_or_else(missing)?))
    };
    revs.iter().cloned().zip((0..revs.len()).map(result_of)).collect()
}

/// Finds `rev` among what was last fetched, without the network. With [`History::Without`], the shallow copy counts too.
pub fn locate_offline(home: &Repo, url: Option<&str>, rev: &str, history: History) -> Option<LocatedCommit> {
    let Some(url) = url else {
        let all_tags: Arc<[Tag]> = if is_tag_pattern(rev) { home.tags().ok()?.into() } else { Arc::default() };
        let tag = tag_named(rev, &all_tags, None).ok()?;
        let commit = local_commit(home, &name_for_git(rev, tag.as_deref())).ok()?;
        return Some(LocatedCommit { copy: None, history: History::With, commit, tag, all_tags });
    };
    let shallow_copy = home.fetched_shallow(url).filter(|_| history == History::Without);
    // Only the copy with history has what was downloaded from Git LFS.
    let copies = [(home.fetched(url), History::With), (shallow_copy, History::Without)];
    let copies = copies.into_iter().filter_map(|(copy, history)| Some((copy?, history))).collect_vec();
    let all_tags: Arc<[Tag]> = copies.iter().flat_map(|(copy, _)| copy.tags().unwrap_or_default()).collect();
    let tag = tag_named(rev, &all_tags, Some(url)).ok()?;
    let name = name_for_git(if rev == "HEAD" { Repo::FETCHED_HEAD } else { rev }, tag.as_deref());
    copies.into_iter().find_map(|(copy, history)| {
        let commit = copy.try_commit(&name).ok()??;
        Some(LocatedCommit {
            copy: Some(Arc::new(copy)),
            history,
            commit,
            tag: tag.clone(),
            all_tags: all_tags.clone(),
        })
    })
}
