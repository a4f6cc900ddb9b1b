//! A rewrite as it is written: a built-in function that upstream's files go through before anything is compared.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::resource::Masking;

/// The call of a built-in function. It is written as one line with a shell's quotes, or as a list of words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewrite {
    /// The function's name, and then its arguments.
    pub words: Vec<String>,
}

impl Rewrite {
    pub fn new(words: &[&str]) -> Rewrite {
        Rewrite { words: words.iter().map(|&word| word.to_owned()).collect() }
    }

    /// The name of its function.
    pub fn function(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// Whether what it writes is made from upstream's value, as a moved image has upstream's tag.
    pub fn keeps_part_of_value(&self) -> bool {
        matches!(self.function(), "set-registry" | "search-replace")
    }

    /// The whole call as one line, which reads back the same.
    pub fn line(&self) -> String {
        quoted(&self.words)
    }
}

fn quoted(words: &[String]) -> String {
    let quote = |word: &String| shlex::try_quote(word).map_or_else(|_| word.clone(), String::from);
    words.iter().map(quote).join(" ")
}

/// The call for messages and for blame. A value that may be a secret is left out.
impl fmt::Display for Rewrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = match self.function() {
            "set" | "set-json" => 2,
            "set-env" => 3,
            _ => usize::MAX,
        };
        let words = self.words.iter().take(shown).map(|word| Masking::Full.text(word).into_owned());
        f.write_str(&quoted(&words.collect_vec()))
    }
}

impl FromStr for Rewrite {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Rewrite, Self::Err> {
        match shlex::split(line) {
            Some(words) if words.is_empty() => Err("a rewrite needs a function, as in `set-namespace prod`"),
            Some(words) => Ok(Rewrite { words }),
            None => Err("a quote in this rewrite is not closed"),
        }
    }
}

impl Serialize for Rewrite {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.line())
    }
}

impl<'de> Deserialize<'de> for Rewrite {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Rewrite, D::Error> {
        deserializer.deserialize_any(LineOrWords)
    }
}

struct LineOrWords;

impl<'de> Visitor<'de> for LineOrWords {
    type Value = Rewrite;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a function with its arguments, such as `set-namespace prod` or `[set-namespace, prod]`")
    }

    fn visit_str<E: Error>(self, line: &str) -> Result<Rewrite, E> {
        line.parse().map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Rewrite, A::Error> {
        let mut words = Vec::new();
        while let Some(word) = list.next_element()? {
            words.push(word);
        }
        if words.is_empty() { Err(Error::invalid_length(0, &self)) } else { Ok(Rewrite { words }) }
    }
}
