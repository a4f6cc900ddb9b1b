//! Values of ours that the merged branch has held since the merge base, as after a cherry-pick. They are no overrides.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::base::{Oid, UnitPath};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::merge::Change;
use crate::resource::{FieldPath, Snapshot, fields};
use crate::unit::{ResourceProvenance, UnitProvenance};

pub struct CherryPicks<'a> {
    pub repo: &'a Repo,
    pub tip: Oid,
    pub bases: &'a [Oid],
    pub ours: &'a Snapshot,
}

impl CherryPicks<'_> {
    /// Makes such values eligible in the files of the `disputed` changes. It gives the files that are borrowed whole.
    pub fn release(&self, disputed: &[&Change], provenance: &mut UnitProvenance) -> Result<FxHashSet<UnitPath>> {
        let mut whole = FxHashSet::default();
        let files = disputed.iter().map(|change| {
            change.resource_refs.iter().flatten().map(|resource_ref| &*resource_ref.file).unique().collect_vec()
        });
        for paths in files.unique() {
            let commits = paths.iter().map(|path| self.repo.commits_touching(self.tip, self.bases, path, None));
            let ours = paths.iter().filter_map(|path| self.ours.files.get(*path).cloned()).collect::<Snapshot>();
            for commit in commits.flatten_ok().collect::<Result<FxHashSet<_>>>()? {
                let files = self.repo.files(&RepoView::Commit(commit), &paths, |_| true)?;
                let theirs = Snapshot::parse_reusing(files, FormatRegistry::of_repo(self.repo), &[&ours]);
                let is_theirs = |blob| theirs.files.values().any(|file| file.blob == blob);
                whole.extend(
                    ours.files.values().filter(|file| is_theirs(file.blob.clone())).map(|file| file.path.clone()),
                );
                let versions = theirs.resources().map(|(_, it)| &it.value).collect_vec();
                for ((_, resource), other_value) in ours.resources().zip(ours.match_from(&theirs).old_of) {
                    let root = FieldPath::root(provenance.catalog.schema(resource.resource_ref.name.as_ref()));
                    let resource_provenance = provenance
                        .resources
                        .iter_mut()
                        .find(|resource_provenance| resource_provenance.resource_ref == resource.resource_ref);
                    resource_provenance.zip(other_value).into_iter().for_each(|(resource_provenance, other_value)| {
                        release(resource_provenance, versions[other_value], &root)
                    });
                }
            }
        }
        Ok(whole)
    }
}

fn release(resource_provenance: &mut ResourceProvenance, theirs: &crate::tree::Value, root: &FieldPath) {
    let ours = fields(resource_provenance.value.as_ref().map(|value| (value, None)), Some(theirs), root.clone());
    let lost = fields(Some((theirs, None)), resource_provenance.base_value.as_ref(), root.clone());
    let lost: FxHashSet<_> = lost.iter().filter(|it| it.value.is_none()).map(|it| it.field_path.id()).collect();
    for (position, field_provenance) in
        resource_provenance.fields.iter_mut().enumerate().filter(|(_, it)| it.origin.record.is_none())
    {
        let is_theirs = match &field_provenance.field.value {
            Some(value) => ours.get(position).is_some_and(|it| it.other_value.as_ref() == Some(value)),
            None => lost.contains(&field_provenance.field.field_path.id()),
        };
        field_provenance.origin.protected &= !is_theirs;
    }
}
