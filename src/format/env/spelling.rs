//! Chooses the quotes and escapes for a value in a `.env` file.
//!
//! We seldom know which program reads the file. So a value gets no quotes unless it needs them, and what the file
//! and the old value do is taken as a sign of what their reader understands.

use crate::format::interface::ParsedText;

/// The characters that mean something to a shell, or to some reader of `.env` files, in a value without quotes.
const SPECIAL: &str = "\"'`#\\;&|<>()";

/// What the way in which a file is written tells about its reader.
#[derive(Clone, Copy, PartialEq)]
pub enum FileHabit {
    /// It has `export`, so it is meant for a shell too.
    Exports,
    /// It has quotes, so its reader takes quotes for syntax, and may be a shell.
    Quotes,
    /// It has a value without quotes that a shell would misread, so its reader may take quotes literally.
    Bare,
    Unknown,
}

impl FileHabit {
    /// The habit of a file.
    pub fn of(source: &ParsedText) -> FileHabit {
        let mut habit = FileHabit::Unknown;
        for entry in source.root.entries().iter().flat_map(|document| document.node.entries()) {
            let spelling = source.at(entry.node.span);
            if source.at(entry.head).trim_start().starts_with("export ") {
                return FileHabit::Exports;
            }
            let may_be_shell_code = spelling.contains(['$', '`', '\\', '"', '\'']);
            let needs_quotes_in_shell = spelling.contains([' ', ';', '&', '|', '<', '>']) && !may_be_shell_code;
            if spelling.starts_with(['"', '\'']) {
                habit = FileHabit::Quotes;
            } else if needs_quotes_in_shell && habit == FileHabit::Unknown {
                habit = FileHabit::Bare;
            }
        }
        habit
    }
}

/// The character for which a backslash and `letter` stand in double quotes, where Compose and godotenv agree on it.
/// Any other escape stays in the value as it is written.
pub fn resolve_escape(letter: char) -> Option<char> {
    match letter {
        'n' => Some('\n'),
        'r' => Some('\r'),
        '"' | '\\' | '$' => Some(letter),
        _ => None,
    }
}

/// The spelling that a new value replaces. It is empty for a new variable.
struct OldSpelling<'a> {
    text: &'a str,
    quote: Option<char>,
    /// Each `$name` that the reader expands.
    references: Vec<&'a str>,
    /// Each `$name` that the reader takes literally.
    literal_dollars: Vec<&'a str>,
    /// The letters of the escapes that stay in the value as they are written.
    unresolved_escapes: Vec<char>,
}

/// The `$` at the start of the text, with the name that follows it.
fn dollar_word(text: &str) -> &str {
    let after = text[1..].trim_start_matches(|c: char| c.is_alphanumeric() || "_{(".contains(c));
    &text[..text.len() - after.len()]
}

impl<'a> OldSpelling<'a> {
    fn new(text: &'a str) -> Self {
        let quote = text.chars().next().filter(|c| matches!(c, '"' | '\''));
        let mut old =
            OldSpelling { text, quote, references: vec![], literal_dollars: vec![], unresolved_escapes: vec![] };
        let mut is_escaped = false;
        for (offset, c) in text.char_indices() {
            if c == '$' && (is_escaped || quote == Some('\'')) {
                old.literal_dollars.push(dollar_word(&text[offset..]));
            } else if c == '$' {
                old.references.push(dollar_word(&text[offset..]));
            } else if is_escaped && resolve_escape(c).is_none() {
                old.unresolved_escapes.push(c);
            }
            is_escaped = c == '\\' && !is_escaped && quote == Some('"');
        }
        old
    }

    /// Whether the `$` at the start of the text is meant to be expanded. It is if the old value expanded the same name,
    /// and otherwise only in the form `${NAME}`.
    fn is_reference(&self, text: &str) -> bool {
        let word = dollar_word(text);
        self.references.contains(&word) || word.starts_with("${") && !self.literal_dollars.contains(&word)
    }
}

/// Spells a text in the place of `old_spelling`, in a file with this habit.
pub fn spell(habit: FileHabit, old_spelling: &str, text: &str) -> String {
    let old = OldSpelling::new(old_spelling);
    let dollars: Vec<bool> = text.match_indices('$').map(|(offset, _)| old.is_reference(&text[offset..])).collect();
    let (has_reference, has_literal_dollar) = (dollars.contains(&true), dollars.contains(&false));

    let fits_bare = !has_literal_dollar && reads_the_same_without_quotes(text);
    if fits_bare && old.quote.is_none() && !text.contains(|c| wants_quotes(habit, &old, c)) {
        return text.to_owned();
    }
    let fits_single_quotes = !has_reference
        && !text.contains(['\'', '\n', '\r'])
        && !text.ends_with('\\')
        && old.unresolved_escapes.is_empty();
    let needs_escapes = has_literal_dollar || text.contains(['"', '\\', '`']);
    if fits_single_quotes && (needs_escapes || old.quote == Some('\'')) {
        return format!("'{text}'");
    }
    // godotenv misreads an escape directly before the closing quote, and a shell misreads such a value without quotes.
    if fits_bare && habit != FileHabit::Exports && text.ends_with(['"', '\\']) {
        return text.to_owned();
    }
    in_double_quotes(&old, text)
}

/// Whether Compose and godotenv read the text as it stands after `NAME=`.
fn reads_the_same_without_quotes(text: &str) -> bool {
    let has_comment = text.starts_with('#') || text.contains(" #") || text.contains("\t#");
    text.trim() == text && !has_comment && !text.starts_with(['"', '\'']) && !text.contains(['\n', '\r'])
}

/// Whether a character calls for quotes, although Compose and godotenv do not need them for it.
///
/// A shell stops with an error at a bare space, but it may misread the [`SPECIAL`] characters without one.
fn wants_quotes(habit: FileHabit, old: &OldSpelling, c: char) -> bool {
    let is_special = match habit {
        FileHabit::Exports | FileHabit::Quotes => SPECIAL.contains(c) || c.is_whitespace(),
        FileHabit::Unknown => SPECIAL.contains(c),
        FileHabit::Bare => false,
    };
    is_special && !old.text.contains(c)
}

fn in_double_quotes(old: &OldSpelling, text: &str) -> String {
    let mut spelling = String::from('"');
    for (offset, c) in text.char_indices() {
        let rest = &text[offset..];
        match c {
            '\n' => spelling.push_str("\\n"),
            '\r' => spelling.push_str("\\r"),
            '\\' if rest[1..].starts_with(&old.unresolved_escapes[..]) => spelling.push(c),
            '$' if old.is_reference(rest) => spelling.push(c),
            '"' | '\\' | '$' => spelling.extend(['\\', c]),
            _ => spelling.push(c),
        }
    }
    spelling + "\""
}
