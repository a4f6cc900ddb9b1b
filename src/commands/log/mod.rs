//! `git unit log`: what each commit changed, field by field. Its work grows with the commits that are asked about, and
//! not with the history before them.
//!
//! 1. `commits.rs` finds those commits, and the files that each changed by itself.
//! 2. `scope.rs` chooses the files to compare, and follows them to their earlier paths.
//! 3. `comparison.rs` compares a commit with its parent, and a merge with what its parents give when merged.
//! 4. `selection.rs` keeps what the address and the filters ask for. It knows resources by their later names too
//!    (`names.rs`), and asks `flags.rs` for what `--where` needs.

mod address;
mod command;
mod commits;
mod comparison;
mod flags;
mod names;
mod outcome;
mod scope;
mod selection;

pub use command::{LogQuery, log};
pub use commits::{LogCommits, Period};
pub use outcome::{LogNote, LoggedChange, Move, Timeline, TimelineEntry};
