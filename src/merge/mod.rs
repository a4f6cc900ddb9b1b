//! The one merge engine: three snapshots and a policy go in, and a snapshot and the decisions come out. It does no I/O.
//!
//! A merge has four steps, and `steps.rs` runs them for each file:
//!
//! 1. `align/` finds which files, resources, map entries and list items of the three sides are versions of one thing.
//! 2. `plan/` asks the [`Policy`] about each of their changes. Its result is the merged data and the decisions.
//! 3. `write/` turns the plan into bytes, by copying from the three sides. It decides nothing but layout.
//! 4. `verify.rs` parses those bytes, and compares them with the planned data.
//!
//! [`differences`] and [`decide`] stop after the second step.

mod align;
mod by_line;
mod change;
mod conflict_markers;
mod driver;
mod entry_ref;
mod lines;
mod note;
mod plan;
mod policy;
mod remarks;
mod renames;
mod steps;
mod verify;
mod write;

#[cfg(test)]
mod laws;

pub use align::moved_files;
pub use change::{Change, Reason, Subject};
pub use driver::{FileMerge, merge_file, merge_file_favoring};
pub use policy::{Decision, KnownItemChange, Policy, StringRule, Symmetric, Verdict};
pub use steps::{Merged, decide, differences, merge};
