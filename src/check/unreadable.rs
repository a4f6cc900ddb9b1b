//! Tells a file that is broken from one that we merely cannot read.
//!
//! No list of dialects and template languages is complete. So a file counts as broken only if its format has a standard,
//! and nothing suggests that it is written for some other reader. Any doubt makes a warning of the error.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::severity::Severity;
use crate::format::{ParsedText, Unreadable, UnreadableKind};
use crate::resource::ParsedFile;

/// The formats that have a standard. Every program reads INI, `.env` and `.properties` files in a way of its own.
const STANDARD_FORMATS: [&str; 4] = ["yaml", "json", "toml", "hcl"];

/// Their programs take nothing but standard JSON.
const STRICT_JSON_FILES: [&str; 2] = ["package.json", "composer.json"];

/// The shapes that placeholders have, whichever tool fills them.
const PLACEHOLDERS: &[&str] = &[
    // A sign and brackets: `${a}`, `#{a}`, `$(a)`, `@[a]`.
    r"[$#%@~!]+(?:\{.*?\}+|\(.*?\)+|\[.*?\]+)",
    // A name between signs: `@a@`, `%a%`, `__A__`.
    r"@+[\w.:-]+@+|%+[\w.:()-]+%+|__\w+__|~+[\w.-]+~+",
    // A name after a sign: `$a`.
    r"\$+[A-Za-z_][\w.]*",
    // Doubled or angled brackets: `{{a}}`, `((a))`, `<%= a %>`, `<a>`.
    r"\{\{.*?\}\}|\(\(.*?\)\)|\[\[ .*? \]\]\S*|\[%.*?%\]|<[^<>]+>+",
];

/// How the statements of template languages start: `<% if`, `% for`, `#if`, `@each`. The last is the armour of a cipher.
const STATEMENT: &str =
    r"^\s*(?:<[%?#@]|</#|[{\[]%|[%@]\s*\{?\s*[A-Za-z]|\$[{(A-Za-z]|#(?:if|else|end|foreach|set|include)\b|-----BEGIN )";

/// Comments that a preprocessor obeys: ytt's `#@ if`, `# {% if %}`, `#if`.
const STATEMENT_IN_COMMENT: &str = r"(?m)^\s*(?:#|//)(?:@|\s*(?:\{\{|\{%|<%)|(?:if|ifdef|ifndef|else)\b)";

/// What JSON5, Python and their like add to JSON: bare keys, single quotes, more numbers, and `#` comments.
const JSON_EXTENSIONS: &str = r"[A-Za-z_$][\w$]*\s*:|'[^']*'|[-+]?(?:NaN|Infinity|0[xX]\w+|\.\d+)|\+\d+|#\s.*";

type Pattern = LazyLock<Option<Regex>>;
static PLACEHOLDER_PATTERN: Pattern = LazyLock::new(|| Regex::new(&PLACEHOLDERS.join("|")).ok());
static STATEMENT_PATTERN: Pattern = LazyLock::new(|| Regex::new(STATEMENT).ok());
static STATEMENT_IN_COMMENT_PATTERN: Pattern = LazyLock::new(|| Regex::new(STATEMENT_IN_COMMENT).ok());
static JSON_EXTENSION_PATTERN: Pattern = LazyLock::new(|| Regex::new(JSON_EXTENSIONS).ok());

/// How sure we are that a file which does not parse is broken.
pub fn severity(file: &ParsedFile, why: &Unreadable) -> Severity {
    if why.kind == UnreadableKind::Template {
        Severity::Harmless
    } else if why.is_fault() && is_surely_broken(file, why) {
        Severity::Error
    } else {
        Severity::Warning
    }
}

/// Whether a key may repeat in the file by design. Many readers of INI collect the values, and a preprocessor may keep
/// only one of the lines.
pub fn may_repeat_on_purpose(parsed: &ParsedText) -> bool {
    parsed.format.name() == "ini" || is_match(&STATEMENT_IN_COMMENT_PATTERN, &parsed.text)
}

fn is_surely_broken(file: &ParsedFile, why: &Unreadable) -> bool {
    let format = file.format.map_or("", |format| format.name());
    // What is not UTF-8 text is in another encoding, or is encrypted or compressed.
    let Ok(text) = str::from_utf8(&file.blob.bytes) else { return false };
    if !STANDARD_FORMATS.contains(&format) || !file.blob.is_text() || is_past_our_limits(why) {
        return false;
    }
    let text = text.trim_start_matches('\u{feff}');
    if stops_at(&PLACEHOLDER_PATTERN, text, why) || stops_near_statement(text, why) {
        return false;
    }
    match format {
        // Programs such as Unity announce a YAML of their own with a directive.
        "yaml" => !text.starts_with('%') && !libyaml_accepts(text),
        // A site generator renders a file that has front matter.
        _ if text.starts_with("---") => false,
        // Vault, Consul and older Nomad read `.hcl` files by the looser rules of HCL 1.
        "hcl" => !file.path.to_ascii_lowercase().ends_with(".hcl") || file.path.ends_with("terragrunt.hcl"),
        "json" if STRICT_JSON_FILES.contains(&file.path.rsplit('/').next().unwrap_or("")) => true,
        "json" => !stops_at(&JSON_EXTENSION_PATTERN, text, why) && !is_lenient_json(text),
        _ => true,
    }
}

/// Whether we stopped because the file is too large or too deep for us.
fn is_past_our_limits(why: &Unreadable) -> bool {
    why.message.contains("than the limit of")
}

fn is_match(pattern: &Pattern, text: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

/// Whether the parser stopped in text that matches the pattern. A match elsewhere on the line does not explain the error.
fn stops_at(pattern: &Pattern, text: &str, why: &Unreadable) -> bool {
    let line = text.lines().nth(why.line.saturating_sub(1)).unwrap_or("");
    let stop = line.char_indices().nth(why.column.saturating_sub(1)).map_or(line.len(), |(offset, _)| offset);
    pattern.iter().flat_map(|pattern| pattern.find_iter(line)).any(|found| found.range().contains(&stop))
}

/// Whether the line of the error, or the last one with text before it, is a template's statement. A parser often takes
/// the statement for a value, and stops at what follows it.
fn stops_near_statement(text: &str, why: &Unreadable) -> bool {
    let lines: Vec<&str> = text.lines().take(why.line).filter(|line| !line.trim().is_empty()).collect();
    lines.iter().rev().take(2).any(|line| is_match(&STATEMENT_PATTERN, line))
}

/// Most programs read YAML with libyaml or a port of it, which takes some text that the standard forbids.
fn libyaml_accepts(text: &str) -> bool {
    serde_yaml_ng::Deserializer::from_str(text).all(|document| IgnoredAny::deserialize(document).is_ok())
}

/// Whether the text is JSON, if one value may follow another, as in JSON Lines, and a string may have several lines, as
/// in Azure's templates.
fn is_lenient_json(text: &str) -> bool {
    let on_one_line = text.replace(['\n', '\r', '\t'], " ");
    serde_json::Deserializer::from_str(&on_one_line).into_iter::<IgnoredAny>().all(|value| value.is_ok())
}
