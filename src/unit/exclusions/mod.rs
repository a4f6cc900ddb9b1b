//! `local` and `ignore`: the places at which nothing flows into a unit, and those from which nothing flows out of it.
//!
//! - `address_set.rs` matches the entries against resources, fields and changes.
//! - `incoming.rs` passes over the changes at such places. They are recorded as withheld changes are, but not listed, so
//!   they come up again when an entry is removed.
//! - `local_values.rs` removes a unit's local values from the files that another unit takes from it.
//! - `renamed.rs` stops a command if a rename has taken a local value out from under its entry.
//! - `warnings.rs` tells of entries that match nothing, and of encrypted files that `local` should perhaps name.

mod address_set;
mod incoming;
mod local_values;
mod renamed;
mod warnings;

pub use address_set::AddressSet;
pub use incoming::Exclusions;
pub use local_values::{LocalValues, Recipient};
pub use warnings::{encrypted_files_warning, unmatched_entry_warnings};
