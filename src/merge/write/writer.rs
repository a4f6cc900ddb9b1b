//! The text that is being written, and how pieces of the sides are copied into it.

use super::indentation::IndentConversion;
use crate::format::Style;
use crate::merge::entry_ref::Excerpt;
use crate::merge::plan::Decisions;
use crate::merge::policy::LayoutRule;
use crate::tree::{Side, Sides};

/// Writes the documents of one file. Its methods are in the files of this folder, by topic.
pub struct Writer<'w> {
    pub decisions: &'w Decisions,
    pub layout: LayoutRule,
    /// How each side's steps of indentation become the result's.
    pub indent_conversions: Sides<IndentConversion>,
    /// The line end that most lines of the result have.
    pub line_end: &'static str,
    /// The first document has a `---`.
    pub starts_with_marker: bool,
    pub text: String,
    /// The line end that the last entry had in its own file, while its line is still open.
    pub pending_line_end: String,
}

/// Where an entry is written.
pub struct Position<'p> {
    pub indent: &'p str,
    /// The style of the collection that it is in.
    pub style: Style,
    pub is_first: bool,
    pub needs_comma: bool,
}

/// What follows a value on its line.
pub struct LineEnding {
    pub comma: String,
    pub comment: String,
    pub line_end: String,
}

impl LineEnding {
    pub fn has_comment(&self) -> bool {
        !self.comment.trim().is_empty()
    }
}

impl Writer<'_> {
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn is_at_line_start(&self) -> bool {
        self.text.is_empty() || self.text.ends_with('\n')
    }

    /// The length of the open line, in bytes.
    pub fn column(&self) -> usize {
        self.text.rsplit('\n').next().map_or(0, str::len)
    }

    /// Ends the line, if one is open.
    pub fn end_line(&mut self) {
        let pending = std::mem::take(&mut self.pending_line_end);
        if !self.is_at_line_start() {
            self.text.push_str(if pending.is_empty() { self.line_end } else { &pending });
        }
    }

    /// One side's text with the line ends of the result. Ours keeps its own, mixed ones too.
    pub fn with_line_ends(&self, side: Side, text: String) -> String {
        if side == Side::Ours { text } else { text.replace("\r\n", "\n").replace('\n', self.line_end) }
    }

    /// An excerpt as it is written in a place that is indented by `indent`.
    pub fn adapted(&self, excerpt: &Excerpt, indent: &str) -> String {
        self.with_line_ends(excerpt.side, reindented(excerpt, indent))
    }
}

/// An excerpt with its indentation replaced.
pub fn reindented(excerpt: &Excerpt, indent: &str) -> String {
    if *excerpt.indent == *indent {
        return excerpt.text.to_owned();
    }
    let mut text = String::with_capacity(excerpt.text.len());
    for (is_indented, line) in excerpt.unindented_lines() {
        if is_indented {
            text.push_str(indent);
        }
        text.push_str(line);
    }
    text
}
