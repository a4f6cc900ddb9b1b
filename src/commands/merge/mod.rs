//! `git unit merge`: a two-parent merge of a variant branch, in which our own edits and pins stand.
//!
//! `command.rs` joins the two parts: `git_files.rs` has Git merge the files without fields, and `fields.rs` merges the
//! others. `inputs.rs` reads what the branches have changed, `relation.rs` tells what the merged one is to ours, and
//! `own_files.rs` merges Unitfiles and records. `settings.rs` applies Git's `merge.*` settings.

mod command;
mod fields;
mod git_files;
mod inputs;
mod own_files;
mod relation;
mod settings;

pub use command::merge_branch;
