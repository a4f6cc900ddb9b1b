//! Another directory as a unit sees it through its rewrites, for a promotion or a diff.

use anyhow::Result;

use super::base::{Base, lists_rewrites};
use super::exclusions::LocalValues;
use super::load::Unit;
use super::own_files::{DIGESTS, content_of};
use super::rewriting::{Rewritten, rewrite_base, rewrite_snapshot, without_rewrites};
use crate::base::{RepoPath, join};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::Snapshot;

impl Unit {
    /// The content of the directory `source`, as it would come to this unit: through this unit's rewrites, and if the
    /// source is a sibling or a variant, without the work of its own.
    pub fn rewritten_source(&self, repo: &Repo, view: &RepoView, source: &RepoPath) -> Result<Rewritten> {
        self.offered_by(repo, view, source, &LocalValues::default())
    }

    /// As [`Unit::rewritten_source`], without the source's local values. They go first, since a rewrite may change the
    /// names that their addresses have.
    pub fn offered_by(
        &self,
        repo: &Repo,
        view: &RepoView,
        source: &RepoPath,
        local_values: &LocalValues,
    ) -> Result<Rewritten> {
        let digests = repo.files(view, &[&join(source, DIGESTS)], |_| true)?;
        let files = if digests.values().any(lists_rewrites) {
            let mut source = Unit::load(repo, view, source)?;
            source.content = local_values.remove_from_parsed(repo, source.content)?;
            self.content_to_rewrite(&source)?.blobs()
        } else {
            local_values.remove_from(repo, content_of(repo, view, source)?)?
        };
        let snapshot = Snapshot::parse_reusing(files, FormatRegistry::of_dir(repo, &self.dir), &[&self.content]);
        rewrite_snapshot(&snapshot, &self.unitfile.rewrite)
    }

    /// As [`Unit::rewritten_source`], for a whole unit. Its base is then comparable with this unit's.
    pub fn rewritten_unit(&self, mut source: Unit) -> Result<Unit> {
        let rewrites = &self.unitfile.rewrite;
        source.content = rewrite_snapshot(&self.content_to_rewrite(&source)?, rewrites)?.snapshot;
        if let Some(base) = &source.base {
            let kept = if self.base_to_undo(&source).is_some() { &[] } else { base.rewrites() };
            source.base = Some(rewrite_base(base, &[kept, rewrites].concat())?.0);
        }
        Ok(source)
    }

    fn content_to_rewrite(&self, source: &Unit) -> Result<Snapshot> {
        match self.base_to_undo(source) {
            Some(base) => without_rewrites(&source.content, base, &self.unitfile.rewrite),
            None => Ok(source.content.clone()),
        }
    }

    /// The base of a sibling or of a variant. Its rewrites are what sets it apart from this unit. Those of any other unit,
    /// such as this one's upstream, are a part of what it offers.
    fn base_to_undo<'a>(&self, source: &'a Unit) -> Option<&'a Base> {
        let theirs = source.unitfile.upstream.as_ref()?;
        let is_sibling = self.unitfile.upstream.as_ref().is_some_and(|ours| ours.location() == theirs.location());
        let is_variant = theirs.repo.is_none() && theirs.dir() == self.dir;
        source.base.as_ref().filter(|_| is_sibling || is_variant)
    }
}
