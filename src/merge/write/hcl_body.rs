//! Writes the body of an HCL block or file. Its entries have lines of their own and no commas, and the blocks of a list
//! stand among them.

use itertools::Itertools;

use super::collection::CollectionLayout;
use super::writer::{Position, Writer};
use crate::format::Style;
use crate::merge::entry_ref::EntryRef;
use crate::merge::plan::{CollectionPlan, EntryPlan, ValuePlan};

/// An attribute or a block, with the text around it.
struct BodyEntry<'p, 'a> {
    plan: &'p EntryPlan<'a>,
    /// The blank lines and comments above it.
    above: String,
    /// After the last block of a list, the comments that have lost the block that they stood above.
    below: String,
    /// Where it starts on the side whose layout the body follows, if that side has it.
    offset: Option<usize>,
}

/// Whether a collection is a body that cannot be written as other collections are. A block with one attribute may stay
/// on one line, and a file without lists of blocks is like any map.
pub fn needs_body_layout(plan: &CollectionPlan, model: &EntryRef) -> bool {
    let sources = || plan.entries.iter().flat_map(|entry| entry.sources.iter().flatten());
    if model.node().is_hcl_block() {
        let is_on_one_line = !model.text(model.node().span).contains('\n');
        let stays_on_one_line =
            is_on_one_line && plan.entries.len() == 1 && sources().all(|own| !own.entry.starts_line);
        return !plan.entries.is_empty() && !stays_on_one_line;
    }
    sources().any(|source| source.node().is_hcl_block_list())
}

impl Writer<'_> {
    pub fn write_body<'a>(&mut self, plan: &CollectionPlan<'a>, layout: &CollectionLayout<'_, 'a>, indent: &str) {
        let (model, outer_indent) = (layout.model, layout.owner.indent);
        let Some(braces) = model.collection().filter(|_| layout.style == Style::Flow) else {
            return self.write_body_entries(plan, model, indent);
        };
        let open = match &plan.after_bracket {
            Some(merged) => self.comment_text(merged, outer_indent),
            None => self.adapted(&model.excerpt(braces.open), outer_indent),
        };
        self.push(&open);
        let shows_indent = braces.entries.iter().any(|entry| entry.starts_line);
        let indent = if shows_indent { indent.to_owned() } else { format!("{outer_indent}  ") };
        self.write_body_entries(plan, model, &indent);
        self.push(&self.gap_text(&plan.foot, &indent));
        self.text.extend([outer_indent, model.text(braces.close).trim_start()]);
    }

    fn write_body_entries<'a>(&mut self, plan: &CollectionPlan<'a>, model: &EntryRef<'a>, indent: &str) {
        let copied_lists = plan.entries.iter().map(copied_list_of_blocks).collect_vec();
        let offset_of = |entry: &EntryPlan| entry.sources[model.side].as_ref().map(|own| own.entry.head.start());
        let mut entries = Vec::new();
        for (position, (entry, copied)) in plan.entries.iter().zip(&copied_lists).enumerate() {
            let mut above = self.gap_text(&entry.gap, indent) + &self.text_above(plan, position, indent);
            let Some(list) = copied.as_ref().or(merged_list_of_blocks(entry)) else {
                entries.push(BodyEntry { plan: entry, above, below: String::new(), offset: offset_of(entry) });
                continue;
            };
            // The order of a list is data, so its blocks take the model's places in that order.
            let mut offsets = list.entries.iter().filter_map(offset_of).sorted();
            for (position, block) in list.entries.iter().enumerate() {
                above += &(self.gap_text(&block.gap, indent) + &self.text_above(list, position, indent));
                let is_last = position + 1 == list.entries.len();
                let below = if is_last { self.gap_text(&list.foot, indent) } else { String::new() };
                let offset = offset_of(block).and_then(|_| offsets.next());
                entries.push(BodyEntry { plan: block, above: std::mem::take(&mut above), below, offset });
            }
        }
        if has_scattered_list(model) {
            sort_by_offset(&mut entries);
        }

        for (position, entry) in entries.iter().enumerate() {
            let style = entry.plan.sources.first().map_or(Style::Block, |source| source.style);
            self.end_line();
            self.text.extend([&entry.above, indent]);
            self.write_entry(entry.plan, &Position { indent, style, is_first: position == 0, needs_comma: false });
            self.end_line();
            self.push(&entry.below);
        }
    }
}

/// A list of blocks is copied block by block, because its text may have other entries in it.
fn copied_list_of_blocks<'a>(entry: &EntryPlan<'a>) -> Option<CollectionPlan<'a>> {
    let ValuePlan::Copy(side) = entry.value else { return None };
    entry.sources[side].as_ref().filter(|source| source.node().is_hcl_block_list()).map(CollectionPlan::copy_of)
}

fn merged_list_of_blocks<'p, 'a>(entry: &'p EntryPlan<'a>) -> Option<&'p CollectionPlan<'a>> {
    let ValuePlan::Collection(collection) = &entry.value else { return None };
    let owner = collection.owners.ours.as_ref().or(collection.owners.theirs.as_ref())?;
    owner.node().is_hcl_block_list().then_some(collection)
}

/// Whether other entries stand between the blocks of a list, as an `egress` does between two of `ingress`.
fn has_scattered_list(body: &EntryRef) -> bool {
    body.node().entries().iter().tuple_windows().any(|(first, second)| first.span().end() > second.span().start())
}

/// An entry without an offset stays after its predecessor.
fn sort_by_offset(entries: &mut [BodyEntry]) {
    let mut previous = None;
    for entry in entries.iter_mut() {
        entry.offset = entry.offset.or(previous);
        previous = entry.offset;
    }
    entries.sort_by_key(|entry| entry.offset);
}
