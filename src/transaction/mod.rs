//! The one transaction that writes a work tree and commits, with the triggers that it runs and the sidecars.
//!
//! A command begins a [`Transaction`], and finishes it with a [`WritePlan`]. The write then has these steps:
//!
//! 1. `prepare.rs` builds the next tree and its files aside, after `obstacles.rs` has found nothing in their way.
//! 2. `apply.rs` saves the journal, and `work_files.rs` swaps each file into the work tree.
//! 3. `hooks.rs` runs the user's hooks, and decides which of their changes are committed.
//! 4. `apply.rs` updates the user's index, and moves the branch if HEAD is still where the command found it. A merge
//!    that has conflicts is staged with them instead, and left for the user to conclude.
//!
//! If a step fails or the process is killed, `recovery.rs` reads the journal, and leaves all of the write or none.

mod apply;
mod charts;
mod commit_share;
mod conversion;
mod hook_records;
mod hooks;
mod journal;
mod lock;
mod missing_files;
mod obstacles;
mod outcome;
mod plan;
mod prepare;
mod recovery;
mod sidecar;
mod triggers;
mod work_files;
mod write;

pub use conversion::convert_plan;
pub use outcome::{Applied, Outcome};
pub use plan::{Conflicts, Edits, StoredFile, WritePlan, edits};
pub use recovery::run_watchdog;
pub use sidecar::{rebuild, rebuild_changed};
pub use triggers::run_triggers;
pub use write::{Transaction, WriteOptions, needs_merge_commit};
