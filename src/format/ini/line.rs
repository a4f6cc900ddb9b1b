//! Reads one header, or one key with all the lines of its value. Offsets count from the start of its first line.

use super::rules::{Continuation, Ini, InlineComments, Quotes, Separator};
use super::value;
use crate::format::cursor::to_line_end;
use crate::format::lines::{KeyValue, LineError, SPACES, first_line};
use crate::format::span::Span;
use crate::tree::Value;

/// The length of the comment that starts the text, if one does.
pub fn comment_length(text: &str) -> Option<usize> {
    text.starts_with([';', '#']).then(|| to_line_end(text))
}

/// Reads `[name]`, as a key without a value.
pub fn read_header(text: &str, indent: usize) -> Result<KeyValue, LineError> {
    let line = first_line(text);
    // A name may have brackets of its own, as in `[*.[ch]]`, and so may a comment after it.
    let ends_header = |&bracket: &usize| comment_length(line[bracket + 1..].trim_start()).is_some();
    let before_comment = line.match_indices(']').map(|(bracket, _)| bracket).find(ends_header);
    let bracket = before_comment.or(line.rfind(']')).ok_or(LineError::Fault("a section's header lacks its `]`"))?;
    Ok(KeyValue::without_value(line[indent + 1..bracket].trim(), bracket + 1))
}

/// Reads a key and its value.
pub fn read_key_value(rules: &Ini, text: &str, indent: usize) -> Result<KeyValue, LineError> {
    let line = without_comment(rules, first_line(text));
    let separator = find_separator(rules.separator, line);
    let key_end = line[..separator.unwrap_or(line.len())].trim_end_matches(SPACES).len();
    let key = line.get(indent..key_end).unwrap_or("");
    if key.is_empty() || ["{{", "{%", "<%"].iter().any(|placeholder| key.contains(placeholder)) {
        return Err(LineError::OtherDialect("expected a key"));
    }
    let Some(separator) = separator else {
        // `!include FILE` is a line of MySQL's. Other words without a separator are another syntax, such as HAProxy's.
        if key.contains(SPACES) && !key.starts_with('!') {
            return Err(LineError::OtherDialect("expected `=` after a key"));
        }
        return Ok(KeyValue::without_value(key, key_end));
    };
    let start = line.len() - line[separator + 1..].trim_start_matches(SPACES).len();
    let end = match end_of_quoted_lines(rules, text, start) {
        Some(end) => end,
        None => end_of_value(rules, text, indent, Span::new(start, line.len())),
    };
    let value = Value::string(value::read(rules, &text[start..end]));
    Ok(KeyValue { key: key.into(), key_end, value, value_span: Span::new(start, end) })
}

fn find_separator(separator: Separator, line: &str) -> Option<usize> {
    let equals = line.find('=');
    if separator == Separator::Equals {
        return equals;
    }
    let first = line.find(['=', ':'])?;
    if separator == Separator::EqualsOrColonOutsideKey
        && let Some(equals) = equals
        && is_word(line[first..equals].trim_end_matches(SPACES))
    {
        return Some(equals);
    }
    Some(first)
}

/// Whether the text has only the characters of which keys usually consist.
fn is_word(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || "_-.:[]".contains(c))
}

/// The line without the comment beside its value, and without the spaces before that comment.
fn without_comment<'a>(rules: &Ini, line: &'a str) -> &'a str {
    let mut open_quote = None;
    let mut chars = line.char_indices();
    while let Some((offset, c)) = chars.next() {
        let (before, rest) = line.split_at(offset);
        let starts_comment = match rules.inline_comments {
            InlineComments::Nowhere => return line,
            InlineComments::AfterSpace => before.ends_with(SPACES) && (c == ';' || rest.starts_with("# ")),
            InlineComments::At(signs) => signs.contains(c),
        };
        match open_quote {
            _ if value::escape_at(rules, rest).is_some() => _ = chars.next(),
            Some(quote) if c == quote => open_quote = None,
            None if rules.quotes.has(c) => open_quote = Some(c),
            None if starts_comment => return before.trim_end_matches(SPACES),
            _ => {}
        }
    }
    line
}

/// The end of a value at `start` that is in quotes which close on a later line.
fn end_of_quoted_lines(rules: &Ini, text: &str, start: usize) -> Option<usize> {
    if !matches!(rules.quotes, Quotes::AroundLines(_)) {
        return None;
    }
    let length = value::quoted_length(rules, &text[start..])?;
    text[start..start + length].contains('\n').then_some(start + length)
}

/// The end of a value whose first line is `first`, after any lines that continue it.
fn end_of_value(rules: &Ini, text: &str, key_indent: usize, first: Span) -> usize {
    let mut end = first.end();
    let mut line_start = first.end();
    // Whether the last line that was not a comment is a part of the value.
    let mut is_adjacent = true;
    while let Some(line_feed) = text[line_start..].find('\n') {
        line_start += line_feed + 1;
        let line = first_line(&text[line_start..]);
        let content = line.trim_start_matches(SPACES);
        if content.is_empty() || comment_length(content).is_some() {
            is_adjacent &= !content.is_empty();
            continue;
        }
        let follows_backslash = is_adjacent && ends_in_backslash(&text[first.start()..end]);
        let is_indented = line.len() - content.len() > key_indent;
        let continues = follows_backslash && continues_after_backslash(rules, content)
            || is_indented && continues_when_indented(rules, content, first);
        if !continues {
            break;
        }
        end = line_start + continuation_length(rules, line);
        is_adjacent = true;
    }
    end
}

/// Whether the text ends in a backslash that no other backslash escapes.
fn ends_in_backslash(text: &str) -> bool {
    (text.len() - text.trim_end_matches('\\').len()) % 2 == 1
}

fn continues_after_backslash(rules: &Ini, content: &str) -> bool {
    match rules.after_backslash {
        Continuation::Never => false,
        Continuation::Always => true,
        // The backslash may as well end the name of a directory on Windows. An option such as `--level=2` is no key.
        Continuation::UnlessEntry => {
            let has_key = content.contains(['=', ':']) && !content.starts_with('-');
            !has_key && !content.starts_with('[') && !is_word(content)
        }
    }
}

fn continues_when_indented(rules: &Ini, content: &str, first: Span) -> bool {
    match rules.indented_lines {
        Continuation::Never => false,
        Continuation::Always => true,
        // `key = value` below a key that has a value is more likely out of line than a part of that value.
        Continuation::UnlessEntry => !content.starts_with('[') && (first.is_empty() || !content.contains(" = ")),
    }
}

/// How much of a continuing line belongs to the value.
fn continuation_length(rules: &Ini, line: &str) -> usize {
    // The line may be inside quotes that an earlier line opened. It is kept whole, and `value::read` finds its comment.
    if rules.quotes == Quotes::Anywhere {
        return line.len();
    }
    // In a list of Python's requirements, a `;` starts a condition.
    let bare = without_comment(rules, line);
    if line[bare.len()..].trim_start().starts_with('#') { bare.len() } else { line.len() }
}
