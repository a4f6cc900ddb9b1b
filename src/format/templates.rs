//! Recognizes templates: files that become valid only once some tool has filled in their placeholders.

use std::sync::LazyLock;

use regex::Regex;

/// The syntax of each kind of placeholder. None holds its own opening sign, so that a search takes linear time.
const PLACEHOLDERS: &[&str] = &[
    // Go, Jinja and Mustache. With a `$` before it, this is an expression of GitHub's, which stands in valid YAML.
    r"\$?\{\{[^{}]*\}\}",
    r"\{%[^{}]*%\}",
    r"\{#[^{}]*#\}",
    // Maven and CMake.
    r"@[\w.-]+@",
    // envsubst, Terraform, Gradle and make.
    r"\$\{[^{}\n]*\}",
    r"%\{[^{}\n]*\}",
    r"\$\([\w.-]+\)",
    r"\$[A-Za-z_]\w*",
    // ERB and EJS.
    r"<%[^<]*?%>",
];

static PLACEHOLDER: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(&PLACEHOLDERS.join("|")).ok());

/// The text with a number for each placeholder, and nothing for one that fills its line. It is `None` if there are no
/// placeholders. If this text parses and the original does not, then the original is a template.
pub fn with_placeholders_filled(text: &str) -> Option<String> {
    let (mut filled, mut done) = (String::new(), 0);
    for found in PLACEHOLDER.as_ref()?.find_iter(text).filter(|found| !found.as_str().starts_with("${{")) {
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        let starts_line = matches!(before.trim_end_matches([' ', '\t']).chars().next_back(), None | Some('\n'));
        let ends_line = after.trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
        filled.extend([&text[done..found.start()], if starts_line && ends_line { "" } else { "1" }]);
        done = found.end();
    }
    (done > 0).then(|| filled + &text[done..])
}

/// Whether a line opens a Go or Jinja placeholder outside quotes and comments, or nests quotes within one.
///
/// Such templates have branches and loops, so they need not parse even once their placeholders are filled.
pub fn has_unquoted_placeholder(line: &str) -> bool {
    let Some(start) = line.find("{{").or(line.find("{%")) else { return false };
    let (before, placeholder) = line.split_at(start);
    if before.trim_start().starts_with('#') {
        return false;
    }
    let inside = placeholder.split("}}").next().unwrap_or("");
    let first_quote = before.chars().find(|c| matches!(c, '"' | '\''));
    first_quote.is_none_or(|quote| inside.contains(quote))
}

/// Whether the file is one of a Helm chart's templates.
pub fn is_in_chart(path: &str, text: &str) -> bool {
    path.split('/').any(|part| part == "templates") && text.contains("{{")
}
