//! Runs a rendered diff: chooses the targets, renders and compares them, and tries the edits that may be hidden.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::comparison::{Comparison, RenderedSide, compare};
use super::edits::{Edit, edits_of};
use super::hidden::{Effect, MAX_TRIALS, effects, is_source_of};
use super::outcome::{ComparedTarget, HiddenEdit, RenderedDiff, TargetStatus};
use super::sharing::{NameAffixes, share};
use super::touched::{Versions, pair_moved, touched_targets};
use crate::base::{Progress, RepoPath, join, parents, problem, shown};
use crate::commands::DiffSide;
use crate::render::{CHART_FILE, FoundTarget, KUSTOMIZATION_NAMES, RenderTarget, Renderer, Tool};

/// Compares what two sides render to.
///
/// If the sides are one path at two times, it compares each target that the change touches, at or under the `paths` if
/// there are any. Else each side is one target. A side may then be a values file, and a path names its chart.
pub fn rendered_diff(
    renderer: &Renderer,
    sides: [DiffSide; 2],
    paths: &[RepoPath],
    progress: &dyn Progress,
) -> Result<RenderedDiff> {
    let differ = Differ { renderer, progress };
    if sides[0].path == sides[1].path { differ.diff_of_change(sides, paths) } else { differ.diff_of_two(sides, paths) }
}

struct Differ<'a> {
    renderer: &'a Renderer<'a>,

    progress: &'a dyn Progress,
}

/// All that is found of one target.
struct TargetResult {
    compared: ComparedTarget,
    comparison: Comparison,
    affixes: NameAffixes,
    /// The effect of each edit that is meant for it, by the edit's position.
    effects: Vec<(usize, Effect)>,
}

impl Differ<'_> {
    fn diff_of_change(&self, [old, new]: [DiffSide; 2], paths: &[RepoPath]) -> Result<RenderedDiff> {
        let repo = self.renderer.repo();
        let views = [&old.view, &new.view];
        let own_path = [RepoPath::new(&*old.path)];
        let paths = if paths.is_empty() && !old.path.is_empty() { &own_path[..] } else { paths };
        let committed = repo.changes(old.view.commit(), new.view.commit(), "")?.into_iter().map(|change| change.path);
        let changed: BTreeSet<String> = committed.chain(views.iter().flat_map(|view| view.dirty()).cloned()).collect();

        let touched = touched_targets(self.renderer, views, paths, &changed)?;
        let rendered = touched.targets.into_par_iter().with_max_len(1).map(|versions| self.render_both(versions));
        let rendered = pair_moved(rendered.collect::<Result<_>>()?);

        let ignored = rendered.iter().flatten().flatten().flat_map(|side| side.inputs.ignored()).unique().join(", ");
        let ignored_warning = (!ignored.is_empty())
            .then(|| format!("both sides were rendered with the work tree's {ignored}, which Git ignores"));

        let is_source = |file: &&str| rendered.iter().flat_map(|[_, new]| new).any(|side| is_source_of(side, file));
        let edits = edits_of(repo, views, &changed.iter().map(String::as_str).filter(is_source).collect_vec())?;
        let results =
            rendered.into_par_iter().with_max_len(1).filter_map(|sides| self.examine(sides, &edits).transpose());
        let results: Vec<TargetResult> = results.collect::<Result<_>>()?;
        let mut diff = outcome([old.name, new.name], results, edits);
        diff.bases = touched.bases;
        diff.warnings.extend(ignored_warning);
        Ok(diff)
    }

    fn diff_of_two(&self, [old, new]: [DiffSide; 2], paths: &[RepoPath]) -> Result<RenderedDiff> {
        let render = |side: &DiffSide| -> Result<RenderedSide> {
            let target = self.target_of(side, paths)?;
            let inputs = self.renderer.inputs(&target, &side.view)?;
            let rendered = RenderedSide::of(self.renderer, target, inputs)?;
            match rendered.output {
                Err(failure) => Err(problem(format!("{} does not build: {failure}", side.name), failure.hint)),
                Ok(_) => Ok(rendered),
            }
        };
        let (old_side, new_side) = rayon::join(|| render(&old), || render(&new));
        let mut results = Vec::from_iter(self.examine([Some(old_side?), Some(new_side?)], &[])?);
        for TargetResult { compared, comparison, .. } in &mut results {
            compared.status =
                if comparison.changes.is_empty() { TargetStatus::Unchanged } else { TargetStatus::Changed };
        }
        Ok(outcome([old.name, new.name], results, Vec::new()))
    }

    /// The target that a side names. A values file is for the chart among the `paths`, or else for the chart that holds it.
    fn target_of(&self, side: &DiffSide, paths: &[RepoPath]) -> Result<RenderTarget> {
        let present = self.renderer.repo().path_set(&side.view)?;
        if !present.has_file(&side.path) {
            return self.renderer.target(&side.view, &RepoPath::new(&*side.path));
        }
        let (dir, name) = side.path.rsplit_once('/').unwrap_or(("", &side.path));
        if self.renderer.options().command.is_some() {
            let hint = "with --render-with, name two directories, and the command runs in each";
            return Err(problem(format!("`{}` is a file", side.name), hint));
        }
        if name == CHART_FILE || KUSTOMIZATION_NAMES.contains(&name) {
            return self.renderer.target(&side.view, &RepoPath::new(dir));
        }
        let is_chart = |dir: &&str| present.has_file(&join(dir, CHART_FILE));
        let chart = match paths {
            [] => parents(&side.path).find(is_chart),
            [named] => Some(&**named).filter(is_chart),
            _ => None,
        };
        let Some(chart) = chart else {
            let hint = "name the chart's directory last, as in `git unit diff --rendered a.yaml b.yaml charts/web`";
            return Err(problem(format!("there is no chart for the values in `{}`", shown(&side.path)), hint));
        };
        let values = self.renderer.options().values.iter().cloned().chain([RepoPath::new(&*side.path)]).collect();
        Ok(RenderTarget { dir: RepoPath::new(chart), tool: Tool::Helm { values } })
    }

    fn render_both(&self, [old, new]: Versions<FoundTarget>) -> Result<Versions<RenderedSide>> {
        let render = |found: Option<FoundTarget>| {
            let Some(FoundTarget { target, inputs, .. }) = found else { return Ok(None) };
            self.progress.status(&format!("Rendering {}", target.label()));
            RenderedSide::of(self.renderer, target, inputs).map(Some)
        };
        let (old, new) = rayon::join(|| render(old), || render(new));
        Ok([old?, new?])
    }

    /// Compares the sides of one target, and tries the edits on it.
    fn examine(&self, [old, new]: Versions<RenderedSide>, edits: &[Edit]) -> Result<Option<TargetResult>> {
        let Some(latest) = new.as_ref().or(old.as_ref()) else { return Ok(None) };
        self.progress.status(&format!("Comparing {}", latest.target.label()));
        let comparison = compare(self.renderer, [old.as_ref(), new.as_ref()]);
        let failures = [&old, &new].map(|side| side.as_ref().and_then(|side| side.output.as_ref().err()).cloned());
        let old_target = old.as_ref().map(|old| old.target.clone()).filter(|target| *target != latest.target);
        let status = match (&old, &new) {
            (_, None) => TargetStatus::Deleted,
            _ if failures.iter().any(Option::is_some) => TargetStatus::Failed,
            (None, _) => TargetStatus::Added,
            _ if old_target.is_some() => TargetStatus::Moved,
            _ if comparison.changes.is_empty() => TargetStatus::Unchanged,
            _ => TargetStatus::Changed,
        };
        let varying_fields = comparison.varying_changes.iter().map(|change| change.masked_address()).collect();
        Ok(Some(TargetResult {
            compared: ComparedTarget { target: latest.target.clone(), status, old_target, failures, varying_fields },
            affixes: NameAffixes::of(self.renderer, latest)?,
            effects: new.as_ref().map_or(Vec::new(), |new| effects(self.renderer, new, &comparison, edits)),
            comparison,
        }))
    }
}

fn outcome(names: [String; 2], results: Vec<TargetResult>, edits: Vec<Edit>) -> RenderedDiff {
    let unjudged = |edit: Edit| HiddenEdit {
        change: edit.change,
        hidden_in: Vec::new(),
        reaches: Vec::new(),
        undecided: Vec::new(),
    };
    let mut hidden = edits.into_iter().map(unjudged).collect_vec();
    let mut warnings = Vec::new();
    for (target, result) in results.iter().enumerate() {
        for &(edit, effect) in &result.effects {
            match effect {
                Effect::Arrives => hidden[edit].reaches.push(target),
                Effect::Hidden => hidden[edit].hidden_in.push(target),
                Effect::Unknown | Effect::NotTried => hidden[edit].undecided.push(target),
            }
        }
        let not_tried = result.effects.iter().filter(|(_, effect)| *effect == Effect::NotTried).count();
        if not_tried > 0 {
            let name = result.compared.target.label();
            warnings
                .push(format!("{name}: {MAX_TRIALS} edits were tried one by one, and {not_tried} more may be hidden"));
        }
    }
    hidden.retain(|edit| !edit.hidden_in.is_empty());

    let changes = share(results.iter().map(|result| (&result.comparison.changes[..], &result.affixes)));
    let targets = results.into_iter().map(|result| result.compared).collect();
    RenderedDiff { names, targets, changes, hidden, bases: Vec::new(), warnings }
}
