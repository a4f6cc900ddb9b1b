//! Reads facts from the events of the YAML parser.

use std::ops::Range;

use granit_parser::{Event, ScalarStyle, Tag};

use super::scalar::kind_of;
use crate::format::span::Span;
use crate::tree::ScalarKind;

/// An event of the parser, with its place in the text.
pub struct Token<'a> {
    pub event: Event<'a>,
    /// Its place in the text that the parser reads, which may be a shortened one.
    pub place: granit_parser::Span,
    /// How many bytes further on it is in the whole text.
    pub distance: isize,
}

impl Token<'_> {
    /// The token's bytes in the text.
    pub fn span(&self) -> Span {
        self.place.byte_range().map_or_else(Span::default, |range| self.in_whole_text(range))
    }

    /// The span in the whole text for a part of this token.
    pub fn in_whole_text(&self, range: Range<usize>) -> Span {
        Span::new(range.start, range.end).shifted(self.distance)
    }

    /// The parser's number for the anchor of the node that this token starts, if the node has one.
    pub fn anchor_id(&self) -> Option<usize> {
        match &self.event {
            Event::Scalar { anchor_id, .. }
            | Event::SequenceStart { anchor_id, .. }
            | Event::MappingStart { anchor_id, .. }
                if *anchor_id != 0 =>
            {
                Some(*anchor_id)
            }
            _ => None,
        }
    }

    /// The tag of the node that this token starts, if the node has one.
    pub fn tag(&self) -> Option<&Tag> {
        match &self.event {
            Event::Scalar { tag, .. } | Event::SequenceStart { tag, .. } | Event::MappingStart { tag, .. } => {
                tag.as_deref()
            }
            _ => None,
        }
    }

    /// The tag as it is written, unless it is one such as `!!str`, which only states a type that values have anyway.
    pub fn custom_tag(&self) -> Option<String> {
        let tag = self.tag()?;
        let states_a_type =
            matches!(tag.core_suffix(), Some("str" | "int" | "float" | "bool" | "null" | "map" | "seq"));
        if states_a_type { None } else { Some(tag.original()) }
    }

    /// Whether the token stands for a value of which nothing at all is written, as in an empty document.
    pub fn is_omitted_value(&self) -> bool {
        matches!(&self.event, Event::Scalar { style, anchor_id: 0, tag: None, .. } if style.is_omitted())
    }
}

/// The type of a scalar, given how it is written.
pub fn scalar_kind(text: &str, style: &ScalarStyle, tag: Option<&Tag>) -> ScalarKind {
    match tag.map(Tag::core_suffix) {
        Some(Some("int" | "float" | "bool" | "null")) => kind_of(text),
        None if style.is_plain() => kind_of(text),
        _ => ScalarKind::String,
    }
}
