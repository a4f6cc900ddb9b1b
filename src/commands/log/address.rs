//! Looks up a log's address in the newest files, to turn a line into paths and to catch an address that names nothing.

use anyhow::Result;
use itertools::Itertools;

use super::comparison::is_configuration;
use crate::base::{RepoPath, problem};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::{
    Field, FieldPath, ResourceRef, Snapshot, address_of, fields, names_field_or_line, names_resource, nearest,
};
use crate::tree::Address;

/// The fields that a file or a directory has in one state.
pub struct NewestFields {
    /// Each has its resource and its line.
    fields: Vec<(ResourceRef, Field, Option<usize>)>,
    files: Vec<ResourceRef>,
}

impl NewestFields {
    /// Reads the fields of the resources that the address may name, or of all if it names none.
    pub fn read(repo: &Repo, view: &RepoView, scope: &RepoPath, address: &Address) -> Result<NewestFields> {
        let files = repo.files(view, &[scope], |path| is_configuration(repo, path))?;
        let snapshot = Snapshot::parse(files, FormatRegistry::of_repo(repo));
        let catalog = snapshot.catalog();
        let is_named = |name: &ResourceRef| address.readings.iter().any(|reading| names_resource(reading, name));
        let names_any = snapshot.resources().any(|(_, resource)| is_named(&resource.resource_ref));
        let mut all = Vec::new();
        for (file, resource) in snapshot.resources().filter(|(_, own)| !names_any || is_named(&own.resource_ref)) {
            let root = FieldPath::root(catalog.schema(resource.resource_ref.name.as_ref()));
            for field in fields(Some((&resource.value, file.node(resource))), None, root) {
                let line = file.parsed().zip(field.offset).map(|(text, offset)| text.line_of(offset));
                all.push((resource.resource_ref.clone(), field, line));
            }
        }
        let without_fields = snapshot.files.values().filter(|file| file.resources.is_empty());
        Ok(NewestFields { fields: all, files: without_fields.map(|file| ResourceRef::of_file(&file.path)).collect() })
    }

    fn at<'a>(&'a self, address: &'a Address) -> impl Iterator<Item = (&'a ResourceRef, &'a FieldPath)> {
        let named = self.fields.iter().filter(|(name, field, line)| {
            names_field_or_line(address, std::slice::from_ref(name), &field.field_path, *line, field.value.as_ref())
        });
        named.map(|(name, field, _)| (name, &field.field_path))
    }

    /// Lines move, so an address by line also gets the paths of the fields that are on that line now.
    pub fn with_paths_for_line(&self, address: &Address) -> Address {
        let mut with_paths = address.clone();
        for (name, field_path) in self.at(address) {
            let file = if name.name.is_some() { format!("{}:", name.file) } else { String::new() };
            let by_path = format!("./{file}{}", address_of(name, &field_path.path())).parse::<Address>();
            with_paths.readings.extend(by_path.into_iter().flat_map(|address| address.readings));
        }
        with_paths
    }

    /// Fails if the address names nothing. An empty log would otherwise pass a typing error off as a quiet week.
    pub fn require(&self, address: &Address) -> Result<()> {
        let names_file =
            |file| address.readings.iter().any(|reading| reading.file.is_some() && names_resource(reading, file));
        if self.at(address).next().is_some() || self.files.iter().any(names_file) {
            return Ok(());
        }
        let near = nearest(address, self.fields.iter().map(|(name, field, _)| (name, &field.field_path)));
        let hint = if near.is_empty() {
            "there is no configuration here".to_owned()
        } else {
            format!("the nearest are {}", near.iter().join(", "))
        };
        Err(problem(format!("no revision, file or field matches `{address}` in these commits"), hint))
    }
}
