//! `git unit live status`: the state of each object, and how it has drifted from the files.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use futures::channel::mpsc::channel;
use futures::{StreamExt, future};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::cluster::{Cluster, LiveObject, with_cluster};
use super::concurrent::map_concurrently;
use super::discovery::ApiKind;
use super::drift::{Drift, find_drifts};
use super::failure::Answer;
use super::inventory::Inventory;
use super::package::Package;
use super::readiness::{self, Readiness, ReadinessState};
use super::target::ClusterTarget;
use super::wait::{Observation, Watched, watch_all};
use crate::base::{Progress, RepoPath};
use crate::blame::{Blame, BlameQuery, LastSetters, blame};
use crate::git::Repo;
use crate::resource::{FieldPath, KubernetesObject, ObjectId, Schema};
use crate::tree::Path;

/// For how long a status goes on watching.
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

/// The status of a package in a cluster.
pub struct LiveStatus {
    /// The inventory's name.
    pub inventory: String,
    /// The package's objects in their order, and then those that only the inventory lists.
    pub objects: Vec<ObjectStatus>,
}

/// The status of one object.
pub struct ObjectStatus {
    pub id: ObjectId,
    pub state: ReadinessState,
    /// The reason for the state.
    pub message: String,
    /// Whether the inventory lists it. If not, it is in the files and has not been applied.
    pub is_listed: bool,
    /// None if it has left the package, and is to be pruned.
    pub file: Option<String>,
    pub drifts: Vec<Drift>,
}

/// An object of the package or of the inventory.
struct ObjectToRead<'a> {
    id: &'a ObjectId,
    file: Option<String>,
    is_listed: bool,
    /// It is `Ok(None)` if the server does not have the kind.
    kind: Answer<Option<ApiKind>>,
}

/// The status so far, and each object as it was last seen. The lists are parallel.
struct Observed {
    status: LiveStatus,
    live_objects: Vec<Option<LiveObject>>,
}

/// Reports on the objects of `dir`, and watches them `until` a condition holds or the `limit` has passed.
///
/// While it watches, it calls `on_change` with the inventory's name and each new state. That returns false to stop it.
pub fn status<P: Progress>(
    dir: &str,
    target: &ClusterTarget,
    (until, limit): (WaitUntil, Option<Duration>),
    on_change: impl FnMut(&str, &ObjectStatus) -> bool,
    progress: impl FnOnce() -> P,
) -> Result<LiveStatus> {
    let mut package = Package::read(dir)?;
    package.require_inventory()?;
    let Observed { mut status, live_objects } = with_cluster(target, async |cluster| {
        let kinds = package.resolve_kinds(cluster).await.into_iter().map(Result::ok).collect();
        let inventory = Inventory::load(cluster, package.inventory_identity(cluster.default_namespace())?).await?;
        let objects = objects_to_read(cluster, &package, kinds, &inventory).await;
        let mut observed = Observed::read(cluster, &objects, &inventory.identity.name).await;
        if until != WaitUntil::Known {
            let watching = observed.watch(cluster, &objects, until, on_change);
            // Running out of time is no error. The status is then what was last seen.
            let _ = tokio::time::timeout(limit.unwrap_or(Duration::MAX), watching).await;
        }
        Ok(observed)
    })?;

    let all_drifts = find_drifts(&package.objects, &live_objects);
    for (object, drifts) in status.objects.iter_mut().zip(all_drifts).filter(|(object, _)| object.is_listed) {
        object.drifts = drifts;
    }
    if status.objects.iter().any(|object| !object.drifts.is_empty())
        && let Some((dir_from_root, blame)) = blame_directory(dir, &progress())
    {
        add_commits(&mut status.objects, &package.objects, &LastSetters::new(&blame, &dir_from_root));
    }
    Ok(status)
}

/// The package's objects, whose `kinds` are given, and then those that only the inventory lists.
async fn objects_to_read<'a>(
    cluster: &Cluster,
    package: &'a Package,
    kinds: Vec<Option<ApiKind>>,
    inventory: &'a Inventory<'_>,
) -> Vec<ObjectToRead<'a>> {
    let mut objects = Vec::new();
    for (object, kind) in package.objects.iter().zip(kinds) {
        let file = Some(package.typed_path(&object.resource_ref.file));
        objects.push(ObjectToRead {
            id: &object.id,
            file,
            is_listed: inventory.listed.contains(&object.id),
            kind: Ok(kind),
        });
    }
    let in_package: FxHashSet<_> = package.objects.iter().map(|object| &object.id).collect();
    for id in inventory.listed.iter().filter(|id| !in_package.contains(id)) {
        objects.push(ObjectToRead { id, file: None, is_listed: true, kind: cluster.kind_in_any_version(id).await });
    }
    objects
}

impl ObjectToRead<'_> {
    fn status(&self, answer: &Answer<Option<LiveObject>>) -> ObjectStatus {
        let Readiness { state, reason } = match answer {
            Ok(live) => readiness::assess(self.id, live.as_ref()),
            Err(failure) => Readiness::new(ReadinessState::Unknown, failure.to_string()),
        };
        let (id, file) = (self.id.clone(), self.file.clone());
        ObjectStatus { id, state, message: reason, is_listed: self.is_listed, file, drifts: Vec::new() }
    }
}

impl Observed {
    /// Reads each object once.
    async fn read(cluster: &Cluster, objects: &[ObjectToRead<'_>], inventory_name: &str) -> Observed {
        let read = async |object: &ObjectToRead| match object.kind.clone()? {
            Some(kind) => cluster.get(&kind.url(object.id)).await,
            None => Ok(None),
        };
        let answers = map_concurrently(objects, read).await;
        let statuses = objects.iter().zip(&answers).map(|(object, answer)| object.status(answer)).collect();
        Observed {
            status: LiveStatus { inventory: inventory_name.to_owned(), objects: statuses },
            live_objects: answers.into_iter().map(|answer| answer.ok().flatten()).collect(),
        }
    }

    /// Reports each object's state, and then each change of a state, until the wait is over or `on_change` stops it.
    async fn watch(
        &mut self,
        cluster: &Cluster,
        objects: &[ObjectToRead<'_>],
        until: WaitUntil,
        mut on_change: impl FnMut(&str, &ObjectStatus) -> bool,
    ) {
        let (sender, mut observations) = channel::<Observation>(0);
        let LiveStatus { inventory, objects: statuses } = &mut self.status;
        let reporting = async {
            let mut goes_on = statuses.iter().all(|status| on_change(inventory, status));
            while goes_on
                && !until.is_reached(statuses)
                && let Some(Observation { position, answer }) = observations.next().await
            {
                let old = std::mem::replace(&mut statuses[position], objects[position].status(&answer));
                let new = &statuses[position];
                if old.state != new.state || old.message != new.message {
                    goes_on = on_change(inventory, new);
                }
                self.live_objects[position] = answer.ok().flatten();
            }
        };
        let watched = objects.iter().enumerate().filter_map(|(position, object)| match &object.kind {
            Ok(Some(kind)) => Some(Watched { position, id: object.id, kind }),
            _ => None,
        });
        future::select(pin!(reporting), pin!(watch_all(cluster, watched.collect_vec(), sender))).await;
    }
}

impl WaitUntil {
    /// Whether the wait is over. Only listed objects count.
    fn is_reached(self, objects: &[ObjectStatus]) -> bool {
        let goal = match self {
            WaitUntil::Known => return true,
            WaitUntil::Forever => return false,
            WaitUntil::Current => ReadinessState::Current,
            WaitUntil::Deleted => ReadinessState::NotFound,
        };
        objects.iter().all(|object| object.state == goal || !object.is_listed)
    }
}

/// Gives each drift the commit that last set its field in the files.
fn add_commits(statuses: &mut [ObjectStatus], objects: &[KubernetesObject], setters: &LastSetters) {
    for (object, status) in objects.iter().zip(statuses) {
        for drift in status.drifts.iter_mut().filter(|drift| drift.here.is_some()) {
            // What the cluster has in a Secret's `data` may be in `stringData` in the files.
            let steps = Path::of_keys(&["stringData", drift.field_path.field()]).0;
            let in_string_data = steps.iter().fold(FieldPath::root(Schema::default()), |path, step| path.step(step));
            let last_setter = |path: &FieldPath| setters.last(Some(&object.resource_ref), path);
            drift.commit = last_setter(&drift.field_path).or_else(|| last_setter(&in_string_data));
        }
    }
}

/// The directory's path from its repository's root, and its blame. None outside a repository.
fn blame_directory(dir: &str, progress: &dyn Progress) -> Option<(RepoPath, Blame)> {
    let repo = Repo::discover().ok()?;
    let dir = repo.path_of(dir).ok()?;
    let blame = blame(&repo, &BlameQuery::of(repo.current_view().ok()?, &dir), progress).ok()?;
    Some((dir, blame))
}
