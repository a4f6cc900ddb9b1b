//! Finds the revision of an upstream that a copy was most likely made from.

use anyhow::Result;

use crate::base::{Progress, shown};
use crate::blame::FileHistory;
use crate::upstream::{FetchedUpstream, Likeness, moved_from};

/// The revision that is most like the copy, under any name that the directory has had. Between equals, the newer name wins.
pub fn closest<'a>(
    tip: &FetchedUpstream<'a>,
    likeness: &Likeness,
    progress: &dyn Progress,
) -> Result<Option<FetchedUpstream<'a>>> {
    let repo = tip.repo();
    let (mut best, mut best_score) = (None, 0.0);
    let mut names_tried = Vec::new();
    let mut next = Some((tip.upstream.dir(), tip.commit));
    while let Some((name, end)) = next.take().filter(|(name, _)| !names_tried.contains(name)) {
        let history = FileHistory::read(repo, end, &name)?;
        let commits = history.changing_commits(end);
        if let Some((commit, score)) = likeness.closest_commit(repo, &history, &commits, &name, progress)?
            && score > best_score
        {
            let mut fetched = tip.clone().at(commit);
            fetched.upstream.path = shown(&name).to_owned();
            (best, best_score) = (Some(fetched), score);
        }
        if let Some(&first) = commits.first() {
            let birth = history.id(first);
            next = moved_from(repo, birth, &name)?.map(|earlier_name| (earlier_name, birth));
        }
        names_tried.push(name);
    }
    Ok(best)
}
