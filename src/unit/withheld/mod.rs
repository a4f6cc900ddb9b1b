//! Withheld changes: recording them, finding them again in today's files, and applying them later.
//!
//! A record stores a change's identity and its source, but not its text. The source's files still have that, so an open
//! change is a difference between the content and those files, at a place that a record names.
//!
//! `change.rs` is one recorded change, and `finder.rs` tells which one a difference is. `group.rs` lists and applies the
//! changes of one source, and `list.rs` has all of a unit's. `own_resources.rs` follows a resource that has left the base,
//! and `restored.rs` knows it when it comes back. `list_items.rs` finds the items of a list that a change is about.

mod change;
mod finder;
mod group;
mod list;
mod list_items;
mod own_resources;
mod restored;

pub use change::WithheldChange;
pub use finder::WithheldFinder;
pub use group::{OpenChange, WithheldGroup};
pub use list::{WithheldChanges, listed};
pub use own_resources::take_samples;
pub use restored::WithoutRestored;
