//! `git unit init`: adopts a copy that was made without us, or makes a branch a variant of another.

mod branch;
mod closest;
mod directory;
mod kptfile;

pub use branch::init_branch;
pub use directory::{FirstBase, InitRequest, init};
