//! Who last set each field: the walk through history, its cache, and the `MutationSources` index.
//!
//! Each version of a file gets a tree of marks, made from its parents' marks by comparing values. Unchanged subtrees
//! share their marks, so a version costs what changed in it.

mod attribute;
mod cache;
mod follow;
mod history;
mod layers;
mod mark;
mod moves;
mod outcome;
mod query;
mod reader;
mod setters;
mod sieve;
mod sources;
mod subjects;
mod walk;

pub use follow::taken_from;
pub use history::{History, Version};
pub use layers::{Layers, layers};
pub use mark::ChangeKind;
pub use outcome::{Blame, BlamedField, BlamedResource, Hop, Past, Warning};
pub use query::{Query, Skip, blame};
pub use setters::Setters;
pub use sieve::Sieve;
pub use sources::MutationSources;
