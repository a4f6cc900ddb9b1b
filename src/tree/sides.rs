//! The three sides of a merge, and the one rule that decides between them.

use std::ops::{Index, IndexMut};

/// One of the three inputs of a merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Base,
    Ours,
    Theirs,
}

impl Side {
    /// Every side.
    pub const ALL: [Side; 3] = [Side::Base, Side::Ours, Side::Theirs];
}

/// One thing for each side of a merge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sides<T> {
    pub base: T,
    pub ours: T,
    pub theirs: T,
}

impl<T> Sides<T> {
    /// Takes the things in the order base, ours, theirs.
    pub fn new(base: T, ours: T, theirs: T) -> Self {
        Sides { base, ours, theirs }
    }

    /// Calls `make` for each side.
    pub fn from_fn(mut make: impl FnMut(Side) -> T) -> Self {
        Sides::new(make(Side::Base), make(Side::Ours), make(Side::Theirs))
    }

    /// Applies a function to the thing of each side.
    pub fn map<'a, U>(&'a self, mut f: impl FnMut(&'a T) -> U) -> Sides<U> {
        Sides::from_fn(|side| f(&self[side]))
    }

    /// Yields ours, theirs and then the base. A result takes its name or layout from the first of these that has one.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.ours, &self.theirs, &self.base].into_iter()
    }
}

impl<T: PartialEq> Sides<T> {
    /// The three-way rule: the side whose version the result takes, or `None` if both changed it differently.
    pub fn winner(&self) -> Option<Side> {
        if self.theirs == self.base || self.theirs == self.ours {
            Some(Side::Ours)
        } else if self.ours == self.base {
            Some(Side::Theirs)
        } else {
            None
        }
    }

    /// As [`Sides::winner`], but ours wins a clash. This is for layout, where a clash needs no report.
    pub fn winner_or_ours(&self) -> Side {
        self.winner().unwrap_or(Side::Ours)
    }
}

impl<T> Sides<Option<T>> {
    /// A thing that only one side has.
    pub fn only(side: Side, value: T) -> Self {
        let mut sides = Sides::new(None, None, None);
        sides[side] = Some(value);
        sides
    }

    /// Applies a function to the thing of each side that has one.
    pub fn each<'a, U>(&'a self, mut f: impl FnMut(&'a T) -> U) -> Sides<Option<U>> {
        self.map(|side| side.as_ref().map(&mut f))
    }

    /// Our thing, or else theirs, or else the base's.
    pub fn first(&self) -> Option<&T> {
        self.iter().flatten().next()
    }
}

impl<T> Index<Side> for Sides<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Base => &self.base,
            Side::Ours => &self.ours,
            Side::Theirs => &self.theirs,
        }
    }
}

impl<T> IndexMut<Side> for Sides<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Base => &mut self.base,
            Side::Ours => &mut self.ours,
            Side::Theirs => &mut self.theirs,
        }
    }
}
