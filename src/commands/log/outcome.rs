//! The result of `git unit log`. Files are named from the root.

use jiff::Timestamp;

use super::commits::Period;
use crate::base::Oid;
use crate::format::Unreadable;
use crate::git::CommitInfo;
use crate::merge::Change;
use crate::resource::ResourceRef;

/// The changes of some commits.
pub struct Timeline {
    pub period: Period,
    /// The commit that landed last comes first.
    pub entries: Vec<TimelineEntry>,
    /// How many commits have changes that were asked for, and are left out because they or their authors are ignored.
    pub passed_over: usize,
    /// How many commits changed nothing in the scope but files that are no configuration.
    pub with_only_other_files: usize,
}

/// One commit, with what it changed.
pub struct TimelineEntry {
    pub commit: CommitInfo,
    /// When it reached the branch: the committer's time of `merged_by`, or else its own.
    pub landed: Timestamp,
    /// The merge that brought it from another branch.
    pub merged_by: Option<Oid>,
    /// It is a merge, so its old values are those that its parents give when they are merged.
    pub is_merge: bool,
    pub changes: Vec<LoggedChange>,
    pub moves: Vec<Move>,
    pub notes: Vec<LogNote>,
    /// The files that it changed too, and that have no format that we read.
    pub other_files: Vec<String>,
}

/// One change. The old value is ours, and the new one theirs.
pub struct LoggedChange {
    pub change: Change,
    /// If a whole resource came or went, a change for each of its fields that was asked for. Otherwise it is empty.
    pub fields: Vec<Change>,
    /// How many `fields` there would be without an address or a filter.
    pub field_count: usize,
}

/// A file that got another path, or a resource that went to another file.
#[derive(Clone)]
pub struct Move {
    pub from: ResourceRef,
    pub to: ResourceRef,
    pub is_whole_file: bool,
}

/// Why a commit's changes are not simply those to its parent's fields.
#[derive(Clone)]
pub enum LogNote {
    /// The commit's version of a file does not parse, so it is compared by line.
    Unparsed { file: String, why: Unreadable },
    /// The parent's version of a file does not parse. `compared_with` has the last one that does, if one was found.
    ParentUnparsed { file: String, compared_with: Option<Oid> },
    /// A shallow clone ends here, so what the commit changed is unknown.
    Boundary,
}

impl LogNote {
    /// The file that it is about.
    pub fn file(&self) -> Option<&str> {
        match self {
            LogNote::Unparsed { file, .. } | LogNote::ParentUnparsed { file, .. } => Some(file),
            LogNote::Boundary => None,
        }
    }
}
