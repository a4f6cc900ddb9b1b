//! Where the resources that are new to their files in one commit were before it.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::base::{Oid, UnitPath};
use crate::format::{self, FormatRegistry};
use crate::git::{FileChange, Repo, TreeEntry};
use crate::resource::{Pairing, Resource, match_resources, resources_of};

/// A resource's file in the parent, and its position there.
#[derive(Clone)]
pub struct MoveOrigin {
    pub file: UnitPath,
    pub position: usize,
    /// None if the file was renamed with the same bytes.
    pub resource: Option<Resource>,
}

#[derive(Default)]
pub struct Moves {
    renamed: FxHashMap<String, UnitPath>,
    /// By the new file, then by position in it.
    moved: FxHashMap<UnitPath, FxHashMap<usize, MoveOrigin>>,
}

/// The resources of a version of a file; none if it does not parse.
fn resources(formats: FormatRegistry, path: &str, bytes: Vec<u8>, skim: bool) -> Option<Vec<Resource>> {
    let (format, text) = (formats.of(path)?, format::decode(bytes).ok()?);
    let documents = if skim { format.skim(text).ok()? } else { format.revise(text, None).ok()?.documents };
    Some(resources_of(&UnitPath::new(path), &documents))
}

impl Moves {
    pub fn place(&self, file: &str, position: usize) -> Option<MoveOrigin> {
        let renamed = self.renamed.get(file).map(|file| MoveOrigin { file: file.clone(), position, resource: None });
        renamed.or_else(|| self.moved.get(file)?.get(&position).cloned())
    }

    pub fn find(repo: &Repo, parent: Oid, commit: Oid) -> Result<Moves> {
        let changes = repo.changes(Some(parent), Some(commit), "")?;

        let blob = |entry: Option<TreeEntry>| entry.filter(|entry| entry.mode.is_regular()).map(|entry| entry.oid);
        let formats = FormatRegistry::of_repo(repo);
        let mut moves = Moves::default();

        let mut renames = Pairing::new(changes.len(), changes.len());
        let deleted = |at: usize| blob(changes[at].old).filter(|_| changes[at].new.is_none());
        let added = |at: usize| blob(changes[at].new).filter(|_| changes[at].old.is_none());
        for parts in [3, 2, 1, 0] {
            let tail = |at: usize| changes[at].path.rsplit('/').take(parts).collect_vec();
            renames.link_unique(|at| Some((deleted(at)?, tail(at))), |at| Some((added(at)?, tail(at))));
        }
        moves.renamed =
            renames.pairs().map(|(old, new)| (changes[new].path.clone(), UnitPath::new(&*changes[old].path))).collect();
        let rest = changes.iter().enumerate().filter(|(at, _)| renames.new_of[*at].or(renames.old_of[*at]).is_none());
        let rest: Vec<&FileChange> =
            rest.map(|(_, change)| change).filter(|change| formats.of(&change.path).is_some()).collect();
        if rest.iter().all(|change| blob(change.old).is_none()) {
            return Ok(moves);
        }

        repo.prefetch(&rest.iter().flat_map(|change| [blob(change.old), blob(change.new)]).flatten().collect_vec())?;
        let read = |change: &FileChange, entry, skim| {
            blob(entry).map_or(Ok(Some(Vec::new())), |blob| {
                anyhow::Ok(resources(formats, &change.path, repo.object(blob)?, skim))
            })
        };
        // Only a file that loses or gains a name is parsed whole.
        let (mut involved, mut any_loses) = (Vec::new(), false);
        for change in rest {
            let (Some(old), Some(new)) = (read(change, change.old, true)?, read(change, change.new, true)?) else {
                continue;
            };
            let names = |side: &[Resource]| {
                side.iter()
                    .map(|it| (it.resource_ref.identity().map(|it| it.join("/")), it.resource_ref.ordinal))
                    .collect::<rustc_hash::FxHashSet<_>>()
            };
            any_loses |= !names(&old).is_subset(&names(&new));
            involved.extend((names(&old) != names(&new)).then_some(change));
        }
        let (mut olds, mut news) = (Vec::new(), Vec::new());
        for change in involved.into_iter().filter(|_| any_loses) {
            olds.extend(read(change, change.old, false)?.into_iter().flatten().enumerate());
            news.extend(read(change, change.new, false)?.into_iter().flatten().enumerate());
        }
        for (old, new) in
            match_resources(&olds.iter().map(|it| &it.1).collect_vec(), &news.iter().map(|it| &it.1).collect_vec())
                .pairs()
        {
            let ((from, resource), (to, new)) = (&olds[old], &news[new]);
            if resource.resource_ref != new.resource_ref {
                let place = MoveOrigin {
                    file: resource.resource_ref.file.clone(),
                    position: *from,
                    resource: Some(resource.clone()),
                };
                moves.moved.entry(new.resource_ref.file.clone()).or_default().insert(*to, place);
            }
        }
        Ok(moves)
    }
}
