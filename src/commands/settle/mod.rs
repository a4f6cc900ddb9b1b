//! `git unit take` and `git unit dismiss`: the two ways in which a withheld change stops being listed.
//!
//! `choice.rs` says which changes the user's addresses name. `taken_pins.rs` and `pinned_triggers.rs` are
//! steps of `take.rs`.

mod choice;
mod dismiss;
mod ignore;
mod pinned_triggers;
mod take;
mod taken_pins;

pub use dismiss::dismiss;
pub use ignore::dismiss_always;
pub use take::{InTheWay, take};
