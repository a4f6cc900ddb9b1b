//! Finds the secrets in text that is not read as data: a script, a template, a comment or a word of a command line.
//!
//! The text may be in any syntax, so this goes by the shapes that most of them share, such as `name = value`.

use std::borrow::Cow;
use std::ops::Range;

use super::level::{MASK, Masking, Secrecy};
use super::names::{is_harmless, may_name_a_secret, secrecy_of_name};
use super::urls::masked_urls;

const QUOTES: [char; 2] = ['"', '\''];

/// What may stand between a name and the `:` or `=` after it.
const BEFORE_SEPARATOR: [char; 5] = ['"', '\'', '\\', ' ', '\t'];

/// What may stand after a key whose value is on the lines below it.
const VALUE_OPENERS: &[&str] = &["", "|", "|-", "|+", ">", ">-", ">+", "[", "\"\"\"", "'''"];

/// Whether a text spells out a Kubernetes Secret with its data, or a generator of one.
pub fn has_secret_object(text: &str) -> bool {
    let is_kind_secret = |after_kind: &str| {
        let value = after_kind.trim_start_matches(['"', '\'', '\\', ':', '=', ' ', '\t']);
        value.strip_prefix("Secret").is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    let has_data = || text.replace("metadata", "").contains("data") || text.contains("stringData");
    text.contains("Secret") && text.split("kind").skip(1).any(is_kind_secret) && has_data()
        || text.contains("secretGenerator") && text.contains("literals")
}

/// For each line, whether an earlier line makes all of it secret. That is so in a PEM block with a private key, in a
/// block below `password: |`, and for the `value:` after `name: DB_PASSWORD`.
pub fn secret_value_lines<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<Secrecy> {
    let mut secrecies = Vec::new();
    let mut open = OpenValue::None;
    for line in lines {
        let secrecy = open.secrecy_of(line);
        let is_pem_over = matches!(open, OpenValue::Pem) && line.contains("-----END");
        let is_quote_over = matches!(open, OpenValue::Quoted { quote, .. } if line.contains(quote));
        if secrecy == Secrecy::None || is_pem_over || is_quote_over {
            open = OpenValue::started_by(line);
        } else if let OpenValue::Named(secrecy) = open {
            open = OpenValue::Block { indent: indent_of(line), secrecy };
        }
        secrecies.push(secrecy);
    }
    secrecies
}

/// A secret value that a line has announced, and that the next lines may hold.
#[derive(Clone, Copy)]
enum OpenValue {
    None,
    Pem,
    /// It is in the lines that are indented more than its key, or in the items of a list.
    Block {
        indent: usize,
        secrecy: Secrecy,
    },
    /// It ends with this quote.
    Quoted {
        quote: char,
        secrecy: Secrecy,
    },
    /// It is in the next line, if that starts with `value`.
    Named(Secrecy),
}

impl OpenValue {
    fn started_by(line: &str) -> OpenValue {
        if line.contains("-----BEGIN") && line.contains("PRIVATE KEY") && !line.contains("-----END") {
            return OpenValue::Pem;
        }
        let Some((key, value)) = line.split_once([':', '=']) else { return OpenValue::None };
        let key = key.trim_start_matches([' ', '\t', '-', '#']);
        let indent = line.len() - value.len() - 1 - key.len();
        let (key, value) = (key.trim().trim_matches(QUOTES), value.trim());
        if key == "name" {
            return OpenValue::Named(secrecy_of_name(value));
        }
        let secrecy = secrecy_of_name(key);
        match value.chars().next() {
            _ if secrecy == Secrecy::None => OpenValue::None,
            Some(quote @ ('"' | '\'')) if value.matches(quote).count() % 2 == 1 => OpenValue::Quoted { quote, secrecy },
            _ if VALUE_OPENERS.contains(&value) => OpenValue::Block { indent, secrecy },
            _ => OpenValue::None,
        }
    }

    fn secrecy_of(self, line: &str) -> Secrecy {
        let content = line.trim_start_matches([' ', '\t', '#']);
        match self {
            OpenValue::Pem => Secrecy::ByName,
            OpenValue::Quoted { secrecy, .. } => secrecy,
            OpenValue::Named(secrecy) if content.trim_start_matches(QUOTES).starts_with("value") => {
                if content.contains("valueFrom") { Secrecy::None } else { secrecy }
            }
            OpenValue::Block { indent, secrecy } => {
                let is_item = indent_of(line) == indent && content.starts_with("- ");
                if indent_of(line) > indent || is_item || content.trim().is_empty() { secrecy } else { Secrecy::None }
            }
            _ => Secrecy::None,
        }
    }
}

/// The column at which a line's content starts. A comment's sign counts as indentation, since old values are often kept so.
fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t', '#']).len()
}

impl Masking {
    /// The text with the secrets in it masked. Each line stays a line.
    pub fn text(self, text: &str) -> Cow<'_, str> {
        if self == Masking::Off || !may_hold_a_secret(text) {
            return text.into();
        }
        let mut masked = String::with_capacity(text.len());
        let lines: Vec<&str> = text.split('\n').collect();
        for (line, secrecy) in lines.iter().zip(secret_value_lines(lines.iter().copied())) {
            if self.hides(secrecy) && !line.trim().is_empty() {
                masked.extend([&line[..indent_of(line)], MASK]);
            } else if may_hold_a_secret(line) {
                masked.push_str(&self.masked_assignments(&masked_urls(line)));
            } else {
                masked.push_str(line);
            }
            masked.push('\n');
        }
        masked.pop();
        masked.into()
    }

    /// Masks each value in a line that follows a secret's name, and a private key that is written on one line.
    fn masked_assignments<'a>(self, line: &'a str) -> Cow<'a, str> {
        if self.hides(Secrecy::ByName)
            && line.contains("-----BEGIN")
            && let Some((before, key)) = line.split_once("PRIVATE KEY-----")
            && before.contains("-----BEGIN")
            && !key.trim().is_empty()
        {
            return format!("{}PRIVATE KEY-----{MASK}", self.masked_assignments(before)).into();
        }
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
        let mut masked = String::new();
        let (mut copied, mut position) = (0, 0);
        while let Some(skipped) = line[position..].find(is_in_name) {
            let start = position + skipped;
            position = line[start..].find(|c| !is_in_name(c)).map_or(line.len(), |length| start + length);
            let name = &line[start..position];
            if may_have_value(name, &line[position..])
                && self.hides(secrecy_of_name(name))
                && let Some(value) = value_after(line, start..position)
            {
                if !is_harmless(name, &line[value.clone()]) {
                    masked.push_str(&line[copied..value.start]);
                    masked.push_str(MASK);
                    copied = value.end;
                }
                position = value.end;
            }
        }
        if copied == 0 { line.into() } else { (masked + &line[copied..]).into() }
    }
}

/// Whether a text has a URL, or else a secret's name and a sign that may set a value apart from it. The first line of a
/// PEM block has both of the latter. Most texts have neither, and need no closer look.
fn may_hold_a_secret(text: &str) -> bool {
    let has_separator = memchr::memchr3(b':', b'=', b'>', text.as_bytes()).is_some() || text.contains("--");
    has_separator && (text.contains("://") || may_name_a_secret(text))
}

/// Whether [`value_after`] is worth asking about a name. For the words of a sentence it is not.
fn may_have_value(name: &str, after: &str) -> bool {
    name.starts_with("--") || after.trim_start_matches(BEFORE_SEPARATOR).starts_with([':', '=', '>'])
}

/// Where the value of the name at `name` is, in `name=value`, `name: value`, `--name value` or `<name>value</name>`.
fn value_after(line: &str, name: Range<usize>) -> Option<Range<usize>> {
    let (before, after) = (&line[..name.start], &line[name.end..]);
    let is_flag = line[name].starts_with("--");
    let span = |rest: &str, length: usize| line.len() - rest.len()..line.len() - rest.len() + length;
    if let Some(content) = after.strip_prefix('>').filter(|_| before.ends_with('<')) {
        return Some(span(content, content.find("</")?));
    }
    let separator = after.trim_start_matches(BEFORE_SEPARATOR);
    let rest = match separator.chars().next()? {
        '=' => &separator[1..],
        // Without a space or a quote, the colon is part of a word, as in the image `vault/token:1.2`.
        ':' if separator[1..].starts_with([' ', '\t']) || separator.len() < after.len() => &separator[1..],
        first if is_flag && after.starts_with(' ') && first != '-' => after,
        _ => return None,
    };
    let rest = rest.trim_start();
    if VALUE_OPENERS.contains(&rest.trim_end()) || ["{", "{}", "[]"].contains(&rest.trim_end().trim_end_matches(',')) {
        return None;
    }
    if let Some(quote) = rest.chars().next().filter(|c| QUOTES.contains(c)) {
        return Some(span(&rest[1..], quoted_length(&rest[1..], quote)));
    }
    let starts_line = matches!(before.trim_matches([' ', '\t', '-', '#', ';', '"', '\'']), "" | "export");
    let length = match (starts_line, is_flag) {
        (true, false) => None,
        (true, true) => rest.find(" -"),
        _ if rest.starts_with("{{") || rest.starts_with("${{") => rest.find("}}").map(|end| end + 2),
        _ if rest.starts_with('[') => rest.find(']').map(|end| end + 1),
        _ => rest.find(char::is_whitespace),
    };
    Some(span(rest, length.unwrap_or(rest.trim_end().len())))
}

/// The length of a string up to its closing quote. An escaped or doubled quote does not close it.
fn quoted_length(text: &str, quote: char) -> usize {
    let mut characters = text.char_indices().peekable();
    while let Some((position, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == quote && characters.next_if(|(_, next)| *next == quote).is_none() {
            return position;
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_value_after_a_secrets_name_is_masked() {
        for (given, shown) in [
            ("export DB_PASSWORD=a b\r\nHOST=h", "export DB_PASSWORD=(hidden)\r\nHOST=h"),
            ("run --token abc --password=d --port 1", "run --token (hidden) --password=(hidden) --port 1"),
            (r#"{"password":"a\"b","user":"c"}"#, r#"{"password":"(hidden)","user":"c"}"#),
            ("<password>a</password>", "<password>(hidden)</password>"),
            ("# token: old", "# token: (hidden)"),
            (
                "a:\n  privateKey: |\n    b\n\n    c\n  d: e",
                "a:\n  privateKey: |\n    (hidden)\n\n    (hidden)\n  d: e",
            ),
            ("tokens:\n- a\nb: c", "tokens:\n(hidden)\nb: c"),
            ("- name: API_TOKEN\n  value: a\n- name: B", "- name: API_TOKEN\n  (hidden)\n- name: B"),
            (
                "-----BEGIN PRIVATE KEY-----\na\n-----END PRIVATE KEY-----\nb",
                "-----BEGIN PRIVATE KEY-----\n(hidden)\n(hidden)\nb",
            ),
        ] {
            assert_eq!(Masking::Full.text(given), shown);
            assert_eq!(Masking::Certain.text(given), given);
        }
    }

    #[test]
    fn other_text_stays() {
        for text in ["vault/token:1.2", "password: {{ .Values.pw }}", "secretName: db", "--token --port=1", "token: ''"]
        {
            assert_eq!(Masking::Full.text(text), text);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn any_text_keeps_its_lines(text in r#"(token|--token|name|value|é|://|[-@:=<>"'\\ \n#|\[{/]){0,16}"#) {
            prop_assert_eq!(Masking::Full.text(&text).matches('\n').count(), text.matches('\n').count());
        }
    }
}
