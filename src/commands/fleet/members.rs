//! Finds the units under a directory, and orders them by their upstreams.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::base::{RepoPath, below, join, parents};
use crate::git::{Repo, RepoView};
use crate::resource::Files;
use crate::unit::{DIGESTS, UNITFILE, Unit, Unitfile, Upstream, UpstreamCommand, owner_of};

/// The units under one directory.
pub struct Fleet {
    /// The files of all of them, by their paths from the root. Equal files share their bytes.
    pub files: Files,
    /// They are sorted as people count, with `c2` before `c10`.
    pub members: Vec<Member>,
}

/// A directory that has a Unitfile or a base.
pub struct Member {
    pub dir: RepoPath,
    pub upstream: Option<Upstream>,
    pub command: Option<UpstreamCommand>,
    /// Its Unitfile does not parse, so its upstream is unknown. Loading the unit gives the error.
    pub is_broken: bool,
}

/// A member's place in the tree of upstreams and their variants.
#[derive(Clone, Copy)]
pub struct TreePlace {
    /// Where it is in its list, such as [`Fleet::members`].
    pub position: usize,
    /// It is 0 for a member whose upstream is no member, 1 for a variant of that one, and so on.
    pub depth: usize,
}

impl Fleet {
    /// The units at or below `scope`.
    pub fn read(repo: &Repo, view: &RepoView, scope: &RepoPath) -> Result<Fleet> {
        let listing = repo.listing(view, &[scope])?;
        let markers = listing.paths().filter(|path| path.ends_with(UNITFILE) || path.ends_with(DIGESTS));
        let dirs: FxHashSet<String> =
            markers.filter_map(owner_of).filter(|dir| below(scope, dir).is_some()).map(str::to_owned).collect();
        let files = listing.read(|path| parents(path).any(|dir| dirs.contains(dir)))?;
        let mut members: Vec<_> =
            dirs.into_par_iter().filter_map(|dir| Member::read(RepoPath::new(dir), &files)).collect();
        members.sort_by_cached_key(|member| (natural_sort_key(&member.dir), member.dir.clone()));
        Ok(Fleet { files, members })
    }

    /// Loads the unit in `dir` from the fleet's files.
    pub fn unit(&self, repo: &Repo, view: &RepoView, dir: &RepoPath) -> Result<Unit> {
        let files = under(&self.files, dir).map(|(path, blob)| (path.clone(), blob.clone()));
        Unit::from_files(repo, view, dir, files.collect())
    }

    /// The position of the member that is this one's upstream.
    fn upstream_of(&self, member: &Member) -> Option<usize> {
        let dir = member.upstream.as_ref().filter(|upstream| upstream.repo.is_none())?.dir();
        self.members.iter().position(|other| other.dir == dir && other.dir != member.dir)
    }

    /// Every member, with each followed by its variants and theirs.
    pub fn in_tree_order(&self) -> Vec<TreePlace> {
        let upstreams = self.members.iter().map(|member| self.upstream_of(member)).collect_vec();
        tree_order(&upstreams, |root| self.members[root].upstream.as_ref().map(Upstream::location))
    }
}

/// Orders a list so that each of it is followed by its variants and theirs. `upstreams` has the position of each one's
/// upstream, and those without one are sorted by `root_key`.
pub fn tree_order<K: Ord>(upstreams: &[Option<usize>], root_key: impl Fn(usize) -> K) -> Vec<TreePlace> {
    let mut variants = vec![Vec::new(); upstreams.len()];
    let mut roots = Vec::new();
    for (position, upstream) in upstreams.iter().enumerate() {
        match upstream {
            Some(upstream) => variants[*upstream].push(position),
            None => roots.push(position),
        }
    }
    roots.sort_by_cached_key(|&root| root_key(root));
    let (mut order, mut is_listed) = (Vec::new(), vec![false; upstreams.len()]);
    // Units that follow each other in a circle have no root, so every member is tried as one.
    for root in roots.into_iter().chain(0..upstreams.len()) {
        let mut stack = vec![TreePlace { position: root, depth: 0 }];
        while let Some(place) = stack.pop() {
            if !std::mem::replace(&mut is_listed[place.position], true) {
                order.push(place);
                let depth = place.depth + 1;
                stack.extend(variants[place.position].iter().rev().map(|&position| TreePlace { position, depth }));
            }
        }
    }
    order
}

impl Member {
    fn read(dir: RepoPath, files: &Files) -> Option<Member> {
        let path = join(&dir, UNITFILE);
        match files.get(&path).map(|blob| Unitfile::of_blob(&path, blob)) {
            Some(Ok(unitfile)) => {
                Some(Member { dir, upstream: unitfile.upstream, command: unitfile.upstream_command, is_broken: false })
            }
            Some(Err(_)) => Some(Member { dir, upstream: None, command: None, is_broken: true }),
            None if files.contains_key(&join(&dir, DIGESTS)) => {
                Some(Member { dir, upstream: None, command: None, is_broken: false })
            }
            None => None,
        }
    }
}

/// The entries whose paths lie under `dir`.
pub fn under<'a, T>(by_path: &'a BTreeMap<String, T>, dir: &str) -> impl Iterator<Item = (&'a String, &'a T)> {
    let prefix = if dir.is_empty() { String::new() } else { format!("{dir}/") };
    by_path.range(prefix.clone()..).take_while(move |(path, _)| path.starts_with(&prefix))
}

/// Cuts a name into runs of digits and of other characters, and pads the digits so that they sort as numbers.
pub fn natural_sort_key(name: &str) -> Vec<String> {
    let mut key = Vec::new();
    for (is_number, run) in &name.chars().chunk_by(char::is_ascii_digit) {
        let run: String = run.collect();
        key.push(if is_number { format!("{run:0>20}") } else { run });
    }
    key
}
