//! Prune and destroy: listed objects go in the reverse of the order that their live annotations give.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::cluster::{ATTEMPTS, Answer, Cluster};
use super::inventory::{Inventory, InventoryIdentity, OWNER};
use super::kinds::ApiKind;
use super::package::Package;
use super::wait::{Awaited, WaitResult, wait};
use super::{
    Action, ClusterTarget, Ending, Event, InventoryPolicy, LiveObject, LiveOptions, Observer, Phase, connected, each,
    readiness,
};
use crate::resource::{DependencyGraph, KubernetesObject, ObjectId, ResourceRef};
use crate::tree::Value;

/// Annotations that ask for an object to stay.
const STAYS: [(&str, &str); 2] =
    [("cli-utils.sigs.k8s.io/on-remove", "keep"), ("client.lifecycle.config.k8s.io/deletion", "detach")];

/// An error means that nothing was deleted.
pub fn destroy(
    dir: &str,
    target: &ClusterTarget,
    live_options: &LiveOptions,
    observer: &dyn Observer,
) -> Result<Ending> {
    let package = &Package::read(dir)?;
    package.identity("")?;
    connected(target, async |cluster| {
        let mut inventory = Inventory::load(cluster, package.identity(cluster.namespace())?).await?;
        let (applied, unsettled) = Default::default();
        let removal = Removal { cluster, package, live_options, observer, phase: Phase::Destroy, applied, unsettled };
        let work = async {
            let is_complete = removal.run(&mut inventory).await?;
            if is_complete && !live_options.dry_run {
                inventory.delete().await?;
            }
            Ok(is_complete)
        };
        Ok(Ending::of(work.await, observer))
    })
}

pub struct Removal<'a> {
    pub cluster: &'a Cluster,
    pub package: &'a Package,
    pub live_options: &'a LiveOptions,
    pub observer: &'a dyn Observer,
    pub phase: Phase,
    /// The UIDs of what was just applied. One object may be listed under an older group too.
    pub applied: FxHashSet<String>,
    /// The package's objects that were not applied or are not ready, and so may still need what they used to.
    pub unsettled: FxHashSet<&'a ObjectId>,
}

/// The objects to be removed and those that may hold them back, each as the cluster has it.
#[derive(Default)]
struct Found {
    objects: Vec<KubernetesObject>,
    kinds: Vec<ApiKind>,
    /// None for one whose turn is still to come.
    fates: Vec<Option<RemovalDecision>>,
}

impl Found {
    fn add(&mut self, id: &ObjectId, kind: ApiKind, value: Value, fate: Option<RemovalDecision>) {
        self.objects.push(KubernetesObject { id: id.clone(), resource_ref: ResourceRef::of_file(""), line: 0, value });
        self.kinds.push(kind);
        self.fates.push(fate);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum RemovalDecision {
    Unlisted,
    Remains,
}

/// Whether deleting `holder` would delete the other object with it.
fn holds(holder: &KubernetesObject, other: &ObjectId) -> bool {
    holder.id.is_namespace() && other.namespace == holder.id.name
        || holder.definition().is_some_and(|it| other.is(it.group, it.kind))
}

impl Removal<'_> {
    /// The package's objects that are to stay in the cluster.
    fn staying(&self) -> impl Iterator<Item = &ObjectId> {
        self.package.objects.iter().map(|it| &it.id).filter(|_| self.phase == Phase::Prune)
    }

    /// It tells whether all is gone or released.
    pub async fn run(&self, inventory: &mut Inventory<'_>) -> Result<bool> {
        let (staying, home) = (self.staying().collect::<FxHashSet<_>>(), inventory.identity.home());
        let mut doomed: BTreeSet<_> = inventory.listed.iter().filter(|id| !staying.contains(id)).cloned().collect();
        // It is made before the inventory, so a run that was cut short may have left it unlisted.
        if self.phase == Phase::Destroy && !doomed.contains(&home) {
            let live = self.cluster.get(&ApiKind::new("v1", "namespaces", false).url(&home)).await.ok().flatten();
            doomed.extend(
                live.filter(|live| inventory.identity.objection(live, InventoryPolicy::Strict).is_none())
                    .map(|_| home.clone()),
            );
        }
        if doomed.is_empty() {
            if self.phase == Phase::Destroy && !inventory.exists() {
                self.observer.tell(Event::NoInventory(&inventory.identity.namespace, &inventory.identity.name));
            }
            return Ok(true);
        }
        let mut found = self.read(&doomed, inventory).await?;
        let graph = DependencyGraph::of(&found.objects);
        let dependents = graph.dependents();
        // These go first: once an object is unlisted, no later run would know to spare its Namespace or its CRD.
        let (sheltering, plans): (Vec<_>, Vec<_>) = (0..found.objects.len())
            .filter_map(|at| Some((at, Some(self.shelter(&found, at, &dependents[at])?))))
            .unzip();
        self.wave(&mut found, &sheltering, plans, inventory).await?;
        // The inventory goes with its Namespace, so that comes last, and only if nothing else is left to list.
        let last = found.objects.iter().position(|it| it.id == home).filter(|&at| found.fates[at].is_none());
        let waves =
            graph.waves.iter().rev().map(|wave| wave.iter().copied().filter(|&at| Some(at) != last).collect_vec());
        for wave in waves.chain([Vec::from_iter(last)]) {
            let wave = wave.into_iter().filter(|&at| found.fates[at].is_none()).collect_vec();
            let mut plans = Vec::new();
            for &at in &wave {
                let is_home = Some(at) == last && self.phase == Phase::Destroy;
                let others = if is_home { &(0..found.objects.len()).collect() } else { &dependents[at] };
                let remaining = others.iter().find(|&&other| found.fates[other] == Some(RemovalDecision::Remains));
                plans.push(match remaining {
                    Some(&other) if is_home => {
                        Some(Action::Skipped(format!("its inventory still lists {}", found.objects[other].id)))
                    }
                    Some(&other) => Some(Action::Skipped(format!("{} still needs it", found.objects[other].id))),
                    None => self.spare_holder(&found.objects[at], inventory).await?,
                });
            }
            self.wave(&mut found, &wave, plans, inventory).await?;
        }
        let is_left = |(it, fate): (&KubernetesObject, &Option<RemovalDecision>)| {
            *fate == Some(RemovalDecision::Remains) && doomed.contains(&it.id)
        };
        Ok(!found.objects.iter().zip(&found.fates).any(is_left))
    }

    /// Unlists what is gone already.  Of what cannot be read, the files say what it needs.
    async fn read(&self, doomed: &BTreeSet<ObjectId>, inventory: &mut Inventory<'_>) -> Result<Found> {
        let mut located = Vec::new();
        for id in doomed.iter().chain(self.unsettled.iter().copied()) {
            located.push((id, self.cluster.kind_of(id).await));
        }
        let read = async |(id, kind): &(&ObjectId, Answer<Option<ApiKind>>)| -> Answer<_> {
            let Some(kind) = kind.clone()? else { return Ok(None) };
            Ok(self.cluster.get(&kind.url(id)).await?.map(|live| (kind, Value::from_json(&live))))
        };
        let (mut found, mut gone, mut unread) = (Found::default(), Vec::new(), Vec::new());
        for ((id, _), answer) in located.iter().zip(each(&located, read).await) {
            let is_applied =
                |value: &Value| value.text_at(&["metadata", "uid"]).is_some_and(|it| self.applied.contains(it));
            match answer {
                Ok(Some((kind, value))) if !doomed.contains(id) || !is_applied(&value) => {
                    found.add(id, kind, value, (!doomed.contains(id)).then_some(RemovalDecision::Remains))
                }
                Ok(_) => gone.extend(doomed.get(id)),
                Err(failure) => {
                    let written = self.package.objects.iter().find(|it| it.id == **id).map(|it| it.value.clone());
                    found.add(
                        id,
                        ApiKind::default(),
                        written.unwrap_or(Value::map(Vec::new(), None)),
                        Some(RemovalDecision::Remains),
                    );
                    unread.extend(doomed.get(id).map(|id| (id, Action::Failed(failure.to_string()))));
                }
            }
        }
        if !unread.is_empty() {
            self.observer.tell(Event::Wave(self.phase, &unread));
        }
        self.unlist(inventory, &gone).await?;
        Ok(found)
    }

    async fn unlist(&self, inventory: &mut Inventory<'_>, ids: &[&ObjectId]) -> Result<()> {
        if self.live_options.dry_run || ids.is_empty() { Ok(()) } else { inventory.amend(&[], ids).await }
    }

    /// A Namespace or a CRD is released with an object in it that is to stay.
    fn shelter(&self, found: &Found, at: usize, inside: &[usize]) -> Option<Action> {
        let mut held = inside.iter().map(|&other| &found.objects[other]).filter(|it| holds(&found.objects[at], &it.id));
        let kept = held.find(|it| found.fates[at].is_none() && self.reason_to_stay(&it.id, &it.value).is_some())?;
        Some(Action::Released(format!("{} stays in it", kept.id)))
    }

    /// Why a Namespace or a CRD must not take its contents with it.
    async fn spare_holder(&self, holder: &KubernetesObject, ours: &Inventory<'_>) -> Result<Option<Action>> {
        if !holder.id.is_namespace() && !holder.id.is_crd() {
            return Ok(None);
        }
        if let Some(user) = self.staying().find(|id| holds(holder, id)) {
            return Ok(Some(Action::Skipped(format!("the package still uses it, for {user}"))));
        } else if self.phase == Phase::Prune && holder.id == ours.identity.home() {
            return Ok(Some(Action::Skipped("the inventory is kept in it".to_owned())));
        }
        for (inventory, listed) in ours.others(&holder.id.name).await? {
            if let Some(theirs) = listed.iter().chain([&inventory]).find(|id| holds(holder, id)) {
                return Ok(Some(Action::Skipped(format!("{theirs} would go with it, and belongs to {inventory}"))));
            }
        }
        Ok(None)
    }

    /// `plans` has what is to become of each object that is not simply to be deleted.
    async fn wave(
        &self,
        found: &mut Found,
        wave: &[usize],
        plans: Vec<Option<Action>>,
        inventory: &mut Inventory<'_>,
    ) -> Result<()> {
        let Found { objects, kinds, fates } = found;
        let one = async |(&at, plan): (&usize, Option<Action>)| {
            let id = &objects[at].id;
            let result = self.one(id, &kinds[at].url(id), plan, &inventory.identity).await;
            result.unwrap_or_else(|failure| (Action::Failed(failure.to_string()), None))
        };
        let results = each(wave.iter().zip(plans), one).await;
        let deeds = wave.iter().zip(&results).map(|(&at, (action, _))| (&objects[at].id, action.clone())).collect_vec();
        if !deeds.is_empty() {
            self.observer.tell(Event::Wave(self.phase, &deeds));
        }
        let mut going = indexmap::IndexMap::new();
        for (&at, (action, uid)) in wave.iter().zip(results) {
            going.extend(uid.map(|uid| (&objects[at].id, (at, uid))));
            fates[at] = Some(match action {
                Action::Deleted | Action::Released(_) => RemovalDecision::Unlisted,
                _ => RemovalDecision::Remains,
            });
        }
        let judge = |it: &Awaited| match it.live.as_ref().filter(|live| live["metadata"]["uid"] == going[it.id].1) {
            Some(live) => WaitResult::Pending(readiness::assess(it.id, Some(live)).1),
            None => WaitResult::Done,
        };
        let mut awaited = going.iter().map(|(id, (at, _))| Awaited::new(id, &kinds[*at], None)).collect_vec();
        let are_gone = wait(self.cluster, &mut awaited, judge, self.live_options.delete_timeout, self.observer).await;
        going
            .values()
            .zip(are_gone)
            .filter(|(_, is_gone)| !is_gone)
            .for_each(|((at, _), _)| fates[*at] = Some(RemovalDecision::Remains));
        if wave.iter().any(|&at| objects[at].id == inventory.identity.home()) {
            inventory.reload().await?;
        }
        let done = wave.iter().filter(|&&at| fates[at] != Some(RemovalDecision::Remains)).map(|&at| &objects[at].id);
        self.unlist(inventory, &done.collect_vec()).await
    }

    fn reason_to_stay(&self, id: &ObjectId, live: &Value) -> Option<String> {
        let marked = STAYS.iter().find(|(key, value)| live.text_at(&["metadata", "annotations", key]) == Some(value));
        let is_local = self.package.keeps_local(id) || KubernetesObject::is_local(live);
        marked
            .map(|(key, value)| format!("it has {key}: {value}"))
            .or(is_local.then(|| "it is local-config".to_owned()))
    }

    /// With the deed comes the UID of an object that has yet to vanish.
    async fn one(
        &self,
        id: &ObjectId,
        url: &str,
        plan: Option<Action>,
        ours: &InventoryIdentity,
    ) -> Answer<(Action, Option<LiveObject>)> {
        for _ in 0..ATTEMPTS {
            let Some(live) = self.cluster.get(url).await? else { return Ok((Action::Deleted, None)) };
            let metadata = &live["metadata"];
            // A release that was cut short has taken the owner away already.
            let stays = self.reason_to_stay(id, &Value::from_json(&live)).map(Action::Released);
            let is_release = matches!(stays.as_ref().or(plan.as_ref()), Some(Action::Released(_)));
            let objection =
                ours.objection(&live, if is_release { InventoryPolicy::Adopt } else { self.live_options.policy });
            let action = objection.map(Action::Skipped).or(stays).or(plan.clone()).unwrap_or(Action::Deleted);
            let written = match action {
                _ if self.live_options.dry_run || !action.is_success() => Ok(None),
                Action::Deleted => {
                    let preconditions = json!({"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]});
                    let options = json!({"propagationPolicy": "Background", "preconditions": preconditions});
                    let answer = self.cluster.delete(url, &options).await;
                    answer.map(|left| left.filter(|it| it["kind"] != "Status").map(|_| metadata["uid"].clone()))
                }
                _ => {
                    let patch = json!({"resourceVersion": metadata["resourceVersion"], "annotations": {OWNER: null}});
                    self.cluster.merge(url, &json!({"metadata": patch})).await.map(|_| None)
                }
            };
            match written {
                // So the server refuses to delete a Namespace for a second time.
                Err(failure)
                    if failure.is_stale() && action == Action::Deleted && metadata["deletionTimestamp"].is_string() =>
                {
                    return Ok((action, Some(metadata["uid"].clone())));
                }
                Err(failure) if failure.is_stale() => {}
                result => return result.map(|uid| (action, uid)),
            }
        }
        Ok((Action::Failed("something else keeps changing it".to_owned()), None))
    }
}
