//! A change of theirs, as the merge puts it to a policy.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::resource::{AddressMatch, FieldPath, Masking, ResourceRef, Secrecy, address_of, fields, match_path};
use crate::tree::{Address, Path, PathId, Side, Sides, Value};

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
    /// The source of a promotion has it from our upstream, of which we have taken a later version.
    Newer,
    /// Our `local` or `ignore` names its place.
    Ignored,
    /// Its source has declared the place local.
    Local,
    /// It would replace or delete, among other things, what `local` or `ignore` names.
    Enclosing,
}

impl Reason {
    /// Whether the change is recorded without being listed as withheld.
    pub fn is_passed_over(self) -> bool {
        matches!(self, Reason::Ignored | Reason::Local)
    }
}

/// A field of ours that taking a change would overwrite or delete.
#[derive(Clone)]
pub struct ReplacedField {
    pub resource_ref: Arc<ResourceRef>,
    /// The id of its path by keys and indices, which is [`FieldPath::index_path`].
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
    /// The same as data, in which sections, dotted keys and aliases are resolved. Paths go by this form.
    pub data: Sides<Option<Value>>,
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
    /// In HCL, the lines on which each side has the value. A record from the time when the file was merged by line
    /// knows a withheld change by these.
    pub lines: Sides<String>,
    /// For an HCL block, how many steps at the end of its path are labels. The maps above those only group blocks.
    pub labels: usize,
    /// For some lines of a file, what the rest of the file says about their secrecy.
    pub secrecy: Secrecy,
    /// For a file that SOPS has signed, the documents on each side. It changes as a whole, and they tell in which keys.
    pub signed_documents: Option<Arc<Sides<Vec<Value>>>>,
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
            data: values.clone(),
            values,
            replaced_fields: Arc::default(),
            contested,
            loses_text: contested && subject != Subject::Value,
            has_text_outside_fields: false,
            remarks: Sides::default(),
            lines: Sides::default(),
            labels: 0,
            secrecy: Secrecy::None,
            signed_documents: None,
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
    pub fn masked(&self, side: Side, masking: Masking) -> Option<Value> {
        let (value, path) = (self.values[side].as_ref()?, &self.field_path);
        let resource = match self.subject {
            Subject::Value => self.resource_refs[side].clone().unwrap_or_else(|| self.resource_ref()),
            _ => self.most_secret_resource_ref(),
        };
        Some(match self.subject {
            Subject::Value => masking.value(&resource, path, value),
            Subject::Comment | Subject::Lines => {
                Value::string(masking.excerpt(&resource, path, value.text().unwrap_or(""), self.secrecy))
            }
            Subject::Order => value.map_children(|_, name| self.masked_item_name(name, masking)),
            Subject::File => value.clone(),
        })
    }

    /// A record's quotation of an earlier value at the change's place, as it may be shown.
    pub fn masked_quote(&self, quote: &str, masking: Masking) -> String {
        let masked = masking.value(&self.resource_ref(), &self.field_path, &Value::string(quote));
        masked.text().unwrap_or("").to_owned()
    }

    /// Masks one of the names by which a change of order lists the items, such as `[=get]`.
    fn masked_item_name(&self, name: &Value, masking: Masking) -> Value {
        let Some(name_as_path) = name.text().and_then(|text| text.parse::<Path>().ok()) else { return name.clone() };
        let item_path = Path([self.field_path.path().0, name_as_path.0.clone()].concat());
        let mut masked = masking.stored_path(&self.most_secret_resource_ref(), &self.field_path, &item_path);
        let masked_name = Path(masked.0.split_off(self.field_path.depth()));
        if masked_name == name_as_path { name.clone() } else { Value::string(masked_name.to_string()) }
    }

    /// The resource on a side on which it is a Secret, or else [`Change::resource_ref`].
    fn most_secret_resource_ref(&self) -> ResourceRef {
        let secret = self.resource_refs.iter().flatten().find(|resource| resource.is_secret());
        secret.cloned().unwrap_or_else(|| self.resource_ref())
    }

    /// The change's path as it may be shown.
    pub fn masked_path(&self, masking: Masking) -> Path {
        masking.path(&self.most_secret_resource_ref(), &self.field_path)
    }

    /// A spelling of the change's path as it may be stored.
    pub fn stored_path(&self, spelled: &Path) -> Path {
        Masking::Full.stored_path(&self.most_secret_resource_ref(), &self.field_path, spelled)
    }

    /// The change's address for messages, such as `apps/v1/Deployment:web:spec.replicas`.
    pub fn masked_address(&self) -> String {
        address_of(&self.resource_ref(), &self.masked_path(Masking::Full))
    }

    /// The address that tells the change from others. It may quote a secret, so it is not for printing.
    pub fn address(&self) -> String {
        address_of(&self.resource_ref(), &self.field_path.path())
    }

    /// What we call the resource, or what they call it if we lack it.
    pub fn resource_ref(&self) -> ResourceRef {
        self.resource_refs.first().cloned().unwrap_or_else(|| ResourceRef::of_file(""))
    }
}
