//! What a rendered diff finds.

use serde::Serialize;

use crate::merge::Change;
use crate::render::{RenderFailure, RenderTarget};
use crate::resource::ResourceRef;

/// What differs between the renderings of two sides. Its parts name a target by its position in `targets`.
pub struct RenderedDiff {
    /// The names of the old side and the new one.
    pub names: [String; 2],
    pub targets: Vec<ComparedTarget>,
    pub changes: Vec<SharedChange>,
    pub hidden: Vec<HiddenEdit>,
    /// The bases that the change touches, which were rendered only as a part of the targets that use them.
    pub bases: Vec<String>,
    pub warnings: Vec<String>,
}

impl RenderedDiff {
    /// Whether it compares two targets with each other, and not the versions of each.
    pub fn is_of_two_targets(&self) -> bool {
        self.targets.iter().any(|target| target.old_target.is_some() && target.status != TargetStatus::Moved)
    }

    /// Whether every target is known to render alike on both sides.
    pub fn is_same(&self) -> bool {
        self.targets.iter().all(|target| target.status == TargetStatus::Unchanged)
    }
}

/// An overlay or a chart whose two sides were compared.
pub struct ComparedTarget {
    /// It is as the new side has it, unless it was deleted.
    pub target: RenderTarget,
    pub status: TargetStatus,
    /// The target of the old side, if that is another.
    pub old_target: Option<RenderTarget>,
    /// Why the old side and the new one do not build.
    pub failures: [Option<RenderFailure>; 2],
    /// The addresses of the fields that differ on every run, and so could not be compared.
    pub varying_fields: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetStatus {
    Unchanged,
    Changed,
    Added,
    Deleted,
    Moved,
    /// At least one side does not build.
    Failed,
}

/// A change that one target has, or that several have alike.
pub struct SharedChange {
    /// Its resource has a name that fits all of the targets.
    pub change: Change,
    /// Each target that has it, with the resource's name there.
    pub targets: Vec<(usize, ResourceRef)>,
}

/// An edit of a source file without which some target would render just the same.
pub struct HiddenEdit {
    /// Its file is named from the root.
    pub change: Change,
    pub hidden_in: Vec<usize>,
    pub reaches: Vec<usize>,
    /// The targets that read its file, but of which neither is known.
    pub undecided: Vec<usize>,
}
