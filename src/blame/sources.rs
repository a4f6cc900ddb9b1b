//! The sidecar `MutationSources`: an index from each resource and path to the mutation that last set it.

use rustc_hash::FxHashSet;
use serde_json::{Map, Value as Json, json};
use xxhash_rust::xxh3::xxh3_128;

use super::outcome::{Blame, BlamedField, BlamedResource};
use crate::base::{UnitPath, below};
use crate::format::yaml;
use crate::resource::{FieldPathPrinter, Masking, ResourceRef};
use crate::tree::Value;

/// YAML allows 1024 characters for a key on the line of its value. A longer key needs a line that starts with `?`.
const LONGEST_INLINE_KEY: usize = 1000;

/// A blame in the form of the sidecar.
pub struct MutationSources<'a> {
    pub blame: &'a Blame,
    /// The directory from which files are named.
    pub dir: &'a str,
}

impl MutationSources<'_> {
    /// The id of the mutation that set a field: its commit, its source, and the number of its record if it has one.
    ///
    /// The commit alone is not enough, because an upgrade may be squashed together with hand edits.
    pub fn mutation_id(field: &BlamedField) -> String {
        let mut id = format!("{}-{}", &field.commit.to_string()[..12], field.origin.source.name());
        if let Some(number) = field.origin.record.as_deref().and_then(|name| name.split('-').next()) {
            id.push('-');
            id.push_str(number);
        }
        id
    }

    /// The text of the sidecar.
    pub fn to_yaml(&self) -> String {
        self.to_yaml_with(Masking::Full)
    }

    /// The same text for any masking. It is printed line by line, because a large unit has a hundred thousand paths.
    pub fn to_yaml_with(&self, masking: Masking) -> String {
        let mut out = String::from("version: 1\n");
        out.push_str(if self.blame.resources.is_empty() { "resources: []\n" } else { "resources:\n" });
        for resource in &self.blame.resources {
            self.print_names(resource, &mut out);
            print_paths(resource, masking, &mut out);
        }
        let mutations = self.mutations();
        out.push_str(if mutations.is_empty() { "mutations: {}\n" } else { "mutations:\n" });
        for (id, mutation) in &mutations {
            out.push_str(&format!("  {id}: {}\n", inline_yaml(mutation)));
        }
        out
    }

    fn print_names(&self, resource: &BlamedResource, out: &mut String) {
        let file_from_root = &resource.resource_ref.file;
        let file = below(self.dir, file_from_root).filter(|file| !file.is_empty()).unwrap_or(file_from_root);
        let resource_ref = ResourceRef { file: UnitPath::new(file), ..resource.resource_ref.clone() };
        let [id, name, file] = [&*resource.lineage.id, &resource_ref.to_string(), file].map(yaml::inline_string);
        let aliases = inline_yaml(&json!(resource.lineage.aliases));
        out.push_str(&format!("  - id: {id}\n    resource: {name}\n    file: {file}\n    aliases: {aliases}\n"));
    }

    /// A description of each mutation that set any field, by its id.
    fn mutations(&self) -> Map<String, Json> {
        let mut mutations = Map::new();
        let mut seen = FxHashSet::default();
        for (resource, field) in self.blame.fields() {
            if !seen.insert((field.commit, field.origin.source, field.origin.record.as_deref())) {
                continue;
            }
            let info = self.blame.commits.get(&field.commit);
            let mutation = json!({
                "source": field.origin.source,
                "commit": field.commit.to_string(),
                "author": self.blame.author(field.commit),
                "time": info.map(|info| &info.time),
                "summary": info.map(|info| &info.summary),
                "record": field.origin.record,
                "detail": resource.detail(field),
            });
            mutations.insert(MutationSources::mutation_id(field), mutation);
        }
        mutations
    }
}

/// Prints a line for each path. Of two fields whose paths are printed alike, only the first is listed.
fn print_paths(resource: &BlamedResource, masking: Masking, out: &mut String) {
    out.push_str("    paths:\n");
    let mut seen = FxHashSet::default();
    let mut printer = FieldPathPrinter::new(masking);
    for field in &resource.fields {
        let path = printer.print(&resource.resource_ref, &field.field_path);
        if !seen.insert(xxh3_128(path.as_bytes())) {
            continue;
        }
        let mut key = yaml::inline_string(path);
        if key.len() > LONGEST_INLINE_KEY {
            key = format!("? {key}\n      ");
        }
        let (kind, mutation, protected) =
            (field.kind.name(), MutationSources::mutation_id(field), field.is_protected());
        out.push_str(&format!("      {key}: {{kind: {kind}, mutation: {mutation}, protected: {protected}}}\n"));
    }
}

fn inline_yaml(json: &Json) -> String {
    yaml::inline(&Value::from_json(json))
}
