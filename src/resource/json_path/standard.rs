//! JSONPath as in RFC 9535. It may also have hyphens in dotted names, and `[(@.length-1)]`.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value as Json;
use serde_json_path::{JsonPath, ParseError, PathElement};

use super::evaluate::JsonMatch;
use crate::tree::Step;

/// Matches a name after a dot that has a hyphen or a slash in it. It matches quoted text too, so as to pass over it.
static HYPHENATED_NAME: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(\.?)\.(\w+(?:[-/]\w+)+)"#).ok());

/// Matches an index from the end of a list, such as `[(@.length-1)]`.
static INDEX_FROM_END: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\[\(\s*@\.length\s*-\s*(\d+)\s*\)\]").ok());

/// Rewrites a JSONPath to the letter of the RFC, such as `$.a-b[(@.length-1)]` to `$['a-b'][-1]`.
fn standard_json_path(text: &str) -> String {
    let mut path = text.to_owned();
    if path.contains("@.length")
        && let Some(pattern) = &*INDEX_FROM_END
    {
        path = pattern.replace_all(&path, "[-$1]").into_owned();
    }
    if let Some(pattern) = &*HYPHENATED_NAME {
        let in_brackets = |found: &Captures| match found.get(2) {
            // The two dots of a descendant segment stay before the brackets, and a single dot goes.
            Some(name) => format!("{}['{}']", found[1].repeat(2), name.as_str()),
            None => found[0].to_owned(),
        };
        path = pattern.replace_all(&path, in_brackets).into_owned();
    }
    path
}

pub fn parse_path(text: &str) -> Result<JsonPath, ParseError> {
    JsonPath::parse(&standard_json_path(text))
}

/// All that a path matches in a document.
pub fn matches<'a>(path: &JsonPath, document: &'a Json) -> Vec<JsonMatch<'a>> {
    let step = |element: &PathElement| match element {
        PathElement::Name(name) => Step::Key((*name).into()),
        PathElement::Index(index) => Step::Index(*index),
    };
    let mut matches = Vec::new();
    for node in path.query_located(document) {
        let steps = Some(node.location().iter().map(step).collect());
        matches.push(JsonMatch { steps, value: Cow::Borrowed(node.node()) });
    }
    matches
}
