//! Ranges of bytes in a text.

/// The bytes from a start up to, but not including, an end.
///
/// Each entry of a file has ten spans, so offsets are kept in 32 bits. No file that we read comes near that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// The span between two offsets. It is empty if `end` comes before `start`.
    pub fn new(start: usize, end: usize) -> Span {
        let narrow = |offset: usize| u32::try_from(offset).unwrap_or(u32::MAX);
        Span { start: narrow(start), end: narrow(end.max(start)) }
    }

    /// The empty span at an offset.
    pub fn empty(at: usize) -> Span {
        Span::new(at, at)
    }

    /// The offset of its first byte.
    pub fn start(self) -> usize {
        self.start as usize
    }

    /// The offset after its last byte.
    pub fn end(self) -> usize {
        self.end as usize
    }

    /// Whether it holds no bytes.
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// The part of the text that the span covers. It is empty if the span does not fit the text.
    pub fn of(self, text: &str) -> &str {
        text.get(self.start()..self.end()).unwrap_or("")
    }

    /// The span of the same length that is `distance` bytes further on.
    pub(super) fn shifted(self, distance: isize) -> Span {
        Span::new(self.start().saturating_add_signed(distance), self.end().saturating_add_signed(distance))
    }
}
