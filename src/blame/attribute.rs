//! Joins what history says of each resource, who and when, with what its unit's files say: from where.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::mark::{ChangeKind, Marker, Stamp};
use super::reader::VersionReader;
use super::subjects::ResourceToBlame;
use super::walk::{Annotation, Track, WalkJob, Walker};
use super::{BlamedField, BlamedResource, PastValue};
use crate::base::{Oid, UnitPath, join};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::{Field, FieldPath, Resource, ResourceRef, match_resources, substitutions};
use crate::unit::{DIGESTS, FieldProvenance, ValueOrigin};

pub struct Attributor<'a> {
    pub repo: &'a Repo,
    /// None before the first commit.
    pub walker: Option<&'a Walker<'a>>,
    pub view: &'a RepoView,
}

pub struct Attributed {
    pub resource: BlamedResource,
    /// The positions of the fields that were set beyond the horizon.
    pub unknown: Vec<usize>,
}

impl Attributor<'_> {
    /// The subjects come file by file. With a `horizon`, only so many versions of each file are looked at.
    pub fn attribute(&self, subjects: &[&ResourceToBlame], horizon: Option<usize>) -> Result<Vec<Attributed>> {
        let Some(walker) = self.walker else {
            return Ok(subjects.iter().map(|subject| join_flags(subject, None, Oid::UNCOMMITTED)).collect());
        };
        let mut files = subjects.chunk_by(|a, b| a.resource_ref.file == b.resource_ref.file).enumerate().collect_vec();
        let is_dirty = |path: &str| self.view.dirty().binary_search_by(|own| (**own).cmp(path)).is_ok();
        let mut edited = FxHashMap::default();
        if files.iter().any(|(_, it)| is_dirty(&it[0].resource_ref.file)) {
            edited = uncommitted(self.repo, walker, self.view, subjects, horizon)?;
        }
        walker.prefetch(files.iter().filter_map(|(_, it)| job(it[0], horizon)))?;
        // The largest first, so that no core is left with one of them at the end.
        files.sort_by_key(|(_, subjects)| std::cmp::Reverse(subjects[0].place.map(|(file, _)| file.blob.bytes.len())));
        let one_file = |(order, subjects): (usize, &[&ResourceToBlame])| {
            let path = &subjects[0].resource_ref.file;
            let annotation = (!is_dirty(path))
                .then(|| job(subjects[0], horizon).map_or(Ok(Arc::default()), |job| walker.annotate(job)))
                .transpose()?;
            let blamed = subjects.iter().map(|subject| {
                let Some(annotation) = &annotation else {
                    return Ok(join_flags(
                        subject,
                        subject.place.and(edited.get(&subject.resource_ref)),
                        Oid::UNCOMMITTED,
                    ));
                };
                let track = subject.place.and_then(|(_, at)| annotation.tracks.get(at));
                Ok(join_flags(
                    subject,
                    track,
                    self.absent_since(walker, annotation, subject)?.unwrap_or(Oid::UNCOMMITTED),
                ))
            });
            Ok((order, blamed.collect::<Result<Vec<_>>>()?))
        };
        let mut blamed: Vec<_> = files.into_iter().par_bridge().map(one_file).collect::<Result<_>>()?;
        blamed.sort_by_key(|(order, _)| *order);
        Ok(blamed.into_iter().flat_map(|(_, resources)| resources).collect())
    }

    /// The commit for absences that have no tombstone: that of the resource's leaving, the file's, or the base's.
    fn absent_since(&self, walker: &Walker, annotation: &Annotation, subject: &ResourceToBlame) -> Result<Option<Oid>> {
        let Some(tip) = self
            .view
            .commit()
            .filter(|_| subject.resource_provenance.fields.last().is_some_and(|it| it.field.value.is_none()))
        else {
            return Ok(None);
        };
        let departed = annotation.departed.iter().find(|(old, _)| old.identity() == subject.resource_ref.identity());
        match departed.map(|(_, commit)| *commit).or(walker.last_change(&subject.resource_ref.file)?) {
            None => {
                Ok(self.repo.commits_touching(tip, &[], &join(&subject.group.dir, DIGESTS), Some(1))?.first().copied())
            }
            found => Ok(found),
        }
    }
}

/// The walk of a subject's file, if the file is there.
fn job<'a>(subject: &'a ResourceToBlame, horizon: Option<usize>) -> Option<WalkJob<'a>> {
    let file = subject.group.content.files.get(&subject.resource_provenance.resource_ref.file)?;
    Some(WalkJob { path: &subject.resource_ref.file, reader: VersionReader::of(file)?, horizon })
}

/// Marks the edited files' resources as if the edits were one more commit.
fn uncommitted<'a>(
    repo: &Repo,
    walker: &Walker,
    view: &'a RepoView,
    subjects: &[&'a ResourceToBlame],
    horizon: Option<usize>,
) -> Result<FxHashMap<ResourceRef, Track>> {
    let wanted: FxHashMap<&str, WalkJob> =
        subjects.iter().filter_map(|it| job(it, horizon)).map(|it| (it.path, it)).collect();
    let other = |path: &'a str| {
        Some(WalkJob { path, reader: VersionReader::open_for(FormatRegistry::of_repo(repo).of(path)?), horizon })
    };
    let jobs =
        view.dirty().iter().filter_map(|path| wanted.get(&**path).copied().or_else(|| other(path))).collect_vec();
    let (mut olds, mut news) = (Vec::<(Resource, usize, WalkJob)>::new(), Vec::new());
    let now = repo.work_files(&jobs.iter().map(|job| job.path.to_owned()).collect_vec())?;
    for job in jobs {
        let read = |bytes: Vec<u8>| job.reader.read(bytes, None).map(|it| it.resources(&UnitPath::new(job.path)));
        news.extend(now.get(job.path).and_then(|blob| read(blob.bytes.to_vec())).unwrap_or_default());
        let committed = view.commit().map(|head| repo.entry(head, job.path)).transpose()?.flatten();
        let mut before =
            committed.filter(|it| it.mode.is_regular()).map(|it| repo.object(it.oid)).transpose()?.map(read);
        if let (Some(None), true) = (&before, wanted.contains_key(job.path)) {
            // HEAD's version does not parse, and is looked through.
            before = walker.annotate(job)?.blob.map(|blob| repo.object(blob)).transpose()?.map(read);
        }
        olds.extend(before.flatten().into_iter().flatten().enumerate().map(|(position, it)| (it, position, job)));
    }
    let pairing = match_resources(&olds.iter().map(|(it, ..)| it).collect_vec(), &news.iter().collect_vec());
    let marker = Marker::new(Oid::UNCOMMITTED, &walker.walk_options);
    let mut annotations = FxHashMap::default();
    let mut tracks = FxHashMap::default();
    for (resource, old) in news.iter().zip(pairing.old_of).filter(|(it, _)| wanted.contains_key(&*it.resource_ref.file))
    {
        let mut origin = None;
        if let Some((old, position, job)) = old.map(|at| &olds[at]) {
            if !annotations.contains_key(&old.resource_ref.file) {
                annotations.insert(old.resource_ref.file.clone(), walker.annotate(*job)?);
            }
            origin =
                annotations[&old.resource_ref.file].tracks.get(*position).map(|track| (old.clone(), track.clone()));
        }
        tracks.insert(resource.resource_ref.clone(), walker.track(&marker, resource, &Vec::from_iter(&origin)));
    }
    Ok(tracks)
}

/// `fallback` is for absences of which history knows nothing.
fn join_flags(subject: &ResourceToBlame, track: Option<&Track>, fallback: Oid) -> Attributed {
    let ResourceToBlame { group, resource_provenance, resource_ref, .. } = subject;
    let root = FieldPath::root(group.provenance.catalog.schema(resource_ref.name.as_ref()));
    let (stamps, tombstones) = track
        .zip(resource_provenance.value.as_ref())
        .map(|(track, value)| track.mark.unfold(value, root))
        .unwrap_or_default();
    let mut graves: FxHashMap<_, _> = FxHashMap::default();
    if resource_provenance.fields.len() > stamps.len() {
        graves.extend(tombstones.iter().enumerate().map(|(at, it)| (it.field_path.id(), at)));
    }
    let (mut unknown, mut listed) = (Vec::new(), FxHashSet::default());
    let mut blamed = |position: usize,
                      FieldProvenance { field, origin, pin }: &FieldProvenance,
                      stamp: Option<&Arc<Stamp>>| {
        unknown.extend(stamp.is_some_and(|stamp| stamp.commit.is_none()).then_some(position));
        let (kind, commit) =
            if field.value.is_some() { (ChangeKind::Added, Oid::UNCOMMITTED) } else { (ChangeKind::Deleted, fallback) };
        let earlier =
            std::iter::successors(stamp.and_then(|it| it.earlier.as_ref()), |(stamp, _)| stamp.earlier.as_ref());
        BlamedField {
            field_path: field.field_path.clone(),
            value: field.value.clone(),
            line: subject.line(field),

            missing_from_depth: field.missing_from_depth.filter(|_| field.value.is_none()),
            kind: stamp.map_or(kind, |stamp| stamp.kind),
            commit: stamp.and_then(|stamp| stamp.commit).unwrap_or(commit),
            origin: origin.clone(),
            pin: pin.clone(),
            equals_base: field.value.is_some() && field.value == field.other_value,
            past: earlier
                .filter_map(|(stamp, value)| {
                    Some(PastValue { value: value.clone(), kind: stamp.kind, commit: stamp.commit? })
                })
                .collect(),
            hops: Vec::new(),
        }
    };
    let mut fields = Vec::with_capacity(resource_provenance.fields.len() + tombstones.len());
    for (position, field_provenance) in resource_provenance.fields.iter().enumerate() {
        let grave = field_provenance.missing_root().and_then(|_| graves.get(&field_provenance.field.field_path.id()));
        listed.extend(grave.copied());
        let stamp = grave.map(|&at| &tombstones[at].stamp).or_else(|| stamps.get(position)?.as_ref());
        fields.push(blamed(position, field_provenance, stamp));
    }
    let has_base = group.unit.as_ref().is_some_and(|unit| unit.base.is_some());
    for (_, tombstone) in tombstones.iter().enumerate().filter(|(at, _)| !listed.contains(at)) {
        let field = Field {
            field_path: tombstone.field_path.clone(),
            value: None,
            other_value: None,
            offset: None,
            other_position: None,
            missing_from_depth: Some(tombstone.missing_from_depth),
        };
        // The base lacks it too, so there is nothing to protect.
        let record_index = group.provenance.record_indexes.first().filter(|_| has_base);
        let origin = record_index
            .map_or(&ValueOrigin::HAND_EDIT, |record_index| {
                record_index.recorded(&resource_provenance.lineage.id, &field).unwrap_or(&record_index.inherited)
            })
            .clone();
        fields.push(blamed(fields.len(), &FieldProvenance { field, origin, pin: None }, Some(&tombstone.stamp)));
    }
    let mut lineage = resource_provenance.lineage.clone();
    if let Some(track) = track {
        lineage.aliases = lineage.aliases.iter().chain(&track.lineage.aliases).unique().cloned().collect();
        if resource_provenance.base_label.is_none() {
            lineage.id = track.lineage.id.clone();
        }
    }
    let placed =
        |value| substitutions(value).into_iter().flatten().filter_map(move |it| Some((it.target_in(value).ok()?, it)));
    let resource = BlamedResource {
        apply_time: resource_provenance.value.iter().flat_map(placed).collect(),
        resource_ref: resource_ref.clone(),
        base_label: resource_provenance.base_label.clone(),
        lineage,
        unit: group.unit.clone(),
        fields,
    };
    Attributed { resource, unknown }
}
