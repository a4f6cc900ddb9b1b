//! The data that the page is given, as JSON. `page.js` declares the same types.
//!
//! A report can hold a million fields. So each text is stored once, and the types of which there are many are written as
//! arrays without keys.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Serialize, Serializer};

use crate::resource::printable;

/// A position in [`Texts`].
pub type TextId = usize;
/// The position of the empty text.
pub const NO_TEXT: TextId = 0;

/// Every distinct text of the page. Variants share most of their paths, values and lines.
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

/// The badges of a field or a cell. They are written as the bits of one number, the first lowest.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub is_override: bool,
    pub is_pinned: bool,
    pub is_withheld: bool,
    /// The cell's value is not that of the first column.
    pub differs: bool,
}

impl Serialize for Marks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bits = [self.is_override, self.is_pinned, self.is_withheld, self.differs];
        serializer.serialize_u8(bits.into_iter().enumerate().map(|(bit, is_set)| u8::from(is_set) << bit).sum())
    }
}

/// All that the page shows.
#[derive(Serialize, Default)]
pub struct PageData {
    pub title: String,
    /// The short id of HEAD.
    pub head: Option<String>,
    /// When the page was made, in seconds since 1970.
    pub made: i64,
    pub texts: Texts,
    pub commits: Vec<PageCommit>,
    pub files: Vec<PageFile>,
    pub matrices: Vec<PageMatrix>,
}

/// A file with its lines and its blamed fields.
#[derive(Serialize)]
pub struct PageFile {
    pub path: TextId,
    /// Its unit, or its directory if it is in no unit.
    pub group: TextId,
    pub lines: Vec<TextId>,
    pub fields: Vec<PageField>,
}

/// A commit that set a value.
pub struct PageCommit {
    pub id: String,
    pub author: TextId,
    pub date: TextId,
    /// In seconds since 1970.
    pub time: i64,
    pub summary: TextId,
}

/// A field with its history.
pub struct PageField {
    /// Counted from 1. It is 0 for a deleted field.
    pub first_line: usize,
    pub last_line: usize,
    pub resource: TextId,
    pub path: TextId,
    pub marks: Marks,
    pub note: TextId,
    /// The newest comes first.
    pub states: Vec<PageState>,
}

/// One value that a field has had.
pub struct PageState {
    /// A position in [`PageData::commits`].
    pub commit: usize,
    pub value: TextId,
}

/// The fields that differ between some directories.
#[derive(Serialize)]
pub struct PageMatrix {
    pub columns: Vec<TextId>,
    pub rows: Vec<PageRow>,
}

/// One field of a matrix, with a cell for each column.
pub struct PageRow {
    pub resource: TextId,
    pub path: TextId,
    pub cells: Vec<PageCell>,
}

/// What one directory has for one field.
pub struct PageCell {
    /// [`NO_TEXT`] if the field is absent.
    pub value: TextId,
    pub marks: Marks,
    pub note: TextId,
    pub file: TextId,
    pub line: usize,
}

/// Writes a struct as the array of its fields, in the order given.
macro_rules! serialize_as_array {
    ($type:ty: $($field:ident),+) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                ($(&self.$field),+).serialize(serializer)
            }
        }
    };
}

serialize_as_array!(PageCommit: id, author, date, time, summary);
serialize_as_array!(PageField: first_line, last_line, resource, path, marks, note, states);
serialize_as_array!(PageState: commit, value);
serialize_as_array!(PageRow: resource, path, cells);
serialize_as_array!(PageCell: value, marks, note, file, line);
