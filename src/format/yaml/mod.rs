//! YAML, read as Kubernetes reads it.
//!
//! `tree_builder` parses a whole text into a tree with spans. Blame reads thousands of versions of one file and needs
//! only their data, so `incremental`, `local_edit` and `fast_path` avoid the parser for most of each version.
//! A merge needs the spans of several versions, and `shared_runs` takes what it can of those from one that is parsed.

mod collection_value;
mod comments;
mod events;
mod fast_path;
mod format;
mod incremental;
mod local_edit;
mod merge_keys;
mod outline;
mod print;
mod scalar;
mod shared_runs;
mod skim;
mod to_json;
mod tree_builder;

pub use comments::CommentSource;
pub use format::Yaml;
pub use merge_keys::{keys_above_merge_key, merged_maps};
pub use print::{ItemLayout, document, document_with_comments, inline, inline_string};
pub use scalar::kind_of;
pub use to_json::to_json;
