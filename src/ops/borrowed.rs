//! Values of ours that the merged branch has held since the merge base, as after a cherry-pick. They are no overrides.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::git::{Oid, Repo, View};
use crate::merge::Change;
use crate::resource::{Snapshot, Trail, fields};
use crate::unit::{Held, Standing};

pub struct Borrowed<'a> {
    pub repo: &'a Repo,
    pub tip: Oid,
    pub bases: &'a [Oid],
    pub ours: &'a Snapshot,
}

impl Borrowed<'_> {
    /// Makes such values eligible in the files of the `disputed` changes. It gives the files that are borrowed whole.
    pub fn release(&self, disputed: &[&Change], standing: &mut Standing) -> Result<FxHashSet<Arc<str>>> {
        let mut whole = FxHashSet::default();
        let files = disputed
            .iter()
            .map(|change| change.labels.iter().flatten().map(|label| &*label.file).unique().collect_vec());
        for paths in files.unique() {
            let commits = paths.iter().map(|path| self.repo.commits_touching(self.tip, self.bases, path, None));
            let ours = paths.iter().filter_map(|path| self.ours.files.get(*path).cloned()).collect::<Snapshot>();
            for commit in commits.flatten_ok().collect::<Result<FxHashSet<_>>>()? {
                let theirs = Snapshot::parse(self.repo.files(&View::Commit(commit), &paths, |_| true)?, &[&ours]);
                let is_theirs = |blob| theirs.files.values().any(|file| file.blob == blob);
                whole.extend(
                    ours.files.values().filter(|file| is_theirs(file.blob.clone())).map(|file| file.path.clone()),
                );
                let versions = theirs.resources().map(|(_, it)| &it.value).collect_vec();
                for ((_, resource), twin) in ours.resources().zip(ours.match_from(&theirs).old_of) {
                    let root = Trail::root(standing.catalog.schema(resource.label.name.as_ref()));
                    let held = standing.resources.iter_mut().find(|held| held.label == resource.label);
                    held.zip(twin).into_iter().for_each(|(held, twin)| release(held, versions[twin], &root));
                }
            }
        }
        Ok(whole)
    }
}

fn release(held: &mut Held, theirs: &crate::tree::Value, root: &Trail) {
    let ours = fields(held.value.as_ref().map(|value| (value, None)), Some(theirs), root.clone());
    let lost = fields(Some((theirs, None)), held.base_value.as_ref(), root.clone());
    let lost: FxHashSet<_> = lost.iter().filter(|it| it.value.is_none()).map(|it| it.trail.id()).collect();
    for (position, flagged) in held.fields.iter_mut().enumerate().filter(|(_, it)| it.origin.record.is_none()) {
        let is_theirs = match &flagged.field.value {
            Some(value) => ours.get(position).is_some_and(|it| it.twin.as_ref() == Some(value)),
            None => lost.contains(&flagged.field.trail.id()),
        };
        flagged.origin.protected &= !is_theirs;
    }
}
