//! Edits to a generated document.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::dialect::Specimen;
use super::item::{FIRST_NUMBER, Item, LAST, Shape};
use super::sketch::{Numbering, Room, Sketch, any_sketch};
use crate::tree::Side;

#[derive(Clone, Copy, Debug)]
enum Action {
    Set,
    InsertAfter,
    Delete,
    CommentAbove,
    CommentBeside,
}

/// An edit to one item of a specimen, or beside it.
#[derive(Clone, Debug)]
pub struct Edit {
    /// Who makes it, in a merge.
    pub side: Side,
    /// One of the specimen's `places`.
    place: Index,
    action: Action,
    /// What it sets or inserts.
    sketch: Sketch,
}

/// Generates an edit of ours or of theirs.
pub fn any_edit() -> impl Strategy<Value = Edit> {
    use Action::*;
    let action = select(&[Set, Set, InsertAfter, Delete, CommentAbove, CommentBeside][..]);
    (select(&[Side::Ours, Side::Theirs][..]), any::<Index>(), action, any_sketch(1))
        .prop_map(|(side, place, action, sketch)| Edit { side, place, action, sketch })
}

/// The specimen's items after those of the `edits` that one of the `sides` makes.
/// An edit writes the same numbers whichever others are made with it.
pub fn edited(specimen: &Specimen, edits: &[Edit], sides: &[Side]) -> Vec<Item> {
    let places = places(&specimen.items);
    let room = Room { levels: usize::from(specimen.dialect.room.has_lists), ..specimen.dialect.room };
    let mut items = specimen.items.clone();
    for (position, edit) in edits.iter().enumerate().filter(|(_, edit)| sides.contains(&edit.side)) {
        let numbering = Numbering(2 * FIRST_NUMBER + 1000 * position);
        Editor { edit, room, numbering }.edit_map(&mut items, edit.place.get::<Vec<usize>>(&places));
    }
    items
}

/// The `edits` without each one that is at, above or below an earlier one.
pub fn edits_apart(specimen: &Specimen, edits: &[Edit]) -> Vec<Edit> {
    let places = places(&specimen.items);
    let mut apart: Vec<Edit> = Vec::new();
    for edit in edits {
        let place = edit.place.get(&places);
        let mut taken = apart.iter().map(|other| other.place.get(&places));
        if !taken.any(|other| other.starts_with(place) || place.starts_with(other)) {
            apart.push(edit.clone());
        }
    }
    apart
}

/// For each item that may be edited, its ancestors' ids and then its own.
fn places(items: &[Item]) -> Vec<Vec<usize>> {
    let mut all = Vec::new();
    for item in items.iter().filter(|item| item.id > LAST) {
        all.push(vec![item.id]);
        all.extend(places(item.children()).into_iter().map(|below| [vec![item.id], below].concat()));
    }
    all
}

/// Makes one edit. It does nothing where an earlier edit removed the place, and deletes no first item, so that no
/// collection becomes empty.
struct Editor<'a> {
    edit: &'a Edit,
    room: Room,
    numbering: Numbering,
}

impl Editor<'_> {
    fn edit_map(&mut self, entries: &mut Vec<Item>, place: &[usize]) {
        let Some(at) = entries.iter().position(|entry| entry.id == place[0]) else { return };
        if place.len() > 1 {
            return self.edit_below(&mut entries[at], &place[1..]);
        }
        match self.edit.action {
            Action::CommentAbove => entries[at].above = Some(self.numbering.fresh()),
            Action::CommentBeside => entries[at].beside = Some(self.numbering.fresh()),
            Action::Delete if at > 0 => drop(entries.remove(at)),
            Action::InsertAfter => entries.insert(at + 1, self.numbering.entry(&self.edit.sketch, self.room)),
            Action::Set | Action::Delete => entries[at].shape = self.numbering.scalar(self.edit.sketch.scalar),
        }
    }

    /// A list's items are only deleted and inserted, since an item's name is what identifies it.
    fn edit_list(&mut self, items: &mut Vec<Item>, place: &[usize]) {
        let Some(at) = items.iter().position(|item| item.id == place[0]) else { return };
        if place.len() > 1 {
            return self.edit_below(&mut items[at], &place[1..]);
        }
        match (self.edit.action, &items[at].shape) {
            (Action::Delete | Action::Set, _) if at > 0 => drop(items.remove(at)),
            (_, Shape::Map(_)) => items.insert(at + 1, self.numbering.map_item(&self.edit.sketch, self.room)),
            _ => items.insert(at + 1, self.numbering.text_item(&self.edit.sketch)),
        }
    }

    fn edit_below(&mut self, item: &mut Item, place: &[usize]) {
        match &mut item.shape {
            Shape::Map(entries) => self.edit_map(entries, place),
            Shape::List(items) => self.edit_list(items, place),
            Shape::Number(_) | Shape::Text(_) => {}
        }
    }
}
