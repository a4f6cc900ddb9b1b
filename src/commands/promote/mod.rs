//! `git unit promote`: merges a range of another unit's changes.
//!
//! `source.rs` reads the other unit at any commit, and `start.rs` finds what it had at the last promotion.
//! `command.rs` merges the changes since.

mod command;
mod source;
mod start;

pub use command::promote;
