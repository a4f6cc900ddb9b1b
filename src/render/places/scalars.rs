//! Lists the values that a source file spells, with the offsets at which each can be edited.
//!
//! A string that holds configuration, such as an inline patch, is read as that configuration. Any other string of
//! several lines counts as one value for each line.

use std::sync::Arc;

use super::sources::{Edit, FileId, Sources};
use crate::format::yaml::Yaml;
use crate::format::{Entry, Format, MERGE_KEY, Node, NodeForm, Span, Style, embedded};
use crate::tree::{Key, ScalarKind, Value};

/// How many strings may lie inside each other and still be read as configuration.
const MOST_NESTED_STRINGS: usize = 3;

/// A scalar, an empty collection or one line of a long string. All offsets are the file's.
#[derive(Clone)]
pub struct Scalar {
    pub file: FileId,
    pub line: usize,
    pub value: Value,
    /// How it is written, with its quotes.
    pub span: Span,
    /// Where its text can be continued: at its end, but inside its quotes.
    pub end: usize,
    /// The entries that lead to it from its document.
    pub holders: Vec<Arc<Holder>>,
    /// The line on which the innermost string around it starts.
    pub string_line: Option<usize>,
}

/// An entry of a map or an item of a list.
pub struct Holder {
    pub key: Option<Key>,
    /// The map or the list that it is in.
    pub collection: Value,
    /// Whether that collection is the whole content of a string.
    pub starts_string: bool,
    /// The whole entry.
    pub span: Span,
    /// Where the key's text can be continued.
    pub key_end: usize,
    /// Where another entry can be put into the same map, and the text that must follow that entry.
    pub opening: Option<(usize, String)>,
}

impl Scalar {
    pub fn text(&self) -> &str {
        self.value.text().unwrap_or("")
    }

    /// The nearest key above it.
    pub fn key(&self) -> &str {
        self.holders.iter().rev().find_map(|holder| holder.key.as_deref()).unwrap_or("")
    }

    /// The span of its text, if that is written without escapes.
    pub fn text_span(&self, sources: &Sources) -> Option<Span> {
        let span = Span::new(self.end.checked_sub(self.text().len())?, self.end);
        (span.of(&sources.get(self.file).text) == self.text()).then_some(span)
    }
}

impl Holder {
    /// Gives the entry a key that nothing reads. Removing it could leave a null, which deletes what lies below.
    pub fn renamed(&self, file: FileId) -> Edit {
        Edit::insert(file, self.key_end, "-unused")
    }
}

/// The keys of these entries. Items of lists and merge keys are passed over.
pub fn keys_of(holders: &[Arc<Holder>]) -> Vec<&str> {
    holders.iter().filter_map(|holder| holder.key.as_deref()).filter(|key| *key != MERGE_KEY).collect()
}

/// The values of a YAML or JSON file. A file that does not parse has none.
pub fn scalars_of_yaml(sources: &Sources, file: FileId) -> Vec<Scalar> {
    let text = &sources.get(file).text;
    let mut walker = Walker::new(file, text);
    if let Ok(tree) = Yaml.parse(text) {
        let whole_file = Passage { text, offsets: None, is_verbatim: true, string_line: None, depth: 0 };
        walker.documents(&tree.root, &whole_file);
    }
    walker.scalars
}

/// The values of a file that is rendered as one string under `key`.
pub fn scalars_of_content(sources: &Sources, file: FileId, key: &str) -> Vec<Scalar> {
    let text = &sources.get(file).text;
    let mut walker = Walker::new(file, text);
    walker.string(key, &Passage { text, offsets: None, is_verbatim: true, string_line: Some(1), depth: 1 });
    walker.scalars
}

/// The values of a file of `NAME=value` lines, as Kustomize reads them.
pub fn scalars_of_variables(sources: &Sources, file: FileId) -> Vec<Scalar> {
    let mut scalars = Vec::new();
    for (index, (start, line)) in lines_with_offsets(&sources.get(file).text).enumerate() {
        let Some((name, value)) = line.split_once('=').filter(|_| !line.trim_start().starts_with('#')) else {
            continue;
        };
        let (key_end, end) = (start + name.len(), start + line.len());
        let holder = Holder {
            key: Some(name.trim_start().into()),
            collection: Value::map(Vec::new(), None),
            starts_string: false,
            span: Span::new(start, end),
            key_end,
            opening: None,
        };
        let (value, span, holders) = (Value::string(value), Span::new(key_end + 1, end), vec![holder.into()]);
        scalars.push(Scalar { file, line: index + 1, value, span, end, holders, string_line: None });
    }
    scalars
}

/// Each line without its line end, and where it starts.
pub fn lines_with_offsets(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |next_start, line| {
        let start = *next_start;
        *next_start += line.len();
        Some((start, line.trim_end_matches(['\r', '\n'])))
    })
}

/// A text that is being read: a whole file, or the content of a string in it.
struct Passage<'t> {
    text: &'t str,
    /// The offset in the file for each offset in the text, unless they are the same.
    offsets: Option<Vec<usize>>,
    /// Whether line ends and quotes can be put into it as they are.
    is_verbatim: bool,
    string_line: Option<usize>,
    /// How many strings it lies in.
    depth: usize,
}

impl Passage<'_> {
    fn in_file(&self, offset: usize) -> usize {
        self.offsets.as_ref().map_or(offset, |offsets| offsets[offset.min(offsets.len() - 1)])
    }

    fn span_in_file(&self, span: Span) -> Span {
        Span::new(self.in_file(span.start()), self.in_file(span.end()))
    }
}

struct Walker<'t> {
    file: FileId,
    text: &'t str,
    line_ends: Vec<usize>,
    holders: Vec<Arc<Holder>>,
    scalars: Vec<Scalar>,
}

impl<'t> Walker<'t> {
    fn new(file: FileId, text: &'t str) -> Self {
        let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        Walker { file, text, line_ends, holders: Vec::new(), scalars: Vec::new() }
    }

    fn line_of(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    fn documents(&mut self, stream: &Node, passage: &Passage) {
        for document in stream.entries() {
            self.entries(&document.node, passage, passage.depth > 0);
        }
    }

    fn entries(&mut self, node: &Node, passage: &Passage, starts_string: bool) {
        let opening = self.opening(node, passage);
        for entry in node.entries() {
            let key_text = entry.head.of(passage.text).trim_end_matches([':', ' ', '"', '\'']);
            self.holders.push(Arc::new(Holder {
                key: entry.keys().last().cloned(),
                collection: node.value.clone(),
                starts_string,
                span: passage.span_in_file(entry.span()),
                key_end: passage.in_file(entry.head.start() + key_text.len()),
                opening: opening.clone(),
            }));
            self.value(entry, passage);
            self.holders.pop();
        }
    }

    fn opening(&self, node: &Node, passage: &Passage) -> Option<(usize, String)> {
        let first = node.entries().first().filter(|first| first.key.is_some() && passage.is_verbatim)?;
        let start = passage.in_file(first.head.start());
        match node.collection()?.style {
            Style::Flow => Some((start, ", ".into())),
            Style::Block => {
                let column = self.text.get(..start)?.chars().rev().take_while(|&c| c != '\n').count();
                Some((start, format!("\n{:column$}", "")))
            }
            _ => None,
        }
    }

    fn value(&mut self, entry: &Entry, passage: &Passage) {
        let node = &entry.node;
        match node.form {
            // The value is listed where its anchor is.
            NodeForm::Alias(_) => {}
            NodeForm::Collection(_) if !node.entries().is_empty() => self.entries(node, passage, false),
            _ if node.value.kind() == Some(ScalarKind::String) => self.string_value(entry, passage),
            _ => self.add(node.value.clone(), node.span, node.span.end(), passage),
        }
    }

    fn string_value(&mut self, entry: &Entry, passage: &Passage) {
        let node = &entry.node;
        let (text, written) = (node.value.text().unwrap_or(""), node.span.of(passage.text));
        let quote = written.chars().next().filter(|&c| "\"'".contains(c) && written.len() > 1 && written.ends_with(c));
        let content = match node.form {
            NodeForm::Block { body } => body,
            _ if quote.is_some() => Span::new(node.span.start() + 1, node.span.end() - 1),
            _ => node.span,
        };
        let is_block = matches!(node.form, NodeForm::Block { .. });
        let may_hold_more =
            is_block || text.contains('\n') || text.starts_with(['{', '[']) || text.ends_with(['"', '\'']);
        let offsets = may_hold_more.then(|| written_offsets(text, content.of(passage.text), quote)).flatten();
        let Some(offsets) = offsets else {
            if !is_block {
                self.add(node.value.clone(), node.span, content.end(), passage);
            }
            return;
        };
        let inner = Passage {
            text,
            offsets: Some(offsets.iter().map(|offset| passage.in_file(content.start() + offset)).collect()),
            is_verbatim: passage.is_verbatim && is_block && written.starts_with('|'),
            string_line: Some(self.line_of(passage.in_file(node.span.start()))),
            depth: passage.depth + 1,
        };
        let key = entry.key.as_deref().unwrap_or("");
        if text.trim().contains('\n') {
            self.string(key, &inner);
        } else if !self.configuration(key, &inner) {
            // The quotes around the value of a generator's literal are no part of it.
            let length = text.trim_end().trim_end_matches(['"', '\'']).len();
            self.add(node.value.clone(), node.span, content.start() + offsets[length], passage);
        }
    }

    fn string(&mut self, key: &str, string: &Passage) {
        if self.configuration(key, string) {
            return;
        }
        for (start, line) in lines_with_offsets(string.text) {
            // Punctuation at the end of a line is often syntax, and an action of a template must stay as it is.
            let words = line.trim_end_matches(|c: char| !c.is_alphanumeric());
            let is_in_action = words.rfind("{{") > words.rfind("}}");
            if !words.is_empty() && !is_in_action {
                let span = Span::new(start + words.len() - words.trim_start().len(), start + words.len());
                self.add(Value::string(words.trim_start()), span, span.end(), string);
            }
        }
    }

    /// Lists the values in a string, if it holds maps or lists.
    fn configuration(&mut self, key: &str, string: &Passage) -> bool {
        if string.depth > MOST_NESTED_STRINGS {
            return false;
        }
        let format = embedded::format_of(key, &Value::string(string.text)).unwrap_or(&Yaml);
        let terminated = format!("{}\n", string.text);
        let Ok(tree) = format.parse(&terminated) else { return false };
        let is_configuration = tree.root.entries().iter().any(|document| !document.node.value.is_field());
        let count_before = self.scalars.len();
        if is_configuration {
            self.documents(&tree.root, string);
        }
        self.scalars.len() > count_before
    }

    fn add(&mut self, value: Value, span: Span, end: usize, passage: &Passage) {
        let is_empty = value.text().is_none();
        // In a string, a value that replaces a null or an empty collection could not be told from the text around it.
        if is_empty && !passage.is_verbatim {
            return;
        }
        let span = passage.span_in_file(span);
        self.scalars.push(Scalar {
            file: self.file,
            line: self.line_of(span.start()),
            value,
            span,
            end: passage.in_file(end),
            holders: self.holders.clone(),
            string_line: passage.string_line,
        });
    }
}

/// For each offset in a string's text, and for its end, the offset in what is `written` between its quotes or below
/// its header. White space maps to the end of the character before it. It is `None` for an escape such as `\u00e9`.
fn written_offsets(text: &str, written: &str, quote: Option<char>) -> Option<Vec<usize>> {
    let (mut offsets, mut at) = (Vec::with_capacity(text.len() + 1), 0);
    for character in text.chars() {
        if character.is_whitespace() {
            offsets.extend(std::iter::repeat_n(at, character.len_utf8()));
            continue;
        }
        loop {
            let (meaning, length) = first_written_character(&written[at..], quote)?;
            at += length;
            if meaning == character {
                offsets.extend(std::iter::repeat_n(at - length, character.len_utf8()));
                break;
            }
            if !meaning.is_whitespace() {
                return None;
            }
        }
    }
    offsets.push(at);
    Some(offsets)
}

/// The character that a string's spelling starts with, and how many bytes spell it.
fn first_written_character(written: &str, quote: Option<char>) -> Option<(char, usize)> {
    let mut characters = written.chars();
    Some(match (quote, characters.next()?, characters.next()) {
        (Some('"'), '\\', Some('n' | 'r' | 't')) => (' ', 2),
        (Some('"'), '\\', Some(escaped)) => (escaped, 1 + escaped.len_utf8()),
        (Some('\''), '\'', Some('\'')) => ('\'', 2),
        (_, first, _) => (first, first.len_utf8()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::{Blob, RepoPath};

    /// The text with a `!` where each of its values can be continued.
    fn ends(text: &str) -> String {
        let sources = Sources::new(&[(RepoPath::new("a.yaml"), Blob::file(text))].into());
        let mut shown = text.to_owned();
        scalars_of_yaml(&sources, 0).iter().rev().for_each(|scalar| shown.insert(scalar.end, '!'));
        shown
    }

    #[test]
    fn values_are_found_in_strings_of_every_style() {
        for expected in [
            "a: b!\nc: [\"d!\", 'é!', 1!]\ne: &e f! # g\nh: *e\n",
            "patch: |-\r\n  a: b!\r\n  ---\r\n  c:\r\n    - \"d!\"\r\n",
            "patch: \"a: b!\\nc: \\\"d!\\\"\\n\"\n",
            "patch: >-\n  [{\"a\": \"b!\"},\n  {\"c\": 2!}]\n",
            "script: |\n  echo \"one!\";\n\n  {{ two }}\n  three!\n",
            "rule: |\n  c: \"{{ d }}!\"\n  e: [1!]\nname: \"{{ f }}!\"\n",
            "literal: A=\"b c!\"\nescape: \"\\u00e9\\n!\"\n",
        ] {
            assert_eq!(ends(&expected.replace('!', "")), expected);
        }
    }
}
