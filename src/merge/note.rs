//! A note: something that a merge did without a clash, and that people should still look at.

use std::fmt;

use super::change::Change;
use crate::format::yaml::inline;
use crate::resource::Masking;
use crate::tree::Side;

/// How much of an item a note quotes.
const MOST_CHARACTERS_QUOTED: usize = 200;

/// What a note is about.
#[derive(Clone, Copy)]
pub enum NoteKind {
    /// Both sides added items to a list of which nothing is known, and all of them stay.
    BothAdded,
    /// An edit of ours went to an item or an object that was recognized only by its likeness.
    InferredMatch,
}

/// It prints as a sentence, with secrets masked.
pub struct Note {
    pub kind: NoteKind,
    /// The place, and each side's added items or its version of the matched thing.
    pub change: Change,
}

impl Note {
    /// One side's items or version, or for an object, its name.
    fn describe(&self, side: Side) -> String {
        if let (NoteKind::InferredMatch, 0) = (self.kind, self.change.field_path.depth())
            && let Some(resource_ref) = &self.change.resource_refs[side]
        {
            return resource_ref.to_string();
        }
        let text = self.change.masked(side, Masking::Full).as_ref().map(inline).unwrap_or_default();
        match text.char_indices().nth(MOST_CHARACTERS_QUOTED) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.change.masked_address();
        let [base, ours, theirs] = Side::ALL.map(|side| self.describe(side));
        match self.kind {
            NoteKind::BothAdded => {
                write!(f, "both sides added to {address}, and all of it stays: ours {ours}, theirs {theirs}")
            }
            NoteKind::InferredMatch => {
                write!(f, "our edits to {address} went to their {theirs}, which was matched with {base} by likeness")
            }
        }
    }
}
