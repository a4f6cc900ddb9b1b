//! Writes down what a mutation did, so that each field keeps or gets the flag that it should.
//!
//! A new base changes what the rules would say of fields that did not change. So the wanted flag of every field is
//! compared with the one that the rules give afterwards, and the record gets an entry wherever they differ.
//!
//! `step.rs` sets each resource beside its old version. `values.rs` and `absences.rs` make the entries, and `renames.rs`
//! gives pins and withheld changes the new names of what they are about.

mod absences;
mod account;
mod renames;
mod step;
mod values;

pub use step::{FlagIntent, Transition};
