//! The plan of one merged file. It says which side each part comes from, and leaves the bytes to the writer.

use super::decisions::{DecisionId, DecisionRange, Decisions};
use crate::format::entries_as_read;
use crate::merge::entry_ref::{EntryRef, Excerpt};
use crate::merge::lines::Hunk;
use crate::tree::{Side, Sides, Value};

/// What a merged file consists of.
pub enum ContentPlan<'a> {
    /// The result has no such file.
    Absent,
    /// It is one side's file, whole.
    Copy(Side),
    /// It is a text that is merged by line.
    Lines(LinePlan),
    /// It is merged as data.
    Documents(Box<CollectionPlan<'a>>),
    /// Its documents have all gone, and these comments of ours are what is left.
    OurComments(Vec<&'a str>),
}

/// The hunks that they changed in a text, each with the side that wins it. All other lines are ours.
#[derive(Default)]
pub struct LinePlan(pub Vec<(Hunk, Choice)>);

/// How the side of a hunk is found.
#[derive(Clone, Copy)]
pub enum Choice {
    /// It needed no decision.
    Side(Side),
    Decision(DecisionId),
}

impl LinePlan {
    /// Each hunk with its side.
    pub fn sides<'p>(&'p self, decisions: &'p Decisions) -> impl Iterator<Item = (&'p Hunk, Side)> {
        self.0.iter().map(|(hunk, choice)| match choice {
            Choice::Side(side) => (hunk, *side),
            Choice::Decision(id) => (hunk, decisions.verdict(*id).side()),
        })
    }

    /// Whether every hunk that needed a decision was taken.
    pub fn takes_all(&self, decisions: &Decisions) -> bool {
        self.0.iter().all(|(_, choice)| match choice {
            Choice::Side(_) => true,
            Choice::Decision(id) => decisions.verdict(*id).accepts(),
        })
    }
}

/// A map, a list, or the documents of a file.
#[derive(Default)]
pub struct CollectionPlan<'a> {
    /// On each side, the entry whose value the collection is. The documents of a file have none.
    pub owners: Sides<Option<EntryRef<'a>>>,
    pub entries: Vec<EntryPlan<'a>>,
    /// The rest of the line after an opening bracket, if that ends its line on every side.
    pub after_bracket: Option<CommentPlan<'a>>,
    /// The comment above the first entry, where it belongs to the collection and not to that entry.
    pub header: CommentPlan<'a>,
    /// The blank lines and comments after the last entry.
    pub foot: Vec<GapPart<'a>>,
    /// We left the collection as the base has it. If these decisions are all to take, their text can be copied whole.
    pub theirs_if_taken: Option<DecisionRange>,
}

/// An entry of the result.
pub struct EntryPlan<'a> {
    /// The versions that its key, its layout and its comments are taken from.
    pub sources: Sides<Option<EntryRef<'a>>>,
    pub value: ValuePlan<'a>,
    /// The merged value, with aliases and merge keys as they are written.
    pub data: Value,
    /// The `&name` before its value.
    pub anchor: Option<&'a str>,
    /// The blank lines before it, and the comments that they set apart.
    pub gap: Vec<GapPart<'a>>,
    pub comment_above: CommentPlan<'a>,
    pub comment_beside: CommentPlan<'a>,
    pub comment_below: CommentPlan<'a>,
}

/// What the value of an entry consists of.
pub enum ValuePlan<'a> {
    /// It is one side's value, whole.
    Copy(Side),
    /// It is a string that neither side has, merged from their lines or from the configuration that they hold.
    MergedString(String),
    Collection(Box<CollectionPlan<'a>>),
}

/// A comment, or a run of blank lines.
#[derive(Default)]
pub enum CommentPlan<'a> {
    #[default]
    None,
    Copy(Excerpt<'a>),
    Merge(Box<CommentMerge<'a>>),
}

/// A comment that they changed.
pub struct CommentMerge<'a> {
    pub versions: Sides<Excerpt<'a>>,
    pub lines: LinePlan,
    /// We left it as the base has it, so if every hunk is taken, their text can be copied with its own spacing.
    pub is_theirs_if_taken: bool,
}

/// One side's gap between two entries, or a merge of several. Where entries are deleted, several land in one place.
pub struct GapPart<'a> {
    pub comment: CommentPlan<'a>,
    /// It stood between two entries, and lands at the start or the end of the collection.
    pub is_moved_to_edge: bool,
}

impl<'a> CommentPlan<'a> {
    pub fn copy(excerpt: Excerpt<'a>) -> Self {
        if excerpt.text.is_empty() { CommentPlan::None } else { CommentPlan::Copy(excerpt) }
    }
}

impl<'a> GapPart<'a> {
    /// A gap that stays as and where it is.
    fn copy(excerpt: Excerpt<'a>) -> Vec<Self> {
        if excerpt.text.is_empty() {
            return Vec::new();
        }
        vec![GapPart { comment: CommentPlan::Copy(excerpt), is_moved_to_edge: false }]
    }
}

impl<'a> EntryPlan<'a> {
    /// One side's entry as it is.
    fn copy_of(entry: EntryRef<'a>) -> Self {
        EntryPlan {
            value: ValuePlan::Copy(entry.side),
            data: entry.written().clone(),
            anchor: entry.anchor(),
            gap: GapPart::copy(entry.excerpt(entry.entry.gap)),
            comment_above: CommentPlan::copy(entry.excerpt(entry.entry.comment_above)),
            comment_beside: CommentPlan::copy(entry.excerpt(entry.entry.comment)),
            comment_below: CommentPlan::copy(entry.excerpt(entry.entry.comment_below)),
            sources: Sides::only(entry.side, entry),
        }
    }
}

impl<'a> CollectionPlan<'a> {
    /// One side's collection as it is, entry by entry.
    pub fn copy_of(owner: &EntryRef<'a>) -> Self {
        CollectionPlan {
            owners: Sides::only(owner.side, owner.clone()),
            entries: owner.children().into_iter().map(EntryPlan::copy_of).collect(),
            foot: GapPart::copy(owner.foot()),
            ..CollectionPlan::default()
        }
    }

    /// The merged map or list. For a file, it is the list of its documents.
    pub fn data(&self) -> Value {
        let owner = self.owners.first().map(EntryRef::written);
        let tag = owner.and_then(Value::tag);
        if owner.is_none_or(|owner| owner.as_map().is_none()) {
            return Value::list(self.entries.iter().map(|entry| entry.data.clone()).collect(), tag);
        }
        let entries = self.entries.iter().filter_map(|entry| Some((entry.sources.first()?.entry, &entry.data)));
        Value::map(entries_as_read(entries), tag)
    }
}
