//! The data that the page is given, as JSON. `script/data.js` declares the same types.
//!
//! A report can hold a million fields. So each text is stored once, and the types of which there are many are written as
//! arrays without keys.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Serialize, Serializer};

use super::texts::{Paths, TextId, Texts};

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
    pub paths: Paths,
    pub commits: Vec<PageCommit>,
    #[serde(serialize_with = "as_list")]
    pub details: Table<ValueDetail>,
    #[serde(serialize_with = "as_list")]
    pub withheld: Table<PageWithheld>,
    pub files: Vec<PageFile>,
    pub matrices: Vec<PageMatrix>,
}

/// Items that are stored once each, and are known by their positions.
pub type Table<T> = IndexSet<T, FxBuildHasher>;

fn as_list<T: Serialize, S: Serializer>(table: &Table<T>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(table)
}

/// A file with its lines and its blamed fields.
#[derive(Serialize, Default)]
pub struct PageFile {
    pub path: TextId,
    /// Its unit, or its directory if it is in no unit.
    pub group: TextId,
    pub lines: Vec<TextId>,
    pub fields: Vec<PageField>,
    pub deleted: Vec<PageDeletion>,
    /// The lines of those texts that more than one commit wrote.
    pub runs: Vec<PageRun>,
    /// Pairs of a position in `fields` and a position in [`PageData::withheld`].
    pub withheld: Vec<(usize, usize)>,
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

/// A field with its history, or the place of a withheld change at which the file has no field.
#[derive(Default)]
pub struct PageField {
    /// Counted from 1. It is 0 if the file does not have the field.
    pub first_line: usize,
    pub last_line: usize,
    pub resource: TextId,
    /// A position in [`PageData::paths`].
    pub path: usize,
    pub marks: Marks,
    pub note: TextId,
    /// The newest comes first. The place of a withheld change has none.
    pub states: Vec<PageState>,
}

/// A field or a subtree that one commit deleted.
pub struct PageDeletion {
    /// A position in [`PageData::paths`].
    pub path: usize,
    /// The position of its first field in [`PageFile::fields`]. The others follow that one.
    pub first_field: usize,
    pub field_count: usize,
}

/// Some lines of a text, which one commit wrote.
pub struct PageRun {
    /// Counted from 1 in the file.
    pub first_line: usize,
    pub line_count: usize,
    /// A position in [`PageData::commits`].
    pub commit: usize,
}

/// One value that a field has had.
pub struct PageState {
    /// A position in [`PageData::commits`].
    pub commit: usize,
    pub value: PageValue,
}

/// A value, or its absence.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub enum PageValue {
    #[default]
    Absent,
    /// One line says all.
    Line(TextId),
    /// The line, and a position in [`PageData::details`].
    Detailed(TextId, usize),
}

/// What tells a value from those that are shown beside it.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct ValueDetail {
    /// Equal values have the same number, and different ones do not. It is 0 if their lines tell them apart.
    pub version: usize,
    /// The first of the lines in which it differs from the value that it is compared with.
    pub changed_lines: Vec<PageLine>,
    /// How many more changed lines there are.
    pub left_out: usize,
}

/// A line of the comparison of two values.
#[derive(PartialEq, Eq, Hash)]
pub struct PageLine {
    /// `-` or `+`, or a space for a line of a subtree that stands beside a changed one.
    pub sign: char,
    /// Counted from 1 in its own text. It is 0 for a line that stands for a field of a subtree.
    pub number: usize,
    pub text: TextId,
}

/// A change that was kept out of a unit.
#[derive(Serialize, PartialEq, Eq, Hash)]
pub struct PageWithheld {
    /// A position in [`PageData::paths`].
    pub path: usize,
    pub reason: TextId,
    pub ours: PageValue,
    pub theirs: PageValue,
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
    /// A position in [`PageData::paths`].
    pub path: usize,
    pub cells: Vec<PageCell>,
    /// The resource's file, named from its unit.
    pub file: TextId,
}

/// What one directory has for one field.
pub struct PageCell {
    pub value: PageValue,
    pub marks: Marks,
    pub note: TextId,
    /// A position in [`PageData::files`], if the directory has the resource or once had it.
    pub file: Option<usize>,
    /// The positions in that file's [`PageFile::fields`] of those at or below the cell's path.
    pub fields: Vec<usize>,
    /// A position in [`PageData::withheld`].
    pub withheld: Option<usize>,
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
serialize_as_array!(PageDeletion: path, first_field, field_count);
serialize_as_array!(PageRun: first_line, line_count, commit);
serialize_as_array!(PageState: commit, value);
serialize_as_array!(ValueDetail: version, changed_lines, left_out);
serialize_as_array!(PageLine: sign, number, text);
serialize_as_array!(PageRow: resource, path, cells, file);
serialize_as_array!(PageCell: value, marks, note, file, fields, withheld);
