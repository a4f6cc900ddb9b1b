//! A unit's withheld changes, each with the files in which theirs is to be found.

use anyhow::Result;
use itertools::Itertools;

use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::merge::{Change, Verdict};
use crate::resource::Snapshot;
use crate::unit::{RetryPolicy, Unit, UnitProvenance, Upstream, WithheldChange, WithheldGroup, content_of};

pub fn withheld_groups(repo: &Repo, unit: &Unit) -> Result<Vec<WithheldGroup>> {
    let listed = WithheldChange::listed(&unit.records);
    let group = |from: &Option<Upstream>| {
        let theirs = match from {
            None => unit.base.as_ref().map(|base| base.snapshot.clone()).unwrap_or_default(),
            Some(from) => {
                // A squash or a shallow clone may have taken the commit away, but not the directory.
                let head = repo.try_commit(&from.commit)?.or(repo.head()?);
                Snapshot::parse_reusing(
                    content_of(repo, &RepoView::WorkTree { head, dirty: Vec::new() }, &from.dir())?,
                    FormatRegistry::of_dir(repo, &unit.dir),
                    &[&unit.content],
                )
            }
        };
        let changes = listed.iter().filter(|it| it.withheld.upstream == *from).cloned().collect();
        Ok(WithheldGroup { from: from.clone(), theirs, changes })
    };
    listed.iter().map(|it| &it.withheld.upstream).unique().map(group).collect()
}

impl WithheldGroup {
    /// Each difference that remains between `content` and theirs, with the withheld change that it is.
    pub fn open(&self, content: &Snapshot, provenance: &UnitProvenance) -> Vec<(WithheldChange, Change)> {
        if self.changes.is_empty() {
            return Vec::new();
        }
        let keep = |withheld_change: &WithheldChange, _: &Change| Verdict::Withhold(withheld_change.withheld.reason);
        let retry = RetryPolicy::new(&self.changes, provenance, &keep);
        let decisions = retry.decisions(content, &self.theirs).into_iter();
        decisions.filter_map(|it| Some((retry.withheld_at(&it.change)?.clone(), it.change))).collect()
    }
}
