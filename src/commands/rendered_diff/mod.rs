//! `git unit diff --rendered`: what each overlay and chart gets from a change, or how two of them differ.
//!
//! | File | Job |
//! |---|---|
//! | `command.rs` | runs the steps |
//! | `touched.rs` | chooses the targets that a change touches |
//! | `output.rs` | reads what a renderer printed, and compares two such outputs |
//! | `comparison.rs` | renders both sides of one target, and sets aside what differs on every run |
//! | `edits.rs` | lists the edits of the source files, and makes a file that lacks one of them |
//! | `hidden.rs` | finds the edits that have no effect on a target |
//! | `sharing.rs` | joins the changes that several targets have alike |

mod command;
mod comparison;
mod edits;
mod hidden;
mod outcome;
mod output;
mod sharing;
mod touched;

pub use command::rendered_diff;
pub use outcome::{ComparedTarget, HiddenEdit, RenderedDiff, SharedChange, TargetStatus};
