//! A file's lines as the page may show them.

use std::ops::Range;

use itertools::Itertools;

use crate::blame::BlamedResource;
use crate::format::ParsedText;
use crate::report::options::DisplayOptions;
use crate::resource::{ParsedFile, brief, printable};

/// A longer line is cut.
const MAX_LINE_CHARACTERS: usize = 2000;

/// The lines of a file, given its blamed resources.
///
/// A secret may stand in a comment, in an anchor or beside other fields. So no text of a document that has a
/// secret is shown. Each of its lines gets the paths and the masked values of the fields on it instead.
pub fn file_lines(file: &ParsedFile, resources: &[&BlamedResource], options: DisplayOptions) -> Vec<String> {
    let Some(parsed) = file.parsed() else { return Vec::new() };
    let mut lines = options.masking.text(&parsed.text).lines().map(displayable).collect_vec();
    let mut is_hidden = vec![false; lines.len()];
    let with_secrets = file.resources.iter().filter(|resource| options.masking.hides_part_of(resource));
    for document in with_secrets.map(|found| found.document).dedup() {
        for index in lines_around(parsed, document, lines.len()) {
            is_hidden[index] = true;
            if lines[index] != "---" {
                lines[index].clear();
            }
        }
    }
    for resource in resources {
        for field in &resource.fields {
            if let (Some(line), Some(value)) = (field.line, &field.value)
                && is_hidden.get(line - 1) == Some(&true)
            {
                let value = brief(&options.value(&resource.resource_ref, &field.field_path, value));
                let path = options.path(&resource.resource_ref, &field.field_path);
                lines[line - 1] += &displayable(&format!("{path}: {value}  "));
            }
        }
    }
    lines
}

/// The indices of a document's lines. They reach from the data before it to the data after it, so that they include
/// every comment that may be its own.
fn lines_around(parsed: &ParsedText, document: usize, line_count: usize) -> Range<usize> {
    let documents = parsed.root.entries();
    let last_line_of = |document: usize| parsed.line_of(documents[document].node.span.end().saturating_sub(1));
    let start = document.checked_sub(1).map_or(0, last_line_of);
    let before_next = documents.get(document + 1).map_or(line_count, |next| parsed.line_of(next.head.start()) - 1);
    start..before_next.max(last_line_of(document)).min(line_count)
}

/// A line with its tabs expanded and its control characters escaped, and cut if it is too long.
fn displayable(line: &str) -> String {
    let mut line = line.to_owned();
    if let Some((end, _)) = line.char_indices().nth(MAX_LINE_CHARACTERS) {
        line.replace_range(end.., "…");
    }
    printable(&line.replace('\t', "    ")).into_owned()
}
