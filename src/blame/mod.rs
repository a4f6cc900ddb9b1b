//! Finds the commit that last set each field. It also holds the cache of that work, and the `MutationSources` index.
//!
//! Each version of a file gets a tree of *marks*, which name a commit for each field. They are made from the marks of
//! its parents by comparing values. Unchanged subtrees share their marks, so a version costs only what changed in it.
//!
//! A blame has five steps. [`blame`] is in `follow.rs`, and calls `steps.rs` for the first four:
//!
//! 1. `file_group.rs` reads the files that the query is about, with the provenance that their units give them.
//! 2. `history.rs` finds which commit made each version of each file.
//! 3. `walk.rs` marks each file's versions, oldest first. `marker.rs` compares the values. `moves.rs` and
//!    `file_chains.rs` find the resources that came from other files, and `subtree_moves.rs` follows a subtree within one.
//! 4. `attribute.rs` joins the marks of the newest version with the provenance. The result is a [`Blame`].
//! 5. `follow.rs` goes on into each value's upstream, if the query asks for that.
//!
//! `text_lines.rs` gives each line of a text its commit, and `whole_strings.rs` blames YAML strings as texts.
//! `rendered/` makes the same marks for what Kustomize, Helm or another program renders.

mod absences;
mod annotated_file;
mod attribute;
mod blamed_resource;
mod blob_changes;
mod deleted_fields;
mod file_chains;
mod file_group;
mod file_marks;
mod filter;
mod follow;
mod grep;
mod histories;
mod history;
mod known_blobs;
mod layers;
mod mark;
mod marker;
mod moves;
mod no_match;
mod once_map;
mod outcome;
mod query;
mod removals;
mod rendered;
mod search;
mod setters;
mod sources;
mod steps;
mod subtree_matching;
mod subtree_moves;
mod text_lines;
mod uncommitted;
mod version_reader;
mod versions;
mod walk;
mod warning;
mod whole_strings;

pub use annotated_file::{AnnotatedFile, FieldOnLine, annotated_files};
pub use deleted_fields::DeletedFields;
pub use filter::BlameFilter;
pub use follow::{blame, upstream_as_taken};
pub use grep::Grep;
pub use history::{FileHistory, FileVersion};
pub use layers::{Layers, blame_layers};
pub use mark::ChangeKind;
pub use no_match::LINES_HINT;
pub use outcome::{Blame, BlamedField, BlamedResource};
pub use query::{BlameQuery, IgnoredCommits, WholeStrings};
pub use rendered::blame_rendered;
pub use setters::LastSetters;
pub use sources::MutationSources;
pub use warning::BlameWarning;
