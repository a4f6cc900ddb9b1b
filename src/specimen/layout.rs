//! The choices in writing a document that change none of its data.

use proptest::bool::weighted;
use proptest::prelude::*;

use super::item::Item;

/// How many different styles the items of one file can have.
const STYLES: usize = 13;

/// What holds for a whole file.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Picks a header, trailing commas and the like; from 0 to 5.
    pub file_style: usize,
    /// Each item takes one of these by its id, so it looks the same on every side that has this layout.
    item_styles: [usize; STYLES],
    pub indent: usize,
    pub crlf: bool,
    /// The last line has no line end.
    pub unterminated: bool,
}

impl Layout {
    /// Picks the item's quotes, brackets and the like; from 0 to 7.
    pub fn style(self, item: &Item) -> usize {
        self.item_styles[item.id % STYLES] % 8
    }

    /// Whether a blank line stands above the item.
    pub fn has_gap(self, item: &Item) -> bool {
        self.item_styles[item.id % STYLES] >= 40
    }

    /// The same styles, with the indentation and line ends of `other`.
    pub fn with_spacing_of(self, other: Layout) -> Layout {
        Layout { file_style: self.file_style, item_styles: self.item_styles, ..other }
    }
}

/// Generates a layout.
pub fn any_layout() -> impl Strategy<Value = Layout> {
    let choices = (0..6usize, proptest::array::uniform(0..48usize), 1..=2usize, weighted(0.2), weighted(0.2));
    choices.prop_map(|(file_style, item_styles, steps, crlf, unterminated)| Layout {
        file_style,
        item_styles,
        indent: 2 * steps,
        crlf,
        unterminated,
    })
}
