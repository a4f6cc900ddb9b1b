//! Makes a plan's files what `git add` would store, and keeps encrypted what the repository encrypts.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::plan::{Edits, WritePlan, edits};
use crate::base::{Blob, Oid, RepoPath, below, join, parents, problem};
use crate::git::{Repo, RepoView};
use crate::resource::{Files, Snapshot};
use crate::unit::{
    DIGESTS, MUTATIONS, STORED_ATTRIBUTES, UNITFILE, Unit, Unitfile, WithheldChanges, addresses, is_own_file, owner_of,
    split_off_encrypted, stored_attributes,
};

/// Converts the files that the plan changes, and moves what its records say of encrypted files to encrypted records.
/// It fails if that would commit in the clear what is encrypted, or lose what cannot be read here.
pub fn convert_plan(repo: &Repo, head: Option<Oid>, plan: &mut WritePlan) -> Result<()> {
    let changed = edits(&plan.before, &plan.after);
    if changed.is_empty() || !repo.may_convert(changed.iter().filter_map(|(path, blob)| Some((path, blob.as_ref()?)))) {
        return Ok(());
    }
    let conversion = Conversion { repo, head, committed: RepoView::WorkTree { head, dirty: Vec::new() } };
    conversion.refuse_locked_unitfiles(&changed)?;
    conversion.convert_content(plan, &changed)?;

    let units: BTreeSet<&str> =
        changed.keys().filter(|path| is_stored(path)).filter_map(|path| owner_of(path)).collect();
    for dir in units {
        conversion.convert_stored_files(plan, &RepoPath::new(dir))?;
    }
    let changed = edits(&plan.before, &plan.after);
    repo.require_committed_filters(head, &changed)?;
    for (path, blob) in &changed {
        if let Some(Blob { filter: Some(filter), is_locked: false, .. }) = blob {
            repo.require_filter(path, filter)?;
        }
    }
    plan.effects.has_encrypted_files |= plan.before.values().chain(plan.after.values()).any(Blob::is_encrypted);
    Ok(())
}

/// Whether a file is in a unit's `.mutations`.
fn is_stored(path: &str) -> bool {
    is_own_file(path) && parents(path).any(|dir| dir.ends_with(MUTATIONS))
}

struct Conversion<'a> {
    repo: &'a Repo,
    head: Option<Oid>,
    committed: RepoView,
}

impl Conversion<'_> {
    fn refuse_locked_unitfiles(&self, changed: &Edits) -> Result<()> {
        let paths = changed.keys().flat_map(|path| parents(path)).unique().map(|dir| join(dir, UNITFILE)).collect_vec();
        let unitfiles = self.repo.files(&self.committed, &paths.iter().map(String::as_str).collect_vec(), |_| true)?;
        match unitfiles.iter().find(|(_, blob)| blob.is_locked) {
            Some((path, _)) => Err(Unitfile::locked_error(&self.repo.relative_path(path))),
            None => Ok(()),
        }
    }

    /// Normalizes the changed files, but for those in `.mutations` and those that Git has stored already.
    fn convert_content(&self, plan: &mut WritePlan, changed: &Edits) -> Result<()> {
        let content = changed.iter().filter(|(path, _)| !is_stored(path) && plan.stored_entry(path).is_none());
        let mut files: Files = content.filter_map(|(path, blob)| Some((path.clone(), blob.clone()?))).collect();
        for path in self.repo.normalize(self.head, changed, &mut files)? {
            let Some(blob) = files.get_mut(&path) else { continue };
            if !blob.is_locked && is_from_generated_input(plan, &path) {
                blob.filter = None;
            } else {
                return Err(lacks_filter(&self.repo.relative_path(&path), blob));
            }
        }
        for (path, _) in files.iter().filter(|(_, blob)| blob.is_locked && blob.filter.is_none()) {
            let is_readable_now = plan.before.get(path).is_some_and(|old| !old.is_locked);
            let path = self.repo.relative_path(path);
            if is_readable_now {
                let cause = format!("{path} would be replaced by a version that is encrypted or not fetched");
                return Err(problem(
                    cause,
                    "get upstream's key or its objects in Git LFS, or leave the file out with --where",
                ));
            }
            let warning = format!("{path} cannot be read here, so it is copied as upstream stores it");
            if !plan.effects.warnings.contains(&warning) {
                plan.effects.warnings.push(warning);
            }
        }
        plan.after.extend(files);
        Ok(())
    }

    /// Splits the unit's new records, and gives its stored files the attributes that they need.
    fn convert_stored_files(&self, plan: &mut WritePlan, dir: &RepoPath) -> Result<()> {
        let old_files = self.repo.files(&self.committed, &[dir], |_| true)?;
        let new_files = files_after(plan, dir, &old_files);
        if !new_files.keys().any(|path| below(&join(dir, MUTATIONS), path).is_some()) {
            return Ok(());
        }
        if self.repo.uses_encryption() || new_files.values().any(|blob| blob.filter.is_some()) {
            // A restore may mend a unit that is damaged.
            let old = Unit::from_files(self.repo, &self.committed, dir, old_files.clone()).unwrap_or_default();
            let new = Unit::from_files(self.repo, &self.committed, dir, new_files)?;
            self.refuse_unseen_pins(&old, &new)?;
            self.split_records(plan, &old, &new)?;
        }
        let path = join(dir, STORED_ATTRIBUTES);
        plan.after.insert(path.clone(), stored_attributes(dir, &files_after(plan, dir, &old_files)));
        plan.before.extend(old_files.get(&path).map(|blob| (path, blob.clone())));
        Ok(())
    }

    /// A pin that matches no field may hold one in a locked file, which must then stay.
    fn refuse_unseen_pins(&self, old: &Unit, new: &Unit) -> Result<()> {
        let mut locked = old.content.files.values().filter(|file| file.blob.is_locked && file.parsed().is_none());
        let Some(replaced) =
            locked.find(|file| new.content.files.get(&file.path).is_none_or(|new| new.blob != file.blob))
        else {
            return Ok(());
        };
        let provenance = old.provenance();
        let mut pins = old.unitfile.pins.iter().filter(|pin| !pin.is_expired());
        match pins.find(|pin| addresses::matches(&provenance, &old.content, &pin.address).is_empty()) {
            Some(pin) => {
                let file = self.repo.relative_path(&old.dir.join(&replaced.path));
                let cause = format!("{file} is locked, and the pin on {} may hold a field in it", pin.address);
                Err(problem(cause, "unlock this clone, or fetch the file from Git LFS"))
            }
            None => Ok(()),
        }
    }

    fn split_records(&self, plan: &mut WritePlan, old: &Unit, new: &Unit) -> Result<()> {
        let sources = WithheldChanges::of(self.repo, new)?.groups;
        let bases = [old.base_snapshot(), new.base_snapshot()];
        let snapshots: Vec<&Snapshot> = [&old.content, &new.content]
            .into_iter()
            .chain(&bases)
            .chain(sources.iter().map(|group| &group.theirs))
            .collect();
        let path_of = |name: &str| join(&join(&new.dir, MUTATIONS), name);
        for record in new.records.iter().filter(|record| !old.records.contains(record)) {
            // A record that a merge or a restore brings is committed already, and others may know it by its name.
            let is_merged =
                plan.merged.map(|tip| self.repo.entry(tip, &path_of(&record.name))).transpose()?.flatten().is_some();
            let is_named = new.records.iter().any(|other| other.supersedes.contains(&record.name));
            if is_merged || is_named || record.blob.as_ref().is_some_and(Blob::is_encrypted) {
                continue;
            }
            let parts = split_off_encrypted(record, &snapshots)?;
            if !parts.is_empty() {
                plan.after.remove(&path_of(&record.name));
                plan.after.extend(parts.into_iter().filter_map(|part| Some((path_of(&part.name), part.blob?))));
            }
        }
        Ok(())
    }
}

/// The files under `dir` once the plan is applied to the `committed` ones. The plan may name only some of them.
fn files_after(plan: &WritePlan, dir: &RepoPath, committed: &Files) -> Files {
    let mut files = committed.clone();
    for (path, blob) in edits(&plan.before, &plan.after).into_iter().filter(|(path, _)| below(dir, path).is_some()) {
        match blob {
            Some(blob) => files.insert(path, blob),
            None => files.remove(&path),
        };
    }
    files
}

/// Whether a file is in a unit whose base is generated input. Such a base is encrypted for the sake of some of its
/// resources, and not because its source was.
fn is_from_generated_input(plan: &WritePlan, path: &str) -> bool {
    let Some(dir) = parents(path).find(|dir| plan.after.contains_key(&join(dir, DIGESTS))) else { return false };
    let unitfile = plan.after.get(&join(dir, UNITFILE)).and_then(|blob| Unitfile::read(UNITFILE, &blob.bytes).ok());
    unitfile.is_none_or(|unitfile| unitfile.upstream.is_none())
}

/// The error for a file whose path lacks the filter that the file needs.
fn lacks_filter(path: &str, blob: &Blob) -> anyhow::Error {
    match &blob.filter {
        Some(filter) if !blob.is_locked => problem(
            format!("{path} would hold in the clear what its source keeps behind the filter `{filter}`"),
            format!(
                "in .gitattributes, give it `filter={filter}`, or `-filter` if it may be in the clear; then commit"
            ),
        ),
        _ => problem(
            format!("the source of {path} is locked or not fetched, and has another filter"),
            "unlock the source or fetch it from Git LFS, or give both the same filter in .gitattributes",
        ),
    }
}
