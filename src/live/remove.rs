//! Prune and destroy: listed objects go in the reverse of the order that their live annotations give.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::cluster::{ATTEMPTS, Answer, Cluster};
use super::inventory::{Identity, Inventory, OWNER};
use super::kinds::Kind;
use super::package::Package;
use super::wait::{Awaited, Verdict, wait};
use super::{Deed, Ending, Event, Live, Observer, Phase, Policy, Target, Terms, connected, each, readiness};
use crate::resource::{Graph, Label, Object, ObjectId};
use crate::tree::Value;

/// Annotations that ask for an object to stay.
const STAYS: [(&str, &str); 2] =
    [("cli-utils.sigs.k8s.io/on-remove", "keep"), ("client.lifecycle.config.k8s.io/deletion", "detach")];

/// An error means that nothing was deleted.
pub fn destroy(dir: &str, target: &Target, terms: &Terms, observer: &dyn Observer) -> Result<Ending> {
    let package = &Package::read(dir)?;
    package.identity("")?;
    connected(target, async |cluster| {
        let mut inventory = Inventory::load(cluster, package.identity(cluster.namespace())?).await?;
        let (applied, unsettled) = Default::default();
        let removal = Removal { cluster, package, terms, observer, phase: Phase::Destroy, applied, unsettled };
        let work = async {
            let is_complete = removal.run(&mut inventory).await?;
            if is_complete && !terms.dry_run {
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
    pub terms: &'a Terms,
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
    objects: Vec<Object>,
    kinds: Vec<Kind>,
    /// None for one whose turn is still to come.
    fates: Vec<Option<Fate>>,
}

impl Found {
    fn add(&mut self, id: &ObjectId, kind: Kind, value: Value, fate: Option<Fate>) {
        self.objects.push(Object { id: id.clone(), label: Label::of_file(""), line: 0, value });
        self.kinds.push(kind);
        self.fates.push(fate);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Unlisted,
    Remains,
}

/// Whether deleting `holder` would delete the other object with it.
fn holds(holder: &Object, other: &ObjectId) -> bool {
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
            let live = self.cluster.get(&Kind::new("v1", "namespaces", false).url(&home)).await.ok().flatten();
            doomed.extend(
                live.filter(|live| inventory.identity.objection(live, Policy::Strict).is_none()).map(|_| home.clone()),
            );
        }
        if doomed.is_empty() {
            if self.phase == Phase::Destroy && !inventory.exists() {
                self.observer.tell(Event::NoInventory(&inventory.identity.namespace, &inventory.identity.name));
            }
            return Ok(true);
        }
        let mut found = self.read(&doomed, inventory).await?;
        let graph = Graph::of(&found.objects);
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
                let remaining = others.iter().find(|&&other| found.fates[other] == Some(Fate::Remains));
                plans.push(match remaining {
                    Some(&other) if is_home => {
                        Some(Deed::Skipped(format!("its inventory still lists {}", found.objects[other].id)))
                    }
                    Some(&other) => Some(Deed::Skipped(format!("{} still needs it", found.objects[other].id))),
                    None => self.spare_holder(&found.objects[at], inventory).await?,
                });
            }
            self.wave(&mut found, &wave, plans, inventory).await?;
        }
        let is_left = |(it, fate): (&Object, &Option<Fate>)| *fate == Some(Fate::Remains) && doomed.contains(&it.id);
        Ok(!found.objects.iter().zip(&found.fates).any(is_left))
    }

    /// Unlists what is gone already.  Of what cannot be read, the files say what it needs.
    async fn read(&self, doomed: &BTreeSet<ObjectId>, inventory: &mut Inventory<'_>) -> Result<Found> {
        let mut located = Vec::new();
        for id in doomed.iter().chain(self.unsettled.iter().copied()) {
            located.push((id, self.cluster.kind_of(id).await));
        }
        let read = async |(id, kind): &(&ObjectId, Answer<Option<Kind>>)| -> Answer<_> {
            let Some(kind) = kind.clone()? else { return Ok(None) };
            Ok(self.cluster.get(&kind.url(id)).await?.map(|live| (kind, Value::from_json(&live))))
        };
        let (mut found, mut gone, mut unread) = (Found::default(), Vec::new(), Vec::new());
        for ((id, _), answer) in located.iter().zip(each(&located, read).await) {
            let is_applied =
                |value: &Value| value.text_at(&["metadata", "uid"]).is_some_and(|it| self.applied.contains(it));
            match answer {
                Ok(Some((kind, value))) if !doomed.contains(id) || !is_applied(&value) => {
                    found.add(id, kind, value, (!doomed.contains(id)).then_some(Fate::Remains))
                }
                Ok(_) => gone.extend(doomed.get(id)),
                Err(failure) => {
                    let written = self.package.objects.iter().find(|it| it.id == **id).map(|it| it.value.clone());
                    found.add(
                        id,
                        Kind::default(),
                        written.unwrap_or(Value::map(Vec::new(), None)),
                        Some(Fate::Remains),
                    );
                    unread.extend(doomed.get(id).map(|id| (id, Deed::Failed(failure.to_string()))));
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
        if self.terms.dry_run || ids.is_empty() { Ok(()) } else { inventory.amend(&[], ids).await }
    }

    /// A Namespace or a CRD is released with an object in it that is to stay.
    fn shelter(&self, found: &Found, at: usize, inside: &[usize]) -> Option<Deed> {
        let mut held = inside.iter().map(|&other| &found.objects[other]).filter(|it| holds(&found.objects[at], &it.id));
        let kept = held.find(|it| found.fates[at].is_none() && self.reason_to_stay(&it.id, &it.value).is_some())?;
        Some(Deed::Released(format!("{} stays in it", kept.id)))
    }

    /// Why a Namespace or a CRD must not take its contents with it.
    async fn spare_holder(&self, holder: &Object, ours: &Inventory<'_>) -> Result<Option<Deed>> {
        if !holder.id.is_namespace() && !holder.id.is_crd() {
            return Ok(None);
        }
        if let Some(user) = self.staying().find(|id| holds(holder, id)) {
            return Ok(Some(Deed::Skipped(format!("the package still uses it, for {user}"))));
        } else if self.phase == Phase::Prune && holder.id == ours.identity.home() {
            return Ok(Some(Deed::Skipped("the inventory is kept in it".to_owned())));
        }
        for (inventory, listed) in ours.others(&holder.id.name).await? {
            if let Some(theirs) = listed.iter().chain([&inventory]).find(|id| holds(holder, id)) {
                return Ok(Some(Deed::Skipped(format!("{theirs} would go with it, and belongs to {inventory}"))));
            }
        }
        Ok(None)
    }

    /// `plans` has what is to become of each object that is not simply to be deleted.
    async fn wave(
        &self,
        found: &mut Found,
        wave: &[usize],
        plans: Vec<Option<Deed>>,
        inventory: &mut Inventory<'_>,
    ) -> Result<()> {
        let Found { objects, kinds, fates } = found;
        let one = async |(&at, plan): (&usize, Option<Deed>)| {
            let id = &objects[at].id;
            let result = self.one(id, &kinds[at].url(id), plan, &inventory.identity).await;
            result.unwrap_or_else(|failure| (Deed::Failed(failure.to_string()), None))
        };
        let results = each(wave.iter().zip(plans), one).await;
        let deeds = wave.iter().zip(&results).map(|(&at, (deed, _))| (&objects[at].id, deed.clone())).collect_vec();
        if !deeds.is_empty() {
            self.observer.tell(Event::Wave(self.phase, &deeds));
        }
        let mut going = indexmap::IndexMap::new();
        for (&at, (deed, uid)) in wave.iter().zip(results) {
            going.extend(uid.map(|uid| (&objects[at].id, (at, uid))));
            fates[at] = Some(match deed {
                Deed::Deleted | Deed::Released(_) => Fate::Unlisted,
                _ => Fate::Remains,
            });
        }
        let judge = |it: &Awaited| match it.live.as_ref().filter(|live| live["metadata"]["uid"] == going[it.id].1) {
            Some(live) => Verdict::Pending(readiness::assess(it.id, Some(live)).1),
            None => Verdict::Done,
        };
        let mut awaited = going.iter().map(|(id, (at, _))| Awaited::new(id, &kinds[*at], None)).collect_vec();
        let are_gone = wait(self.cluster, &mut awaited, judge, self.terms.delete_timeout, self.observer).await;
        going
            .values()
            .zip(are_gone)
            .filter(|(_, is_gone)| !is_gone)
            .for_each(|((at, _), _)| fates[*at] = Some(Fate::Remains));
        if wave.iter().any(|&at| objects[at].id == inventory.identity.home()) {
            inventory.reload().await?;
        }
        let done = wave.iter().filter(|&&at| fates[at] != Some(Fate::Remains)).map(|&at| &objects[at].id);
        self.unlist(inventory, &done.collect_vec()).await
    }

    fn reason_to_stay(&self, id: &ObjectId, live: &Value) -> Option<String> {
        let marked = STAYS.iter().find(|(key, value)| live.text_at(&["metadata", "annotations", key]) == Some(value));
        let is_local = self.package.keeps_local(id) || Object::is_local(live);
        marked
            .map(|(key, value)| format!("it has {key}: {value}"))
            .or(is_local.then(|| "it is local-config".to_owned()))
    }

    /// With the deed comes the UID of an object that has yet to vanish.
    async fn one(&self, id: &ObjectId, url: &str, plan: Option<Deed>, ours: &Identity) -> Answer<(Deed, Option<Live>)> {
        for _ in 0..ATTEMPTS {
            let Some(live) = self.cluster.get(url).await? else { return Ok((Deed::Deleted, None)) };
            let metadata = &live["metadata"];
            // A release that was cut short has taken the owner away already.
            let stays = self.reason_to_stay(id, &Value::from_json(&live)).map(Deed::Released);
            let is_release = matches!(stays.as_ref().or(plan.as_ref()), Some(Deed::Released(_)));
            let objection = ours.objection(&live, if is_release { Policy::Adopt } else { self.terms.policy });
            let deed = objection.map(Deed::Skipped).or(stays).or(plan.clone()).unwrap_or(Deed::Deleted);
            let written = match deed {
                _ if self.terms.dry_run || !deed.is_success() => Ok(None),
                Deed::Deleted => {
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
                    if failure.is_stale() && deed == Deed::Deleted && metadata["deletionTimestamp"].is_string() =>
                {
                    return Ok((deed, Some(metadata["uid"].clone())));
                }
                Err(failure) if failure.is_stale() => {}
                result => return result.map(|uid| (deed, uid)),
            }
        }
        Ok((Deed::Failed("something else keeps changing it".to_owned()), None))
    }
}
