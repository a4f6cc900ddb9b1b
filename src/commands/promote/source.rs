//! The directory that a promotion takes changes from, at any commit.

use std::cmp::Ordering;

use anyhow::Result;

use crate::base::{Oid, RepoPath, join};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::{Files, Snapshot};
use crate::unit::{Ahead, DIGESTS, LocalValues, PromotedRange, Recipient, Rewritten, Unit, Upstream};
use crate::upstream::{DirectoryNames, FetchedUpstream, NamedBy, compare_releases};

/// How many of an upstream's last versions are compared with the bases of two units.
const VERSIONS_SEARCHED: usize = 50;

/// The source of a promotion.
pub struct Source<'a> {
    pub repo: &'a Repo,
    /// Every name that the directory has had.
    pub names: DirectoryNames,
    /// The unit that takes the changes. The source's files are read in its formats.
    pub target: &'a Unit,
    /// What is local to it today, or at the end of the range.
    pub local_values: LocalValues,
}

/// What the source is to the target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// Both have the same upstream.
    Sibling,
    /// The target is its upstream.
    Variant,
    Unrelated,
}

impl Source<'_> {
    /// Whether a directory that a record names is the source, under any of its names.
    pub fn is(&self, recorded: &Upstream) -> bool {
        self.names.all.contains(&RepoPath::new(&*recorded.path))
    }

    /// What was local to it at a commit.
    pub fn local_values_at(&self, commit: Oid) -> Result<LocalValues> {
        LocalValues::read(self.repo, commit, self.names.at(self.repo, commit)?, Recipient::InSameRepository)
    }

    /// Its content at a commit, as the target's rewrites give it. It lacks what was local then, and what is now.
    pub fn content_at(&self, commit: Oid) -> Result<Snapshot> {
        Ok(self.rewritten_at(commit)?.snapshot)
    }

    /// As [`Self::content_at`], with the warnings of the rewrites.
    pub fn rewritten_at(&self, commit: Oid) -> Result<Rewritten> {
        let local_values = self.local_values.clone().and(&self.local_values_at(commit)?);
        self.target.offered_by(self.repo, &RepoView::Commit(commit), self.names.at(self.repo, commit)?, &local_values)
    }

    /// Parses files of the source.
    pub fn parse(&self, files: Files) -> Snapshot {
        Snapshot::parse_reusing(files, FormatRegistry::of_dir(self.repo, &self.target.dir), &[&self.target.content])
    }

    /// The source with its own files at a commit, as the target's rewrites give it.
    pub fn unit_at(&self, commit: Oid) -> Result<Unit> {
        self.target.rewritten_unit(Unit::load(self.repo, &RepoView::Commit(commit), self.names.at(self.repo, commit)?)?)
    }

    /// How a version of the source is related to the target.
    pub fn relation(&self, source: &Unit) -> Relation {
        let Some(theirs) = source.unitfile.upstream.as_ref().filter(|_| source.base.is_some()) else {
            return Relation::Unrelated;
        };
        let ours = self.target.unitfile.upstream.as_ref().filter(|_| self.target.base.is_some());
        if ours.is_some_and(|ours| ours.location() == theirs.location()) {
            Relation::Sibling
        } else if theirs.repo.is_none() && theirs.dir() == self.target.dir {
            Relation::Variant
        } else {
            Relation::Unrelated
        }
    }

    /// Describes a range that ends at this commit, but not yet its changes.
    pub fn range_up_to(&self, commit: Oid) -> Result<PromotedRange> {
        let dir = self.names.at(self.repo, commit)?;
        let id_at = |path: &str| anyhow::Ok(self.repo.entry(commit, path)?.map(|entry| entry.oid.to_string()));
        Ok(PromotedRange { tree: id_at(dir)?, digests: id_at(&join(dir, DIGESTS))?, changes: String::new() })
    }

    /// Whether the target or this version of the source has taken the later version of their upstream.
    pub fn who_is_ahead(&self, sibling: &Unit) -> Ahead {
        let (Some(ours), Some(theirs)) = (&self.target.unitfile.upstream, &sibling.unitfile.upstream) else {
            return Ahead::Unknown;
        };
        // A release of another repository is fetched without the history that would tell.
        let [our_tag, their_tag] = [ours, theirs].map(|taken| taken.tag.as_deref().unwrap_or(taken.followed()));
        match compare_releases(our_tag, their_tag).filter(|_| ours.repo.is_some()) {
            Some(Ordering::Less) => return Ahead::Source,
            Some(Ordering::Greater) => return Ahead::Ours,
            _ => {}
        }
        let Some(upstream) = FetchedUpstream::offline(self.repo, ours, ours.followed()) else { return Ahead::Unknown };
        let order = |ours: Option<Oid>, theirs: Option<Oid>| {
            let (ours, theirs) = ours.zip(theirs).filter(|(ours, theirs)| ours != theirs)?;
            let is_before = |older: Oid, newer: Oid| upstream.repo().is_ancestor(older, newer).unwrap_or(false);
            if is_before(ours, theirs) { Some(Ahead::Source) } else { is_before(theirs, ours).then_some(Ahead::Ours) }
        };
        let versions_since = |known: &[Oid]| {
            let limit = Some(VERSIONS_SEARCHED);
            upstream.repo().commits_touching(upstream.commit, known, &ours.dir(), limit).unwrap_or_default()
        };
        let files_at =
            |commit: Oid| FetchedUpstream::offline(self.repo, ours, &commit.to_string())?.files(NamedBy::User).ok();
        let is_base_of = |unit: &Unit, files: &Files| unit.base.as_ref().is_some_and(|base| base.has_files(files));
        if let Some(ahead) = order(ours.commit(), theirs.commit()) {
            // An upgrade that changes nothing records no commit. So after a revert in the upstream, a unit may have
            // a later version than the one that it names.
            let taken = Vec::from_iter([ours, theirs].into_iter().filter_map(Upstream::commit));
            for files in versions_since(&taken).into_iter().filter_map(files_at) {
                if is_base_of(sibling, &files) {
                    return Ahead::Source;
                } else if is_base_of(self.target, &files) {
                    return Ahead::Ours;
                }
            }
            return ahead;
        }
        // A squash or a rebase takes commits away, but mostly leaves others that have the same files.
        let versions = versions_since(&[]);
        let last_with_base_of = |unit: &Unit| {
            versions.iter().copied().find(|&commit| files_at(commit).is_some_and(|files| is_base_of(unit, &files)))
        };
        let (our_version, their_version) = (last_with_base_of(self.target), last_with_base_of(sibling));
        let is_newest = |version: Option<Oid>| version.is_some_and(|version| versions.first() == Some(&version));
        if is_newest(their_version) {
            Ahead::Source
        } else if is_newest(our_version) {
            Ahead::Ours
        } else {
            order(our_version, their_version).unwrap_or_default()
        }
    }
}
