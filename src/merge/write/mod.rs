//! The third step of a merge: turning a plan into bytes.
//!
//! Nothing is printed anew that a side has written. Keys, values and comments are copied from the sides, and get the
//! indentation and the line ends of the place where they land. The writer only appends, and decides nothing but layout.

mod collection;
mod comments;
mod entry;
mod file;
mod hcl_body;
mod indentation;
mod properties;
mod text_file;
mod value;
mod writer;

pub use file::{merge_by_line, write_file};
