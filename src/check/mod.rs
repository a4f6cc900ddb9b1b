//! `git unit check`: what must not be committed.

mod files;
mod packages;
mod pins;
mod range;

pub use files::{CheckResult, check};
pub use range::CheckScope;
