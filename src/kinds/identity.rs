//! What tells the items of a list apart, where that is no key in Kubernetes' sense.

use std::cell::RefCell;

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::tree::Value;

/// A way to read from an item, or from a document, what it is about.
pub struct Identity {
    /// What that is, such as "variable". Identities of one name give comparable topics, so two syntaxes can share one.
    name: &'static str,
    /// An item has the identity if it fits all of these.
    pub parts: &'static [Part],
    certainty: Certainty,
}

/// How far an identity can be trusted.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Certainty {
    /// The tool that reads the list allows one item for each topic. Items with different topics are different things.
    Unique,
    /// Items with different topics are different things, but several may have one topic.
    Shared,
    /// It is only usual. Two items with one topic are probably versions of one thing, and nothing follows for the others.
    Likely,
}

/// One condition on an item, and what it adds to the item's topic.
///
/// A field is a key, or a path with dots. The empty field is the item itself.
pub enum Part {
    /// The item has this field, whose text counts.
    Field(&'static str),
    /// This field's text counts, if the item has it.
    Optional(&'static str),
    /// The field's text matches a regular expression, whose groups count.
    Matching(&'static str, &'static str),
    /// The same, but case does not count, nor does the difference between `-`, `_` and `.`.
    MatchingLoosely(&'static str, &'static str),
    /// The field's text is one of these, and counts.
    Among(&'static str, &'static [&'static str]),
    /// The item does not have this field.
    Without(&'static str),
    /// The item has one of these keys, and all its other keys count with their values.
    AllBut(&'static [&'static str]),
}

/// What an item is about, such as the variable `LEVEL` for the item `LEVEL=info`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Topic {
    name: &'static str,
    texts: Vec<String>,
    is_named: bool,
    pub certainty: Certainty,
}

impl Topic {
    /// Whether it is read from fields that name the item, and not from all of its content.
    pub fn is_named(&self) -> bool {
        self.is_named
    }

    /// Whether one of two topics reads like an extension of the other, as `prod-migrate-` does of `migrate-`.
    pub fn is_related_to(&self, other: &Topic) -> bool {
        self.name == other.name
            && self.texts.iter().zip(&other.texts).all(|(own, other)| own.contains(other) || other.contains(own))
    }
}

impl Identity {
    pub const fn unique(name: &'static str, parts: &'static [Part]) -> Identity {
        Identity { name, parts, certainty: Certainty::Unique }
    }

    pub const fn shared(name: &'static str, parts: &'static [Part]) -> Identity {
        Identity { name, parts, certainty: Certainty::Shared }
    }

    pub const fn likely(name: &'static str, parts: &'static [Part]) -> Identity {
        Identity { name, parts, certainty: Certainty::Likely }
    }

    pub fn topic_of(&self, item: &Value) -> Option<Topic> {
        let mut texts = Vec::new();
        for part in self.parts {
            match *part {
                Part::Field(field) => texts.push(text_of(find(item, field)?)?),
                Part::Optional(field) => texts.push(find(item, field).and_then(text_of).unwrap_or_default()),
                Part::Matching(field, pattern) => texts.extend(groups(pattern, find(item, field)?.text()?)?),
                Part::MatchingLoosely(field, pattern) => {
                    let found = groups(pattern, find(item, field)?.text()?)?;
                    texts.extend(found.iter().map(|text| text.to_lowercase().replace(['_', '.'], "-")));
                }
                Part::Among(field, choices) => {
                    texts.push(find(item, field)?.text().filter(|text| choices.contains(text))?.to_owned());
                }
                Part::Without(field) if find(item, field).is_some() => return None,
                Part::Without(_) => {}
                Part::AllBut(keys) => texts.push(digest_of_all_but(item, keys)?),
            }
        }
        let is_named = !self.parts.iter().any(|part| matches!(part, Part::AllBut(_)));
        Some(Topic { name: self.name, texts, is_named, certainty: self.certainty })
    }
}

/// The value at a path with dots. Any of the dots may be a part of a key, as they are in Spring's files.
fn find<'v>(value: &'v Value, field: &str) -> Option<&'v Value> {
    if field.is_empty() {
        return Some(value);
    }
    let nested = || field.match_indices('.').find_map(|(dot, _)| find(value.get(&field[..dot])?, &field[dot + 1..]));
    value.get(field).or_else(nested)
}

/// The text of a scalar, or those of a list of scalars.
fn text_of(value: &Value) -> Option<String> {
    match value.as_list() {
        Some(items) => Some(items.iter().map(Value::text).collect::<Option<Vec<_>>>()?.join(",")),
        None => value.text().map(str::to_owned),
    }
}

/// It is `None` unless the item has one of the `keys`, and another key too.
fn digest_of_all_but(item: &Value, keys: &[&str]) -> Option<String> {
    let others: Vec<_> = item.entries().iter().filter(|(key, _)| !keys.contains(&&**key)).cloned().collect();
    let has_both = !others.is_empty() && others.len() < item.entries().len();
    has_both.then(|| Value::map(others, None).digest().to_string())
}

/// Calls `run` with one of the table's regular expressions, which is compiled when it is first needed.
pub fn with_regex<T>(pattern: &'static str, run: impl FnOnce(&Regex) -> T) -> Option<T> {
    thread_local! {
        static COMPILED: RefCell<FxHashMap<&'static str, Option<Regex>>> = RefCell::default();
    }
    COMPILED.with_borrow_mut(|compiled| {
        compiled.entry(pattern).or_insert_with(|| Regex::new(pattern).ok()).as_ref().map(run)
    })
}

/// The text of each group of the first match.
fn groups(pattern: &'static str, text: &str) -> Option<Vec<String>> {
    with_regex(pattern, |regex| {
        let found = regex.captures(text)?;
        Some(found.iter().skip(1).map(|group| group.map_or("", |group| group.as_str()).to_owned()).collect())
    })?
}
