//! Warns where a merge has done what its rules say, but may not have done what the user meant.

use anyhow::Result;
use itertools::Itertools;

use super::inputs::MergeInputs;
use super::relation::{Relation, TheirBranch, is_default_branch};
use crate::git::{Repo, RepoView};
use crate::merge::{Change, Reason, Subject};
use crate::unit::{Effects, HOW_TO_DROP_UPSTREAM, Pins, pinned_units};

/// The warnings for a merge of `theirs` that has these `effects`.
pub fn relation_warnings(
    repo: &Repo,
    inputs: &MergeInputs,
    theirs: &TheirBranch,
    effects: &Effects,
) -> Result<Vec<String>> {
    let Some(name) = theirs.name.as_deref().filter(|_| !inputs.is_own_branch) else { return Ok(Vec::new()) };
    if theirs.ancestry.is_our_variant {
        return pinned_value_warnings(repo, inputs, theirs, name, effects);
    }
    let our_name = repo.shared_branch_name("HEAD");
    let ours = our_name.as_deref().unwrap_or("HEAD");
    let mut warnings = Vec::new();
    if theirs.becomes_upstream && is_default_branch(repo, ours) {
        warnings.push(format!(
            "{ours} looks like the default branch, and now follows {name}\nif that is not meant, {HOW_TO_DROP_UPSTREAM}"
        ));
    }
    if theirs.is_refused_as_upstream && !effects.withheld.is_empty() {
        warnings.push(format!(
            "{ours} gets no upstream, since other branches follow it. So no record lists what is withheld, and a merge \
             back into {name} would undo that there\n\
             if {ours} is a variant of {name}, undo this merge, run `git unit init --branch {name}`, and merge again"
        ));
    }
    if theirs.relation == Relation::Other
        && let Some(upstream) = &theirs.our_upstream
    {
        if !effects.made.is_empty() {
            warnings.push(format!(
                "{ours} follows {upstream}, so the edits that {name} brings count as overrides\n\
                 if {ours} should follow {name}, run `git unit init --branch {name}`"
            ));
        }
        if theirs.has_news && effects.withheld.iter().any(is_edit_of_shared_override) {
            warnings.push(format!(
                "an override stays even where {name} had it too, and has changed it\n\
                 if that edit is meant for {ours}, take it; a plain `git merge` brings such edits"
            ));
        }
    }
    Ok(warnings)
}

fn is_edit_of_shared_override((change, reason): &(Change, Reason)) -> bool {
    *reason == Reason::Override && !change.contested
}

/// A pin keeps other values out of a variant. It does not keep the variant's value out of its upstream.
fn pinned_value_warnings(
    repo: &Repo,
    inputs: &MergeInputs,
    theirs: &TheirBranch,
    name: &str,
    effects: &Effects,
) -> Result<Vec<String>> {
    let Some(variant) = theirs.ancestry.variants.first().filter(|_| !effects.made.is_empty()) else {
        return Ok(Vec::new());
    };
    let mut pins = Pins::default();
    for unit in pinned_units(repo, &RepoView::Commit(variant.commit), inputs.changed_paths.iter().map(String::as_str))?
    {
        // The pins of a unit that has a stored base speak of that unit's own upstream.
        if unit.branch.is_some() || unit.base.is_none() {
            pins.add(&Pins::in_force(&unit.dir, &unit.unitfile.pins), "");
        }
    }
    let changes = effects.made.iter().map(|made| &made.change).filter(|change| change.subject != Subject::Comment);
    let addresses = changes.filter_map(|change| pins.on_change(change)).map(|pin| pin.address.to_string()).unique();
    let warning = |address| {
        format!(
            "{address} is pinned on {name}, and its value has come along\n\
             to keep it on {name}, undo this merge, and list it under `local` in that branch's Unitfile"
        )
    };
    Ok(addresses.map(warning).collect())
}
