//! Parses JSONPath in kpt's dialect, which is that of the Go library ajson.
//!
//! What follows a dot means the same as what stands in brackets, so `.0` is `[0]`, and `[name]` is `.name`.

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde_json::Value as Json;

/// The length of the longest path. It bounds the depth of the recursion too.
const MAX_PATH_BYTES: usize = 1000;

/// The binary operators, each with its precedence. One that starts with another comes before it.
const OPERATORS: [(&str, u8); 21] = [
    ("**", 6),
    ("<<", 5),
    (">>", 5),
    ("&^", 5),
    ("==", 3),
    ("!=", 3),
    ("<=", 3),
    (">=", 3),
    ("=~", 3),
    ("&&", 2),
    ("||", 1),
    ("*", 5),
    ("/", 5),
    ("%", 5),
    ("&", 5),
    ("+", 4),
    ("-", 4),
    ("|", 4),
    ("^", 4),
    ("<", 3),
    (">", 3),
];

const FUNCTIONS: [&str; 10] = ["length", "not", "sum", "avg", "abs", "ceil", "floor", "round", "trunc", "sqrt"];

/// One part of a path, which leads from each value so far to some others.
pub enum Segment {
    /// `..`: the value, and every map and list in it.
    Descendants,
    /// `*`.
    Children,
    /// `?(condition)`.
    Filter(Expression),
    /// `start:end:stride`.
    Slice([Option<Expression>; 3]),
    /// One or more keys or indices, such as `name`, `'a','b'` or `(@.length-1)`.
    Members(Vec<Expression>),
}

/// What stands in parentheses.
pub enum Expression {
    Literal(Json),
    /// A path that starts with `$`.
    FromRoot(Vec<Segment>),
    /// A path that starts with `@`.
    FromCurrent(Vec<Segment>),
    Call(&'static str, Box<Expression>),
    Binary(&'static str, Box<Expression>, Box<Expression>),
    /// `=~` with a pattern in quotes, which is compiled only once.
    Search(Box<Expression>, Regex),
}

pub fn parse_path(text: &str) -> Result<Vec<Segment>> {
    ensure!(text.len() <= MAX_PATH_BYTES, "it is longer than {MAX_PATH_BYTES} bytes");
    let mut rest = text.strip_prefix(['$', '@']).context("it must start with `$`")?;
    let mut segments = Vec::new();
    while !rest.is_empty() {
        if rest.starts_with("..") {
            segments.push(Segment::Descendants);
            rest = &rest[1..];
        } else if let Some(after_dot) = rest.strip_prefix('.') {
            let name;
            (name, rest) = after_dot.split_at(after_dot.find(['.', '[']).unwrap_or(after_dot.len()));
            if !name.is_empty() {
                segments.push(parse_segment(name)?);
            }
        } else {
            let inside = rest.strip_prefix('[').with_context(|| format!("`.` or `[` must come before `{rest}`"))?;
            let end = find_outside_groups(inside, |c| c == ']').context("a `[` is not closed")?;
            segments.push(parse_segment(inside[..end].trim())?);
            rest = &inside[end + 1..];
        }
    }
    Ok(segments)
}

/// The offset of the first wanted character that is outside quotes, brackets and parentheses.
fn find_outside_groups(text: &str, is_wanted: impl Fn(char) -> bool) -> Option<usize> {
    let (mut depth, mut open_quote) = (0, None);
    let mut chars = text.char_indices();
    while let Some((offset, c)) = chars.next() {
        match (open_quote, c) {
            (Some(_), '\\') => _ = chars.next(),
            (Some(quote), _) if c == quote => open_quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"') => open_quote = Some(c),
            (None, _) if depth == 0 && is_wanted(c) => return Some(offset),
            (None, '[' | '(') => depth += 1,
            (None, ']' | ')') => depth -= 1,
            (None, _) => {}
        }
    }
    None
}

fn split_outside_groups(mut text: &str, separator: char) -> Vec<&str> {
    let mut parts = Vec::new();
    while let Some(end) = find_outside_groups(text, |c| c == separator) {
        parts.push(text[..end].trim());
        text = &text[end + 1..];
    }
    parts.push(text.trim());
    parts
}

fn parse_segment(text: &str) -> Result<Segment> {
    if text == "*" {
        return Ok(Segment::Children);
    }
    if let Some(condition) = text.strip_prefix('?') {
        ensure!(condition.starts_with('('), "a filter is written as `[?(condition)]`");
        return parse_expression(condition).map(Segment::Filter);
    }
    let bounds = split_outside_groups(text, ':');
    let is_bound = |part: &&str| part.is_empty() || part.starts_with('(') || part.parse::<i64>().is_ok();
    if matches!(bounds.len(), 2 | 3) && bounds.iter().all(is_bound) {
        let bound = |place: usize| bounds.get(place).filter(|part| !part.is_empty()).map(|part| parse_expression(part));
        return Ok(Segment::Slice([bound(0).transpose()?, bound(1).transpose()?, bound(2).transpose()?]));
    }
    split_outside_groups(text, ',').into_iter().map(parse_member).collect::<Result<_>>().map(Segment::Members)
}

fn parse_member(text: &str) -> Result<Expression> {
    ensure!(!text.is_empty(), "a key or an index is missing");
    if text.starts_with(['(', '\'', '"']) { parse_expression(text) } else { Ok(Expression::Literal(text.into())) }
}

fn parse_expression(text: &str) -> Result<Expression> {
    let mut parser = ExpressionParser { rest: text };
    let expression = parser.operations(0)?;
    ensure!(parser.rest.is_empty(), "an operator must come before `{}`", parser.rest);
    Ok(expression)
}

struct ExpressionParser<'a> {
    rest: &'a str,
}

impl<'a> ExpressionParser<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    /// Parses operands and the operators between them, as long as those have at least this precedence.
    fn operations(&mut self, least_precedence: u8) -> Result<Expression> {
        let mut left = self.operand()?;
        loop {
            self.rest = self.rest.trim_start();
            let next = OPERATORS.into_iter().find(|(operator, _)| self.rest.starts_with(operator));
            let Some((operator, precedence)) = next.filter(|(_, precedence)| *precedence >= least_precedence) else {
                return Ok(left);
            };
            self.take(operator.len());
            left = match self.operations(if operator == "**" { precedence } else { precedence + 1 })? {
                Expression::Literal(Json::String(pattern)) if operator == "=~" => {
                    let regex =
                        Regex::new(&pattern).with_context(|| format!("`{pattern}` is no regular expression"))?;
                    Expression::Search(Box::new(left), regex)
                }
                right => Expression::Binary(operator, Box::new(left), Box::new(right)),
            };
        }
    }

    fn operand(&mut self) -> Result<Expression> {
        self.rest = self.rest.trim_start();
        match self.rest.chars().next().context("a value is missing")? {
            '(' => {
                self.take(1);
                let inside = self.operations(0)?;
                self.rest = self.rest.strip_prefix(')').with_context(|| format!("cannot read `{}`", self.rest))?;
                Ok(inside)
            }
            quote @ ('\'' | '"') => self.quoted(quote).map(|text| Expression::Literal(text.into())),
            start @ ('$' | '@') => {
                let ends_path = |c: char| !c.is_alphanumeric() && !"$@._*[".contains(c);
                let length = find_outside_groups(self.rest, ends_path).unwrap_or(self.rest.len());
                let segments = parse_path(self.take(length))?;
                Ok(if start == '$' { Expression::FromRoot(segments) } else { Expression::FromCurrent(segments) })
            }
            _ => self.word(),
        }
    }

    /// Parses a number, a constant or the call of a function.
    fn word(&mut self) -> Result<Expression> {
        let sign_length = usize::from(self.rest.starts_with(['-', '+']));
        let after_word = self.rest[sign_length..].trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '.');
        ensure!(after_word.len() < self.rest.len(), "cannot read `{}`", self.rest);
        let word = self.take(self.rest.len() - after_word.len()).to_lowercase();
        if let Some(function) = FUNCTIONS.into_iter().find(|function| *function == word) {
            return Ok(Expression::Call(function, Box::new(self.operand()?)));
        }
        Ok(Expression::Literal(match (&*word, word.parse::<f64>()) {
            ("true", _) => true.into(),
            ("false", _) => false.into(),
            ("null", _) => Json::Null,
            (_, Ok(number)) if number.is_finite() => number.into(),
            _ => bail!("`{word}` is neither a text in quotes, a number nor one of {}", FUNCTIONS.join(", ")),
        }))
    }

    /// Parses a text in quotes. It has the escapes of JSON, and any other backslash stays, as a pattern needs it.
    fn quoted(&mut self, quote: char) -> Result<String> {
        let mut as_json = String::new();
        let mut chars = self.rest[1..].chars();
        loop {
            match chars.next().context("a quote is not closed")? {
                c if c == quote => break,
                '"' => as_json.push_str("\\\""),
                '\\' => match chars.next().context("a quote is not closed")? {
                    '\'' => as_json.push('\''),
                    c if "\"\\/bfnrtu".contains(c) => as_json.extend(['\\', c]),
                    c => as_json.extend(['\\', '\\', c]),
                },
                c => as_json.push(c),
            }
        }
        self.rest = chars.as_str();
        serde_json::from_str(&format!("\"{as_json}\"")).context("a text in quotes has a bad escape")
    }
}
