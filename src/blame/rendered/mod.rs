//! Blames what a target renders to: `git config-blame --rendered`.
//!
//! `plan.rs` finds the revisions at which the inputs changed, and `location.rs` follows the target through moves.
//! `walk.rs` renders those revisions and marks them by the rules of plain blame. Meanwhile, the places of today's fields
//! are traced. `varying.rs` finds the values that differ on every run.

mod ahead;
mod checkpoint;
mod location;
mod plan;
mod steps;
mod varying;
mod walk;

pub use steps::blame_rendered;
