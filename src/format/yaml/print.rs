//! Prints values as YAML that reads back as the same values, under YAML 1.1 and 1.2 alike.

use super::comments::{CommentSource, EntryComments};
use super::scalar::kind_of;
use crate::tree::{ScalarKind, Value, ValueData};

/// How the items of a list are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemLayout {
    /// Each item is in block style.
    Block,
    /// An item that holds only fields takes one line, in brackets.
    Compact,
}

/// A string on one line. It is quoted, unless it reads as that string in any context without quotes.
pub fn inline_string(text: &str) -> String {
    let word = text.strip_prefix("--").or(text.strip_prefix('-')).unwrap_or(text);
    let is_plain = word.starts_with(|c: char| c.is_alphanumeric() || c == '/' || c == '_')
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && text.chars().all(|c| c.is_alphanumeric() || " -_./:@+=()".contains(c))
        && kind_of(text) == ScalarKind::String;
    if is_plain { text.to_owned() } else { quoted(text) }
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            c if needs_escape(c) => out.push_str(&format!("\\u{:04x}", c as u32)),
            c => out.push(c),
        }
    }
    out + "\""
}

/// A value on one line, with maps and lists in brackets.
pub fn inline(value: &Value) -> String {
    value.tag().map_or(String::new(), |tag| format!("{tag} ")) + &untagged(value)
}

fn untagged(value: &Value) -> String {
    match value.data() {
        ValueData::Scalar(ScalarKind::Null, _) => "null".into(),
        ValueData::Scalar(ScalarKind::String, text) => inline_string(text),
        ValueData::Scalar(_, text) => text.to_string(),
        ValueData::List(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        ValueData::Map(map) => {
            let entries = map.entries().iter().map(|(key, child)| format!("{}: {}", inline_string(key), inline(child)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}

/// A string written as a literal block scalar.
pub struct LiteralBlock {
    /// `|`, with the indicator that gives the string its final line feeds.
    pub header: &'static str,
    /// The lines below the header, without indentation.
    pub body: String,
}

/// The text as a literal block scalar, unless it would need an escape or an indentation indicator.
pub fn literal_block(text: &str) -> Option<LiteralBlock> {
    let content = text.trim_start_matches('\n');
    let has_escapes = text.contains(|c| c != '\n' && c != '\t' && needs_escape(c));
    if content.is_empty() || content.starts_with([' ', '\t']) || has_escapes {
        return None;
    }
    let final_line_feeds = text.len() - text.trim_end_matches('\n').len();
    Some(match final_line_feeds {
        0 => LiteralBlock { header: "|-", body: format!("{text}\n") },
        1 => LiteralBlock { header: "|", body: text.into() },
        _ => LiteralBlock { header: "|+", body: text.into() },
    })
}

/// A whole document in block style.
pub fn document(value: &Value, layout: ItemLayout) -> String {
    let mut printer = BlockPrinter { layout, out: String::new() };
    printer.value(value, &EntryComments::default(), 0);
    printer.out
}

/// As [`document`], with the comments that `source` has at the same keys and positions.
pub fn document_with_comments(value: &Value, source: Option<CommentSource>) -> String {
    let mut printer = BlockPrinter { layout: ItemLayout::Block, out: String::new() };
    printer.value(value, &EntryComments { within: source, ..EntryComments::default() }, 0);
    printer.out
}

struct BlockPrinter {
    layout: ItemLayout,
    out: String,
}

impl BlockPrinter {
    /// Prints a value whose first line is already indented. Its other lines are indented by `indent`.
    fn value(&mut self, value: &Value, comments: &EntryComments, indent: usize) {
        if let Some(block) = self.as_literal_block(value, indent) {
            self.out.push_str(block.header);
            self.end_line(comments.beside);
            for line in block.body.split_inclusive('\n') {
                if line != "\n" {
                    self.indent(indent);
                }
                self.out.push_str(line);
            }
        } else if starts_beside_its_key(value) {
            self.out.push_str(&inline(value));
            self.end_line(comments.beside);
        } else {
            self.collection(value, comments.within, indent);
        }
    }

    fn collection(&mut self, value: &Value, source: Option<CommentSource>, indent: usize) {
        let by_key = source.map(CommentSource::entries_by_key).unwrap_or_default();
        let entries = value.entries().iter().map(|(key, child)| (Some(&**key), child));
        let items = value.items().iter().map(|item| (None, item));
        for (position, (key, child)) in entries.chain(items).enumerate() {
            let written = match key {
                Some(key) => by_key.get(key).copied(),
                None => source.and_then(|source| source.item(position)),
            };
            let comments = source.zip(written).map(|(source, entry)| source.comments_of(entry)).unwrap_or_default();
            if position > 0 {
                self.indent(indent);
            }
            for comment in &comments.above {
                self.out.extend([*comment, "\n"]);
                self.indent(indent);
            }
            self.entry(key, child, &comments, indent);
            for comment in &comments.below {
                self.indent(indent);
                self.out.extend([*comment, "\n"]);
            }
        }
    }

    fn entry(&mut self, key: Option<&str>, value: &Value, comments: &EntryComments, indent: usize) {
        let is_beside_head = starts_beside_its_key(value);
        match key {
            Some(key) if is_beside_head => self.out.extend([&inline_string(key), ": "]),
            Some(key) => {
                self.out.extend([&inline_string(key), ":"]);
                self.end_line(comments.beside);
                self.indent(indent + 2);
            }
            None if self.layout == ItemLayout::Compact && value.depth() == 1 => {
                self.out.extend(["- ", &inline(value), "\n"]);
                return;
            }
            None if !is_beside_head && comments.beside.is_some() => {
                self.out.push('-');
                self.end_line(comments.beside);
                self.indent(indent + 2);
            }
            None => self.out.push_str("- "),
        }
        self.value(value, comments, indent + 2);
    }

    fn end_line(&mut self, comment: Option<&str>) {
        if let Some(comment) = comment {
            self.out.extend([" ", comment]);
        }
        self.out.push('\n');
    }

    fn as_literal_block(&self, value: &Value, indent: usize) -> Option<LiteralBlock> {
        let text = value.text()?;
        let suits_a_block =
            text.contains('\n') && self.layout == ItemLayout::Block && indent > 0 && value.tag().is_none();
        if suits_a_block { literal_block(text) } else { None }
    }

    fn indent(&mut self, width: usize) {
        self.out.extend(std::iter::repeat_n(' ', width));
    }
}

fn starts_beside_its_key(value: &Value) -> bool {
    value.is_field() || value.tag().is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::format::Format;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn strings_read_back(text in "no|1\\.10|a: b|[ -~]{0,6}|[a\\n\\t :#\u{85}\u{7f}é]{0,6}", compact in proptest::sample::select(&[ItemLayout::Block, ItemLayout::Compact])) {
            let inner = Value::map(vec![(text.as_str().into(), Value::string(text.as_str()))], None);
            let value = Value::map(vec![("list".into(), Value::list(vec![inner], None))], None);
            let tree = crate::format::yaml::Yaml.parse(&document(&value, compact)).unwrap();
            prop_assert_eq!(tree.root.written.items(), &[value]);
        }
    }
}
