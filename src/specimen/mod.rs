//! Generated documents for property tests: data, edits to it, and the many ways in which it can be written.
//!
//! Every key, value and comment holds a number that occurs nowhere else, so a test can tell where each came from.

mod brackets;
mod dialect;
mod edit;
mod hcl;
mod item;
mod layout;
mod lines;
mod property;
mod sketch;
mod yaml;

pub use dialect::{Dialect, any_specimen};
pub use edit::{Edit, any_edit, edited, edits_apart};
pub use item::{Item, Shape, numbers_in};
pub use layout::any_layout;
pub use property::{Share, for_all};
