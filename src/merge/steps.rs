//! Runs the steps of a merge: align, plan, write and verify.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::align::{Alignment, Container, FileId, FileVersions, align_files};
use super::by_line::MergeByLine;
use super::change::Change;
use super::note::Note;
use super::plan::{ContentPlan, DecisionLog, Decisions, EmbeddedFile, HostString, LineMerge, PlanContext, plan_file};
use super::policy::{Decision, LayoutRule, Policy, Symmetric};
use super::{verify, write};
use crate::base::UnitPath;
use crate::resource::{ParsedFile, SchemaCatalog, Snapshot};
use crate::tree::{Side, Sides, Value};

/// The result of a merge.
pub struct Merged {
    pub snapshot: Snapshot,
    pub decisions: Vec<Decision>,
    pub notes: Vec<Note>,
    /// The files that did not read back as planned, and that were merged as one field instead.
    pub merged_whole: Vec<UnitPath>,
    /// Their new path for each file of the base that they renamed.
    pub renames: BTreeMap<UnitPath, UnitPath>,
}

/// Merges their changes since the base into ours, as far as the policy takes them.
pub fn merge(snapshots: Sides<&Snapshot>, policy: &dyn Policy) -> Merged {
    merge_files(snapshots, policy, None, None)
}

/// As [`merge`], for snapshots that have one file each, at one path. `by_line` is that of their texts.
pub(super) fn merge_one_file(snapshots: Sides<&Snapshot>, policy: &dyn Policy, by_line: &MergeByLine) -> Merged {
    merge_files(snapshots, policy, None, Some(by_line))
}

/// The decisions that a merge would make. No file is written.
pub fn decide(snapshots: Sides<&Snapshot>, policy: &dyn Policy) -> Vec<Decision> {
    decide_files(snapshots, policy, None)
}

/// What differs between two snapshots. In each change, the old value is ours and the base's, and the new one is theirs.
pub fn differences(old: &Snapshot, new: &Snapshot) -> Vec<Change> {
    decide(Sides::new(old, old, new), &Symmetric(Side::Theirs)).into_iter().map(|decision| decision.change).collect()
}

fn merge_files(
    snapshots: Sides<&Snapshot>,
    policy: &dyn Policy,
    host: Option<&HostString>,
    by_line: Option<&MergeByLine>,
) -> Merged {
    let (files, catalog) = (align_files(snapshots), catalog_of(snapshots));
    // A file that fails verification is merged as one field. Its resources can then move to no other file, so the whole
    // merge starts again.
    let mut indivisible = BTreeSet::new();
    loop {
        let alignment = Alignment::new(&files, &indivisible, policy);
        let context = PlanContext { policy, alignment: &alignment, catalog: &catalog, host, merge_embedded };
        let results: Vec<_> =
            (0..files.len()).into_par_iter().map(|file| plan_write_verify(&context, FileId(file), by_line)).collect();
        let (merged, failed): (Vec<MergedFile>, Vec<FileId>) = results.into_iter().partition_result();
        if failed.is_empty() {
            let snapshot = merged.iter().filter_map(|merged| merged.file.clone()).collect();
            let (decisions, notes): (Vec<_>, Vec<_>) =
                merged.into_iter().map(|merged| merged.decisions.into_reported()).unzip();
            return Merged {
                snapshot,
                decisions: decisions.into_iter().flatten().collect(),
                notes: notes.into_iter().flatten().collect(),
                merged_whole: indivisible.iter().filter_map(|id| Some(files[id.0].first()?.path.clone())).collect(),
                renames: their_renames(&files),
            };
        }
        indivisible.extend(failed);
    }
}

struct MergedFile {
    /// It is `None` if the result has no such file.
    file: Option<Arc<ParsedFile>>,
    decisions: Decisions,
}

/// Plans, writes and verifies one file. The error is the id of a file that did not read back as planned.
fn plan_write_verify<'a>(
    context: &'a PlanContext<'a>,
    id: FileId,
    by_line: Option<&MergeByLine>,
) -> Result<MergedFile, FileId> {
    let (plan, log) = plan_file(context, id);
    let planned_data = match &plan {
        ContentPlan::Documents(documents) => Some(documents.data()),
        _ => None,
    };
    if let Some(file) = planned_data.as_ref().and_then(|data| agreeing_line_merge(context, id, data, &log, by_line)) {
        tracing::debug!(path = %file.path, "Git's merge by line has the planned data, and is the result");
        let decisions = log.decide_comments(context.policy, LineMerge::Agrees);
        return Ok(MergedFile { file: Some(file), decisions });
    }
    let decisions = log.decide_comments(context.policy, LineMerge::Unusable);
    let file = write::write_file(&plan, &decisions, context.alignment.file(id), context.layout());
    if let (Some(file), Some(data)) = (&file, &planned_data)
        && !verify::has_planned_data(file, data)
    {
        tracing::debug!(path = %file.path, "the written file does not have the planned data, so it counts as one field");
        return Err(id);
    }
    Ok(MergedFile { file, decisions })
}

/// Git's merge by line, if it is clean and has the planned data. That is the result that people expect to see.
fn agreeing_line_merge(
    context: &PlanContext,
    id: FileId,
    data: &Value,
    log: &DecisionLog,
    by_line: Option<&MergeByLine>,
) -> Option<Arc<ParsedFile>> {
    if context.layout() == LayoutRule::KeepOurs
        || context.alignment.has_moves(Container::File(id))
        || !log.allows_line_merge(context.policy)
    {
        return None;
    }
    let versions = context.alignment.file(id);
    write::merge_by_line(versions, by_line).filter(|file| verify::line_merge_has_planned_data(file, data, versions))
}

fn decide_files(snapshots: Sides<&Snapshot>, policy: &dyn Policy, host: Option<&HostString>) -> Vec<Decision> {
    let (files, catalog, indivisible) = (align_files(snapshots), catalog_of(snapshots), BTreeSet::new());
    let alignment = Alignment::new(&files, &indivisible, policy);
    let context =
        PlanContext { policy, alignment: &alignment, catalog: &catalog, host, merge_embedded: decide_embedded };
    let decide_file = |file: usize| {
        let (_, log) = plan_file(&context, FileId(file));
        let (decisions, _) = log.decide_comments(policy, LineMerge::Unusable).into_reported();
        decisions
    };
    (0..files.len()).into_par_iter().flat_map_iter(decide_file).collect()
}

/// Merges the configuration in a string. It fails unless the result is one verified document.
fn merge_embedded(snapshots: Sides<&Snapshot>, policy: &dyn Policy, host: &HostString) -> Option<EmbeddedFile> {
    let merged = merge_files(snapshots, policy, Some(host), None);
    let file = merged.snapshot.files.values().next()?;
    if !merged.merged_whole.is_empty() || file.parsed()?.documents().len() != 1 {
        return None;
    }
    Some(EmbeddedFile {
        text: String::from_utf8(file.blob.bytes.to_vec()).ok()?,
        decisions: merged.decisions,
        notes: merged.notes,
    })
}

/// Decides the changes in a string that holds configuration. Nothing will be written, so our text stands in for the result.
fn decide_embedded(snapshots: Sides<&Snapshot>, policy: &dyn Policy, host: &HostString) -> Option<EmbeddedFile> {
    let text = String::from_utf8(snapshots.ours.files.values().next()?.blob.bytes.to_vec()).ok()?;
    Some(EmbeddedFile { text, decisions: decide_files(snapshots, policy, Some(host)), notes: Vec::new() })
}

/// The schemas of the CRDs on both sides. Where both have one, ours counts.
fn catalog_of(snapshots: Sides<&Snapshot>) -> SchemaCatalog {
    let mut catalog = snapshots.theirs.catalog();
    catalog.extend(&snapshots.ours.catalog());
    catalog
}

fn their_renames(files: &[FileVersions]) -> BTreeMap<UnitPath, UnitPath> {
    let mut renames = BTreeMap::new();
    for file in files {
        if let (Some(old), Some(new)) = (file.base, file.theirs)
            && old.path != new.path
        {
            renames.insert(old.path.clone(), new.path.clone());
        }
    }
    renames
}
