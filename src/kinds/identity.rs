//! What tells the items of a list apart, where that is no key in Kubernetes' sense.

use std::cell::RefCell;

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::tree::Value;

/// A way to read from an item what it is about.
pub struct Identity {
    /// What that is, such as "variable". Identities of one name give comparable topics, so two syntaxes can share one.
    pub name: &'static str,
    /// An item has the identity if it fits all of these.
    pub parts: &'static [Part],
    /// A list may have only one item about each topic.
    pub is_unique: bool,
}

/// One condition on an item, and what it adds to the item's topic. The empty field is the item itself.
pub enum Part {
    /// The item has this field, whose text counts.
    Field(&'static str),
    /// This field's text counts, if the item has it.
    Optional(&'static str),
    /// The field's text matches a regular expression, whose groups count.
    Matching(&'static str, &'static str),
    /// The item does not have this field.
    Without(&'static str),
}

/// What an item is about, such as the variable `LEVEL` for the item `LEVEL=info`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Topic {
    name: &'static str,
    texts: Vec<String>,
    /// A list may have only one item about it.
    pub is_unique: bool,
}

impl Identity {
    /// An identity that only one item of a list may have.
    pub const fn unique(name: &'static str, parts: &'static [Part]) -> Identity {
        Identity { name, parts, is_unique: true }
    }

    /// An identity that several items of a list may share.
    pub const fn shared(name: &'static str, parts: &'static [Part]) -> Identity {
        Identity { name, parts, is_unique: false }
    }

    pub fn topic_of(&self, item: &Value) -> Option<Topic> {
        let text_of = |field: &str| if field.is_empty() { item.text() } else { item.text_at(&[field]) };
        let mut texts = Vec::new();
        for part in self.parts {
            match *part {
                Part::Field(field) => texts.push(text_of(field)?.to_owned()),
                Part::Optional(field) => texts.push(text_of(field).unwrap_or_default().to_owned()),
                Part::Matching(field, pattern) => texts.extend(groups(pattern, text_of(field)?)?),
                Part::Without(field) if item.get(field).is_some() => return None,
                Part::Without(_) => {}
            }
        }
        Some(Topic { name: self.name, texts, is_unique: self.is_unique })
    }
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
