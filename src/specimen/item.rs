//! The data of a generated document, with its comments.

use std::collections::BTreeSet;

use crate::tree::{ScalarKind, Value};

/// The id of the entry that names an item of a list.
pub const NAME: usize = 0;
/// The id of the entry that ends every document, so that no block scalar does.
pub const LAST: usize = 1;
/// The numbers in keys, values and comments start here, so that they all have six digits and none is a part of another.
pub const FIRST_NUMBER: usize = 100_000;

/// An item's value.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Number(usize),
    Text(String),
    Map(Vec<Item>),
    /// Of maps that have a `name`, or of texts.
    List(Vec<Item>),
}

/// An entry of a map, or an item of a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// Makes its key, and picks its layout.
    pub id: usize,
    pub shape: Shape,
    /// The numbers in the comments above it and beside it.
    pub above: Option<usize>,
    pub beside: Option<usize>,
}

impl Item {
    /// An item without comments.
    pub fn plain(id: usize, shape: Shape) -> Item {
        Item { id, shape, above: None, beside: None }
    }

    /// Its key, if it stands in a map.
    pub fn key(&self) -> String {
        if self.id == NAME { "name".into() } else { format!("k{}", self.id) }
    }

    /// The entries or items that it holds.
    pub fn children(&self) -> &[Item] {
        match &self.shape {
            Shape::Map(children) | Shape::List(children) => children,
            _ => &[],
        }
    }

    /// Its data, as a format with types has it.
    pub fn value(&self) -> Value {
        match &self.shape {
            Shape::Number(number) => Value::scalar(ScalarKind::Number, number.to_string()),
            Shape::Text(text) => Value::string(text.as_str()),
            Shape::Map(items) => Value::map(items.iter().map(|item| (item.key().into(), item.value())).collect(), None),
            Shape::List(items) => Value::list(items.iter().map(Item::value).collect(), None),
        }
    }

    /// Its data, as a format has it in which every value is a string.
    pub fn untyped_value(&self) -> Value {
        match &self.shape {
            Shape::Map(items) => {
                Value::map(items.iter().map(|item| (item.key().into(), item.untyped_value())).collect(), None)
            }
            _ => Value::string(self.value().text().unwrap().trim_end()),
        }
    }
}

/// The generated numbers in a text, each of which stands for one key, value or comment.
pub fn numbers_in(text: &str) -> BTreeSet<usize> {
    let numbers = text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    numbers.filter(|&number| number >= FIRST_NUMBER).collect()
}
