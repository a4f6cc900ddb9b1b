//! Marks a file's versions, oldest first, from the newest ones that the cache has.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::history::{FileHistory, FileVersion};
use super::mark::{ChangeKind, Mark, Marker, WalkOptions};
use super::moves::Moves;
use super::reader::{ReadVersion, VersionReader};
use crate::base::{Oid, Progress, UnitPath, below, parents};
use crate::format::FormatRegistry;
use crate::git::Repo;
use crate::resource::{Resource, ResourceRef, match_resources};
use crate::unit::ResourceLineage;

/// What history says of one resource.
#[derive(Clone, Serialize, Deserialize)]
pub struct Track {
    pub mark: Mark,
    pub lineage: Arc<ResourceLineage>,
}

/// What history says of one version of a file.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Annotation {
    /// The blob that it describes: an earlier one if this version does not parse.
    pub blob: Option<Oid>,
    /// One for each resource.
    pub tracks: Vec<Track>,
    /// The resources that have left the file, each with the commit that took it out.
    pub departed: Vec<(ResourceRef, Oid)>,
}

/// A version while later ones need it.
#[derive(Clone, Default)]
struct VersionState {
    annotation: Arc<Annotation>,
    resources: Vec<Resource>,
    revision: Option<Arc<ReadVersion>>,
    /// If it stands for a merge that does not parse, the states of that merge's other parents.
    others: Vec<Arc<VersionState>>,
}

impl VersionState {
    /// What stands for a version that does not parse.
    fn through(parents: &[Option<Arc<VersionState>>]) -> Arc<VersionState> {
        let mut parents = parents.iter().flatten();
        let first = parents.next().cloned().unwrap_or_default();
        let all = first.others.iter().chain(parents.flat_map(|it| std::iter::once(it).chain(&it.others)));
        let others = all.filter(|it| it.annotation.blob != first.annotation.blob).unique_by(|it| it.annotation.blob);
        let others = others.cloned().collect_vec();
        if others.len() == first.others.len() { first } else { Arc::new(VersionState { others, ..(*first).clone() }) }
    }
}

/// A version to go through.
struct VersionNode {
    version: FileVersion,
    /// For each parent of the commit, the position of its version of the file.
    parents: Vec<Option<u32>>,
    known: Option<Arc<Annotation>>,
    /// The parent that has the same blob, as at most merges. Such a version is not read again.
    twin: Option<usize>,
}

/// Computes each value once. A second thread that wants it waits.
struct OnceMap<K, V>(Mutex<FxHashMap<K, OnceSlot<V>>>);

type OnceSlot<V> = Arc<Mutex<Option<Arc<V>>>>;

impl<K: Hash + Eq, V> OnceMap<K, V> {
    fn new() -> Self {
        OnceMap(Mutex::default())
    }

    fn get_or(&self, key: K, make: impl FnOnce() -> Result<Arc<V>>) -> Result<Arc<V>> {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let mut cell = cell.lock().unwrap_or_else(PoisonError::into_inner);
        match &*cell {
            Some(value) => Ok(value.clone()),
            None => Ok(cell.insert(make()?).clone()),
        }
    }

    fn peek(&self, key: &K) -> Option<Arc<V>> {
        self.0.lock().ok()?.get(key)?.try_lock().ok()?.clone()
    }
}

/// A file to walk.
#[derive(Clone, Copy)]
pub struct WalkJob<'a> {
    pub path: &'a str,
    pub reader: VersionReader,
    /// Only so many versions are looked at.
    pub horizon: Option<usize>,
}

/// A version of a file, by the commit that made it, as one reader reads it.
type VersionKey = (Oid, String, (&'static str, bool));

impl WalkJob<'_> {
    fn key(&self, commit: Oid) -> VersionKey {
        (commit, self.path.to_owned(), self.reader.key())
    }
}

pub struct Walker<'a> {
    pub repo: &'a Repo,
    pub progress: &'a dyn Progress,
    pub walk_options: WalkOptions,
    tip: Oid,
    history_cache: Cache,
    cache: Cache,
    /// The first one's scope is the one asked for; the others hold files that came from outside it.
    histories: Mutex<Vec<(String, Arc<FileHistory>)>>,
    scope: String,
    annotations: OnceMap<VersionKey, Annotation>,
    moves: OnceMap<(Oid, Oid), Moves>,
}

impl<'a> Walker<'a> {
    pub fn new(repo: &'a Repo, tip: Oid, scope: &str, walk_options: WalkOptions, progress: &'a dyn Progress) -> Self {
        let dir = repo.data_dir().join("cache");
        let mut salt = xxhash_rust::xxh3::Xxh3::new();
        (&walk_options.overrides, &walk_options.catalog, walk_options.skipped.iter().sorted().collect_vec())
            .hash(&mut salt);
        // Resources are followed into other files, which are read in their own formats.
        FormatRegistry::of_repo(repo).cache_key().hash(&mut salt);
        let cache = Cache::new(Some(dir.clone()).filter(|_| !walk_options.keeps_log), &salt.digest128().to_le_bytes());
        let history_cache = Cache::new(Some(dir), &walk_options.overrides);
        let (histories, annotations, moves) = (Mutex::default(), OnceMap::new(), OnceMap::new());
        Walker {
            repo,
            progress,
            walk_options,
            tip,
            history_cache,
            cache,
            histories,
            scope: scope.to_owned(),
            annotations,
            moves,
        }
    }

    /// A history that covers the path. For a path outside the scope, that of the directory beside the scope is read;
    /// after two such, that of the directory above them all, so that many renames cost few passes.
    fn history(&self, path: &str) -> Result<Arc<FileHistory>> {
        let mut histories = self.histories.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, history)) = histories.iter().find(|(scope, _)| below(scope, path).is_some()) {
            return Ok(history.clone());
        }
        let holds_scope = |dir: &&str| below(dir, &self.scope).is_some();
        let scope = match below(&self.scope, path) {
            Some(_) => &self.scope,
            None if histories.len() < 3 => parents(path).take_while(|dir| !holds_scope(dir)).last().unwrap_or(path),
            None => parents(path).find(holds_scope).unwrap_or(""),
        };
        let history = Arc::new(FileHistory::load(self.repo, &self.history_cache, self.tip, scope)?);
        histories.push((scope.to_owned(), history.clone()));
        Ok(history)
    }

    /// In a partial clone, fetches at once the blobs that marking these files will read.
    pub fn prefetch<'p>(&self, jobs: impl Iterator<Item = WalkJob<'p>>) -> Result<()> {
        let mut blobs = Vec::new();
        for job in jobs.filter(|_| self.repo.is_partial()) {
            let history = self.history(job.path)?;
            let nodes = history.version(self.tip, job.path).map(|version| self.plan(&history, version, job));
            blobs.extend(nodes.iter().flat_map(BTreeMap::values).filter_map(|node| node.version.blob));
        }
        self.repo.prefetch(&blobs)
    }

    /// What history says of a file as the tip has it.
    pub fn annotate(&self, job: WalkJob) -> Result<Arc<Annotation>> {
        self.annotation(self.tip, job, true)
    }

    fn annotation(&self, commit: Oid, job: WalkJob, saves: bool) -> Result<Arc<Annotation>> {
        let history = self.history(job.path)?;
        let Some(version) = history.version(commit, job.path).filter(|version| version.blob.is_some()) else {
            return Ok(Arc::default());
        };
        let evaluate = || self.evaluate(&history, version, job, saves);
        if job.horizon.is_some() {
            evaluate()
        } else {
            self.annotations.get_or(job.key(history.id(version.at)), evaluate)
        }
    }

    /// The commit that deleted a file, or that last changed it.
    pub fn last_change(&self, path: &str) -> Result<Option<Oid>> {
        let history = self.history(path)?;
        let in_parent = |version: &FileVersion| {
            let mut merged =
                history.parents(version.at).iter().skip(1).filter_map(|&parent| history.version_at(parent, path));
            merged.find(|own| own.blob == version.blob)
        };
        Ok(std::iter::successors(history.version(self.tip, path), in_parent)
            .last()
            .map(|version| history.id(version.at)))
    }

    /// The versions that lead to `last`, back to known ones, by position.
    fn plan(&self, history: &FileHistory, last: FileVersion, job: WalkJob) -> BTreeMap<u32, VersionNode> {
        let WalkJob { path, horizon, .. } = job;
        let mut nodes = BTreeMap::new();
        let mut open = BTreeMap::from([(last.at, last)]);
        while let Some((at, version)) = open.pop_last() {
            let key = job.key(history.id(at));
            let beyond = horizon
                .is_some_and(|horizon| nodes.len() >= horizon)
                .then(|| Arc::new(Annotation { blob: version.blob, ..Annotation::default() }));
            let known = self.annotations.peek(&key).or_else(|| self.cache.get(&key)).or(beyond);
            let of_parent = |&parent: &u32| history.version_at(parent, path).filter(|version| version.blob.is_some());
            let parents = history.parents(at).iter().filter(|_| known.is_none()).map(of_parent).collect_vec();
            open.extend(parents.iter().flatten().map(|parent| (parent.at, *parent)));
            let twin = parents.iter().position(|parent| parent.is_some_and(|it| it.blob == version.blob));
            nodes.insert(
                at,
                VersionNode {
                    version,
                    parents: parents.iter().map(|parent| parent.map(|it| it.at)).collect(),
                    known,
                    twin,
                },
            );
        }
        nodes
    }

    fn evaluate(&self, history: &FileHistory, last: FileVersion, job: WalkJob, saves: bool) -> Result<Arc<Annotation>> {
        let nodes = self.plan(history, last, job).into_values().collect_vec();
        if let [VersionNode { known: Some(known), .. }] = &nodes[..] {
            return Ok(known.clone());
        }
        let file = UnitPath::new(job.path);
        let mut uses = nodes.iter().flat_map(|node| node.parents.iter().flatten().copied()).counts();
        let mut states = FxHashMap::<u32, Arc<VersionState>>::default();
        let mut latest = Arc::<VersionState>::default();
        let mut visit = |position: usize, bytes: Option<Vec<u8>>| {
            let node = &nodes[position];
            let parents =
                node.parents.iter().map(|parent| parent.and_then(|at| states.get(&at).cloned())).collect_vec();
            let earlier = parents.iter().flatten().chain([&latest]).find_map(|state| state.revision.as_deref());
            let revision = match bytes {
                Some(bytes) => job.reader.read(bytes, earlier).map(Arc::new),
                None => {
                    let twin = node.twin.and_then(|at| parents[at].as_ref());
                    twin.filter(|it| it.annotation.blob == node.version.blob).and_then(|it| it.revision.clone())
                }
            };
            let resources = revision.as_ref().map(|revision| revision.resources(&file));
            latest = match (resources, &node.known) {
                (Some(resources), Some(known)) => Arc::new(VersionState {
                    annotation: completed(known, &resources),
                    resources,
                    revision,
                    others: Vec::new(),
                }),
                (Some(resources), None) => {
                    let others = parents.iter().flatten().flat_map(|it| &it.others).cloned().map(Some);
                    let states = parents.iter().cloned().chain(others).collect_vec();
                    let mut annotation = self.step(history, node.version.at, &resources, &states, job)?;
                    annotation.blob = node.version.blob;
                    Arc::new(VersionState { annotation: Arc::new(annotation), resources, revision, others: Vec::new() })
                }
                // A version that does not parse is looked through.
                (None, _) => VersionState::through(&parents),
            };
            for parent in node.parents.iter().flatten() {
                if uses.get_mut(parent).is_some_and(|count| {
                    *count -= 1;
                    *count == 0
                }) {
                    states.remove(parent);
                }
            }
            states.insert(node.version.at, latest.clone());
            let is_new = node.known.is_none() && latest.others.is_empty();
            if saves && job.horizon.is_none() && is_new && is_checkpoint(nodes.len() - 1 - position) {
                self.cache.put(&job.key(history.id(node.version.at)), &latest.annotation);
            }
            self.progress.step();
            anyhow::Ok(())
        };
        let blob = |node: &VersionNode| {
            node.known.as_ref().and_then(|known| known.blob).or(node.version.blob).filter(|_| node.twin.is_none())
        };
        let (positions, blobs): (Vec<_>, Vec<_>) =
            nodes.iter().enumerate().filter_map(|(at, node)| Some((at, blob(node)?))).unzip();
        self.progress.expect(nodes.len());
        self.repo.prefetch(&blobs)?;
        let mut take = |read: usize, bytes: Vec<u8>| {
            visit(positions[read], Some(bytes))?;
            (positions[read] + 1..positions.get(read + 1).copied().unwrap_or(nodes.len()))
                .try_for_each(|twin| visit(twin, None))
        };
        // The first version is the one that usually leads on to another file. Reading it apart keeps a long chain of
        // renames from holding a reader for each.
        if let Some((first, rest)) = blobs.split_first() {
            take(0, self.repo.object(*first)?)?;
            self.repo.each_object(rest, |read, bytes| take(read + 1, bytes))?;
        }
        Ok(latest.annotation.clone())
    }

    /// Marks one version, given the state of the same file in each parent that has it.
    fn step(
        &self,
        history: &FileHistory,
        at: u32,
        resources: &[Resource],
        states: &[Option<Arc<VersionState>>],
        job: WalkJob,
    ) -> Result<Annotation> {
        let (commit, news) = (history.id(at), resources.iter().collect_vec());
        let in_file = states.iter().map(|state| {
            let Some(state) = state else { return vec![None; resources.len()] };
            let pairing = match_resources(&state.resources.iter().collect_vec(), &news);
            pairing
                .old_of
                .iter()
                .map(|old| {
                    old.and_then(|at| {
                        Some((state.resources.get(at)?.clone(), state.annotation.tracks.get(at)?.clone()))
                    })
                })
                .collect()
        });
        let mut origins: Vec<Vec<Option<(Resource, Track)>>> = in_file.collect();
        for (position, resource) in resources.iter().enumerate() {
            let stays = |origin: &Option<(Resource, Track)>| {
                origin.as_ref().is_some_and(|(old, _)| old.resource_ref.identity() == resource.resource_ref.identity())
            };
            // What a merge takes as it is from one parent needs no search in the others.
            if origins.iter().any(|own| {
                stays(&own[position]) && own[position].as_ref().is_some_and(|(old, _)| old.value == resource.value)
            }) {
                continue;
            }
            for (own, &parent) in origins.iter_mut().zip(history.parents(at)).filter(|(own, _)| !stays(&own[position]))
            {
                let parent = history.id(parent);
                let moves =
                    self.moves.get_or((parent, commit), || Moves::find(self.repo, parent, commit).map(Arc::new))?;
                let place = moves.place(&resource.resource_ref.file, position);
                if let Some(place) = place.filter(|place| place.file != resource.resource_ref.file) {
                    let reader = if place.resource.is_some() {
                        job.reader.for_file(FormatRegistry::of_repo(self.repo), &place.file)
                    } else {
                        job.reader
                    };
                    let track = self
                        .annotation(parent, WalkJob { path: &place.file, reader, ..job }, false)?
                        .tracks
                        .get(place.position)
                        .cloned();
                    let renamed = || Resource {
                        resource_ref: ResourceRef { file: place.file.clone(), ..resource.resource_ref.clone() },
                        ..resource.clone()
                    };
                    let moved = place.resource.clone().map(|it| Resource { value: reader.open(&it.value, None), ..it });
                    own[position] = track.map(|track| (moved.unwrap_or_else(renamed), track));
                }
            }
        }
        let marker = Marker::new(commit, &self.walk_options);
        let track = |(position, resource): (usize, &Resource)| {
            self.track(
                &marker,
                resource,
                &origins.iter().filter_map(|own: &Vec<Option<_>>| own.get(position)?.as_ref()).collect_vec(),
            )
        };
        let present: FxHashSet<_> = resources.iter().map(|it| it.resource_ref.identity()).collect();
        let earlier = states.iter().flatten().flat_map(|state| state.annotation.departed.iter().cloned());
        let now = states
            .iter()
            .flatten()
            .flat_map(|state| &state.resources)
            .filter(|it| !present.contains(&it.resource_ref.identity()));
        let departed = earlier
            .filter(|(resource_ref, _)| !present.contains(&resource_ref.identity()))
            .chain(now.map(|it| (it.resource_ref.clone(), commit)));
        Ok(Annotation {
            blob: None,
            tracks: resources.iter().enumerate().map(track).collect(),
            departed: departed.unique_by(|it| it.0.clone()).collect(),
        })
    }

    /// Marks a resource, given what it was in each parent that has it.
    pub fn track(&self, marker: &Marker, resource: &Resource, origins: &[&(Resource, Track)]) -> Track {
        let parents = origins.iter().map(|(old, track)| (&old.value, &track.mark)).collect_vec();
        let lineage = match origins.first() {
            Some((old, track)) if old.resource_ref == resource.resource_ref => track.lineage.clone(),
            Some((old, track)) => Arc::new(track.lineage.renamed(&old.resource_ref, &resource.resource_ref)),
            None => Arc::new(ResourceLineage::fresh(&resource.resource_ref)),
        };
        Track {
            mark: marker.mark(
                &resource.value,
                &parents,
                &self.walk_options.catalog.schema(resource.resource_ref.name.as_ref()),
            ),
            lineage,
        }
    }
}

/// A version at the horizon has marks that name no commit.
fn completed(known: &Arc<Annotation>, resources: &[Resource]) -> Arc<Annotation> {
    if known.tracks.len() == resources.len() {
        return known.clone();
    }
    let unknown = |resource: &Resource| Track {
        mark: Mark::whole(None, ChangeKind::Added),
        lineage: Arc::new(ResourceLineage::fresh(&resource.resource_ref)),
    };
    Arc::new(Annotation { tracks: resources.iter().map(unknown).collect(), ..(**known).clone() })
}

/// Versions so far behind the newest are cached: 0, 1, 4, 16 and so on. After a rebase or a branch switch, the work to
/// redo is then within four times the distance moved.
fn is_checkpoint(behind: usize) -> bool {
    behind == 0 || behind.is_power_of_two() && behind.trailing_zeros().is_multiple_of(2)
}
