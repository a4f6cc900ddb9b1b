//! How a file indents, so that a block from another file can be indented alike.

use itertools::Itertools;

use super::slot::{At, Stance};
use crate::format::Style;
use crate::tree::{Side, Sides};

/// The ways in which a collection is set off from its head.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nesting {
    Map,
    /// A block list under a key, which may be indented by nothing.
    List,
    /// The spaces between a dash and the collection beside it.
    Dash,
}

/// How the value of an entry is set off, and by what.
pub fn nesting(at: &At) -> Option<(Nesting, String)> {
    let is_nested = !at.node().is_section() && (at.style != Style::Stream || !at.node().is_block_collection());
    let collection = at.collection().filter(|_| is_nested)?;
    if at.stance() == Stance::Compact {
        return Some((Nesting::Dash, at.text(at.entry.props).to_owned()));
    }
    let first = collection.entries.iter().find(|entry| entry.starts_line)?;
    let step = at.text(first.indent).strip_prefix(&*at.indent)?.to_owned();
    let is_list = collection.style == Style::Block && at.entry.key.is_some() && first.key.is_none();
    Some((if is_list { Nesting::List } else { Nesting::Map }, step))
}

/// For each [`Nesting`], the step that a file nearly always uses.
#[derive(Clone, Default)]
pub struct Habits([Option<String>; 3]);

impl Habits {
    pub fn of(documents: Vec<At>) -> Habits {
        /// Enough entries to tell a habit by.
        const SAMPLE: usize = 2000;
        let mut steps: [Vec<String>; 3] = Default::default();
        let mut open = std::collections::VecDeque::from(documents);
        for _ in 0..SAMPLE {
            let Some(at) = open.pop_front() else { break };
            nesting(&at).into_iter().for_each(|(nesting, step)| steps[nesting as usize].push(step));
            open.extend(at.children().into_iter().filter(|child| child.collection().is_some()));
        }
        Habits(steps.map(|steps| {
            let (step, count) = steps.iter().counts().into_iter().max_by_key(|(_, count)| *count)?;
            (count * 4 >= steps.len() * 3).then(|| step.clone())
        }))
    }
}

/// For each [`Nesting`], the step that one side uses and the step that replaces it.
#[derive(Clone, Default)]
pub struct Restyle([Option<(String, String)>; 3]);

impl Restyle {
    /// Their blocks take our habits. Ours take theirs only where they alone re-indented the file.
    pub fn of(side: Side, habits: &Sides<Habits>) -> Restyle {
        let mut rules = [0, 1, 2].map(|nesting| {
            let Sides { base, ours, theirs } = habits.map(|habits| habits.0[nesting].clone());
            let they_lead = base.is_some() && base == ours && theirs.is_some();
            let rule = if side == Side::Ours {
                ours.zip(theirs).filter(|_| they_lead)
            } else {
                theirs.zip(ours).filter(|_| !they_lead)
            };
            rule.filter(|(from, to)| from != to)
        });
        let [map, list] = [Nesting::Map as usize, Nesting::List as usize];
        if side != Side::Ours && habits.ours.0[list].is_none() && habits.theirs.0[list] == habits.theirs.0[map] {
            rules[list] = rules[map].clone();
        }
        Restyle(rules)
    }

    pub fn is_active(&self) -> bool {
        self.0.iter().any(Option::is_some)
    }

    pub fn apply(&self, nesting: Nesting, step: &str) -> String {
        self.0[nesting as usize].as_ref().filter(|(from, _)| from == step).map_or(step, |(_, to)| to).to_owned()
    }
}
