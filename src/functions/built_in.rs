//! The built-in functions: what release scripts do.

use anyhow::{Result, anyhow};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::data::EditableResources;
use super::setting::{self, Caller};
use crate::base::problem;
use crate::git::Repo;
use crate::resource::{ObjectName, is_cluster_scoped};
use crate::tree::{Address, NameGlob, Path, ScalarKind, Step, Value};
use crate::unit::{Unit, addresses};

pub const USAGE: &[&str] = &[
    "set ADDRESS VALUE",
    "set-json ADDRESS JSON",
    "delete ADDRESS",
    "set-image CONTAINER IMAGE",
    "set-env CONTAINER NAME VALUE",
    "set-replicas N",
    "set-namespace NAMESPACE",
    "set-label KEY VALUE",
    "set-annotation KEY VALUE",
    "search-replace FROM TO",
];

const SCALED: &[&str] = &["Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"];

/// A trigger runs again and again, so for one it is no error that its work is done, and it is not done twice.
pub fn apply<'a>(repo: &Repo, unit: &'a Unit, words: &[String], caller: Caller) -> Result<EditableResources<'a>> {
    let mut data = EditableResources::of(&unit.content);
    let address = |text: &str| {
        text.parse::<Address>().map(|it| addresses::local(repo, &unit.dir, &it)).map_err(|cause| anyhow!(cause))
    };
    let metadata = |data: &mut EditableResources, map: &str, key: &str, text: &str| {
        data.each_object(|_, object| object.with_at(&["metadata", map, key], Some(Value::string(text))));
    };
    match words.iter().map(String::as_str).collect_vec()[..] {
        ["set", place, text] => {
            setting::set(&mut data, &unit.provenance(), &unit.content, &address(place)?, text, None)?
        }
        ["set-json", place, text] => {
            let json = serde_json::from_str(text)
                .map_err(|error| problem(format!("the value is not JSON: {error}"), "put a string in double quotes"))?;
            setting::set(
                &mut data,
                &unit.provenance(),
                &unit.content,
                &address(place)?,
                text,
                Some(Value::from_json(&json)),
            )?;
        }
        ["delete", place] => setting::delete(&mut data, &unit.provenance(), &unit.content, &address(place)?, caller)?,
        ["set-image", name, image] if !image.is_empty() => {
            containers(&mut data, name, &|it| it.with_at(&["image"], Some(Value::string(image))))?
        }
        ["set-env", name, variable, text] => containers(&mut data, name, &|it| with_variable(it, variable, text))?,
        ["set-replicas", count] => set_replicas(&mut data, count)?,
        ["set-namespace", namespace] if !namespace.is_empty() => set_namespace(&mut data, namespace),
        ["set-label", key, text] if !key.is_empty() => metadata(&mut data, "labels", key, text),
        ["set-annotation", key, text] if !key.is_empty() => metadata(&mut data, "annotations", key, text),
        ["search-replace", from, to] if !from.is_empty() => {
            let replace = |text: &str| match caller == Caller::Trigger && to.contains(from) {
                true => text.split(to).map(|part| part.replace(from, to)).join(to),
                false => text.replace(from, to),
            };
            let items = data.items.iter_mut().filter(|item| !item.file.is_sealed());
            items.for_each(|item| item.value = item.value.as_ref().map(|value| replaced(value, &replace)));
        }
        _ => {
            let name = words.first().map_or("", String::as_str);
            return Err(match USAGE.iter().find(|usage| usage.split(' ').next() == Some(name)) {
                Some(usage) => problem(format!("the arguments of {name} do not fit"), format!("write `{usage}`")),
                None => problem(
                    format!("there is no function `{name}`"),
                    format!("the built-in ones are: {}", USAGE.join(", ")),
                ),
            });
        }
    }
    Ok(data)
}

/// Changes the containers of this name wherever an object keeps a pod's.
fn containers(data: &mut EditableResources, name: &str, change: &dyn Fn(&Value) -> Value) -> Result<()> {
    fn visit(key: &str, value: &Value, each: &mut dyn FnMut(&Value) -> Value) -> Value {
        match key {
            "containers" | "initContainers" if value.as_list().is_some() => {
                value.map_children(|_, container| each(container))
            }
            _ => value.map_children(|key, child| visit(key, child, each)),
        }
    }
    let (pattern, mut seen) = (NameGlob::pattern(name), Vec::new());
    let mut each = |container: &Value| {
        let own = container.text_at(&["name"]).unwrap_or("");
        seen.push(own.to_owned());
        if pattern.matches(own) { change(container) } else { container.clone() }
    };
    data.each_object(|name, object| {
        if &*name.kind == "CustomResourceDefinition" { object.clone() } else { visit("", object, &mut each) }
    });
    match seen.iter().any(|own| pattern.matches(own)) {
        true => Ok(()),
        false => Err(problem(
            format!("no container is named `{name}`"),
            format!("the containers here are: {}", seen.iter().sorted().dedup().join(", ")),
        )),
    }
}

fn with_variable(container: &Value, name: &str, text: &str) -> Value {
    let variables = container.get("env").map_or(&[][..], Value::items);
    let at = variables.iter().position(|it| it.text_at(&["name"]) == Some(name)).unwrap_or(variables.len());
    let variable =
        variables.get(at).cloned().unwrap_or_else(|| Value::map(vec![("name".into(), Value::string(name))], None));
    let variable = variable.with_at(&["valueFrom"], None).with_at(&["value"], Some(Value::string(text)));
    container.with(&[Step::Key("env".into()), Step::Index(at)], Some(variable))
}

fn set_replicas(data: &mut EditableResources, count: &str) -> Result<()> {
    let count: u32 = count
        .parse()
        .map_err(|_| problem(format!("`{count}` is not a number of replicas"), "give a whole number, 0 or more"))?;
    let (path, mut found) = (Path::of_keys(&["spec", "replicas"]), false);
    data.each_object(|name, object| {
        let is_scaled = SCALED.contains(&&*name.kind) || object.find(&path.0).is_some();
        found |= is_scaled;
        if is_scaled {
            object.with(&path.0, Some(Value::scalar(ScalarKind::Number, count.to_string())))
        } else {
            object.clone()
        }
    });
    found.then_some(()).ok_or_else(|| problem("nothing here has replicas", "for a plain file, use the function set"))
}

/// Bindings follow the service accounts that move.
fn set_namespace(data: &mut EditableResources, namespace: &str) {
    let objects =
        || data.items.iter().filter_map(|it| Some((it.resource.resource_ref.name.as_ref()?, &it.resource.value)));
    let definitions = objects().filter(|(name, object)| {
        &*name.kind == "CustomResourceDefinition" && object.text_at(&["spec", "scope"]) == Some("Cluster")
    });
    let global: FxHashSet<&str> =
        definitions.filter_map(|(_, object)| object.text_at(&["spec", "names", "kind"])).collect();
    let accounts: Vec<&ObjectName> =
        objects().map(|(name, _)| name).filter(|name| &*name.kind == "ServiceAccount").collect();
    let new = Some(Value::string(namespace));
    let follow = |_: &str, subject: &Value| {
        let is_it = |it: &&ObjectName| {
            subject.text_at(&["name"]) == Some(&it.name)
                && it.namespace.as_deref().is_none_or(|own| subject.text_at(&["namespace"]) == Some(own))
        };
        if subject.text_at(&["kind"]) == Some("ServiceAccount") && accounts.iter().any(is_it) {
            subject.with_at(&["namespace"], new.clone())
        } else {
            subject.clone()
        }
    };
    data.each_object(|name, object| {
        let object = object
            .map_children(|key, child| if key == "subjects" { child.map_children(follow) } else { child.clone() });
        let is_global =
            is_cluster_scoped(&name.kind) || global.contains(&*name.kind) || name.group() == "kustomize.config.k8s.io";
        if is_global { object } else { object.with_at(&["metadata", "namespace"], new.clone()) }
    });
}

fn replaced(value: &Value, replace: &dyn Fn(&str) -> String) -> Value {
    match value.text().filter(|_| value.kind() == Some(ScalarKind::String)) {
        Some(text) => {
            Value::tagged(crate::tree::ValueData::Scalar(ScalarKind::String, replace(text).into()), value.tag())
        }
        None => value.map_children(|_, child| replaced(child, replace)),
    }
}
