//! Chooses the columns of a matrix: an upstream and its variants, or directories that the user names.

use anyhow::Result;
use indexmap::IndexMap;

use super::matrix_builder::{Column, Matrix, MatrixBuilder};
use super::members::{Fleet, Member};
use crate::base::RepoPath;
use crate::commands::variant_branch::NamedDirectory;
use crate::git::{Repo, RepoView};
use crate::unit::{Unit, Upstream};

/// One directory gives a matrix for each family of units in it. Several directories are compared with each other.
///
/// A unit that cannot be read gets a warning in place of its column.
pub fn matrices(repo: &Repo, view: &RepoView, dirs: &[RepoPath], warnings: &mut Vec<String>) -> Result<Vec<Matrix>> {
    let mut add_or_warn = |builder: &mut MatrixBuilder, unit: Result<Unit>| {
        if let Err(error) = unit.and_then(|unit| builder.add(repo, &unit, Column::Directory)) {
            warnings.push(error.to_string());
        }
    };
    let [scope] = dirs else {
        let mut builder = MatrixBuilder::default();
        for dir in dirs {
            add_or_warn(&mut builder, Unit::load(repo, view, dir));
        }
        return Ok(vec![builder.finish()]);
    };
    let mut fleet = Fleet::read(repo, view, scope)?;
    let named = NamedDirectory::find(repo, view.clone(), scope)?;
    if named.unit != *scope && fleet.members.iter().all(|member| member.upstream.is_none()) {
        fleet = Fleet::read(repo, view, &named.unit)?;
    }
    let mut all = Vec::new();
    for family in families(&fleet) {
        let (mut builder, first) = (MatrixBuilder::default(), family[0]);
        if let Some(upstream @ Upstream { repo: None, rev: None, .. }) = &first.upstream {
            add_or_warn(&mut builder, Unit::load(repo, view, &upstream.dir()));
        } else if let Some(base) = fleet.unit(repo, view, &first.dir).ok().and_then(|unit| unit.base) {
            // The upstream is not in the work tree, so the first variant's base stands for it.
            let branch = named.upstream_branch.clone().filter(|_| first.dir.is_empty());
            let name = first.upstream.as_ref().map(Upstream::place).or(branch).unwrap_or("input".to_owned());
            let mut unit = Unit::empty(&first.dir);
            (unit.content, unit.base) = (base.as_taken().snapshot.clone(), Some(base.as_taken().clone()));
            builder.add(repo, &unit, Column::Base(format!("{name}, as last taken")))?;
        }
        for member in family {
            add_or_warn(&mut builder, fleet.unit(repo, view, &member.dir));
        }
        all.push(builder.finish());
    }
    all.retain(|matrix| !matrix.rows.is_empty());
    Ok(all)
}

/// Groups the members that descend from one upstream. No group is empty.
fn families(fleet: &Fleet) -> Vec<Vec<&Member>> {
    let mut families: IndexMap<_, Vec<_>> = IndexMap::new();
    let mut origin = (None, RepoPath::root());
    for place in fleet.in_tree_order() {
        let member = &fleet.members[place.position];
        if place.depth == 0 {
            origin = member.upstream.as_ref().map_or((None, member.dir.clone()), Upstream::location);
        }
        families.entry(origin.clone()).or_default().push(member);
    }
    families.into_values().collect()
}
