//! Writes a collection: its brackets, and its entries with the space and the comments between them.

use super::hcl_body::needs_body_layout;
use super::indentation::{IndentStep, Nesting};
use super::writer::{Position, Writer};
use crate::format::{Collection, Entry, Style};
use crate::merge::entry_ref::EntryRef;
use crate::merge::plan::{CollectionPlan, EntryPlan};

/// How a merged collection is laid out.
pub struct CollectionLayout<'l, 'a> {
    /// The side's entry whose collection it is laid out like.
    pub model: &'l EntryRef<'a>,
    pub style: Style,
    /// Where the entry that owns it is written.
    pub owner: &'l Position<'l>,
    /// Its first entry goes beside the owner's dash.
    pub is_beside_dash: bool,
}

/// A side's collection in brackets, whose spaces and commas the result follows.
#[derive(Clone, Copy)]
struct BracketModel<'l, 'a> {
    owner: &'l EntryRef<'a>,
    collection: &'a Collection,
    /// Line ends set its entries apart, with or without commas.
    has_optional_commas: bool,
}

impl Writer<'_> {
    pub fn write_documents(&mut self, documents: &CollectionPlan) {
        self.write_block_entries(documents, Style::Stream, "");
        self.end_line();
        self.push(&self.gap_text(&documents.foot, ""));
    }

    pub fn write_collection<'a>(&mut self, plan: &CollectionPlan<'a>, layout: &CollectionLayout<'_, 'a>) {
        let indent = self.indent_of_entries(plan, layout);
        if needs_body_layout(plan, layout.model) {
            self.write_body(plan, layout, &indent);
        } else if layout.style == Style::Flow {
            self.write_in_brackets(plan, layout, &indent);
        } else {
            self.write_block_entries(plan, layout.style, &indent);
        }
    }

    fn indent_of_entries(&self, plan: &CollectionPlan, layout: &CollectionLayout) -> String {
        let CollectionLayout { model, style, owner, is_beside_dash } = *layout;
        let is_block_document = owner.style == Style::Stream && style != Style::Flow;
        if is_block_document && model.style != Style::Stream {
            return String::new();
        }
        if is_beside_dash && !self.is_at_line_start() {
            return " ".repeat(self.column());
        }
        let steps = plan.owners.map(|owner| owner.as_ref().and_then(IndentStep::of));
        let spaces = match &steps[model.side] {
            None if model.style != Style::Stream => String::new(),
            None if owner.style == Style::Stream => return model.inner_indent().to_string(),
            // It stood beside a dash or was a document, and now stands below a dash.
            None | Some(IndentStep { nesting: Nesting::Dash, .. }) => "  ".to_owned(),
            Some(step) => {
                let is_alike =
                    |other: &Option<IndentStep>| other.as_ref().is_some_and(|other| other.nesting == step.nesting);
                match self.layout.pick(&steps) {
                    Some(merged) if steps.iter().all(is_alike) => merged.spaces,
                    _ => self.indent_conversions[model.side].apply(step.nesting, &step.spaces),
                }
            }
        };
        format!("{}{spaces}", owner.indent)
    }

    /// The comments above an entry. Above the first, that includes the collection's header.
    pub fn text_above(&self, plan: &CollectionPlan, position: usize, indent: &str) -> String {
        let header = if position == 0 { self.comment_text(&plan.header, indent) } else { String::new() };
        header + &self.comment_text(&plan.entries[position].comment_above, indent)
    }

    fn write_block_entries(&mut self, plan: &CollectionPlan, style: Style, indent: &str) {
        for (position, entry) in plan.entries.iter().enumerate() {
            let (gap, above) = (self.gap_text(&entry.gap, indent), self.text_above(plan, position, indent));
            if position > 0 || self.is_at_line_start() {
                self.end_line();
                self.text.extend([&gap, &above, indent]);
            } else if !above.is_empty() || !gap.trim().is_empty() {
                // The first entry beside a dash has its comments there too.
                self.text.extend([(gap + &above).trim_start(), indent]);
            }
            self.write_entry(entry, &Position { indent, style, is_first: position == 0, needs_comma: false });
        }
    }

    fn write_in_brackets<'a>(&mut self, plan: &CollectionPlan<'a>, layout: &CollectionLayout<'_, 'a>, indent: &str) {
        let (owner, outer_indent) = (layout.model, layout.owner.indent);
        let foot = self.gap_text(&plan.foot, indent);
        // The spacing of an empty collection is no model for one with entries, nor the other way round.
        let is_model = |collection: &&Collection| {
            collection.style == Style::Flow
                && (collection.entries.is_empty() == plan.entries.is_empty() || !foot.trim().is_empty())
        };
        let model = owner.collection().filter(is_model).map(|collection| BracketModel::new(owner, collection));
        let [plain_open, plain_close] = if owner.written().as_map().is_some() { ["{", "}"] } else { ["[", "]"] };

        let open = match (model, &plan.after_bracket) {
            (None, _) => plain_open.to_owned(),
            (Some(_), Some(merged)) => self.comment_text(merged, outer_indent),
            (Some(model), None) => self.adapted(&owner.excerpt(model.collection.open), outer_indent),
        };
        self.push(&open);
        for position in 0..plan.entries.len() {
            self.write_entry_in_brackets(plan, position, model, indent);
        }

        let closes_on_own_line = model.is_some_and(|model| owner.excerpt(model.collection.close).starts_line);
        if closes_on_own_line || !foot.is_empty() || self.is_at_line_start() {
            self.end_line();
            self.push(&foot);
        }
        let close = match model {
            Some(model) => self.adapted(&owner.excerpt(model.collection.close), outer_indent),
            None => plain_close.to_owned(),
        };
        if self.is_at_line_start() && !closes_on_own_line {
            // A comment has pushed the bracket to a new line, where YAML wants it indented.
            self.text.extend([indent, " ", close.trim_start()]);
        } else {
            self.push(&close);
        }
    }

    fn write_entry_in_brackets<'a>(
        &mut self,
        plan: &CollectionPlan<'a>,
        position: usize,
        model: Option<BracketModel<'_, 'a>>,
        indent: &str,
    ) {
        let entry = &plan.entries[position];
        let (gap, above) = (self.gap_text(&entry.gap, indent), self.text_above(plan, position, indent));
        let own_spacing = model.and_then(|model| model.own_spacing(entry, position));
        let spacing = own_spacing.or_else(|| model?.usual_spacing(position));
        let starts_line =
            spacing.is_some_and(|spacing| spacing.starts_line) || !above.is_empty() || !gap.trim().is_empty();

        let mut indent = indent.to_owned();
        if starts_line || self.is_at_line_start() {
            if let Some((model, own)) = model.zip(own_spacing)
                && own.starts_line
            {
                indent = model.indent_of(own, &indent);
            }
            self.end_line();
            self.text.extend([&*gap, &above, &indent]);
        } else if let Some((model, spacing)) = model.zip(spacing) {
            self.push(model.owner.text(spacing.indent));
        } else if position > 0 {
            self.push(" ");
        }
        let needs_comma = match model {
            Some(model) if model.has_optional_commas => model.has_comma_after(entry),
            _ => position + 1 < plan.entries.len() || model.is_some_and(BracketModel::has_trailing_comma),
        };
        self.write_entry(
            entry,
            &Position { indent: &indent, style: Style::Flow, is_first: position == 0, needs_comma },
        );
    }
}

impl<'l, 'a> BracketModel<'l, 'a> {
    fn new(owner: &'l EntryRef<'a>, collection: &'a Collection) -> Self {
        let has_optional_commas = owner.parsed.format.line_ends_separate_keys()
            && !owner.written().entries().is_empty()
            && collection.entries.iter().all(|entry| entry.starts_line);
        BracketModel { owner, collection, has_optional_commas }
    }

    /// Whether the model has a comma after its version of an entry, or without one, after its first entry.
    fn has_comma_after(self, entry: &EntryPlan<'a>) -> bool {
        let own = entry.sources[self.owner.side].as_ref().map(|own| own.entry);
        own.or(self.collection.entries.first()).is_some_and(|like| !like.comma.is_empty())
    }

    fn has_trailing_comma(self) -> bool {
        self.collection.entries.last().is_some_and(|last| !last.comma.is_empty())
    }

    /// The model's version of an entry, whose spacing it keeps unless it is or was the first.
    fn own_spacing(self, entry: &EntryPlan<'a>, position: usize) -> Option<&'a Entry> {
        let own = entry.sources[self.owner.side].as_ref().filter(|own| own.style == Style::Flow)?.entry;
        let was_first = std::ptr::eq(self.collection.entries.first()?, own);
        (position > 0 && !was_first).then_some(own)
    }

    /// The model's entry that shows how a first entry, or a later one, is spaced.
    fn usual_spacing(self, position: usize) -> Option<&'a Entry> {
        let entries = &self.collection.entries;
        entries.get(position.min(1)).or(entries.first().filter(|first| first.starts_line))
    }

    /// The indentation of one of the model's entries, once most of them are indented by `usual`.
    fn indent_of(self, entry: &Entry, usual: &str) -> String {
        let own = self.owner.text(entry.indent);
        match own.strip_prefix(&*self.owner.inner_indent()) {
            Some(further) => format!("{usual}{further}"),
            None => own.to_owned(),
        }
    }
}
