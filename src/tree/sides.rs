//! The three sides of a merge, and the one rule that decides between them.

use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Base,
    Ours,
    Theirs,
}

impl Side {
    pub const ALL: [Side; 3] = [Side::Base, Side::Ours, Side::Theirs];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sides<T> {
    pub base: T,
    pub ours: T,
    pub theirs: T,
}

impl<T> Sides<T> {
    pub fn new(base: T, ours: T, theirs: T) -> Self {
        Sides { base, ours, theirs }
    }

    pub fn from_fn(mut make: impl FnMut(Side) -> T) -> Self {
        Sides::new(make(Side::Base), make(Side::Ours), make(Side::Theirs))
    }

    pub fn map<'a, U>(&'a self, mut f: impl FnMut(&'a T) -> U) -> Sides<U> {
        Sides::from_fn(|side| f(&self[side]))
    }

    /// Ours, theirs, then the base: the order in which sides lend a name or a layout.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.ours, &self.theirs, &self.base].into_iter()
    }
}

impl<T: PartialEq> Sides<T> {
    /// The side whose version stands, or `None` where both changed it differently.
    pub fn winner(&self) -> Option<Side> {
        if self.theirs == self.base || self.theirs == self.ours {
            Some(Side::Ours)
        } else if self.ours == self.base {
            Some(Side::Theirs)
        } else {
            None
        }
    }

    /// As [`Sides::winner`], for matters of layout, where a clash needs no report.
    pub fn winner_or_ours(&self) -> Side {
        self.winner().unwrap_or(Side::Ours)
    }
}

impl<T> Sides<Option<T>> {
    pub fn only(side: Side, value: T) -> Self {
        let mut sides = Sides::new(None, None, None);
        sides[side] = Some(value);
        sides
    }

    pub fn each<'a, U>(&'a self, mut f: impl FnMut(&'a T) -> U) -> Sides<Option<U>> {
        self.map(|side| side.as_ref().map(&mut f))
    }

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
