//! Commands on every unit of a repository at once.
//!
//! `members.rs` finds the units. `status.rs` and `upgrade.rs` are `status --all` and `upgrade --all`, and `matrix.rs` and
//! `matrix_builder.rs` make the table of `git unit report`. `branches.rs` is `status --branches`.

mod branches;
mod matrix;
mod matrix_builder;
mod members;
mod status;
mod upgrade;

pub use branches::branches_status;
pub use matrix::matrices;
pub use matrix_builder::{Column, Matrix, MatrixBuilder, MatrixCell, MatrixRow};
pub use status::{FleetStatus, UnitSummary, fleet_status};
pub use upgrade::upgrade_all;
