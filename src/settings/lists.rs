//! The section `lists:`, in which a repository says how its own lists merge.

use serde::Deserialize;

use crate::tree::Address;

/// What a repository says about one list.
#[derive(Debug, Deserialize)]
#[serde(try_from = "WrittenList")]
pub struct ListSetting {
    pub at: Address,
    pub shape: ListShape,
}

/// What tells the items of a list apart.
#[derive(Debug)]
pub enum ListShape {
    /// These fields together do.
    Keyed(Vec<String>),
    Set,
    Positional,
    Command,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `at`, and with `key` or `is`")]
struct WrittenList {
    at: Address,
    #[serde(default)]
    key: Vec<String>,
    is: Option<WrittenShape>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum WrittenShape {
    Set,
    Positional,
    Command,
}

impl TryFrom<WrittenList> for ListSetting {
    type Error = &'static str;

    fn try_from(WrittenList { at, key, is }: WrittenList) -> Result<ListSetting, Self::Error> {
        let shape = match (key.is_empty(), is) {
            (false, None) => ListShape::Keyed(key),
            (true, Some(WrittenShape::Set)) => ListShape::Set,
            (true, Some(WrittenShape::Positional)) => ListShape::Positional,
            (true, Some(WrittenShape::Command)) => ListShape::Command,
            _ => return Err("each list needs either `key` or `is`"),
        };
        Ok(ListSetting { at, shape })
    }
}
