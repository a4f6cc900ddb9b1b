//! Marks: for each field of a value, the commit that set it.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::base::Oid;
use crate::resource::{FieldPath, Schema, name_items, pair_items};
use crate::tree::{Step, Value, ValueData};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Updated,
    Deleted,
}

impl ChangeKind {
    pub fn name(self) -> &'static str {
        match self {
            ChangeKind::Added => "added",
            ChangeKind::Updated => "updated",
            ChangeKind::Deleted => "deleted",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Stamp {
    /// None where the walk was told to look no further back.
    pub commit: Option<Oid>,
    pub kind: ChangeKind,
    /// The stamp before this one and the value that it stood for, if the walk keeps a log.
    #[serde(skip)]
    pub earlier: Option<Earlier>,
}

pub type Earlier = (Arc<Stamp>, Option<Value>);

#[derive(Clone, Serialize, Deserialize)]
pub enum Mark {
    /// For every field of the value.
    Whole(Arc<Stamp>),
    Parts(Arc<Parts>),
}

#[derive(Serialize, Deserialize)]
pub struct Parts {
    /// For a value that is a field itself, and has lost children.
    own: Option<Arc<Stamp>>,
    /// For a list by position, and for a map by key, so that equal values can share a mark.
    children: Vec<Mark>,
    gone: Vec<Arc<Gone>>,
}

/// A child that was deleted.
#[derive(Serialize, Deserialize)]
struct Gone {
    step: Step,
    commit: Oid,
    shape: DeletedPaths,
}

/// The paths that a deleted value had.
#[derive(Serialize, Deserialize)]
enum DeletedPaths {
    Field(#[serde(skip)] Option<Earlier>),
    Branch(Vec<(Step, DeletedPaths)>),
}

/// A deleted field.
pub struct Tombstone {
    pub field_path: FieldPath,
    /// The depth of the subtree that went.
    pub missing_from_depth: usize,
    pub stamp: Arc<Stamp>,
}

impl Mark {
    pub fn whole(commit: Option<Oid>, kind: ChangeKind) -> Mark {
        Mark::Whole(Arc::new(Stamp { commit, kind, earlier: None }))
    }

    fn child(&self, position: usize) -> &Mark {
        match self {
            Mark::Parts(parts) => parts.children.get(position).unwrap_or(self),
            Mark::Whole(_) => self,
        }
    }

    fn stamp(&self) -> Option<&Arc<Stamp>> {
        match self {
            Mark::Whole(stamp) => Some(stamp),
            Mark::Parts(parts) => parts.own.as_ref(),
        }
    }

    fn gone(&self) -> &[Arc<Gone>] {
        match self {
            Mark::Parts(parts) => &parts.gone,
            Mark::Whole(_) => &[],
        }
    }

    /// The stamps of the value's fields in the order written, and the fields that it has lost.
    pub fn unfold(&self, value: &Value, root: FieldPath) -> (Vec<Option<Arc<Stamp>>>, Vec<Tombstone>) {
        let (mut stamps, mut tombstones) = (Vec::with_capacity(value.fields()), Vec::new());
        self.collect(value, &root, &mut stamps, &mut tombstones);
        (stamps, tombstones)
    }

    fn collect(
        &self,
        value: &Value,
        field_path: &FieldPath,
        stamps: &mut Vec<Option<Arc<Stamp>>>,
        tombstones: &mut Vec<Tombstone>,
    ) {
        if matches!(self, Mark::Whole(_)) || value.is_field() {
            stamps.extend(std::iter::repeat_n(self.stamp().cloned(), value.fields()));
        } else if let Some(map) = value.as_map() {
            for (key, child) in map.entries() {
                self.child(map.rank(key).map_or(0, |(rank, _)| rank)).collect(
                    child,
                    &field_path.key(key),
                    stamps,
                    tombstones,
                );
            }
        } else {
            let names = name_items(value.items(), field_path.schema(), field_path.field());
            for (index, (child, name)) in value.items().iter().zip(&names).enumerate() {
                self.child(index).collect(child, &field_path.item(Some((index, name, child)), &[]), stamps, tombstones);
            }
        }
        for gone in self.gone() {
            gone.shape.bury(gone.commit, field_path.step(&gone.step), field_path.depth() + 1, tombstones);
        }
    }
}

impl DeletedPaths {
    fn bury(&self, commit: Oid, field_path: FieldPath, missing_from_depth: usize, tombstones: &mut Vec<Tombstone>) {
        match self {
            DeletedPaths::Field(earlier) => {
                tombstones.push(Tombstone { field_path, missing_from_depth, stamp: deletion(commit, earlier) })
            }
            DeletedPaths::Branch(children) => children
                .iter()
                .for_each(|(step, child)| child.bury(commit, field_path.step(step), missing_from_depth, tombstones)),
        }
    }
}

fn deletion(commit: Oid, earlier: &Option<Earlier>) -> Arc<Stamp> {
    Arc::new(Stamp { commit: Some(commit), kind: ChangeKind::Deleted, earlier: earlier.clone() })
}

/// Where a value stands, as far as its list items' identity depends on it.
#[derive(Clone, Copy)]
struct ValueSite<'a> {
    schema: &'a Schema,
    field: &'a str,
}

/// Each child's step, in the order of [`Parts::children`].
fn steps(value: &Value, site: ValueSite) -> Vec<Step> {
    match value.data() {
        ValueData::Map(map) => map.sorted().map(|(key, _)| Step::Key(key.clone())).collect(),
        _ => name_items(value.items(), site.schema, site.field).into_iter().map(|name| name.stable).collect(),
    }
}

fn children(value: &Value) -> Vec<(&str, &Value)> {
    let entries = value.as_map().into_iter().flat_map(|map| map.sorted()).map(|(key, child)| (&**key, child));
    entries.chain(value.items().iter().map(|item| ("", item))).collect()
}

fn inner_schema(value: &Value, site: ValueSite, key: &str) -> Schema {
    if value.as_map().is_some() { site.schema.field(key) } else { site.schema.clone() }
}

/// Makes the marks of one commit's values.
pub struct Marker {
    commit: Oid,
    /// What the commit changes keeps the stamp that it had.
    is_skipped: bool,
    keeps_log: bool,
    added: Mark,
    updated: Mark,
}

/// A parent's value at the same path, and its mark.
pub type Parent<'a> = (&'a Value, &'a Mark);

impl Marker {
    pub fn new(commit: Oid, options: &WalkOptions) -> Marker {
        let (is_skipped, keeps_log) = (options.skipped.contains(&commit), options.keeps_log);
        let [added, updated] = [ChangeKind::Added, ChangeKind::Updated].map(|kind| Mark::whole(Some(commit), kind));
        Marker { commit, is_skipped, keeps_log, added, updated }
    }

    /// A field keeps the stamp of the first parent that has the same value.
    pub fn mark(&self, value: &Value, parents: &[Parent], schema: &Schema) -> Mark {
        self.derive(value, parents, ValueSite { schema, field: "" }, None)
    }

    /// `buried` is what once stood at this path, and the commit that deleted it.
    fn derive(&self, value: &Value, parents: &[Parent], site: ValueSite, buried: Option<(Oid, &DeletedPaths)>) -> Mark {
        match parents.first() {
            Some((old, mark)) if *old == value => return (*mark).clone(),
            None if buried.is_none() => return self.added.clone(),
            _ => {}
        }
        let own = value.is_field().then(|| self.stamp(value, parents, buried));
        let alike = parents.iter().filter(|(old, _)| {
            old.same_collection(value) && old.tag() == value.tag() || value.is_field() && !old.is_field()
        });
        let alike = alike.map(|&(old, mark)| (children(old), old, mark)).collect_vec();
        if let Some(own) = own.as_ref().filter(|_| alike.is_empty()) {
            return Mark::Whole(own.clone());
        }
        let news = children(value);
        // For each parent, the position there of each of the value's children.
        let origins = alike.iter().map(|(olds, old, _)| match old.as_list() {
            Some(items) => pair_items(items, value.items(), site.schema, site.field).old_of,
            None => {
                let both = news.iter().merge_join_by(olds.iter().enumerate(), |new, (_, old)| new.0.cmp(old.0));
                both.filter(|it| it.has_left()).map(|it| it.right().map(|(at, _)| at)).collect()
            }
        });
        let origins = origins.collect_vec();

        let mut gone = alike.iter().flat_map(|(_, _, mark)| mark.gone()).cloned().collect_vec();
        for ((olds, old, mark), origins) in
            alike.iter().zip(&origins).filter(|((olds, ..), origins)| origins.iter().flatten().count() < olds.len())
        {
            let kept: FxHashSet<usize> = origins.iter().flatten().copied().collect();
            for (at, step) in steps(old, site).into_iter().enumerate().filter(|(at, _)| !kept.contains(at)) {
                let (key, child) = olds[at];
                let shape =
                    self.shape(child, mark.child(at), ValueSite { schema: &inner_schema(old, site, key), field: key });
                gone.push(Arc::new(Gone { step, commit: self.commit, shape }));
            }
        }
        let own_steps = if gone.is_empty() && buried.is_none() { Vec::new() } else { steps(value, site) };
        let mut graves: FxHashMap<&Step, (Oid, &DeletedPaths)> = FxHashMap::default();
        if self.keeps_log {
            graves.extend(gone.iter().map(|it| (&it.step, (it.commit, &it.shape))));
            if let Some((commit, DeletedPaths::Branch(shapes))) = buried {
                graves.extend(shapes.iter().map(|(step, shape)| (step, (commit, shape))));
            }
        }
        let mut parents = Vec::with_capacity(alike.len());
        let child = |(position, &(key, child)): (usize, &(&str, &Value))| {
            parents.clear();
            parents.extend(
                alike
                    .iter()
                    .zip(&origins)
                    .filter_map(|((olds, _, mark), origins)| origins[position].map(|at| (olds[at].1, mark.child(at)))),
            );
            match parents.first() {
                Some((old, mark)) if *old == child => (*mark).clone(),
                _ => {
                    let buried = own_steps.get(position).and_then(|step| graves.get(step)).copied();
                    self.derive(
                        child,
                        &parents,
                        ValueSite { schema: &inner_schema(value, site, key), field: key },
                        buried,
                    )
                }
            }
        };
        let children = news.iter().enumerate().map(child).collect();
        // A parent's tombstone comes before this commit's for the same step, so a merge takes no blame for a deletion.
        let mut taken: FxHashSet<&Step> = own_steps.iter().collect();
        let gone = gone.iter().filter(|it| taken.insert(&it.step)).cloned().collect();
        Mark::Parts(Arc::new(Parts { own, children, gone }))
    }

    fn stamp(&self, value: &Value, parents: &[Parent], buried: Option<(Oid, &DeletedPaths)>) -> Arc<Stamp> {
        let mut fields =
            parents.iter().filter(|(old, _)| old.is_field()).filter_map(|(old, mark)| Some((*old, mark.stamp()?)));
        let (same, last) = (fields.clone().find(|(old, _)| *old == value), fields.next());
        if let Some((_, stamp)) = same.or(last.filter(|_| self.is_skipped)) {
            return stamp.clone();
        }
        let earlier = match (last, buried) {
            (Some((old, stamp)), _) if self.keeps_log => Some((stamp.clone(), Some(old.clone()))),
            (None, Some((commit, DeletedPaths::Field(earlier)))) => Some((deletion(commit, earlier), None)),
            _ => None,
        };
        let (kind, shared) =
            if parents.is_empty() { (ChangeKind::Added, &self.added) } else { (ChangeKind::Updated, &self.updated) };
        shared
            .stamp()
            .filter(|_| earlier.is_none())
            .cloned()
            .unwrap_or_else(|| Arc::new(Stamp { commit: Some(self.commit), kind, earlier }))
    }

    fn shape(&self, value: &Value, mark: &Mark, site: ValueSite) -> DeletedPaths {
        if value.is_field() {
            return DeletedPaths::Field(
                mark.stamp().filter(|_| self.keeps_log).map(|stamp| (stamp.clone(), Some(value.clone()))),
            );
        }
        let shapes = children(value).into_iter().enumerate().map(|(at, (key, child))| {
            self.shape(child, mark.child(at), ValueSite { schema: &inner_schema(value, site, key), field: key })
        });
        DeletedPaths::Branch(steps(value, site).into_iter().zip(shapes).collect())
    }
}

/// All that marks depend on, besides the commits.
pub struct WalkOptions {
    /// From [`Repo::history_overrides`].
    pub overrides: Vec<u8>,
    pub catalog: crate::resource::SchemaCatalog,
    pub skipped: rustc_hash::FxHashSet<Oid>,
    pub keeps_log: bool,
}
