//! Finds the revisions at which a target's inputs changed.
//!
//! The inputs are looked up anew at each such revision, since a base that is used today need not have been used before.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::checkpoint::Checkpoint;
use super::location::{Located, locate, locate_in_parent};
use crate::base::{Oid, RepoPath, below, parents};
use crate::blame::blob_changes::ChangedPaths;
use crate::blame::history::FileHistory;
use crate::git::{Cache, RepoView};
use crate::render::{Inputs, InputsDigest, RenderTarget, Renderer};

/// The position of uncommitted edits, which follow every commit.
const UNCOMMITTED_POSITION: u32 = u32::MAX;

/// A commit that changed the target's inputs, or the work tree if that has.
pub struct Revision {
    pub commit: Oid,
    pub position: u32,
    /// For each parent of the commit, the position of the revision whose inputs it has.
    pub parents: Vec<Option<u32>>,
    /// The target, where it was then.
    pub target: RenderTarget,
    /// None if the target or one of its values files did not exist.
    pub digest: Option<InputsDigest>,
    /// If the walk starts here, what it knows. It goes no further back, and `parents` is empty.
    pub start: Option<Start>,
}

/// Why a walk need not go further back than a revision.
pub enum Start {
    /// An earlier run has marked it.
    Marked(Checkpoint),
    /// The walk is limited to newer revisions.
    Limit,
}

/// Lists the revisions of one target.
pub struct Planner<'a> {
    pub renderer: &'a Renderer<'a>,
    pub history_cache: &'a Cache,
    pub view: &'a RepoView,
    /// The target and its inputs in `view`.
    pub target: &'a RenderTarget,
    pub inputs: &'a Inputs,
    /// Tells whether the walk starts at a commit, and is told how many revisions are newer.
    pub start_at: &'a dyn Fn(Oid, &RenderTarget, &Inputs, usize) -> Option<Start>,
}

/// The result of a search in the history of one directory.
enum Search {
    Done(Vec<Revision>),
    /// Some revision has inputs outside that directory. This one holds them all.
    NeedsScope(String),
}

impl Planner<'_> {
    /// The revisions that lead to the view, oldest first. The last one has the view's inputs.
    pub fn revisions(&self) -> Result<Vec<Revision>> {
        let uncommitted = |parents| Revision {
            commit: Oid::UNCOMMITTED,
            position: UNCOMMITTED_POSITION,
            parents,
            target: self.target.clone(),
            digest: Some(self.inputs.digest()),
            start: None,
        };
        let Some(tip) = self.view.commit() else { return Ok(vec![uncommitted(Vec::new())]) };
        if !self.view.dirty().iter().any(|path| self.inputs.is_touched_by(path)) {
            return self.committed(tip, &locate(self.renderer, self.target.clone(), tip)?);
        }
        let mut revisions = self.committed(tip, &locate_in_parent(self.renderer, self.target, self.view, tip)?)?;
        revisions.push(uncommitted(vec![revisions.last().map(|newest| newest.position)]));
        Ok(revisions)
    }

    fn committed(&self, tip: Oid, at_tip: &Located) -> Result<Vec<Revision>> {
        let mut scope = widened(&self.target.dir, at_tip.watched()).to_owned();
        loop {
            let history = FileHistory::load(self.renderer.repo(), self.history_cache, tip, &scope)?;
            match self.search(&history, &scope, tip, at_tip)? {
                Search::Done(revisions) => return Ok(revisions),
                Search::NeedsScope(wider) => {
                    tracing::debug!(scope, wider, "an old revision has inputs elsewhere, so more history is loaded");
                    scope = wider;
                }
            }
        }
    }

    /// Goes through the commits, newest first. `history` is that of the directory `scope`.
    fn search(&self, history: &FileHistory, scope: &str, tip: Oid, at_tip: &Located) -> Result<Search> {
        let changes = ChangedPaths::of(history);
        let mut revisions = Vec::new();
        let mut existing_revisions = 0;
        let mut blobs = Vec::new();
        // The commits whose inputs are those of their first parents, each with that parent.
        let mut unchanged = Vec::new();
        let mut to_visit = BTreeMap::from_iter(history.position(tip).map(|position| (position, at_tip.clone())));
        while let Some((position, located)) = to_visit.pop_last() {
            let changed_inputs = changes.at(position).iter().filter(|path| located.is_touched_by(path)).collect_vec();
            if let (true, Some(&parent)) = (changed_inputs.is_empty(), history.parents(position).first()) {
                unchanged.push((position, parent));
                enqueue(&mut to_visit, parent, located);
                continue;
            }

            let commit = history.id(position);
            let inputs = located.inputs();
            let start = inputs.and_then(|inputs| (self.start_at)(commit, &located.target, inputs, existing_revisions));
            existing_revisions += usize::from(inputs.is_some());
            blobs.extend(changed_inputs.iter().filter_map(|path| history.version_at(position, path)?.blob));
            let parents = if start.is_some() { &[] } else { history.parents(position) };
            for &parent in parents {
                if to_visit.get(&parent).is_some_and(|queued| queued.inputs().is_some()) {
                    continue;
                }
                let in_parent = match inputs {
                    Some(_) => {
                        locate_in_parent(self.renderer, &located.target, &RepoView::Commit(commit), history.id(parent))?
                    }
                    None => locate(self.renderer, located.target.clone(), history.id(parent))?,
                };
                let needed_scope = widened(scope, in_parent.watched());
                if needed_scope != scope {
                    return Ok(Search::NeedsScope(needed_scope.to_owned()));
                }
                enqueue(&mut to_visit, parent, in_parent);
            }
            let (parents, digest) = (parents.iter().copied().map(Some).collect(), inputs.map(Inputs::digest));
            revisions.push(Revision { commit, position, parents, target: located.target, digest, start });
        }
        if revisions.len() > 1 {
            self.renderer.repo().prefetch(&blobs)?;
        }
        revisions.reverse();
        skip_unchanged_parents(&mut revisions, &unchanged);
        Ok(Search::Done(revisions))
    }
}

/// The positions of a revision and of all among `revisions` that lead to it.
pub fn ancestors_of(position: u32, revisions: &[Revision]) -> FxHashSet<u32> {
    let mut reached = FxHashSet::from_iter([position]);
    for revision in revisions.iter().rev() {
        if reached.contains(&revision.position) {
            reached.extend(revision.parents.iter().flatten());
        }
    }
    reached
}

/// Adds a commit to those to visit. If two of its children differ on where the target was, a place counts where it is.
fn enqueue(to_visit: &mut BTreeMap<u32, Located>, position: u32, located: Located) {
    if to_visit.get(&position).is_none_or(|queued| queued.inputs().is_none() && located.inputs().is_some()) {
        to_visit.insert(position, located);
    }
}

/// Replaces each parent that is no revision by the revision whose inputs it has. `unchanged` is sorted newest first.
fn skip_unchanged_parents(revisions: &mut [Revision], unchanged: &[(u32, u32)]) {
    let mut revision_of = FxHashMap::default();
    for &(position, parent) in unchanged.iter().rev() {
        revision_of.insert(position, revision_of.get(&parent).copied().unwrap_or(parent));
    }
    for parent in revisions.iter_mut().flat_map(|revision| revision.parents.iter_mut().flatten()) {
        *parent = revision_of.get(parent).copied().unwrap_or(*parent);
    }
}

/// The nearest directory at or above `dir` that holds all of the paths.
fn widened<'a>(dir: &'a str, paths: Vec<&RepoPath>) -> &'a str {
    let holds_all = |dir: &&str| paths.iter().all(|path| below(dir, path).is_some());
    std::iter::once(dir).chain(parents(dir)).find(holds_all).unwrap_or("")
}
