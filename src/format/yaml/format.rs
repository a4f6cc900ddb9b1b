//! The methods of [`Format`] for YAML.

use std::sync::Arc;

use super::print::{self, ItemLayout, inline_string};
use super::{incremental, shared_runs, skim, tree_builder};
use crate::format::dropped::LargeText;
use crate::format::errors::SyntaxError;
use crate::format::interface::{Format, ParsedText, ParsedVersion, Spelling};
use crate::format::similar::SimilarText;
use crate::format::span::Span;
use crate::format::syntax::{MERGE_KEY, Node, NodeForm, Style, SyntaxTree};
use crate::tree::{ScalarKind, Value, ValueData};

/// The YAML format.
pub struct Yaml;

impl Format for Yaml {
    fn name(&self) -> &'static str {
        "yaml"
    }

    fn print(&self, documents: &[Value]) -> String {
        documents.iter().map(|value| print::document(value, ItemLayout::Block)).collect::<Vec<_>>().join("---\n")
    }

    fn nests_entries_as_data(&self) -> bool {
        true
    }

    fn holds_embedded(&self) -> bool {
        true
    }

    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError> {
        tree_builder::parse(text, &[])
    }

    fn parse_beside(&self, text: &str, similar: &SimilarText) -> Result<SyntaxTree, SyntaxError> {
        shared_runs::parse_beside(text, similar)
    }

    fn parse_large(&self, source: &Arc<LargeText>) -> Result<SyntaxTree, SyntaxError> {
        tree_builder::parse_large(source)
    }

    fn parse_collection(&self, text: &str, span: Span) -> Option<Node> {
        tree_builder::parse_block_map(text, span)
    }

    fn read_version(&self, text: String, earlier: Option<&ParsedVersion>) -> Result<ParsedVersion, SyntaxError> {
        incremental::read_version(text, earlier.and_then(|earlier| earlier.memory.downcast_ref()))
    }

    fn read_data(&self, text: &str) -> Option<Vec<Value>> {
        incremental::read_data(text)
    }

    fn skim(&self, text: String) -> Result<Vec<Value>, SyntaxError> {
        let version = self.read_version(skim::without_bulk(&text), None).or_else(|_| self.read_version(text, None))?;
        Ok(version.documents)
    }

    fn head(&self, key: Option<&str>, style: Style) -> String {
        match (key, style) {
            (Some(MERGE_KEY), _) => "<<:".into(),
            (Some(key), _) => inline_string(key) + ":",
            (None, Style::Block | Style::Section) => "-".into(),
            (None, Style::Flow) => String::new(),
            (None, Style::Stream) => "---".into(),
        }
    }

    fn inline(&self, value: &Value) -> String {
        print::inline(value)
    }

    fn fits_brackets(&self, spelling: &str) -> bool {
        if spelling.starts_with(['"', '\'', '*']) {
            return true;
        }
        !spelling.is_empty() && !spelling.starts_with(['|', '>']) && !spelling.contains([',', '[', ']', '{', '}'])
    }

    /// A block scalar merges by its lines as written, so that a folded one keeps its wrapping.
    fn lines_of(&self, source: &ParsedText, node: &Node) -> Option<String> {
        match node.form {
            NodeForm::Block { body } if source.at(node.span).starts_with('>') => Some(dedent(source.at(body))),
            _ => node.value.text().map(str::to_owned),
        }
    }

    fn with_lines(&self, source: &ParsedText, like: &Node, lines: &str) -> Option<Spelling> {
        let old_spelling = source.at(like.span);
        let is_block = matches!(like.form, NodeForm::Block { .. });
        let string = |text: &str| Value::tagged(ValueData::Scalar(ScalarKind::String, text.into()), like.value.tag());
        if is_block && old_spelling.starts_with('>') {
            // The value of a folded scalar differs from its lines, so the parser has to fold them.
            let header: String = old_spelling.chars().filter(|c| !c.is_ascii_digit()).collect();
            let indented: String = lines.split_inclusive('\n').map(|line| format!(" {line}")).collect();
            let tree = self.parse(&format!("{header}\n{indented}")).ok()?;
            let value = string(tree.root.value.items().first()?.text()?);
            return Some(Spelling { text: header, body: Some(lines.to_owned()), value });
        }
        if is_block && let Some(block) = print::literal_block(lines) {
            return Some(Spelling { text: block.header.to_owned(), body: Some(block.body), value: string(lines) });
        }
        let text = if old_spelling.starts_with('\'') && !lines.contains(char::is_control) {
            format!("'{}'", lines.replace('\'', "''"))
        } else {
            inline_string(lines)
        };
        Some(Spelling { text, body: None, value: string(lines) })
    }
}

/// Removes the indentation that all lines share.
fn dedent(body: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let depth = body.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    body.lines().flat_map(|line| [&line[depth.min(indent(line))..], "\n"]).collect()
}
