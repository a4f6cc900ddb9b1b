//! Merges configuration inside a string by path: as a file of its own, whose changes are put to the policy as ours.

use std::sync::Arc;

use super::slot::{At, Slot};
use super::splicer::Splicer;
use super::{Change, Policy, Subject, Verdict, merge};
use crate::base::Blob;
use crate::format::Spelling;
use crate::format::embedded::{Embedding, format_of};
use crate::resource::{FieldPath, ParsedFile, ResourceRef, Snapshot};
use crate::tree::{Side, Sides};

struct Nested<'a> {
    policy: &'a dyn Policy,
    resource_refs: &'a Arc<Sides<Option<ResourceRef>>>,
    field_path: &'a FieldPath,
    /// Of our string.
    embedding: Embedding,
}

impl Nested<'_> {
    fn outer(&self, change: &Change) -> Change {
        Change {
            resource_refs: self.resource_refs.clone(),
            field_path: self.field_path.graft(&change.field_path),
            span: change.span.map(|span| self.embedding.span(span)),
            sensitive: change.subject != Subject::Value
                && self.resource_refs.iter().flatten().any(ResourceRef::is_secret),
            ..change.clone()
        }
    }
}

impl Policy for Nested<'_> {
    fn decide(&self, change: &Change) -> Verdict {
        self.policy.decide(&self.outer(change))
    }

    fn takes_layout(&self) -> bool {
        self.policy.takes_layout()
    }
}

pub enum Spliced {
    Copy(Side),
    New(Spelling),
}

impl<'a> Splicer<'a> {
    /// `None` if a side is not such a string, or the result cannot be written; nothing is decided then.
    pub fn embedded(&mut self, slot: &Slot<'a>, ours: &At<'a>) -> Option<Spliced> {
        let key = ours.entry.key.as_deref()?;
        let format = format_of(key, ours.written())?;
        if !slot.sides.iter().flatten().all(At::is_embedded) || ours.text(ours.node().span).starts_with('>') {
            return None;
        }
        let texts = slot.sides.map(|at| at.as_ref().and_then(|at| at.written().text()));
        let file = |text: &str| Arc::new(ParsedFile::parse_closed(Some(format), key, Blob::file(text)));
        let snapshots = texts.map(|text| text.map(file).into_iter().collect::<Snapshot>());
        let embedding = Embedding::new(ours.source, ours.node());
        let nested = Nested {
            policy: self.referee.policy,
            resource_refs: &slot.resource_refs,
            field_path: &slot.field_path,
            embedding,
        };
        let merged = merge(snapshots.map(|snapshot| snapshot), &nested);
        let result = merged
            .snapshot
            .files
            .get(key)
            .filter(|it| merged.unspliced.is_empty() && it.parsed().is_some_and(|it| it.documents().len() == 1))?;
        let text = str::from_utf8(&result.blob.bytes).ok()?;
        let spliced = match [Side::Ours, Side::Theirs].into_iter().find(|&side| texts[side] == Some(text)) {
            Some(side) => Spliced::Copy(side),
            None => Spliced::New(ours.source.format.with_lines(ours.source, ours.node(), text)?),
        };
        for decision in &merged.decisions {
            self.referee.note(nested.outer(&decision.change), decision.verdict);
        }

        Some(spliced)
    }
}
