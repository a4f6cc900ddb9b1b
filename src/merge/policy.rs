//! What the engine asks about each of their changes, and what a policy may answer.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::format::Span;
use crate::resource::{AddressMatch, FieldPath, MASK, ResourceRef, Schema, address_of, fields, masked, reach};
use crate::tree::{Address, Side, Sides, Value};

/// What a change is to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// A field, a subtree or a resource.
    #[default]
    Value,
    Comment,
    /// The order of a list's items.
    Order,
    /// A hunk of a file that is not read as data.
    Lines,
    /// Such a file as a whole.
    File,
}

/// Why a change was kept out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    Override,
    Pin,
    /// `--where` or `--subtract`.
    Filter,
    /// `--only` left it for later.
    Skipped,
    /// We set a field that cannot stand beside it.
    Exclusive,
    /// It would leave an alias without its anchor, or undo an edit of ours by way of an alias.
    Anchor,
}

/// Something that theirs has otherwise than the base, and than ours.
#[derive(Clone)]
pub struct Change {
    /// The resource, or the file, on each side that has it.
    pub resource_refs: Arc<Sides<Option<ResourceRef>>>,
    pub field_path: FieldPath,
    pub subject: Subject,
    /// Comments and lines are given as strings.
    pub values: Sides<Option<Value>>,
    /// What taking the change would replace in our file.
    pub span: Option<Span>,
    /// Ours differs from the base here too.
    pub contested: bool,
    /// Taking it would lose something of ours that is not a field: a comment, an alias, an order or lines of text.
    pub loses_text: bool,
    /// No field stands for all of our value, as for a key that a later one shadows, or for the comments in a string.
    pub is_unseen: bool,
    /// The comments, anchors and aliases that go with the value on each side.
    pub remarks: Sides<String>,
    /// The values are text that may hold a Secret's.
    pub sensitive: bool,
    /// Why it cannot be taken at all.
    pub obstacle: Option<Reason>,
    /// The fields of ours that exclude it.
    pub rivals: Vec<FieldPath>,
}

impl Change {
    pub fn new(
        resource_refs: &Arc<Sides<Option<ResourceRef>>>,
        field_path: &FieldPath,
        subject: Subject,
        values: Sides<Option<Value>>,
    ) -> Change {
        let contested = values.ours != values.base;
        let loses_text = contested && subject != Subject::Value;
        let sensitive = subject == Subject::Comment && resource_refs.iter().flatten().any(ResourceRef::is_secret);
        let (resource_refs, field_path, remarks) = (resource_refs.clone(), field_path.clone(), Sides::default());
        Change {
            resource_refs,
            field_path,
            subject,
            values,
            span: None,
            contested,
            loses_text,
            is_unseen: false,
            remarks,
            sensitive,
            obstacle: None,
            rivals: Vec::new(),
        }
    }

    pub fn of_file(
        resource_refs: &Arc<Sides<Option<ResourceRef>>>,
        subject: Subject,
        values: Sides<Option<Value>>,
    ) -> Change {
        Change::new(resource_refs, &FieldPath::root(Schema::default()), subject, values)
    }

    /// Whether an address names the change. What is added or deleted whole is named by any address within it.
    pub fn is_at(&self, address: &Address, resource_refs: &[ResourceRef]) -> bool {
        let holds = |value: &Value| {
            let inside = fields(Some((value, None)), None, self.field_path.clone());
            inside.iter().any(|field| reach(address, resource_refs, &field.field_path) == AddressMatch::Covers)
        };
        match reach(address, resource_refs, &self.field_path) {
            AddressMatch::Below => self.subject == Subject::Value && self.values.iter().flatten().any(holds),
            reach => reach == AddressMatch::Covers,
        }
    }

    /// One side's value as it may be shown.
    pub fn masked(&self, side: Side) -> Option<Value> {
        let value = self.values[side].as_ref()?;
        Some(match self.subject {
            _ if self.sensitive => Value::string(MASK),
            Subject::Value => {
                masked(self.resource_refs[side].as_ref().unwrap_or(&self.resource_ref()), &self.field_path, value)
            }
            _ => value.clone(),
        })
    }

    pub fn address(&self) -> String {
        address_of(&self.resource_ref(), &self.field_path.path())
    }

    /// What we call the resource, or what they do if we lack it.
    pub fn resource_ref(&self) -> ResourceRef {
        self.resource_refs.first().cloned().unwrap_or_else(|| ResourceRef::of_file(""))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Take,
    Withhold(Reason),
    /// Keep ours, with nothing to report.
    Ignore,
    /// A conflict, written out as this side has it.
    Conflict(Side),
    /// For something that they add: ask about each of its parts.
    Split,
}

impl Verdict {
    pub fn side(self) -> Side {
        match self {
            Verdict::Take | Verdict::Split => Side::Theirs,
            Verdict::Withhold(_) | Verdict::Ignore => Side::Ours,
            Verdict::Conflict(side) => side,
        }
    }
}

#[derive(Clone)]
pub struct Decision {
    pub change: Change,
    pub verdict: Verdict,
}

pub trait Policy: Sync {
    /// Must not take a change that has an obstacle. The same change may be asked about more than once.
    fn decide(&self, change: &Change) -> Verdict;

    /// Whether their quoting, indentation, key order, file names and file modes come along.
    fn takes_layout(&self) -> bool {
        true
    }
}

/// Neither side is preferred: what both changed is a conflict, written out as the given side has it.
pub struct Symmetric(pub Side);

impl Policy for Symmetric {
    fn decide(&self, change: &Change) -> Verdict {
        if change.contested || change.loses_text || change.obstacle.is_some() {
            Verdict::Conflict(self.0)
        } else {
            Verdict::Take
        }
    }
}

/// A policy, and the answers that it has given.
pub struct Referee<'a> {
    pub policy: &'a dyn Policy,
    pub decisions: Vec<Decision>,
    /// How many changes were not taken.
    pub refusals: usize,
}

impl<'a> Referee<'a> {
    pub fn new(policy: &'a dyn Policy) -> Self {
        Referee { policy, decisions: Vec::new(), refusals: 0 }
    }

    pub fn decide(&mut self, change: Change) -> Verdict {
        let verdict = self.policy.decide(&change);
        self.note(change, verdict)
    }

    pub fn note(&mut self, change: Change, verdict: Verdict) -> Verdict {
        self.refusals += usize::from(!matches!(verdict, Verdict::Take | Verdict::Split));
        if !matches!(verdict, Verdict::Ignore | Verdict::Split) {
            self.decisions.push(Decision { change, verdict });
        }
        verdict
    }

    /// Which entry a comment belongs to is a guess, so a clash of comments may be no clash at all.
    pub fn refused_only_comments(&self) -> bool {
        let is_clash =
            |it: &&Decision| matches!(it.verdict, Verdict::Conflict(_) | Verdict::Withhold(Reason::Override));
        self.decisions.iter().filter(is_clash).filter(|it| it.change.subject == Subject::Comment).count()
            == self.refusals
    }

    /// Whose layout stands.
    pub fn layout<T: PartialEq>(&self, sides: &Sides<T>) -> Side {
        if self.policy.takes_layout() { sides.winner_or_ours() } else { Side::Ours }
    }
}
