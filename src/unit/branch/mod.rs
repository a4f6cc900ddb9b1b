//! A variant branch as a unit: the root directory, whose Unitfile names a branch as its upstream.
//!
//! Its base is not stored, so this is the one part of `unit` that reads history. `upstream_branch.rs` finds the branch,
//! and `merge_base.rs` reads the base. `copies.rs` finds the cherry-picks and squashes whose changes belong to the base
//! too. `kept_out.rs` lists what a merge back into the upstream must not undo, and `nested_pins.rs` lets commands
//! on the branch see the pins of its directories. `chain.rs` follows the upstreams of a variant of a variant.

mod chain;
mod copies;
mod kept_out;
mod merge_base;
mod nested_pins;
mod upstream_branch;

pub use chain::{VariantCommit, upstream_chain};
pub use copies::first_parent_line;
pub use kept_out::kept_out;
pub use merge_base::{MergeBase, merge_base_files};
pub use nested_pins::NestedPin;
pub use upstream_branch::{HOW_TO_DROP_UPSTREAM, UpstreamBranch, has_variants, is_on_branch, upstream_branch_name};
