//! The versions of a unit's upstream, now and in the past. Their files are named from the unit.

use std::cell::OnceCell;

use anyhow::Result;
use itertools::Itertools;

use crate::base::{Oid, RepoPath, UnitPath, below};
use crate::check::range::CheckedRange;
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::{Files, Snapshot, files_under};
use crate::unit::{Unit, content_of, is_own_file};
use crate::upstream::FetchedUpstream;

/// How many versions of one file are read, both since the unit last took from upstream and before that.
const MAX_VERSIONS: usize = 100;

/// All places from which a unit takes values.
pub struct Upstreams<'a> {
    repo: &'a Repo,
    unit: &'a Unit,
    /// Whole versions: the base, each upstream as it is now, and each as it was last taken.
    pub current: Vec<Snapshot>,
    histories: Vec<History<'a>>,
}

/// The commits of one upstream.
struct History<'a> {
    /// It is `None` for a branch of this repository.
    fetched: Option<FetchedUpstream<'a>>,
    dir: RepoPath,
    tip: Oid,
    /// The commits last taken from it, as far as this clone has them.
    taken: Vec<Oid>,
}

/// Past versions of one file of upstream, each list from the newest to the oldest.
pub struct PastVersions {
    pub since_taken: Vec<Snapshot>,
    pub earlier: Vec<Snapshot>,
}

impl<'a> Upstreams<'a> {
    /// Reads the unit's own upstream without the network, and the `branches`, which have its files at the same paths.
    pub fn read(
        repo: &'a Repo,
        range: &CheckedRange,
        unit: &'a Unit,
        branches: &[Oid],
        beside: &UpstreamsBeside,
    ) -> Result<Upstreams<'a>> {
        let mut upstreams = Upstreams { repo, unit, current: Vec::new(), histories: Vec::new() };
        upstreams.current.extend(unit.base.as_ref().map(|base| base.snapshot.clone()));
        for &tip in branches {
            let taken = range.before.map(|before| repo.merge_bases(before, &[tip])).transpose()?.unwrap_or_default();
            for &commit in std::iter::once(&tip).chain(&taken).unique() {
                upstreams.add_current(repo, &RepoView::Commit(commit), &unit.dir)?;
            }
            upstreams.histories.push(History { fetched: None, dir: unit.dir.clone(), tip, taken });
        }
        if let Some(upstream) = &unit.unitfile.upstream
            && let Some(fetched) = FetchedUpstream::offline(repo, upstream, upstream.followed())
        {
            let (dir, tip) = (upstream.dir(), fetched.commit);
            // One change may edit a directory and its variant together.
            if upstream_beside(unit).is_some() {
                let version = upstreams.parse(beside.content_of(repo, range, &dir)?);
                upstreams.current.push(version);
            } else {
                upstreams.add_current(fetched.repo(), &RepoView::Commit(tip), &dir)?;
            }
            let taken = Vec::from_iter(fetched.repo().try_commit(&upstream.commit)?);
            upstreams.histories.push(History { fetched: Some(fetched), dir, tip, taken });
        }
        Ok(upstreams)
    }

    fn add_current(&mut self, repo: &Repo, view: &RepoView, dir: &RepoPath) -> Result<()> {
        let version = self.parse(content_of(repo, view, dir)?);
        self.current.push(version);
        Ok(())
    }

    fn parse(&self, files: Files) -> Snapshot {
        Snapshot::parse_reusing(files, FormatRegistry::of_dir(self.repo, &self.unit.dir), &[&self.unit.content])
    }

    /// The past of a file in each upstream.
    pub fn histories_of(&self, file: &UnitPath) -> Result<Vec<PastVersions>> {
        let mut all = Vec::new();
        for History { fetched, dir, tip, taken } in &self.histories {
            let (repo, path) = (fetched.as_ref().map_or(self.repo, FetchedUpstream::repo), dir.join(file));
            let versions = |tip: Oid, since: &[Oid]| {
                let mut versions = Vec::new();
                for commit in repo.commits_touching(tip, since, &path, Some(MAX_VERSIONS))? {
                    let blob = repo.files(&RepoView::Commit(commit), &[&path], |_| true)?.remove(&*path);
                    versions.extend(blob.map(|blob| self.parse(Files::from([(file.to_string(), blob)]))));
                }
                anyhow::Ok(versions)
            };
            let last_taken = taken.first().unwrap_or(tip);
            let since_taken = if last_taken == tip { Vec::new() } else { versions(*tip, taken)? };
            all.push(PastVersions { since_taken, earlier: versions(*last_taken, &[])? });
        }
        Ok(all)
    }
}

/// The upstreams that are directories beside their units, as they are at the end of the range.
///
/// Each read may list the whole repository, so all of them are read when the first is needed.
pub struct UpstreamsBeside {
    dirs: Vec<RepoPath>,
    files: OnceCell<Files>,
}

impl UpstreamsBeside {
    pub fn of(units: &[Unit]) -> UpstreamsBeside {
        UpstreamsBeside { dirs: units.iter().filter_map(upstream_beside).unique().collect(), files: OnceCell::new() }
    }

    /// The content of one of them, by its paths from `dir`.
    fn content_of(&self, repo: &Repo, range: &CheckedRange, dir: &RepoPath) -> Result<Files> {
        let files = match self.files.get() {
            Some(files) => files,
            None => {
                let dirs = self.dirs.iter().map(|dir| &**dir).collect_vec();
                let files = repo.files(&range.after, &dirs, |path| !is_own_file(path))?;
                self.files.get_or_init(|| files)
            }
        };
        let from_dir = |(path, blob): (String, _)| Some((below(dir, &path)?.to_owned(), blob));
        Ok(files_under(files, dir).into_iter().filter_map(from_dir).collect())
    }
}

/// The directory of a unit's upstream, if that is another one on the same branch.
fn upstream_beside(unit: &Unit) -> Option<RepoPath> {
    let upstream = unit.unitfile.upstream.as_ref().filter(|upstream| upstream.repo.is_none() && upstream.rev.is_none());
    upstream.map(|upstream| upstream.dir()).filter(|dir| *dir != unit.dir)
}
