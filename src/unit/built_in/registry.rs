//! The function `set-registry`, which moves images and keeps their tags and digests.

use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::editable::EditableResources;
use super::kustomization::is_for_kustomize;
use crate::base::{below, join, problem};
use crate::kinds::well_known::{CONTAINER_KEYS, DEFINITION_KIND};
use crate::resource::Snapshot;
use crate::tree::{ScalarKind, Value};

const DOCKER_HUB: &str = "docker.io";

/// A name with an optional host, and then an optional tag and digest. The tag may be a variable, as in Compose.
static IMAGE: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?:[A-Za-z0-9][A-Za-z0-9.-]*(?::[0-9]+)?/)?[a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*";
    Regex::new(&format!(r"^({name})([:@][^\s/]+)?$")).expect("the pattern is valid")
});

/// Moves images to the registry `to`, which may have a path. With `from`, only those below that registry or path move,
/// and `to` takes its place. Without it, `to` takes the place of each image's host.
pub fn set_registry(resources: &mut EditableResources, from: Option<&str>, to: &str) -> Result<()> {
    let change = RegistryChange { from: from.map(prefix).transpose()?, to: prefix(to)? };
    let mut in_containers = FxHashSet::default();
    let mut new_names = Vec::new();
    for resource in resources.items.iter().map(|item| item.resource) {
        let (file, value) = (&resource.resource_ref.file, &resource.value);
        if is_for_kustomize(file, value) {
            let entries = value.get("images").map_or(&[][..], Value::items);
            new_names.extend(entries.iter().filter_map(|entry| Some((file, entry.text_at(&["newName"])?))));
        } else {
            map_images(value, Holder::Other, &mut |image| {
                in_containers.extend(split(image).map(|(name, _)| name.to_owned()));
                None
            });
        }
    }
    resources.each_resource(|resource_ref, value| {
        if value.text_at(&["kind"]) == Some(DEFINITION_KIND) {
            return value.clone();
        }
        let moved = map_images(value, Holder::Other, &mut |image| change.moved(image));
        let Some(entries) = value.get("images").filter(|_| is_for_kustomize(&resource_ref.file, value)) else {
            return moved;
        };
        let is_moved_here = |name: &str| {
            let is_from_other_layer = |(file, new_name): &(_, &str)| *file != &resource_ref.file && *new_name == name;
            in_containers.contains(name) || new_names.iter().any(is_from_other_layer)
        };
        moved.with_at(&["images"], Some(entries.map_children(|_, entry| change.moved_entry(entry, &is_moved_here))))
    });
    resources.pass_over_unread(|text| text.contains("image:") && text.contains(from.unwrap_or("")));
    Ok(())
}

/// Turns back what [`set_registry`] with `from` and `to` did to `original`. An image that was made from one of
/// `original` gets that one's name, and keeps its own tag. Any other image below `to` moves to `otherwise`, if given.
pub fn restore_registry(
    resources: &mut EditableResources,
    original: &Snapshot,
    (from, to): (Option<&str>, &str),
    otherwise: Option<&str>,
) -> Result<()> {
    let change = RegistryChange { from: from.map(prefix).transpose()?, to: prefix(to)? };
    let way_back = otherwise.map(prefix).transpose()?.map(|to| RegistryChange { from: Some(change.to.clone()), to });
    let mut original_names: FxHashMap<String, FxHashSet<String>> = FxHashMap::default();
    for (_, resource) in original.resources() {
        map_images_and_entries(&resource.resource_ref.file, &resource.value, &mut |image| {
            let (name, _) = split(image)?;
            let moved = change.moved(name).unwrap_or_else(|| name.to_owned());
            original_names.entry(moved).or_default().insert(name.to_owned());
            None
        });
    }
    let mut restored = |image: &str| {
        let (name, version) = split(image)?;
        // Images from two registries may have got one name.
        let known = original_names.get(name).filter(|names| names.iter().map(|name| full_name(name)).all_equal());
        match known.and_then(|names| names.iter().max_by_key(|name| (name.len(), *name))) {
            Some(original_name) => Some(format!("{original_name}{version}")),
            None => way_back.as_ref()?.moved(image),
        }
    };
    resources.each_resource(|resource_ref, value| map_images_and_entries(&resource_ref.file, value, &mut restored));
    Ok(())
}

/// As [`map_images`] for a resource in `file`, and also for the names in a kustomization's `images`.
fn map_images_and_entries(file: &str, value: &Value, change: &mut dyn FnMut(&str) -> Option<String>) -> Value {
    if value.text_at(&["kind"]) == Some(DEFINITION_KIND) {
        return value.clone();
    }
    let changed = map_images(value, Holder::Other, change);
    let Some(entries) = value.get("images").filter(|_| is_for_kustomize(file, value)) else { return changed };
    let entries = entries.map_children(|_, entry| {
        entry.map_children(|key, child| {
            let name = child.text().filter(|_| matches!(key, "name" | "newName"));
            name.and_then(&mut *change).map_or_else(|| child.clone(), Value::string)
        })
    });
    changed.with_at(&["images"], Some(entries))
}

/// A registry as it was typed, in full: `bitnami` stands for `docker.io/bitnami`.
fn prefix(typed: &str) -> Result<String> {
    let text = typed.trim_end_matches('/');
    if !matches!(split(&format!("{text}/image")), Some((_, ""))) {
        let hint = "write a host with an optional path, such as registry.example.com/mirror";
        return Err(problem(format!("`{typed}` is not a registry"), hint));
    }
    Ok(if starts_with_host(text) { text.to_owned() } else { join(DOCKER_HUB, text) })
}

/// An image's name, and its tag and digest with their signs. It is `None` for a text that is no image.
fn split(image: &str) -> Option<(&str, &str)> {
    Some(image.split_at(IMAGE.captures(image)?.get(1)?.end()))
}

fn starts_with_host(name: &str) -> bool {
    name.split('/').next().is_some_and(|first| first.contains(['.', ':']) || first == "localhost")
}

fn has_host(image: &str) -> bool {
    image.contains('/') && starts_with_host(image)
}

/// A name as a container runtime completes it: `nginx` is `docker.io/library/nginx`.
fn full_name(name: &str) -> String {
    let (host, path) = name.split_once('/').filter(|_| has_host(name)).unwrap_or((DOCKER_HUB, name));
    match host {
        DOCKER_HUB | "index.docker.io" if path.contains('/') => format!("{DOCKER_HUB}/{path}"),
        DOCKER_HUB | "index.docker.io" => format!("{DOCKER_HUB}/library/{path}"),
        _ => name.to_owned(),
    }
}

struct RegistryChange {
    from: Option<String>,
    to: String,
}

impl RegistryChange {
    /// The image in its new registry, if it is to move.
    fn moved(&self, image: &str) -> Option<String> {
        let (name, version) = split(image)?;
        let name = full_name(name);
        let from = self.from.as_deref().or(name.split('/').next())?;
        // If `to` lies above `from`, every image that is to move is below both.
        let is_move_up = self.from.is_some() && below(&self.to, from).is_some();
        if !is_move_up && (name == self.to || below(&self.to, &name).is_some()) {
            return None;
        }
        let moved = if name == from { self.to.clone() } else { format!("{}/{}", self.to, below(from, &name)?) };
        Some(moved + version)
    }

    /// An entry of a kustomization's `images`. Its `name` must go on matching the containers, so it moves only if they do.
    /// Those of a base outside the unit do not, and get their registry through `newName`.
    fn moved_entry(&self, entry: &Value, is_moved_here: &dyn Fn(&str) -> bool) -> Value {
        let Some(name) = entry.text_at(&["name"]) else { return entry.clone() };
        let is_here = split(name).is_some_and(|(name, _)| is_moved_here(name));
        let mut entry_after = entry.clone();
        if is_here && let Some(moved) = self.moved(name) {
            entry_after = entry_after.with_at(&["name"], Some(Value::string(moved)));
        }
        let new_name = entry.text_at(&["newName"]).or(split(name).map(|(name, _)| name).filter(|_| !is_here));
        match new_name.and_then(|new_name| self.moved(new_name)) {
            Some(moved) => entry_after.with_at(&["newName"], Some(Value::string(moved))),
            None => entry_after,
        }
    }
}

/// What a value is, as far as its key `image` is concerned.
#[derive(Clone, Copy, PartialEq)]
enum Holder {
    /// A pod's list of containers, or Compose's services.
    Containers,
    Container,
    Other,
}

/// `value` with each image in it replaced, where `change` gives another. Outside a container, a text counts as an image
/// only if it has a host, since the registry may be set elsewhere.
fn map_images(value: &Value, holder: Holder, change: &mut dyn FnMut(&str) -> Option<String>) -> Value {
    value.map_children(|key, child| {
        if holder == Holder::Containers {
            return map_images(child, Holder::Container, change);
        }
        if key != "image" {
            let has_containers = CONTAINER_KEYS.contains(&key) || matches!(key, "ephemeralContainers" | "services");
            return map_images(child, if has_containers { Holder::Containers } else { Holder::Other }, change);
        }
        let changed = match child.text() {
            Some(image) if has_host(image) || holder == Holder::Container && is_string(child) => {
                change(image).map(Value::string)
            }
            Some(_) => None,
            None => changed_in_parts(child, change),
        };
        changed.unwrap_or_else(|| map_images(child, Holder::Other, change))
    })
}

fn is_string(value: &Value) -> bool {
    value.kind() == Some(ScalarKind::String)
}

/// An image as the values of a Helm chart spell it: by `repository`, and perhaps by `registry`.
fn changed_in_parts(image: &Value, change: &mut dyn FnMut(&str) -> Option<String>) -> Option<Value> {
    let repository = image.text_at(&["repository"])?;
    let Some(registry) = image.text_at(&["registry"]).filter(|registry| starts_with_host(registry)) else {
        let moved = has_host(repository).then(|| change(repository))??;
        return Some(image.with_at(&["repository"], Some(Value::string(moved))));
    };
    let moved = change(&join(registry, repository))?;
    let same_repository = moved.strip_suffix(&format!("/{repository}")).map(|registry| (registry, repository));
    let (registry, repository) = same_repository.or(moved.split_once('/'))?;
    let with_registry = image.with_at(&["registry"], Some(Value::string(registry)));
    Some(with_registry.with_at(&["repository"], Some(Value::string(repository))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_keeps_its_path_its_tag_and_its_digest() {
        for (from, to, image, moved) in [
            (None, "m.io", "ghcr.io/a/b:1@sha256:ab", Some("m.io/a/b:1@sha256:ab")),
            (None, "m.io/hub/", "nginx:1.2", Some("m.io/hub/library/nginx:1.2")),
            (None, "m.io:5000", "localhost:5000/b", Some("m.io:5000/b")),
            (None, "m.io", "a/b:${TAG}", Some("m.io/a/b:${TAG}")),
            (None, "m.io/hub", "m.io/hub/a:1", None),
            (None, "m.io", "${IMAGE}", None),
            (None, "m.io", "https://example.com/logo.png", None),
            (Some("ghcr.io/a"), "m.io/x", "ghcr.io/a/b:1", Some("m.io/x/b:1")),
            (Some("ghcr.io/a"), "m.io/x", "ghcr.io/ab/b:1", None),
            (Some("ghcr.io/a/b"), "m.io/c", "ghcr.io/a/b:1", Some("m.io/c:1")),
            (Some("docker.io"), "m.io", "a/b", Some("m.io/a/b")),
            (Some("m.io/x"), "m.io", "m.io/x/b", Some("m.io/b")),
            (Some("m.io"), "m.io/x", "m.io/x/b", None),
        ] {
            let change = RegistryChange { from: from.map(|from| prefix(from).unwrap()), to: prefix(to).unwrap() };
            assert_eq!(change.moved(image).as_deref(), moved, "{image}");
        }
        assert!(prefix("https://m.io").is_err() && prefix("").is_err());
    }
}
