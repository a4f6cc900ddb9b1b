//! The entry points of `git config-blame` and `git unit`.
//!
//! What this crate promises is those commands, their JSON and their files. `docs/architecture.md` maps the code.

mod base;
mod blame;
mod check;
mod cli;
mod commands;
mod format;
mod functions;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod git;
mod install;
mod kinds;
mod live;
mod merge;
mod render;
mod report;
mod resource;
mod settings;
#[cfg(test)]
mod specimen;
mod transaction;
mod tree;
mod unit;
mod upstream;

pub use cli::{config_blame, merge_driver_or_whole_program, unit, whole_program};
