//! The tables in which the page's texts and paths are stored once each.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Serialize, Serializer};

use crate::resource::printable;

/// A position in [`Texts`]. The empty text is at 0.
pub type TextId = usize;

/// Every distinct text of the page. Variants share most of their values and lines.
pub struct Texts(IndexSet<String, FxBuildHasher>);

impl Default for Texts {
    fn default() -> Texts {
        Texts(IndexSet::from_iter([String::new()]))
    }
}

impl Texts {
    /// The position of a text, which is added if it is new.
    pub fn add(&mut self, text: impl AsRef<str>) -> TextId {
        let text = text.as_ref();
        self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.to_owned()).0)
    }
}

impl Serialize for Texts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|text| printable(text)))
    }
}

/// Every distinct path of the page.
///
/// The paths of a schema or a dashboard are long, and differ only at their ends. So each is written as the length of the
/// start that it shares with the one before, and the rest.
#[derive(Default)]
pub struct Paths(Texts);

impl Paths {
    /// The position of a path, which is added if it is new.
    pub fn add(&mut self, path: &str) -> usize {
        self.0.add(printable(path))
    }
}

impl Serialize for Paths {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Paths(Texts(paths)) = self;
        let mut previous = "";
        serializer.collect_seq(paths.iter().map(|path| {
            // Only in ASCII are lengths the same for Rust and for JavaScript.
            let shared = path.bytes().zip(previous.bytes()).take_while(|(a, b)| a == b && a.is_ascii()).count();
            previous = path;
            (shared, &path[shared..])
        }))
    }
}
