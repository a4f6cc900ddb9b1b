//! Lists the fields of a value, each beside what another version has at the same path.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::field_path::FieldPath;
use super::item_names::name_items;
use super::item_pairing::pair_items;
use super::pairing::Pairing;
use crate::format::Node;
use crate::kinds::Kinds;
use crate::tree::{Value, ValueData};

/// A field that at least one of two versions has.
#[derive(Clone)]
pub struct Field {
    pub field_path: FieldPath,
    /// It is `None` if only the other version has the field.
    pub value: Option<Value>,
    /// What the other version has at this path. That may be a whole subtree.
    pub other_value: Option<Value>,
    /// Where in the text the value is written, for its line number. Through an alias, that is in the anchor.
    pub offset: Option<usize>,
    /// Its position among all the fields that this version has. It means nothing if this version lacks the field.
    pub position: u32,
    /// The field's position among the other version's own fields.
    pub other_position: Option<u32>,
    /// If one version lacks the path, the depth from which it does. For a deleted `a.b`, it is 2 in the field `a.b.c`.
    pub missing_from_depth: Option<usize>,
}

/// The fields of `value` in the order written, then those that only `other_value` has. With the node in which `value` is
/// written, they get their offsets. `start` is the path of both values.
pub fn fields(value: Option<(&Value, Option<&Node>)>, other_value: Option<&Value>, start: FieldPath) -> Vec<Field> {
    let present = Vec::with_capacity(value.map_or(0, |(value, _)| value.field_count()));
    FieldLister { present, absent: Vec::new(), position: 0, is_wanted: &|_| true }.list(value, other_value, start)
}

/// A field or a subtree that is equal in both versions.
pub struct EqualPart<'a> {
    pub field_path: &'a FieldPath,
    /// The [`Field::position`] of its fields.
    pub positions: Range<u32>,
    /// The same in the other version.
    pub other_positions: Range<u32>,
}

/// As [`fields`] without offsets, but what is equal in both versions is left out unless it is wanted. The parts of a
/// subtree that is wanted are asked about in turn.
pub fn differing_fields(
    value: Option<&Value>,
    other_value: Option<&Value>,
    start: FieldPath,
    is_wanted: &dyn Fn(&EqualPart) -> bool,
) -> Vec<Field> {
    let lister = FieldLister { present: Vec::new(), absent: Vec::new(), position: 0, is_wanted };
    lister.list(value.map(|value| (value, None)), other_value, start)
}

/// How many positions the fields of a value take. A value counts its fields in 32 bits.
fn position_count(value: &Value) -> u32 {
    value.field_count() as u32
}

#[derive(Clone, Copy)]
struct OwnValue<'v> {
    value: &'v Value,
    node: Option<&'v Node>,
}

#[derive(Clone, Copy)]
struct OtherValue<'v> {
    value: &'v Value,
    /// The position of its first field among all fields of the other version.
    first_position: u32,
}

/// What the two versions have at one path.
#[derive(Clone, Copy)]
struct Versions<'v> {
    own: Option<OwnValue<'v>>,
    other: Option<OtherValue<'v>>,
    missing_from_depth: Option<usize>,
}

impl<'v> Versions<'v> {
    /// The other version's `children`, each with the position of its first field.
    fn with_positions(self, children: impl Iterator<Item = &'v Value>) -> impl Iterator<Item = OtherValue<'v>> {
        let mut next_position = self.other.map_or(0, |other| other.first_position);
        children.map(move |value| {
            let first_position = next_position;
            next_position = next_position.saturating_add(position_count(value));
            OtherValue { value, first_position }
        })
    }
}

struct FieldLister<'a> {
    present: Vec<Field>,
    absent: Vec<Field>,
    /// The position of the next field that is present.
    position: u32,
    is_wanted: &'a dyn Fn(&EqualPart) -> bool,
}

impl FieldLister<'_> {
    fn list(mut self, value: Option<(&Value, Option<&Node>)>, other: Option<&Value>, start: FieldPath) -> Vec<Field> {
        let own = value.map(|(value, node)| OwnValue { value, node });
        let other = other.map(|value| OtherValue { value, first_position: 0 });
        self.visit(start, Versions { own, other, missing_from_depth: None });
        self.present.reserve_exact(self.absent.len());
        self.present.append(&mut self.absent);
        self.present
    }

    fn visit(&mut self, field_path: FieldPath, mut versions: Versions) {
        let (Versions { own, other, .. }, position) = (versions, self.position);
        if let Some((own, other)) = own.zip(other).filter(|(own, other)| own.value == other.value) {
            let from = |first: u32| first..first.saturating_add(position_count(own.value));
            let (positions, other_positions) = (from(position), from(other.first_position));
            let part = EqualPart { field_path: &field_path, positions, other_positions };
            if !(self.is_wanted)(&part) {
                self.position = part.positions.end;
                return;
            }
        }
        if versions.missing_from_depth.is_none() && (own.is_none() || other.is_none()) {
            versions.missing_from_depth = Some(field_path.depth());
        }
        let other_position = other.filter(|other| other.value.is_field()).map(|other| other.first_position);
        let field = || Field {
            field_path: field_path.clone(),
            value: own.map(|own| own.value.clone()),
            other_value: other.map(|other| other.value.clone()),
            offset: own.and_then(|own| Some(own.node?.span.start())),
            position,
            other_position,
            missing_from_depth: versions.missing_from_depth,
        };
        match own {
            Some(own) if own.value.is_field() => {
                self.present.push(field());
                self.position += 1;
            }
            None if other_position.is_some() => self.absent.push(field()),
            _ => {}
        }
        if own.zip(other).is_some_and(|(own, other)| !own.value.same_collection(other.value)) {
            // A map and a list have no children in common.
            self.visit_children(&field_path, Versions { other: None, ..versions });
            self.visit_children(&field_path, Versions { own: None, ..versions });
        } else {
            self.visit_children(&field_path, versions);
        }
    }

    fn visit_children(&mut self, field_path: &FieldPath, versions: Versions) {
        let either = versions.own.map(|own| own.value).or(versions.other.map(|other| other.value));
        match either.map(Value::data) {
            Some(ValueData::Map(_)) => self.visit_entries(field_path, versions),
            Some(ValueData::List(_)) => self.visit_items(field_path, versions),
            _ => {}
        }
    }

    fn visit_entries(&mut self, map: &FieldPath, versions: Versions) {
        let own_entries = versions.own.map_or(&[][..], |own| own.value.entries());
        let other_entries = versions.other.map_or(&[][..], |other| other.value.entries());
        let other_children = versions.with_positions(other_entries.iter().map(|(_, child)| child));
        let other_by_key: FxHashMap<_, _> = other_entries.iter().map(|(key, _)| key).zip(other_children).collect();
        let node = versions.own.and_then(|own| own.node);
        let maps = versions.own.map(|own| own.value).into_iter().chain(versions.other.map(|other| other.value));
        for (position, (key, value)) in own_entries.iter().enumerate() {
            let own = OwnValue { value, node: node.map(|node| node.child_named(position, key).unwrap_or(node)) };
            self.visit(
                map.key_in(key, maps.clone()),
                Versions { own: Some(own), other: other_by_key.get(key).copied(), ..versions },
            );
        }
        for (key, _) in other_entries {
            if versions.own.is_none_or(|own| own.value.get(key).is_none()) {
                self.visit(
                    map.key_in(key, maps.clone()),
                    Versions { own: None, other: other_by_key.get(key).copied(), ..versions },
                );
            }
        }
    }

    fn visit_items(&mut self, list: &FieldPath, versions: Versions) {
        let own_items = versions.own.map_or(&[][..], |own| own.value.items());
        let other_items = versions.other.map_or(&[][..], |other| other.value.items());
        let other_children: Vec<_> = versions.with_positions(other_items.iter()).collect();
        let own_names = name_items(own_items, list.schema(), list.field());
        let is_same_list =
            versions.own.zip(versions.other).is_some_and(|(own, other)| own.value.is_clone_of(other.value));
        let other_names =
            if is_same_list { own_names.clone() } else { name_items(other_items, list.schema(), list.field()) };
        let named_other = |position: usize| (&other_names[position], &other_items[position]);
        let pairing = if are_versions_of_a_tuple(list, versions) {
            Pairing::by_position(own_items.len())
        } else {
            pair_items(other_items, own_items, list.schema(), list.field())
        };
        let node = versions.own.and_then(|own| own.node);
        for (index, value) in own_items.iter().enumerate() {
            let partner = pairing.old_of[index];
            let field_path = list.item(Some((index, &own_names[index], value)), partner.map(named_other).as_slice());
            let item_node =
                node.map(|node| node.resolved().entries().get(index).map_or(node, |item| item.node.resolved()));
            let own = Some(OwnValue { value, node: item_node });
            self.visit(
                field_path,
                Versions { own, other: partner.map(|position| other_children[position]), ..versions },
            );
        }
        for position in pairing.free_old() {
            let field_path = list.item(None, &[named_other(position)]);
            self.visit(field_path, Versions { own: None, other: Some(other_children[position]), ..versions });
        }
    }
}

/// Whether two lists differ, are of one length, and are known to be positional in any document.
fn are_versions_of_a_tuple(list: &FieldPath, versions: Versions) -> bool {
    let (Some(own), Some(other)) = (versions.own, versions.other) else { return false };
    own.value != other.value
        && own.value.items().len() == other.value.items().len()
        && Kinds::of_any_document().list_rules(&list.keys_and_items(), list.schema()).is_positional(own.value)
}
