//! Gives every field of a unit its source and its flag.
//!
//! `rules.rs` has the three rules that decide them, `assess.rs` applies those to a snapshot, and `model.rs` is the result.

mod assess;
mod eligible;
mod model;
mod record_index;
mod rules;
mod unlike_resources;
mod whole_strings;

pub use assess::Coverage;
pub use model::{Absence, FieldProvenance, ResourceProvenance, UnitProvenance, has_any_in};
pub use record_index::{RecordIndex, ValueOrigin};
pub use unlike_resources::record_samples;
