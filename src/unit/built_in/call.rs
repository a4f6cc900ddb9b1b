//! Calls a built-in function by its name. The short ones are here too.

use anyhow::{Result, anyhow};
use itertools::Itertools;

use super::editable::EditableResources;
use super::namespace::set_namespace;
use super::registry::set_registry;
use super::search_replace::search_replace;
use super::set_and_delete::{self, Caller, NewValue};
use crate::base::problem;
use crate::kinds::well_known::{CONTAINER_KEYS, DEFINITION_KIND, SCALED_KINDS};
use crate::resource::Snapshot;
use crate::tree::{Address, NameGlob, Path, ScalarKind, Step, Value};
use crate::unit::provenance::UnitProvenance;

/// Each built-in function, with its arguments.
pub const USAGE: &[&str] = &[
    "set ADDRESS VALUE",
    "set-json ADDRESS JSON",
    "delete ADDRESS",
    "set-image CONTAINER IMAGE",
    "set-env CONTAINER NAME VALUE",
    "set-replicas N",
    "set-namespace NAMESPACE",
    "set-registry [FROM] TO",
    "set-label KEY VALUE",
    "set-annotation KEY VALUE",
    "search-replace FROM TO",
];

/// What a function works on.
pub struct Scope<'a, 'b> {
    pub content: &'a Snapshot,
    /// Gives the content's provenance, by which an address also finds a resource under an earlier name.
    pub provenance: &'b dyn Fn() -> UnitProvenance,
    /// Names the file of a typed address from the content's directory.
    pub local_address: &'b dyn Fn(&Address) -> Address,
}

/// The resources after a built-in function. `words` are its name and its arguments, such as `set-replicas 3`.
pub fn apply<'a>(scope: &Scope<'a, '_>, words: &[String], caller: Caller) -> Result<EditableResources<'a>> {
    let mut resources = EditableResources::of(scope.content);
    let parse_address = |text: &str| match text.parse::<Address>() {
        Ok(address) => Ok((scope.local_address)(&address)),
        Err(cause) => Err(anyhow!(cause)),
    };
    match words.iter().map(String::as_str).collect_vec()[..] {
        ["set", address, text] => {
            let value = NewValue::Text(text);
            set_and_delete::set(&mut resources, &(scope.provenance)(), &parse_address(address)?, &value, caller)?
        }
        ["set-json", address, json] => {
            let value = NewValue::Typed(parse_json(json)?);
            set_and_delete::set(&mut resources, &(scope.provenance)(), &parse_address(address)?, &value, caller)?
        }
        ["delete", address] => {
            set_and_delete::delete(&mut resources, &(scope.provenance)(), &parse_address(address)?, caller)?
        }
        ["set-image", name, image] if !image.is_empty() => {
            let with_image = |container: &Value| container.with_at(&["image"], Some(Value::string(image)));
            change_containers(&mut resources, name, caller, &with_image)?
        }
        ["set-env", name, variable, text] => {
            change_containers(&mut resources, name, caller, &|container| with_variable(container, variable, text))?
        }
        ["set-replicas", count] => set_replicas(&mut resources, count, caller)?,
        ["set-namespace", namespace] if !namespace.is_empty() => set_namespace(&mut resources, namespace, caller),
        ["set-registry", to] => set_registry(&mut resources, None, to)?,
        ["set-registry", from, to] => set_registry(&mut resources, Some(from), to)?,
        ["set-label", key, text] if !key.is_empty() => set_metadata(&mut resources, "labels", key, text),
        ["set-annotation", key, text] if !key.is_empty() => set_metadata(&mut resources, "annotations", key, text),
        ["search-replace", from, to] if !from.is_empty() => search_replace(&mut resources, from, to, caller),
        _ => return Err(usage_error(words.first().map_or("", String::as_str))),
    }
    Ok(resources)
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
fn change_containers(
    resources: &mut EditableResources,
    name: &str,
    caller: Caller,
    change: &dyn Fn(&Value) -> Value,
) -> Result<()> {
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
    if caller != Caller::Rewrite && !seen_names.iter().any(|seen| pattern.matches(seen)) {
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

fn set_replicas(resources: &mut EditableResources, count: &str, caller: Caller) -> Result<()> {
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
    if caller != Caller::Rewrite && !is_any_scaled {
        return Err(problem("nothing here has replicas", "for a plain file, use the function set"));
    }
    Ok(())
}
