//! The source and the flag that a commit left a changed field with, for `--where`.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::commits::LogCommit;
use crate::base::{RepoPath, join, parents};
use crate::git::{Repo, RepoView};
use crate::merge::Change;
use crate::resource::ResourceRef;
use crate::tree::Path;
use crate::unit::{DIGESTS, MutationSource, UNITFILE, Unit, ValueOrigin};

/// A field's source, and whether it is protected.
pub type SourceAndFlag = (MutationSource, bool);

/// Those of a field that no record speaks of.
pub const HAND_EDIT: SourceAndFlag = (ValueOrigin::HAND_EDIT.source, ValueOrigin::HAND_EDIT.protected);

/// The units of one commit. Each is read when a change in it is first asked about.
pub struct CommitFlags<'a> {
    repo: &'a Repo,
    commit: &'a LogCommit,
    /// The directory of each file's unit.
    dirs: FxHashMap<String, Option<RepoPath>>,
    units: FxHashMap<RepoPath, UnitFlags>,
}

struct UnitFlags {
    fields: FxHashMap<(ResourceRef, Path), SourceAndFlag>,
    /// What counts for a field that neither the unit nor its base has any more.
    otherwise: SourceAndFlag,
}

impl<'a> CommitFlags<'a> {
    pub fn new(repo: &'a Repo, commit: &'a LogCommit) -> CommitFlags<'a> {
        CommitFlags { repo, commit, dirs: FxHashMap::default(), units: FxHashMap::default() }
    }

    pub fn of(&mut self, change: &Change) -> Result<SourceAndFlag> {
        let name = change.resource_ref();
        if !self.dirs.contains_key(&*name.file) {
            self.dirs.insert(name.file.to_string(), self.unit_of(&name.file)?);
        }
        let Some(dir) = &self.dirs[&*name.file] else { return Ok(HAND_EDIT) };
        if !self.units.contains_key(dir) {
            self.units.insert(dir.clone(), self.read_unit(dir)?);
        }
        let unit = &self.units[dir];
        Ok(unit.fields.get(&(name, change.field_path.path())).copied().unwrap_or(unit.otherwise))
    }

    /// A file belongs to the nearest unit that has a base, and else to the outermost.
    fn unit_of(&self, file: &str) -> Result<Option<RepoPath>> {
        let mut outermost = None;
        for dir in parents(file) {
            if self.repo.entry(self.commit.id, &join(dir, DIGESTS))?.is_some() {
                return Ok(Some(RepoPath::new(dir)));
            }
            if self.repo.entry(self.commit.id, &join(dir, UNITFILE))?.is_some() {
                outermost = Some(RepoPath::new(dir));
            }
        }
        Ok(outermost)
    }

    fn read_unit(&self, dir: &RepoPath) -> Result<UnitFlags> {
        let unit = Unit::load(self.repo, &RepoView::Commit(self.commit.id), dir)?;
        let mut fields = FxHashMap::default();
        for resource in &unit.provenance().resources {
            for own in &resource.fields {
                let place = (resource.resource_ref.within(dir), own.field.field_path.path());
                fields.entry(place).or_insert((own.origin.source, own.is_protected()));
            }
        }
        let has_new_base = self.commit.touched.paths().contains(&join(dir, DIGESTS).as_str());
        Ok(UnitFlags { fields, otherwise: if has_new_base { (unit.base_source(), false) } else { HAND_EDIT } })
    }
}
