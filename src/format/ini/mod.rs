//! INI files. Values are strings, and a key alone is null.
//!
//! There is no one INI syntax. `rules` lists the ways in which readers differ, and `dialects` is the table that says
//! which reader has which. The other files follow those rules and know no reader by name.

pub mod dialects;
mod file;
mod format;
mod line;
mod rules;
mod value;
