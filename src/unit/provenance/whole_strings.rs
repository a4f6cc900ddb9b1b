//! What a record that names a whole YAML string says of the fields in it.
//!
//! Records of version 1 may have such entries. They hold for as long as the string has the text that they give.

use itertools::Itertools;

use super::record_index::ValueOrigin;
use super::rules::ResourceRecords;
use crate::resource::{Field, FieldPath, ParsedFile, Resource, fields};
use crate::tree::Path;

/// The opened YAML strings of one resource, each as one field that is listed against the base.
pub struct WholeStrings(Vec<(Path, Field)>);

impl WholeStrings {
    /// `root` is the path of the whole resource.
    pub fn of(
        ours: Option<(&ParsedFile, &Resource)>,
        base: Option<(&ParsedFile, &Resource)>,
        root: &FieldPath,
    ) -> WholeStrings {
        let Some((file, resource)) = ours else { return WholeStrings(Vec::new()) };
        let strings = file.yaml_strings(resource);
        let opened = strings.iter().filter(|string| resource.value.find(&string.path.0) != Some(&string.text));
        let paths = opened.map(|string| &string.path).collect_vec();
        if paths.is_empty() {
            return WholeStrings(Vec::new());
        }
        let value = file.with_whole_yaml_strings(resource);
        let base_value = base.map(|(file, resource)| file.with_whole_yaml_strings(resource));
        let listed = fields(Some((&value, None)), base_value.as_ref(), root.clone());
        let present = listed.into_iter().filter(|field| field.value.is_some());
        let with_paths = present.map(|field| (field.field_path.index_path(), field));
        WholeStrings(with_paths.filter(|(path, _)| paths.contains(&path)).collect())
    }

    /// Whether the resource has no such string.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The origin that a record gives the string around a field, unless a newer record is about the field itself.
    pub fn origin_of<'r>(&self, field: &Field, records: &ResourceRecords<'r>) -> Option<&'r ValueOrigin> {
        let holds_field = |path: &Path| field.field_path.up_to(path.0.len()).index_path() == *path;
        let (_, string) = self.0.iter().find(|(path, _)| holds_field(path))?;
        // The flag of an edited text is about the edits, and upstream's changes to its other lines still come in.
        if string.value != string.other_value && field.value == field.other_value {
            return None;
        }
        records.directories.iter().find_map(|&(index, ref id)| {
            let is_newest = index.last_mention(id, string) > index.last_mention(id, field);
            index.recorded(id, string).filter(|_| is_newest)
        })
    }
}
