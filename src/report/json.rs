//! The objects that several JSON outputs share. Their keys are released, and keep their names.

use serde::Serialize;

use super::changes::change_kind;
use super::options::DisplayOptions;
use crate::base::Oid;
use crate::blame::{Blame, ChangeKind};
use crate::git::CommitInfo;
use crate::merge::{Change, Reason, Subject};
use crate::tree::{Side, Value};
use crate::unit::Pin;

/// The `version` key of every JSON output.
pub const JSON_VERSION: u32 = 1;

/// A commit. For uncommitted edits the id is all zeros, and only the author is given.
#[derive(Serialize)]
pub struct CommitJson<'a> {
    commit: Option<String>,
    author: Option<&'a str>,
    email: Option<&'a str>,
    time: Option<&'a str>,
    summary: Option<&'a str>,
    boundary: bool,
}

impl<'a> CommitJson<'a> {
    /// What stands for the commit of a value whose file Git does not have.
    pub const NONE: CommitJson<'static> =
        CommitJson { commit: None, author: None, email: None, time: None, summary: None, boundary: false };

    /// A commit that a blame names.
    pub fn in_blame(blame: &'a Blame, commit: Oid) -> CommitJson<'a> {
        CommitJson::new(commit, blame.commits.get(&commit))
    }

    /// A commit that has been read.
    pub fn of(info: &'a CommitInfo) -> CommitJson<'a> {
        CommitJson::new(info.id, Some(info))
    }

    fn new(commit: Oid, info: Option<&'a CommitInfo>) -> CommitJson<'a> {
        CommitJson {
            commit: Some(commit.to_string()),
            author: Some(info.map_or(Blame::NOBODY, |info| &info.author)),
            email: info.map(|info| &*info.email),
            time: info.map(|info| &*info.time),
            summary: info.map(|info| &*info.summary),
            boundary: info.is_some_and(|info| info.boundary),
        }
    }
}

/// Where a change is.
#[derive(Serialize)]
pub struct LocationJson {
    resource: String,
    path: String,
    file: String,
    subject: Subject,
}

impl LocationJson {
    /// The location of a change whose files are named from `dir`.
    pub fn of(options: DisplayOptions, dir: &str, change: &Change) -> LocationJson {
        let resource = change.resource_ref().within(dir);
        LocationJson {
            resource: resource.to_string(),
            path: change.masked_path(options.masking).to_string(),
            file: resource.file.to_string(),
            subject: change.subject,
        }
    }
}

/// A change that a command made, or that a diff found.
#[derive(Serialize)]
pub struct ChangeJson {
    #[serde(flatten)]
    location: LocationJson,
    kind: ChangeKind,
    old: Option<Value>,
    new: Option<Value>,
    /// The flag that the field has afterwards. A diff has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protected: Option<bool>,
}

impl ChangeJson {
    /// A change whose files are named from `dir`, without a flag.
    pub fn of(options: DisplayOptions, dir: &str, change: &Change) -> ChangeJson {
        ChangeJson {
            location: LocationJson::of(options, dir, change),
            kind: change_kind(change),
            old: options.side(change, Side::Ours),
            new: options.side(change, Side::Theirs),
            protected: None,
        }
    }
}

/// A withheld change.
#[derive(Serialize)]
pub struct WithheldJson {
    #[serde(flatten)]
    location: LocationJson,
    reason: Reason,
    ours: Option<Value>,
    theirs: Option<Value>,
}

impl WithheldJson {
    /// A withheld change whose files are named from `dir`.
    pub fn of(options: DisplayOptions, dir: &str, change: &Change, reason: Reason) -> WithheldJson {
        WithheldJson {
            location: LocationJson::of(options, dir, change),
            reason,
            ours: options.side(change, Side::Ours),
            theirs: options.side(change, Side::Theirs),
        }
    }
}

/// A pin as the Unitfile has it, and whether its date has passed.
#[derive(Serialize)]
pub struct PinJson<'a> {
    #[serde(flatten)]
    pin: &'a Pin,
    expired: bool,
}

impl PinJson<'_> {
    /// The pin as it stands today.
    pub fn of(pin: &Pin) -> PinJson<'_> {
        PinJson { pin, expired: pin.is_expired() }
    }
}
