//! `git unit update`: commits a unit's edits, or a file as its new data.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::input::ExternalInput;
use crate::base::{RepoPath, problem, shown};
use crate::format::FormatRegistry;
use crate::git::RepoView;
use crate::merge::{Change, Subject};
use crate::resource::{FileContent, Snapshot};
use crate::transaction::{Outcome, Transaction, WritePlan, edits};
use crate::tree::PathId;
use crate::unit::{Effects, FlagIntent, MutationSource, Unit};

/// Commits the work tree's edits in `dir`, or with an `input`, makes that the unit's data.
pub fn update(
    transaction: Transaction,
    dir: &RepoPath,
    input: Option<&ExternalInput>,
    intent: FlagIntent,
) -> Result<Outcome> {
    let repo = transaction.repo;
    let committed = Unit::load(repo, &transaction.committed(), dir)?;
    let edited = match input {
        Some(_) => transaction.unit_or_empty(dir)?,
        None => {
            let dirty = transaction.dirty_under(dir).cloned().collect();
            Unit::load(repo, &RepoView::WorkTree { head: transaction.head, dirty }, dir)?
        }
    };
    if !committed.exists() && !edited.exists() && input.is_none() {
        return Err(problem(format!("`{}` is not a directory with files", repo.relative_path(dir)), "check its name"));
    }
    transaction.refuse_inside_unit(&edited)?;
    let content = match input {
        Some(input) => input.laid_over(&edited.content, &edited.content, FormatRegistry::of_dir(repo, dir))?,
        None => edited.content.clone(),
    };
    refuse_unparsed(&committed, &content)?;

    let mut next = edited.clone();
    // Uncommitted records come from a command that was run with --no-commit, and account for its changes.
    let is_unaccounted = edited.records == committed.records && content.blobs() != committed.content.blobs();
    // Without a base, every value is a hand edit already, and needs no record to say so.
    if is_unaccounted && (intent == FlagIntent::Preserve || edited.base.is_some()) {
        next.content = committed.content.clone();
        next = next.with_mutation(content, transaction.record(MutationSource::Update, &edited), intent)?;
    } else {
        next.content = content;
    }
    let effects = changes_with_flags(&committed.content, &next);
    let mut plan = WritePlan::of(&committed, &next, format!("Update {}", shown(dir)), effects)?;
    plan.adopted = edits(&plan.before, &edited.files_as_read());
    transaction.finish_with_triggers(plan)
}

/// Refuses new content in which an edited file does not parse.
fn refuse_unparsed(old: &Unit, new: &Snapshot) -> Result<()> {
    for file in new.files.values() {
        let is_edited = old.content.files.get(&file.path).is_none_or(|old| old.blob != file.blob);
        if let FileContent::Unreadable(why) = &file.content
            && is_edited
            && why.is_fault()
        {
            return Err(why.in_file(&old.dir.join(&file.path)).with_hint("mend that line, and run this again"));
        }
    }
    Ok(())
}

/// The changes from `old` to the unit's content, with the flags that they have in the unit.
pub fn changes_with_flags(old: &Snapshot, unit: &Unit) -> Effects {
    let provenance = unit.provenance();
    // A change to a subtree is protected if any field in it is, so the paths above each such field are listed too.
    let mut protected = FxHashSet::default();
    for resource in &provenance.resources {
        for own in resource.fields.iter().filter(|own| own.is_protected()) {
            let mut id = PathId::default();
            protected.insert((&resource.resource_ref, id));
            for step in &own.field.field_path.current_storage_path().0 {
                id = id.then(step);
                protected.insert((&resource.resource_ref, id));
            }
        }
    }
    Effects::between(old, &unit.content, |change: &Change| {
        // These are hand edits that the provenance has no field for.
        let is_text = change.subject != Subject::Value;
        let is_deletion_without_base = unit.base.is_none() && change.values.theirs.is_none();
        let has_protected_field = |name| protected.contains(&(name, change.field_path.id()));
        is_text || is_deletion_without_base || change.resource_refs.iter().flatten().any(has_protected_field)
    })
}
