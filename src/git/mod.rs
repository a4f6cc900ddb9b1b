//! The only code that runs `git` or knows `git2`.
//!
//! Repositories are read through the `git` command, so every kind of clone that Git can read works alike. Only the
//! old versions of files take a shorter way where they can, in `packs`.
//! Paths are from the repository's root, with `/` between their parts; the root itself is the empty path.

mod attribute_cache;
mod attributes;
mod batch;
mod branches;
mod cache;
mod command;
mod commit;
mod comparing;
mod convert;
mod head;
mod index_lock;
mod line_diff;
mod line_merge;
mod listing;
mod log;
mod merge;
mod objects;
mod packs;
mod partial_clone;
mod path_set;
mod private_index;
mod programs;
mod ranges;
mod refs;
mod remote;
mod repo;
mod search;
mod settings;
mod store;
mod typed_paths;
mod warnings;
mod worktree;

pub use branches::Branch;
pub use cache::Cache;
pub use commit::CommitDraft;
pub use comparing::{BranchTip, CommitStamp};
pub use convert::StoredVersion;
pub use head::Head;
pub use index_lock::IndexLock;
pub use line_diff::changed_lines;
pub use line_merge::{ConflictMarkers, ConflictStyle, Favor, line_merge, line_merge_favoring_ours};
pub use log::{CommitInfo, LogEntry};
pub use merge::{ConflictStages, FastForward, MergeEnding, MergeMessage, TreeMerge};
pub use objects::{FileChange, Tree, TreeEntry};
pub use path_set::PathSet;
pub use private_index::{IndexEdits, IndexEntries, IndexEntry, PrivateIndex};
pub use ranges::{CommitRange, DatedCommit};
pub use refs::Tag;
pub use repo::{LOCATION_VARIABLES, Repo};
pub use search::files_containing;
pub use warnings::take_warnings;
pub use worktree::{RepoView, is_executable, quoted};
