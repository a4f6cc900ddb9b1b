//! Chooses the targets that a change touches, and pairs those of the old side with those of the new.

use std::collections::BTreeSet;

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::comparison::RenderedSide;
use crate::base::{RepoPath, problem, shown};
use crate::git::RepoView;
use crate::render::{FoundTarget, RenderTarget, Renderer, find_targets, refuse_unused_values};

/// The old and the new version of something. At least one of them is there.
pub type Versions<T> = [Option<T>; 2];

pub struct TouchedTargets {
    pub targets: Vec<Versions<FoundTarget>>,
    /// The names of the touched bases, which are not among the `targets`.
    pub bases: Vec<String>,
}

/// The targets that read any of the `changed` files on either side. With `paths`, only the targets there count. A path
/// that has none, such as a Component, stands for the targets that use it.
pub fn touched_targets(
    renderer: &Renderer,

    views: [&RepoView; 2],
    paths: &[RepoPath],
    changed: &BTreeSet<String>,
) -> Result<TouchedTargets> {
    let mut by_target = IndexMap::<RenderTarget, Versions<FoundTarget>>::new();
    for (side, view) in views.into_iter().enumerate() {
        for found in find_targets(renderer, view, paths)? {
            let versions = by_target.entry(found.target.clone()).or_default();
            versions[side] = Some(found);
        }
    }
    by_target.sort_by_cached_key(|target, _| target.label());
    let (bases, mut targets): (Vec<_>, Vec<_>) =
        by_target.into_values().partition(|versions| versions.iter().flatten().all(|found| found.is_base));

    if !paths.is_empty() {
        let mut chosen = FxHashSet::default();
        for path in paths {
            chosen.extend(targets_for(renderer, path, &targets)?);
        }
        targets.retain(|versions| versions.iter().flatten().any(|found| chosen.contains(&found.target)));
    }
    refuse_unused_values(renderer, targets.iter().flatten().flatten())?;
    let is_touched =
        |versions: &Versions<FoundTarget>| versions.iter().flatten().any(|found| found.is_touched(changed));
    targets.retain(|versions| is_touched(versions) || versions.iter().any(Option::is_none));

    let is_used = |base: &&FoundTarget| targets.iter().flatten().flatten().any(|user| user.reads_at(&base.file));
    let touched_bases = bases.iter().filter(|versions| is_touched(versions)).flatten().flatten();
    let bases = touched_bases.filter(is_used).map(|base| base.target.label()).dedup().collect();
    Ok(TouchedTargets { targets, bases })
}

fn targets_for(renderer: &Renderer, path: &str, targets: &[Versions<FoundTarget>]) -> Result<Vec<RenderTarget>> {
    let all = || targets.iter().flatten().flatten();
    let mut chosen = all().filter(|found| found.is_at(path)).collect_vec();
    if chosen.is_empty() {
        chosen = all().filter(|found| found.reads_at(path)).collect();
    }
    if chosen.is_empty() && renderer.options().command.is_some() {
        return Err(problem(
            format!("neither side has `{}`", shown(path)),
            "name the directory in which the command runs",
        ));
    }
    if chosen.is_empty() {
        let cause = format!("no overlay or chart is in `{}`, and none reads it", shown(path));
        return Err(problem(cause, "name a directory with a kustomization or a Chart.yaml, or use --render-with"));
    }
    Ok(chosen.into_iter().map(|found| found.target.clone()).collect())
}

/// Joins each added target with the deleted one that it replaces: more than half of the objects of both have the same
/// kind, namespace and name. A target with several such partners stays as it is.
pub fn pair_moved(mut targets: Vec<Versions<RenderedSide>>) -> Vec<Versions<RenderedSide>> {
    let only_on = |side: usize| {
        let alone = targets.iter().enumerate().filter(|(_, versions)| versions[1 - side].is_none());
        alone.filter_map(|(position, versions)| Some((position, objects_of(versions[side].as_ref()?)?))).collect_vec()
    };
    let (deleted, added) = (only_on(0), only_on(1));
    let mut moves = Vec::new();
    for ((from, old), (to, new)) in deleted.iter().cartesian_product(&added) {
        if 2 * old.intersection(new).count() > old.len().max(new.len()) {
            moves.push((*from, *to));
        }
    }
    // The targets of one chart have the same objects, so those go by the names of their values files.
    let values_names = |position: usize| {
        let values = targets[position].iter().flatten().flat_map(|side| side.target.values());
        values.filter_map(|file| file.rsplit('/').next()).collect_vec()
    };
    let partners = moves.iter().flat_map(|&(from, to)| [from, to]).counts();
    moves.retain(|&(from, to)| partners[&from] + partners[&to] == 2 || values_names(from) == values_names(to));
    let partners = moves.iter().flat_map(|&(from, to)| [from, to]).counts();
    moves.retain(|(from, to)| partners[from] + partners[to] == 2);

    for (from, to) in moves {
        targets[to][0] = targets[from][0].take();
    }
    targets.retain(|versions| versions.iter().any(Option::is_some));
    targets
}

/// The group, kind, namespace and name of each object, if the side builds.
fn objects_of(side: &RenderedSide) -> Option<FxHashSet<[&str; 4]>> {
    let resources = side.output.as_ref().ok()?.0.resources();
    Some(resources.filter_map(|(_, resource)| resource.resource_ref.identity()).collect())
}
