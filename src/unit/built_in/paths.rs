//! Reads and writes the value at a path of a resource. The path may lead into a YAML string.

use anyhow::Result;

use super::documents::splice_into_string;
use super::editable::EditableResource;
use crate::base::problem;
use crate::format::yaml::Yaml;
use crate::format::{Format, embedded};
use crate::kinds::yaml_places;
use crate::resource::address_of;
use crate::tree::{Path, Step, Value};

impl EditableResource<'_> {
    /// What the resource is to have at a path of keys and indices.
    pub fn find(&self, path: &Path) -> Option<Value> {
        let root = self.value.as_ref()?;
        let Some((outer, inner)) = split_at_string(root, path) else { return root.find(&path.0).cloned() };
        embedded::open_yaml_string(root.find(outer)?)?.find(inner).cloned()
    }

    /// Gives the resource `new` at a path of keys and indices, or with `None`, deletes what is there.
    pub fn put(&mut self, path: &Path, new: Option<Value>) -> Result<()> {
        let Some(root) = &self.value else { return Ok(()) };
        let Some((outer, inner)) = split_at_string(root, path) else {
            self.value = Some(with_new_string_printed(root, root.with(&path.0, new), path));
            return Ok(());
        };
        let Some(string) = root.find(outer).and_then(|string| string_with(string, inner, new)) else {
            let address = address_of(&self.resource.resource_ref, &Path(outer.to_vec()));
            return Err(problem(
                format!("the YAML in {address} cannot be changed so that it reads back as meant"),
                "set the whole string, or edit the file by hand",
            ));
        };
        self.value = Some(root.with(outer, Some(string)));
        Ok(())
    }
}

/// If a path leads into a YAML string, the steps to that string and those within it.
fn split_at_string<'p>(root: &Value, path: &'p Path) -> Option<(&'p [Step], &'p [Step])> {
    let (outer, inner) = path.0.split_at(place_on_the_way(root, path)?.0.len());
    embedded::format_of_yaml_string(root.find(outer)?).map(|_| (outer, inner))
}

fn place_on_the_way(root: &Value, path: &Path) -> Option<Path> {
    yaml_places(root).into_iter().find(|place| place.0.len() < path.0.len() && path.0.starts_with(&place.0))
}

fn string_with(string: &Value, steps: &[Step], new: Option<Value>) -> Option<Value> {
    let old_data = embedded::open_yaml_string(string)?;
    let data = old_data.with(steps, new);
    if data == old_data {
        return Some(string.clone());
    }
    splice_into_string(embedded::format_of_yaml_string(string), "", string.text()?, &data)
}

/// If the keys that were added for `path` pass the place of a YAML string, what they put there becomes that string.
fn with_new_string_printed(old: &Value, new: Value, path: &Path) -> Value {
    let Some(place) = place_on_the_way(&new, path) else { return new };
    let was_vacant = old.find(&place.0).is_none_or(|old| old.is_field());
    match new.find(&place.0) {
        Some(data) if was_vacant && !data.is_field() => {
            new.with(&place.0, Some(Value::string(Yaml.print(std::slice::from_ref(data)))))
        }
        _ => new,
    }
}
