//! The first step of a merge: finding what is a version of what. No policy has a say in it.
//!
//! Files and resources are aligned once for the whole merge, since a resource may move to another file. The entries of
//! a map and the items of a list are aligned when the plan comes to them, so an unchanged subtree costs nothing.

mod files;
mod join;
mod list_items;
mod map_entries;
mod replacements;
mod resources;

pub use files::{FileVersions, align_files, moved_files};
pub use join::{Positions, join, sequences};
pub use list_items::{AlignedItems, ListVersions};
pub use map_entries::align_entries;
pub use resources::{AlignedResource, Alignment, Container, FileId, ITEMS_KEY, ListId, ResourceVersion};
