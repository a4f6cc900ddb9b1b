//! Shares out the text between tokens: blank lines, comments, commas and line ends.

use super::{Span, SyntaxError};

/// A place in the text. Everything before it has an owner.
pub struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
    /// The length of the comment that starts the given text, if one does.
    comment: fn(&str) -> Option<usize>,
}

/// What stands before an entry's head.
pub struct Leading {
    pub gap: Span,
    pub lead: Span,
    pub indent: Span,
    pub starts_line: bool,
}

/// The length of a comment that runs to the end of its line.
pub fn to_line_end(text: &str) -> usize {
    memchr::memchr2(b'\r', b'\n', text.as_bytes()).unwrap_or(text.len())
}

/// The first carriage return that no line feed follows.
pub fn lone_return(text: &str) -> Option<usize> {
    memchr::memchr_iter(b'\r', text.as_bytes()).find(|at| text.as_bytes().get(at + 1) != Some(&b'\n'))
}

pub fn hash_comment(text: &str) -> Option<usize> {
    text.starts_with('#').then(|| to_line_end(text))
}

impl Leading {
    /// For an entry that has nothing before it.
    pub fn none(at: usize) -> Leading {
        Leading { gap: Span::empty(at), lead: Span::empty(at), indent: Span::empty(at), starts_line: true }
    }
}

impl<'a> Cursor<'a> {
    /// An error on a line with a template's action is taken to be caused by it.
    pub fn error(&self, offset: usize, message: impl Into<String>) -> SyntaxError {
        let near = Span::new(self.line_start(self.at.min(offset)), self.next_line(offset)).of(self.text);
        SyntaxError { offset, message: message.into(), template: near.lines().any(has_bare_action) }
    }

    pub fn new(text: &'a str, comment: fn(&str) -> Option<usize>) -> Self {
        Cursor { text, at: 0, comment }
    }

    pub fn from(&self, at: usize) -> &'a str {
        self.text.get(at..).unwrap_or("")
    }

    pub fn take_to(&mut self, end: usize) -> Span {
        let span = Span::new(self.at, end);
        self.at = span.end;
        span
    }

    pub fn line_start(&self, at: usize) -> usize {
        memchr::memrchr(b'\n', self.text.as_bytes().get(..at).unwrap_or(&[])).map_or(0, |found| found + 1)
    }

    pub fn next_line(&self, at: usize) -> usize {
        memchr::memchr(b'\n', self.from(at).as_bytes()).map_or(self.text.len(), |found| at + found + 1)
    }

    pub fn past_spaces(&self, at: usize) -> usize {
        at + self.from(at).bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    }

    /// Past spaces and comments, but no line end outside a comment.
    fn past_comments(&self, at: usize) -> usize {
        let mut at = self.past_spaces(at);
        while let Some(length) = (self.comment)(self.from(at)) {
            at = self.past_spaces(at + length);
        }
        at
    }

    fn past_eol(&self, at: usize) -> Option<usize> {
        ["\n", "\r\n", "\r"].iter().find(|eol| self.from(at).starts_with(**eol)).map(|eol| at + eol.len())
    }

    /// Where the next token starts.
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

    /// Takes everything up to a head.
    pub fn leading(&mut self, head: usize) -> Leading {
        let starts_line = self.starts_line();
        let (mut gap_end, mut line) = (self.at, self.at);
        while let Some(next) = self.past_eol(self.past_comments(line)).filter(|&next| starts_line && next <= head) {
            if self.past_eol(self.past_spaces(line)).is_some() {
                gap_end = next;
            }
            line = next;
        }
        Leading { gap: self.take_to(gap_end), lead: self.take_to(line), indent: self.take_to(head), starts_line }
    }

    /// Takes everything up to the next token. Its indentation means nothing, and is left to its head.
    pub fn leading_line(&mut self) -> Leading {
        let leading = self.leading(self.next_token());
        Leading { indent: Span::empty(leading.indent.start), ..leading }
    }

    /// Takes a comment and a line end, if nothing else is left on the line.
    pub fn rest_of_line(&mut self) -> (Span, Span) {
        let end = self.past_comments(self.at);
        match self.past_eol(end) {
            Some(next) => (self.take_to(end), self.take_to(next)),
            None => (Span::empty(self.at), Span::empty(self.at)),
        }
    }

    /// Takes the comma that is next on this line, if one is.
    pub fn comma(&mut self) -> Span {
        let at = self.past_spaces(self.at);
        self.take_to(if self.from(at).starts_with(',') { at + 1 } else { self.at })
    }

    /// Takes the comments that are indented beyond `column`, and the blank lines among them.
    pub fn notes(&mut self, column: usize) -> Span {
        let (mut end, mut line) = (self.at, self.at);
        while let Some(next) = self.past_eol(self.past_comments(line)) {
            let text = self.past_spaces(line);
            if self.past_eol(text).is_none() {
                if text - line <= column {
                    break;
                }
                end = next;
            }
            line = next;
        }
        self.take_to(end)
    }
}

/// Whether a line opens a Go or Jinja action outside quotes and comments, or nests quotes within one.
fn has_bare_action(line: &str) -> bool {
    let Some(at) = line.find("{{").or(line.find("{%")) else { return false };
    let (before, action) = line.split_at(at);
    let quote = before.chars().find(|c| matches!(c, '"' | '\''));
    let inside = action.split("}}").next().unwrap_or("");
    !before.trim_start().starts_with('#') && quote.is_none_or(|quote| inside.contains(quote))
}
