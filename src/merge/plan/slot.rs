//! A slot: one place in a merged collection, with the entry that each side has there.

use std::sync::Arc;

use itertools::Itertools;

use crate::kinds::{Kinds, ListRules, MapRules};
use crate::merge::align::{ListId, ListVersions};
use crate::merge::entry_ref::EntryRef;
use crate::resource::{AddressMatch, FieldPath, ResourceRef, SchemaCatalog, match_path, name_items_and_patches};
use crate::tree::{Address, Path, Side, Sides, Value};

/// Whether the result has an entry in a slot, and what it is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Absent,
    /// One side's entry stands whole.
    Copy(Side),
    /// Ours and theirs both have the entry, and it is merged.
    Merge,
    /// They add the entry, and the policy decides each of its parts.
    Split,
    /// It is a `kind: List` that only this side has. Its own fields are that side's, and its items are merged.
    ListOf(Side),
}

/// The versions of one entry, and where they are in their resource.
#[derive(Clone)]
pub struct Slot<'a> {
    pub versions: Sides<Option<EntryRef<'a>>>,
    pub resource_refs: Arc<Sides<Option<ResourceRef>>>,
    pub field_path: FieldPath,
    /// The kinds of its resource.
    pub kinds: Kinds,
    /// It is `None` until it has been decided.
    pub presence: Option<Presence>,
    /// The versions of its value are not to be mixed, as where both sides replaced it.
    pub is_indivisible: bool,
    /// A later entry of ours has the same key.
    pub is_shadowed: bool,
    /// An edit of ours here may have no flag, because flags may match by content the items whose positions count here.
    pub has_unflagged_edits: bool,
    /// Its dotted key puts it in a table that one side deleted and the other changed.
    pub is_in_contested_table: bool,
    /// The fields of ours that cannot stand beside their value for it.
    pub excluded_by: Vec<FieldPath>,
    /// It is a `kind: List`, or the `items` of one.
    pub list: Option<ListId>,
}

impl<'a> Slot<'a> {
    /// The slot of a resource, or with no versions, of a file as a whole.
    pub fn of_resource(
        versions: Sides<Option<EntryRef<'a>>>,
        resource_refs: Sides<Option<ResourceRef>>,
        catalog: &SchemaCatalog,
    ) -> Self {
        let name = resource_refs.first().and_then(|resource_ref| resource_ref.name.as_ref());
        let documents = versions.iter().flatten().map(|entry| (&entry.file.path, &entry.node().value));
        let kinds = documents.dedup().map(|(path, document)| Kinds::of(path, document));
        Slot {
            field_path: FieldPath::root(catalog.schema(name)),
            kinds: kinds.fold(Kinds::CONVENTIONS, Kinds::union),
            versions,
            resource_refs: Arc::new(resource_refs),
            presence: None,
            is_indivisible: false,
            is_shadowed: false,
            has_unflagged_edits: false,
            is_in_contested_table: false,
            excluded_by: Vec::new(),
            list: None,
        }
    }

    /// A slot in the collection that is this slot's value.
    pub fn child(&self, versions: Sides<Option<EntryRef<'a>>>, field_path: FieldPath) -> Self {
        Slot {
            versions,
            resource_refs: self.resource_refs.clone(),
            field_path,
            kinds: self.kinds,
            presence: None,
            is_indivisible: false,
            is_shadowed: false,
            has_unflagged_edits: self.has_unflagged_edits,
            is_in_contested_table: false,
            excluded_by: Vec::new(),
            list: None,
        }
    }

    /// What is known of its value, if that is a list.
    pub fn list_rules(&self) -> ListRules {
        let covers = |address: &Address, field_path: &FieldPath| {
            match_path(address, self.resource_refs.iter().flatten().collect::<Vec<_>>(), field_path)
                == AddressMatch::Covers
        };
        // An address covers all that is below it, but a rule is about the one list that it names.
        let is_this_list = |address: &Address| {
            covers(address, &self.field_path) && self.field_path.parent().is_none_or(|parent| !covers(address, parent))
        };
        self.kinds.list_rules(&self.field_path.keys_and_items(), self.field_path.schema()).with_declared(is_this_list)
    }

    /// The items of the lists that the `owners` have as their values.
    pub fn list_versions(&self, owners: &Sides<Option<EntryRef>>) -> ListVersions {
        let entries = owners.map(|owner| owner.as_ref().map_or(&[][..], |owner| owner.node().entries()));
        let items = entries.map(|entries| entries.iter().map(|item| item.node.value.clone()).collect::<Vec<_>>());
        let names = items.map(|items| name_items_and_patches(items, self.field_path.schema(), self.field_path.field()));
        ListVersions::new(self.list_rules(), items, names)
    }

    /// What is known of its value, if that is a map.
    pub fn map_rules(&self) -> MapRules {
        self.kinds.map_rules(&self.field_path.keys_and_items())
    }

    /// Each side's value, with aliases and merge keys as they are written.
    pub fn written(&self) -> Sides<Option<Value>> {
        self.versions.each(|entry| entry.written().clone())
    }

    /// Whether their value differs from the base's and from ours.
    pub fn is_changed_by_them(&self) -> bool {
        self.versions.each(EntryRef::written).winner() != Some(Side::Ours)
    }

    pub fn is_in_result(&self) -> bool {
        self.presence.is_some_and(|presence| presence != Presence::Absent)
    }

    /// The presence that the slot has if `side` wins it.
    pub fn presence_from(&self, side: Side) -> Presence {
        if self.versions[side].is_some() { Presence::Copy(side) } else { Presence::Absent }
    }

    /// What tells it from its siblings, for people.
    pub fn name(&self) -> String {
        match self.field_path.current_storage_path().0.last() {
            Some(step) => Path(vec![step.clone()]).to_string(),
            None => self.resource_refs.first().map(ResourceRef::to_string).unwrap_or_default(),
        }
    }

    /// The versions that the result's entry is made from.
    pub fn sources(&self) -> Sides<Option<EntryRef<'a>>> {
        let Some(Presence::Copy(side) | Presence::ListOf(side)) = self.presence else { return self.versions.clone() };
        let mut sources = Sides::default();
        sources[side] = self.versions[side].clone();
        sources
    }
}

/// The slots of one collection.
pub struct Slots<'a> {
    pub all: Vec<Slot<'a>>,
    /// For each side, the indices of the slots that it has in this collection, in its order.
    pub sequences: Sides<Vec<usize>>,
}

/// The slots of one collection, once it is known which of them the result has.
pub struct OrderedSlots<'a> {
    pub all: Vec<Slot<'a>>,
    pub sequences: Sides<Vec<usize>>,
    /// The indices of the slots that the result has, in its order.
    pub order: Vec<usize>,
}
