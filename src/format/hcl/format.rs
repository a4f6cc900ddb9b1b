//! HCL as a [`Format`].

use super::print::Printer;
use super::reader;
use crate::format::encoding::usual_line_end;
use crate::format::errors::SyntaxError;
use crate::format::interface::{Format, ParsedText};
use crate::format::syntax::{Node, SyntaxTree};
use crate::tree::{ScalarKind, Value};

/// The HCL format, which prints blocks as some file has them.
pub struct Hcl(Option<Printer>);

impl Hcl {
    /// The format for no file in particular. It prints attributes alone.
    pub const ANY_FILE: Hcl = Hcl(None);
}

impl Format for Hcl {
    fn name(&self) -> &'static str {
        "hcl"
    }

    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError> {
        reader::read(text)
    }

    fn inline(&self, value: &Value) -> String {
        super::print::expression(value, "")
    }

    fn respell(&self, old_spelling: &str, value: &Value) -> String {
        let text = value.text().filter(|_| value.kind() == Some(ScalarKind::String));
        text.and_then(|text| heredoc_like(old_spelling, text)).unwrap_or_else(|| self.inline(value))
    }

    fn printer_for(&self, source: &ParsedText) -> Option<Box<dyn Format>> {
        Some(Box::new(Hcl(Some(Printer::like(source)))))
    }

    fn print(&self, documents: &[Value]) -> String {
        let plain = Printer::default();
        documents.iter().map(|document| self.0.as_ref().unwrap_or(&plain).file(document)).collect()
    }

    fn as_it_reads_back(&self, source: &ParsedText, document: &Value) -> Value {
        Printer::like(source).without_empty_blocks(&[], document)
    }

    fn is_heredoc(&self, spelling: &str) -> bool {
        spelling.starts_with("<<")
    }

    fn line_ends_separate_keys(&self) -> bool {
        true
    }

    /// Only a heredoc has lines. Any other expression is one value.
    fn lines_of(&self, source: &ParsedText, node: &Node) -> Option<String> {
        let spelling = source.at(node.span);
        self.is_heredoc(spelling).then(|| spelling.replace("\r\n", "\n"))
    }
}

/// A text as a heredoc with the marker and the indentation of `old`, if that is a heredoc and one can hold the text.
fn heredoc_like(old: &str, text: &str) -> Option<String> {
    let mut old_lines = old.lines();
    let (opening, closing) = (old_lines.next().filter(|line| line.starts_with("<<"))?, old_lines.next_back()?);
    let has_closing_word = text.lines().any(|line| line.trim() == closing.trim());
    if !text.ends_with('\n') || text.contains('\r') || has_closing_word {
        return None;
    }
    let indents = old_lines.filter(|line| !line.trim().is_empty()).map(|line| line.len() - line.trim_start().len());
    let indent = " ".repeat(indents.min().filter(|_| opening.starts_with("<<-")).unwrap_or(0));
    let indented = |line: &str| if line.trim().is_empty() { line.to_owned() } else { format!("{indent}{line}") };
    let lines: Vec<String> = text.lines().map(indented).collect();
    Some([opening, &lines.join("\n"), closing].join("\n").replace('\n', usual_line_end(old)))
}
