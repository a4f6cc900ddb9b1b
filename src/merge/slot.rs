//! One place in a merged collection, and the entry that each side has there.

use std::rc::Rc;
use std::sync::Arc;

use super::{Change, Subject};
use crate::format::{Collection, Entry, MERGE_KEY, Node, NodeForm, ParsedText, Span, Style};
use crate::resource::{FieldPath, ParsedFile, ResourceRef};
use crate::tree::{Side, Sides, Value};

/// An entry in its file.
#[derive(Clone)]
pub struct At<'a> {
    pub side: Side,
    pub file: &'a ParsedFile,
    pub source: &'a ParsedText,
    pub document: usize,
    pub entry: &'a Entry,
    /// Of the collection that it is in.
    pub style: Style,
    /// What its head is indented by, or would be on a line of its own.
    pub indent: Rc<str>,
}

/// How a value stands to its head.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stance {
    /// A block collection on the lines below.
    Below,
    /// A block collection that starts beside a dash.
    Compact,
    Inline,
    /// A null that is not written.
    Omitted,
}

impl<'a> At<'a> {
    pub fn text(&self, span: Span) -> &'a str {
        self.source.at(span)
    }

    pub fn node(&self) -> &'a Node {
        &self.entry.node
    }

    pub fn written(&self) -> &'a Value {
        &self.entry.node.written
    }

    pub fn collection(&self) -> Option<&'a Collection> {
        self.node().collection()
    }

    pub fn anchor(&self) -> Option<&'a str> {
        self.node().anchor.map(|anchor| self.text(anchor))
    }

    pub fn body(&self) -> Span {
        match self.node().form {
            NodeForm::Block { body } => body,
            _ => Span::empty(self.node().span.end),
        }
    }

    /// It is a string that holds configuration.
    pub fn is_embedded(&self) -> bool {
        self.collection().is_none() && self.node().meaning.get().is_some()
    }

    /// All that spells the value.
    pub fn spelling(&self) -> [&'a str; 3] {
        [self.entry.props, self.node().span, self.body()].map(|span| self.text(span))
    }

    pub fn stance(&self) -> Stance {
        match self.node().entries().first().filter(|_| self.node().is_block_collection()) {
            _ if self.node().is_section() => Stance::Below,
            Some(first) if first.starts_line => Stance::Below,
            Some(_) => Stance::Compact,
            None if self.node().span.is_empty() => Stance::Omitted,
            None => Stance::Inline,
        }
    }

    /// The indentation of the value's own entries.
    pub fn inner_indent(&self) -> Rc<str> {
        let entries = self.node().entries();
        match (entries.iter().find(|entry| entry.starts_line), entries.first()) {
            (Some(entry), _) => self.text(entry.indent).into(),
            (None, Some(first)) if self.node().is_block_collection() => {
                let line = self.source.text[..first.head.start].rsplit('\n').next().unwrap_or("");
                " ".repeat(line.len()).into()
            }
            _ => self.indent.clone(),
        }
    }

    pub fn children(&self) -> Vec<At<'a>> {
        let Some(collection) = self.collection() else { return Vec::new() };
        let indent = self.inner_indent();
        collection
            .entries
            .iter()
            .map(|entry| At { entry, style: collection.style, indent: indent.clone(), ..self.clone() })
            .collect()
    }

    /// The comments, anchors, aliases and shadowed entries within the value, and with `whole`, those around it too.
    pub fn remarks(&self, whole: bool) -> Vec<&'a str> {
        fn collect(source: &ParsedText, entry: &Entry, whole: bool, out: &mut Vec<Span>) {
            if let (NodeForm::Block { body }, Some(_)) = (&entry.node.form, entry.node.meaning.get()) {
                let mut end = body.start;
                for line in source.at(*body).split_inclusive('\n') {
                    end += line.len();
                    let is_comment = ["#", ";", "//"].iter().any(|sign| line.trim_start().starts_with(sign));
                    out.extend((is_comment || line.contains(" # ")).then(|| Span::new(end - line.len(), end)));
                }
            }
            out.extend([entry.lead, entry.comment, entry.notes].into_iter().chain(entry.node.anchor).filter(|_| whole));
            out.extend(matches!(entry.node.form, NodeForm::Alias(_)).then_some(entry.node.span));
            out.extend((entry.props.end - entry.props.start > 2).then_some(entry.props));
            if let Some(collection) = entry.node.collection() {
                out.extend([collection.open, collection.foot]);
                for child in &collection.entries {
                    // No field stands for a key that a later one shadows.
                    let counted = child.key.as_deref().and_then(|key| entry.node.written.get(key));
                    out.extend(counted.filter(|it| **it != child.node.written).map(|_| child.span()));
                    out.push(child.gap);
                    collect(source, child, true, out);
                }
            }
        }
        let mut spans = Vec::new();
        collect(self.source, self.entry, whole, &mut spans);
        let lines = spans.into_iter().flat_map(|span| self.text(span).lines());
        lines
            .map(|line| line.trim_start_matches(['{', '[']).trim())
            .filter(|line| {
                !matches!(*line, "" | "=" | ":") && (!line.starts_with('!') || self.source.format.name() != "yaml")
            })
            .collect()
    }

    /// Whether it has a remark that `base` lacks. A comment that only moved within the file is not new.
    pub fn has_new_remarks(&self, base: Option<&At>, whole: bool) -> bool {
        let Some(base) = base else { return self.remarks(whole).iter().any(|remark| !remark.starts_with('&')) };
        if self.text(self.entry.span()) == base.text(base.entry.span()) {
            return false;
        }
        let old: rustc_hash::FxHashSet<&str> = base.remarks(true).into_iter().collect();
        let moved = |remark: &str| {
            !remark.starts_with(['*', '&']) && base.source.text.lines().any(|line| line.trim() == remark)
        };
        self.remarks(whole).into_iter().any(|remark| !old.contains(remark) && !moved(remark))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Gone,
    /// One side's entry stands whole.
    Copy(Side),
    /// Both sides have it.
    Merge,
    /// They add it, and the policy decides part by part.
    Split,
}

#[derive(Clone)]
pub struct Slot<'a> {
    pub sides: Sides<Option<At<'a>>>,
    pub resource_refs: Arc<Sides<Option<ResourceRef>>>,
    pub field_path: FieldPath,
    pub fate: Fate,
    /// Both sides replaced it, so their versions are not to be mixed.
    pub whole: bool,
    /// A later entry of ours has the same key.
    pub shadowed: bool,
    /// Its fate was decided together with another's.
    pub is_settled: bool,
}

impl<'a> Slot<'a> {
    pub fn new(
        sides: Sides<Option<At<'a>>>,
        resource_refs: Arc<Sides<Option<ResourceRef>>>,
        field_path: FieldPath,
    ) -> Self {
        Slot { sides, resource_refs, field_path, fate: Fate::Gone, whole: false, shadowed: false, is_settled: false }
    }

    pub fn written(&self) -> Sides<Option<Value>> {
        self.sides.each(|at| at.written().clone())
    }

    /// Their change to the value. With `whole`, the entry's own comments would go with it.
    pub fn change(&self, whole: bool) -> Change {
        let ours = self.sides.ours.as_ref();
        let loses_text = ours.is_some_and(|ours| ours.has_new_remarks(self.sides.base.as_ref(), whole));
        let span = ours
            .map(|ours| Span::new(ours.node().span.start, ours.node().span.end.max(ours.body().end.saturating_sub(1))));
        let is_unseen = self.shadowed || ours.is_some_and(At::is_embedded);
        let loses_text = loses_text || is_unseen && self.written().ours != self.written().base;
        let remarks = self.sides.map(|at| at.as_ref().map(|at| at.remarks(whole).join("\n")).unwrap_or_default());
        Change {
            span,
            loses_text,
            is_unseen,
            remarks,
            ..Change::new(&self.resource_refs, &self.field_path, Subject::Value, self.written())
        }
    }

    /// Whether they changed what the value takes from an anchor, so that an edit of ours would go without being touched.
    pub fn undoes_through_alias(&self) -> bool {
        let Sides { base: Some(base), ours: Some(ours), theirs: Some(theirs) } = self.sides.each(At::node) else {
            return false;
        };
        let inherited = |node: &'a Node| match &node.form {
            NodeForm::Alias(_) => Some(&node.value),
            _ => node.written.get(MERGE_KEY).and_then(|_| Some(&node.get(MERGE_KEY)?.value)),
        };
        let comes_back = |key: &str| {
            ours.value.get(key).is_none() && theirs.written.get(key).is_none() && theirs.value.get(key).is_some()
        };
        match [base, ours, theirs].map(inherited) {
            [Some(old), Some(own), None] => old != own && ours.value != theirs.value,
            [None, None, Some(_)] => base.value.entries().iter().any(|(key, _)| comes_back(key)),
            _ => false,
        }
    }

    /// What tells it from its siblings, for people.
    pub fn name(&self) -> String {
        match self.field_path.current().0.last() {
            Some(step) => crate::tree::Path(vec![step.clone()]).to_string(),
            None => self.resource_refs.first().map(ResourceRef::to_string).unwrap_or_default(),
        }
    }

    /// The entries that have a say in how it is written.
    pub fn voices(&self) -> Sides<Option<At<'a>>> {
        match self.fate {
            Fate::Copy(side) => Sides::from_fn(|own| self.sides[own].clone().filter(|_| own == side)),
            _ => self.sides.clone(),
        }
    }
}

/// The slots of a collection, and the order in which each side and the result have them.
#[derive(Default)]
pub struct Members<'a> {
    pub slots: Vec<Slot<'a>>,
    pub sequences: Sides<Vec<usize>>,
    /// Without those that are gone.
    pub order: Vec<usize>,
}
