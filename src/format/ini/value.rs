//! Turns the spelling of an INI value into its text, and a text into a spelling.

use itertools::Itertools;

use super::rules::{Continuation, Ini, InlineComments, Quotes};

/// The character for which the escape at the start of the text stands, if an escape is there.
pub fn escape_at(rules: &Ini, text: &str) -> Option<char> {
    let letter = text.strip_prefix('\\')?.chars().next()?;
    rules.escapes.iter().find(|(name, _)| *name == letter).map(|(_, meaning)| *meaning)
}

/// The length of the quoted string at the start of the text, with its quotes.
pub fn quoted_length(rules: &Ini, text: &str) -> Option<usize> {
    let mut chars = text.char_indices();
    let (_, quote) = chars.next().filter(|(_, c)| rules.quotes.has(*c))?;
    while let Some((offset, c)) = chars.next() {
        if c == quote {
            return Some(offset + 1);
        }
        // In `"C:\temp\"`, the quote at the end of the line closes the string.
        let rest = &text[offset..];
        let closes_line = rest.starts_with("\\\"\n") || rest.starts_with("\\\"\r") || rest == "\\\"";
        if escape_at(rules, rest).is_some() && !closes_line {
            chars.next();
        }
    }
    None
}

/// The quote character, if the whole spelling is one quoted string.
pub fn enclosing_quote(rules: &Ini, spelling: &str) -> Option<char> {
    if quoted_length(rules, spelling)? == spelling.len() { spelling.chars().next() } else { None }
}

/// The text of a value. Comments between its lines stay a part of it, so that a merge cannot lose them unnoticed.
pub fn read(rules: &Ini, spelling: &str) -> String {
    let spelling = spelling.replace("\r\n", "\n");
    if rules.quotes == Quotes::Anywhere {
        return read_with_quotes_anywhere(rules, &spelling);
    }
    let quote = enclosing_quote(rules, &spelling);
    let has_quoted_lines = matches!(rules.quotes, Quotes::AroundLines(_));
    let joined = if has_quoted_lines { spelling } else { spelling.split('\n').map(str::trim).join("\n") };
    let content = if quote.is_some() { &joined[1..joined.len() - 1] } else { &joined };
    if has_escapes(rules, quote) { unescape(rules, content) } else { content.to_owned() }
}

/// Whether escapes count in a value that has these quotes.
fn has_escapes(rules: &Ini, quote: Option<char>) -> bool {
    !matches!(rules.quotes, Quotes::AroundLines(_)) || quote == Some('"')
}

fn unescape(rules: &Ini, spelling: &str) -> String {
    let mut text = String::with_capacity(spelling.len());
    let mut chars = spelling.char_indices();
    while let Some((offset, c)) = chars.next() {
        let meaning = escape_at(rules, &spelling[offset..]);
        if meaning.is_some() {
            chars.next();
        }
        text.push(meaning.unwrap_or(c));
    }
    text
}

fn read_with_quotes_anywhere(rules: &Ini, spelling: &str) -> String {
    let (mut text, mut pending_spaces, mut is_quoted) = (String::new(), 0, false);
    let mut chars = spelling.char_indices();
    while let Some((offset, c)) = chars.next() {
        let rest = &spelling[offset..];
        if !is_quoted && matches!(rules.inline_comments, InlineComments::At(signs) if signs.contains(c)) {
            break;
        }
        if !is_quoted && matches!(c, ' ' | '\t') {
            pending_spaces += usize::from(!text.is_empty());
            continue;
        }
        text.extend(std::iter::repeat_n(' ', std::mem::take(&mut pending_spaces)));
        let meaning = escape_at(rules, rest);
        if meaning.is_some() || rest.starts_with("\\\n") {
            chars.next();
            text.extend(meaning);
        } else if c == '"' {
            is_quoted = !is_quoted;
        } else {
            text.push(c);
        }
    }
    text
}

/// Spells a text in the manner of `old_spelling`, which may be empty.
///
/// Where the dialect cannot hold the text, the result reads back as another one. Whoever writes a file checks that.
pub fn spell(rules: &Ini, old_spelling: &str, text: &str) -> String {
    let quote = match enclosing_quote(rules, old_spelling) {
        Some('\'') if !text.contains(['\'', '\\']) => Some('\''),
        Some(_) => Some('"'),
        None if needs_quotes(rules, text) => Some('"'),
        None => None,
    };
    let mut spelling = String::from_iter(quote);
    for c in text.chars() {
        // Spaces and single quotes are safe between double quotes, so their escapes are never needed.
        let escape = rules.escapes.iter().find(|(_, meaning)| *meaning == c && !matches!(c, ' ' | '\''));
        match escape {
            Some((letter, _)) if has_escapes(rules, quote) => spelling.extend(['\\', *letter]),
            _ if c == '\n' && rules.indented_lines != Continuation::Never => spelling.push_str("\n    "),
            _ => spelling.push(c),
        }
    }
    spelling.extend(quote);
    spelling
}

fn needs_quotes(rules: &Ini, text: &str) -> bool {
    if rules.quoted_characters.is_empty() || is_expression_of_constants(text) {
        return false;
    }
    text.trim() != text || text.contains(|c| rules.quoted_characters.contains(c))
}

/// Whether the text is like `E_ALL & ~E_NOTICE`, which a reader computes only if it has no quotes.
fn is_expression_of_constants(text: &str) -> bool {
    let mut operands = text.split(|c| " &|^~!()".contains(c)).filter(|operand| !operand.is_empty()).peekable();
    let is_constant =
        |operand: &str| operand.contains('_') && operand.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    text.trim() == text && operands.peek().is_some() && operands.all(is_constant)
}
