//! Finds the values that stand in for one that is still to be filled.

use regex::Regex;

use crate::base::{Finding, join};
use crate::resource::{FieldPath, MUTATION, Masking, Snapshot, fields};
use crate::tree::Value;

/// Whether a text is one of ConfigHub's placeholders, or nothing but `${name}`.
pub fn is_placeholder(text: &str) -> bool {
    text.contains("confighubplaceholder")
        || text == "999999999"
        || text.strip_prefix("${").is_some_and(|rest| rest.find('}') == Some(rest.len() - 1))
}

/// The fields that still hold one of the links' `tokens`, or a placeholder. `pattern` says what a placeholder is, in
/// place of the usual ones. `dir` is the directory that `content` is in.
pub fn placeholders(content: &Snapshot, dir: &str, tokens: &[&str], pattern: Option<&Regex>) -> Vec<Finding> {
    let is_unfilled = |text: &str| {
        tokens.iter().any(|token| text.contains(token))
            || pattern.map_or_else(|| is_placeholder(text), |pattern| pattern.is_match(text))
    };
    let mut findings = Vec::new();
    for (file, resource) in content.resources() {
        // The tokens that this annotation names are filled when the object is applied to a cluster.
        let apply_time_mutation = resource.value.text_at(&["metadata", "annotations", MUTATION]).unwrap_or("");
        for field in fields(Some((&resource.value, file.node(resource))), None, FieldPath::root(Default::default())) {
            let Some(text) = field.value.as_ref().and_then(Value::text) else { continue };
            if apply_time_mutation.contains(text) || !is_unfilled(text) {
                continue;
            }
            let (line, column) = match (file.parsed(), field.offset) {
                (Some(parsed), Some(offset)) => (parsed.line_of(offset), parsed.column_of(offset)),
                _ => (1, 1),
            };
            let address = Masking::Full.address(&resource.resource_ref, &field.field_path);
            findings.push(Finding {
                file: join(dir, &file.path),
                line,
                column,
                rule: "placeholder",
                message: format!("{address} holds a placeholder that nothing has filled"),
                hint: Some("fill it by hand, or with `git unit link` and `git unit resolve`".into()),
            });
        }
    }
    findings
}
