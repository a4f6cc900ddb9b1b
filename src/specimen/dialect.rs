//! The formats that documents are generated in.

use std::fmt;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::item::{FIRST_NUMBER, Item, LAST, Shape};
use super::layout::{Layout, any_layout};
use super::sketch::{Numbering, Room, any_sketch};
use super::{brackets, hcl, lines, yaml};
use crate::tree::Value;

/// A format's file name, what it can hold, and how it is written.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub file: &'static str,
    pub room: Room,
    write: fn(&[Item], Layout) -> String,
    /// The data of the file, given the item whose entries were written.
    data: fn(&Item) -> Value,
}

const NESTED: Room = Room { levels: 3, has_lists: true };
const SECTIONS: Room = Room { levels: 1, has_lists: false };
const FLAT: Room = Room { levels: 0, has_lists: false };

const DIALECTS: &[Dialect] = &[
    Dialect { file: "a.yaml", room: NESTED, write: yaml::write, data: Item::value },
    Dialect { file: "a.json", room: NESTED, write: brackets::json, data: Item::value },
    Dialect { file: "a.toml", room: NESTED, write: brackets::toml, data: Item::value },
    Dialect { file: "a.tf", room: NESTED, write: hcl::write, data: hcl::data },
    Dialect { file: "a.ini", room: SECTIONS, write: lines::ini, data: Item::untyped_value },
    Dialect { file: "a.env", room: FLAT, write: lines::env, data: Item::untyped_value },
    Dialect { file: "a.properties", room: FLAT, write: lines::properties, data: Item::untyped_value },
    Dialect { file: "embedded.yaml", room: FLAT, write: lines::embedded, data: lines::embedded_data },
];

impl Dialect {
    /// The file that has these items.
    pub fn text(&self, items: &[Item], layout: Layout) -> String {
        let text = (self.write)(items, layout);
        let text = if layout.unterminated { text.trim_end_matches('\n') } else { &text };
        text.replace('\n', if layout.crlf { "\r\n" } else { "\n" })
    }

    /// What a reader should find in that file, with configuration inside strings opened. No parser has a part in it.
    pub fn data(&self, items: &[Item]) -> Value {
        (self.data)(&Item::plain(LAST, Shape::Map(items.to_vec())))
    }
}

/// A generated document. A failing test shows it as its text.
#[derive(Clone)]
pub struct Specimen {
    pub dialect: Dialect,
    pub items: Vec<Item>,
    pub layout: Layout,
}

impl Specimen {
    /// The file.
    pub fn text(&self) -> String {
        self.dialect.text(&self.items, self.layout)
    }

    /// The items at the top, but for the last, which no edit touches.
    pub fn editable_items(&self) -> &[Item] {
        &self.items[..self.items.len() - 1]
    }
}

impl fmt::Debug for Specimen {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:\n{}", self.dialect.file, self.text())
    }
}

/// Generates a document in any format.
pub fn any_specimen() -> impl Strategy<Value = Specimen> {
    (select(DIALECTS), vec(any_sketch(NESTED.levels), 1..6), any_layout()).prop_map(|(dialect, sketches, layout)| {
        let mut numbering = Numbering(FIRST_NUMBER);
        let mut items: Vec<Item> = sketches.iter().map(|sketch| numbering.entry(sketch, dialect.room)).collect();
        items.push(Item::plain(LAST, Shape::Number(0)));
        Specimen { dialect, items, layout }
    })
}
