//! The built-in functions, which make the edits that release scripts commonly make.

use anyhow::{Result, anyhow};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::editable::EditableResources;
use super::set_and_delete::{self, Caller, NewValue};
use crate::base::problem;
use crate::git::Repo;
use crate::kinds::well_known::{
    CONTAINER_KEYS, DEFINITION_KIND, KUSTOMIZE_GROUP, SCALED_KINDS, SERVICE_ACCOUNT_KIND, SUBJECTS_KEY,
};
use crate::resource::{ObjectName, is_cluster_scoped};
use crate::tree::{Address, NameGlob, Path, ScalarKind, Step, Value, ValueData};
use crate::unit::{Unit, addresses};

/// Each built-in function, with its arguments.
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

/// The unit's resources after a built-in function. `words` are its name and its arguments, such as `set-replicas 3`.
pub fn apply<'a>(repo: &Repo, unit: &'a Unit, words: &[String], caller: Caller) -> Result<EditableResources<'a>> {
    let mut resources = EditableResources::of(&unit.content);
    match words.iter().map(String::as_str).collect_vec()[..] {
        ["set", address, text] => {
            set_and_delete::set(&mut resources, unit, &parse_address(repo, unit, address)?, &NewValue::Text(text))?
        }
        ["set-json", address, json] => {
            let value = NewValue::Typed(parse_json(json)?);
            set_and_delete::set(&mut resources, unit, &parse_address(repo, unit, address)?, &value)?
        }
        ["delete", address] => {
            set_and_delete::delete(&mut resources, unit, &parse_address(repo, unit, address)?, caller)?
        }
        ["set-image", name, image] if !image.is_empty() => {
            let with_image = |container: &Value| container.with_at(&["image"], Some(Value::string(image)));
            change_containers(&mut resources, name, &with_image)?
        }
        ["set-env", name, variable, text] => {
            change_containers(&mut resources, name, &|container| with_variable(container, variable, text))?
        }
        ["set-replicas", count] => set_replicas(&mut resources, count)?,
        ["set-namespace", namespace] if !namespace.is_empty() => set_namespace(&mut resources, namespace),
        ["set-label", key, text] if !key.is_empty() => set_metadata(&mut resources, "labels", key, text),
        ["set-annotation", key, text] if !key.is_empty() => set_metadata(&mut resources, "annotations", key, text),
        ["search-replace", from, to] if !from.is_empty() => search_replace(&mut resources, from, to, caller),
        _ => return Err(usage_error(words.first().map_or("", String::as_str))),
    }
    Ok(resources)
}

fn parse_address(repo: &Repo, unit: &Unit, text: &str) -> Result<Address> {
    let address: Address = text.parse::<Address>().map_err(|cause| anyhow!(cause))?;
    Ok(addresses::local(repo, &unit.dir, &address))
}

fn parse_json(text: &str) -> Result<Value> {
    match serde_json::from_str(text) {
        Ok(json) => Ok(Value::from_json(&json)),
        Err(error) => Err(problem(format!("the value is not JSON: {error}"), "put a string in double quotes")),
    }
}

fn usage_error(name: &str) -> anyhow::Error {
    match USAGE.iter().find(|usage| usage.split(' ').next() == Some(name)) {
        Some(usage) => problem(format!("the arguments of {name} do not fit"), format!("write `{usage}`")),
        None => {
            problem(format!("there is no function `{name}`"), format!("the built-in ones are: {}", USAGE.join(", ")))
        }
    }
}

/// Sets a label or an annotation of every object. `map` is the key in `metadata` that holds them.
fn set_metadata(resources: &mut EditableResources, map: &str, key: &str, text: &str) {
    resources.each_object(|_, object| object.with_at(&["metadata", map, key], Some(Value::string(text))));
}

/// Changes every container whose name matches the pattern, at any depth of any object.
fn change_containers(resources: &mut EditableResources, name: &str, change: &dyn Fn(&Value) -> Value) -> Result<()> {
    let pattern = NameGlob::pattern(name);
    let mut seen_names = Vec::new();
    let mut change_if_named = |container: &Value| {
        let container_name = container.text_at(&["name"]).unwrap_or("");
        seen_names.push(container_name.to_owned());
        if pattern.matches(container_name) { change(container) } else { container.clone() }
    };
    resources.each_object(|name, object| {
        if &*name.kind == DEFINITION_KIND { object.clone() } else { map_containers("", object, &mut change_if_named) }
    });
    if !seen_names.iter().any(|seen| pattern.matches(seen)) {
        let hint = format!("the containers here are: {}", seen_names.iter().sorted().dedup().join(", "));
        return Err(problem(format!("no container is named `{name}`"), hint));
    }
    Ok(())
}

/// `value`, which stands under `key`, with each container in it changed.
fn map_containers(key: &str, value: &Value, change: &mut dyn FnMut(&Value) -> Value) -> Value {
    if CONTAINER_KEYS.contains(&key) && value.as_list().is_some() {
        value.map_children(|_, container| change(container))
    } else {
        value.map_children(|key, child| map_containers(key, child, change))
    }
}

/// The container with an environment variable set. A new variable goes last.
fn with_variable(container: &Value, name: &str, text: &str) -> Value {
    let variables = container.get("env").map_or(&[][..], Value::items);
    let (index, variable) = match variables.iter().position(|variable| variable.text_at(&["name"]) == Some(name)) {
        Some(index) => (index, variables[index].clone()),
        None => (variables.len(), Value::map(vec![("name".into(), Value::string(name))], None)),
    };
    let variable = variable.with_at(&["valueFrom"], None).with_at(&["value"], Some(Value::string(text)));
    container.with(&[Step::Key("env".into()), Step::Index(index)], Some(variable))
}

fn set_replicas(resources: &mut EditableResources, count: &str) -> Result<()> {
    let Ok(count) = count.parse::<u32>() else {
        return Err(problem(format!("`{count}` is not a number of replicas"), "give a whole number, 0 or more"));
    };
    let path = Path::of_keys(&["spec", "replicas"]);
    let mut is_any_scaled = false;
    resources.each_object(|name, object| {
        if !SCALED_KINDS.contains(&&*name.kind) && object.find(&path.0).is_none() {
            return object.clone();
        }
        is_any_scaled = true;
        object.with(&path.0, Some(Value::scalar(ScalarKind::Number, count.to_string())))
    });
    if !is_any_scaled {
        return Err(problem("nothing here has replicas", "for a plain file, use the function set"));
    }
    Ok(())
}

/// Moves every namespaced object. A role binding's subject moves too if it is one of the unit's service accounts.
fn set_namespace(resources: &mut EditableResources, namespace: &str) {
    let mut cluster_scoped_kinds = FxHashSet::<&str>::default();
    let mut accounts = Vec::new();
    for resource in resources.items.iter().map(|item| item.resource) {
        let Some(name) = &resource.resource_ref.name else { continue };
        if &*name.kind == SERVICE_ACCOUNT_KIND {
            accounts.push(name);
        } else if &*name.kind == DEFINITION_KIND && resource.value.text_at(&["spec", "scope"]) == Some("Cluster") {
            cluster_scoped_kinds.extend(resource.value.text_at(&["spec", "names", "kind"]));
        }
    }
    let move_subject = |_: &str, subject: &Value| {
        if accounts.iter().any(|account| names_account(subject, account)) {
            subject.with_at(&["namespace"], Some(Value::string(namespace)))
        } else {
            subject.clone()
        }
    };
    resources.each_object(|name, object| {
        let object =
            object.map_children(
                |key, child| if key == SUBJECTS_KEY { child.map_children(move_subject) } else { child.clone() },
            );
        let has_no_namespace = is_cluster_scoped(&name.kind)
            || cluster_scoped_kinds.contains(&*name.kind)
            || name.group() == KUSTOMIZE_GROUP;
        if has_no_namespace {
            object
        } else {
            object.with_at(&["metadata", "namespace"], Some(Value::string(namespace)))
        }
    });
}

/// Whether a role binding's subject is this service account. An account without a namespace may be in any.
fn names_account(subject: &Value, account: &ObjectName) -> bool {
    subject.text_at(&["kind"]) == Some(SERVICE_ACCOUNT_KIND)
        && subject.text_at(&["name"]) == Some(&account.name)
        && account.namespace.as_deref().is_none_or(|namespace| subject.text_at(&["namespace"]) == Some(namespace))
}

/// Replaces text in every string. A trigger that replaces `app` by `app-prod` must not make `app-prod-prod` on its
/// second run, so it passes over the text that is already replaced.
fn search_replace(resources: &mut EditableResources, from: &str, to: &str, caller: Caller) {
    let would_repeat = caller == Caller::Trigger && to.contains(from);
    let replace = |text: &str| {
        if would_repeat { text.split(to).map(|part| part.replace(from, to)).join(to) } else { text.replace(from, to) }
    };
    for item in resources.items.iter_mut().filter(|item| !item.file.is_sealed()) {
        item.value = item.value.as_ref().map(|value| map_strings(value, &replace));
    }
}

fn map_strings(value: &Value, change: &dyn Fn(&str) -> String) -> Value {
    match (value.kind(), value.text()) {
        (Some(ScalarKind::String), Some(text)) => {
            Value::tagged(ValueData::Scalar(ScalarKind::String, change(text).into()), value.tag())
        }
        _ => value.map_children(|_, child| map_strings(child, change)),
    }
}
