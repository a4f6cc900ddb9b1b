//! Paths within a resource. Whatever is printed here parses back to the same path.

use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatchPattern;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Key;

/// A name to match: as it stands, or with `*` for any run of characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum NameGlob {
    Exact(Key),
    Glob(Key),
}

impl NameGlob {
    pub fn pattern(text: &str) -> NameGlob {
        if text.contains('*') { NameGlob::Glob(text.into()) } else { NameGlob::Exact(text.into()) }
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            NameGlob::Exact(word) => **word == *text,
            NameGlob::Glob(glob) => WildMatchPattern::<'*', '\0'>::new(glob).matches(text),
        }
    }

    pub fn text(&self) -> &str {
        let (NameGlob::Exact(text) | NameGlob::Glob(text)) = self;
        text
    }

    pub fn is_glob(&self) -> bool {
        matches!(self, NameGlob::Glob(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    /// `.name` or `["a.b"]`.
    Key(Key),
    /// `.*`, `[*]` or `.app-*`.
    Glob(Key),
    /// `[2]`.
    Index(usize),
    /// `[name=app]`: the item that has these fields. `[=get]` is the item that is this scalar.
    Select(Arc<[(Key, NameGlob)]>),
    /// `[--port]` is that flag's item, and `[--port+]` the separate item that holds its value.
    Flag { name: Key, operand: bool },
}

impl Step {
    pub fn select(field: &str, text: &str) -> Step {
        Step::Select([(field.into(), NameGlob::Exact(text.into()))].into())
    }

    pub fn is_glob(&self) -> bool {
        match self {
            Step::Glob(_) => true,
            Step::Select(fields) => fields.iter().any(|(_, word)| word.is_glob()),
            _ => false,
        }
    }

    /// Appends this step to the printed form of the steps before it.
    pub fn print(&self, out: &mut String) {
        let quote = |text: &str| serde_json::Value::from(text).to_string();
        let word = |text: &str| if is_bare(text, "/.:@+") { text.to_owned() } else { quote(text) };
        // Writing to a string cannot fail.
        let _ = match self {
            // A number alone would read as a line.
            Step::Key(key) if !is_bare(key, "/$@") || out.is_empty() && key.parse::<usize>().is_ok() => {
                write!(out, "[{}]", quote(key))
            }
            Step::Key(key) | Step::Glob(key) => {
                if !out.is_empty() {
                    out.push('.');
                }
                out.write_str(key)
            }
            Step::Index(index) => write!(out, "[{index}]"),
            Step::Flag { name, operand } => write!(out, "[{name}{}]", if *operand { "+" } else { "" }),
            Step::Select(fields) => {
                let fields = fields.iter().map(|(field, value)| {
                    let value = if value.is_glob() { value.text().to_owned() } else { word(value.text()) };
                    format!("{}={value}", if field.is_empty() { String::new() } else { word(field) })
                });
                write!(out, "[{}]", fields.collect::<Vec<_>>().join(","))
            }
        };
    }
}

fn is_bare(text: &str, also: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_' || also.contains(c))
}

/// Stands for a path in a table. A child's id follows from its parent's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PathId(u64);

impl PathId {
    pub fn then(self, step: &Step) -> PathId {
        let mut chain = Chain(self.0);
        step.hash(&mut chain);
        PathId(chain.finish())
    }
}

struct Chain(u64);

impl Hasher for Chain {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxh3_64_with_seed(bytes, self.0);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Path(pub Vec<Step>);

impl Path {
    pub fn id(&self) -> PathId {
        self.0.iter().fold(PathId::default(), PathId::then)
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
                Some(inside) => bracketed(inside),
                None if steps.is_empty() => dotted(rest),
                None => rest.strip_prefix('.').and_then(dotted),
            };
            let (step, after) = step.ok_or_else(|| format!("cannot read the path `{text}` from `{rest}` on"))?;
            steps.push(step);
            rest = after;
        }
        Ok(Path(steps))
    }
}

/// Reads a key, or ConfigHub's `?name=app`. In both, `~1` is a dot and `~0` a tilde.
fn dotted(text: &str) -> Option<(Step, &str)> {
    if let Some(inside) = text.strip_prefix('[') {
        return bracketed(inside);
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

/// Reads what follows a `[`, through its `]`.
fn bracketed(text: &str) -> Option<(Step, &str)> {
    let mut fields = Vec::new();
    let mut rest = text;
    loop {
        let (field, after) = word(rest, &['=', ']'])?;
        if let (Some(after), true) = (after.strip_prefix(']'), fields.is_empty()) {
            let name = field.text();
            let step = match name.parse() {
                _ if rest.starts_with(['"', '\'']) => Step::Key(name.into()),
                Ok(index) => Step::Index(index),
                _ if field.is_glob() => Step::Glob(name.into()),
                _ if name.starts_with('-') => {
                    Step::Flag { name: name.trim_end_matches('+').into(), operand: name.ends_with('+') }
                }
                _ if name.is_empty() => return None,
                _ => Step::Key(name.into()),
            };
            return Some((step, after));
        }
        let (value, after) = word(after.strip_prefix('=')?, &[',', ']'])?;
        fields.push((Key::from(field.text()), value));
        match after.strip_prefix(',') {
            Some(after) => rest = after.trim_start(),
            None => return Some((Step::Select(fields.into()), after.strip_prefix(']')?)),
        }
    }
}

fn word<'a>(text: &'a str, ends: &[char]) -> Option<(NameGlob, &'a str)> {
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
