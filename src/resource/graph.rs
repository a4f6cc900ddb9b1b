//! What depends on what among the objects that are applied together.

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::apply_time::{depends_on, substitutions};
use super::{KubernetesObject, ObjectId, PackageFault, Substitution};
use crate::tree::Value;

/// Objects go by their positions.
pub struct DependencyGraph {
    pub needs: Vec<Vec<usize>>,
    /// Each object's substitutions, with their sources.
    pub sources: Vec<Vec<(usize, Substitution)>>,
    /// An object needs only those of earlier waves. What is in or after a cycle makes up the last one.
    pub waves: Vec<Vec<usize>>,
    /// What has one adds nothing to the rest.
    pub faults: Vec<PackageFault>,
}

struct Index<'a> {
    objects: &'a [KubernetesObject],
    by_name: FxHashMap<[&'a str; 3], Vec<usize>>,
}

impl Index<'_> {
    /// An object without a namespace is cluster-wide, or gets one only when it is applied, and so answers to any.
    fn find(&self, id: &ObjectId, from: &KubernetesObject, inherits: bool) -> Option<usize> {
        let named = self.by_name.get(&[&*id.group, &id.kind, &id.name])?;
        let namespace = if id.namespace.is_empty() && inherits { &from.id.namespace } else { &id.namespace };
        let is_in =
            |wanted: &str| named.iter().copied().filter(|&at| self.objects[at].id.namespace == wanted).collect_vec();
        let sole =
            Vec::from_iter(named.first().copied().filter(|_| inherits && namespace.is_empty() && named.len() == 1));
        let found = [is_in(namespace), is_in(""), sole].into_iter().find(|found| !found.is_empty())?;
        // Only a whole repository has one object twice, and there the nearest is meant.
        let shared = |at: &usize| {
            self.objects[*at]
                .resource_ref
                .file
                .split('/')
                .zip(from.resource_ref.file.split('/'))
                .take_while(|(a, b)| a == b)
                .count()
        };
        found.into_iter().max_by_key(shared)
    }

    fn require(&self, id: &ObjectId, at: usize, inherits: bool) -> Result<usize> {
        let found = self.find(id, &self.objects[at], inherits).ok_or_else(|| {
            let group = if id.group.is_empty() { String::new() } else { format!(" in the group \"{}\"", id.group) };
            let near = self.objects.iter().map(|it| &it.id).find(|it| it.kind == id.kind && it.name == id.name);
            let near = near.map_or(String::new(), |it| format!("; it has {it}, in the group \"{}\"", it.group));
            anyhow!("it depends on {id}{group}, which is not in the package{near}")
        })?;
        ensure!(found != at, "it depends on itself");
        Ok(found)
    }
}

impl DependencyGraph {
    pub fn of(objects: &[KubernetesObject]) -> DependencyGraph {
        let named = objects
            .iter()
            .enumerate()
            .map(|(at, KubernetesObject { id, .. })| ([&*id.group, &*id.kind, &*id.name], at));
        let index = Index { objects, by_name: named.into_group_map().into_iter().collect() };
        let definitions = objects.iter().enumerate().filter_map(|(at, it)| Some((it.definition()?, at)));
        let definitions: FxHashMap<_, _> = definitions.map(|(it, at)| ((it.group, it.kind), at)).collect();
        let mut graph =
            DependencyGraph { needs: Vec::new(), sources: Vec::new(), waves: Vec::new(), faults: Vec::new() };
        for (at, object) in objects.iter().enumerate() {
            let mut errors = Vec::new();
            let source = |it: Substitution| Ok((index.require(&it.source_id(), at, true)?, it));
            let sources = each(substitutions(&object.value), source, &mut errors);
            let listed = each(depends_on(&object.value), |id| index.require(&id, at, false), &mut errors);
            if errors.is_empty() {
                errors.extend(rehearse(&object.value, &sources, objects).err());
            }
            graph.faults.extend(errors.iter().map(ToString::to_string).unique().map(|error| object.fault(error)));
            let namespace = index.find(&ObjectId::new(["", "Namespace", "", &object.id.namespace]), object, false);
            let definition = definitions.get(&(&*object.id.group, &*object.id.kind)).copied();
            let all = sources.iter().map(|(at, _)| *at).chain(listed).chain(namespace).chain(definition);
            graph.needs.push(all.filter(|&other| other != at).unique().collect());
            graph.sources.push(sources);
        }
        graph.layer(objects);
        graph
    }

    /// For each object, those that need it.
    pub fn dependents(&self) -> Vec<Vec<usize>> {
        let mut dependents = vec![Vec::new(); self.needs.len()];
        for (at, needs) in self.needs.iter().enumerate() {
            needs.iter().for_each(|&needed| dependents[needed].push(at));
        }
        dependents
    }

    fn layer(&mut self, objects: &[KubernetesObject]) {
        let (dependents, mut unmet) = (self.dependents(), self.needs.iter().map(Vec::len).collect_vec());
        let mut wave = unmet.iter().positions(|&count| count == 0).collect_vec();
        while !wave.is_empty() {
            let is_free = |&&at: &&usize| {
                unmet[at] -= 1;
                unmet[at] == 0
            };
            let next = wave.iter().flat_map(|&at| &dependents[at]).filter(is_free).copied().sorted().collect();
            self.waves.push(std::mem::replace(&mut wave, next));
        }
        let stuck = unmet.iter().positions(|&count| count > 0).collect_vec();
        // Each of these needs another of them, so going on from any one comes round in the end.
        let step = |at: &usize| self.needs[*at].iter().copied().find(|&needed| unmet[needed] > 0);
        if let Some(start) = std::iter::successors(stuck.first().copied(), step).nth(stuck.len()) {
            let cycle = std::iter::successors(step(&start), step).take_while_inclusive(|&at| at != start);
            let names = [start].into_iter().chain(cycle).map(|at| &objects[at].id).join(" → ");
            self.faults.push(objects[start].fault(format!("the dependencies make a cycle: {names}")));
            self.waves.push(stuck);
        }
    }
}

fn each<T, U>(all: Result<Vec<T>>, resolve: impl Fn(T) -> Result<U>, errors: &mut Vec<anyhow::Error>) -> Vec<U> {
    let all = all.map_err(|error| errors.push(error)).unwrap_or_default();
    all.into_iter().filter_map(|one| resolve(one).map_err(|error| errors.push(error)).ok()).collect()
}

/// Runs the substitutions with what the files know of their sources, to find the faults that no cluster would mend.
fn rehearse(target: &Value, sources: &[(usize, Substitution)], objects: &[KubernetesObject]) -> Result<()> {
    let mut target = target.clone();
    for (source, substitution) in sources {
        match substitution.read(&objects[*source].value)? {
            Some(value) => target = substitution.write(&target, &value)?,
            None if substitution.token.as_ref().is_some_and(|token| !token.is_empty()) => {
                target = substitution.write(&target, &Value::string("?"))?
            }
            // What later ones find depends on a value that only the cluster has.
            None => return substitution.target_in(&target).map(drop),
        }
    }
    Ok(())
}
