//! Removes listed objects for a prune or a destroy. They go in the reverse of the order that their annotations in the
//! cluster give.
//!
//! A Namespace or a CRD is a *container* here, because deleting it deletes other objects too.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cluster::Cluster;
use super::concurrent::map_concurrently;
use super::discovery::ApiKind;
use super::events::{Action, Event, Observer, Phase};
use super::failure::Answer;
use super::inventory::Inventory;
use super::options::{InventoryPolicy, LiveOptions};
use super::package::Package;
use super::readiness;
use super::remove_object::{ObjectRemover, Removed, reason_to_release};
use super::wait::{Awaited, WaitResult, wait};
use crate::resource::{DependencyGraph, KubernetesObject, ObjectId, ResourceRef};
use crate::tree::Value;

/// One prune or destroy.
pub struct Removal<'a> {
    pub cluster: &'a Cluster,
    pub package: &'a Package,
    pub options: &'a LiveOptions,
    pub observer: &'a dyn Observer,
    pub phase: Phase,
    /// The UIDs of the objects that were just applied. One of them may be listed under an older API group too.
    pub applied_uids: FxHashSet<String>,
    /// The package's objects that were not applied or are not ready. They may still need their earlier dependencies.
    pub unready: FxHashSet<&'a ObjectId>,
}

/// The objects to remove, and those that may still need them, as the cluster has them. The lists are parallel.
#[derive(Default)]
struct Candidates {
    objects: Vec<KubernetesObject>,
    kinds: Vec<ApiKind>,
    states: Vec<RemovalState>,
}

#[derive(Clone, Copy, PartialEq)]
enum RemovalState {
    /// Its wave is still to come.
    Undecided,
    /// It was deleted or released.
    Removed,
    Remains,
}

/// An object in a wave.
struct PlannedRemoval {
    /// Its position among the candidates.
    position: usize,
    /// What is to be done instead of deleting it.
    instead: Option<Action>,
}

impl Candidates {
    fn add(&mut self, id: &ObjectId, kind: ApiKind, value: Value, state: RemovalState) {
        self.objects.push(KubernetesObject { id: id.clone(), resource_ref: ResourceRef::of_file(""), line: 0, value });
        self.kinds.push(kind);
        self.states.push(state);
    }

    fn is_undecided(&self, position: usize) -> bool {
        self.states[position] == RemovalState::Undecided
    }

    /// The first of the objects at these positions that remains in the cluster.
    fn first_remaining(&self, positions: impl IntoIterator<Item = usize>) -> Option<&ObjectId> {
        let position = positions.into_iter().find(|&position| self.states[position] == RemovalState::Remains)?;
        Some(&self.objects[position].id)
    }
}

/// Whether deleting `container` would delete the other object with it.
fn contains(container: &KubernetesObject, other: &ObjectId) -> bool {
    let is_its_namespace = container.id.is_namespace() && other.namespace == container.id.name;
    is_its_namespace || container.definition().is_some_and(|defined| other.is(defined.group, defined.kind))
}

impl Removal<'_> {
    /// Removes the objects, and returns whether all of them are gone or released.
    pub async fn run(&self, inventory: &mut Inventory<'_>) -> Result<bool> {
        let to_remove = self.ids_to_remove(inventory).await;
        if to_remove.is_empty() {
            if self.phase == Phase::Destroy && !inventory.exists() {
                self.observer.tell(Event::NoInventory(&inventory.identity.namespace, &inventory.identity.name));
            }
            return Ok(true);
        }
        let mut candidates = self.read_candidates(&to_remove, inventory).await?;
        let graph = DependencyGraph::of(&candidates.objects);
        let dependents = graph.dependents();

        // These go first. Once a released object is unlisted, no later run would know to spare its container.
        let releases = self.containers_to_release(&candidates, &dependents);
        self.remove_wave(&mut candidates, &releases, inventory).await?;

        // The inventory is deleted with its Namespace, so that comes last.
        let namespace_id = inventory.identity.namespace_id();
        let inventory_namespace = candidates.objects.iter().position(|object| object.id == namespace_id);
        for wave in graph.waves.iter().rev() {
            let mut plan = Vec::new();
            for &position in wave {
                if candidates.is_undecided(position) && Some(position) != inventory_namespace {
                    plan.push(self.plan(&candidates, position, &dependents[position], inventory).await?);
                }
            }
            self.remove_wave(&mut candidates, &plan, inventory).await?;
        }
        let mut last_wave = Vec::new();
        if let Some(position) = inventory_namespace.filter(|&position| candidates.is_undecided(position)) {
            last_wave.push(match candidates.first_remaining(0..candidates.objects.len()) {
                Some(listed) if self.phase == Phase::Destroy => {
                    let skip = Action::Skipped(format!("its inventory still lists {listed}"));
                    PlannedRemoval { position, instead: Some(skip) }
                }
                _ => self.plan(&candidates, position, &dependents[position], inventory).await?,
            });
        }
        self.remove_wave(&mut candidates, &last_wave, inventory).await?;

        let were_to_go = candidates.objects.iter().positions(|object| to_remove.contains(&object.id));
        Ok(candidates.first_remaining(were_to_go).is_none())
    }

    /// The package's objects that are to stay in the cluster.
    fn staying(&self) -> impl Iterator<Item = &ObjectId> {
        let objects = if self.phase == Phase::Prune { &self.package.objects[..] } else { &[] };
        objects.iter().map(|object| &object.id)
    }

    async fn ids_to_remove(&self, inventory: &Inventory<'_>) -> BTreeSet<ObjectId> {
        let staying: FxHashSet<_> = self.staying().collect();
        let mut ids: BTreeSet<_> = inventory.listed.iter().filter(|id| !staying.contains(id)).cloned().collect();
        // The inventory's Namespace is created before the inventory, so an interrupted run may not have listed it.
        let namespace = inventory.identity.namespace_id();
        if self.phase == Phase::Destroy
            && !ids.contains(&namespace)
            && let Ok(Some(live)) = self.cluster.get(&ApiKind::cluster_wide("v1", "namespaces").url(&namespace)).await
            && inventory.identity.reason_to_skip(&live, InventoryPolicy::Strict).is_none()
        {
            ids.insert(namespace);
        }
        ids
    }

    /// Reads the objects to remove and the unready ones from the cluster, and unlists those that are gone already.
    async fn read_candidates(
        &self,
        to_remove: &BTreeSet<ObjectId>,
        inventory: &mut Inventory<'_>,
    ) -> Result<Candidates> {
        let mut ids_and_kinds = Vec::new();
        for id in to_remove.iter().chain(self.unready.iter().copied()) {
            ids_and_kinds.push((id, self.cluster.kind_in_any_version(id).await));
        }
        let read = async |(id, kind): &(&ObjectId, Answer<Option<ApiKind>>)| -> Answer<_> {
            let Some(kind) = kind.clone()? else { return Ok(None) };
            Ok(self.cluster.get(&kind.url(id)).await?.map(|live| (kind, Value::from_json(&live))))
        };
        let answers = map_concurrently(&ids_and_kinds, read).await;

        let (mut candidates, mut gone, mut unreadable) = (Candidates::default(), Vec::new(), Vec::new());
        for ((id, _), answer) in ids_and_kinds.iter().zip(answers) {
            match answer {
                Ok(Some((kind, live))) if !to_remove.contains(id) => {
                    candidates.add(id, kind, live, RemovalState::Remains)
                }
                Ok(Some((kind, live))) if !self.was_just_applied(&live) => {
                    candidates.add(id, kind, live, RemovalState::Undecided)
                }
                Ok(_) => gone.extend(to_remove.get(id)),
                Err(failure) => {
                    // The files tell what the object needs, if they have it.
                    let in_package = self.package.objects.iter().find(|object| object.id == **id);
                    let value = in_package.map_or_else(|| Value::map(Vec::new(), None), |object| object.value.clone());
                    candidates.add(id, ApiKind::default(), value, RemovalState::Remains);
                    unreadable.extend(to_remove.get(id).map(|id| (id, Action::Failed(failure.to_string()))));
                }
            }
        }
        if !unreadable.is_empty() {
            self.observer.tell(Event::Wave(self.phase, &unreadable));
        }
        self.unlist(inventory, &gone).await?;
        Ok(candidates)
    }

    fn was_just_applied(&self, live: &Value) -> bool {
        live.text_at(&["metadata", "uid"]).is_some_and(|uid| self.applied_uids.contains(uid))
    }

    async fn unlist(&self, inventory: &mut Inventory<'_>, ids: &[&ObjectId]) -> Result<()> {
        if self.options.dry_run || ids.is_empty() { Ok(()) } else { inventory.amend(&[], ids).await }
    }

    /// Plans to release each container that has an object in it that will be released.
    fn containers_to_release(&self, candidates: &Candidates, dependents: &[Vec<usize>]) -> Vec<PlannedRemoval> {
        let mut releases = Vec::new();
        for (position, container) in candidates.objects.iter().enumerate() {
            if !candidates.is_undecided(position) {
                continue;
            }
            let dependents = dependents[position].iter().map(|&dependent| &candidates.objects[dependent]);
            let mut contents = dependents.filter(|object| contains(container, &object.id));
            if let Some(kept) =
                contents.find(|object| reason_to_release(self.package, &object.id, &object.value).is_some())
            {
                let release = Action::Released(format!("{} stays in it", kept.id));
                releases.push(PlannedRemoval { position, instead: Some(release) });
            }
        }
        releases
    }

    /// Plans to delete an object, or to skip it if other objects depend on it or are in it.
    async fn plan(
        &self,
        candidates: &Candidates,
        position: usize,
        dependents: &[usize],
        inventory: &Inventory<'_>,
    ) -> Result<PlannedRemoval> {
        let reason_to_skip = match candidates.first_remaining(dependents.iter().copied()) {
            Some(dependent) => Some(format!("{dependent} still needs it")),
            None => self.reason_to_spare_container(&candidates.objects[position], inventory).await?,
        };
        Ok(PlannedRemoval { position, instead: reason_to_skip.map(Action::Skipped) })
    }

    /// If the object is a container whose contents must not be deleted with it, the reason for that.
    async fn reason_to_spare_container(
        &self,
        object: &KubernetesObject,
        ours: &Inventory<'_>,
    ) -> Result<Option<String>> {
        if !object.id.is_namespace() && !object.id.is_crd() {
            return Ok(None);
        }
        if let Some(user) = self.staying().find(|id| contains(object, id)) {
            return Ok(Some(format!("the package still uses it, for {user}")));
        }
        if self.phase == Phase::Prune && object.id == ours.identity.namespace_id() {
            return Ok(Some("the inventory is kept in it".to_owned()));
        }
        for other in ours.other_inventories(&object.id.name).await? {
            if let Some(theirs) = other.listed.iter().chain([&other.id]).find(|id| contains(object, id)) {
                return Ok(Some(format!("{theirs} would go with it, and belongs to {}", other.id)));
            }
        }
        Ok(None)
    }

    /// Removes the objects of one wave, waits until they have vanished, and unlists them.
    async fn remove_wave(
        &self,
        candidates: &mut Candidates,
        wave: &[PlannedRemoval],
        inventory: &mut Inventory<'_>,
    ) -> Result<()> {
        let Removal { cluster, package, options, .. } = *self;
        let remover = ObjectRemover { cluster, package, options, identity: &inventory.identity };
        let remove = async |planned: &PlannedRemoval| {
            let id = &candidates.objects[planned.position].id;
            let removed =
                remover.remove(id, &candidates.kinds[planned.position].url(id), planned.instead.clone()).await;
            removed.unwrap_or_else(|failure| Action::Failed(failure.to_string()).into())
        };
        let results = map_concurrently(wave, remove).await;

        let positions = wave.iter().map(|planned| planned.position).collect_vec();
        let mut actions = Vec::new();
        let mut terminating = Vec::new();
        for (&position, Removed { action, terminating_uid }) in positions.iter().zip(results) {
            candidates.states[position] = match action {
                Action::Deleted | Action::Released(_) => RemovalState::Removed,
                _ => RemovalState::Remains,
            };
            actions.push((&candidates.objects[position].id, action));
            terminating.extend(terminating_uid.map(|uid| (position, uid)));
        }
        if !actions.is_empty() {
            self.observer.tell(Event::Wave(self.phase, &actions));
        }
        for position in self.wait_until_gone(candidates, &terminating).await {
            candidates.states[position] = RemovalState::Remains;
        }

        let id_at = |position: usize| &candidates.objects[position].id;
        if positions.iter().any(|&position| *id_at(position) == inventory.identity.namespace_id()) {
            inventory.reload().await?;
        }
        let removed = positions.into_iter().filter(|&position| candidates.states[position] == RemovalState::Removed);
        self.unlist(inventory, &removed.map(id_at).collect_vec()).await
    }

    /// Waits for deleted objects, each given by its position and its UID. Returns the positions of those that stay.
    async fn wait_until_gone(&self, candidates: &Candidates, terminating: &[(usize, serde_json::Value)]) -> Vec<usize> {
        let mut uids = FxHashMap::default();
        let mut awaited = Vec::new();
        for (position, uid) in terminating {
            let id = &candidates.objects[*position].id;
            uids.insert(id, uid);
            awaited.push(Awaited::new(id, &candidates.kinds[*position], None));
        }
        // An object with the same name and another UID was created after ours vanished.
        let judge = |object: &Awaited| match &object.live {
            Some(live) if live["metadata"]["uid"] == *uids[object.id] => {
                WaitResult::Pending(readiness::assess(object.id, Some(live)).reason)
            }
            _ => WaitResult::Done,
        };
        let are_gone = wait(self.cluster, &mut awaited, judge, self.options.delete_timeout, self.observer).await;
        terminating.iter().zip(are_gone).filter(|(_, is_gone)| !is_gone).map(|((position, _), _)| *position).collect()
    }
}
