//! Whether an object has become what it was asked to be, by the rules that kpt has.

use jiff::{SignedDuration, Timestamp};

use super::LiveObject;
use super::wait::{Awaited, WaitResult};
use crate::resource::ObjectId;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub enum ReadinessState {
    Current,
    InProgress,
    Failed,
    Terminating,
    NotFound,
    /// It could not be read.
    Unknown,
}

/// The words are ours or a condition's `reason`, and never a free text that could quote a Secret.
pub type Readiness = (ReadinessState, String);

/// How long a Pod may find no node before it counts as failed.
const SCHEDULING: SignedDuration = SignedDuration::from_secs(15);

pub fn verdict(awaited: &Awaited) -> WaitResult {
    match assess(awaited.id, awaited.live.as_ref()) {
        (ReadinessState::Current, _) => WaitResult::Done,
        (ReadinessState::NotFound, _) => WaitResult::Never("it was deleted meanwhile".to_owned()),
        (ReadinessState::Failed, why) => WaitResult::Never(why),
        (_, why) => WaitResult::Pending(why),
    }
}

pub fn assess(id: &ObjectId, live: Option<&LiveObject>) -> Readiness {
    let Some(live) = live else { return (ReadinessState::NotFound, "it is not in the cluster".to_owned()) };
    let (metadata, observed) = (&live["metadata"], &live["status"]["observedGeneration"]);
    let unready = if !metadata["deletionTimestamp"].is_null() {
        let finalizers = metadata["finalizers"].as_array().into_iter().flatten().filter_map(LiveObject::as_str);
        let held: String = finalizers.map(|name| format!(", held by {name}")).collect();
        Err((ReadinessState::Terminating, format!("it is being deleted{held}")))
    } else if observed.is_number() && metadata["generation"].is_number() && *observed != metadata["generation"] {
        pending("its controller has not seen the change")
    } else if let Some(reason) = condition(live, "Reconciling", "True") {
        pending(format!("Reconciling {reason}"))
    } else if let Some(reason) = condition(live, "Stalled", "True") {
        failed(format!("Stalled {reason}"))
    } else {
        by_kind(id, live)
    };
    unready.err().unwrap_or((ReadinessState::Current, "it is ready".to_owned()))
}

/// An error for an object that is not Current.
type Check = Result<(), Readiness>;

fn pending(why: impl AsRef<str>) -> Check {
    Err((ReadinessState::InProgress, why.as_ref().trim_end().to_owned()))
}

fn failed(why: impl AsRef<str>) -> Check {
    Err((ReadinessState::Failed, why.as_ref().trim_end().to_owned()))
}

fn need(truth: bool, otherwise: &str) -> Check {
    if truth { Ok(()) } else { pending(otherwise) }
}

/// The condition's reason, if it has this status.
fn condition<'a>(live: &'a LiveObject, name: &str, status: &str) -> Option<&'a str> {
    let found =
        live["status"]["conditions"].as_array()?.iter().find(|it| it["type"] == name && it["status"] == status)?;
    Some(found["reason"].as_str().unwrap_or(""))
}

fn count(live: &LiveObject, key: &str) -> i64 {
    live["status"][key].as_i64().unwrap_or(0)
}

fn reach(live: &LiveObject, keys: &[&str], wanted: i64) -> Check {
    let short = keys.iter().find(|key| count(live, key) < wanted);
    short.map_or(Ok(()), |key| pending(format!("{key}: {} of {wanted}", count(live, key))))
}

/// The counts reach the replicas asked for, and there are no more than those.
fn scaled(live: &LiveObject, keys: &[&str]) -> Result<i64, Readiness> {
    let wanted = live["spec"]["replicas"].as_i64().unwrap_or(1);
    reach(live, keys, wanted)?;
    need(count(live, "replicas") <= wanted, "surplus replicas are still there").map(|()| wanted)
}

fn by_kind(id: &ObjectId, live: &LiveObject) -> Check {
    let (spec, status) = (&live["spec"], &live["status"]);
    match (&*id.group, &*id.kind) {
        ("", "Pod") => pod(live),
        ("apps" | "extensions", "Deployment") => deployment(live),
        ("apps", "StatefulSet") => stateful_set(live),
        ("apps" | "extensions", "DaemonSet") => {
            need(status["observedGeneration"].is_number(), "its controller has not seen it")?;
            let keys = ["currentNumberScheduled", "updatedNumberScheduled", "numberAvailable", "numberReady"];
            reach(live, &keys, count(live, "desiredNumberScheduled"))
        }
        ("apps" | "extensions", "ReplicaSet") => {
            need(condition(live, "ReplicaFailure", "True").is_none(), "ReplicaFailure")?;
            scaled(live, &["fullyLabeledReplicas", "availableReplicas", "readyReplicas"]).map(drop)
        }
        ("batch", "Job") => match (condition(live, "Complete", "True"), condition(live, "Failed", "True")) {
            (None, Some(reason)) => failed(format!("Failed {reason}")),
            (complete, _) => need(complete.is_some() || status["startTime"].is_string(), "it has not started"),
        },
        ("", "PersistentVolumeClaim") => need(status["phase"] == "Bound", "it is not bound"),
        ("", "Service") => {
            let has_address = spec["clusterIP"].as_str().is_some_and(|address| !address.is_empty());
            need(spec["type"] != "LoadBalancer" || has_address, "it has no cluster IP")
        }
        _ if id.is_crd() => {
            match (condition(live, "NamesAccepted", "False"), condition(live, "Established", "False")) {
                (Some(reason), _) => failed(format!("its names are not accepted: {reason}")),
                (_, Some(reason)) if reason != "Installing" => failed(format!("it is not established: {reason}")),
                _ => need(condition(live, "Established", "True").is_some(), "it is not established"),
            }
        }
        ("", "ConfigMap" | "Secret") | ("batch", "CronJob") | ("policy", "PodDisruptionBudget") => Ok(()),
        _ => {
            let unready = condition(live, "Ready", "False").or(condition(live, "Ready", "Unknown"));
            unready.map_or(Ok(()), |reason| pending(format!("not Ready {reason}")))
        }
    }
}

fn pod(live: &LiveObject) -> Check {
    let status = &live["status"];
    let is_crashing = |it: &&LiveObject| it["state"]["waiting"]["reason"] == "CrashLoopBackOff";
    let crashing = status["containerStatuses"].as_array().into_iter().flatten().find(is_crashing);
    let created = live["metadata"]["creationTimestamp"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
    let is_old = created.is_some_and(|time| Timestamp::now().duration_since(time) >= SCHEDULING);
    match status["phase"].as_str().unwrap_or("Pending") {
        "Succeeded" | "Failed" => Ok(()),
        "Running" if condition(live, "Ready", "True").is_some() => Ok(()),
        _ if let Some(container) = crashing => {
            failed(format!("the container {} is in CrashLoopBackOff", container["name"]))
        }
        "Running" => pending("it is running, and not ready"),
        _ if is_old && condition(live, "PodScheduled", "False") == Some("Unschedulable") => {
            failed("it is Unschedulable")
        }
        phase => pending(format!("it is {phase}")),
    }
}

fn deployment(live: &LiveObject) -> Check {
    let progressing = condition(live, "Progressing", "True");
    if progressing.or(condition(live, "Progressing", "False")) == Some("ProgressDeadlineExceeded") {
        return failed("ProgressDeadlineExceeded");
    }
    scaled(live, &["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"])?;
    let has_deadline = live["spec"]["progressDeadlineSeconds"].as_i64().is_some_and(|it| it != i64::from(i32::MAX));
    need(!has_deadline || progressing == Some("NewReplicaSetAvailable"), "its new ReplicaSet is not available")?;
    need(condition(live, "Available", "True").is_some(), "it is not Available")
}

fn stateful_set(live: &LiveObject) -> Check {
    let strategy = &live["spec"]["updateStrategy"];
    if strategy["type"] == "OnDelete" {
        return Ok(());
    }
    let wanted = scaled(live, &["replicas", "readyReplicas"])?;
    if let Some(partition) = strategy["rollingUpdate"]["partition"].as_i64() {
        return reach(live, &["updatedReplicas"], wanted.saturating_sub(partition));
    }
    reach(live, &["currentReplicas"], wanted)?;
    need(live["status"]["currentRevision"] == live["status"]["updateRevision"], "its update is under way")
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
            assert_eq!(assess(&ObjectId::new([group, kind, "", "a"]), Some(&live)).0, state, "{kind} {body}");
        }
    }
}
