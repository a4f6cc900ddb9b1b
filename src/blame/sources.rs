//! `MutationSources`: blame as an index from resource and path to the mutation that last set it.

use rustc_hash::FxHashSet;
use serde_json::{Map, Value as Json, json};

use super::{Blame, BlamedField, BlamedResource};
use crate::base::{UnitPath, below};
use crate::format::yaml;
use crate::resource::{FieldPathPrinter, ResourceRef};

/// A view of a blame, with files named from `dir`.
pub struct MutationSources<'a> {
    pub blame: &'a Blame,
    pub dir: &'a str,
}

impl MutationSources<'_> {
    /// One commit may hold several mutations, as when an upgrade is squashed together with hand edits.
    pub fn mutation_id(field: &BlamedField) -> String {
        let sequence = field
            .origin
            .record
            .as_deref()
            .and_then(|name| name.split('-').next())
            .map_or(String::new(), |it| format!("-{it}"));
        format!("{}-{}{sequence}", &field.commit.to_string()[..12], field.origin.source.name())
    }

    fn mutations(&self) -> Map<String, Json> {
        let mut seen = FxHashSet::default();
        let fields = self
            .blame
            .fields()
            .filter(|(_, field)| seen.insert((field.commit, field.origin.source, field.origin.record.as_deref())));
        let describe = |(resource, field): (&BlamedResource, &BlamedField)| {
            let info = self.blame.commits.get(&field.commit);
            let about = json!({
                "source": field.origin.source,
                "commit": field.commit.to_string(),
                "author": self.blame.author(field.commit),
                "time": info.map(|info| &info.time),
                "summary": info.map(|info| &info.summary),
                "record": field.origin.record,
            "detail": resource.detail(field),
            });
            (MutationSources::mutation_id(field), about)
        };
        fields.map(describe).collect()
    }

    /// It is printed line by line, because a large unit has a hundred thousand paths.
    pub fn to_yaml(&self) -> String {
        let inline = |json: &Json| yaml::inline(&crate::tree::Value::from_json(json));
        let mut out = format!("version: 1\nresources:{}\n", if self.blame.resources.is_empty() { " []" } else { "" });
        for resource in &self.blame.resources {
            let file = below(self.dir, &resource.resource_ref.file)
                .filter(|it| !it.is_empty())
                .unwrap_or(&resource.resource_ref.file);
            let resource_ref = ResourceRef { file: UnitPath::new(file), ..resource.resource_ref.clone() };
            let [id, name, file] = [&*resource.lineage.id, &resource_ref.to_string(), file].map(yaml::inline_string);
            let aliases = inline(&json!(resource.lineage.aliases));
            out.push_str(&format!(
                "  - id: {id}\n    resource: {name}\n    file: {file}\n    aliases: {aliases}\n    paths:\n"
            ));
            let (mut seen, mut printer) = (FxHashSet::default(), FieldPathPrinter::default());
            for field in &resource.fields {
                let path = printer.print(&field.field_path).to_owned();
                let key = yaml::inline_string(&path);
                // A key on the line of its value may be only so long.
                let head = if key.len() > 1000 { format!("? {key}\n      ") } else { key };
                if seen.insert(path) {
                    let (kind, mutation) = (field.kind.name(), MutationSources::mutation_id(field));
                    out.push_str(&format!(
                        "      {head}: {{kind: {kind}, mutation: {mutation}, protected: {}}}\n",
                        field.is_protected()
                    ));
                }
            }
        }
        let mutations = self.mutations();
        out.push_str(if mutations.is_empty() { "mutations: {}\n" } else { "mutations:\n" });
        mutations.iter().for_each(|(id, about)| out.push_str(&format!("  {id}: {}\n", inline(about))));
        out
    }
}
