//! Who last set each field: the walk through history, its cache, and the `MutationSources` index.
//!
//! Each version of a file gets a tree of marks, made from its parents' marks by comparing values. Unchanged subtrees
//! share their marks, so a version costs what changed in it.

mod attribute;
mod cache;
mod filter;
mod follow;
mod history;
mod layers;
mod mark;
mod moves;
mod outcome;
mod query;
mod reader;
mod setters;
mod sources;
mod subjects;
mod walk;

pub use filter::BlameFilter;
pub use follow::taken_from;
pub use history::{FileHistory, FileVersion};
pub use layers::{Layers, layers};
pub use mark::ChangeKind;
pub use outcome::{Blame, BlameWarning, BlamedField, BlamedResource, PastValue, UpstreamHop};
pub use query::{BlameQuery, IgnoredCommits, blame};
pub use setters::LastSetters;
pub use sources::MutationSources;
