//! Reads one key and its value. Offsets count from the start of the key's line.

use crate::format::cursor::to_line_end;
use crate::format::lines::{KeyValue, LineError, whole_first_line};
use crate::format::span::Span;
use crate::tree::Value;

const FORM_FEED: char = '\u{c}';
/// What Java takes for white space.
const SPACES: [char; 3] = [' ', '\t', FORM_FEED];

/// The length of the comment that starts the text, if one does. A form feed is passed over in the same way.
pub fn comment_length(text: &str) -> Option<usize> {
    match text.chars().next()? {
        '#' | '!' => Some(to_line_end(text)),
        FORM_FEED => Some(1),
        _ => None,
    }
}

/// A line together with the lines that backslashes join to it, without those backslashes and the indentation.
struct JoinedLine {
    text: String,
    /// For each of the lines, where it starts in `text` and where in the file's text.
    starts: Vec<(usize, usize)>,
    /// Where the last of the lines ends in the file's text.
    end: usize,
}

impl JoinedLine {
    fn read(text: &str, indent: usize) -> JoinedLine {
        let mut joined = JoinedLine { text: String::new(), starts: Vec::new(), end: indent };
        let mut start = indent;
        loop {
            let line = whole_first_line(&text[start..]);
            joined.starts.push((joined.text.len(), start));
            joined.text.push_str(line);
            joined.end = start + line.len();
            let backslashes = line.len() - line.trim_end_matches('\\').len();
            if backslashes.is_multiple_of(2) {
                return joined;
            }
            joined.text.pop();
            let below = text[joined.end..].split_once('\n').map_or("", |(_, below)| below);
            if below.is_empty() {
                return joined;
            }
            start = text.len() - below.trim_start_matches(SPACES).len();
        }
    }

    /// The offset in the file's text for one in the joined text. Between two lines, it is the end of the earlier.
    fn offset_in_file(&self, offset: usize) -> usize {
        let line = self.starts.partition_point(|(start, _)| *start < offset).saturating_sub(1);
        let (start_in_joined, start_in_file) = self.starts[line];
        start_in_file + (offset - start_in_joined)
    }
}

/// Reads a key, an optional `=` or `:`, and a value. Spaces at the end of the line are a part of the value.
pub fn read_property(text: &str, indent: usize) -> Result<KeyValue, LineError> {
    let joined = JoinedLine::read(text, indent);
    let line = joined.text.as_str();
    if ["{{", "{%", "{#", "<%"].iter().any(|placeholder| line.starts_with(placeholder)) {
        return Err(LineError::OtherDialect("expected a key"));
    }
    if text[indent..].starts_with("\\\n") || text[indent..].starts_with("\\\r") {
        return Err(LineError::OtherDialect("versions of Java differ on a line that has only a backslash"));
    }
    let (key, after_key) = line.split_at(key_length(line));
    let after_key = after_key.trim_start_matches(SPACES);
    let value = after_key.strip_prefix(['=', ':']).unwrap_or(after_key).trim_start_matches(SPACES);
    Ok(KeyValue {
        key: unescape(key)?.into(),
        key_end: joined.offset_in_file(key.len()),
        value: Value::string(unescape(value)?),
        value_span: Span::new(joined.offset_in_file(line.len() - value.len()), joined.end),
    })
}

/// The length of the text before the first `=`, `:` or space that has no backslash.
fn key_length(line: &str) -> usize {
    let mut chars = line.char_indices();
    while let Some((offset, c)) = chars.next() {
        if c == '\\' {
            chars.next();
        } else if matches!(c, '=' | ':') || SPACES.contains(&c) {
            return offset;
        }
    }
    line.len()
}

/// Resolves escapes. Two `\u` escapes may be the halves of one character, so this goes through UTF-16.
fn unescape(spelling: &str) -> Result<String, LineError> {
    let mut units = Vec::with_capacity(spelling.len());
    let mut chars = spelling.chars();
    while let Some(mut c) = chars.next() {
        if c == '\\' {
            c = match chars.next() {
                Some('u') => {
                    units.push(read_code_unit(&mut chars)?);
                    continue;
                }
                Some('t') => '\t',
                Some('n') => '\n',
                Some('r') => '\r',
                Some('f') => FORM_FEED,
                Some(other) => other,
                None => break,
            };
        }
        units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    Ok(String::from_utf16_lossy(&units))
}

fn read_code_unit(chars: &mut std::str::Chars) -> Result<u16, LineError> {
    let mut unit = 0;
    for _ in 0..4 {
        let Some(digit) = chars.next().and_then(|c| c.to_digit(16)) else {
            return Err(LineError::Fault("`\\u` needs four hexadecimal digits; write a backslash as `\\\\`"));
        };
        unit = unit * 16 + digit as u16;
    }
    Ok(unit)
}
