//! Lists a resource's fields, each beside what it is in another version.

use rustc_hash::FxHashMap;

use super::{FieldPath, name_items, pair_items};
use crate::format::Node;
use crate::tree::{Value, ValueData};

#[derive(Clone)]
pub struct Field {
    pub field_path: FieldPath,
    /// None if only the other version has the field.
    pub value: Option<Value>,
    /// What the other version has at this path.
    pub other_value: Option<Value>,
    /// Where the value is written. Through an alias, that is in the anchor.
    pub offset: Option<usize>,
    /// The field's place among the other version's own fields.
    pub other_position: Option<usize>,
    /// If one version lacks the path, the depth from which it does.
    pub missing_from_depth: Option<usize>,
}

/// The fields of `value` in the order written, then those that only `other_value` has.
pub fn fields(value: Option<(&Value, Option<&Node>)>, other_value: Option<&Value>, start: FieldPath) -> Vec<Field> {
    let mut walk =
        Walk { present: Vec::with_capacity(value.map_or(0, |(value, _)| value.fields())), absent: Vec::new() };
    walk.visit(start, value, other_value.map(|other_value| (other_value, 0)), None);
    walk.present.append(&mut walk.absent);
    walk.present
}

struct Walk {
    present: Vec<Field>,
    absent: Vec<Field>,
}

type Own<'a> = Option<(&'a Value, Option<&'a Node>)>;
/// A value of the other version, and the position of its first field.
type OtherValue<'a> = Option<(&'a Value, usize)>;

impl Walk {
    fn visit(&mut self, field_path: FieldPath, own: Own, other_value: OtherValue, missing_from_depth: Option<usize>) {
        let missing_from_depth =
            missing_from_depth.or((own.is_none() || other_value.is_none()).then_some(field_path.depth()));
        let value = own.map(|(value, _)| value);
        let other_field = other_value.filter(|(other_value, _)| other_value.is_field());
        let field = || Field {
            field_path: field_path.clone(),
            value: value.cloned(),
            other_value: other_value.map(|(other_value, _)| other_value.clone()),
            offset: own.and_then(|(_, node)| Some(node?.span.start)),
            other_position: other_field.map(|(_, position)| position),
            missing_from_depth,
        };
        match value {
            Some(value) if value.is_field() => self.present.push(field()),
            None if other_field.is_some() => self.absent.push(field()),
            _ => {}
        }
        match (own, other_value) {
            (Some((value, _)), Some((other, _))) if !value.same_collection(other) => {
                self.children(&field_path, own, None, missing_from_depth);
                self.children(&field_path, None, other_value, missing_from_depth);
            }
            _ => self.children(&field_path, own, other_value, missing_from_depth),
        }
    }

    fn children(
        &mut self,
        field_path: &FieldPath,
        own: Own,
        other_value: OtherValue,
        missing_from_depth: Option<usize>,
    ) {
        let (value, other) = (own.map(|(value, _)| value), other_value.map(|(other_value, _)| other_value));
        let node = own.and_then(|(_, node)| node);
        let mut next = other_value.map_or(0, |(_, position)| position);
        let mut place = |child: &Value| {
            next += child.fields();
            next - child.fields()
        };
        match value.or(other).map(Value::data) {
            Some(ValueData::Map(_)) => {
                let theirs = other.map_or(&[][..], Value::entries);
                let other_values: FxHashMap<_, _> =
                    theirs.iter().map(|(key, child)| (key, (child, place(child)))).collect();
                for (position, (key, child)) in value.map_or(&[][..], Value::entries).iter().enumerate() {
                    let node = node.and_then(|node| node.child_named(position, key)).or(node);
                    self.visit(
                        field_path.key(key),
                        Some((child, node)),
                        other_values.get(key).copied(),
                        missing_from_depth,
                    );
                }
                for (key, _) in theirs.iter().filter(|(key, _)| value.and_then(|value| value.get(key)).is_none()) {
                    self.visit(field_path.key(key), None, other_values.get(key).copied(), missing_from_depth);
                }
            }
            Some(ValueData::List(_)) => {
                let (ours, theirs) = (value.map_or(&[][..], Value::items), other.map_or(&[][..], Value::items));
                let other_values: Vec<_> = theirs.iter().map(|child| (child, place(child))).collect();
                let (schema, field) = (field_path.schema(), field_path.field());
                let (names, twin_names) = (name_items(ours, schema, field), name_items(theirs, schema, field));
                let pairing = pair_items(theirs, ours, schema, field);
                for (index, child) in ours.iter().enumerate() {
                    let old = pairing.old_of[index];
                    let others = Vec::from_iter(old.map(|old| (&twin_names[old], &theirs[old])));
                    let node =
                        node.and_then(|node| Some(node.resolved().entries().get(index)?.node.resolved())).or(node);
                    let field_path = field_path.item(Some((index, &names[index], child)), &others);
                    self.visit(field_path, Some((child, node)), old.map(|old| other_values[old]), missing_from_depth);
                }
                for old in pairing.free_old() {
                    self.visit(
                        field_path.item(None, &[(&twin_names[old], &theirs[old])]),
                        None,
                        Some(other_values[old]),
                        missing_from_depth,
                    );
                }
            }
            _ => {}
        }
    }
}
