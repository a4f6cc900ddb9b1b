//! How a file indents, so that a block from another side can be indented alike.

use std::collections::VecDeque;

use itertools::Itertools;

use crate::format::Style;
use crate::merge::entry_ref::{EntryRef, ValuePlacement};
use crate::tree::{Side, Sides};

/// The ways in which a collection is set off from its key or dash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nesting {
    /// A map, or anything in brackets, on the lines below.
    Map,
    /// A block list below a key. It may be indented by nothing.
    List,
    /// A collection beside a dash. The step is the spaces between the two.
    Dash,
}

const NESTINGS: [Nesting; 3] = [Nesting::Map, Nesting::List, Nesting::Dash];

/// How the value of one entry is set off, and by which white space.
#[derive(Clone, PartialEq)]
pub struct IndentStep {
    pub nesting: Nesting,
    pub spaces: String,
}

impl IndentStep {
    /// It is `None` if the value is no collection, has no entry that starts a line, or is not indented as a rule: a
    /// section, or a document in block style.
    pub fn of(owner: &EntryRef) -> Option<IndentStep> {
        let collection = owner.collection()?;
        if owner.node().is_section() || owner.style == Style::Stream && owner.node().is_block_collection() {
            return None;
        }
        if owner.placement() == ValuePlacement::BesideDash {
            return Some(IndentStep { nesting: Nesting::Dash, spaces: owner.text(owner.entry.props).to_owned() });
        }
        let first = collection.entries.iter().find(|entry| entry.starts_line)?;
        let spaces = owner.text(first.first_indent()).strip_prefix(&*owner.indent)?.to_owned();
        let is_list = collection.style == Style::Block && owner.entry.key.is_some() && first.key.is_none();
        Some(IndentStep { nesting: if is_list { Nesting::List } else { Nesting::Map }, spaces })
    }
}

/// For each [`Nesting`], the step that a file uses in at least three of four places.
#[derive(Default)]
pub struct IndentStyle([Option<String>; 3]);

impl IndentStyle {
    pub fn of(documents: Vec<EntryRef>) -> IndentStyle {
        /// This many collections, from the top down, are enough to tell by.
        const SAMPLE: usize = 2000;
        let mut steps: [Vec<String>; 3] = Default::default();
        let mut unvisited = VecDeque::from(documents);
        for _ in 0..SAMPLE {
            let Some(owner) = unvisited.pop_front() else { break };
            if let Some(step) = IndentStep::of(&owner) {
                steps[step.nesting as usize].push(step.spaces);
            }
            unvisited.extend(owner.children().into_iter().filter(|child| child.collection().is_some()));
        }
        IndentStyle(steps.map(|steps| {
            let (commonest, count) = steps.iter().counts().into_iter().max_by_key(|(_, count)| *count)?;
            (count * 4 >= steps.len() * 3).then(|| commonest.clone())
        }))
    }

    fn step(&self, nesting: Nesting) -> Option<&String> {
        self.0[nesting as usize].as_ref()
    }
}

/// For each [`Nesting`], the step that one side uses and the step that replaces it in the result.
#[derive(Clone, Default)]
pub struct IndentConversion([Option<(String, String)>; 3]);

impl IndentConversion {
    /// Their blocks take our style. Ours take theirs only where they alone indented the file anew.
    pub fn of(side: Side, styles: &Sides<IndentStyle>) -> IndentConversion {
        let mut conversions = NESTINGS.map(|nesting| {
            let Sides { base, ours, theirs } = styles.map(|style| style.step(nesting));
            let theirs_stands = base.is_some() && base == ours && theirs.is_some();
            let (from, to) = match (side, theirs_stands) {
                (Side::Ours, true) => (ours?, theirs?),
                (Side::Base | Side::Theirs, false) => (theirs?, ours?),
                _ => return None,
            };
            (from != to).then(|| (from.clone(), to.clone()))
        });
        // If we have no lists to go by, and they indent lists as they do maps, their lists are converted as maps are.
        let they_indent_alike = styles.theirs.step(Nesting::List) == styles.theirs.step(Nesting::Map);
        if side != Side::Ours && styles.ours.step(Nesting::List).is_none() && they_indent_alike {
            conversions[Nesting::List as usize] = conversions[Nesting::Map as usize].clone();
        }
        IndentConversion(conversions)
    }

    pub fn changes_anything(&self) -> bool {
        self.0.iter().any(Option::is_some)
    }

    /// The step that the result has in the place of `spaces`.
    pub fn apply(&self, nesting: Nesting, spaces: &str) -> String {
        match &self.0[nesting as usize] {
            Some((from, to)) if from == spaces => to.clone(),
            _ => spaces.to_owned(),
        }
    }
}
