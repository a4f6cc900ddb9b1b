//! Configuration as data: values, paths, the syntax of addresses, and the three-way rule.

mod address;
mod edit;
mod path;
mod sides;
mod value;

pub use address::{Address, AddressReading, NamePattern};
pub use path::{NameGlob, Path, PathId, Step};
pub use sides::{Side, Sides};
pub use value::{Key, ScalarKind, Value, ValueData};
