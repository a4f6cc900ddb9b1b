//! The fields of an object that the API server or a controller sets, and that nobody declares.

use super::object_name::ObjectName;
use crate::tree::Value;

/// Stands for every kind in the tables below.
const ANY_KIND: &str = "";
/// The fields that the server or a controller sets, each as a kind and the keys that lead to the field.
const SERVER_SET_FIELDS: &[(&str, &[&str])] = &[
    (ANY_KIND, &["status"]),
    (ANY_KIND, &["metadata", "managedFields"]),
    (ANY_KIND, &["metadata", "uid"]),
    (ANY_KIND, &["metadata", "resourceVersion"]),
    (ANY_KIND, &["metadata", "generation"]),
    (ANY_KIND, &["metadata", "selfLink"]),
    (ANY_KIND, &["metadata", "creationTimestamp"]),
    (ANY_KIND, &["metadata", "deletionTimestamp"]),
    (ANY_KIND, &["metadata", "deletionGracePeriodSeconds"]),
    (ANY_KIND, &["metadata", "ownerReferences"]),
    (ANY_KIND, &["metadata", "finalizers"]),
    (ANY_KIND, &["spec", "template", "metadata", "creationTimestamp"]),
    ("CronJob", &["spec", "jobTemplate", "metadata", "creationTimestamp"]),
    ("CronJob", &["spec", "jobTemplate", "spec", "template", "metadata", "creationTimestamp"]),
    ("Service", &["spec", "clusterIP"]),
    ("Service", &["spec", "clusterIPs"]),
    ("Pod", &["spec", "nodeName"]),
    ("PersistentVolumeClaim", &["spec", "volumeName"]),
    ("Namespace", &["spec", "finalizers"]),
];
/// The `clusterIP` of a headless Service. The user chose it, and not the server.
const HEADLESS_CLUSTER_IP: &str = "None";
/// The maps in which the server or a controller sets labels or annotations, in the form of [`SERVER_SET_FIELDS`].
const LABEL_MAPS: &[(&str, &[&str])] = &[
    (ANY_KIND, &["metadata", "labels"]),
    (ANY_KIND, &["metadata", "annotations"]),
    (ANY_KIND, &["spec", "template", "metadata", "labels"]),
    (ANY_KIND, &["spec", "template", "metadata", "annotations"]),
    ("Job", &["spec", "selector", "matchLabels"]),
];
/// The prefixes of the labels and annotations that they set.
const SERVER_SET_LABEL_PREFIXES: &[&str] = &[
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubectl.kubernetes.io/restartedAt",
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "config.k8s.io/owning-inventory",
    "kubernetes.io/metadata.name",
    "controller-uid",
    "batch.kubernetes.io/controller-uid",
];

/// The object without what the server and the controllers have set.
pub fn without_server_fields(name: &ObjectName, object: &Value) -> Value {
    let applies = |kind: &str| kind == ANY_KIND || kind == &*name.kind;
    let mut declared = object.clone();
    for (kind, keys) in SERVER_SET_FIELDS {
        if applies(kind) && object.text_at(keys) != Some(HEADLESS_CLUSTER_IP) {
            declared = declared.without(keys);
        }
    }
    for (_, map_keys) in LABEL_MAPS.iter().filter(|(kind, _)| applies(kind)) {
        for (label, _) in object.at(map_keys).map_or(&[][..], Value::entries) {
            if SERVER_SET_LABEL_PREFIXES.iter().any(|prefix| label.starts_with(prefix)) {
                declared = declared.without(&[map_keys, &[&**label][..]].concat());
            }
        }
    }
    declared
}
