//! Finds the edits that have no effect on a target. The target is rendered without the edit, and the outputs are compared.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::comparison::{Comparison, RenderedSide};
use super::edits::Edit;
use super::output::Output;
use crate::base::{RepoPath, below};
use crate::format::yaml;
use crate::merge::{Change, Subject};
use crate::render::{CHART_FILE, FailureKind, Renderer, Tool};
use crate::tree::{Side, Value};

/// How often one target is rendered to try single edits. Further edits stay undecided.
pub const MAX_TRIALS: usize = 40;

/// What an edit does to one target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Arrives,
    Hidden,
    /// The target does not build, or the edit cannot be tried alone.
    Unknown,
    /// It is past [`MAX_TRIALS`].
    NotTried,
}

/// Whether an edit of the file is meant to change what the target renders. One of a chart's description is not.
pub fn is_source_of(side: &RenderedSide, file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    if !side.inputs.is_touched_by(file) || name == CHART_FILE {
        return false;
    }
    let is_named = side.inputs.looked_for().contains(&RepoPath::new(file));
    match &side.target.tool {
        Tool::Kustomize => is_named || name == "values.yaml",
        Tool::Helm { values } => name == "values.yaml" || values.iter().any(|path| **path == *file),
        Tool::Command { inputs, .. } => !inputs.is_empty() || below(&side.target.dir, file).is_some(),
    }
}

/// The effect of each edit that is meant for the `new` side of a target, by its position among the `edits`.
pub fn effects(
    renderer: &Renderer,
    new: &RenderedSide,
    comparison: &Comparison,
    edits: &[Edit],
) -> Vec<(usize, Effect)> {
    // Which other files a command reads is not known, and its directory may well hold a README.
    let may_be_read = |edit: &Edit| edit.change.subject != Subject::File || new.target.tool == Tool::Kustomize;
    let own = edits.iter().positions(|edit| is_source_of(new, &edit.file) && may_be_read(edit)).collect_vec();
    let Ok(output) = &new.output else { return own.into_iter().map(|edit| (edit, Effect::Unknown)).collect() };

    let own_edits = own.iter().map(|&edit| &edits[edit]).collect_vec();
    let mut evident = FxHashSet::default();
    for precision in [Precision::LastKey, Precision::Address] {
        evident.extend(evident_edits(&own_edits, &comparison.changes, precision).into_iter().map(|at| own[at]));
    }
    let (evident, doubtful): (Vec<usize>, Vec<usize>) = own.into_iter().partition(|edit| evident.contains(edit));

    let try_edit = |(trial, edit): (usize, usize)| {
        let is_allowed = trial < MAX_TRIALS;
        (edit, if is_allowed { effect_of(renderer, new, output, comparison, &edits[edit]) } else { Effect::NotTried })
    };
    let mut effects: Vec<_> = doubtful.into_par_iter().enumerate().with_max_len(1).map(try_edit).collect();
    effects.extend(evident.into_iter().map(|edit| (edit, Effect::Arrives)));
    effects
}

fn effect_of(renderer: &Renderer, new: &RenderedSide, output: &Output, comparison: &Comparison, edit: &Edit) -> Effect {
    let Some(bytes) = edit.file_without() else { return Effect::Unknown };
    match Output::read(renderer.render(&new.target, &new.inputs.with_file(&edit.file, bytes))) {
        Ok(without_edit) => {
            let is_varying = |change: &Change| comparison.varying_in_new.has(change, Side::Ours);
            if output.changes_to(&without_edit).iter().all(is_varying) { Effect::Hidden } else { Effect::Arrives }
        }
        // The target needs the edit in order to build.
        Err(failure) if matches!(failure.kind, FailureKind::BuildFailed) => Effect::Arrives,
        Err(_) => Effect::Unknown,
    }
}

/// How much of its place an edit must have in common with a rendered change.
#[derive(Clone, Copy)]
enum Precision {
    LastKey,
    Address,
}

/// The positions of the edits that need no trial: the output has a change with the same place, old value and new value,
/// and no other edit could account for it.
fn evident_edits(edits: &[&Edit], rendered: &[Change], precision: Precision) -> Vec<usize> {
    let signature = |change: &Change| {
        let place = match precision {
            Precision::LastKey => change.field_path.field().to_owned(),
            Precision::Address => {
                let object = change.resource_ref().name.map(|name| format!("{}/{}", name.kind, name.name));
                format!("{}:{}", object.unwrap_or_default(), change.field_path.path())
            }
        };
        (place, [&change.data.ours, &change.data.theirs].map(|value| value.as_ref().map(Value::digest)))
    };
    let in_output: FxHashSet<_> = rendered.iter().map(signature).collect();
    let signatures = edits.iter().map(|edit| signature(&edit.change)).collect_vec();
    let counts = signatures.iter().counts();
    let is_only_match = |at: &usize| counts[&signatures[*at]] == 1 && in_output.contains(&signatures[*at]);

    // An overlay can set the same value in another form, as in a patch that is written as a string.
    let texts = edits.iter().map(|edit| (&edit.file, edited_text(&edit.change))).into_group_map();
    let texts = texts.into_iter().map(|(file, texts)| (file, texts.join("\n"))).collect_vec();
    let is_in_other_file = |at: &usize| {
        let own_text = edited_text(&edits[*at].change);
        texts.iter().any(|(file, text)| **file != edits[*at].file && text.contains(&own_text))
    };
    (0..edits.len()).filter(is_only_match).filter(|at| !is_in_other_file(at)).collect()
}

/// The value that an edit sets, or else the one that it deletes.
fn edited_text(change: &Change) -> String {
    let value = change.data.theirs.as_ref().or(change.data.ours.as_ref());
    value.map_or(String::new(), |value| value.text().map_or_else(|| yaml::inline(value), str::to_owned))
}
