//! The ResourceList, which a KRM function reads and prints.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::spelling::with_old_spelling;
use crate::base::problem;
use crate::format::yaml::{self, CommentSource, ItemLayout};
use crate::format::{FormatRegistry, embedded};
use crate::resource::ObjectName;
use crate::tree::Value;
use crate::unit::built_in::{EditableResource, EditableResources};

/// The prefix of the annotations that tell a function where an object is stored.
const INTERNAL_PREFIX: &str = "internal.config.kubernetes.io/";
/// Older functions know only the second prefix, so we write both.
const PREFIXES: [&str; 2] = [INTERNAL_PREFIX, "config.kubernetes.io/"];
const OLDER_ANNOTATIONS: [&str; 3] = ["config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id"];
/// The annotation by which we recognize an object that the function has renamed.
const ID_ANNOTATION: &str = "internal.config.kubernetes.io/id";

/// The text of the function's input: the unit's objects with their comments, and its configuration.
pub fn input(resources: &EditableResources, function_config: Value) -> String {
    let mut items = String::new();
    for (id, item) in resources.items.iter().enumerate() {
        let Some(object) = with_location(id, item) else { continue };
        let source = item.file.parsed().zip(item.file.node(item.resource));
        let printed = yaml::document_with_comments(&object, source.map(|(file, node)| CommentSource { file, node }));
        for (number, line) in printed.split_inclusive('\n').enumerate() {
            let start = match (number, line) {
                (0, _) => "  - ",
                (_, "\n") => "",
                _ => "    ",
            };
            items.extend([start, line]);
        }
    }
    let items_key = if items.is_empty() { "items: []" } else { "items:" };
    let config = yaml::document(&Value::map(vec![("functionConfig".into(), function_config)], None), ItemLayout::Block);
    format!("apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n{items_key}\n{items}{config}")
}

/// The configuration that `settings` of the form `key=value` make, which is a ConfigMap.
pub fn config_map(settings: &[&String]) -> Value {
    let settings = string_map(settings.iter().filter_map(|setting| setting.split_once('=')));
    string_map([("apiVersion", "v1"), ("kind", "ConfigMap")])
        .with_at(&["metadata", "name"], Some(Value::string("function-input")))
        .with_at(&["data"], Some(settings))
}

/// Gives `resources` the objects that `program` printed. An object that it was given and left out is deleted.
pub fn take_output(
    resources: &mut EditableResources,
    output: Option<&Value>,
    program: &str,
    formats: FormatRegistry,
) -> Result<()> {
    let invalid = |what: &str| {
        let hint = "a KRM function prints one ResourceList, with all the objects that are to stay";
        problem(format!("{program} printed {what}"), hint)
    };
    let objects = output.and_then(|list| list.get("items")?.as_list());
    let objects = objects.ok_or_else(|| invalid("no ResourceList with items"))?;

    // The objects that were sent, by resource. Each is taken out when it comes back.
    let mut sent = resources.items.iter().map(as_written).collect_vec();
    for (item, object) in resources.items.iter_mut().zip(&sent) {
        if object.is_some() {
            item.value = None;
        }
    }
    let mut seen = FxHashSet::default();
    for object in objects {
        let name = ObjectName::of(object).ok_or_else(|| invalid("an item without a kind and a name"))?;
        let path = PREFIXES.iter().find_map(|prefix| annotation(object, &format!("{prefix}path")));
        if !seen.insert((path, name.identity().map(str::to_owned))) {
            return Err(invalid(&format!("{name} twice")));
        }
        if let Some(index) = find_sent(resources, &sent, object, &name)
            && path.is_none_or(|path| *path == *resources.items[index].file.path)
            && let Some(old) = sent[index].take()
        {
            let item = &mut resources.items[index];
            let new = with_old_spelling(&old, &without_location(object, Some(&old)));
            item.value = Some(embedded::open(&new, Some((&old, &item.old_value))));
        } else {
            tracing::debug!(object = %name, "a function printed an object that is new, or in another file");
            resources.add(formats, path, &name, without_location(object, None))?;
        }
    }
    Ok(())
}

/// The index of the resource that `object` is a version of: by its id, or if the function dropped that, by its name.
fn find_sent(
    resources: &EditableResources,
    sent: &[Option<Value>],
    object: &Value,
    name: &ObjectName,
) -> Option<usize> {
    let is_awaited = |index: &usize| sent.get(*index).is_some_and(Option::is_some);
    let has_name = |index: &usize| resources.items[*index].resource.resource_ref.identity() == Some(name.identity());
    let by_id = annotation(object, ID_ANNOTATION).and_then(|id| id.parse().ok()).filter(is_awaited);
    by_id.or_else(|| (0..sent.len()).filter(is_awaited).find(has_name))
}

fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object.text_at(&["metadata", "annotations", key])
}

fn string_map<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> Value {
    Value::map(entries.into_iter().map(|(key, text)| (key.into(), Value::string(text))).collect(), None)
}

/// An object with its embedded configuration left as strings, or `None` for a resource that no function is given.
fn as_written(item: &EditableResource) -> Option<Value> {
    if item.resource.resource_ref.name.is_none() || item.file.is_sealed() {
        return None;
    }
    let document = item.file.parsed()?.documents().get(item.resource.document)?;
    match item.resource.item {
        Some(index) => document.get("items")?.items().get(index).cloned(),
        None => Some(document.clone()),
    }
}

/// The object, with the annotations that give its file, its index there, and `id`.
fn with_location(id: usize, item: &EditableResource) -> Option<Value> {
    let mut object = as_written(item)?;
    let mut annotate = |key: &str, text: String| {
        object = object.with_at(&["metadata", "annotations", key], Some(Value::string(text)));
    };
    for prefix in PREFIXES {
        annotate(&format!("{prefix}path"), item.file.path.to_string());
        annotate(&format!("{prefix}index"), item.resource.document.to_string());
    }
    annotate(ID_ANNOTATION, id.to_string());
    Some(object)
}

/// The inverse of [`with_location`]. If no annotation is left, the key stays only where `old` had it empty.
fn without_location(object: &Value, old: Option<&Value>) -> Value {
    let keys = ["metadata", "annotations"];
    let mut annotations = object.at(&keys).map_or(&[][..], Value::entries).to_vec();
    annotations.retain(|(key, _)| !key.starts_with(INTERNAL_PREFIX) && !OLDER_ANNOTATIONS.contains(&&**key));
    if annotations.is_empty() {
        let old_empty = old.and_then(|old| old.at(&keys)).filter(|annotations| annotations.is_field());
        return object.with_at(&keys, old_empty.cloned());
    }
    object.with_at(&keys, Some(Value::map(annotations, None)))
}
