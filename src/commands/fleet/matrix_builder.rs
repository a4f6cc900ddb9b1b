//! Builds a table of the fields that differ across some units, one column at a time.

use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::base::{ResourceId, shown};
use crate::git::Repo;
use crate::merge::{Change, Reason, Subject};
use crate::resource::{FieldPath, ResourceRef, fields};
use crate::tree::{PathId, Value};
use crate::unit::{OpenChange, Pin, ResourceProvenance, Unit, WithheldChanges};

/// The fields that differ across some units, or that one of them protects.
pub struct Matrix {
    /// Each is a directory, or describes what an upstream elsewhere had.
    pub columns: Vec<String>,
    pub rows: Vec<MatrixRow>,
}

/// A resource and a place in it, with a cell for each column. A place with a withheld change may be a subtree.
pub type MatrixRow = (ResourceRef, FieldPath, Vec<MatrixCell>);

/// What one unit has at one place.
#[derive(Clone, Default)]
pub struct MatrixCell {
    /// It is `None` where the unit lacks the field.
    pub value: Option<Value>,
    pub mark: Option<Box<CellMark>>,
    /// The resource, with its file named from the root, if the column is a directory that has it or has deleted it.
    pub resource_ref: Option<Arc<ResourceRef>>,
}

/// What protects a cell, and what was kept out of it. Few cells have one.
#[derive(Clone, Default)]
pub struct CellMark {
    pub is_override: bool,
    pub pin: Option<Arc<Pin>>,
    pub withheld: Option<(Change, Reason)>,
}

/// What a column shows.
#[derive(PartialEq)]
pub enum Column {
    Directory,
    /// A stored base, under this heading. Its files are not in the work tree, so its cells name no resource.
    Base(String),
}

/// A way in which a resource is recognized in another column. The surest comes first.
#[derive(PartialEq, Eq, Hash)]
enum ResourceKey {
    Id(ResourceId),
    Ref(ResourceRef),
    /// Environments often differ in their namespace, and in their files' names.
    KindAndName(Arc<str>, Arc<str>),
}

impl ResourceKey {
    fn all_of(resource: &ResourceProvenance) -> Vec<ResourceKey> {
        let refs = resource.resource_refs();
        let mut keys = vec![ResourceKey::Id(resource.lineage.id.clone())];
        keys.extend(refs.iter().cloned().map(ResourceKey::Ref));
        for name in refs.iter().filter_map(|own| own.name.as_ref()) {
            keys.push(ResourceKey::KindAndName(name.kind.clone(), name.name.clone()));
        }
        keys
    }
}

/// A matrix to which columns are still being added.
#[derive(Default)]
pub struct MatrixBuilder {
    /// The headings of the finished columns. Their number is the position of the column being filled.
    columns: Vec<String>,
    /// Positions in `resources`.
    positions: FxHashMap<ResourceKey, usize>,
    resources: Vec<ResourceRows>,
}

/// The rows of one resource.
struct ResourceRows {
    resource_ref: ResourceRef,
    /// The last column that has it.
    last_column: usize,
    /// For each column, a cell with all of the resource.
    wholes: Vec<MatrixCell>,
    places: IndexMap<PathId, (FieldPath, Vec<MatrixCell>)>,
}

impl MatrixBuilder {
    /// Adds a unit as the next column.
    pub fn add(&mut self, repo: &Repo, unit: &Unit, column: Column) -> Result<()> {
        let provenance = unit.provenance();
        let open = WithheldChanges::of(repo, unit)?.open(&unit.content, &provenance);
        let mut positions = FxHashMap::default();
        for resource in &provenance.resources {
            positions.insert(&resource.resource_ref, self.add_resource(unit, resource, &column));
        }
        for OpenChange { withheld, change, .. } in open {
            let name = change.resource_ref();
            let position = match positions.get(&name) {
                Some(&position) => position,
                None => self.position_of(vec![ResourceKey::Ref(name.clone())], &name),
            };
            let cell = self.cell(position, &change.field_path);
            if change.subject == Subject::Value {
                cell.value = change.values.ours.clone();
            }
            cell.mark.get_or_insert_default().withheld = Some((change, withheld.entry.reason));
        }
        self.columns.push(match column {
            Column::Directory => shown(&unit.dir).to_owned(),
            Column::Base(heading) => heading,
        });
        Ok(())
    }

    /// Fills the cells of one resource, and gives the position of its rows.
    fn add_resource(&mut self, unit: &Unit, resource: &ResourceProvenance, column: &Column) -> usize {
        let position = self.position_of(ResourceKey::all_of(resource), &resource.resource_ref);
        let is_all_ours = unit.base.is_some() && resource.fields.iter().all(|own| own.origin.protected);
        let wholes = &mut self.resources[position].wholes;
        wholes.resize_with(self.columns.len(), MatrixCell::default);
        wholes.push(MatrixCell {
            value: resource.value.clone(),
            mark: is_all_ours.then(|| Box::new(CellMark { is_override: true, ..CellMark::default() })),
            resource_ref: (*column == Column::Directory).then(|| Arc::new(resource.resource_ref.within(&unit.dir))),
        });
        for own in &resource.fields {
            let is_override = unit.base.is_some() && own.origin.protected;
            let is_marked = is_override || own.pin.is_some();
            let mark = is_marked.then(|| Box::new(CellMark { is_override, pin: own.pin.clone(), withheld: None }));
            *self.cell(position, &own.field.field_path) =
                MatrixCell { value: own.field.value.clone(), mark, resource_ref: None };
        }
        position
    }

    /// The rows that an earlier column made for a resource, or new ones. Two resources of one column never share rows.
    fn position_of(&mut self, keys: Vec<ResourceKey>, resource_ref: &ResourceRef) -> usize {
        let column = self.columns.len();
        let mut known = keys.iter().filter_map(|key| self.positions.get(key)).copied();
        let position = known.find(|&known| self.resources[known].last_column != column).unwrap_or(self.resources.len());
        match self.resources.get_mut(position) {
            Some(rows) => rows.last_column = column,
            None => self.resources.push(ResourceRows {
                resource_ref: resource_ref.clone(),
                last_column: column,
                wholes: Vec::new(),
                places: IndexMap::new(),
            }),
        }
        for key in keys {
            self.positions.entry(key).or_insert(position);
        }
        position
    }

    /// The cell of the column being filled.
    fn cell(&mut self, resource: usize, path: &FieldPath) -> &mut MatrixCell {
        let column = self.columns.len();
        let (_, cells) = self.resources[resource].places.entry(path.id()).or_insert_with(|| (path.clone(), Vec::new()));
        cells.resize_with(cells.len().max(column + 1), MatrixCell::default);
        &mut cells[column]
    }

    /// The matrix, with only the rows that have something to show.
    pub fn finish(self) -> Matrix {
        let width = self.columns.len();
        Matrix { rows: self.resources.into_iter().flat_map(|rows| rows.finish(width)).collect(), columns: self.columns }
    }
}

impl ResourceRows {
    /// A resource that some columns lack gets one row that says so. Its fields are compared among the other columns.
    fn finish(mut self, width: usize) -> Vec<MatrixRow> {
        self.wholes.resize_with(width, MatrixCell::default);
        let is_everywhere = self.wholes.iter().all(|whole| whole.value.is_some());
        let mut rows = Vec::new();
        if !is_everywhere {
            rows.extend(self.take_row_of_wholes());
        }
        for (path, mut cells) in self.places.into_values() {
            cells.resize_with(width, MatrixCell::default);
            if cells.iter().flat_map(|cell| &cell.mark).any(|mark| mark.withheld.is_some()) {
                fill_in_subtrees(&path, &mut cells, &self.wholes);
            }
            let mut columns = cells.iter().zip(&self.wholes);
            let mut values = columns.clone().filter(|(_, whole)| whole.value.is_some()).map(|(cell, _)| &cell.value);
            let has_own_mark = columns.any(|(cell, whole)| {
                // The row of the whole resource may say already that all of it is an override.
                let is_said = !is_everywhere && whole.mark.is_some();
                cell.mark.as_ref().is_some_and(|mark| mark.pin.is_some() || mark.withheld.is_some() || !is_said)
            });
            if has_own_mark || !values.all_equal() {
                for (cell, whole) in cells.iter_mut().zip(&self.wholes) {
                    cell.resource_ref = whole.resource_ref.clone();
                }
                rows.push((self.resource_ref.clone(), path, cells));
            }
        }
        rows
    }

    /// The row for the resource as a whole. It takes over the withheld changes that add or delete the resource.
    fn take_row_of_wholes(&mut self) -> Option<MatrixRow> {
        let (any_path, _) = self.places.values().next()?;
        let root = any_path.up_to(0).clone();
        let at_root = self.places.shift_remove(&root.id()).map(|(_, cells)| cells).unwrap_or_default();
        let mut cells = self.wholes.clone();
        for (whole, own) in cells.iter_mut().zip(at_root) {
            if let Some(mark) = own.mark {
                whole.mark.get_or_insert_default().withheld = mark.withheld;
            }
        }
        Some((self.resource_ref.clone(), root, cells))
    }
}

/// Gives each empty cell the subtree that its column has at a path. Only fields fill their cells themselves.
fn fill_in_subtrees(path: &FieldPath, cells: &mut [MatrixCell], wholes: &[MatrixCell]) {
    for (cell, whole) in cells.iter_mut().zip(wholes).filter(|(cell, _)| cell.value.is_none()) {
        cell.value = whole.value.as_ref().and_then(|resource| subtree_at(resource, path)).cloned();
    }
}

/// The map or the list at a path. It is found by a field within it, since a list's items may be in another order here.
fn subtree_at<'v>(resource: &'v Value, path: &FieldPath) -> Option<&'v Value> {
    let (depth, spelled) = (path.depth(), path.storage_path());
    let all = fields(Some((resource, None)), None, path.up_to(0).clone());
    let within = all.iter().find(|field| field.field_path.depth() > depth && field.field_path.agrees_with(&spelled))?;
    resource.find(&within.field_path.up_to(depth).index_path().0)
}
