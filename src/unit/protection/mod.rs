//! Whether a place must stay as it is in a merge, and why.
//!
//! `model.rs` answers that for values, absences and whole files, from the flags, the pins and the merge's rules.
//! `policy.rs` turns those answers into a verdict on each change.

mod filter;
mod model;
mod policy;
mod rules;

pub use filter::{FieldFilter, FilterFacts};
pub use policy::ProtectionPolicy;
pub use rules::MergeRules;
