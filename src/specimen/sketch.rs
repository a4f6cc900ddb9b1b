//! Items without their numbers. These are what `proptest` generates and shrinks, so that no two numbers can become equal.

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::item::{Item, NAME, Shape};

/// A kind of scalar.
#[derive(Clone, Copy, Debug)]
pub enum Scalar {
    Number,
    Word,
    /// A text that can be folded over lines.
    Sentence,
    /// A text with characters that mean something in most formats.
    Punctuated,
    Lines,
}

#[derive(Clone, Copy, Debug)]
enum Collection {
    Map,
    ListOfTexts,
    ListOfMaps,
}

/// An item to be. It becomes its `collection` if it has children and the format has room for them, and else its `scalar`.
#[derive(Clone, Debug)]
pub struct Sketch {
    pub scalar: Scalar,
    collection: Collection,
    children: Vec<Sketch>,
    has_comment_above: bool,
    has_comment_beside: bool,
}

/// What a format can hold at some place.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// How many more collections may nest there.
    pub levels: usize,
    pub has_lists: bool,
}

/// Generates a sketch in which up to `levels` collections nest.
pub fn any_sketch(levels: usize) -> BoxedStrategy<Sketch> {
    use Collection::*;
    use Scalar::*;
    let children = match levels {
        0 => Just(Vec::new()).boxed(),
        _ => prop_oneof![Just(Vec::new()), vec(any_sketch(levels - 1), 1..5)].boxed(),
    };
    let scalar = select(&[Number, Number, Word, Word, Sentence, Punctuated, Lines][..]);
    let collection = select(&[Map, Map, Map, ListOfTexts, ListOfMaps][..]);
    (scalar, collection, children, weighted(0.25), weighted(0.15))
        .prop_map(|(scalar, collection, children, has_comment_above, has_comment_beside)| Sketch {
            scalar,
            collection,
            children,
            has_comment_above,
            has_comment_beside,
        })
        .boxed()
}

/// Turns sketches into items, and holds the last number that it gave out.
pub struct Numbering(pub usize);

impl Numbering {
    /// A number that has not been used.
    pub fn fresh(&mut self) -> usize {
        self.0 += 1;
        self.0
    }

    /// A value that has not been used.
    pub fn scalar(&mut self, scalar: Scalar) -> Shape {
        let number = self.fresh();
        match scalar {
            Scalar::Number => Shape::Number(number),
            Scalar::Word => Shape::Text(format!("v{number}")),
            Scalar::Sentence => Shape::Text(format!("a long text {number}")),
            Scalar::Punctuated => Shape::Text(format!("é {number}: #x, [y]")),
            Scalar::Lines => Shape::Text(format!("one\ntwo {number}\n")),
        }
    }

    /// An entry of a map.
    pub fn entry(&mut self, sketch: &Sketch, room: Room) -> Item {
        let inner = Room { levels: room.levels.saturating_sub(1), ..room };
        let children = sketch.children.iter();
        let shape = match sketch.collection {
            _ if sketch.children.is_empty() || room.levels == 0 => self.scalar(sketch.scalar),
            Collection::ListOfTexts if room.has_lists => {
                Shape::List(children.map(|child| self.text_item(child)).collect())
            }
            Collection::ListOfMaps if room.has_lists => {
                Shape::List(children.map(|child| self.map_item(child, inner)).collect())
            }
            _ => Shape::Map(children.map(|child| self.entry(child, inner)).collect()),
        };
        self.item(sketch, shape)
    }

    /// An item of a list of texts.
    pub fn text_item(&mut self, sketch: &Sketch) -> Item {
        let name = self.name();
        self.item(sketch, name)
    }

    /// An item of a list of maps.
    pub fn map_item(&mut self, sketch: &Sketch, room: Room) -> Item {
        let mut entries = vec![Item::plain(NAME, self.name())];
        entries.extend(sketch.children.iter().map(|child| self.entry(child, room)));
        self.item(sketch, Shape::Map(entries))
    }

    fn name(&mut self) -> Shape {
        Shape::Text(format!("n{}", self.fresh()))
    }

    fn item(&mut self, sketch: &Sketch, shape: Shape) -> Item {
        let above = sketch.has_comment_above.then(|| self.fresh());
        let beside = sketch.has_comment_beside.then(|| self.fresh());
        Item { id: self.fresh(), shape, above, beside }
    }
}
