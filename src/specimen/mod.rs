//! Generated documents for property tests: data, edits to it, and the many ways in which it can be written.

mod brackets;
mod lines;
mod yaml;

use crate::tree::{ScalarKind, Value};

/// A small generator, so that a seed means the same on every machine.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 += 1;
        xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes()) as usize % limit
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    /// `SEEDS=100000 cargo test` tries more.
    pub fn seeds() -> impl Iterator<Item = Dice> {
        (0..std::env::var("SEEDS").map_or(200, |it| it.parse().unwrap())).map(|seed: u64| Dice(seed << 32))
    }
}

#[derive(Clone, Debug)]
pub enum Shape {
    Number(usize),
    Text(String),
    Map(Vec<Item>),
    /// Of maps that have a `name`, or of texts.
    List(Vec<Item>),
}

#[derive(Clone, Debug)]
pub struct Item {
    /// Makes its key, and picks its layout.
    pub id: usize,
    pub shape: Shape,
    pub above: Option<usize>,
    pub beside: Option<usize>,
}

/// What holds for a whole file.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub seed: u64,
    pub indent: usize,
    pub crlf: bool,
    pub unterminated: bool,
}

/// A format's file name, how deep its maps nest, whether it has lists, and its writer.
pub struct Dialect {
    pub file: &'static str,
    depth: usize,
    has_lists: bool,
    write: fn(&[Item], Layout) -> String,
}

pub const DIALECTS: &[Dialect] = &[
    Dialect { file: "a.yaml", depth: 4, has_lists: true, write: yaml::write },
    Dialect { file: "a.json", depth: 4, has_lists: true, write: brackets::json },
    Dialect { file: "a.toml", depth: 4, has_lists: true, write: brackets::toml },
    Dialect { file: "a.ini", depth: 2, has_lists: false, write: lines::ini },
    Dialect { file: "a.env", depth: 1, has_lists: false, write: lines::env },
    Dialect { file: "a.properties", depth: 1, has_lists: false, write: lines::properties },
    Dialect { file: "embedded.yaml", depth: 1, has_lists: false, write: lines::embedded },
];

impl Layout {
    pub fn new(dice: &mut Dice) -> Layout {
        Layout {
            seed: dice.below(1000) as u64,
            indent: 2 + 2 * dice.below(2),
            crlf: dice.one_in(5),
            unterminated: dice.one_in(5),
        }
    }

    /// The same for an item on every side that has this layout.
    fn dice(self, item: &Item) -> Dice {
        Dice(self.seed << 48 | (item.id as u64) << 8)
    }
}

fn fresh(dice: &mut Dice) -> usize {
    dice.below(1 << 30)
}

impl Dialect {
    pub fn text(&self, items: &[Item], layout: Layout) -> String {
        let text = (self.write)(items, layout);
        let text = if layout.unterminated { text.trim_end_matches('\n') } else { &text };
        text.replace('\n', if layout.crlf { "\r\n" } else { "\n" })
    }

    pub fn document(&self, dice: &mut Dice) -> Vec<Item> {
        let last = Item { id: 1, shape: Shape::Number(0), above: None, beside: None };
        (0..2 + dice.below(4)).map(|_| self.item(dice, 1)).chain([last]).collect()
    }

    fn item(&self, dice: &mut Dice, depth: usize) -> Item {
        let shape = match dice.below(8) {
            0..=2 if depth < self.depth => {
                Shape::Map((0..1 + dice.below(4)).map(|_| self.item(dice, depth + 1)).collect())
            }
            3 if depth < self.depth && self.has_lists => {
                let is_keyed = dice.one_in(2);
                Shape::List((0..1 + dice.below(4)).map(|_| self.list_item(dice, depth + 1, is_keyed)).collect())
            }
            _ => scalar(dice),
        };
        Item {
            id: fresh(dice),
            shape,
            above: dice.one_in(4).then(|| fresh(dice)),
            beside: dice.one_in(6).then(|| fresh(dice)),
        }
    }

    fn list_item(&self, dice: &mut Dice, depth: usize, is_keyed: bool) -> Item {
        let name = Item { id: 0, shape: Shape::Text(format!("n{}", fresh(dice))), above: None, beside: None };
        let fields = (0..dice.below(3)).map(|_| self.item(dice, depth + 1)).collect();
        let shape = if is_keyed { Shape::Map([vec![name], fields].concat()) } else { name.shape };
        Item { shape, ..self.item(dice, self.depth) }
    }

    /// An edit to the item with this id, or beside it. The same dice make the same edit on every side.
    pub fn edit(&self, items: &mut Vec<Item>, id: usize, dice: &mut Dice) {
        let Some(at) = items.iter().position(|item| item.id == id) else {
            return items.iter_mut().for_each(|item| match &mut item.shape {
                Shape::Map(children) => self.edit(children, id, dice),
                Shape::List(children) => match children.iter().position(|child| child.id == id) {
                    Some(at) if at > 0 && dice.one_in(2) => drop(children.remove(at)),
                    Some(at) => children
                        .insert(at + 1, self.list_item(dice, self.depth, matches!(children[at].shape, Shape::Map(_)))),
                    None => children.iter_mut().for_each(|child| {
                        if let Shape::Map(fields) = &mut child.shape {
                            self.edit(fields, id, dice);
                        }
                    }),
                },
                _ => {}
            });
        };
        match dice.below(6) {
            0 => items[at].above = Some(fresh(dice)),
            1 => items[at].beside = Some(fresh(dice)),
            2 if at > 0 => drop(items.remove(at)),
            3 => items.insert(at + 1, self.item(dice, self.depth.saturating_sub(1).max(self.depth.min(2)))),
            _ => items[at].shape = scalar(dice),
        }
    }
}

fn scalar(dice: &mut Dice) -> Shape {
    match dice.below(7) {
        0 | 1 => Shape::Number(fresh(dice)),
        2 => Shape::Text(format!("é {}: #x, [y]", fresh(dice))),
        3 => Shape::Text(format!("one\ntwo {}\n", fresh(dice))),
        4 => Shape::Text(format!("a long text {}", fresh(dice))),
        _ => Shape::Text(format!("v{}", fresh(dice))),
    }
}

impl Item {
    pub fn key(&self) -> String {
        if self.id == 0 { "name".into() } else { format!("k{}", self.id) }
    }

    pub fn children(&self) -> &[Item] {
        match &self.shape {
            Shape::Map(children) | Shape::List(children) => children,
            _ => &[],
        }
    }

    pub fn value(&self) -> Value {
        match &self.shape {
            Shape::Number(number) => Value::scalar(ScalarKind::Number, number.to_string()),
            Shape::Text(text) => Value::string(text.as_str()),
            Shape::Map(items) => Value::map(items.iter().map(|item| (item.key().into(), item.value())).collect(), None),
            Shape::List(items) => Value::list(items.iter().map(Item::value).collect(), None),
        }
    }
}

/// For each item that may be edited, its ancestors' ids and then its own.
pub fn places(items: &[Item]) -> Vec<Vec<usize>> {
    let within = |item: &Item| {
        [vec![vec![]], places(item.children())]
            .concat()
            .into_iter()
            .map(|rest| [vec![item.id], rest].concat())
            .collect::<Vec<_>>()
    };
    items.iter().filter(|item| item.id > 1).flat_map(within).collect()
}
