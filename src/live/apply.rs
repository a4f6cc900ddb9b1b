//! `git unit live apply`: applies the package wave by wave, and then prunes the objects that have left it.
//!
//! An object's *sources* are the objects from which its apply-time substitutions read values.

use std::time::Duration;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::apply_object::{Applied, ObjectApplier, RecentRead};
use super::cluster::{ApplyMode, Cluster, LiveObject, with_cluster};
use super::concurrent::map_concurrently;
use super::discovery::ApiKind;
use super::events::{Action, Ending, Event, Observer, Phase};
use super::failure::{Answer, Failure};
use super::inventory::Inventory;
use super::options::{ApplyOptions, InventoryPolicy};
use super::package::Package;
use super::readiness;
use super::remove::Removal;
use super::target::ClusterTarget;
use super::wait::{Awaited, WaitResult, wait};
use super::warnings::WarningSubject;
use crate::resource::{DependencyGraph, KubernetesObject, ObjectId};
use crate::tree::Value;

/// How long after a CRD was written the server may still judge objects by its older version.
const CRD_DELAY: Duration = Duration::from_secs(10);
/// The pause before an object is sent again during that time.
const CRD_RETRY_PAUSE: Duration = Duration::from_millis(250);

/// Applies the objects in `dir` to the cluster. An error means that nothing was applied.
pub fn apply(dir: &str, target: &ClusterTarget, options: &ApplyOptions, observer: &dyn Observer) -> Result<Ending> {
    let mut package = Package::read(dir)?;
    package.require_inventory()?;
    with_cluster(target, async |cluster| {
        let (kinds, faults): (Vec<_>, Vec<_>) = package.resolve_kinds(cluster).await.into_iter().partition_result();
        package.fail_on(&faults, "nothing was applied")?;
        let graph = DependencyGraph::of(&package.objects);
        package.fail_on(&graph.faults, "nothing was applied; `git unit check` finds this before a commit")?;
        let identity = package.inventory_identity(cluster.default_namespace())?;
        let inventory = Inventory::load(cluster, identity.clone()).await?;
        let ApplyOptions { live_options, force_conflicts, field_manager, .. } = options;
        let mode = ApplyMode { manager: field_manager, force: *force_conflicts, dry_run: live_options.dry_run };
        let mut run = ApplyRun {
            cluster,
            options,
            observer,
            applier: ObjectApplier { cluster, identity, policy: live_options.policy, mode },
            graph: &graph,
            objects: &package.objects,
            kinds: &kinds,
            states: package.objects.iter().map(|_| ObjectState::default()).collect(),
        };
        Ok(Ending::of(run.apply_and_prune(inventory, &package).await, observer))
    })
}

/// One apply. Objects are known by their positions in `objects`, and `kinds` and `states` are parallel to that.
struct ApplyRun<'a> {
    cluster: &'a Cluster,
    options: &'a ApplyOptions,
    observer: &'a dyn Observer,
    applier: ObjectApplier<'a>,
    graph: &'a DependencyGraph,
    objects: &'a [KubernetesObject],
    kinds: &'a [ApiKind],
    states: Vec<ObjectState>,
}

/// What the run knows of one object.
#[derive(Default)]
struct ObjectState {
    /// The object as it was before anything was applied. Only the first wave comes soon enough to use it.
    first_read: RecentRead,
    /// The object as it was last seen after it was applied. Only a source keeps this after its wave.
    live: Option<LiveObject>,
    uid: Option<String>,
    /// It did not exist before this run.
    is_new: bool,
    /// When this run created or changed it.
    changed_at: Option<Instant>,
    /// It has our owner annotation, or a request of ours may have created it. So it must stay listed.
    may_be_ours: bool,
    is_ready: bool,
    /// It is a Secret, or has a value that came from one.
    is_sensitive: bool,
}

/// Within a wave, objects are sent in the order of this rank. What admission looks for goes first, and what could get
/// in the way of other requests goes last.
fn rank_in_wave(id: &ObjectId) -> u8 {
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

impl<'a> ApplyRun<'a> {
    fn is_dry_run(&self) -> bool {
        self.options.live_options.dry_run
    }

    fn id(&self, position: usize) -> &'a ObjectId {
        &self.objects[position].id
    }

    fn url(&self, position: usize) -> String {
        self.kinds[position].url(self.id(position))
    }

    /// The ids of the objects whose states meet a condition.
    fn ids_where(&self, condition: impl Fn(&ObjectState) -> bool) -> Vec<&'a ObjectId> {
        self.states.iter().positions(condition).map(|position| self.id(position)).collect()
    }

    /// Returns whether every object succeeded.
    async fn apply_and_prune(&mut self, mut inventory: Inventory<'_>, package: &Package) -> Result<bool> {
        let listed_before = inventory.listed.clone();
        let to_list = self.read_all().await;
        if !self.is_dry_run() {
            inventory.install_crd(self.observer).await?;
            self.create_inventory_namespace().await?;
            inventory.amend(&to_list, &[]).await?;
        }
        let sources = self.graph.sources.iter().flatten().map(|(source, _)| *source).collect();
        for (number, wave) in self.graph.waves.iter().enumerate() {
            if number > 0 {
                wave.iter().for_each(|&position| self.states[position].first_read = RecentRead::Unknown);
            }
            self.apply_wave(wave, &sources).await;
        }
        if !self.is_dry_run() {
            let mut listed_in_vain = self.ids_where(|state| !state.may_be_ours);
            listed_in_vain.retain(|id| !listed_before.contains(id));
            inventory.amend(&self.ids_where(|state| state.may_be_ours), &listed_in_vain).await?;
        }
        let prune = Removal {
            cluster: self.cluster,
            package,
            options: &self.options.live_options,
            observer: self.observer,
            phase: Phase::Prune,
            applied_uids: self.states.iter().filter_map(|state| state.uid.clone()).collect(),
            unready: self.ids_where(|state| !state.is_ready).into_iter().collect(),
        };
        Ok(prune.run(&mut inventory).await? && prune.unready.is_empty())
    }

    /// Reads every object from the cluster. Returns those to list: all that are not known to be someone else's.
    async fn read_all(&mut self) -> Vec<&'a ObjectId> {
        let read = async |position| self.cluster.get(&self.url(position)).await;
        let answers = map_concurrently(0..self.objects.len(), read).await;
        let mut to_list = Vec::new();
        for ((object, state), answer) in self.objects.iter().zip(&mut self.states).zip(answers) {
            let mut will_be_skipped = false;
            match answer {
                Ok(Some(live)) => {
                    will_be_skipped = self.applier.reason_to_skip(&live).is_some();
                    state.may_be_ours = self.applier.identity.reason_to_skip(&live, InventoryPolicy::Strict).is_none();
                    state.first_read = RecentRead::Found(live);
                }
                Ok(None) => {
                    state.is_new = true;
                    state.first_read = RecentRead::Absent;
                }
                // It is read again in its wave, which reports the failure.
                Err(_) => {}
            }
            if !will_be_skipped {
                to_list.push(&object.id);
            }
        }
        to_list
    }

    /// Creates the inventory's Namespace if the package has it and the cluster does not, because nothing can be listed
    /// until it exists. It gets the rest of its fields in its wave.
    async fn create_inventory_namespace(&mut self) -> Result<()> {
        let id = self.applier.identity.namespace_id();
        let Some(position) = self.objects.iter().position(|object| object.id == id) else { return Ok(()) };
        if !self.states[position].is_new {
            return Ok(());
        }
        let bare = Value::from_json(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": id.name}}));
        let answer = self.applier.apply(&id, &self.url(position), &bare, RecentRead::Absent).await;
        let applied = answer.map_err(|failure| anyhow!("cannot create {id}: {failure}"))?;
        self.states[position].may_be_ours = applied.live.is_some();
        self.states[position].first_read = RecentRead::Unknown;
        Ok(())
    }

    /// Applies the objects of one wave, and waits until they are ready. `sources` are those of all objects.
    async fn apply_wave(&mut self, wave: &[usize], sources: &FxHashSet<usize>) {
        let (mut actions, mut can_be_sent, mut lack_a_field) = (Vec::new(), Vec::new(), Vec::new());
        for &position in wave {
            let reads_a_secret =
                self.graph.sources[position].iter().any(|(source, _)| self.states[*source].is_sensitive);
            self.states[position].is_sensitive = reads_a_secret || self.id(position).is("", "Secret");
            if let Some(&needed) = self.graph.needs[position].iter().find(|&&needed| !self.states[needed].is_ready) {
                let reason = format!("it depends on {}, which is not ready", self.id(needed));
                actions.push((position, Action::Skipped(reason)));
            } else if self.missing_source_field(position).is_some() && !self.is_dry_run() {
                lack_a_field.push(position);
            } else {
                can_be_sent.push(position);
            }
        }
        actions.extend(self.send_all(can_be_sent).await);
        self.wait_for_source_fields(&lack_a_field).await;
        actions.extend(self.send_all(lack_a_field).await);

        actions.sort_by_key(|(position, _)| (rank_in_wave(self.id(*position)), *position));
        let applied =
            actions.iter().filter(|(_, action)| action.is_success()).map(|(position, _)| *position).collect_vec();
        let actions = actions.into_iter().map(|(position, action)| (self.id(position), action)).collect_vec();
        self.observer.tell(Event::Wave(Phase::Apply, &actions));

        let are_ready =
            if self.is_dry_run() { vec![true; applied.len()] } else { self.wait_for(&applied, readiness::judge).await };
        for (position, is_ready) in applied.into_iter().zip(are_ready) {
            self.states[position].is_ready = is_ready;
            if !sources.contains(&position) {
                self.states[position].live = None;
            }
        }
    }

    /// Waits until `judge` accepts the objects, and returns for each whether it did.
    async fn wait_for(&mut self, positions: &[usize], judge: impl Fn(&Awaited) -> WaitResult) -> Vec<bool> {
        let mut awaited = Vec::new();
        for &position in positions {
            awaited.push(Awaited::new(self.id(position), &self.kinds[position], self.states[position].live.take()));
        }
        let are_done = wait(self.cluster, &mut awaited, judge, self.options.reconcile_timeout, self.observer).await;
        for (&position, object) in positions.iter().zip(awaited) {
            self.states[position].live = object.live;
        }
        are_done
    }

    /// Waits until the sources of these objects have the fields that the objects read.
    async fn wait_for_source_fields(&mut self, targets: &[usize]) {
        let graph = self.graph;
        let reads = targets.iter().flat_map(|&target| &graph.sources[target]).collect_vec();
        let by_source = reads.iter().map(|(source, substitution)| (self.id(*source), substitution)).into_group_map();
        let judge = |source: &Awaited| {
            let value = Value::from_json(source.live.as_ref().unwrap_or(&LiveObject::Null));
            match by_source[source.id].iter().find(|substitution| matches!(substitution.read(&value), Ok(None))) {
                Some(substitution) => WaitResult::Pending(format!("it has no {} yet", substitution.source_path)),
                None => WaitResult::Done,
            }
        };
        self.wait_for(&reads.iter().map(|(source, _)| *source).unique().collect_vec(), judge).await;
    }

    /// A source as the cluster has it, or else as the files do.
    fn source_value(&self, source: usize) -> Value {
        self.states[source].live.as_ref().map_or_else(|| self.objects[source].value.clone(), Value::from_json)
    }

    /// Describes the first field that an object reads and that its source lacks.
    fn missing_source_field(&self, position: usize) -> Option<String> {
        for (source, substitution) in &self.graph.sources[position] {
            if matches!(substitution.read(&self.source_value(*source)), Ok(None)) {
                return Some(format!("{} has no {}", self.id(*source), substitution.source_path));
            }
        }
        None
    }

    /// An object with the values of its sources filled in.
    fn with_substitutions(&self, position: usize) -> Result<Value> {
        let mut object = self.objects[position].value.clone();
        for (source, substitution) in &self.graph.sources[position] {
            if let Some(value) = substitution.read(&self.source_value(*source))? {
                object = substitution.write(&object, &value)?;
            }
        }
        Ok(object)
    }

    /// Sends objects rank by rank, and those of one rank concurrently. Returns each position with its action.
    async fn send_all(&mut self, positions: Vec<usize>) -> Vec<(usize, Action)> {
        let by_rank = positions.into_iter().into_group_map_by(|&position| rank_in_wave(self.id(position)));
        let mut actions = Vec::new();
        for (_, positions) in by_rank.into_iter().sorted() {
            let jobs =
                positions.iter().map(|&position| (position, std::mem::take(&mut self.states[position].first_read)));
            let jobs = jobs.collect_vec();
            let answers = map_concurrently(jobs, async |(position, recent)| self.send(position, recent).await).await;
            for (position, answer) in positions.into_iter().zip(answers) {
                actions.push((position, self.states[position].record(answer)));
            }
        }
        actions
    }

    async fn send(&self, position: usize, mut recent: RecentRead) -> Answer<Applied> {
        if let Some(reason) = self.missing_source_field(position) {
            return if self.is_dry_run() { self.predict(position).await } else { Ok(Action::Skipped(reason).into()) };
        }
        let object = match self.with_substitutions(position) {
            Ok(object) => object,
            Err(error) => return Ok(Action::Failed(error.to_string()).into()),
        };
        if self.is_dry_run() && self.needs_new_namespace_or_crd(position) {
            return self.predict(position).await;
        }
        let (id, url) = (self.id(position), self.url(position));
        let subject = WarningSubject { name: id.to_string(), is_sensitive: self.states[position].is_sensitive };
        self.cluster.warnings.borrow_mut().add_subject(url.clone(), subject);
        // A changed CRD stays established, and neither its status nor discovery tells when the change is served. Only
        // the answer to the object itself does.
        let crd_changed_at = self.crd_changed_at(position);
        loop {
            let may_be_early = crd_changed_at.is_some_and(|changed_at| changed_at.elapsed() < CRD_DELAY);
            match self.applier.apply(id, &url, &object, std::mem::take(&mut recent)).await {
                Err(failure) if failure.may_come_from_old_crd() && self.is_dry_run() && crd_changed_at.is_some() => {
                    return self.predict(position).await;
                }
                Err(failure) if failure.may_come_from_old_crd() && may_be_early => sleep(CRD_RETRY_PAUSE).await,
                answer => return answer,
            }
        }
    }

    /// When this run changed a CRD that the object depends on, if it did.
    fn crd_changed_at(&self, position: usize) -> Option<Instant> {
        let crds = self.graph.needs[position].iter().filter(|&&needed| self.id(needed).is_crd());
        crds.filter_map(|&crd| self.states[crd].changed_at).max()
    }

    fn needs_new_namespace_or_crd(&self, position: usize) -> bool {
        let mut new_dependencies = self.graph.needs[position].iter().filter(|&&needed| self.states[needed].is_new);
        new_dependencies.any(|&needed| self.id(needed).is_namespace() || self.id(needed).is_crd())
    }

    /// The likely action in a dry run, for an object that the server cannot try without an earlier wave's work.
    async fn predict(&self, position: usize) -> Answer<Applied> {
        let live = self.cluster.get(&self.url(position)).await?;
        let reason_to_skip = live.and_then(|live| self.applier.reason_to_skip(&live));
        Ok(reason_to_skip.map_or(Action::Configured, Action::Skipped).into())
    }
}

impl ObjectState {
    /// Takes note of how the object's apply went, and returns the action to report.
    fn record(&mut self, answer: Answer<Applied>) -> Action {
        let Applied { action, live } = answer.unwrap_or_else(|failure| {
            let was_surely_not_written = matches!(&failure, Failure::Refused(status) if status.code < 500);
            self.may_be_ours |= !was_surely_not_written;
            let reason = if self.is_sensitive { failure.without_server_message() } else { failure.to_string() };
            let hint = if failure.is_field_conflict() { "; --force-conflicts overwrites that" } else { "" };
            Action::Failed(reason + hint).into()
        });
        self.may_be_ours |= live.is_some();
        self.uid = live.as_ref().and_then(|live| live["metadata"]["uid"].as_str()).map(str::to_owned);
        self.live = live;
        self.changed_at = matches!(action, Action::Created | Action::Configured).then(Instant::now);
        if self.is_new && action.is_success() { Action::Created } else { action }
    }
}
