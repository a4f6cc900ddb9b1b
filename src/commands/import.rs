//! `git unit import`: merges objects as a cluster has them into a unit's files.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;

use super::input::ExternalInput;
use crate::base::{RepoPath, problem, shown};
use crate::format::{FormatRegistry, embedded};
use crate::functions::EditableResources;
use crate::merge::exclude;
use crate::resource::{FieldPath, ObjectName, name_items, pair_items};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::tree::{Key, Value};
use crate::unit::{Effects, FlagIntent, MutationSource, Record};

/// What the server or a controller sets: for any kind or for one, the keys that lead to it.
const SERVER_OWNED: &[(&str, &[&str])] = &[
    ("", &["status"]),
    ("", &["metadata", "managedFields"]),
    ("", &["metadata", "uid"]),
    ("", &["metadata", "resourceVersion"]),
    ("", &["metadata", "generation"]),
    ("", &["metadata", "selfLink"]),
    ("", &["metadata", "creationTimestamp"]),
    ("", &["metadata", "deletionTimestamp"]),
    ("", &["metadata", "deletionGracePeriodSeconds"]),
    ("", &["metadata", "ownerReferences"]),
    ("", &["metadata", "finalizers"]),
    ("", &["spec", "template", "metadata", "creationTimestamp"]),
    ("CronJob", &["spec", "jobTemplate", "metadata", "creationTimestamp"]),
    ("CronJob", &["spec", "jobTemplate", "spec", "template", "metadata", "creationTimestamp"]),
    ("Service", &["spec", "clusterIP"]),
    ("Service", &["spec", "clusterIPs"]),
    ("Pod", &["spec", "nodeName"]),
    ("PersistentVolumeClaim", &["spec", "volumeName"]),
    ("Namespace", &["spec", "finalizers"]),
];
/// The starts of the labels and annotations that they set.
const SERVER_MARKS: &[&str] = &[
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

/// A map that only held what the server owns goes too.
fn without(value: &Value, keys: &[&str]) -> Value {
    let Some((child, (key, rest))) = keys.first().and_then(|key| value.get(key)).zip(keys.split_first()) else {
        return value.clone();
    };
    let left = (!rest.is_empty()).then(|| without(child, rest)).filter(|left| left == child || !left.is_field());
    value.with_at(&[key], left)
}

fn declared(name: &ObjectName, object: &Value) -> Value {
    let is_headless = |keys: &[&str]| object.text_at(keys) == Some("None");
    let owned =
        SERVER_OWNED.iter().filter(|(kind, keys)| (kind.is_empty() || **kind == *name.kind) && !is_headless(keys));
    let mut object = owned.fold(object.clone(), |object, (_, keys)| without(&object, keys));
    let holders: [&[&str]; 2] = [&["metadata"], &["spec", "template", "metadata"]];
    let maps =
        holders.iter().cartesian_product(["labels", "annotations"]).map(|(holder, map)| [*holder, &[map]].concat());
    for map in maps.chain((&*name.kind == "Job").then(|| vec!["spec", "selector", "matchLabels"])) {
        let keys = object.at(&map).map_or(&[][..], Value::entries).iter().map(|(key, _)| key.clone()).collect_vec();
        for key in keys.iter().filter(|key| SERVER_MARKS.iter().any(|mark| key.starts_with(mark))) {
            object = without(&object, &[&map[..], &[&**key]].concat());
        }
    }
    object
}

/// Ours with their values. A server leaves out what is empty or false, so a key goes only if one of theirs excludes it.
fn overlay(ours: &Value, theirs: &Value, field_path: &FieldPath) -> Value {
    if !ours.same_collection(theirs) {
        return theirs.clone();
    } else if theirs.as_map().is_some() {
        let is_excluded = |(key, own): &&(Key, Value)| {
            theirs.get(key).is_none()
                && theirs.entries().iter().any(|(other, value)| exclude(field_path, (key, own), (other, value)))
        };
        let kept =
            ours.entries().iter().filter(is_excluded).fold(ours.clone(), |all, (key, _)| all.with_at(&[key], None));
        let merged = |key: &Key, child: &Value| {
            ours.get(key).map_or_else(|| child.clone(), |own| overlay(own, child, &field_path.key(key)))
        };
        return theirs.entries().iter().fold(kept, |all, (key, child)| all.with_at(&[key], Some(merged(key, child))));
    }
    let pairing = pair_items(ours.items(), theirs.items(), field_path.schema(), field_path.field());
    let names = name_items(ours.items(), field_path.schema(), field_path.field());
    let merged =
        |at: usize, item: &Value| overlay(&ours.items()[at], item, &field_path.item(Some((at, &names[at], item)), &[]));
    let item = |(item, own): (&Value, &Option<usize>)| own.map_or_else(|| item.clone(), |at| merged(at, item));
    let kept = pairing.free_old().into_iter().filter(|&at| names[at].is_key && ours.items()[at].as_map().is_some());
    let mut items = theirs.items().iter().zip(&pairing.old_of).map(item).collect_vec();
    kept.for_each(|at| items.insert(at.min(items.len()), ours.items()[at].clone()));
    Value::list(items, ours.tag())
}

/// The server keeps a Secret's `stringData` as `data`. Where ours has a key in the former, that is the one in force.
fn with_string_data(ours: &Value, theirs: Value) -> Value {
    let keys = ours.get("stringData").map_or(&[][..], Value::entries).iter().map(|(key, _)| key);
    keys.fold(theirs, |theirs, key| {
        let text =
            theirs.text_at(&["data", key]).and_then(|it| String::from_utf8(BASE64_STANDARD.decode(it).ok()?).ok());
        text.map_or(theirs.clone(), |text| {
            embedded::open(
                &without(&theirs, &["data", key]).with_at(&["stringData", key], Some(Value::string(text))),
                None,
            )
        })
    })
}

pub fn import(transaction: Transaction, dir: &RepoPath, input: &ExternalInput) -> Result<Outcome> {
    let formats = FormatRegistry::of_dir(transaction.repo, dir);
    let (unit, file) = (transaction.unit_or_empty(dir)?, input.parse(formats)?);
    transaction.refuse_inside_unit(&unit)?;
    let objects = file.resources.iter().filter_map(|it| Some((it.resource_ref.name.as_ref()?, it))).collect_vec();
    if objects.is_empty() {
        return Err(problem(
            format!("{} holds no Kubernetes object", input.describe()),
            "give it the output of `kubectl get -o yaml`",
        ));
    }
    let (mut data, provenance) = (EditableResources::of(&unit.content), unit.hand_edits());
    for (name, resource) in objects {
        // A file may leave the namespace to whoever applies it.
        let is_it = |own: &ObjectName, is_exact: bool| {
            (own.group(), &own.kind, &own.name) == (name.group(), &name.kind, &name.name)
                && if is_exact { own.namespace == name.namespace } else { own.namespace.is_none() }
        };
        let find = |is_exact| {
            data.items
                .iter()
                .positions(|it| it.resource.resource_ref.name.as_ref().is_some_and(|own| is_it(own, is_exact)))
                .collect_vec()
        };
        match [find(true), find(false)].into_iter().find(|found| !found.is_empty()).unwrap_or_default()[..] {
            [] => {
                let raw = file.node(resource).map_or(&resource.value, |node| &node.value);
                data.add(formats, None, name, declared(name, raw))?;
            }
            [at] => {
                let (ours, theirs) = (&data.items[at].resource.value, declared(name, &resource.value));
                let theirs = if ours.at(&["metadata", "namespace"]).is_none() {
                    without(&theirs, &["metadata", "namespace"])
                } else {
                    theirs
                };
                data.items[at].value = Some(overlay(
                    ours,
                    &with_string_data(ours, theirs),
                    &FieldPath::root(provenance.catalog.schema(Some(name))),
                ));
            }
            _ => {
                return Err(problem(
                    format!("several files of {} have {name}", shown(dir)),
                    "import into the directory that has just one",
                ));
            }
        }
    }
    let (mut effects, mut next) = (Effects::default(), unit.clone());
    let content = data.written_around(&provenance, &mut effects)?;
    if content.blobs() != unit.content.blobs() {
        let record =
            Record { detail: Some(input.describe().to_owned()), ..transaction.record(MutationSource::Import, &unit) };
        next = unit.mutated(content, record, FlagIntent::Yield)?;
    }
    transaction.finish_with_triggers(WritePlan::of(
        &unit,
        &next,
        format!("Import {} into {}", input.describe(), shown(dir)),
        effects,
    )?)
}
