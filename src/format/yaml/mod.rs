//! YAML, read as Kubernetes reads it.

mod build;
mod outline;
mod plain;
mod print;
mod revise;
mod scalar;

pub use print::{ItemLayout, document, inline, inline_string};
pub use scalar::kind_of;

use super::{Format, Node, NodeForm, ParsedText, ParsedVersion, Spelling, Style, SyntaxError, SyntaxTree};
use crate::tree::{ScalarKind, Value, ValueData};

pub struct Yaml;

impl Format for Yaml {
    fn name(&self) -> &'static str {
        "yaml"
    }

    fn print(&self, documents: &[Value]) -> String {
        documents.iter().map(|value| print::document(value, ItemLayout::Block)).collect::<Vec<_>>().join("---\n")
    }

    fn holds_embedded(&self) -> bool {
        true
    }

    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError> {
        build::parse(text, &[])
    }

    fn revise(&self, text: String, earlier: Option<&ParsedVersion>) -> Result<ParsedVersion, SyntaxError> {
        revise::revise(text, earlier.and_then(|earlier| earlier.memory.downcast_ref()))
    }

    fn skim(&self, text: String) -> Result<Vec<Value>, SyntaxError> {
        let tree = self.parse(&revise::headings(&text)).or_else(|_| self.parse(&text))?;
        Ok(tree.root.value.items().to_vec())
    }

    fn head(&self, key: Option<&str>, style: Style) -> String {
        match (key, style) {
            (Some(super::syntax::MERGE_KEY), _) => "<<:".into(),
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
        spelling.starts_with(['"', '\'', '*'])
            || !spelling.is_empty()
                && !spelling.starts_with(['|', '>'])
                && !spelling.contains([',', '[', ']', '{', '}'])
    }

    /// A block scalar merges by its lines as written, so that a folded one keeps its wrapping.
    fn lines_of(&self, source: &ParsedText, node: &Node) -> Option<String> {
        match node.form {
            NodeForm::Block { body } if source.at(node.span).starts_with('>') => Some(dedent(source.at(body))),
            _ => node.value.text().map(str::to_owned),
        }
    }

    fn with_lines(&self, source: &ParsedText, like: &Node, lines: &str) -> Option<Spelling> {
        let header = source.at(like.span);
        let string = |text: &str| Value::tagged(ValueData::Scalar(ScalarKind::String, text.into()), like.value.tag());
        let quoted = || Spelling { text: inline_string(lines), body: None, value: string(lines) };
        if header.starts_with('\'') && !lines.contains(char::is_control) {
            return Some(Spelling { text: format!("'{}'", lines.replace('\'', "''")), ..quoted() });
        } else if !matches!(like.form, NodeForm::Block { .. }) {
            return Some(quoted());
        }
        if header.starts_with('>') {
            let header: String = header.chars().filter(|c| !c.is_ascii_digit()).collect();
            let indented: String = lines.split_inclusive('\n').map(|line| format!(" {line}")).collect();
            let value = string(self.parse(&format!("{header}\n{indented}")).ok()?.root.value.items().first()?.text()?);
            return Some(Spelling { text: header, body: Some(lines.to_owned()), value });
        }
        let literal =
            print::literal(lines).map(|(text, body)| Spelling { text, body: Some(body), value: string(lines) });
        Some(literal.unwrap_or_else(quoted))
    }
}

fn dedent(body: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let depth = body.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    body.lines().flat_map(|line| [&line[depth.min(indent(line))..], "\n"]).collect()
}
