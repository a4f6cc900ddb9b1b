//! A unit's withheld changes, each with the files in which theirs is to be found.

use anyhow::Result;
use itertools::Itertools;

use crate::git::{Repo, View};
use crate::merge::{Change, Verdict};
use crate::resource::Snapshot;
use crate::unit::{Pending, Retry, Standing, Unit, Upstream, content_of};

/// The withheld changes that came from one place.
pub struct Batch {
    /// None for the unit's base.
    pub from: Option<Upstream>,
    pub theirs: Snapshot,
    pub pending: Vec<Pending>,
}

pub fn batches(repo: &Repo, unit: &Unit) -> Result<Vec<Batch>> {
    let listed = Pending::listed(&unit.records);
    let batch = |from: &Option<Upstream>| {
        let theirs = match from {
            None => unit.base.as_ref().map(|base| base.snapshot.clone()).unwrap_or_default(),
            Some(from) => {
                // A squash or a shallow clone may have taken the commit away, but not the directory.
                let head = repo.try_commit(&from.commit)?.or(repo.head()?);
                Snapshot::parse(
                    content_of(repo, &View::WorkTree { head, dirty: Vec::new() }, from.dir())?,
                    &[&unit.content],
                )
            }
        };
        let pending = listed.iter().filter(|it| it.withheld.upstream == *from).cloned().collect();
        Ok(Batch { from: from.clone(), theirs, pending })
    };
    listed.iter().map(|it| &it.withheld.upstream).unique().map(batch).collect()
}

impl Batch {
    /// Each difference that remains between `content` and theirs, with the withheld change that it is.
    pub fn open(&self, content: &Snapshot, standing: &Standing) -> Vec<(Pending, Change)> {
        if self.pending.is_empty() {
            return Vec::new();
        }
        let keep = |pending: &Pending, _: &Change| Verdict::Withhold(pending.withheld.reason);
        let retry = Retry::new(&self.pending, standing, &keep);
        let decisions = retry.run(content, &self.theirs).decisions.into_iter();
        decisions.filter_map(|it| Some((retry.pending_at(&it.change)?.clone(), it.change))).collect()
    }
}
