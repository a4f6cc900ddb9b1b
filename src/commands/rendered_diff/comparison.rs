//! Renders both sides of one target, and sets aside what differs on every run.

use rustc_hash::FxHashSet;

use super::output::Output;
use crate::merge::Change;
use crate::render::{Inputs, RenderFailure, RenderOptions, RenderTarget, Renderer, Tool};
use crate::resource::ResourceRef;
use crate::tree::{Path, Side};

/// A target as one side has it, with what came of rendering it.
pub struct RenderedSide {
    pub target: RenderTarget,
    pub inputs: Inputs,
    pub output: Result<Output, RenderFailure>,
}

impl RenderedSide {
    /// A build that fails is a result. Only what would stop every build, such as a missing program, is an error.
    pub fn of(renderer: &Renderer, target: RenderTarget, inputs: Inputs) -> anyhow::Result<RenderedSide> {
        match Output::read(renderer.render(&target, &inputs)) {
            Err(failure) if failure.stops_all() => Err(failure.into_error()),
            output => Ok(RenderedSide { target, inputs, output }),
        }
    }

    /// Kustomize always prints the same, unless an argument lets it run Helm or a plugin.
    fn may_vary(&self, options: &RenderOptions) -> bool {
        self.target.tool != Tool::Kustomize || !options.kustomize_arguments.is_empty()
    }

    fn render_again(&self, renderer: &Renderer) -> Option<Output> {
        Output::read(renderer.render_afresh(&self.target, &self.inputs)).ok()
    }
}

/// Some places in an output.
#[derive(Default)]
pub struct FieldSet(FxHashSet<(ResourceRef, Path)>);

impl FieldSet {
    /// The places that the changes have on one side.
    fn of(changes: &[Change], side: Side) -> FieldSet {
        FieldSet(changes.iter().filter_map(|change| place_of(change, side)).collect())
    }

    /// Whether it has the place that the change has on one side.
    pub fn has(&self, change: &Change, side: Side) -> bool {
        place_of(change, side).is_some_and(|place| self.0.contains(&place))
    }
}

fn place_of(change: &Change, side: Side) -> Option<(ResourceRef, Path)> {
    Some((change.resource_refs[side].clone()?, change.field_path.path()))
}

/// What differs between the two sides of one target.
#[derive(Default)]
pub struct Comparison {
    pub changes: Vec<Change>,
    /// The differences that another run would show too, without any edit.
    pub varying_changes: Vec<Change>,
    /// The fields of the new output that differ on every run.
    pub varying_in_new: FieldSet,
}

/// Compares two sides, of which one may be absent. If either does not build, there is nothing to compare.
pub fn compare(renderer: &Renderer, sides: [Option<&RenderedSide>; 2]) -> Comparison {
    let outputs = sides.map(|side| side.map_or(Ok(Output::empty()), |side| side.output.clone()));
    let [Ok(old), Ok(new)] = outputs else { return Comparison::default() };
    let changes = old.changes_to(&new);
    let second_outputs = match sides {
        [Some(old_side), Some(new_side)] if !changes.is_empty() && new_side.may_vary(renderer.options()) => {
            rayon::join(|| old_side.render_again(renderer), || new_side.render_again(renderer))
        }
        _ => (None, None),
    };
    let (Some(old_again), Some(new_again)) = second_outputs else {
        return Comparison { changes, ..Comparison::default() };
    };

    let varying_in_old = FieldSet::of(&old.changes_to(&old_again), Side::Ours);
    let varying_in_new = FieldSet::of(&new.changes_to(&new_again), Side::Ours);
    if varying_in_old.0.is_empty() && varying_in_new.0.is_empty() {
        return Comparison { changes, ..Comparison::default() };
    }
    let changed_again = FieldSet::of(&old_again.changes_to(&new_again), Side::Theirs);
    let is_varying = |change: &Change| {
        match (varying_in_old.has(change, Side::Ours), varying_in_new.has(change, Side::Theirs)) {
            (true, true) => true,
            (false, false) => false,
            // A value that was fixed and is now random has changed. A time that only one side had from the cache has not.
            _ => !changed_again.has(change, Side::Theirs),
        }
    };
    let (varying_changes, changes) = changes.into_iter().partition(is_varying);
    Comparison { changes, varying_changes, varying_in_new }
}
