//! The places of all fields of a rendering, in the form in which they are cached.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::flows::Flows;
use super::rendered::Rendered;
use super::site::{Site, SiteId};
use super::sources::{FileId, Sources};
use super::templates::TemplateLines;
use super::text::text_of;
use crate::base::RepoPath;
use crate::render::{FieldPlaces, Place, SourceFile};
use crate::tree::{ScalarKind, Value};

/// Where each field of a rendering is set.
#[derive(Default, Serialize, Deserialize)]
pub struct Places {
    files: Vec<RepoPath>,
    /// For each resource, the position of its first field.
    first_fields: Vec<usize>,
    fields: Vec<StoredField>,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredField {
    set_at: Vec<StoredPlace>,
    shadows: Vec<StoredPlace>,
    template: Option<FileId>,
}

#[derive(Serialize, Deserialize)]
struct StoredPlace {
    file: FileId,
    line: usize,
    value: Option<StoredValue>,
}

#[derive(Serialize, Deserialize)]
enum StoredValue {
    Null,
    Bool(String),
    Number(String),
    Text(String),
}

impl Places {
    pub(super) fn new(
        sources: &Sources,
        rendered: &Rendered,
        templates: &TemplateLines,
        sites: &[Site],
        flows: &Flows,
        shadows: &[Vec<SiteId>],
    ) -> Places {
        let fields = rendered.fields.iter().enumerate().map(|(id, field)| {
            let is_long_text = text_of(&field.value).contains('\n') || field.comparable.contains('\n');
            let places_of = |ids: &[SiteId]| {
                let places = ids.iter().map(|&id| StoredPlace::of(&sites[id], is_long_text));
                places.unique_by(|place| (place.file, place.line)).collect_vec()
            };
            if !flows.sites[id].is_empty() {
                let (set_at, mut shadows) = (places_of(&flows.sites[id]), places_of(&shadows[id]));
                shadows.retain(|shadow| !set_at.iter().any(|place| place.is_at(shadow.file, shadow.line)));
                return StoredField { set_at, shadows, template: None };
            }
            if flows.is_in_doubt[id] {
                return StoredField::default();
            }
            let origin = templates.origin(id);
            let place = origin.line.map(|line| StoredPlace { file: line.file, line: line.line, value: None });
            let template = origin.line.map(|line| line.file).or(origin.document);
            StoredField { set_at: place.into_iter().collect(), shadows: Vec::new(), template }
        });
        let files = sources.iter().map(|(_, source)| source.path.clone()).collect();
        Places { files, first_fields: rendered.first_fields.clone(), fields: fields.collect() }
    }

    /// The places of a field, given the position of its resource in the rendering, and its own position among the
    /// [`fields`](crate::resource::fields) of that resource. Strings that hold configuration count as opened.
    pub fn of(&self, resource: usize, field: usize) -> FieldPlaces {
        let Some(stored) = self.first_fields.get(resource).and_then(|first| self.fields.get(first + field)) else {
            return FieldPlaces::default();
        };
        FieldPlaces {
            set_at: stored.set_at.iter().map(|place| self.place(place)).collect(),
            shadows: stored.shadows.iter().map(|place| self.place(place)).collect(),
            template: stored.template.map(|file| self.files[file].clone()),
            ..FieldPlaces::default()
        }
    }

    fn place(&self, stored: &StoredPlace) -> Place {
        let value = stored.value.as_ref().map(|value| match value {
            StoredValue::Null => Value::scalar(ScalarKind::Null, ""),
            StoredValue::Bool(text) => Value::scalar(ScalarKind::Bool, text.as_str()),
            StoredValue::Number(text) => Value::scalar(ScalarKind::Number, text.as_str()),
            StoredValue::Text(text) => Value::string(text.as_str()),
        });
        Place { file: SourceFile::InRepo(self.files[stored.file].clone()), line: stored.line, value }
    }
}

impl StoredPlace {
    /// A field that is a long text names the line on which each of its strings starts, and not each line of those.
    fn of(site: &Site, is_long_text: bool) -> StoredPlace {
        let scalar = &site.scalar;
        if let Some(line) = scalar.string_line.filter(|_| is_long_text) {
            return StoredPlace { file: scalar.file, line, value: None };
        }
        let value = scalar.value.kind().map(|kind| match kind {
            ScalarKind::Null => StoredValue::Null,
            ScalarKind::Bool => StoredValue::Bool(scalar.text().into()),
            ScalarKind::Number => StoredValue::Number(scalar.text().into()),
            _ => StoredValue::Text(scalar.text().into()),
        });
        StoredPlace { file: scalar.file, line: scalar.line, value }
    }

    fn is_at(&self, file: FileId, line: usize) -> bool {
        self.file == file && self.line == line
    }
}
