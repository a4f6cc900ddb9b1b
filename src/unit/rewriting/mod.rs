//! Puts upstream's files through a unit's rewrites.
//!
//! - `apply.rs` rewrites a snapshot or a base. The base is stored as upstream had it, with the list of the rewrites that it
//!   was taken through, and is rewritten again whenever it is read.
//! - `changed.rs` deals with a Unitfile whose rewrites are no longer those, until and in the next upgrade.
//! - `suggest.rs` finds the rewrites that would account for the differences of a copy.
//! - `undo.rs` takes the work of a unit's rewrites out of its content, which others can then rewrite in their own way.

mod apply;
mod changed;
mod suggest;
mod undo;

pub use apply::{Rewritten, rewrite_base, rewrite_snapshot};
pub use changed::{RewriteChange, with_edits_that_rewrites_make};
pub use suggest::{SuggestedRewrite, suggest_rewrites};
pub use undo::{not_turned_back_warnings, without_rewrites};
