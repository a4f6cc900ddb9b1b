//! Assigns the text between tokens to spans: blank lines, comments, commas and line ends.

use super::errors::{SyntaxError, UnreadableKind};
use super::span::Span;
use super::syntax::{Entry, Leading};
use super::templates::has_unquoted_placeholder;

/// A parser's position in a text. The methods that take text return it as a span, and move past it.
pub struct Cursor<'a> {
    pub text: &'a str,
    /// The offset of the first byte that no span holds yet.
    pub at: usize,
    /// The length of the comment that starts the given text, if one does.
    comment_length: fn(&str) -> Option<usize>,
}

/// The length of the text's first line, without its line end.
pub fn to_line_end(text: &str) -> usize {
    memchr::memchr2(b'\r', b'\n', text.as_bytes()).unwrap_or(text.len())
}

/// The offset of the first carriage return that no line feed follows.
pub fn lone_return(text: &str) -> Option<usize> {
    memchr::memchr_iter(b'\r', text.as_bytes()).find(|at| text.as_bytes().get(at + 1) != Some(&b'\n'))
}

/// The length of the `#` comment that starts the text, if one does.
pub fn hash_comment(text: &str) -> Option<usize> {
    text.starts_with('#').then(|| to_line_end(text))
}

impl<'a> Cursor<'a> {
    /// An error at an offset. If a template's placeholder is between the cursor's line and the error's, the text counts
    /// as a template.
    pub fn error(&self, offset: usize, message: impl Into<String>) -> SyntaxError {
        let near = Span::new(self.line_start(self.at.min(offset)), self.next_line(offset)).of(self.text);
        let is_template = near.lines().any(has_unquoted_placeholder);
        let kind = if is_template { UnreadableKind::Template } else { UnreadableKind::Fault };
        SyntaxError { offset, message: message.into(), kind }
    }

    /// A cursor at the start of a text.
    pub fn new(text: &'a str, comment_length: fn(&str) -> Option<usize>) -> Self {
        Cursor { text, at: 0, comment_length }
    }

    /// The text from an offset on.
    pub fn from(&self, at: usize) -> &'a str {
        self.text.get(at..).unwrap_or("")
    }

    /// Takes the text up to the offset `end`.
    pub fn take_to(&mut self, end: usize) -> Span {
        let span = Span::new(self.at, end);
        self.at = span.end();
        span
    }

    /// The start of the line that holds an offset.
    pub fn line_start(&self, at: usize) -> usize {
        memchr::memrchr(b'\n', self.text.as_bytes().get(..at).unwrap_or(&[])).map_or(0, |found| found + 1)
    }

    /// The start of the line after the one that holds an offset.
    pub fn next_line(&self, at: usize) -> usize {
        memchr::memchr(b'\n', self.from(at).as_bytes()).map_or(self.text.len(), |found| at + found + 1)
    }

    /// The offset after any spaces and tabs at `at`.
    pub fn past_spaces(&self, at: usize) -> usize {
        at + self.from(at).bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    }

    /// The offset after any spaces and comments at `at`. It stops at a line end that is outside a comment.
    fn past_comments(&self, at: usize) -> usize {
        let mut at = self.past_spaces(at);
        while let Some(length) = (self.comment_length)(self.from(at)) {
            at = self.past_spaces(at + length);
        }
        at
    }

    /// The offset after the line end at `at`, if one is there.
    fn past_eol(&self, at: usize) -> Option<usize> {
        match self.from(at).as_bytes() {
            [b'\r', b'\n', ..] => Some(at + 2),
            [b'\n' | b'\r', ..] => Some(at + 1),
            _ => None,
        }
    }

    /// The offset of the next text that is not a space, a comment or a line end.
    pub fn next_token(&self) -> usize {
        let mut at = self.past_comments(self.at);
        while let Some(next) = self.past_eol(at) {
            at = self.past_comments(next);
        }
        at
    }

    fn starts_line(&self) -> bool {
        self.at == 0 || self.text.as_bytes().get(self.at - 1) == Some(&b'\n')
    }

    /// Takes the blank lines, comments and indentation before the entry whose head is at the offset `head`.
    pub fn leading(&mut self, head: usize) -> Leading {
        let starts_line = self.starts_line();
        let (mut gap_end, mut line) = (self.at, self.at);
        while starts_line
            && let Some(next) = self.past_eol(self.past_comments(line))
            && next <= head
        {
            let is_blank = self.past_eol(self.past_spaces(line)).is_some();
            if is_blank {
                gap_end = next;
            }
            line = next;
        }
        Leading {
            gap: self.take_to(gap_end),
            comment_above: self.take_to(line),
            indent: self.take_to(head),
            starts_line,
        }
    }

    /// As [`Cursor::leading`] for the next token, in a format where indentation does not nest entries. The `indent` is
    /// left empty, so that the head starts at the start of its line.
    pub fn leading_line(&mut self) -> Leading {
        let leading = self.leading(self.next_token());
        Leading { indent: Span::empty(leading.indent.start()), ..leading }
    }

    /// Takes the comment and the line end, in that order. Both are empty if anything else is left on the line.
    pub fn rest_of_line(&mut self) -> (Span, Span) {
        let end = self.past_comments(self.at);
        match self.past_eol(end) {
            Some(next) => (self.take_to(end), self.take_to(next)),
            None => (Span::empty(self.at), Span::empty(self.at)),
        }
    }

    /// Takes the text through the next token, which is a closing bracket. Returns the collection's `foot` and `close`.
    pub fn closing_bracket(&mut self) -> (Span, Span) {
        let Leading { gap, comment_above, indent, .. } = self.leading(self.next_token());
        self.at += 1;
        (Span::new(gap.start(), comment_above.end()), Span::new(indent.start(), self.at))
    }

    /// Takes the comma that is next on this line, if one is.
    pub fn comma(&mut self) -> Span {
        let at = self.past_spaces(self.at);
        self.take_to(if self.from(at).starts_with(',') { at + 1 } else { self.at })
    }

    /// Takes the text through the next token, a comma that is not directly after its value, as the comma of `entry`.
    pub fn distant_comma(&mut self, entry: Option<&mut Entry>) {
        let comma = self.take_to(self.next_token() + 1);
        if let Some(entry) = entry {
            entry.comma = comma;
            entry.comment_below = Span::empty(comma.end());
        }
    }

    /// Takes the comments that are indented beyond `column`, and the blank lines among them.
    pub fn comment_below(&mut self, column: usize) -> Span {
        let (mut end, mut line) = (self.at, self.at);
        while let Some(next) = self.past_eol(self.past_comments(line)) {
            let content = self.past_spaces(line);
            let is_blank = self.past_eol(content).is_some();
            if !is_blank {
                if content - line <= column {
                    break;
                }
                end = next;
            }
            line = next;
        }
        self.take_to(end)
    }
}
