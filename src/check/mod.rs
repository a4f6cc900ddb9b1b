//! `git unit check`: what must not be committed. `docs/checking.md` describes the rules.
//!
//! - `command.rs` runs the steps, and `range.rs` says which change is looked at.
//! - `rules.rs` applies the rules to one state of the repository. They are in `file_rules.rs`, `unit_rules.rs`,
//!   `kustomizations.rs` and `packages.rs`. `unreadable.rs` tells a broken file from one that we merely cannot read.
//! - `earlier.rs` sets aside the findings that were there before the change.
//! - `pins/` and `back_merges.rs` have the rules that are about a change, and not about a state.
//! - `builds.rs` renders overlays and charts, for `--rendered`.
//! - `remedy.rs` has the advice that several rules give.

mod back_merges;
mod builds;
mod command;
mod earlier;
mod file_rules;
mod kustomizations;
mod packages;
mod pins;
mod range;
mod remedy;
mod request;
mod rules;
mod severity;
mod state;
mod unit_rules;
mod unreadable;

pub use command::{CheckResult, check, pins_just_overwritten};
pub use request::{CheckRequest, CheckScope, PathLimit, Placeholders};
