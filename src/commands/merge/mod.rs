//! `git unit merge`: a two-parent merge of a variant branch, in which our own edits and pins stand.
//!
//! `command.rs` joins the two parts: `git_files.rs` has Git merge the files without fields, and `fields.rs` merges the
//! others. `inputs.rs` reads what the branches have changed, `relation.rs` tells what the merged one is to ours, and
//! `own_files.rs` merges Unitfiles and records. `own_branch.rs` is about our branch as another clone has it.
//! `settings.rs` applies Git's `merge.*` settings, and `warnings.rs` tells of results that may surprise.

mod command;
mod fields;
mod git_files;
mod inputs;
mod own_branch;
mod own_files;
mod relation;
mod settings;
mod warnings;

pub use command::{merge_branch, merge_upstream};
