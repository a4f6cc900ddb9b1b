//! Ranges of bytes in a text.

/// The bytes from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// The span between two offsets. It is empty if `end` comes before `start`.
    pub fn new(start: usize, end: usize) -> Span {
        Span { start, end: end.max(start) }
    }

    /// The empty span at an offset.
    pub fn empty(at: usize) -> Span {
        Span::new(at, at)
    }

    /// Whether it holds no bytes.
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// The part of the text that the span covers. It is empty if the span does not fit the text.
    pub fn of(self, text: &str) -> &str {
        text.get(self.start..self.end).unwrap_or("")
    }
}
