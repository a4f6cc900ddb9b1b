//! Joins what history says of each resource, who and when, with what its unit's files say: from where.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::mark::{ChangeKind, Marker, Stamp};
use super::reader::Reader;
use super::subjects::Subject;
use super::walk::{Annotation, Job, Track, Walker};
use super::{BlamedField, BlamedResource, Past};
use crate::format::Formats;
use crate::git::{Oid, Repo, View, join};
use crate::resource::{Field, Label, Resource, Trail, match_resources, substitutions};
use crate::unit::{DIGESTS, Flagged, Origin};

pub struct Attributor<'a> {
    pub repo: &'a Repo,
    /// None before the first commit.
    pub walker: Option<&'a Walker<'a>>,
    pub view: &'a View,
}

pub struct Attributed {
    pub resource: BlamedResource,
    /// The positions of the fields that were set beyond the horizon.
    pub unknown: Vec<usize>,
}

impl Attributor<'_> {
    /// The subjects come file by file. With a `horizon`, only so many versions of each file are looked at.
    pub fn attribute(&self, subjects: &[&Subject], horizon: Option<usize>) -> Result<Vec<Attributed>> {
        let Some(walker) = self.walker else {
            return Ok(subjects.iter().map(|subject| join_flags(subject, None, Oid::UNCOMMITTED)).collect());
        };
        let mut files = subjects.chunk_by(|a, b| a.label.file == b.label.file).enumerate().collect_vec();
        let is_dirty = |path: &str| self.view.dirty().binary_search_by(|own| (**own).cmp(path)).is_ok();
        let mut edited = FxHashMap::default();
        if files.iter().any(|(_, it)| is_dirty(&it[0].label.file)) {
            edited = uncommitted(self.repo, walker, self.view, subjects, horizon)?;
        }
        walker.prefetch(files.iter().filter_map(|(_, it)| job(it[0], horizon)))?;
        // The largest first, so that no core is left with one of them at the end.
        files.sort_by_key(|(_, subjects)| std::cmp::Reverse(subjects[0].place.map(|(file, _)| file.blob.bytes.len())));
        let one_file = |(order, subjects): (usize, &[&Subject])| {
            let path = &subjects[0].label.file;
            let annotation = (!is_dirty(path))
                .then(|| job(subjects[0], horizon).map_or(Ok(Arc::default()), |job| walker.annotate(job)))
                .transpose()?;
            let blamed = subjects.iter().map(|subject| {
                let Some(annotation) = &annotation else {
                    return Ok(join_flags(subject, subject.place.and(edited.get(&subject.label)), Oid::UNCOMMITTED));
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
    fn absent_since(&self, walker: &Walker, annotation: &Annotation, subject: &Subject) -> Result<Option<Oid>> {
        let Some(tip) =
            self.view.commit().filter(|_| subject.held.fields.last().is_some_and(|it| it.field.value.is_none()))
        else {
            return Ok(None);
        };
        let departed = annotation.departed.iter().find(|(old, _)| old.identity() == subject.label.identity());
        match departed.map(|(_, commit)| *commit).or(walker.last_change(&subject.label.file)?) {
            None => {
                Ok(self.repo.commits_touching(tip, &[], &join(&subject.group.dir, DIGESTS), Some(1))?.first().copied())
            }
            found => Ok(found),
        }
    }
}

/// The walk of a subject's file, if the file is there.
fn job<'a>(subject: &'a Subject, horizon: Option<usize>) -> Option<Job<'a>> {
    let file = subject.group.content.files.get(&subject.held.label.file)?;
    Some(Job { path: &subject.label.file, reader: Reader::of(file)?, horizon })
}

/// Marks the edited files' resources as if the edits were one more commit.
fn uncommitted<'a>(
    repo: &Repo,
    walker: &Walker,
    view: &'a View,
    subjects: &[&'a Subject],
    horizon: Option<usize>,
) -> Result<FxHashMap<Label, Track>> {
    let wanted: FxHashMap<&str, Job> =
        subjects.iter().filter_map(|it| job(it, horizon)).map(|it| (it.path, it)).collect();
    let other = |path: &'a str| Some(Job { path, reader: Reader::open_for(Formats::of_repo(repo).of(path)?), horizon });
    let jobs =
        view.dirty().iter().filter_map(|path| wanted.get(&**path).copied().or_else(|| other(path))).collect_vec();
    let (mut olds, mut news) = (Vec::<(Resource, usize, Job)>::new(), Vec::new());
    let now = repo.work_files(&jobs.iter().map(|job| job.path.to_owned()).collect_vec())?;
    for job in jobs {
        let read = |bytes: Vec<u8>| job.reader.read(bytes, None).map(|it| it.resources(&job.path.into()));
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
    let marker = Marker::new(Oid::UNCOMMITTED, false, walker.terms.keeps_log);
    let mut annotations = FxHashMap::default();
    let mut tracks = FxHashMap::default();
    for (resource, old) in news.iter().zip(pairing.old_of).filter(|(it, _)| wanted.contains_key(&*it.label.file)) {
        let mut origin = None;
        if let Some((old, position, job)) = old.map(|at| &olds[at]) {
            if !annotations.contains_key(&old.label.file) {
                annotations.insert(old.label.file.clone(), walker.annotate(*job)?);
            }
            origin = annotations[&old.label.file].tracks.get(*position).map(|track| (old.clone(), track.clone()));
        }
        tracks.insert(resource.label.clone(), walker.track(&marker, resource, &Vec::from_iter(&origin)));
    }
    Ok(tracks)
}

/// `fallback` is for absences of which history knows nothing.
fn join_flags(subject: &Subject, track: Option<&Track>, fallback: Oid) -> Attributed {
    let Subject { group, held, label, .. } = subject;
    let root = Trail::root(group.standing.catalog.schema(label.name.as_ref()));
    let (stamps, tombstones) =
        track.zip(held.value.as_ref()).map(|(track, value)| track.mark.unfold(value, root)).unwrap_or_default();
    let mut graves: FxHashMap<_, _> = FxHashMap::default();
    if held.fields.len() > stamps.len() {
        graves.extend(tombstones.iter().enumerate().map(|(at, it)| (it.trail.id(), at)));
    }
    let (mut unknown, mut listed) = (Vec::new(), FxHashSet::default());
    let mut blamed = |position: usize, Flagged { field, origin, pin }: &Flagged, stamp: Option<&Arc<Stamp>>| {
        unknown.extend(stamp.is_some_and(|stamp| stamp.commit.is_none()).then_some(position));
        let (kind, commit) =
            if field.value.is_some() { (ChangeKind::Added, Oid::UNCOMMITTED) } else { (ChangeKind::Deleted, fallback) };
        let earlier =
            std::iter::successors(stamp.and_then(|it| it.earlier.as_ref()), |(stamp, _)| stamp.earlier.as_ref());
        BlamedField {
            trail: field.trail.clone(),
            value: field.value.clone(),
            line: subject.line(field),

            parted_at: field.parted_at.filter(|_| field.value.is_none()),
            kind: stamp.map_or(kind, |stamp| stamp.kind),
            commit: stamp.and_then(|stamp| stamp.commit).unwrap_or(commit),
            origin: origin.clone(),
            pin: pin.clone(),
            equals_base: field.value.is_some() && field.value == field.twin,
            past: earlier
                .filter_map(|(stamp, value)| {
                    Some(Past { value: value.clone(), kind: stamp.kind, commit: stamp.commit? })
                })
                .collect(),
            hops: Vec::new(),
        }
    };
    let mut fields = Vec::with_capacity(held.fields.len() + tombstones.len());
    for (position, flagged) in held.fields.iter().enumerate() {
        let grave = flagged.missing_root().and_then(|_| graves.get(&flagged.field.trail.id()));
        listed.extend(grave.copied());
        let stamp = grave.map(|&at| &tombstones[at].stamp).or_else(|| stamps.get(position)?.as_ref());
        fields.push(blamed(position, flagged, stamp));
    }
    let has_base = group.unit.as_ref().is_some_and(|unit| unit.base.is_some());
    for (_, tombstone) in tombstones.iter().enumerate().filter(|(at, _)| !listed.contains(at)) {
        let field = Field {
            trail: tombstone.trail.clone(),
            value: None,
            twin: None,
            offset: None,
            twin_position: None,
            parted_at: Some(tombstone.parted_at),
        };
        // The base lacks it too, so there is nothing to protect.
        let ledger = group.standing.ledgers.first().filter(|_| has_base);
        let origin = ledger
            .map_or(&Origin::HAND_EDIT, |ledger| ledger.recorded(&held.lineage.id, &field).unwrap_or(&ledger.inherited))
            .clone();
        fields.push(blamed(fields.len(), &Flagged { field, origin, pin: None }, Some(&tombstone.stamp)));
    }
    let mut lineage = held.lineage.clone();
    if let Some(track) = track {
        lineage.aliases = lineage.aliases.iter().chain(&track.lineage.aliases).unique().cloned().collect();
        if held.base_label.is_none() {
            lineage.id = track.lineage.id.clone();
        }
    }
    let placed =
        |value| substitutions(value).into_iter().flatten().filter_map(move |it| Some((it.target_in(value).ok()?, it)));
    let resource = BlamedResource {
        apply_time: held.value.iter().flat_map(placed).collect(),
        label: label.clone(),
        base_label: held.base_label.clone(),
        lineage,
        unit: group.unit.clone(),
        fields,
    };
    Attributed { resource, unknown }
}
