//! The methods of [`Format`] for INI.

use super::rules::{Ini, Quotes};
use super::{file, value};
use crate::format::errors::SyntaxError;
use crate::format::interface::{Format, ParsedText};
use crate::format::syntax::SyntaxTree;
use crate::tree::Value;

impl Format for Ini {
    fn name(&self) -> &'static str {
        self.name
    }

    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError> {
        file::parse(self, text)
    }

    fn has_types(&self) -> bool {
        false
    }

    fn has_other_encodings(&self) -> bool {
        true
    }

    fn may_repeat_keys(&self) -> bool {
        true
    }

    fn inline(&self, value: &Value) -> String {
        self.respell("", value)
    }

    fn respell(&self, old_spelling: &str, value: &Value) -> String {
        value::spell(self, old_spelling, value.text().unwrap_or(""))
    }

    /// A dialect that reads quotes but does not add them will add them to a file that has some already.
    fn printer_for(&self, source: &ParsedText) -> Option<Box<dyn Format>> {
        if self.quotes == Quotes::None || !self.quoted_characters.is_empty() {
            return None;
        }
        let top_level = source.root.entries().iter().flat_map(|document| document.node.entries());
        let mut entries = top_level.flat_map(|entry| std::iter::once(entry).chain(entry.node.entries()));
        if !entries.any(|entry| value::enclosing_quote(self, source.at(entry.node.span)).is_some()) {
            return None;
        }
        Some(Box::new(Ini { quoted_characters: ";#", ..*self }))
    }
}
