//! Tells whether an object has reached the state that its spec asks for. The rules are those of kpt.

use jiff::{SignedDuration, Timestamp};

use super::cluster::LiveObject;
use super::wait::{Awaited, WaitResult};
use crate::resource::ObjectId;

/// How far an object has come. The names are those that kpt prints.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub enum ReadinessState {
    /// It is ready.
    Current,
    InProgress,
    Failed,
    Terminating,
    NotFound,
    /// It could not be read.
    Unknown,
}

/// An object's state, and why it is in that state.
pub struct Readiness {
    pub state: ReadinessState,
    /// It is made of our own words and of conditions' `reason`s, and never of free text that could quote a Secret.
    pub reason: String,
}

impl Readiness {
    /// A state with its reason.
    pub fn new(state: ReadinessState, reason: impl Into<String>) -> Readiness {
        Readiness { state, reason: reason.into() }
    }
}

/// How long a Pod may find no node before it counts as failed.
const SCHEDULING_TIMEOUT: SignedDuration = SignedDuration::from_secs(15);

/// Judges an object for a wait until it is ready.
pub fn judge(awaited: &Awaited) -> WaitResult {
    let Readiness { state, reason } = assess(awaited.id, awaited.live.as_ref());
    match state {
        ReadinessState::Current => WaitResult::Done,
        ReadinessState::NotFound => WaitResult::Never("it was deleted meanwhile".to_owned()),
        ReadinessState::Failed => WaitResult::Never(reason),
        _ => WaitResult::Pending(reason),
    }
}

/// The readiness of an object, which is None if the cluster lacks it.
pub fn assess(id: &ObjectId, live: Option<&LiveObject>) -> Readiness {
    let Some(live) = live else { return Readiness::new(ReadinessState::NotFound, "it is not in the cluster") };
    let (metadata, observed) = (&live["metadata"], &live["status"]["observedGeneration"]);
    let unready = if !metadata["deletionTimestamp"].is_null() {
        let finalizers = metadata["finalizers"].as_array().into_iter().flatten().filter_map(LiveObject::as_str);
        let held: String = finalizers.map(|name| format!(", held by {name}")).collect();
        Err(Readiness::new(ReadinessState::Terminating, format!("it is being deleted{held}")))
    } else if observed.is_number() && metadata["generation"].is_number() && *observed != metadata["generation"] {
        pending("its controller has not seen the change")
    } else if let Some(reason) = condition_reason(live, "Reconciling", "True") {
        pending(format!("Reconciling {reason}"))
    } else if let Some(reason) = condition_reason(live, "Stalled", "True") {
        failed(format!("Stalled {reason}"))
    } else {
        check_by_kind(id, live)
    };
    unready.err().unwrap_or_else(|| Readiness::new(ReadinessState::Current, "it is ready"))
}

/// The result of a rule. It is an error if the object is not ready.
type Check = Result<(), Readiness>;

fn pending(why: impl AsRef<str>) -> Check {
    Err(Readiness::new(ReadinessState::InProgress, why.as_ref().trim_end()))
}

fn failed(why: impl AsRef<str>) -> Check {
    Err(Readiness::new(ReadinessState::Failed, why.as_ref().trim_end()))
}

fn require(is_met: bool, reason_if_not: &str) -> Check {
    if is_met { Ok(()) } else { pending(reason_if_not) }
}

/// The reason of the object's condition of this type, if it has the condition with this status.
fn condition_reason<'a>(live: &'a LiveObject, name: &str, status: &str) -> Option<&'a str> {
    let found = live["status"]["conditions"]
        .as_array()?
        .iter()
        .find(|entry| entry["type"] == name && entry["status"] == status)?;
    Some(found["reason"].as_str().unwrap_or(""))
}

fn status_count(live: &LiveObject, key: &str) -> i64 {
    live["status"][key].as_i64().unwrap_or(0)
}

/// Each of these counts in the status must be at least `wanted`.
fn require_counts(live: &LiveObject, keys: &[&str], wanted: i64) -> Check {
    let short = keys.iter().find(|key| status_count(live, key) < wanted);
    short.map_or(Ok(()), |key| pending(format!("{key}: {} of {wanted}", status_count(live, key))))
}

/// Each of these counts must reach `spec.replicas`, and there must be no surplus replicas. Returns `spec.replicas`.
fn require_replicas(live: &LiveObject, keys: &[&str]) -> Result<i64, Readiness> {
    let wanted = live["spec"]["replicas"].as_i64().unwrap_or(1);
    require_counts(live, keys, wanted)?;
    require(status_count(live, "replicas") <= wanted, "surplus replicas are still there").map(|()| wanted)
}

fn check_by_kind(id: &ObjectId, live: &LiveObject) -> Check {
    let (spec, status) = (&live["spec"], &live["status"]);
    match (&*id.group, &*id.kind) {
        ("", "Pod") => check_pod(live),
        ("apps" | "extensions", "Deployment") => check_deployment(live),
        ("apps", "StatefulSet") => check_stateful_set(live),
        ("apps" | "extensions", "DaemonSet") => {
            require(status["observedGeneration"].is_number(), "its controller has not seen it")?;
            let keys = ["currentNumberScheduled", "updatedNumberScheduled", "numberAvailable", "numberReady"];
            require_counts(live, &keys, status_count(live, "desiredNumberScheduled"))
        }
        ("apps" | "extensions", "ReplicaSet") => {
            require(condition_reason(live, "ReplicaFailure", "True").is_none(), "ReplicaFailure")?;
            require_replicas(live, &["fullyLabeledReplicas", "availableReplicas", "readyReplicas"]).map(drop)
        }
        ("batch", "Job") => {
            match (condition_reason(live, "Complete", "True"), condition_reason(live, "Failed", "True")) {
                (None, Some(reason)) => failed(format!("Failed {reason}")),
                (complete, _) => require(complete.is_some() || status["startTime"].is_string(), "it has not started"),
            }
        }
        ("", "PersistentVolumeClaim") => require(status["phase"] == "Bound", "it is not bound"),
        ("", "Service") => {
            let has_address = spec["clusterIP"].as_str().is_some_and(|address| !address.is_empty());
            require(spec["type"] != "LoadBalancer" || has_address, "it has no cluster IP")
        }
        _ if id.is_crd() => {
            match (condition_reason(live, "NamesAccepted", "False"), condition_reason(live, "Established", "False")) {
                (Some(reason), _) => failed(format!("its names are not accepted: {reason}")),
                (_, Some(reason)) if reason != "Installing" => failed(format!("it is not established: {reason}")),
                _ => require(condition_reason(live, "Established", "True").is_some(), "it is not established"),
            }
        }
        ("", "ConfigMap" | "Secret") | ("batch", "CronJob") | ("policy", "PodDisruptionBudget") => Ok(()),
        _ => {
            let unready = condition_reason(live, "Ready", "False").or(condition_reason(live, "Ready", "Unknown"));
            unready.map_or(Ok(()), |reason| pending(format!("not Ready {reason}")))
        }
    }
}

fn check_pod(live: &LiveObject) -> Check {
    let status = &live["status"];
    let is_crashing = |container: &&LiveObject| container["state"]["waiting"]["reason"] == "CrashLoopBackOff";
    let crashing = status["containerStatuses"].as_array().into_iter().flatten().find(is_crashing);
    let created = live["metadata"]["creationTimestamp"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
    let is_old = created.is_some_and(|time| Timestamp::now().duration_since(time) >= SCHEDULING_TIMEOUT);
    match status["phase"].as_str().unwrap_or("Pending") {
        "Succeeded" | "Failed" => Ok(()),
        "Running" if condition_reason(live, "Ready", "True").is_some() => Ok(()),
        _ if let Some(container) = crashing => {
            failed(format!("the container {} is in CrashLoopBackOff", container["name"]))
        }
        "Running" => pending("it is running, and not ready"),
        _ if is_old && condition_reason(live, "PodScheduled", "False") == Some("Unschedulable") => {
            failed("it is Unschedulable")
        }
        phase => pending(format!("it is {phase}")),
    }
}

fn check_deployment(live: &LiveObject) -> Check {
    let progressing = condition_reason(live, "Progressing", "True");
    if progressing.or(condition_reason(live, "Progressing", "False")) == Some("ProgressDeadlineExceeded") {
        return failed("ProgressDeadlineExceeded");
    }
    require_replicas(live, &["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"])?;
    let has_deadline =
        live["spec"]["progressDeadlineSeconds"].as_i64().is_some_and(|seconds| seconds != i64::from(i32::MAX));
    require(!has_deadline || progressing == Some("NewReplicaSetAvailable"), "its new ReplicaSet is not available")?;
    require(condition_reason(live, "Available", "True").is_some(), "it is not Available")
}

fn check_stateful_set(live: &LiveObject) -> Check {
    let strategy = &live["spec"]["updateStrategy"];
    if strategy["type"] == "OnDelete" {
        return Ok(());
    }
    let wanted = require_replicas(live, &["replicas", "readyReplicas"])?;
    if let Some(partition) = strategy["rollingUpdate"]["partition"].as_i64() {
        return require_counts(live, &["updatedReplicas"], wanted.saturating_sub(partition));
    }
    require_counts(live, &["currentReplicas"], wanted)?;
    require(live["status"]["currentRevision"] == live["status"]["updateRevision"], "its update is under way")
}

#[cfg(test)]
mod tests {
    use super::ReadinessState::*;
    use super::*;

    #[test]
    fn each_kind_has_its_rule() {
        let rolled = "replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2";
        let available = "{type: Available, status: 'True'}";
        let unschedulable = "status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}";
        let cases = [
            ("/Pod", "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}".to_owned(), Current),
            ("/Pod", "status: {phase: Running}".into(), InProgress),
            ("/Pod", "status: {phase: Failed}".into(), Current),
            ("/Pod", "status: {phase: Running, containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]}".into(), Failed),
            ("/Pod", format!("metadata: {{creationTimestamp: '2020-01-01T00:00:00Z'}}, {unschedulable}"), Failed),
            ("/Pod", format!("metadata: {{creationTimestamp: '{}'}}, {unschedulable}", Timestamp::now()), InProgress),
            ("apps/Deployment", format!("spec: {{replicas: 2}}, status: {{{rolled}, conditions: [{available}]}}"), Current),
            ("apps/Deployment", format!("status: {{{rolled}, conditions: [{available}]}}"), InProgress),
            ("apps/Deployment", format!("spec: {{replicas: 2, progressDeadlineSeconds: 9}}, status: {{{rolled}, conditions: [{available}]}}"), InProgress),
            ("apps/Deployment", "status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}".into(), Failed),
            ("apps/StatefulSet", "spec: {updateStrategy: {type: OnDelete}}".into(), Current),
            ("apps/StatefulSet", "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {replicas: 3, readyReplicas: 3, updatedReplicas: 1}".into(), Current),
            ("apps/StatefulSet", "status: {replicas: 1, readyReplicas: 1, currentReplicas: 1, currentRevision: a, updateRevision: b}".into(), InProgress),
            ("apps/DaemonSet", "status: {desiredNumberScheduled: 0}".into(), InProgress),
            ("apps/DaemonSet", "status: {observedGeneration: 1, desiredNumberScheduled: 0}".into(), Current),
            ("apps/ReplicaSet", "status: {fullyLabeledReplicas: 1, availableReplicas: 1, readyReplicas: 1}".into(), Current),
            ("batch/Job", "status: {}".into(), InProgress),
            ("batch/Job", "status: {startTime: now}".into(), Current),
            ("batch/Job", "status: {startTime: now, conditions: [{type: Failed, status: 'True'}]}".into(), Failed),
            ("/PersistentVolumeClaim", "status: {phase: Pending}".into(), InProgress),
            ("/Service", "spec: {type: LoadBalancer, clusterIP: 10.0.0.1}".into(), Current),
            ("apiextensions.k8s.io/CustomResourceDefinition", "status: {conditions: [{type: Established, status: 'False', reason: Installing}]}".into(), InProgress),
            ("apiextensions.k8s.io/CustomResourceDefinition", "status: {conditions: [{type: NamesAccepted, status: 'False'}]}".into(), Failed),
            ("/ConfigMap", "metadata: {deletionTimestamp: now}".into(), Terminating),
            ("x/Widget", "spec: {}".into(), Current),
            ("x/Widget", "metadata: {generation: 2}, status: {observedGeneration: 1}".into(), InProgress),
            ("x/Widget", "status: {conditions: [{type: Ready, status: Unknown}]}".into(), InProgress),
            ("x/Widget", "status: {conditions: [{type: Stalled, status: 'True'}]}".into(), Failed),
        ];
        for (kind, body, state) in cases {
            let (group, kind) = kind.split_once('/').unwrap();
            let live = serde_yaml_ng::from_str(&format!("{{{body}}}")).unwrap();
            assert_eq!(assess(&ObjectId::new([group, kind, "", "a"]), Some(&live)).state, state, "{kind} {body}");
        }
    }
}
