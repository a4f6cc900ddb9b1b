//! Reads an INI file: groups its lines into sections, and finds the keys that repeat.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use wildmatch::WildMatchPattern;

use super::line;
use super::rules::{Ini, KeySpelling};
use crate::format::cursor::Cursor;
use crate::format::errors::SyntaxError;
use crate::format::span::Span;
use crate::format::syntax::{CollectionKind, DuplicateKey, Entry, SyntaxTree};
use crate::format::{lines, nodes};
use crate::tree::Key;

/// A header and the keys below it. The keys at the top of a file have no header.
#[derive(Default)]
struct Section {
    header: Option<Entry>,
    entries: Vec<Entry>,
}

/// Parses a file by the rules of a dialect.
pub fn parse(rules: &Ini, text: &str) -> Result<SyntaxTree, SyntaxError> {
    let mut sections = read_sections(rules, text)?;
    mark_list_items(rules, &mut sections);
    let duplicates = find_duplicates(rules, &sections);
    let mut top_level = Vec::new();
    for Section { header, entries } in sections {
        let Some(header) = header else {
            top_level.extend(entries);
            continue;
        };
        let span = Span::new(header.eol.end(), entries.last().unwrap_or(&header).comment_below.end());
        let node = Arc::new(nodes::section(entries, CollectionKind::Map, span, &mut Vec::new()));
        let keys = header.keys().to_vec();
        top_level.push(Entry { node, comment_below: Span::empty(span.end()), ..header }.under(&keys, "[]"));
    }
    Ok(SyntaxTree { duplicates, ..nodes::file_of_lines(top_level, text.len()) })
}

fn read_sections(rules: &Ini, text: &str) -> Result<Vec<Section>, SyntaxError> {
    let mut cursor = Cursor::new(text, line::comment_length);
    lines::check_line_ends(&cursor)?;
    let (mut sections, mut current) = (Vec::new(), Section::default());
    while let Some(first_character) = cursor.from(cursor.next_token()).chars().next() {
        if first_character == '[' {
            let header = Some(lines::read_entry(&mut cursor, line::read_header)?);
            sections.push(std::mem::replace(&mut current, Section { header, entries: Vec::new() }));
        } else {
            let entry = lines::read_entry(&mut cursor, |text, indent| line::read_key_value(rules, text, indent))?;
            current.entries.push(with_normalized_key(rules, entry));
        }
    }
    sections.push(current);
    Ok(sections)
}

/// The merge matches an entry by the normalized spelling of its key. Its path keeps the spelling that the file has.
fn with_normalized_key(rules: &Ini, entry: Entry) -> Entry {
    let written = written_key(&entry);
    let normalized = rules.key_spelling.normalize(&written);
    if *normalized == *written {
        return entry;
    }
    Entry { key: Some(normalized.into()), nested_keys: Some(vec![written].into()), ..entry }
}

fn written_key(entry: &Entry) -> Key {
    entry.keys().first().cloned().unwrap_or_default()
}

/// Marks each line whose key takes several values. The openings of one section count together.
fn mark_list_items(rules: &Ini, sections: &mut [Section]) {
    let compile =
        |patterns: &[&str]| patterns.iter().map(|text| WildMatchPattern::<'*', '\0'>::new(text)).collect_vec();
    let (list_keys, repeatable_keys) = (compile(rules.list_keys), compile(rules.repeatable_keys));
    let mut lines = Vec::new();
    for section in sections {
        let name = section.header.as_ref().map(written_key);
        lines.extend(section.entries.iter_mut().map(|entry| ((name.clone(), entry.key.clone()), entry)));
    }
    for ((_, key), same_key) in lines.into_iter().into_group_map() {
        let key = key.unwrap_or_default().to_lowercase();
        let is_list = list_keys.iter().any(|pattern| pattern.matches(&key))
            || same_key.len() > 1 && repeatable_keys.iter().any(|pattern| pattern.matches(&key));
        for entry in same_key {
            entry.is_list_item = is_list;
        }
    }
}

/// The keys and sections that the dialect's reader would refuse, or whose earlier value it would lose.
fn find_duplicates(rules: &Ini, sections: &[Section]) -> Vec<DuplicateKey> {
    let mut duplicates = Vec::new();
    let mut report =
        |entry: &Entry| duplicates.push(DuplicateKey { key: written_key(entry), offset: entry.head.start() });
    let mut section_names = FxHashSet::default();
    for section in sections {
        if let Some(header) = &section.header
            && rules.has_unique_sections
            && !section_names.insert(&header.key)
        {
            report(header);
        }
        let mut keys = FxHashSet::default();
        for entry in section.entries.iter().filter(|entry| !entry.is_list_item) {
            let key = match rules.key_spelling {
                KeySpelling::CaseUnknown => entry.keys().first(),
                _ => entry.key.as_ref(),
            };
            if !keys.insert(key) {
                report(entry);
            }
        }
    }
    duplicates
}
