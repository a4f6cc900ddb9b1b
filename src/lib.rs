//! The entry points of `git config-blame` and `git unit`.
//!
//! What this crate promises is those commands, their JSON and their files. `docs/architecture.md` maps the code.

mod blame;
mod cli;
mod format;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod git;
mod live;
mod merge;
mod ops;
mod problem;
mod progress;
mod report;
mod resource;
#[cfg(test)]
mod specimen;
mod tree;
mod unit;

pub use cli::{config_blame, unit};
