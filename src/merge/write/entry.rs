//! Writes one entry: its key, dash or `---`, its value, and the comments beside and below it.

use super::writer::{LineEnding, Position, Writer, reindented};
use crate::format::Style;
use crate::merge::entry_ref::{EntryRef, Excerpt};
use crate::merge::plan::EntryPlan;

impl Writer<'_> {
    pub fn write_entry(&mut self, plan: &EntryPlan, position: &Position) {
        let Some(first_source) = plan.sources.first() else { return };
        self.push(&self.head(plan, first_source, position));

        let comma = match first_source.text(first_source.entry.comma) {
            _ if !position.needs_comma => "",
            "" => ",",
            own => own,
        };
        let ending = LineEnding {
            comma: comma.to_owned(),
            comment: self.comment_text(&plan.comment_beside, position.indent),
            line_end: self.adapted(&first_source.excerpt(first_source.entry.eol), ""),
        };
        self.write_value(plan, position, &ending);

        let below = self.comment_text(&plan.comment_below, position.indent);
        if !below.is_empty() {
            self.end_line();
            self.push(&below);
        }
    }

    /// The key with its colon, the dash, or the `---`. It is copied from a side that has the entry in the same style.
    fn head(&self, plan: &EntryPlan, first_source: &EntryRef, position: &Position) -> String {
        let heads = plan.sources.map(|source| {
            let source =
                source.as_ref().filter(|own| own.style == position.style && !own.node().is_hcl_block_list())?;
            Some(source.text(source.entry.head))
        });
        let own_head = self.layout.pick(&heads);
        let usual_head = || first_source.parsed.format.head(first_source.entry.key.as_deref(), position.style);
        if position.style == Style::Stream {
            let has_comment_on_marker = !first_source.entry.comment.is_empty() && own_head != Some("");
            let needs_marker = !position.is_first || self.starts_with_marker || has_comment_on_marker;
            return match own_head {
                _ if !needs_marker => String::new(),
                None | Some("") => usual_head(),
                Some(own_marker) => own_marker.to_owned(),
            };
        }
        match own_head {
            Some(text) => {
                let head =
                    Excerpt { side: first_source.side, text, indent: first_source.indent.clone(), starts_line: false };
                reindented(&head, position.indent)
            }
            None => usual_head(),
        }
    }
}
