//! Masks the secrets in a file that is shown as it is written. Each line stays a line.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::level::{MASK, Masking, Secrecy};
use crate::base::UnitPath;
use crate::format::{Node, ParsedText, Span};
use crate::kinds::Schema;
use crate::resource::field_path::FieldPath;
use crate::resource::fields::fields;
use crate::resource::identity::ResourceRef;
use crate::resource::parsed_file::ParsedFile;
use crate::resource::written_values::{COMMENT_SIGNS, WrittenForm, WrittenValue, all_written_values, split_at_comment};
use crate::tree::Value;

impl Masking {
    /// The lines of a file as they may be shown, without their line ends. `path` names the file from the root.
    pub fn file_lines(self, file: &ParsedFile, path: &str) -> Vec<String> {
        let Some(source) = file.parsed().filter(|_| self != Masking::Off) else {
            let text = String::from_utf8_lossy(&file.blob.bytes);
            let text = text.trim_start_matches('\u{feff}');
            let masked = self.excerpt(&ResourceRef::of_file(path), &root(), text, Secrecy::None);
            let lines =
                if masked == MASK { text.lines().map(|_| MASK).collect_vec() } else { masked.lines().collect() };
            return lines.into_iter().map(str::to_owned).collect();
        };
        let secrets = FileSecrets::find(self, file, source, path);
        let mut lines = Line::all(source);
        for value in &all_written_values(file) {
            add_value(&mut lines, source, value.span, secrets.replacement(value));
        }
        note_headers(&mut lines, source, &source.root);
        secrets.hide_comments(&mut lines);
        let masked_as_text = self.text(&source.text);
        lines.iter().zip(masked_as_text.split('\n')).map(|(line, as_text)| line.shown(self, source, as_text)).collect()
    }
}

fn root() -> FieldPath {
    FieldPath::root(Schema::default())
}

/// The secret fields of one file.
struct FileSecrets<'a> {
    masking: Masking,
    source: &'a ParsedText,
    /// By the offset at which each is written. For a field that an alias gives, that is in the anchor.
    by_offset: BTreeMap<usize, SecretField>,
    /// The documents in which all that is no key is secret, such as a Kubernetes Secret.
    secret_documents: Vec<usize>,
}

struct SecretField {
    masked: Value,
    /// Whether its place makes it secret, and not only its name.
    is_certain: bool,
}

impl<'a> FileSecrets<'a> {
    fn find(masking: Masking, file: &ParsedFile, source: &'a ParsedText, path: &str) -> FileSecrets<'a> {
        let mut secrets = FileSecrets { masking, source, by_offset: BTreeMap::new(), secret_documents: Vec::new() };
        for resource in &file.resources {
            let name = ResourceRef { file: UnitPath::new(path), ..resource.resource_ref.clone() };
            if masking.excerpt(&name, &root(), "", Secrecy::None) == MASK {
                secrets.secret_documents.push(resource.document);
            }
            for field in fields(Some((&resource.value, file.node(resource))), None, root()) {
                let (Some(value), Some(offset)) = (&field.value, field.offset) else { continue };
                let masked = masking.value(&name, &field.field_path, value);
                if masked != *value {
                    let is_certain = Masking::Certain.value(&name, &field.field_path, value).text() == Some(MASK);
                    secrets.by_offset.insert(offset, SecretField { masked, is_certain });
                }
            }
        }
        secrets
    }

    /// What to show for a value, with a line for each of its own. It is `None` if the value may be shown as it is.
    fn replacement(&self, value: &WrittenValue) -> Option<Replacement> {
        let (start, end) = (value.span.start(), value.span.end());
        let written = self.source.text.get(start..end).filter(|written| !written.is_empty())?;
        let secret = self.by_offset.range(start..end).next().map(|(_, secret)| secret);
        let is_hidden = match value.form {
            WrittenForm::Inline | WrittenForm::Block => secret.is_some(),
            // These hold text that is no field.
            WrittenForm::Embedded => secret.is_some() || self.masking.text(written) != written,
            WrittenForm::Shadowed => !self.by_offset.is_empty() || self.masking.text(written) != written,
        };
        if !is_hidden {
            return None;
        }
        let is_one_field = matches!(value.form, WrittenForm::Inline | WrittenForm::Block);
        let masked = secret.filter(|_| is_one_field).and_then(|secret| secret.masked.text()).unwrap_or(MASK);
        let header = written.lines().take(usize::from(value.form == WrittenForm::Block));
        let mut lines = header.map(|header| header.split([' ', '\t']).next().unwrap_or("").to_owned()).collect_vec();
        let body = written.lines().skip(lines.len()).collect_vec();
        let masked_lines = masked.trim_end().lines().collect_vec();
        for (position, line) in body.iter().enumerate() {
            let shown = if masked_lines.len() == body.len() { masked_lines[position].trim_start() } else { MASK };
            let content = line.trim_start();
            lines.push(if content.is_empty() {
                String::new()
            } else {
                [&line[..line.len() - content.len()], shown].concat()
            });
        }
        Some(Replacement { lines, is_certain: secret.is_some_and(|secret| secret.is_certain) })
    }

    /// Marks the lines whose comments may hold an earlier value of a secret.
    fn hide_comments(&self, lines: &mut [Line]) {
        let documents = self.source.root.entries();
        let last_line_of = |document: usize| self.source.line_of(documents[document].node.span.end().saturating_sub(1));
        for &document in &self.secret_documents {
            let after_previous = document.checked_sub(1).map_or(0, last_line_of);
            let next = documents.get(document + 1).map_or(usize::MAX, |next| self.source.line_of(next.head.start()));
            lines
                .iter_mut()
                .take(next.max(last_line_of(document) + 1) - 1)
                .skip(after_previous)
                .for_each(Line::hide_comment);
        }
        let is_comment =
            |line: &&mut Line| line.values.is_empty() && !line.is_header && !is_structure(self.source.at(line.span));
        for index in 0..lines.len() {
            let (above, rest) = lines.split_at_mut(index);
            let [line, below @ ..] = rest else { continue };
            if line.secrecy != Secrecy::None {
                line.hide_comment();
                above.iter_mut().rev().take_while(is_comment).for_each(Line::hide_comment);
            }
            if line.secrecy == Secrecy::Certain {
                below.iter_mut().take_while(is_comment).for_each(Line::hide_comment);
            }
        }
    }
}

struct Replacement {
    lines: Vec<String>,
    is_certain: bool,
}

/// One line of a file.
struct Line {
    /// Without the line end.
    span: Span,
    /// The parts of values that are on it, in order, each with what replaces it if it is secret.
    values: Vec<(Span, Option<String>)>,
    /// That of its most secret value.
    secrecy: Secrecy,
    is_comment_hidden: bool,
    /// Whether the key of a map or a list stands on it, as in `[database]` or `variable "token" {`.
    is_header: bool,
}

/// Marks the lines that have the key of a map or a list, in a node and at any depth below it.
fn note_headers(lines: &mut [Line], source: &ParsedText, node: &Node) {
    for entry in node.entries().iter().filter(|entry| entry.node.collection().is_some()) {
        if entry.key.is_some()
            && let Some(line) = lines.get_mut(source.line_of(entry.head.start()) - 1)
        {
            line.is_header = true;
        }
        note_headers(lines, source, &entry.node);
    }
}

/// Notes a value on each of its lines.
fn add_value(lines: &mut [Line], source: &ParsedText, span: Span, replacement: Option<Replacement>) {
    let (first, last) = (source.line_of(span.start()), source.line_of(span.end().saturating_sub(1).max(span.start())));
    for (position, line) in lines.iter_mut().take(last).skip(first - 1).enumerate() {
        let start = span.start().clamp(line.span.start(), line.span.end());
        let part = Span::new(start, span.end().min(line.span.end()));
        // An alias in embedded configuration has the place of its anchor, so a value may come twice.
        if line.values.last().is_some_and(|(earlier, _)| earlier.end() > part.start()) {
            continue;
        }
        line.values.push((part, replacement.as_ref().map(|new| new.lines.get(position).cloned().unwrap_or_default())));
        if let Some(replacement) = &replacement {
            line.secrecy = line.secrecy.max(if replacement.is_certain { Secrecy::Certain } else { Secrecy::ByName });
        }
    }
}

impl Line {
    fn all(source: &ParsedText) -> Vec<Line> {
        let mut start = 0;
        let mut lines = Vec::new();
        for text in source.text.split_inclusive('\n') {
            let span = Span::new(start, start + text.trim_end_matches(['\r', '\n']).len());
            lines.push(Line {
                span,
                values: Vec::new(),
                secrecy: Secrecy::None,
                is_comment_hidden: false,
                is_header: false,
            });
            start += text.len();
        }
        lines
    }

    fn hide_comment(&mut self) {
        self.is_comment_hidden = true;
    }

    /// The line as it may be shown. `as_text` is what the rule for text that is no data makes of it.
    fn shown(&self, masking: Masking, source: &ParsedText, as_text: &str) -> String {
        let text = source.at(self.span);
        if self.values.is_empty() {
            let (before_comment, _) = split_at_comment(text);
            return match (self.is_comment_hidden, is_structure(before_comment)) {
                _ if is_structure(text) => text.to_owned(),
                _ if self.is_header => self.between_values(masking, text),
                (false, _) => as_text.trim_end_matches('\r').to_owned(),
                (true, true) => self.between_values(masking, text),
                (true, false) => [&text[..text.len() - text.trim_start().len()], MASK].concat(),
            };
        }
        let (mut shown, mut copied) = (String::new(), self.span.start());
        let slice = |start: usize, end: usize| source.text.get(start..end).unwrap_or("");
        for (span, replacement) in &self.values {
            shown += &self.between_values(masking, slice(copied, span.start()));
            shown += replacement.as_deref().unwrap_or(slice(span.start(), span.end()));
            copied = span.end();
        }
        shown + &self.between_values(masking, slice(copied, self.span.end()))
    }

    /// Keys and punctuation as they are, and any comment after them as it may be shown.
    fn between_values(&self, masking: Masking, text: &str) -> String {
        let (before, comment) = split_at_comment(text);
        match COMMENT_SIGNS.iter().find(|sign| comment.starts_with(**sign)) {
            Some(sign) if self.is_comment_hidden => format!("{before}{sign} {MASK}"),
            _ => format!("{before}{}", masking.text(comment)),
        }
    }
}

/// Whether a line has nothing but a key, brackets, dashes, anchors and the header of a block scalar.
fn is_structure(line: &str) -> bool {
    let after_key = match line.split_once(':') {
        Some((key, rest)) if !key.contains('=') => rest,
        _ => line,
    };
    let is_punctuation = |word: &str| word.starts_with('&') || word.chars().all(|c| "{}[],|>+-.".contains(c));
    split_at_comment(line).1.is_empty() && after_key.split_whitespace().all(is_punctuation)
}
