//! What a variant should hold after each move, worked out without the product.
//!
//! There is one resource. `prod` is the variant under test, `base` its upstream, and `stage` a sibling to promote from.

use std::ops::{Index, IndexMut};

/// A place in the resource that the moves can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// A key of a map.
    Key(usize),
    /// An item of a list, which has a name and a value.
    Item(usize),
    /// A line of comment.
    Comment,
    /// The resource's name, so that a change to it is a rename.
    Name,
}

pub const SLOTS: [Slot; 7] =
    [Slot::Key(0), Slot::Key(1), Slot::Key(2), Slot::Item(0), Slot::Item(1), Slot::Comment, Slot::Name];

impl Slot {
    fn position(self) -> usize {
        SLOTS.iter().position(|&slot| slot == self).unwrap()
    }

    pub fn path(self) -> String {
        match self {
            Slot::Key(number) => format!("data.k{number}"),
            Slot::Item(number) => format!("hosts[name=h{number}]"),
            Slot::Comment => "data.commented".to_owned(),
            Slot::Name => "metadata.name".to_owned(),
        }
    }

    /// The slot that a path names or leads into.
    pub fn at(path: &str) -> Option<Slot> {
        SLOTS.into_iter().find(|slot| path.starts_with(&slot.path()))
    }
}

/// All that is known of one slot. A value of `None` is its absence.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// What `prod` has.
    pub value: Option<usize>,
    /// What upstream has, and what it had at the last upgrade.
    pub upstream: Option<usize>,
    pub base: Option<usize>,
    /// What `stage` has, and what it had at the last promotion.
    pub staged: Option<usize>,
    pub promoted: Option<usize>,
    pub is_pinned: bool,
    pub is_override: bool,
    /// The slot is a list item that was added by hand, so that its name is an override too.
    pub is_own_item: bool,
    /// The last upgrade kept a change out, and nobody has settled it.
    pub upgrade_withheld: bool,
    /// The same for the last promotion from `stage`.
    pub promotion_withheld: bool,
}

impl State {
    pub fn is_protected(&self) -> bool {
        self.is_pinned || self.is_override
    }

    /// A withheld change is listed only while taking it would change something.
    pub fn lists_upgrade(&self) -> bool {
        self.upgrade_withheld && self.value != self.base
    }

    pub fn lists_promotion(&self) -> bool {
        self.promotion_withheld && self.value != self.promoted
    }

    pub fn is_listed(&self) -> bool {
        self.lists_upgrade() || self.lists_promotion()
    }

    /// A hand edit is an override, unless it puts upstream's value back.
    pub fn edit(&mut self, slot: Slot, value: Option<usize>) {
        if value.is_none() || self.value.is_none() {
            self.is_own_item = matches!(slot, Slot::Item(_)) && value.is_some() && self.base.is_none();
        }
        self.value = value;
        self.is_override = value != self.base;
    }

    pub fn unprotect(&mut self) {
        (self.is_pinned, self.is_override, self.is_own_item) = (false, false, false);
    }

    /// Takes the one change that is listed.
    pub fn take(&mut self, slot: Slot) {
        let value = if self.lists_upgrade() { self.base } else { self.promoted };
        // A change to an item's value is only a part of the item, so the item's pin and name stay as they are.
        let is_part = matches!(slot, Slot::Item(_)) && self.value.is_some() && value.is_some();
        self.dismiss();
        (self.value, self.is_override) = (value, false);
        if !is_part {
            self.unprotect();
        }
    }

    pub fn dismiss(&mut self) {
        self.upgrade_withheld &= !self.lists_upgrade();
        self.promotion_withheld &= !self.lists_promotion();
    }

    /// A cherry-pick or a squash has brought what upstream has, so that is the base from now on.
    pub fn copy_upstream(&mut self) {
        (self.value, self.base) = (self.upstream, self.upstream);
        (self.is_override, self.is_own_item) = (false, false);
    }

    fn offer(&mut self, value: Option<usize>) {
        let deletes_own_item = value.is_none() && self.is_own_item;
        if !self.is_protected() && !deletes_own_item {
            self.value = value;
        }
    }
}

#[derive(Clone, Debug)]
pub struct Model([State; SLOTS.len()]);

impl Model {
    /// A fresh clone, in which each slot has its position as its value.
    pub fn new() -> Model {
        Model(std::array::from_fn(|position| {
            let value = Some(position);
            State { value, upstream: value, base: value, staged: value, promoted: value, ..State::default() }
        }))
    }

    /// An upgrade of every slot, or of `only` one.
    pub fn upgrade(&mut self, only: Option<Slot>) {
        for (slot, state) in SLOTS.into_iter().zip(&mut self.0) {
            let is_due = state.upstream != state.base || state.upgrade_withheld;
            if is_due && only.is_none_or(|only| only == slot) {
                state.offer(state.upstream);
            }
            state.base = state.upstream;
            state.upgrade_withheld = is_due && state.value != state.upstream;
            // A comment has no flag to keep: it is an override only while it differs from the base.
            if slot == Slot::Comment && state.value == state.base {
                state.is_override = false;
            }
        }
    }

    /// A promotion from `stage`.
    pub fn promote(&mut self) {
        for state in &mut self.0 {
            let is_due = state.staged != state.promoted || state.promotion_withheld;
            if is_due {
                state.offer(state.staged);
            }
            state.promoted = state.staged;
            state.promotion_withheld = is_due && state.value != state.staged;
        }
    }

    /// The file as one directory has it. Each slot stands between lines that never change, so that its place is
    /// determined, and so that plain Git can merge edits to different slots.
    pub fn file(&self, value_of: fn(&State) -> Option<usize>) -> String {
        let (mut name, mut data, mut hosts) = (String::new(), String::new(), String::new());
        for slot in SLOTS {
            let line = |start: &str| value_of(&self[slot]).map_or(String::new(), |value| format!("{start}{value}\n"));
            match slot {
                Slot::Key(n) => data += &format!("  above{n}: x\n{}  below{n}: x\n", line(&format!("  k{n}: "))),
                Slot::Item(n) => {
                    let item = line(&format!("  - name: h{n}\n    value: "));
                    hosts += &format!("  - name: above{n}\n{item}  - name: below{n}\n");
                }
                Slot::Comment => data += &format!("  plain: x\n{}  commented: x\n", line("  # Note ")),
                Slot::Name => name = line("  name: c"),
            }
        }
        format!("apiVersion: example.com/v1\nkind: Site\nmetadata:\n{name}data:\n{data}hosts:\n{hosts}")
    }
}

impl Index<Slot> for Model {
    type Output = State;

    fn index(&self, slot: Slot) -> &State {
        &self.0[slot.position()]
    }
}

impl IndexMut<Slot> for Model {
    fn index_mut(&mut self, slot: Slot) -> &mut State {
        &mut self.0[slot.position()]
    }
}
