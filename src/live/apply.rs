//! `git unit live apply`: waves of objects, each awaited before the next, and then the prune.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::actuate::Actuator;
use super::cluster::{Answer, ApplyMode, Cluster, Failure};
use super::inventory::Inventory;
use super::kinds::ApiKind;
use super::package::Package;
use super::remove::Removal;
use super::wait::{Awaited, WaitResult, wait};
use super::{
    Action, ClusterTarget, Ending, Event, LiveObject, LiveOptions, Observer, Phase, connected, each, readiness,
};
use crate::resource::{DependencyGraph, KubernetesObject, ObjectId};
use crate::tree::Value;

pub struct ApplyOptions {
    pub live_options: LiveOptions,
    /// How long each wave may take to become ready, and its sources to get their fields. None is for ever.
    pub reconcile_timeout: Option<Duration>,
    pub force_conflicts: bool,
    pub field_manager: String,
}

/// An error means that nothing was applied.
pub fn apply(dir: &str, target: &ClusterTarget, applying: &ApplyOptions, observer: &dyn Observer) -> Result<Ending> {
    let mut package = Package::read(dir)?;
    package.identity("")?;
    connected(target, async |cluster| {
        let (kinds, faults): (Vec<_>, Vec<_>) = package.place(cluster).await.into_iter().partition_result();
        package.refuse(&faults, "nothing was applied")?;
        let graph = DependencyGraph::of(&package.objects);
        package.refuse(&graph.faults, "nothing was applied; `git unit check` finds this before a commit")?;
        let identity = package.identity(cluster.namespace())?;
        let inventory = Inventory::load(cluster, identity.clone()).await?;
        let ApplyOptions { live_options, force_conflicts, field_manager, .. } = applying;
        let manner = ApplyMode { manager: field_manager, force: *force_conflicts, dry_run: live_options.dry_run };
        let actuator = Actuator { cluster, identity, policy: live_options.policy, manner };
        let steps = package.objects.iter().map(|_| ApplyStep::default()).collect();
        let objects = &package.objects[..];
        let mut run = Run { cluster, applying, observer, objects, kinds: &kinds, graph: &graph, actuator, steps };
        Ok(Ending::of(run.all(inventory, &package).await, observer))
    })
}

/// How far one object has come.
#[derive(Default)]
struct ApplyStep {
    /// As it was before anything was applied.
    first_seen: Option<Answer<Option<LiveObject>>>,
    /// As it was last seen once applied. Only a source's is kept past its wave.
    live: Option<LiveObject>,
    uid: Option<String>,
    /// It did not exist before this run.
    is_new: bool,
    /// A request may have created it.
    may_exist: bool,
    is_ready: bool,
    /// It is a Secret, or has a value that came from one.
    is_sensitive: bool,
}

struct Run<'a> {
    cluster: &'a Cluster,
    applying: &'a ApplyOptions,
    observer: &'a dyn Observer,
    objects: &'a [KubernetesObject],
    kinds: &'a [ApiKind],
    graph: &'a DependencyGraph,
    actuator: Actuator<'a>,
    steps: Vec<ApplyStep>,
}

/// Within a wave, what admission looks for goes first, and what could get in the way of other requests goes last.
fn tier(id: &ObjectId) -> u8 {
    match &*id.kind {
        "Namespace"
        | "CustomResourceDefinition"
        | "ResourceQuota"
        | "LimitRange"
        | "PriorityClass"
        | "RuntimeClass"
        | "StorageClass"
        | "ServiceAccount"
        | "Role"
        | "ClusterRole" => 0,
        "RoleBinding" | "ClusterRoleBinding" | "ConfigMap" | "Secret" | "Service" | "MutatingWebhookConfiguration" => 1,
        "ValidatingWebhookConfiguration" | "ValidatingAdmissionPolicyBinding" | "APIService" => 3,
        _ => 2,
    }
}

impl Run<'_> {
    fn is_dry(&self) -> bool {
        self.applying.live_options.dry_run
    }

    fn url(&self, at: usize) -> String {
        self.kinds[at].url(&self.objects[at].id)
    }

    /// It tells whether every object succeeded.
    async fn all(&mut self, mut inventory: Inventory<'_>, package: &Package) -> Result<bool> {
        let (objects, before) = (self.objects, inventory.listed.clone());
        let seen = each(0..objects.len(), async |at| self.cluster.get(&self.url(at)).await).await;
        let mut claimed = Vec::new();
        for ((step, seen), object) in self.steps.iter_mut().zip(seen).zip(objects) {
            let objection = |live: &LiveObject| inventory.identity.objection(live, self.actuator.policy);
            // An object that has our mark is listed whatever becomes of it.
            let is_ours =
                |live: &LiveObject| inventory.identity.objection(live, super::InventoryPolicy::Strict).is_none();
            claimed.extend((!matches!(&seen, Ok(Some(live)) if objection(live).is_some())).then_some(&object.id));
            (step.is_new, step.may_exist) =
                (matches!(seen, Ok(None)), matches!(&seen, Ok(Some(live)) if is_ours(live)));
            step.first_seen = Some(seen);
        }
        if !self.is_dry() {
            inventory.install(self.observer).await?;
            self.make_home().await?;
            inventory.amend(&claimed, &[]).await?;
        }
        let sources = self.graph.sources.iter().flatten().map(|(at, _)| *at).collect();
        for (number, wave) in self.graph.waves.iter().enumerate() {
            self.wave(wave, number == 0, &sources).await;
        }
        if !self.is_dry() {
            let ids = || objects.iter().map(|it| &it.id).zip(&self.steps);
            let made = ids().filter(|(_, step)| step.may_exist).map(|(id, _)| id).collect_vec();
            let unmade = ids().filter(|(id, step)| !step.may_exist && !before.contains(id)).map(|(id, _)| id);
            inventory.amend(&made, &unmade.collect_vec()).await?;
        }
        let removal = Removal {
            cluster: self.cluster,
            package,
            live_options: &self.applying.live_options,
            observer: self.observer,
            phase: Phase::Prune,
            applied: self.steps.iter().filter_map(|step| step.uid.clone()).collect(),
            unsettled: (0..objects.len()).filter(|&at| !self.steps[at].is_ready).map(|at| &objects[at].id).collect(),
        };
        Ok(removal.run(&mut inventory).await? && removal.unsettled.is_empty())
    }

    /// The inventory's Namespace must be there before anything can be listed. It gets the rest of its fields in its wave.
    async fn make_home(&mut self) -> Result<()> {
        let home = self.actuator.identity.home();
        let Some(at) = self.objects.iter().position(|it| it.id == home).filter(|&at| self.steps[at].is_new) else {
            return Ok(());
        };
        let bare = Value::from_json(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": home.name}}));
        let made = self.actuator.apply(&home, &self.url(at), &bare, Some(None)).await;
        let (_, live) = made.map_err(|failure| anyhow::anyhow!("cannot create {home}: {failure}"))?;
        (self.steps[at].may_exist, self.steps[at].first_seen) = (live.is_some(), None);
        Ok(())
    }

    async fn wave(&mut self, wave: &[usize], is_first: bool, sources: &FxHashSet<usize>) {
        let objects = self.objects;
        let (mut deeds, mut now, mut later) = (Vec::new(), Vec::new(), Vec::new());
        for &at in wave {
            let has_secret = self.graph.sources[at].iter().any(|(source, _)| self.steps[*source].is_sensitive);
            self.steps[at].is_sensitive = has_secret || objects[at].id.is("", "Secret");
            self.steps[at].first_seen.take_if(|_| !is_first);
            match self.graph.needs[at].iter().find(|&&needed| !self.steps[needed].is_ready) {
                Some(&needed) => deeds
                    .push((at, Action::Skipped(format!("it depends on {}, which is not ready", objects[needed].id)))),
                None if self.lacks(at).is_some() && !self.is_dry() => later.push(at),
                None => now.push(at),
            }
        }
        deeds.extend(self.send(now).await);
        self.await_fields(&later).await;
        deeds.extend(self.send(later).await);
        deeds.sort_by_key(|(at, _)| (tier(&objects[*at].id), *at));
        let applied = deeds.iter().filter(|(_, action)| action.is_success()).map(|(at, _)| *at).collect_vec();
        self.observer.tell(Event::Wave(
            Phase::Apply,
            &deeds.into_iter().map(|(at, action)| (&objects[at].id, action)).collect_vec(),
        ));
        let are_ready = match self.is_dry() {
            true => vec![true; applied.len()],
            false => self.await_all(&applied, readiness::verdict).await,
        };
        for (at, is_ready) in applied.into_iter().zip(are_ready) {
            self.steps[at].is_ready = is_ready;
            self.steps[at].live.take_if(|_| !sources.contains(&at));
        }
    }

    async fn await_all(&mut self, positions: &[usize], judge: impl Fn(&Awaited) -> WaitResult) -> Vec<bool> {
        let awaited = |&at: &usize| Awaited::new(&self.objects[at].id, &self.kinds[at], self.steps[at].live.take());
        let mut awaited = positions.iter().map(awaited).collect_vec();
        let are_done = wait(self.cluster, &mut awaited, judge, self.applying.reconcile_timeout, self.observer).await;
        positions.iter().zip(awaited).for_each(|(&at, it)| self.steps[at].live = it.live);
        are_done
    }

    /// Waits until the sources of these objects have the fields that they read.
    async fn await_fields(&mut self, targets: &[usize]) {
        let (objects, graph) = (self.objects, self.graph);
        let reads = targets.iter().flat_map(|&at| &graph.sources[at]).collect_vec();
        let by_source = reads.iter().map(|(at, it)| (&objects[*at].id, it)).into_group_map();
        let judge = |source: &Awaited| {
            let value = Value::from_json(source.live.as_ref().unwrap_or(&LiveObject::Null));
            let missing = by_source[source.id].iter().find(|it| matches!(it.read(&value), Ok(None)));
            missing.map_or(WaitResult::Done, |it| WaitResult::Pending(format!("it has no {} yet", it.source_path)))
        };
        self.await_all(&reads.iter().map(|(at, _)| *at).unique().collect_vec(), judge).await;
    }

    fn source(&self, at: usize) -> Value {
        self.steps[at].live.as_ref().map_or_else(|| self.objects[at].value.clone(), Value::from_json)
    }

    /// The first field that the object reads and its source does not have.
    fn lacks(&self, at: usize) -> Option<String> {
        let (source, it) =
            self.graph.sources[at].iter().find(|(at, it)| matches!(it.read(&self.source(*at)), Ok(None)))?;
        Some(format!("{} has no {}", self.objects[*source].id, it.source_path))
    }

    fn filled(&self, at: usize) -> Result<Value> {
        self.graph.sources[at].iter().try_fold(self.objects[at].value.clone(), |target, (source, substitution)| {
            substitution.read(&self.source(*source))?.map_or(Ok(target.clone()), |it| substitution.write(&target, &it))
        })
    }

    async fn send(&mut self, positions: Vec<usize>) -> Vec<(usize, Action)> {
        let mut deeds = Vec::new();
        for (_, tier) in positions.into_iter().into_group_map_by(|&at| tier(&self.objects[at].id)).into_iter().sorted()
        {
            let jobs = tier.iter().map(|&at| (at, self.steps[at].first_seen.take().and_then(Result::ok))).collect_vec();
            for (at, result) in tier.into_iter().zip(each(jobs, async |(at, seen)| self.one(at, seen).await).await) {
                let step = &mut self.steps[at];
                let (action, live) = result.unwrap_or_else(|failure| {
                    step.may_exist |= !matches!(&failure, Failure::Refused(status) if status.code < 500);
                    let why = if step.is_sensitive { failure.discreetly() } else { failure.to_string() };
                    let hint = if failure.is_clash() { "; --force-conflicts overwrites that" } else { "" };
                    (Action::Failed(why + hint), None)
                });
                step.may_exist |= live.is_some();
                step.uid = live.as_ref().and_then(|live| Some(live["metadata"]["uid"].as_str()?.to_owned()));
                step.live = live;
                deeds.push((at, if step.is_new && action.is_success() { Action::Created } else { action }));
            }
        }
        deeds
    }

    async fn one(&self, at: usize, seen: Option<Option<LiveObject>>) -> Answer<(Action, Option<LiveObject>)> {
        let (id, url) = (&self.objects[at].id, self.url(at));
        let is_holder = |&&needed: &&usize| self.objects[needed].id.is_namespace() || self.objects[needed].id.is_crd();
        let is_homeless = self.graph.needs[at].iter().filter(is_holder).any(|&needed| self.steps[needed].is_new);
        match (self.lacks(at), self.filled(at)) {
            (Some(why), _) if !self.is_dry() => Ok((Action::Skipped(why), None)),
            (None, Err(error)) => Ok((Action::Failed(error.to_string()), None)),
            (None, Ok(object)) if !(self.is_dry() && is_homeless) => self.actuator.apply(id, &url, &object, seen).await,
            // In a dry run, the server cannot try what needs the work of an earlier wave.
            _ => {
                let objection = |live: LiveObject| self.actuator.identity.objection(&live, self.actuator.policy);
                Ok((
                    self.cluster.get(&url).await?.and_then(objection).map_or(Action::Configured, Action::Skipped),
                    None,
                ))
            }
        }
    }
}
