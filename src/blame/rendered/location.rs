//! Finds a target in an earlier commit, where its directory and its values files may have had other names.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use crate::base::{Oid, RepoPath, below, join};
use crate::git::RepoView;
use crate::render::{Inputs, RenderTarget, Renderer, Tool};

/// A target as one commit has it.
#[derive(Clone)]
pub struct Located {
    pub target: RenderTarget,
    presence: Presence,
}

#[derive(Clone)]
enum Presence {
    Present(Arc<Inputs>),
    /// There is nothing to render, because this directory holds no target, or this values file does not exist.
    Lacks(RepoPath),
}

impl Located {
    /// None if there is nothing to render.
    pub fn inputs(&self) -> Option<&Inputs> {
        match &self.presence {
            Presence::Present(inputs) => Some(inputs),
            Presence::Lacks(_) => None,
        }
    }

    /// The files and directories in which a change may alter the rendering, or bring the target into being.
    pub fn watched(&self) -> Vec<&RepoPath> {
        match &self.presence {
            Presence::Present(inputs) => inputs.looked_for().iter().collect(),
            Presence::Lacks(missing) => vec![missing],
        }
    }

    /// Whether a path is at or under one of [`Located::watched`].
    pub fn is_touched_by(&self, path: &str) -> bool {
        match &self.presence {
            Presence::Present(inputs) => inputs.is_touched_by(path),
            Presence::Lacks(missing) => below(missing, path).is_some(),
        }
    }
}

/// Looks for the target in a commit, under the names that it has.
pub fn locate(renderer: &Renderer, target: RenderTarget, commit: Oid) -> Result<Located> {
    let inputs = renderer.inputs(&target, &RepoView::Commit(commit))?;
    if let Tool::Helm { values } = &target.tool {
        for file in values.iter().filter(|file| !inputs.ignored().contains(*file)) {
            if renderer.repo().entry(commit, file)?.is_none() {
                return Ok(Located { presence: Presence::Lacks(file.clone()), target });
            }
        }
    }
    let presence =
        if inputs.lacks_target() { Presence::Lacks(target.dir.clone()) } else { Presence::Present(Arc::new(inputs)) };
    Ok(Located { target, presence })
}

/// Looks in a parent commit for a target that `child` has, and follows the renames between the two.
pub fn locate_in_parent(renderer: &Renderer, target: &RenderTarget, child: &RepoView, parent: Oid) -> Result<Located> {
    let repo = renderer.repo();
    let under_same_names = locate(renderer, target.clone(), parent)?;
    if under_same_names.inputs().is_some() {
        return Ok(under_same_names);
    }
    let renames = match child {
        RepoView::Commit(commit) => repo.renames(parent, *commit)?,
        _ => repo.uncommitted_renames(parent)?,
    };

    let mut earlier = target.clone();
    if let Tool::Helm { values: paths } | Tool::Command { inputs: paths, .. } = &mut earlier.tool {
        for path in paths {
            for candidate in std::iter::once(path.clone()).chain(earlier_paths(path, &renames)) {
                if repo.entry(parent, &candidate)?.is_some() {
                    *path = candidate;
                    break;
                }
            }
        }
    }
    for dir in std::iter::once(target.dir.clone()).chain(earlier_paths(&target.dir, &renames)) {
        let candidate = RenderTarget { dir, tool: earlier.tool.clone() };
        // A target that is still there has not moved, though some of its files have.
        if candidate.dir != target.dir && has_target(renderer, &candidate, child)? {
            continue;
        }
        let located = locate(renderer, candidate, parent)?;
        if located.inputs().is_some() {
            tracing::debug!(from = ?located.target, to = ?target, %parent, "following a moved target");
            return Ok(located);
        }
    }
    Ok(under_same_names)
}

/// Whether a view has the target. In the work tree, a directory that is deleted but still committed does not count.
fn has_target(renderer: &Renderer, target: &RenderTarget, view: &RepoView) -> Result<bool> {
    let is_deleted =
        matches!(view, RepoView::WorkTree { .. }) && !renderer.repo().work_tree()?.join(&target.dir).is_dir();
    Ok(!is_deleted && !renderer.inputs(target, view)?.lacks_target())
}

/// Where a file or a directory may have been before these renames of files, the likeliest first.
///
/// A rename of `a/x/f` to `b/x/f` suggests that `b/x/f` was `a/x/f`, that `b/x` was `a/x`, and that `b` was `a`. So a
/// directory is followed with its neighbours, even if its own files changed too much for Git to pair them.
fn earlier_paths(path: &str, renames: &[(String, String)]) -> Vec<RepoPath> {
    fn split(path: &str) -> (&str, &str) {
        path.rsplit_once('/').unwrap_or(("", path))
    }
    let suggestion = |(old, new): &(String, String)| {
        let (mut old, mut new) = (&**old, &**new);
        loop {
            if let Some(rest) = below(new, path) {
                return Some(RepoPath::new(join(old, rest)));
            }
            let ((old_dir, old_name), (new_dir, new_name)) = (split(old), split(new));
            if old_name != new_name {
                return None;
            }
            (old, new) = (old_dir, new_dir);
        }
    };
    let votes = renames.iter().filter_map(suggestion).counts();
    let ranked = votes.into_iter().sorted_by_key(|(earlier, votes)| (Reverse(*votes), earlier.clone()));
    ranked.map(|(earlier, _)| earlier).collect()
}
