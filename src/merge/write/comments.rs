//! Gives planned comments and gaps their text.

use itertools::Itertools;

use super::writer::Writer;
use crate::merge::lines;
use crate::merge::plan::{CommentPlan, GapPart};

impl Writer<'_> {
    /// The text of a comment in a place that is indented by `indent`.
    pub fn comment_text(&self, comment: &CommentPlan, indent: &str) -> String {
        let merge = match comment {
            CommentPlan::None => return String::new(),
            CommentPlan::Copy(excerpt) => return self.adapted(excerpt, indent),
            CommentPlan::Merge(merge) => merge,
        };
        if merge.is_theirs_if_taken && merge.lines.takes_all(self.decisions) {
            return self.adapted(&merge.versions.theirs, indent);
        }
        let texts = merge.versions.map(|excerpt| self.adapted(excerpt, indent));
        let lines = texts.map(|text| text.split_inclusive('\n').collect_vec());
        let combined = lines::combine(lines.map(Vec::as_slice), merge.lines.sides(self.decisions));
        combined.into_iter().map(|(_, line)| *line).collect()
    }

    /// The text of the gaps that land in one place. Blank lines that have lost what they set apart are left out.
    pub fn gap_text(&self, parts: &[GapPart], indent: &str) -> String {
        let mut gap = String::new();
        for part in parts {
            let text = self.comment_text(&part.comment, indent);
            if text.trim().is_empty() {
                if gap.is_empty() && !part.is_moved_to_edge {
                    gap = text;
                }
            } else if gap.trim().is_empty() {
                gap = text;
            } else {
                gap.push_str(&text);
            }
        }
        gap
    }
}
