//! Paths within a resource. Whatever is printed here parses back to the same path.

use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatchPattern;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::value::Key;
use crate::base::short_hash;

/// In a selector, this and 16 hexadecimal digits stand for the text that has that digest. Secrets are written so.
const DIGEST_PREFIX: &str = "hidden:";

/// A name to match, either exactly or with `*` standing for any run of characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum NameGlob {
    Exact(Key),
    Glob(Key),
}

impl NameGlob {
    /// A glob if the text has a `*`, and otherwise an exact name.
    pub fn pattern(text: &str) -> NameGlob {
        if text.contains('*') { NameGlob::Glob(text.into()) } else { NameGlob::Exact(text.into()) }
    }

    /// Whether the whole of `text` matches.
    pub fn matches(&self, text: &str) -> bool {
        match self {
            NameGlob::Exact(word) => **word == *text,
            NameGlob::Glob(glob) => WildMatchPattern::<'*', '\0'>::new(glob).matches(text),
        }
    }

    /// As [`NameGlob::matches`] for the text of a selector. On either side, a digest may stand for a text.
    pub fn selects(&self, text: &str) -> bool {
        let has_digest = is_digest(self.text()) || is_digest(text);
        self.matches(text) || has_digest && digest_of(self.text()) == digest_of(text)
    }

    /// The digest that stands for this name in a selector. A glob and a digest stay as they are.
    pub fn as_digest(&self) -> NameGlob {
        match self {
            NameGlob::Exact(text) => NameGlob::Exact(digest_of(text).into()),
            NameGlob::Glob(_) => self.clone(),
        }
    }

    /// The name or the glob, as it was given.
    pub fn text(&self) -> &str {
        let (NameGlob::Exact(text) | NameGlob::Glob(text)) = self;
        text
    }

    /// Whether it has a wildcard.
    pub fn is_glob(&self) -> bool {
        matches!(self, NameGlob::Glob(_))
    }
}

fn is_digest(text: &str) -> bool {
    let digits = text.strip_prefix(DIGEST_PREFIX);
    digits.is_some_and(|digits| digits.len() == 16 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn digest_of(text: &str) -> String {
    if is_digest(text) { text.to_owned() } else { [DIGEST_PREFIX, &short_hash([text])].concat() }
}

/// One step of a path, from a map or a list to a child.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    /// `.name` or `["a.b"]`.
    Key(Key),
    /// `.*`, `[*]` or `.app-*`. `.**` stands for any number of steps.
    Glob(Key),
    /// `[2]`.
    Index(usize),
    /// `[name=app]`: the item that has these fields. `[=get]` is the item that is this scalar.
    Select(Arc<[(Key, NameGlob)]>),
    /// `[--port]` is that flag's item, and `[--port+]` the separate item that holds its value.
    Flag { name: Key, operand: bool },
}

impl Step {
    /// The step `[field=text]`.
    pub fn select(field: &str, text: &str) -> Step {
        Step::Select([(field.into(), NameGlob::Exact(text.into()))].into())
    }

    /// Whether the step has a wildcard, so that it may match several children.
    pub fn is_glob(&self) -> bool {
        match self {
            Step::Glob(_) => true,
            Step::Select(fields) => fields.iter().any(|(_, word)| word.is_glob()),
            _ => false,
        }
    }

    /// Whether the step is `**`.
    pub fn is_any_depth(&self) -> bool {
        matches!(self, Step::Glob(glob) if &**glob == "**")
    }

    /// Appends this step to the printed form of the steps before it.
    pub fn print(&self, out: &mut String) {
        // Writing to a string cannot fail.
        let _ = match self {
            Step::Key(key) if needs_brackets(key, out) => write!(out, "[{}]", quoted(key)),
            Step::Key(key) | Step::Glob(key) if out.is_empty() => out.write_str(key),
            Step::Key(key) | Step::Glob(key) => write!(out, ".{key}"),
            Step::Index(index) => write!(out, "[{index}]"),
            Step::Flag { name, operand } => write!(out, "[{name}{}]", if *operand { "+" } else { "" }),
            Step::Select(fields) => {
                let conditions: Vec<_> = fields.iter().map(|(field, value)| print_condition(field, value)).collect();
                write!(out, "[{}]", conditions.join(","))
            }
        };
    }
}

/// Whether a key must be printed as `["key"]`. A number at the start of a path would be read as a line.
fn needs_brackets(key: &str, steps_before: &str) -> bool {
    !is_bare(key, "/$@") || steps_before.is_empty() && key.parse::<usize>().is_ok()
}

/// Prints one `field=value` of a [`Step::Select`].
fn print_condition(field: &str, value: &NameGlob) -> String {
    let word = |text: &str| if is_bare(text, "/.:@+") { text.to_owned() } else { quoted(text) };
    let field = if field.is_empty() { String::new() } else { word(field) };
    let value = if value.is_glob() { value.text().to_owned() } else { word(value.text()) };
    format!("{field}={value}")
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Whether the text has only letters, digits, `-`, `_` and the given punctuation, and so needs no quotes.
fn is_bare(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_' || punctuation.contains(c))
}

/// A hash of a path, for use as the key of a table. The default is the id of the empty path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PathId(u64);

impl PathId {
    /// The id of this path with one more step. It is the same whether a selector has a text or its digest.
    pub fn then(self, step: &Step) -> PathId {
        let mut hasher = ChainedHasher(self.0);
        match step {
            Step::Select(fields) => fields.iter().for_each(|(field, text)| (field, text.as_digest()).hash(&mut hasher)),
            _ => step.hash(&mut hasher),
        }
        PathId(hasher.finish())
    }
}

/// A hasher that seeds each write with the hash so far.
struct ChainedHasher(u64);

impl Hasher for ChainedHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxh3_64_with_seed(bytes, self.0);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// The steps from a resource's root to a value, such as `spec.containers[name=app].image`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Path(pub Vec<Step>);

impl Path {
    /// The hash of this path.
    pub fn id(&self) -> PathId {
        self.0.iter().fold(PathId::default(), PathId::then)
    }

    /// Whether it has a `**`.
    pub fn has_any_depth(&self) -> bool {
        self.0.iter().any(Step::is_any_depth)
    }

    /// Whether a selector in it has a digest in place of a text.
    pub fn has_digest(&self) -> bool {
        let has_digest = |fields: &[(Key, NameGlob)]| fields.iter().any(|(_, text)| is_digest(text.text()));
        self.0.iter().any(|step| matches!(step, Step::Select(fields) if has_digest(fields)))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.0.iter().for_each(|step| step.print(&mut text));
        f.write_str(&text)
    }
}

impl From<Path> for String {
    fn from(path: Path) -> String {
        path.to_string()
    }
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Path, String> {
        text.parse()
    }
}

impl FromStr for Path {
    type Err = String;

    fn from_str(text: &str) -> Result<Path, String> {
        let mut rest = text.strip_prefix('.').unwrap_or(text);
        let mut steps = Vec::new();
        while !rest.is_empty() {
            let step = match rest.strip_prefix('[') {
                Some(inside) => parse_bracketed_step(inside),
                None if steps.is_empty() => parse_dotted_step(rest),
                None => rest.strip_prefix('.').and_then(parse_dotted_step),
            };
            let (step, after) = step.ok_or_else(|| format!("cannot read the path `{text}` from `{rest}` on"))?;
            steps.push(step);
            rest = after;
        }
        Ok(Path(steps))
    }
}

/// Reads a key or ConfigHub's `?name=app`, and returns the step with the text after it. In both forms, `~1` is a dot
/// and `~0` is a tilde.
fn parse_dotted_step(text: &str) -> Option<(Step, &str)> {
    if let Some(inside) = text.strip_prefix('[') {
        return parse_bracketed_step(inside);
    }
    let (name, rest) = text.split_at(text.find(['.', '[', ']']).unwrap_or(text.len()));
    let name = name.replace("~1", ".").replace("~0", "~");
    let step = match name.strip_prefix('?').and_then(|selector| selector.split_once('=')) {
        Some((field, value)) => Step::Select([(field.into(), NameGlob::pattern(value))].into()),
        None if name.is_empty() => return None,
        None if name.contains('*') => Step::Glob(name.into()),
        None => Step::Key(name.into()),
    };
    Some((step, rest))
}

/// Reads what follows a `[`, through its `]`, and returns the step with the text after it.
fn parse_bracketed_step(text: &str) -> Option<(Step, &str)> {
    let mut fields = Vec::new();
    let mut rest = text;
    loop {
        let (field, after) = parse_word(rest, &['=', ']'])?;
        if fields.is_empty()
            && let Some(after) = after.strip_prefix(']')
        {
            let is_quoted = rest.starts_with(['"', '\'']);
            let step = if is_quoted { Step::Key(field.text().into()) } else { step_of_bare_word(&field)? };
            return Some((step, after));
        }
        let (value, after) = parse_word(after.strip_prefix('=')?, &[',', ']'])?;
        fields.push((Key::from(field.text()), value));
        match after.strip_prefix(',') {
            Some(after) => rest = after.trim_start(),
            None => return Some((Step::Select(fields.into()), after.strip_prefix(']')?)),
        }
    }
}

/// The step for one unquoted word in brackets: `[2]`, `[*]`, `[--port]` or `[key]`.
fn step_of_bare_word(word: &NameGlob) -> Option<Step> {
    let text = word.text();
    match text.parse() {
        Ok(index) => Some(Step::Index(index)),
        _ if word.is_glob() => Some(Step::Glob(text.into())),
        _ if text.starts_with('-') => {
            Some(Step::Flag { name: text.trim_end_matches('+').into(), operand: text.ends_with('+') })
        }
        _ if text.is_empty() => None,
        _ => Some(Step::Key(text.into())),
    }
}

/// Reads a word in quotes, or a bare word up to one of `ends`. Only in a bare word is `*` a wildcard.
fn parse_word<'a>(text: &'a str, ends: &[char]) -> Option<(NameGlob, &'a str)> {
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let word = strings.next()?.ok()?;
        return Some((NameGlob::Exact(word.into()), &text[strings.byte_offset()..]));
    }
    if let Some(inside) = text.strip_prefix('\'') {
        let (word, rest) = inside.split_once('\'')?;
        return Some((NameGlob::Exact(word.into()), rest));
    }
    let (word, rest) = text.split_at(text.find(ends)?);
    Some((NameGlob::pattern(word), rest))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn other_spellings_are_accepted() {
        for (written, printed) in [
            ("containers.?name=app.image", "containers[name=app].image"),
            ("labels.app~1kubernetes~1io/name", r#"labels["app.kubernetes.io/name"]"#),
            (".labels['a.b']", r#"labels["a.b"]"#),
            ("ports[port=53, protocol=UDP]", "ports[port=53,protocol=UDP]"),
            ("spec[**].image", "spec.**.image"),
            ("containers[*].args[--port+]", "containers.*.args[--port+]"),
        ] {
            assert_eq!(written.parse::<Path>().unwrap().to_string(), printed);
        }
    }

    #[test]
    fn broken_paths_are_refused() {
        for text in ["a[", "a[name=x", "a..b", "a[]", "a[\"x]", "a]"] {
            assert!(text.parse::<Path>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn what_is_printed_parses_back(names in prop::collection::vec(("[ -~é\\n]{0,4}", "[ -~é]{0,4}", 0..3usize), 0..5)) {
            let path = Path(names.iter().map(|(name, text, form)| match form {
                0 => Step::Key(name.as_str().into()),
                1 => Step::select(name, text),
                _ => Step::Index(text.len()),
            }).collect());
            prop_assert_eq!(path.to_string().parse::<Path>(), Ok(path));
        }
    }
}
