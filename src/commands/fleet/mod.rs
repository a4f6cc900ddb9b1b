//! Every unit of a repository at once.

mod matrix;
mod status;
mod upgrade;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

pub use matrix::{Matrix, MatrixCell, matrices};
pub use status::{FleetStatus, UnitSummary, fleet_status};
pub use upgrade::upgrade_all;

use crate::base::{RepoPath, below, join};
use crate::git::{Repo, RepoView};
use crate::resource::Files;
use crate::unit::{DIGESTS, UNITFILE, Unit, Unitfile, Upstream, owner_of};

struct Fleet {
    /// Of all its units, by their paths from the root. Equal files share their bytes.
    files: Files,
    /// Sorted as people count: `c2` before `c10`.
    members: Vec<Member>,
}

struct Member {
    dir: RepoPath,
    /// None also if the Unitfile is broken, which loading the unit then says.
    upstream: Option<Upstream>,
    is_broken: bool,
}

impl Fleet {
    /// The units at or below `scope`.
    fn read(repo: &Repo, view: &RepoView, scope: &RepoPath) -> Result<Fleet> {
        let marks = |path: &str| path.ends_with(UNITFILE) || path.ends_with(DIGESTS);
        let listing = repo.listing(view, &[scope])?;
        let dirs =
            listing.paths().filter(|path| marks(path)).filter_map(owner_of).filter(|dir| below(scope, dir).is_some());
        let dirs: rustc_hash::FxHashSet<String> = dirs.map(str::to_owned).collect();
        let files = listing.read(|path| crate::base::parents(path).any(|dir| dirs.contains(dir)))?;
        let member = |dir: String| {
            let name = join(&dir, UNITFILE);
            let unitfile = files.get(&name).map(|blob| Unitfile::read(&name, &blob.bytes));
            let is_there = unitfile.is_some() || files.contains_key(&join(&dir, DIGESTS));
            let is_broken = matches!(unitfile, Some(Err(_)));
            is_there.then(|| Member {
                dir: RepoPath::new(dir),
                upstream: unitfile.and_then(|it| it.ok()?.upstream),
                is_broken,
            })
        };
        let mut members: Vec<_> = dirs.into_par_iter().filter_map(member).collect();
        members.sort_by_cached_key(|it| (by_number(&it.dir), it.dir.clone()));
        Ok(Fleet { files, members })
    }

    fn unit(&self, repo: &Repo, view: &RepoView, dir: &RepoPath) -> Result<Unit> {
        Unit::from_files(
            repo,
            view,
            dir,
            under(&self.files, dir).map(|(path, blob)| (path.clone(), blob.clone())).collect(),
        )
    }

    /// The member that is another's upstream.
    fn parent(&self, member: &Member) -> Option<usize> {
        let upstream = member.upstream.as_ref().filter(|it| it.repo.is_none())?;
        self.members.iter().position(|it| it.dir == upstream.dir() && it.dir != member.dir)
    }

    /// The members as a forest: each one's position and depth, with every variant below its upstream.
    fn forest(&self) -> Vec<(usize, usize)> {
        let parents = self.members.iter().map(|it| self.parent(it)).collect_vec();
        let children = parents.iter().enumerate().filter_map(|(at, it)| Some(((*it)?, at))).into_group_map();
        let place = |at: &usize| self.members[*at].upstream.as_ref().map(Upstream::location);
        let roots = parents.iter().positions(Option::is_none).sorted_by_cached_key(place);
        let (mut order, mut is_listed) = (Vec::new(), vec![false; parents.len()]);
        // Units that follow each other in a circle have no root.
        for root in roots.chain(0..parents.len()) {
            let mut open = vec![(root, 0)];
            while let Some((at, depth)) = open.pop() {
                if !std::mem::replace(&mut is_listed[at], true) {
                    order.push((at, depth));
                    open.extend(children.get(&at).into_iter().flatten().rev().map(|&child| (child, depth + 1)));
                }
            }
        }
        order
    }
}

fn under<'a, T>(
    all: &'a std::collections::BTreeMap<String, T>,
    dir: &str,
) -> impl Iterator<Item = (&'a String, &'a T)> {
    let start = if dir.is_empty() { String::new() } else { format!("{dir}/") };
    all.range(start.clone()..).take_while(move |(path, _)| path.starts_with(&start))
}

fn by_number(name: &str) -> Vec<String> {
    let runs = name.chars().chunk_by(char::is_ascii_digit);
    let padded = |(is_number, run): (bool, String)| if is_number { format!("{run:0>20}") } else { run };
    runs.into_iter().map(|(is_number, run)| padded((is_number, run.collect()))).collect()
}
