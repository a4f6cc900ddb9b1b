//! The one merge engine: three snapshots and a policy in, a snapshot and the decisions out. It does no I/O.
//!
//! The result is spliced from the sides' own bytes, then parsed again and compared with the intended data.

mod commands;
mod driver;
mod embedded;
mod entry;
mod exclusive;
mod files;
mod habits;
mod joining;
mod kind_lists;
mod lines;
mod members;
mod opaque;
mod order;
mod policy;
mod sheet;
mod slot;
mod splicer;
mod trivia;

#[cfg(test)]
mod laws;

pub use driver::{FileMerge, merge_file};
pub use exclusive::exclude;
pub use files::Merged;
pub use kind_lists::merge;
pub use policy::{Change, Decision, Policy, Reason, Subject, Symmetric, Verdict};
