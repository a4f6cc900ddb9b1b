//! The order in which links are resolved: a unit comes after those that provide for it.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use crate::base::{RepoPath, problem, shown};
use crate::git::{Repo, RepoView};
use crate::unit::Unit;

/// Some units, and all those that provide for them, directly or not.
pub struct LinkedUnits {
    /// Their directories, with each provider before the units that link to it.
    pub order: Vec<RepoPath>,
    pub units: BTreeMap<RepoPath, Unit>,
}

/// Reads the providers of `units` from `view`, and orders them all. A cycle of links is an error.
pub fn providers_first(repo: &Repo, view: &RepoView, units: Vec<Unit>) -> Result<LinkedUnits> {
    let units = units.into_iter().map(|unit| (unit.dir.clone(), unit)).collect();
    let mut linked = LinkedUnits { order: Vec::new(), units };
    for dir in linked.units.keys().cloned().collect_vec() {
        linked.visit(repo, view, &dir, &mut Vec::new())?;
    }
    Ok(linked)
}

impl LinkedUnits {
    /// Adds `dir` to the order, after its providers. `dependents` is the chain of links that led to it.
    fn visit(&mut self, repo: &Repo, view: &RepoView, dir: &RepoPath, dependents: &mut Vec<RepoPath>) -> Result<()> {
        if let Some(start) = dependents.iter().position(|dependent| dependent == dir) {
            let cycle = dependents[start..].iter().chain([dir]).map(|dir| shown(dir)).join(" → ");
            return Err(problem(format!("the links make a cycle: {cycle}"), "remove one of them from its Unitfile"));
        }
        if self.order.contains(dir) {
            return Ok(());
        }
        if !self.units.contains_key(dir) {
            self.units.insert(dir.clone(), load_provider(repo, view, dir)?);
        }
        dependents.push(dir.clone());
        for provider in self.units[dir].unitfile.links.iter().map(|link| link.dir()).collect_vec() {
            self.visit(repo, view, &provider, dependents)?;
        }
        dependents.pop();
        self.order.push(dir.clone());
        Ok(())
    }
}

fn load_provider(repo: &Repo, view: &RepoView, dir: &RepoPath) -> Result<Unit> {
    let unit = Unit::load(repo, view, dir)?;
    if !unit.exists() {
        let cause = format!("a link names `{dir}`, which is not a directory with committed files");
        return Err(problem(cause, "name the provider from the repository's root"));
    }
    Ok(unit)
}
