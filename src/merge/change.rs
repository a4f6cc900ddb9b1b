//! A change of theirs, as the merge puts it to a policy.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::resource::{AddressMatch, FieldPath, MASK, ResourceRef, address_of, fields, masked, match_path};
use crate::tree::{Address, PathId, Side, Sides, Value};

/// What a change is to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// A field, a subtree or a resource.
    #[default]
    Value,
    Comment,
    /// The order of a list's items.
    Order,
    /// A hunk of a file that is not read as data.
    Lines,
    /// Such a file as a whole.
    File,
}

/// Why a change was withheld.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    /// It would undo an edit of ours.
    Override,
    Pin,
    /// `--where` or `--subtract` kept our value.
    Filter,
    /// `--only` left it for later.
    Skipped,
    /// We set a field that cannot stand beside it.
    Exclusive,
    /// It would leave an alias without its anchor, or undo an edit of ours by way of an alias.
    Anchor,
}

/// A field of ours that taking a change would overwrite or delete.
#[derive(Clone)]
pub struct ReplacedField {
    pub resource_ref: Arc<ResourceRef>,
    /// The id of its path by keys and indices, which is [`FieldPath::positions`].
    pub path: PathId,
    /// The field is elsewhere, and gets its value from the changed place through a YAML alias.
    pub is_through_alias: bool,
}

/// Something that theirs has otherwise than the base, and otherwise than ours.
#[derive(Clone)]
pub struct Change {
    /// The resource, or the file, on each side that has it.
    pub resource_refs: Arc<Sides<Option<ResourceRef>>>,
    pub field_path: FieldPath,
    pub subject: Subject,
    /// What each side has there. Comments and lines are given as strings.
    pub values: Sides<Option<Value>>,
    /// The fields of ours that taking the change would overwrite or delete.
    pub replaced_fields: Arc<[ReplacedField]>,
    /// Ours differs from the base here too.
    pub contested: bool,
    /// Taking it would lose an edit of ours that is not a field: a comment, an alias, an order or lines of text.
    pub loses_text: bool,
    /// Our value holds text that no field stands for. A key that a later one shadows does, and so does a string that
    /// holds configuration, which may have comments.
    pub has_text_outside_fields: bool,
    /// The comments, anchors and aliases that go with the value on each side, one to a line.
    pub remarks: Sides<String>,
    /// The values are text that may hold a Secret's values.
    pub sensitive: bool,
    /// Why no policy may take it.
    pub obstacle: Option<Reason>,
    /// The fields of ours that cannot stand beside it.
    pub excluded_by: Vec<FieldPath>,
}

impl Change {
    /// A change that has no obstacle and replaces no field.
    pub fn new(
        resource_refs: &Arc<Sides<Option<ResourceRef>>>,
        field_path: &FieldPath,
        subject: Subject,
        values: Sides<Option<Value>>,
    ) -> Change {
        let contested = values.ours != values.base;
        Change {
            resource_refs: resource_refs.clone(),
            field_path: field_path.clone(),
            subject,
            values,
            replaced_fields: Arc::default(),
            contested,
            loses_text: contested && subject != Subject::Value,
            has_text_outside_fields: false,
            remarks: Sides::default(),
            sensitive: subject == Subject::Comment && resource_refs.iter().flatten().any(ResourceRef::is_secret),
            obstacle: None,
            excluded_by: Vec::new(),
        }
    }

    /// The same change, once it is known that taking it loses nothing of ours.
    pub fn uncontested(&self) -> Change {
        Change { contested: false, loses_text: false, ..self.clone() }
    }

    /// Whether an address names the change. What is added or deleted whole is named by any address within it.
    pub fn is_at(&self, address: &Address, resource_refs: &[ResourceRef]) -> bool {
        let holds_addressed_field = |value: &Value| {
            let inside = fields(Some((value, None)), None, self.field_path.clone());
            inside.iter().any(|field| match_path(address, resource_refs, &field.field_path) == AddressMatch::Covers)
        };
        match match_path(address, resource_refs, &self.field_path) {
            AddressMatch::Covers => true,
            AddressMatch::Below => {
                self.subject == Subject::Value && self.values.iter().flatten().any(holds_addressed_field)
            }
            AddressMatch::Misses => false,
        }
    }

    /// One side's value as it may be shown.
    pub fn masked(&self, side: Side) -> Option<Value> {
        let value = self.values[side].as_ref()?;
        if self.sensitive {
            return Some(Value::string(MASK));
        }
        if self.subject != Subject::Value {
            return Some(value.clone());
        }
        let resource_ref = self.resource_refs[side].clone().unwrap_or_else(|| self.resource_ref());
        Some(masked(&resource_ref, &self.field_path, value))
    }

    /// The address that is printed for the change, such as `apps/v1/Deployment:web:spec.replicas`.
    pub fn address(&self) -> String {
        address_of(&self.resource_ref(), &self.field_path.path())
    }

    /// What we call the resource, or what they call it if we lack it.
    pub fn resource_ref(&self) -> ResourceRef {
        self.resource_refs.first().cloned().unwrap_or_else(|| ResourceRef::of_file(""))
    }
}
