//! The choices that every report is given.

use super::value_text::ShownValue;
use crate::base::UnitPath;
use crate::git::Repo;
use crate::merge::Change;
use crate::resource::{FieldPath, Masking, ResourceRef};
use crate::tree::{Side, Value};

/// How much a report says. Each report documents what it adds or leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Brief,
    Full,
}

impl Detail {
    /// What a flag such as `--verbose` asks for.
    pub fn full_if(is_asked: bool) -> Detail {
        if is_asked { Detail::Full } else { Detail::Brief }
    }
}

/// How file names and values are shown. Every value and path that a report prints comes from a method of this type.
#[derive(Clone, Copy)]
pub struct DisplayOptions<'a> {
    /// Files are named from the current directory in this repository.
    pub repo: &'a Repo,
    pub masking: Masking,
    /// Whether changes are folded, and long values shortened.
    pub detail: Detail,
}

/// The heading above the rows of one resource.
pub struct ResourceTitle {
    pub name: String,
    /// Empty if the resource is a whole file, since the name then says it, and if it is rendered and so in no file.
    pub file: String,
}

impl<'a> DisplayOptions<'a> {
    /// The options for an output that people read. `show_secrets` is the flag of that name.
    pub fn new(repo: &'a Repo, show_secrets: bool) -> DisplayOptions<'a> {
        DisplayOptions { repo, masking: if show_secrets { Masking::Off } else { Masking::Full }, detail: Detail::Brief }
    }

    /// The same options with another detail.
    pub fn with_detail(self, detail: Detail) -> DisplayOptions<'a> {
        DisplayOptions { detail, ..self }
    }

    /// The same options for `-o json`, in which a value is not masked for its key's name alone.
    pub fn for_json(self) -> DisplayOptions<'a> {
        DisplayOptions { masking: if self.masking == Masking::Off { Masking::Off } else { Masking::Certain }, ..self }
    }

    /// A path of a resource, as it may be shown.
    pub fn path(&self, resource: &ResourceRef, field_path: &FieldPath) -> String {
        self.masking.path(resource, field_path).to_string()
    }

    /// The value at a path of a resource, as it may be shown.
    pub fn value(&self, resource: &ResourceRef, field_path: &FieldPath, value: &Value) -> Value {
        self.masking.value(resource, field_path, value)
    }

    /// As [`DisplayOptions::value`], for a value that is compared with others.
    pub fn shown(&self, resource: &ResourceRef, field_path: &FieldPath, value: &Value) -> ShownValue {
        ShownValue { real: value.clone(), masked: self.value(resource, field_path, value) }
    }

    /// The value that one side of a change has, as it may be shown.
    pub fn side(&self, change: &Change, side: Side) -> Option<Value> {
        change.masked(side, self.masking)
    }

    /// The heading for a resource whose file is named from the repository's root.
    pub fn title(&self, resource: &ResourceRef) -> ResourceTitle {
        let typed = ResourceRef { file: UnitPath::new(self.repo.relative_path(&resource.file)), ..resource.clone() };
        let has_own_file = resource.name.is_some() && !resource.file.is_empty();
        let file = if has_own_file { typed.file.to_string() } else { String::new() };
        ResourceTitle { name: typed.to_string(), file }
    }
}
