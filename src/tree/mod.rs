//! Configuration as data: values, paths, the syntax of addresses, and the three-way rule.

mod address;
mod edit;
mod path;
mod sides;
mod value;

pub use address::{Address, NamePattern, Reading};
pub use path::{Path, PathId, Step, Word};
pub use sides::{Side, Sides};
pub use value::{Data, Key, Kind, Value, short_hash};
