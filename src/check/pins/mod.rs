//! The rule `pin`: pinned fields and files that got a value from their upstream, and pins that a move left behind.
//!
//! Git calls no merge driver where only one side changed a file, hosting sites never call one, and a bot edits files
//! without any merge. So the rule looks at values alone, and never at how they came.
//!
//! `rule.rs` chooses the units and the pins, `range_files.rs` reads their changed files, `changes.rs` finds what changed
//! under those pins, and `upstreams.rs` reads the versions with which that is compared.

mod changes;
mod range_files;
mod rule;
mod upstreams;

pub use rule::findings;
