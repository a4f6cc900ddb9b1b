//! Writes what stands between a key or dash and its value: the spaces, and YAML's node properties, which are the anchor
//! and the tag.

use super::indentation::Nesting;
use super::writer::{Position, Writer};
use crate::format::Style;
use crate::merge::entry_ref::{EntryRef, ValuePlacement};
use crate::merge::plan::EntryPlan;

impl Writer<'_> {
    /// The text before a value that is laid out like that of `model`, and where the value then goes. An anchor or a tag
    /// pushes a collection from beside its dash to the lines below.
    pub fn properties(
        &self,
        plan: &EntryPlan,
        model: &EntryRef,
        placement: ValuePlacement,
        position: &Position,
    ) -> (String, ValuePlacement) {
        if let Some(text) = self.copied_properties(plan, model, placement, position) {
            return (text, placement);
        }
        let words = model.text(model.entry.props).split_whitespace();
        let tag = words.take_while(|word| !word.starts_with('#')).find(|word| word.starts_with('!'));
        let mut text: String = plan.anchor.into_iter().chain(tag).flat_map(|word| [" ", word]).collect();
        let is_pushed_below = placement == ValuePlacement::BesideDash && !text.is_empty();
        let placement = if is_pushed_below { ValuePlacement::Below } else { placement };
        if matches!(placement, ValuePlacement::Inline | ValuePlacement::BesideDash) {
            text.push(' ');
        }
        let follows_head = !self.is_at_line_start() && (model.entry.key.is_some() || position.style != Style::Flow);
        (if follows_head { text } else { text.trim_start().to_owned() }, placement)
    }

    /// A side's own text, if one has the planned anchor and tag, and its value in the same placement.
    fn copied_properties(
        &self,
        plan: &EntryPlan,
        model: &EntryRef,
        placement: ValuePlacement,
        position: &Position,
    ) -> Option<String> {
        let spells_tag = |entry: &EntryRef| entry.text(entry.entry.props).contains('!');
        let fits = |source: &&EntryRef| {
            source.placement() == placement
                && source.style == position.style
                && source.anchor() == plan.anchor
                && source.written().tag() == model.written().tag()
                // A tag such as `!!str` says how to read the model's own spelling.
                && (source.side == model.side || !spells_tag(source) && !spells_tag(model))
        };
        let texts = plan.sources.map(|source| {
            let source = source.as_ref().filter(fits)?;
            Some(self.adapted(&source.excerpt(source.entry.props), position.indent))
        });
        let all_fit = texts.iter().all(Option::is_some);
        let side = if all_fit { self.layout.side(&texts) } else { model.side };
        let text = texts[side].clone()?;

        let follows_marker = position.style == Style::Stream && !self.is_at_line_start();
        if text.is_empty() && placement == ValuePlacement::Inline && follows_marker {
            // The value needs a space after the `---`.
            return None;
        }
        if placement == ValuePlacement::BesideDash && !all_fit {
            return Some(self.indent_conversions[side].apply(Nesting::Dash, &text));
        }
        Some(text)
    }
}
