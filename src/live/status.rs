//! `git unit live status`: the state of each object, and how it has drifted from the files.

use std::time::Duration;

use anyhow::Result;
use futures::channel::mpsc::channel;
use futures::{StreamExt, future};
use itertools::Itertools;

use super::actuate::as_stored;
use super::cluster::Answer;
use super::drift::{self, Drift, Wanted};
use super::inventory::Inventory;
use super::package::Package;
use super::wait::{Sighting, follow};
use super::{ClusterTarget, LiveObject, ReadinessState, connected, each, readiness};
use crate::base::{Progress, RepoPath};
use crate::blame::{Blame, BlameQuery, LastSetters, blame};
use crate::git::Repo;
use crate::resource::{DependencyGraph, FieldPath, KubernetesObject, MUTATION, ObjectId, SchemaCatalog};
use crate::tree::{Path, Value};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum WaitUntil {
    /// Each object has been read once
    Known,
    /// Each object is ready
    Current,
    /// Each object is gone
    Deleted,
    Forever,
}

pub struct LiveStatus {
    pub inventory: String,
    pub objects: Vec<ObjectStatus>,
}

pub struct ObjectStatus {
    pub id: ObjectId,
    pub state: ReadinessState,
    pub message: String,
    /// The inventory lists it. Else it is in the files, and has not been applied.
    pub is_listed: bool,
    /// None if it has left the package, and is to be pruned.
    pub file: Option<String>,
    pub drifts: Vec<Drift>,
}

/// While it polls, `changed` hears of each new state, with the inventory's name. It stops that by giving false.
pub fn status<P: Progress>(
    dir: &str,
    target: &ClusterTarget,
    (until, limit): (WaitUntil, Option<Duration>),
    mut changed: impl FnMut(&str, &ObjectStatus) -> bool,
    progress: impl FnOnce() -> P,
) -> Result<LiveStatus> {
    let mut package = Package::read(dir)?;
    package.identity("")?;
    let (mut report, lives) = connected(target, async |cluster| {
        let placed = package.place(cluster).await;
        let inventory = Inventory::load(cluster, package.identity(cluster.namespace())?).await?;
        // The package's objects come first, so they keep their positions.
        let own = package
            .objects
            .iter()
            .zip(placed)
            .map(|(it, kind)| (&it.id, Some(package.shown(&it.resource_ref.file)), Ok(kind.ok())));
        let mut all = own.collect_vec();
        let packaged: rustc_hash::FxHashSet<_> = package.objects.iter().map(|it| &it.id).collect();
        for id in inventory.listed.iter().filter(|id| !packaged.contains(id)) {
            all.push((id, None, cluster.kind_of(id).await));
        }
        let read = async |at: usize| match all[at].2.clone()? {
            Some(kind) => cluster.get(&kind.url(all[at].0)).await,
            None => Ok(None),
        };
        let mut lives = each(0..all.len(), read).await;
        let object_status = |at: usize, live: &Answer<Option<LiveObject>>| {
            let (id, file, _) = &all[at];
            let (state, message) = match live {
                Ok(live) => readiness::assess(id, live.as_ref()),
                Err(failure) => (ReadinessState::Unknown, failure.to_string()),
            };
            let is_listed = inventory.listed.contains(id);
            ObjectStatus { id: (*id).clone(), state, message, is_listed, file: file.clone(), drifts: Vec::new() }
        };
        let mut objects = lives.iter().enumerate().map(|(at, live)| object_status(at, live)).collect_vec();
        let name = &inventory.identity.name;
        if until != WaitUntil::Known {
            let goal = if until == WaitUntil::Current { ReadinessState::Current } else { ReadinessState::NotFound };
            let is_over = |objects: &[ObjectStatus]| {
                until != WaitUntil::Forever && objects.iter().all(|it| it.state == goal || !it.is_listed)
            };
            let (sender, mut sightings) = channel::<Sighting>(0);
            let polling = async {
                let mut goes_on = objects.iter().all(|it| changed(name, it));
                while goes_on
                    && !is_over(&objects)
                    && let Some((at, live)) = sightings.next().await
                {
                    let old = std::mem::replace(&mut objects[at], object_status(at, &live));
                    goes_on = (old.state, &old.message) == (objects[at].state, &objects[at].message)
                        || changed(name, &objects[at]);
                    lives[at] = live;
                }
            };
            let known =
                all.iter().enumerate().filter_map(|(at, (id, _, kind))| Some((at, *id, kind.as_ref().ok()?.as_ref()?)));
            let (polling, following) =
                (std::pin::pin!(polling), std::pin::pin!(follow(cluster, known.collect(), sender)));
            let _ = tokio::time::timeout(limit.unwrap_or(Duration::MAX), future::select(polling, following)).await;
        }
        Ok((
            LiveStatus { inventory: name.clone(), objects },
            lives.into_iter().map(|live| live.ok().flatten()).collect_vec(),
        ))
    })?;
    find_drift(&package.objects, &lives, &mut report.objects);
    if report.objects.iter().any(|it| !it.drifts.is_empty())
        && let Some((root, found)) = history(dir, &progress())
    {
        let setters = LastSetters::new(&found, &root);
        for (object, object_status) in package.objects.iter().zip(&mut report.objects) {
            for drift in object_status.drifts.iter_mut().filter(|it| it.here.is_some()) {
                let as_text = Path::of_keys(&["stringData", drift.field_path.field()]).0;
                let as_text =
                    as_text.iter().fold(FieldPath::root(Default::default()), |field_path, step| field_path.step(step));
                let mut trails = [&drift.field_path, &as_text].into_iter();
                drift.commit = trails.find_map(|field_path| setters.last(Some(&object.resource_ref), field_path));
            }
        }
    }
    Ok(report)
}

fn find_drift(objects: &[KubernetesObject], lives: &[Option<LiveObject>], standings: &mut [ObjectStatus]) {
    let (graph, mut catalog) = (DependencyGraph::of(objects), SchemaCatalog::default());
    objects.iter().for_each(|object| catalog.learn(&object.value));
    let mut is_sensitive = objects.iter().map(|it| it.id.is("", "Secret")).collect_vec();
    for &at in graph.waves.iter().flatten() {
        let mut wanted =
            Wanted { value: objects[at].value.clone(), unknown: Vec::new(), secret: Vec::new(), is_sensitive: false };
        for (source, substitution) in &graph.sources[at] {
            let Ok(place) = substitution.target_in(&wanted.value) else { continue };
            let value = lives[*source].as_ref().and_then(|live| substitution.read(&Value::from_json(live)).ok()?);
            match value.and_then(|value| substitution.write(&wanted.value, &value).ok()) {
                Some(filled) => wanted.value = filled,
                None => wanted.unknown.push(place.clone()),
            }
            wanted.secret.extend(is_sensitive[*source].then_some(place));
        }
        // It may have been applied with other substitutions than it has now.
        let applied = lives[at].as_ref().and_then(|live| live["metadata"]["annotations"][MUTATION].as_str());
        let is_outdated =
            applied.is_some() && applied != objects[at].value.text_at(&["metadata", "annotations", MUTATION]);
        wanted.is_sensitive = is_outdated || !wanted.secret.is_empty();
        is_sensitive[at] |= wanted.is_sensitive;
        wanted.value = as_stored(&objects[at].id, &wanted.value);
        if let Some(live) = lives[at].as_ref().filter(|_| standings[at].is_listed) {
            standings[at].drifts = drift::between(&objects[at], &wanted, live, &catalog);
        }
    }
}

/// The directory from its repository's root, and its blame. None outside a repository.
fn history(dir: &str, progress: &dyn Progress) -> Option<(RepoPath, Blame)> {
    let repo = Repo::discover().ok()?;
    let root = repo.path_of(dir).ok()?;
    let found = blame(&repo, &BlameQuery::of(repo.current_view().ok()?, &root), progress).ok()?;
    Some((root, found))
}
