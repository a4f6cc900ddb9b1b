//! `git unit diff --rendered -o json`.

use std::io;

use serde::Serialize;

use super::json::{ChangeJson, JSON_VERSION};
use super::options::DisplayOptions;
use super::screen::Screen;
use crate::base::{RepoPath, shown};
use crate::commands::{ComparedTarget, HiddenEdit, RenderedDiff, SharedChange, TargetStatus};
use crate::render::{RenderFailure, RenderTarget};

#[derive(Serialize)]
struct RenderedDiffJson<'a> {
    version: u32,
    from: &'a str,
    to: &'a str,
    targets: Vec<TargetJson<'a>>,
    changes: Vec<SharedChangeJson>,
    hidden: Vec<HiddenEditJson>,
    bases: &'a [String],
    warnings: &'a [String],
}

#[derive(Serialize)]
struct TargetJson<'a> {
    name: String,
    dir: &'a str,
    renderer: &'a str,
    values: &'a [RepoPath],
    status: TargetStatus,
    old_name: Option<String>,
    old_failure: Option<FailureJson<'a>>,
    new_failure: Option<FailureJson<'a>>,
    varying_fields: &'a [String],
}

#[derive(Serialize)]
struct FailureJson<'a> {
    cause: &'a str,
    hint: &'a str,
}

#[derive(Serialize)]
struct SharedChangeJson {
    #[serde(flatten)]
    change: ChangeJson,
    targets: Vec<String>,
    /// The resource's name in each target.
    resources: serde_json::Map<String, serde_json::Value>,
}

#[derive(Serialize)]
struct HiddenEditJson {
    #[serde(flatten)]
    change: ChangeJson,
    hidden_in: Vec<String>,
    reaches: Vec<String>,
    undecided: Vec<String>,
}

/// Prints the targets, the changes and the hidden edits as JSON.
pub fn rendered_diff_json(screen: &mut Screen, diff: &RenderedDiff, options: DisplayOptions) -> io::Result<()> {
    let name = |position: &usize| diff.targets[*position].target.label();
    let change_json = |shared: &SharedChange| SharedChangeJson {
        change: ChangeJson::of(options, "", &shared.change),
        targets: shared.targets.iter().map(|(target, _)| name(target)).collect(),
        resources: shared
            .targets
            .iter()
            .map(|(target, resource)| (name(target), resource.to_string().into()))
            .collect(),
    };
    let hidden_json = |edit: &HiddenEdit| HiddenEditJson {
        change: ChangeJson::of(options, "", &edit.change),
        hidden_in: edit.hidden_in.iter().map(name).collect(),
        reaches: edit.reaches.iter().map(name).collect(),
        undecided: edit.undecided.iter().map(name).collect(),
    };
    let [from, to] = &diff.names;
    screen.json(&RenderedDiffJson {
        version: JSON_VERSION,
        from,
        to,
        targets: diff.targets.iter().map(target_json).collect(),
        changes: diff.changes.iter().map(change_json).collect(),
        hidden: diff.hidden.iter().map(hidden_json).collect(),
        bases: &diff.bases,
        warnings: &diff.warnings,
    })
}

fn target_json(compared: &ComparedTarget) -> TargetJson<'_> {
    let ComparedTarget { target, status, old_target, failures: [old_failure, new_failure], varying_fields } = compared;
    TargetJson {
        name: target.label(),
        dir: shown(&target.dir),
        renderer: target.tool.name(),
        values: target.values(),
        status: *status,
        old_name: old_target.as_ref().map(RenderTarget::label),
        old_failure: old_failure.as_ref().map(failure_json),
        new_failure: new_failure.as_ref().map(failure_json),
        varying_fields,
    }
}

fn failure_json(failure: &RenderFailure) -> FailureJson<'_> {
    FailureJson { cause: &failure.cause, hint: &failure.hint }
}
