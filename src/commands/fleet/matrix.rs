//! The fields that differ across an upstream and its variants, or across directories that the user names.

use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Fleet;
use crate::base::{RepoPath, ResourceId};
use crate::git::{Repo, RepoView};
use crate::merge::{Change, Reason, Subject};
use crate::resource::{Field, FieldPath, ResourceRef};
use crate::tree::{PathId, Value};
use crate::unit::{OpenChange, Pin, Unit, UnitProvenance, Upstream, WithheldChanges};

pub struct Matrix {
    /// A directory, or a description of what an upstream elsewhere had.
    pub columns: Vec<String>,
    /// A resource and a place in it, with a cell for each column. A place with a withheld change may be a subtree.
    pub rows: Vec<(ResourceRef, FieldPath, Vec<MatrixCell>)>,
}

#[derive(Clone, Default)]
pub struct MatrixCell {
    /// None where the column lacks the field.
    pub value: Option<Value>,
    /// The file, from the root, and the line.
    pub place: Option<(RepoPath, usize)>,
    pub mark: Option<Box<CellMark>>,
}

#[derive(Clone, Default)]
pub struct CellMark {
    pub is_override: bool,
    pub pin: Option<Arc<Pin>>,
    pub withheld: Option<(Change, Reason)>,
}

/// One directory gives a matrix for each family of units in it. Several are compared with each other.
pub fn matrices(repo: &Repo, view: &RepoView, dirs: &[RepoPath], warnings: &mut Vec<String>) -> Result<Vec<Matrix>> {
    let mut add = |builder: &mut MatrixBuilder, unit: Result<Unit>| {
        warnings.extend(unit.and_then(|unit| builder.add(repo, &unit, None)).err().map(|it| it.to_string()))
    };
    let [scope] = dirs else {
        let mut builder = MatrixBuilder::default();
        dirs.iter().for_each(|dir| add(&mut builder, Unit::load(repo, view, dir)));
        return Ok(vec![builder.finish()]);
    };
    let fleet = Fleet::read(repo, view, scope)?;
    let mut families = IndexMap::<_, Vec<usize>>::new();
    let mut family = None;
    for (at, depth) in fleet.forest() {
        let member = &fleet.members[at];
        let upstream = member.upstream.as_ref().map(Upstream::location);
        family = family.take().filter(|_| depth > 0).or(Some(upstream.unwrap_or((None, member.dir.clone()))));
        families.entry(family.clone()).or_default().push(at);
    }
    let mut all = Vec::new();
    for members in families.values() {
        let (mut builder, first) = (MatrixBuilder::default(), &fleet.members[members[0]]);
        match &first.upstream {
            Some(upstream) if upstream.repo.is_none() && upstream.rev.is_none() => {
                add(&mut builder, Unit::load(repo, view, &upstream.dir()))
            }
            _ if let Some(base) = fleet.unit(repo, view, &first.dir).ok().and_then(|it| it.base) => {
                let name = first.upstream.as_ref().map_or("input".to_owned(), |it| it.place());
                let mut unit = Unit::empty(&first.dir);
                (unit.content, unit.base) = (base.snapshot.clone(), Some(base));
                builder.add(repo, &unit, Some(format!("{name}, as last taken")))?;
            }
            _ => {}
        }
        members.iter().for_each(|&at| add(&mut builder, fleet.unit(repo, view, &fleet.members[at].dir)));
        all.push(builder.finish());
    }
    Ok(all.into_iter().filter(|matrix| !matrix.rows.is_empty()).collect())
}

/// The ways in which one resource is known again in another column, the surest first.
#[derive(PartialEq, Eq, Hash)]
enum Known {
    Id(ResourceId),
    Ref(ResourceRef),
    /// Environments often differ in their namespace, and in their files' names.
    Name(Arc<str>, Arc<str>),
}

#[derive(Default)]
struct MatrixBuilder {
    columns: Vec<String>,
    known: FxHashMap<Known, usize>,
    resources: Vec<MatrixRows>,
}

struct MatrixRows {
    resource_ref: ResourceRef,
    /// The last column that has it.
    column: usize,
    /// For each column, all of the resource.
    wholes: Vec<MatrixCell>,
    places: IndexMap<PathId, (FieldPath, Vec<MatrixCell>)>,
}

impl MatrixRows {
    /// A resource that some columns lack gets one row that says so. Its fields are compared among the others.
    fn finish(self, width: usize) -> impl Iterator<Item = (ResourceRef, FieldPath, Vec<MatrixCell>)> {
        let MatrixRows { resource_ref, mut wholes, mut places, .. } = self;
        wholes.resize_with(width, MatrixCell::default);
        let root = places.values().next().map(|(field_path, _)| field_path.up_to(0).clone());
        let is_everywhere = wholes.iter().all(|it| it.value.is_some());
        let head = root.filter(|_| !is_everywhere).map(|root| {
            let own = places.shift_remove(&root.id()).into_iter().flat_map(|(_, cells)| cells);
            let mut cells = wholes.clone();
            for (whole, mark) in cells.iter_mut().zip(own).filter_map(|(whole, own)| Some((whole, own.mark?))) {
                whole.mark.get_or_insert_default().withheld = mark.withheld;
            }
            (root, cells)
        });
        let fields = places.into_values().filter_map(move |(field_path, mut cells)| {
            cells.resize_with(width, MatrixCell::default);
            let says_more = |(cell, whole): (&MatrixCell, &MatrixCell)| {
                let is_said = !is_everywhere && whole.mark.is_some();
                cell.mark.as_ref().is_some_and(|it| it.pin.is_some() || it.withheld.is_some() || !is_said)
            };
            let mut values = cells.iter().zip(&wholes).filter(|(_, whole)| whole.value.is_some()).map(|it| &it.0.value);
            (!values.all_equal() || cells.iter().zip(&wholes).any(says_more)).then_some((field_path, cells))
        });
        head.into_iter().chain(fields).map(move |(field_path, cells)| (resource_ref.clone(), field_path, cells))
    }
}

impl MatrixBuilder {
    fn rows(&mut self, ways: Vec<Known>, resource_ref: &ResourceRef) -> usize {
        let column = self.columns.len();
        let found =
            ways.iter().filter_map(|way| self.known.get(way)).copied().find(|&at| self.resources[at].column != column);
        let at = found.unwrap_or(self.resources.len());
        let fresh =
            || MatrixRows { resource_ref: resource_ref.clone(), column, wholes: Vec::new(), places: IndexMap::new() };
        self.resources.extend(found.is_none().then(fresh));
        self.resources[at].column = column;
        ways.into_iter().for_each(|way| _ = self.known.entry(way).or_insert(at));
        at
    }

    fn cell(&mut self, resource: usize, field_path: &FieldPath) -> &mut MatrixCell {
        let column = self.columns.len();
        let (_, cells) =
            self.resources[resource].places.entry(field_path.id()).or_insert_with(|| (field_path.clone(), Vec::new()));
        cells.resize_with(cells.len().max(column + 1), MatrixCell::default);
        &mut cells[column]
    }

    /// With a `name`, the unit's files are not in the work tree.
    fn add(&mut self, repo: &Repo, unit: &Unit, name: Option<String>) -> Result<()> {
        let (provenance, groups): (UnitProvenance, _) = (unit.provenance(), WithheldChanges::of(repo, unit)?);
        let mut positions = FxHashMap::default();
        for resource_provenance in &provenance.resources {
            let resource_refs = resource_provenance.resource_refs();
            let names = resource_refs
                .iter()
                .filter_map(|it| it.name.as_ref())
                .map(|it| Known::Name(it.kind.clone(), it.name.clone()));
            let ways = [Known::Id(resource_provenance.lineage.id.clone())]
                .into_iter()
                .chain(resource_refs.iter().cloned().map(Known::Ref));
            let at = self.rows(ways.chain(names).collect(), &resource_provenance.resource_ref);
            positions.insert(&resource_provenance.resource_ref, at);
            let source = unit
                .content
                .files
                .get(&resource_provenance.resource_ref.file)
                .and_then(|it| it.parsed())
                .filter(|_| name.is_none());
            let file = unit.dir.join(&resource_provenance.resource_ref.file);
            let place_of =
                |field: &Field| source.zip(field.offset).map(|(source, at)| (file.clone(), source.line_of(at)));
            let is_ours = unit.base.is_some() && resource_provenance.fields.iter().all(|it| it.origin.protected);
            let wholes = &mut self.resources[at].wholes;
            wholes.resize_with(self.columns.len(), MatrixCell::default);
            wholes.push(MatrixCell {
                value: resource_provenance.value.clone(),
                place: resource_provenance.fields.first().and_then(|it| place_of(&it.field)),
                mark: is_ours.then(|| Box::new(CellMark { is_override: true, ..CellMark::default() })),
            });
            for field_provenance in &resource_provenance.fields {
                let (field, is_override) =
                    (&field_provenance.field, unit.base.is_some() && field_provenance.origin.protected);
                let mark = (is_override || field_provenance.pin.is_some()).then(|| CellMark {
                    is_override,
                    pin: field_provenance.pin.clone(),
                    withheld: None,
                });
                *self.cell(at, &field.field_path) =
                    MatrixCell { value: field.value.clone(), place: place_of(field), mark: mark.map(Box::new) };
            }
        }
        for OpenChange { withheld, change } in groups.open(&unit.content, &provenance) {
            let resource_ref = change.resource_ref();
            let at = positions
                .get(&resource_ref)
                .copied()
                .unwrap_or_else(|| self.rows(vec![Known::Ref(resource_ref.clone())], &resource_ref));
            let cell = self.cell(at, &change.field_path);
            if change.subject == Subject::Value {
                cell.value = change.values.ours.clone();
            }
            cell.mark.get_or_insert_default().withheld = Some((change, withheld.entry.reason));
        }
        self.columns.push(name.unwrap_or_else(|| crate::base::shown(&unit.dir).to_owned()));
        Ok(())
    }

    fn finish(self) -> Matrix {
        let width = self.columns.len();
        let rows = self.resources.into_iter().flat_map(|it| it.finish(width));
        Matrix { rows: rows.collect(), columns: self.columns }
    }
}
