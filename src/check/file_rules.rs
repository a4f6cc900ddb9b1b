//! The rules that look at one file: `conflict-marker`, `syntax`, `duplicate-key` and `duplicate-resource`.

use itertools::Itertools;

use super::severity::{RatedFinding, Severity};
use super::unreadable;
use crate::base::Finding;
use crate::format::ParsedText;
use crate::resource::{FileContent, ParsedFile, ResourceRef};

/// Git's markers have this many signs, or more where the attribute `conflict-marker-size` says so.
const MARKER_LENGTH: usize = 7;

pub fn findings(file: &ParsedFile) -> Vec<RatedFinding> {
    let markers = conflict_markers(&file.path, &file.blob.bytes);
    if !markers.is_empty() && file.blob.is_text() {
        return markers.into_iter().map(RatedFinding::error).collect();
    }
    match &file.content {
        FileContent::Unreadable(why) => {
            let (line, column, message) = (why.line, why.column, why.message.clone());
            let hint = Some("mend that line, or an earlier one that leads up to it".to_owned());
            let finding = Finding { file: file.path.to_string(), line, column, rule: "syntax", message, hint };
            vec![RatedFinding { finding, severity: unreadable::severity(file, why) }]
        }
        FileContent::Data(parsed) => duplicates(file, parsed),
        _ => Vec::new(),
    }
}

/// A finding for each conflict, and for each marker that is left of one.
///
/// Only `<<<<<<<` and `>>>>>>>` count. A line of `=` or `|` alone may be a heading's underline or a part of a table.
pub fn conflict_markers(path: &str, bytes: &[u8]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut is_in_conflict = false;
    for (index, line) in bytes.split(|&byte| byte == b'\n').enumerate() {
        let (opens, closes) = (is_marker(line, b'<'), is_marker(line, b'>'));
        if opens || (closes && !is_in_conflict) {
            findings.push(Finding {
                file: path.to_owned(),
                line: index + 1,
                column: 1,
                rule: "conflict-marker",
                message: "leftover conflict marker".into(),
                hint: Some("keep one side, and remove the markers".into()),
            });
        }
        is_in_conflict = opens || (is_in_conflict && !closes);
    }
    findings
}

/// Whether the line is a run of the sign, with or without a label. A banner that ends in signs too is not.
fn is_marker(line: &[u8], sign: u8) -> bool {
    let length = line.iter().take_while(|&&byte| byte == sign).count();
    let rest = &line[length..];
    let is_banner = matches!(rest.trim_ascii_end(), [.., b'<' | b'>', b'<' | b'>']);
    length >= MARKER_LENGTH && rest.first().is_none_or(u8::is_ascii_whitespace) && !is_banner
}

fn duplicates(file: &ParsedFile, parsed: &ParsedText) -> Vec<RatedFinding> {
    let mut findings = Vec::new();
    let mut add = |offset, rule, message, severity| {
        let (line, column) = (parsed.line_of(offset), parsed.column_of(offset));
        let finding = Finding { file: file.path.to_string(), line, column, rule, message, hint: None };
        findings.push(RatedFinding { finding, severity });
    };
    let is_repeated = |name: &ResourceRef| name.name.is_some() && name.ordinal > 0;
    let repeated_resources = file.resources.iter().filter(|resource| is_repeated(&resource.resource_ref)).collect_vec();
    if parsed.duplicates.is_empty() && repeated_resources.is_empty() {
        return Vec::new();
    }

    let severity = if unreadable::may_repeat_on_purpose(parsed) { Severity::Warning } else { Severity::Error };
    for duplicate in parsed.duplicates.iter().filter(|duplicate| !is_comment_key(&duplicate.key)) {
        add(duplicate.offset, "duplicate-key", format!("duplicate key `{}`", duplicate.key), severity);
    }
    for resource in repeated_resources {
        if let Some(first_entry) = file.node(resource).and_then(|node| node.entries().first()) {
            let message = format!("duplicate resource {}", resource.resource_ref);
            add(first_entry.head.start(), "duplicate-resource", message, severity);
        }
    }
    findings
}

/// JSON has no comments, so people write them as the values of keys such as these, as often as they like.
fn is_comment_key(key: &str) -> bool {
    key.starts_with("//") || matches!(key, "#" | "_comment" | "__comment" | "__comment__" | "$comment")
}
