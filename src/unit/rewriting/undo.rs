//! Takes the work of a unit's rewrites out of its files.

use anyhow::Result;

use super::apply::rewrite_snapshot;
use crate::base::{below, shown};
use crate::merge::{self, Change, Policy, Subject, Verdict};
use crate::resource::{Masking, Snapshot, fields};
use crate::tree::Sides;
use crate::unit::base::Base;
use crate::unit::built_in::{EditableResources, restore_registry};
use crate::unit::rewrite::Rewrite;

/// `content` as it would be if its `base` had no rewrites. `next` are those that the result is to go through.
///
/// What is still as a rewrite wrote it gets upstream's value back. In what the unit has added or edited since, a replaced
/// text or a registry is turned back, so that `web-staging` can become `web-prod`.
pub fn without_rewrites(content: &Snapshot, base: &Base, next: &[Rewrite]) -> Result<Snapshot> {
    if base.rewrites().is_empty() {
        return Ok(content.clone());
    }
    let as_taken = &base.as_taken().snapshot;
    let (mut old, mut ours) = (base.snapshot.clone(), content.clone());
    for (position, rewrite) in base.rewrites().iter().enumerate().rev() {
        let words: Vec<&str> = rewrite.words.iter().map(String::as_str).collect();
        let (from, to) = match words[..] {
            ["search-replace", from, to] if !to.is_empty() => {
                let inverse = [Rewrite::new(&["search-replace", to, from])];
                old = rewrite_snapshot(&old, &inverse)?.snapshot;
                ours = rewrite_snapshot(&ours, &inverse)?.snapshot;
                continue;
            }
            ["set-registry", from, to] => (Some(from), to),
            ["set-registry", to] => (None, to),
            _ => continue,
        };
        // The host of an image that upstream lacks is not known, but it is not needed if the next rewrite replaces it too.
        let otherwise = from.or_else(|| Some(counterpart(rewrite, next)?.words.last()?.as_str()));
        let original = rewrite_snapshot(as_taken, &base.rewrites()[..position])?.snapshot;
        let restored = |snapshot: &Snapshot| {
            let mut resources = EditableResources::of(snapshot);
            restore_registry(&mut resources, &original, (from, to), otherwise)?;
            resources.written()
        };
        (old, ours) = (restored(&old)?, restored(&ours)?);
    }
    Ok(merge::merge(Sides::new(&old, &ours, as_taken), &Uncontested).snapshot)
}

/// The one of `others` that sets what `rewrite` sets, perhaps to another value.
fn counterpart<'a>(rewrite: &Rewrite, others: &'a [Rewrite]) -> Option<&'a Rewrite> {
    let (_, without_value) = rewrite.words.split_last()?;
    others.iter().find(|other| other.words.split_last().is_some_and(|(_, rest)| rest == without_value))
}

/// A warning for each field to which a promotion from `source` brings the work of one of its rewrites, `theirs`. `ours`
/// are the rewrites of the target, whose content goes from `old` to `new`.
pub fn not_turned_back_warnings(
    source: &str,
    theirs: &[Rewrite],
    ours: &[Rewrite],
    old: &Snapshot,
    new: &Snapshot,
) -> Vec<String> {
    let unanswered: Vec<&Rewrite> = theirs.iter().filter(|rewrite| counterpart(rewrite, ours).is_none()).collect();
    let mut warnings = Vec::new();
    if unanswered.is_empty() {
        return warnings;
    }
    for change in merge::differences(old, new).iter().filter(|change| change.subject == Subject::Value) {
        let written = change.data.theirs.as_ref().map(|value| (value, None));
        for field in fields(written, change.data.ours.as_ref(), change.field_path.clone()) {
            let new_value = field.value.as_ref().filter(|_| field.value != field.other_value);
            let Some(text) = new_value.and_then(|value| value.text()) else { continue };
            if let Some(rewrite) = unanswered.iter().find(|rewrite| writes(rewrite, field.field_path.field(), text)) {
                let address = Masking::Full.address(&change.resource_ref(), &field.field_path);
                let source = shown(source);
                warnings.push(format!("the rewrite `{rewrite}` of {source} cannot be turned back in {address}"));
            }
        }
    }
    warnings
}

/// Whether `text` under `key` is what a rewrite that has no inverse writes there.
fn writes(rewrite: &Rewrite, key: &str, text: &str) -> bool {
    let words: Vec<&str> = rewrite.words.iter().map(String::as_str).collect();
    match words[..] {
        ["set-registry", to] => {
            let to = to.trim_end_matches('/');
            matches!(key, "image" | "repository" | "registry" | "newName") && (text == to || below(to, text).is_some())
        }
        ["set-namespace", value] => key == "namespace" && text == value,
        ["set-replicas", value] => key == "replicas" && text == value,
        ["set-image", _, value] => key == "image" && text == value,
        ["set-env", _, _, value] => key == "value" && text == value,
        ["set-label" | "set-annotation", name, value] => key == name && text == value,
        ["set", address, value] => address.ends_with(key) && text == value,
        _ => false,
    }
}

/// Takes the changes to what we have not touched.
struct Uncontested;

impl Policy for Uncontested {
    fn decide(&self, change: &Change) -> Verdict {
        if change.contested || change.obstacle.is_some() { Verdict::Ignore } else { Verdict::Take }
    }

    fn takes_layout(&self) -> bool {
        false
    }
}
