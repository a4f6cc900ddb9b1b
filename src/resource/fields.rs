//! Lists a resource's fields, each beside what it is in another version.

use rustc_hash::FxHashMap;

use super::{Trail, name_items, pair_items};
use crate::format::Node;
use crate::tree::{Data, Value};

#[derive(Clone)]
pub struct Field {
    pub trail: Trail,
    /// None if only the other version has the field.
    pub value: Option<Value>,
    /// What the other version has at this path.
    pub twin: Option<Value>,
    /// Where the value is written. Through an alias, that is in the anchor.
    pub offset: Option<usize>,
    /// The field's place among the other version's own fields.
    pub twin_position: Option<usize>,
    /// If one version lacks the path, the depth from which it does.
    pub parted_at: Option<usize>,
}

/// The fields of `value` in the order written, then those that only `twin` has.
pub fn fields(value: Option<(&Value, Option<&Node>)>, twin: Option<&Value>, start: Trail) -> Vec<Field> {
    let mut walk =
        Walk { present: Vec::with_capacity(value.map_or(0, |(value, _)| value.fields())), absent: Vec::new() };
    walk.visit(start, value, twin.map(|twin| (twin, 0)), None);
    walk.present.append(&mut walk.absent);
    walk.present
}

struct Walk {
    present: Vec<Field>,
    absent: Vec<Field>,
}

type Own<'a> = Option<(&'a Value, Option<&'a Node>)>;
/// A value of the other version, and the position of its first field.
type Twin<'a> = Option<(&'a Value, usize)>;

impl Walk {
    fn visit(&mut self, trail: Trail, own: Own, twin: Twin, parted_at: Option<usize>) {
        let parted_at = parted_at.or((own.is_none() || twin.is_none()).then_some(trail.depth()));
        let value = own.map(|(value, _)| value);
        let twin_field = twin.filter(|(twin, _)| twin.is_field());
        let field = || Field {
            trail: trail.clone(),
            value: value.cloned(),
            twin: twin.map(|(twin, _)| twin.clone()),
            offset: own.and_then(|(_, node)| Some(node?.span.start)),
            twin_position: twin_field.map(|(_, position)| position),
            parted_at,
        };
        match value {
            Some(value) if value.is_field() => self.present.push(field()),
            None if twin_field.is_some() => self.absent.push(field()),
            _ => {}
        }
        match (own, twin) {
            (Some((value, _)), Some((other, _))) if !value.same_collection(other) => {
                self.children(&trail, own, None, parted_at);
                self.children(&trail, None, twin, parted_at);
            }
            _ => self.children(&trail, own, twin, parted_at),
        }
    }

    fn children(&mut self, trail: &Trail, own: Own, twin: Twin, parted_at: Option<usize>) {
        let (value, other) = (own.map(|(value, _)| value), twin.map(|(twin, _)| twin));
        let node = own.and_then(|(_, node)| node);
        let mut next = twin.map_or(0, |(_, position)| position);
        let mut place = |child: &Value| {
            next += child.fields();
            next - child.fields()
        };
        match value.or(other).map(Value::data) {
            Some(Data::Map(_)) => {
                let theirs = other.map_or(&[][..], Value::entries);
                let twins: FxHashMap<_, _> = theirs.iter().map(|(key, child)| (key, (child, place(child)))).collect();
                for (position, (key, child)) in value.map_or(&[][..], Value::entries).iter().enumerate() {
                    let node = node.and_then(|node| node.child_named(position, key)).or(node);
                    self.visit(trail.key(key), Some((child, node)), twins.get(key).copied(), parted_at);
                }
                for (key, _) in theirs.iter().filter(|(key, _)| value.and_then(|value| value.get(key)).is_none()) {
                    self.visit(trail.key(key), None, twins.get(key).copied(), parted_at);
                }
            }
            Some(Data::List(_)) => {
                let (ours, theirs) = (value.map_or(&[][..], Value::items), other.map_or(&[][..], Value::items));
                let twins: Vec<_> = theirs.iter().map(|child| (child, place(child))).collect();
                let (schema, field) = (trail.schema(), trail.field());
                let (names, twin_names) = (name_items(ours, schema, field), name_items(theirs, schema, field));
                let pairing = pair_items(theirs, ours, schema, field);
                for (index, child) in ours.iter().enumerate() {
                    let old = pairing.old_of[index];
                    let others = Vec::from_iter(old.map(|old| (&twin_names[old], &theirs[old])));
                    let node =
                        node.and_then(|node| Some(node.resolved().entries().get(index)?.node.resolved())).or(node);
                    let trail = trail.item(Some((index, &names[index], child)), &others);
                    self.visit(trail, Some((child, node)), old.map(|old| twins[old]), parted_at);
                }
                for old in pairing.free_old() {
                    self.visit(
                        trail.item(None, &[(&twin_names[old], &theirs[old])]),
                        None,
                        Some(twins[old]),
                        parted_at,
                    );
                }
            }
            _ => {}
        }
    }
}
