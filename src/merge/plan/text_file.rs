//! Plans a file that is not merged as data: a text by line, and anything else as one field.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::decisions::DecisionLog;
use super::model::{Choice, ContentPlan, LinePlan};
use super::planner::PlanContext;
use crate::base::short_hash;
use crate::merge::align::{FileId, FileVersions};
use crate::merge::change::{Change, Subject};
use crate::merge::lines::{self, without_line_end};
use crate::resource::{FieldPath, ResourceRef, Schema, Secrecy, has_secret_object, secret_value_lines};
use crate::tree::{Side, Sides, Value};

pub fn plan_text_file<'a>(context: &PlanContext, file: FileId, log: &mut DecisionLog) -> ContentPlan<'a> {
    let versions = context.alignment.file(file);
    let copy = |side: Side| if versions[side].is_some() { ContentPlan::Copy(side) } else { ContentPlan::Absent };
    let contents = versions.each(|version| (&version.blob.bytes, version.blob.mode.is_regular()));
    if contents.winner() == Some(Side::Ours) {
        return copy(Side::Ours);
    }
    let is_text = versions.iter().flatten().all(|version| version.blob.is_text() && !version.is_sealed());
    if is_text && versions.ours.is_some() && versions.theirs.is_some() && !context.alignment.is_indivisible(file) {
        ContentPlan::Lines(plan_lines(context, versions, log))
    } else {
        copy(decide_whole_file(context, versions, log))
    }
}

fn plan_lines(context: &PlanContext, versions: FileVersions, log: &mut DecisionLog) -> LinePlan {
    let texts = versions.map(|version| version.map_or(&[][..], |file| &file.blob.bytes));
    let lines = texts.map(|text| lines::split_bytes(text).into_iter().map(without_line_end).collect_vec());
    let lines = lines.map(Vec::as_slice);
    let secrecies = texts.map(|text| secrecy_of_lines(text));
    let mut plan = LinePlan::default();
    for hunk in lines::their_hunks(lines) {
        let values = lines::lines_in(lines, &hunk).map(|lines| as_string(lines));
        let in_hunk = lines::lines_in(secrecies.map(Vec::as_slice), &hunk);
        let secrecy = in_hunk.iter().flat_map(|lines| lines.iter().copied()).max().unwrap_or(Secrecy::None);
        let change = Change { secrecy, ..file_change(context, versions, Subject::Lines, values) };
        let verdict = context.policy.decide(&change);
        plan.0.push((hunk, Choice::Decision(log.record(change, verdict))));
    }
    plan
}

/// What the rest of a file says about each line. All lines are secret if it has a Secret, as a Helm template may.
fn secrecy_of_lines(text: &[u8]) -> Vec<Secrecy> {
    let lines = lines::split_bytes(text).into_iter().map(String::from_utf8_lossy).collect_vec();
    if has_secret_object(&String::from_utf8_lossy(text)) {
        return vec![Secrecy::Certain; lines.len()];
    }
    secret_value_lines(lines.iter().map(|line| &**line))
}

fn as_string(lines: &[&[u8]]) -> Option<Value> {
    if lines.is_empty() {
        return None;
    }
    Some(Value::string(lines.iter().map(|line| String::from_utf8_lossy(line)).join("\n")))
}

fn file_change(
    context: &PlanContext,
    versions: FileVersions,
    subject: Subject,
    values: Sides<Option<Value>>,
) -> Change {
    let resource_refs = Arc::new(versions.each(|file| ResourceRef::of_file(&file.path)));
    context.change(&resource_refs, &FieldPath::root(Schema::default()), subject, values)
}

/// Decides the file as one field, whose value is the digest of its bytes.
fn decide_whole_file(context: &PlanContext, versions: FileVersions, log: &mut DecisionLog) -> Side {
    let digests = versions.each(|file| Value::string(short_hash([&file.blob.bytes])));
    let mut change = file_change(context, versions, Subject::File, digests);
    let files = || versions.iter().flatten();
    if files().any(|file| file.is_sealed()) && files().all(|file| file.parsed().is_some()) {
        let documents = versions.map(|file| file.map(|file| file.documents.clone()).unwrap_or_default());
        change.signed_documents = Some(Arc::new(documents));
    }
    let verdict = context.policy.decide(&change);
    log.record(change, verdict);
    verdict.side()
}

/// Plans a file whose documents have all moved or gone. If we wrote comments between them, deleting it is a change.
pub fn plan_remaining_comments<'a>(
    context: &PlanContext,
    versions: FileVersions<'a>,
    log: &mut DecisionLog,
) -> ContentPlan<'a> {
    let comments = our_comments_between_documents(versions).unwrap_or_default();
    if !comments.is_empty() && decide_whole_file(context, versions, log) == Side::Ours {
        ContentPlan::OurComments(comments)
    } else {
        ContentPlan::Absent
    }
}

/// Our gaps between documents that have a line which the base lacks.
fn our_comments_between_documents<'a>(versions: FileVersions<'a>) -> Option<Vec<&'a str>> {
    let ours = versions.ours?.parsed()?;
    let base_lines: FxHashSet<&str> = versions.base?.parsed()?.text.lines().map(str::trim).collect();
    let is_ours = |line: &str| !matches!(line, "" | "---" | "...") && !base_lines.contains(line);
    let gaps = ours.root.entries().iter().map(|document| document.gap).chain([ours.root.collection()?.foot]);
    Some(gaps.map(|gap| ours.at(gap)).filter(|gap| gap.lines().map(str::trim).any(is_ours)).collect())
}
