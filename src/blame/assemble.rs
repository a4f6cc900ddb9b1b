//! Answers a query: reads the files, walks the history of those that matter, and joins it with the units' flags.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::mark::{ChangeKind, Marker, Stamp};
use super::moves;
use super::walk::{Annotation, Track, Walker};
use super::{Blame, BlamedField, BlamedResource, Past, Warning};
use crate::format;
use crate::git::{Oid, Repo, View, below, join, parents, shown};
use crate::problem::problem;
use crate::progress::Progress;
use crate::resource::{
    Field, File, Files, Label, Reach, Resource, Snapshot, Trail, match_resources, nearest, reach, reaches, selects,
};
use crate::tree::Address;
use crate::unit::{DIGESTS, Flagged, Held, Origin, Standing, UNITFILE, Unit, is_own_file, owner_of};

#[derive(Clone)]
pub struct Query {
    pub view: View,
    /// A file or a directory.
    pub scope: String,
    pub address: Option<Address>,
    pub skip: Skip,
    /// List each field's earlier values.
    pub log: bool,
    pub follow_upstream: bool,
    /// Resources' ids and aliases are wanted, so no walk may stop early.
    pub lineages: bool,
}

impl Query {
    pub fn of(view: View, scope: &str) -> Query {
        Query {
            view,
            scope: scope.to_owned(),
            address: None,
            skip: Skip::default(),
            log: false,
            follow_upstream: false,
            lineages: true,
        }
    }
}

/// Commits whose changes to a value are blamed on the change before.
#[derive(Clone, Default)]
pub struct Skip {
    pub commits: FxHashSet<Oid>,
    /// Matched against `Name <email>`.
    pub authors: Vec<regex::Regex>,
}

impl Skip {
    fn resolve(&self, repo: &Repo, tip: Oid) -> Result<FxHashSet<Oid>> {
        let all = if self.authors.is_empty() { FxHashMap::default() } else { repo.all_commit_infos(tip)? };
        let by_author = all.into_values().filter(|it| self.authors.iter().any(|pattern| it.is_by(pattern)));
        Ok(by_author.map(|it| it.id).chain(self.commits.iter().copied()).collect())
    }
}

/// Files that share their flags: a unit's, or those in no unit.
struct Group {
    unit: Option<Arc<Unit>>,
    dir: String,
    content: Snapshot,
    standing: Standing,
}

/// One resource to report.
struct Subject<'a> {
    group: &'a Group,
    held: &'a Held,
    /// Named from the root.
    label: Label,
    /// Its file and its position there, unless it was deleted.
    place: Option<(&'a File, usize)>,
}

/// How many versions a search for single fields looks at first.
const FIRST_HORIZON: usize = 8;

pub fn blame(repo: &Repo, query: &Query, progress: &dyn Progress) -> Result<Blame> {
    let (groups, warnings) = read(repo, query)?;
    let all = groups
        .iter()
        .flat_map(|(group, owned)| subjects(group, owned))
        .sorted_by(|a, b| a.label.file.cmp(&b.label.file))
        .collect_vec();
    let mut catalog = crate::resource::Catalog::default();
    groups.iter().flat_map(|(group, _)| group.content.resources()).for_each(|(_, it)| catalog.learn(&it.value));
    let tip = query.view.commit();
    let walker =
        |tip| Walker::new(repo, tip, &query.scope, catalog, query.skip.resolve(repo, tip)?, query.log, progress);
    let walker = tip.map(walker).transpose()?;

    let mut resources = Vec::new();
    if let Some(address) = &query.address {
        // Names of today need only their own files' history. Earlier names and deleted paths are known only to history.
        let named = all
            .iter()
            .filter(|it| address.readings.iter().any(|reading| it.labels().iter().any(|label| reaches(reading, label))))
            .collect_vec();
        let is_there = |it: &&Subject| it.held.fields.iter().any(|field| it.is_at(address, &field.field));
        let present = named.iter().copied().filter(is_there).collect_vec();
        let are_single = present.iter().all(|it| it.names_single_fields(address));
        let mut horizon = (are_single && !present.is_empty() && !query.log && !query.lineages).then_some(FIRST_HORIZON);
        let chosen = [present, named, all.iter().collect()].into_iter().find(|it| !it.is_empty()).unwrap_or_default();
        loop {
            let found = attribute(repo, walker.as_ref(), &query.view, &chosen, horizon)?;
            let places = found.iter().flat_map(|(it, _)| it.fields.iter().map(move |field| (&it.label, &field.trail)));
            if !found.iter().any(|(it, _)| it.fields.iter().any(|field| is_selected(address, it, field))) {
                let hint = match nearest(address, places).join(", ") {
                    near if near.is_empty() => format!("there is no configuration under {}", shown(&query.scope)),
                    near => format!("the nearest are {near}"),
                };
                return Err(problem(format!("no file, revision or field matches `{address}`"), hint));
            }
            let is_open = |(it, unknown): &(BlamedResource, Vec<usize>)| {
                unknown.iter().any(|&at| is_selected(address, it, &it.fields[at]))
            };
            if horizon.is_some() && found.iter().any(is_open) {
                horizon = horizon.map(|versions| versions * 4).filter(|&versions| versions < 1000);
                continue;
            }
            for (mut resource, _) in found {
                let fields = std::mem::take(&mut resource.fields);
                resource.fields = fields.into_iter().filter(|field| is_selected(address, &resource, field)).collect();
                resources.extend((!resource.fields.is_empty()).then_some(resource));
            }
            break;
        }
    } else {
        resources.extend(
            attribute(repo, walker.as_ref(), &query.view, &all.iter().collect_vec(), None)?
                .into_iter()
                .map(|(it, _)| it),
        );
    }
    let fields = resources.iter().flat_map(|it| &it.fields);
    let commits: FxHashSet<Oid> =
        fields.flat_map(|it| it.past.iter().map(|past| past.commit).chain([it.commit])).dedup().collect();
    let commits = repo.commit_infos(commits.into_iter().filter(|commit| !commit.is_zero()))?;
    let mut blame = Blame { resources, commits, warnings };
    if query.follow_upstream {
        super::follow::follow(repo, query, &mut blame, progress)?;
    }
    Ok(blame)
}

/// The groups, each with the paths from the root of the files in it that the query is about.
fn read(repo: &Repo, query: &Query) -> Result<(Vec<(Group, FxHashSet<String>)>, Vec<Warning>)> {
    let wanted = |path: &str| format::of(path).is_some() || is_own_file(path);
    let mut files = repo.files(&query.view, &[&query.scope], wanted)?;
    let above = parents(&query.scope).flat_map(|dir| [join(dir, UNITFILE), join(dir, DIGESTS)]).collect_vec();
    let markers = repo.files(&query.view, &above.iter().map(String::as_str).collect_vec(), |_| true)?;
    let own = files.keys().chain(markers.keys()).filter(|path| is_own_file(path));
    let mut dirs = BTreeMap::<String, bool>::new();
    for (path, dir) in own.filter_map(|path| Some((path, owner_of(path)?))) {
        *dirs.entry(dir.to_owned()).or_default() |= path.ends_with(DIGESTS);
    }
    // A file belongs to the nearest unit with a base, else to the outermost one without, which knows the pins of the others.
    let home = |path: &str| {
        let units = parents(path).filter_map(|dir| dirs.get_key_value(dir)).collect_vec();
        units.iter().find(|(_, has_base)| **has_base).or(units.last()).map(|(dir, _)| (*dir).clone())
    };
    let mut members =
        files.keys().filter(|path| !is_own_file(path)).map(|path| (home(path), path.clone())).into_group_map();
    dirs.iter()
        .filter(|(dir, has_base)| **has_base && below(&query.scope, dir).is_some())
        .for_each(|(dir, _)| drop(members.entry(Some(dir.clone())).or_default()));

    let mut groups = Vec::new();
    for (dir, paths) in members.into_iter().sorted() {
        let unit = dir.as_ref().map(|dir| {
            let has_base = dirs.get(dir) == Some(&true);
            let under = |files: &Files| {
                files
                    .iter()
                    .filter(|(path, _)| below(dir, path).is_some())
                    .map(|(path, blob)| (path.clone(), blob.clone()))
                    .collect::<Files>()
            };
            let mut own = under(&files);
            if below(&query.scope, dir).is_none() {
                // Resources are matched to the base among all of the unit's.
                own.extend(repo.files(&query.view, &[dir], |path| is_own_file(path) || has_base && wanted(path))?);
            }
            Unit::from_files(repo, &query.view, dir, own).map(Arc::new)
        });
        let group = match unit.transpose()? {
            Some(unit) => Group {
                dir: unit.dir.clone(),
                content: unit.content.clone(),
                standing: unit.standing(),
                unit: Some(unit),
            },
            None => {
                let content = Snapshot::parse(paths.iter().filter_map(|path| files.remove_entry(path)).collect(), &[]);
                Group {
                    unit: None,
                    dir: String::new(),
                    standing: Standing::assess(&content, None, Vec::new()),
                    content,
                }
            }
        };
        let deleted = group
            .standing
            .resources
            .iter()
            .filter(|held| held.value.is_none())
            .map(|held| join(&group.dir, &held.label.file));
        let owned = deleted.filter(|path| below(&query.scope, path).is_some()).chain(paths).collect::<FxHashSet<_>>();
        groups.push((group, owned));
    }
    let warn = |(group, owned): &(Group, FxHashSet<String>)| {
        let named = group.content.files.values().map(|file| (join(&group.dir, &file.path), file));
        named
            .filter(|(path, _)| owned.contains(path))
            .flat_map(|(path, file)| Warning::of_file(&path, file))
            .collect_vec()
    };
    let warnings = groups.iter().flat_map(warn).collect();
    Ok((groups, warnings))
}

fn subjects<'a>(group: &'a Group, owned: &FxHashSet<String>) -> Vec<Subject<'a>> {
    let places = group
        .content
        .files
        .values()
        .flat_map(|file| (0..file.resources.len()).map(move |position| (&**file, position)));
    let all = group.standing.resources.iter().zip(places.map(Some).chain(std::iter::repeat(None)));
    all.map(|(held, place)| Subject { group, held, label: held.label.within(&group.dir), place })
        .filter(|it| owned.contains(&*it.label.file))
        .collect()
}

impl Subject<'_> {
    fn labels(&self) -> Vec<Label> {
        self.held.labels().iter().map(|label| label.within(&self.group.dir)).collect()
    }

    fn line(&self, field: &Field) -> Option<usize> {
        Some(self.place?.0.source()?.line_of(field.offset?))
    }

    fn is_at(&self, address: &Address, field: &Field) -> bool {
        selects(address, &self.labels(), &field.trail, self.line(field), field.value.as_ref())
    }

    /// Below a single field there is nothing deleted to look for.
    fn names_single_fields(&self, address: &Address) -> bool {
        let is_single = |field: &Field| {
            field.value.is_some()
                && field.trail.parent().is_some_and(|parent| reach(address, &self.labels(), parent) != Reach::Covers)
        };
        !address.is_glob()
            && self.held.fields.iter().map(|it| &it.field).filter(|field| self.is_at(address, field)).all(is_single)
    }
}

fn is_selected(address: &Address, resource: &BlamedResource, field: &BlamedField) -> bool {
    let earlier = resource.lineage.aliases.iter().map(|alias| Label::parse(alias, &resource.label.file));
    let labels = std::iter::once(resource.label.clone()).chain(earlier).collect_vec();
    selects(address, &labels, &field.trail, field.line, field.value.as_ref())
}

/// Blames each subject. With each go the positions of its fields that were set beyond the horizon.
fn attribute(
    repo: &Repo,
    walker: Option<&Walker>,
    view: &View,
    subjects: &[&Subject],
    horizon: Option<usize>,
) -> Result<Vec<(BlamedResource, Vec<usize>)>> {
    let mut files = subjects.chunk_by(|a, b| a.label.file == b.label.file).enumerate().collect_vec();
    let is_dirty = |path: &str| view.dirty().binary_search_by(|own| (**own).cmp(path)).is_ok();
    let edited = match walker {
        Some(walker) if files.iter().any(|(_, it)| is_dirty(&it[0].label.file)) => {
            uncommitted(repo, walker, view, subjects, horizon)?
        }
        _ => FxHashMap::default(),
    };
    walker.map(|walker| walker.prefetch(files.iter().map(|(_, it)| &*it[0].label.file))).transpose()?;
    // The largest first, so that no core is left with one of them at the end.
    files.sort_by_key(|(_, subjects)| std::cmp::Reverse(subjects[0].place.map(|(file, _)| file.blob.bytes.len())));
    let one_file = |(order, subjects): (usize, &[&Subject])| {
        let path = &subjects[0].label.file;
        let is_committed = !is_dirty(path);
        let annotation = walker
            .filter(|_| is_committed)
            .map(|walker| walker.annotate(path, horizon))
            .transpose()?
            .unwrap_or_default();
        let blamed = subjects.iter().map(|subject| {
            let track = subject
                .place
                .and_then(|(_, at)| if is_committed { annotation.tracks.get(at) } else { edited.get(&subject.label) });
            let needs_fallback = subject.held.fields.last().is_some_and(|it| it.field.value.is_none());
            let fallback = match walker.filter(|_| needs_fallback && is_committed) {
                Some(walker) => departure(&annotation, &subject.label)
                    .map_or_else(|| walker.last_change(path), |commit| Ok(Some(commit)))?,
                None => None,
            };
            let fallback = match fallback {
                None if needs_fallback && is_committed => view
                    .commit()
                    .map(|tip| repo.commits_touching(tip, &[], &join(&subject.group.dir, DIGESTS), Some(1)))
                    .transpose()?
                    .and_then(|it| it.first().copied()),
                found => found,
            };
            Ok(join_flags(subject, track, fallback.unwrap_or(Oid::UNCOMMITTED)))
        });
        Ok((order, blamed.collect::<Result<Vec<_>>>()?))
    };
    let mut blamed: Vec<_> = files.into_iter().par_bridge().map(one_file).collect::<Result<_>>()?;
    blamed.sort_by_key(|(order, _)| *order);
    Ok(blamed.into_iter().flat_map(|(_, resources)| resources).collect())
}

fn departure(annotation: &Annotation, label: &Label) -> Option<Oid> {
    annotation.departed.iter().find(|(old, _)| old.identity() == label.identity()).map(|(_, commit)| *commit)
}

/// Marks the edited files' resources as if the edits were one more commit.
fn uncommitted(
    repo: &Repo,
    walker: &Walker,
    view: &View,
    subjects: &[&Subject],
    horizon: Option<usize>,
) -> Result<FxHashMap<Label, Track>> {
    let dirty = view.dirty().iter().filter(|path| format::of(path).is_some()).collect_vec();
    let wanted: FxHashSet<&str> = subjects.iter().map(|it| &*it.label.file).collect();
    let (mut olds, mut news) = (Vec::<(Resource, usize)>::new(), Vec::new());
    let now = repo.work_files(&dirty.iter().copied().cloned().collect_vec())?;
    for path in dirty {
        news.extend(
            now.get(path).and_then(|blob| moves::resources(path, blob.bytes.to_vec(), false)).unwrap_or_default(),
        );
        let committed = view
            .commit()
            .map(|head| repo.entry(head, path))
            .transpose()?
            .flatten()
            .filter(|entry| entry.mode.is_regular());
        let mut before = committed
            .map(|entry| repo.object(entry.oid))
            .transpose()?
            .map(|bytes| moves::resources(path, bytes, false));
        if let (Some(None), true) = (&before, wanted.contains(&**path)) {
            // HEAD's version does not parse, and is looked through.
            before = walker
                .annotate(path, horizon)?
                .blob
                .map(|blob| repo.object(blob))
                .transpose()?
                .map(|bytes| moves::resources(path, bytes, false));
        }
        olds.extend(before.flatten().into_iter().flatten().zip(0..));
    }
    let pairing = match_resources(&olds.iter().map(|(it, _)| it).collect_vec(), &news.iter().collect_vec());
    let marker = Marker::new(Oid::UNCOMMITTED, false, walker.keeps_log);
    let mut annotations = FxHashMap::default();
    let mut tracks = FxHashMap::default();
    for (resource, old) in news.iter().zip(pairing.old_of).filter(|(it, _)| wanted.contains(&*it.label.file)) {
        let mut origin = None;
        if let Some((old, position)) = old.map(|at| &olds[at]) {
            if !annotations.contains_key(&old.label.file) {
                annotations.insert(old.label.file.clone(), walker.annotate(&old.label.file, horizon)?);
            }
            origin = annotations[&old.label.file].tracks.get(*position).map(|track| (old.clone(), track.clone()));
        }
        tracks.insert(resource.label.clone(), walker.track(&marker, resource, &Vec::from_iter(&origin)));
    }
    Ok(tracks)
}

/// History says who and when; the unit's files say from where. `fallback` is for absences of which history knows nothing.
fn join_flags(subject: &Subject, track: Option<&Track>, fallback: Oid) -> (BlamedResource, Vec<usize>) {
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
            offset: field.offset,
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
    (
        BlamedResource {
            label: label.clone(),
            base_label: held.base_label.clone(),
            lineage,
            unit: group.unit.clone(),
            fields,
        },
        unknown,
    )
}
