//! Walks the files of the resources to blame, each on a core of its own, and turns their marks into blamed resources.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::absences::Absences;
use super::blamed_resource::{Attributed, join_deletion_and_provenance, join_marks_and_provenance};
use super::file_group::ResourceToBlame;
use super::file_marks::FileMarks;
use super::outcome::BlamedResource;
use super::removals::{blame_removed, removals, uncommitted_removals};
use super::uncommitted::{UncommittedMarks, mark_uncommitted};
use super::version_reader::VersionReader;
use super::walk::{FileToWalk, Walker};
use crate::base::{Oid, join};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::ResourceRef;
use crate::unit::DIGESTS;

/// Attributes the fields of resources to commits.
pub trait Attribute {
    /// How many of the newest versions a search for single fields looks at, in one try after another.
    fn version_limits(&self) -> &'static [usize];

    /// Blames resources, which must be grouped by file. With a limit, only so many versions of each file are walked.
    fn attribute(&self, resources: &[&ResourceToBlame], version_limit: Option<usize>) -> Result<Vec<Attributed>>;

    /// Blames the `wanted` resources that were deleted under `scope`, and are none of `today`'s.
    /// By default there are none, because a rendering keeps no deleted resources.
    fn removed(
        &self,
        _scope: &str,
        _today: &[ResourceToBlame],
        _wanted: &dyn Fn(&ResourceRef) -> bool,
    ) -> Result<Vec<BlamedResource>> {
        Ok(Vec::new())
    }
}

/// Attributes fields by the history of the files that they are written in.
pub struct Attributor<'a> {
    pub repo: &'a Repo,
    /// None if the repository has no commit yet.
    pub walker: Option<&'a Walker<'a>>,
    pub view: &'a RepoView,
}

/// The resources to blame in one file.
struct FileToBlame<'a> {
    /// Its position among the files, in the order that the result must have.
    order: usize,
    /// Its path from the root.
    path: &'a str,
    resources: &'a [&'a ResourceToBlame<'a>],
    /// None if the file was deleted.
    walk: Option<FileToWalk<'a>>,
    size: Option<usize>,
}

impl Attribute for Attributor<'_> {
    fn version_limits(&self) -> &'static [usize] {
        &[8, 32, 128]
    }

    fn attribute(&self, resources: &[&ResourceToBlame], version_limit: Option<usize>) -> Result<Vec<Attributed>> {
        let Some(walker) = self.walker else {
            return Ok(resources
                .iter()
                .map(|resource| join_marks_and_provenance(resource, None, Oid::UNCOMMITTED))
                .collect());
        };
        let by_file = resources.chunk_by(|a, b| a.resource_ref.file == b.resource_ref.file).enumerate();
        let mut files =
            by_file.map(|(order, resources)| FileToBlame::new(order, resources, version_limit)).collect_vec();
        let walks = files.iter().filter_map(|file| file.walk);
        let uncommitted = if files.iter().any(|file| self.is_edited(file.path)) {
            mark_uncommitted(self.repo, walker, self.view, walks.clone(), version_limit)?
        } else {
            UncommittedMarks::default()
        };
        walker.prefetch(walks)?;

        // The largest files start first, so that no core is left alone with one of them at the end.
        files.sort_by_key(|file| Reverse(file.size));
        let absences = Absences::new(walker);
        let attribute_file = |file: FileToBlame| {
            let mut attributed = if self.is_edited(file.path) {
                attribute_edited_file(&file, &uncommitted)
            } else {
                self.attribute_committed_file(walker, &file)?
            };
            self.attribute_deleted_resources(walker, &file, &mut attributed)?;
            for (resource, attributed) in file.resources.iter().zip(&mut attributed) {
                absences.explain(resource, attributed)?;
            }
            Ok((file.order, attributed))
        };
        let mut attributed: Vec<_> = files.into_iter().par_bridge().map(attribute_file).collect::<Result<_>>()?;
        attributed.sort_by_key(|(order, _)| *order);
        Ok(attributed.into_iter().flat_map(|(_, resources)| resources).collect())
    }

    fn removed(
        &self,
        scope: &str,
        today: &[ResourceToBlame],
        wanted: &dyn Fn(&ResourceRef) -> bool,
    ) -> Result<Vec<BlamedResource>> {
        self.walker.map_or(Ok(Vec::new()), |walker| blame_removed(self.repo, walker, scope, today, wanted))
    }
}

impl Attributor<'_> {
    /// Whether a file has uncommitted edits.
    fn is_edited(&self, path: &str) -> bool {
        self.view.dirty().binary_search_by(|edited| (**edited).cmp(path)).is_ok()
    }

    fn attribute_committed_file(&self, walker: &Walker, file: &FileToBlame) -> Result<Vec<Attributed>> {
        let file_marks = match file.walk {
            Some(walk) => walker.marks_at_tip(walk)?,
            None => Arc::default(),
        };
        let mut attributed = Vec::with_capacity(file.resources.len());
        for resource in file.resources {
            let marks = resource.place.and_then(|place| file_marks.resources.get(place.position));
            let absent_since = self.commit_for_absences(walker, &file_marks, resource)?.unwrap_or(Oid::UNCOMMITTED);
            attributed.push(join_marks_and_provenance(resource, marks, absent_since));
        }
        Ok(attributed)
    }

    /// Blames anew, field by field, the resources of a file that were deleted from the base.
    ///
    /// That needs a walk of its own. So it is done only for a log, and to tell whether a pinned field ever existed.
    fn attribute_deleted_resources(
        &self,
        walker: &Walker,
        file: &FileToBlame,
        attributed: &mut [Attributed],
    ) -> Result<()> {
        let needs_history = |resource: &ResourceToBlame| {
            let is_pinned = || resource.provenance.fields.iter().any(|field| field.pin.is_some());
            resource.place.is_none() && (walker.options.keeps_log || is_pinned())
        };
        if !file.resources.iter().any(|resource| needs_history(resource)) {
            return Ok(());
        }
        let of_format = || FormatRegistry::of_repo(self.repo).of(file.path).map(VersionReader::opening_embedded);
        let Some(reader) = file.walk.map(|walk| walk.reader).or_else(of_format) else { return Ok(()) };
        let walk = FileToWalk { path: file.path, reader, version_limit: None };
        let is_same = |a: &ResourceRef, b: &ResourceRef| a.identity() == b.identity() && a.ordinal == b.ordinal;
        let mut found =
            removals(walker, walk, &|name| file.resources.iter().any(|own| is_same(&own.resource_ref, name)))?;
        if self.is_edited(file.path) {
            found.extend(uncommitted_removals(walker, walk)?);
        }
        for (resource, attributed) in file.resources.iter().zip(attributed).filter(|(own, _)| needs_history(own)) {
            let removal = found.iter().find(|old| is_same(&old.last.resource.resource_ref, &resource.resource_ref));
            if let Some(removal) = removal {
                *attributed = join_deletion_and_provenance(resource, removal.deleted_fields(walker), removal.commit);
            }
        }
        Ok(())
    }

    /// The commit to blame for those of a resource's absences of which neither its marks nor [`Absences`] know more.
    ///
    /// It is the one that removed the resource from its file, or else the last to change that file, or else the base.
    fn commit_for_absences(
        &self,
        walker: &Walker,
        marks: &FileMarks,
        resource: &ResourceToBlame,
    ) -> Result<Option<Oid>> {
        let has_absences = resource.provenance.fields.last().is_some_and(|last| last.field.value.is_none());
        let (true, Some(tip)) = (has_absences, self.view.commit()) else { return Ok(None) };
        let identity = resource.resource_ref.identity();
        if let Some(removed) = marks.removed.iter().find(|removed| removed.resource_ref.identity() == identity) {
            return Ok(Some(removed.commit));
        }
        if let Some(commit) = walker.last_change(&resource.resource_ref.file)? {
            return Ok(Some(commit));
        }
        let base_changes = self.repo.commits_touching(tip, &[], &join(&resource.group.dir, DIGESTS), Some(1))?;
        Ok(base_changes.first().copied())
    }
}

fn attribute_edited_file(file: &FileToBlame, uncommitted: &UncommittedMarks) -> Vec<Attributed> {
    let attributed = file.resources.iter().map(|resource| {
        let marks = if resource.place.is_some() { uncommitted.get(&resource.resource_ref) } else { None };
        join_marks_and_provenance(resource, marks, Oid::UNCOMMITTED)
    });
    attributed.collect()
}

impl<'a> FileToBlame<'a> {
    /// `resources` are all in one file, and there is at least one.
    fn new(order: usize, resources: &'a [&'a ResourceToBlame<'a>], version_limit: Option<usize>) -> FileToBlame<'a> {
        let first = resources[0];
        let path = &*first.resource_ref.file;
        let parsed = first.group.content.files.get(&first.provenance.resource_ref.file);
        let reader = parsed.and_then(|parsed| VersionReader::of(parsed));
        let walk = reader.map(|reader| FileToWalk { path, reader, version_limit });
        FileToBlame { order, path, resources, walk, size: first.place.map(|place| place.file.blob.bytes.len()) }
    }
}
