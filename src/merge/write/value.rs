//! Writes the value of an entry, from after its key or dash to the end of its line.

use super::collection::CollectionLayout;
use super::indentation::Nesting;
use super::writer::{LineEnding, Position, Writer};
use crate::format::{Spelling, Style};
use crate::merge::entry_ref::{EntryRef, Excerpt, ValuePlacement};
use crate::merge::plan::{CollectionPlan, EntryPlan, ValuePlan};
use crate::merge::remarks::{Extent, has_new_remarks};
use crate::tree::Side;

/// What is written for a value.
enum ValueText<'p, 'a> {
    /// The model's own text.
    Copied,
    /// A scalar that no side spells so.
    Spelled(Spelling),
    Entries(&'p CollectionPlan<'a>),
}

impl Writer<'_> {
    pub fn write_value(&mut self, plan: &EntryPlan, position: &Position, ending: &LineEnding) {
        let Some((model, mut text)) = self.model_and_text(plan, position) else { return };
        let placement = placement_in_result(model, &text, position, ending);
        let (properties, placement) = self.properties(plan, model, placement, position);
        let properties =
            if self.is_at_line_start() { properties.trim_start_matches(['\r', '\n']) } else { &properties };
        self.push(properties);

        let copy_by_entry;
        if matches!(text, ValueText::Copied) && self.needs_new_layout(model, placement, properties, position) {
            copy_by_entry = CollectionPlan::copy_of(model);
            text = ValueText::Entries(&copy_by_entry);
        }
        if placement == ValuePlacement::Below {
            self.write_comment_beside(ending);
            self.end_line();
        }
        let is_block = matches!(placement, ValuePlacement::Below | ValuePlacement::BesideDash);
        let mut lines_below = String::new();
        let is_heredoc = |spelling: &str| model.parsed.format.is_heredoc(spelling);
        match text {
            ValueText::Copied if is_heredoc(model.text(model.node().span)) => {
                let heredoc = self.with_line_ends(model.side, model.text(model.node().span).to_owned());
                return self.write_heredoc(&heredoc, model, position, ending);
            }
            ValueText::Spelled(spelling) if is_heredoc(&spelling.text) => {
                return self.write_heredoc(&self.with_line_ends(Side::Theirs, spelling.text), model, position, ending);
            }
            ValueText::Entries(collection) => {
                let style =
                    if is_block { model.collection().map_or(Style::Flow, |own| own.style) } else { Style::Flow };
                let is_beside_dash = [placement, model.placement()].contains(&ValuePlacement::BesideDash);
                self.write_collection(collection, &CollectionLayout { model, style, owner: position, is_beside_dash });
            }
            ValueText::Spelled(spelling) => {
                self.push(&self.with_line_ends(Side::Theirs, spelling.text));
                lines_below = self.spelled_block_body(model, &spelling.body.unwrap_or_default(), position);
            }
            ValueText::Copied => {
                self.push(&self.adapted(&model.excerpt(model.node().span), position.indent));
                lines_below = self.copied_block_body(model, position);
            }
        }
        if !is_block {
            self.push(&ending.comma);
            self.write_comment_beside(ending);
            if position.style != Style::Flow || ending.has_comment() {
                self.end_line();
            }
            self.push(&lines_below);
        }
    }

    /// A heredoc ends its line, so a comment or a list's comma goes on the next. In a map, the line end is the comma.
    fn write_heredoc(&mut self, heredoc: &str, model: &EntryRef, position: &Position, ending: &LineEnding) {
        self.push(heredoc);
        self.pending_line_end = ending.line_end.clone();
        self.end_line();
        let comma = if model.entry.key.is_some() { "" } else { &ending.comma };
        let rest = format!("{comma}{}", ending.comment);
        if !rest.trim().is_empty() {
            self.text.extend([position.indent, rest.trim_start()]);
            self.end_line();
        }
    }

    /// The side's entry that the value is laid out like, and what is written for it.
    fn model_and_text<'p, 'a>(
        &self,
        plan: &'p EntryPlan<'a>,
        position: &Position,
    ) -> Option<(&'p EntryRef<'a>, ValueText<'p, 'a>)> {
        match &plan.value {
            ValuePlan::Copy(side) => {
                let source = plan.sources[*side].as_ref()?;
                Some((source, copied_or_respelled(source, position)))
            }
            ValuePlan::MergedString(lines) => {
                let model = plan.sources.ours.as_ref().or(plan.sources.theirs.as_ref())?;
                Some((model, ValueText::Spelled(model.parsed.format.with_lines(model.parsed, model.node(), lines)?)))
            }
            ValuePlan::Collection(collection) => {
                if collection.theirs_if_taken.as_ref().is_some_and(|range| self.decisions.are_all_taken(range)) {
                    return Some((plan.sources.theirs.as_ref()?, ValueText::Copied));
                }
                Some((self.model_for(collection)?, ValueText::Entries(collection)))
            }
        }
    }

    /// The side's collection that a merged one is laid out like.
    fn model_for<'p, 'a>(&self, collection: &'p CollectionPlan<'a>) -> Option<&'p EntryRef<'a>> {
        let owners = &collection.owners;
        let (Some(ours), Some(theirs)) = (&owners.ours, &owners.theirs) else { return owners.first() };
        let layouts = owners.each(|owner| {
            let own = owner.collection()?;
            Some((own.style, owner.placement(), own.entries.first().map(|first| first.starts_line)))
        });
        // An empty collection shows nothing of how entries are laid out.
        let prefers_theirs =
            !theirs.written().is_field() && (ours.written().is_field() || self.layout.side(&layouts) == Side::Theirs);
        let (preferred, other) = if prefers_theirs { (theirs, ours) } else { (ours, theirs) };
        // Brackets on one line have no room for the comments that the other side added.
        let needs_block = !preferred.node().is_block_collection()
            && other.node().is_block_collection()
            && has_new_remarks(other, owners.base.as_ref(), Extent::Value);
        Some(if needs_block { other } else { preferred })
    }

    /// Whether a collection must be written entry by entry, because its text as a whole would not fit where it lands.
    fn needs_new_layout(
        &self,
        model: &EntryRef,
        placement: ValuePlacement,
        properties: &str,
        position: &Position,
    ) -> bool {
        let moves_sideways = placement == ValuePlacement::BesideDash && properties != model.text(model.entry.props);
        let moves_into_or_out_of_list = (model.style == Style::Stream) != (position.style == Style::Stream);
        let text_would_not_fit = placement != model.placement()
            || moves_sideways
            || moves_into_or_out_of_list
            || self.indent_conversions[model.side].changes_anything();
        text_would_not_fit && model.is_editable_collection() && !model.node().entries().is_empty()
    }

    fn write_comment_beside(&mut self, ending: &LineEnding) {
        if !self.is_at_line_start() {
            self.push(&ending.comment);
        }
        self.pending_line_end = ending.line_end.clone();
    }

    /// The lines of the model's block scalar, indented for their new place.
    fn copied_block_body(&self, model: &EntryRef, position: &Position) -> String {
        // With an indentation indicator, as in `|2`, further spaces are a part of the value.
        let step = if has_indentation_indicator(model) { "" } else { block_step(model) };
        let text = model.text(model.block_body());
        let body =
            Excerpt { side: model.side, text, indent: format!("{}{step}", model.indent).into(), starts_line: true };
        self.adapted(&body, &self.block_indent(model, step, position))
    }

    /// New lines for a block scalar, indented as the model's are.
    fn spelled_block_body(&self, model: &EntryRef, text: &str, position: &Position) -> String {
        let body = Excerpt { text, ..Excerpt::empty(Side::Theirs) };
        self.adapted(&body, &self.block_indent(model, block_step(model), position))
    }

    fn block_indent(&self, model: &EntryRef, step: &str, position: &Position) -> String {
        if has_indentation_indicator(model) || model.entry.key.is_none() {
            return format!("{}{step}", position.indent);
        }
        format!("{}{}", position.indent, self.indent_conversions[model.side].apply(Nesting::Map, step))
    }
}

/// A scalar that moves between brackets is spelled anew if it would mean something else there, as `a, b` does.
fn copied_or_respelled<'p, 'a>(source: &EntryRef<'a>, position: &Position) -> ValueText<'p, 'a> {
    let format = source.parsed.format;
    let moves_into_brackets = position.style == Style::Flow && source.style != Style::Flow;
    if moves_into_brackets && source.collection().is_none() && !format.fits_brackets(source.text(source.node().span)) {
        let value = source.written().clone();
        return ValueText::Spelled(Spelling { text: format.inline(&value), body: None, value });
    }
    ValueText::Copied
}

/// Where the value goes: where the model has it, unless that is not possible at this position.
fn placement_in_result(model: &EntryRef, text: &ValueText, position: &Position, ending: &LineEnding) -> ValuePlacement {
    use ValuePlacement::{Below, BesideDash, Inline, Omitted};
    let is_emptied = matches!(text, ValueText::Entries(collection) if collection.entries.is_empty());
    let is_document = position.style == Style::Stream;
    match model.placement() {
        _ if model.node().is_section() => Below,
        Below | BesideDash if is_emptied || position.style == Style::Flow => Inline,
        BesideDash if is_document || ending.has_comment() => Below,
        Below if model.style == Style::Stream && !is_document && !ending.has_comment() => BesideDash,
        Omitted if matches!(text, ValueText::Spelled(_)) => Inline,
        placement => placement,
    }
}

fn has_indentation_indicator(block_scalar: &EntryRef) -> bool {
    block_scalar.text(block_scalar.node().span).contains(|c: char| c.is_ascii_digit())
}

/// The spaces by which the lines of a block scalar are indented further than its key.
fn block_step<'a>(block_scalar: &EntryRef<'a>) -> &'a str {
    let first_line =
        block_scalar.text(block_scalar.block_body()).lines().find(|line| !line.trim().is_empty()).unwrap_or("");
    let indent = &first_line[..first_line.len() - first_line.trim_start_matches(' ').len()];
    indent.strip_prefix(&*block_scalar.indent).unwrap_or("")
}
