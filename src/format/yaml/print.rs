//! Values to YAML that reads back as the same values, under YAML 1.1 and 1.2 alike.

use super::scalar::kind_of;
use crate::tree::{ScalarKind, Value, ValueData};

/// How the items of a list are printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemLayout {
    Block,
    /// An item that nests nothing takes one line.
    Compact,
}

/// A string on one line, quoted unless it is plainly a string in any context.
pub fn inline_string(text: &str) -> String {
    let word = text.strip_prefix("--").or(text.strip_prefix('-')).unwrap_or(text);
    let plain = word.starts_with(|c: char| c.is_alphanumeric() || c == '/' || c == '_')
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && text.chars().all(|c| c.is_alphanumeric() || " -_./:@+=()".contains(c))
        && kind_of(text) == ScalarKind::String;
    if plain { text.to_owned() } else { quoted(text) }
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

/// The header and the body of a literal block scalar, if the text can be one without an indentation indicator.
pub fn literal(text: &str) -> Option<(String, String)> {
    let content = text.trim_start_matches('\n');
    if content.is_empty()
        || content.starts_with([' ', '\t'])
        || text.contains(|c| c != '\n' && c != '\t' && needs_escape(c))
    {
        return None;
    }
    Some(match text.len() - text.trim_end_matches('\n').len() {
        0 => ("|-".into(), format!("{text}\n")),
        1 => ("|".into(), text.into()),
        _ => ("|+".into(), text.into()),
    })
}

/// A whole document in block style.
pub fn document(value: &Value, layout: ItemLayout) -> String {
    let mut out = String::new();
    block(value, 0, layout, &mut out);
    out
}

/// Writes from the place of the first entry's head on.
fn block(value: &Value, indent: usize, layout: ItemLayout, out: &mut String) {
    let lines = value
        .text()
        .filter(|text| text.contains('\n') && layout == ItemLayout::Block && indent > 0 && value.tag().is_none());
    if let Some((header, body)) = lines.and_then(literal) {
        out.extend([&header, "\n"]);
        body.split_inclusive('\n')
            .for_each(|line| out.extend([&" ".repeat(if line == "\n" { 0 } else { indent }), line]));
        return;
    } else if value.is_field() || value.tag().is_some() {
        return out.extend([&inline(value), "\n"]);
    }
    let entries = value.entries().iter().map(|(key, child)| (Some(key), child));
    for (position, (key, child)) in entries.chain(value.items().iter().map(|item| (None, item))).enumerate() {
        out.push_str(&" ".repeat(if position == 0 { 0 } else { indent }));
        match key {
            Some(key) if child.is_field() || child.tag().is_some() => {
                out.push_str(&format!("{}: ", inline_string(key)))
            }
            Some(key) => out.push_str(&format!("{}:\n{}", inline_string(key), " ".repeat(indent + 2))),
            None if layout == ItemLayout::Compact && child.depth() == 1 => {
                out.push_str(&format!("- {}\n", inline(child)));
                continue;
            }
            None => out.push_str("- "),
        }
        block(child, indent + 2, layout, out);
    }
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
