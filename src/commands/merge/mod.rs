//! `git unit merge`: a two-parent merge of a variant branch, in which our own edits and pins stand.
//!
//! `command.rs` merges the content. `inputs.rs` reads the three sides, `cherry_picks.rs` finds values that only look like
//! edits of ours, and `own_files.rs` merges Unitfiles and records. `git_files.rs` has Git merge the files without fields, and
//! `settings.rs` applies Git's `merge.*` settings.

mod cherry_picks;
mod command;
mod git_files;
mod inputs;
mod own_files;
mod settings;

pub use command::merge_branch;
