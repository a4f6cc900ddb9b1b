//! `git unit update`: commits a unit's edits, or a file as its new data.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::input::ExternalInput;
use crate::base::{RepoPath, join, problem, shown};
use crate::format::FormatRegistry;
use crate::git::RepoView;
use crate::merge::{Change, Subject};
use crate::resource::{FileContent, Snapshot};
use crate::transaction::{Outcome, Transaction, WritePlan, edits};
use crate::tree::{Path, PathId};
use crate::unit::{Effects, FlagIntent, MutationSource, Unit, UnitProvenance};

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
        None => Unit::load(
            repo,
            &RepoView::WorkTree { head: transaction.head, dirty: transaction.dirty_under(dir).cloned().collect() },
            dir,
        )?,
    };
    if !committed.exists() && !edited.exists() && input.is_none() {
        return Err(problem(format!("`{}` is not a directory with files", repo.typed(dir)), "check its name"));
    }
    transaction.refuse_inside_unit(&edited)?;
    let content = input.map_or(Ok(edited.content.clone()), |input| {
        input.laid_over(&edited.content, &edited.content, FormatRegistry::of_dir(transaction.repo, dir))
    })?;
    refuse_unparsed(&committed, &content)?;

    let mut next = edited.clone();
    // Uncommitted records come from a command that was run with --no-commit, and account for its changes.
    if edited.records == committed.records
        && content.blobs() != committed.content.blobs()
        && (intent == FlagIntent::Preserve || edited.base.is_some())
    {
        next.content = committed.content.clone();
        next = next.mutated(content, transaction.record(MutationSource::Update, &edited), intent)?;
    } else {
        next.content = content;
    }
    let effects = changes_with_flags(&committed.content, &next);
    let mut plan = WritePlan::of(&committed, &next, format!("Update {}", shown(dir)), effects)?;
    plan.adopted = edits(&plan.before, &edited.files_as_read());
    transaction.finish_with_triggers(plan)
}

fn refuse_unparsed(old: &Unit, new: &Snapshot) -> Result<()> {
    let is_edited = |file: &&std::sync::Arc<crate::resource::ParsedFile>| {
        old.content.files.get(&file.path).is_none_or(|it| it.blob != file.blob)
    };
    for file in new.files.values().filter(is_edited) {
        if let FileContent::Unreadable(why) = &file.content
            && !why.template
        {
            return Err(why.in_file(&join(&old.dir, &file.path)).with_hint("mend that line, and run this again"));
        }
    }
    Ok(())
}

/// The changes from `old` to the unit's content, with the flags that they have in the unit.
pub fn changes_with_flags(old: &Snapshot, unit: &Unit) -> Effects {
    let provenance: UnitProvenance = unit.provenance();
    let mut protected = FxHashSet::default();
    for (resource_provenance, field_provenance) in provenance.resources.iter().flat_map(|resource_provenance| {
        resource_provenance.fields.iter().filter(|it| it.is_protected()).map(move |it| (resource_provenance, it))
    }) {
        let Path(steps) = field_provenance.field.field_path.current();
        let ids = steps.iter().scan(PathId::default(), |id, step| {
            *id = id.then(step);
            Some(*id)
        });
        protected.extend(ids.chain([PathId::default()]).map(|id| (&resource_provenance.resource_ref, id)));
    }
    Effects::between(old, &unit.content, |change: &Change| {
        let id = change.field_path.stable().id();
        change.subject != Subject::Value
            || unit.base.is_none() && change.values.theirs.is_none()
            || change.resource_refs.iter().flatten().any(|resource_ref| protected.contains(&(resource_ref, id)))
    })
}
