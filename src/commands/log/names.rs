//! The names that a commit's resources get in later commits.

use rustc_hash::{FxHashMap, FxHashSet};

use super::commits::LogCommits;
use super::comparison::CommitChanges;
use crate::base::UnitPath;
use crate::resource::ResourceRef;

/// Each rename, under the old name and with the position of its commit in [`LogCommits`].
pub struct LaterNames<'a> {
    commits: &'a LogCommits,
    of_resources: FxHashMap<&'a ResourceRef, Vec<(usize, &'a ResourceRef)>>,
    of_files: FxHashMap<&'a UnitPath, Vec<(usize, &'a UnitPath)>>,
}

impl<'a> LaterNames<'a> {
    /// Gathers the renames of the commits that have been compared, each of which comes with its position.
    pub fn new(commits: &'a LogCommits, compared: &'a [(usize, CommitChanges)]) -> LaterNames<'a> {
        let mut names = LaterNames { commits, of_resources: FxHashMap::default(), of_files: FxHashMap::default() };
        for (position, comparison) in compared {
            for (old, new) in &comparison.renames {
                names.of_resources.entry(old).or_default().push((*position, new));
            }
            for moved in comparison.moves.iter().filter(|moved| moved.is_whole_file) {
                names.of_files.entry(&moved.from.file).or_default().push((*position, &moved.to.file));
            }
        }
        names
    }

    /// The later names of what has this name after the commit at a position, the nearest first.
    pub fn of(&self, name: &ResourceRef, mut position: usize) -> Vec<ResourceRef> {
        let mut names = Vec::new();
        // Two branches may have made opposite renames.
        let mut seen = FxHashSet::default();
        while let Some((renamed_in, next)) = self.next_name(names.last().unwrap_or(name), position)
            && seen.insert(renamed_in)
        {
            names.push(next);
            position = renamed_in;
        }
        names
    }

    /// The oldest rename of this name that the commit at a position has not seen.
    fn next_name(&self, name: &ResourceRef, position: usize) -> Option<(usize, ResourceRef)> {
        let of_file = self.of_files.get(&name.file).into_iter().flatten();
        let of_file = of_file.map(|&(at, file)| (at, ResourceRef { file: file.clone(), ..name.clone() }));
        let own = self.of_resources.get(name).into_iter().flatten().map(|&(at, new)| (at, new.clone()));
        // Of two in one commit the last counts, which is the resource's own.
        of_file.chain(own).filter(|(at, _)| !self.commits.descends_from(position, *at)).max_by_key(|(at, _)| *at)
    }
}
