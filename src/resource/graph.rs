//! Finds what depends on what among objects that are applied together, and the order in which to apply them.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::apply_time::{depends_on, substitutions};
use super::object::{KubernetesObject, ObjectId, PackageFault};
use super::substitution::Substitution;
use crate::tree::Value;

/// The dependencies among a list of objects, which are known by their positions in that list.
#[derive(Default)]
pub struct DependencyGraph {
    /// For each object, those that it depends on: its sources, those that it lists, its Namespace and its CRD.
    pub needs: Vec<Vec<usize>>,
    /// For each object, its substitutions, each with the position of its source.
    pub sources: Vec<Vec<(usize, Substitution)>>,
    /// An object needs only objects of earlier waves. Those that are in a cycle or depend on one form the last wave.
    pub waves: Vec<Vec<usize>>,
    /// The cycles, and the faulty dependencies. The latter are left out of the other fields.
    pub faults: Vec<PackageFault>,
}

/// Looks up the objects that references name.
struct ObjectIndex<'a> {
    objects: &'a [KubernetesObject],
    /// The positions of the objects, by group, kind and name.
    by_name: FxHashMap<[&'a str; 3], Vec<usize>>,
    /// The positions of the CRDs, by the group and the kind that they define.
    crds: FxHashMap<[&'a str; 2], usize>,
}

/// What it means if a reference has no namespace.
#[derive(Clone, Copy, PartialEq)]
enum MissingNamespace {
    /// The namespace is that of the object that refers, as in a substitution's `sourceRef`.
    Inherited,
    ClusterWide,
}

impl<'a> ObjectIndex<'a> {
    fn new(objects: &'a [KubernetesObject]) -> ObjectIndex<'a> {
        let mut index = ObjectIndex { objects, by_name: FxHashMap::default(), crds: FxHashMap::default() };
        for (position, object) in objects.iter().enumerate() {
            index.by_name.entry([&object.id.group, &object.id.kind, &object.id.name]).or_default().push(position);
            if let Some(definition) = object.definition() {
                index.crds.insert([definition.group, definition.kind], position);
            }
        }
        index
    }

    /// The position of the object that `referrer` means by an id.
    fn find(&self, id: &ObjectId, referrer: &KubernetesObject, missing: MissingNamespace) -> Option<usize> {
        let named = self.by_name.get(&[&*id.group, &id.kind, &id.name])?;
        let inherits = id.namespace.is_empty() && missing == MissingNamespace::Inherited;
        let namespace = if inherits { &referrer.id.namespace } else { &id.namespace };
        let in_namespace = |wanted: &str| {
            named.iter().copied().filter(|&position| self.objects[position].id.namespace == wanted).collect_vec()
        };
        let mut found = in_namespace(namespace);
        // An object without a namespace is cluster-wide, or gets one only when it is applied. So it matches any.
        if found.is_empty() {
            found = in_namespace("");
        }
        if found.is_empty() && inherits && namespace.is_empty() && named.len() == 1 {
            found = named.clone();
        }
        // A whole repository may have one object several times. The one in the nearest directory is then meant.
        found.into_iter().max_by_key(|&position| shared_path_parts(&self.objects[position], referrer))
    }

    /// As [`ObjectIndex::find`], but it is an error if the object is missing or is the referrer itself.
    fn require(&self, id: &ObjectId, referrer: usize, missing: MissingNamespace) -> Result<usize> {
        let Some(found) = self.find(id, &self.objects[referrer], missing) else {
            let group = if id.group.is_empty() { String::new() } else { format!(" in the group \"{}\"", id.group) };
            let similar = self.objects.iter().find(|object| object.id.kind == id.kind && object.id.name == id.name);
            let hint = similar.map(|object| format!("; it has {}, in the group \"{}\"", object.id, object.id.group));
            bail!("it depends on {id}{group}, which is not in the package{}", hint.unwrap_or_default());
        };
        ensure!(found != referrer, "it depends on itself");
        Ok(found)
    }
}

/// How many leading parts the paths of two objects' files have in common.
fn shared_path_parts(a: &KubernetesObject, b: &KubernetesObject) -> usize {
    a.resource_ref.file.split('/').zip(b.resource_ref.file.split('/')).take_while(|(a, b)| a == b).count()
}

impl DependencyGraph {
    /// Reads the dependencies of the objects from their annotations, namespaces and kinds.
    pub fn of(objects: &[KubernetesObject]) -> DependencyGraph {
        let index = ObjectIndex::new(objects);
        let mut graph = DependencyGraph::default();
        for position in 0..objects.len() {
            graph.add_object(&index, position);
        }
        graph.form_waves(objects);
        graph
    }

    fn add_object(&mut self, index: &ObjectIndex, position: usize) {
        let object = &index.objects[position];
        let mut errors = Vec::new();
        let with_source = |substitution: Substitution| {
            Ok((index.require(&substitution.source_id(), position, MissingNamespace::Inherited)?, substitution))
        };
        let sources = resolve_each(substitutions(&object.value), with_source, &mut errors);
        let find_listed = |id: ObjectId| index.require(&id, position, MissingNamespace::ClusterWide);
        let listed = resolve_each(depends_on(&object.value), find_listed, &mut errors);
        if errors.is_empty() {
            errors.extend(try_substitutions(&object.value, &sources, index.objects).err());
        }
        self.faults.extend(errors.iter().map(ToString::to_string).unique().map(|error| object.fault(error)));

        let namespace_id = ObjectId::new(["", "Namespace", "", &object.id.namespace]);
        let namespace = index.find(&namespace_id, object, MissingNamespace::ClusterWide);
        let crd = index.crds.get(&[&*object.id.group, &*object.id.kind]).copied();
        let needs = sources.iter().map(|(source, _)| *source).chain(listed).chain(namespace).chain(crd);
        self.needs.push(needs.filter(|&needed| needed != position).unique().collect());
        self.sources.push(sources);
    }

    /// For each object, those that need it.
    pub fn dependents(&self) -> Vec<Vec<usize>> {
        let mut dependents = vec![Vec::new(); self.needs.len()];
        for (position, needs) in self.needs.iter().enumerate() {
            for &needed in needs {
                dependents[needed].push(position);
            }
        }
        dependents
    }

    /// Sorts the objects topologically, by Kahn's algorithm.
    fn form_waves(&mut self, objects: &[KubernetesObject]) {
        let dependents = self.dependents();
        let mut unmet_needs = self.needs.iter().map(Vec::len).collect_vec();
        let mut wave = unmet_needs.iter().positions(|&count| count == 0).collect_vec();
        while !wave.is_empty() {
            let mut next_wave = Vec::new();
            for &dependent in wave.iter().flat_map(|&position| &dependents[position]) {
                unmet_needs[dependent] -= 1;
                if unmet_needs[dependent] == 0 {
                    next_wave.push(dependent);
                }
            }
            next_wave.sort();
            self.waves.push(std::mem::replace(&mut wave, next_wave));
        }

        // Each object that is left needs another that is left. So as many steps as there are objects end on a cycle.
        let left = unmet_needs.iter().positions(|&count| count > 0).collect_vec();
        let next = |position: &usize| self.needs[*position].iter().copied().find(|&needed| unmet_needs[needed] > 0);
        if let Some(start) = std::iter::successors(left.first().copied(), next).nth(left.len()) {
            let cycle = std::iter::successors(next(&start), next).take_while_inclusive(|&position| position != start);
            let names = [start].into_iter().chain(cycle).map(|position| &objects[position].id).join(" → ");
            self.faults.push(objects[start].fault(format!("the dependencies make a cycle: {names}")));
            self.waves.push(left);
        }
    }
}

/// Resolves each reference of an annotation. What cannot be parsed or resolved is left out, and adds to `errors`.
fn resolve_each<T, U>(
    parsed: Result<Vec<T>>,
    resolve: impl Fn(T) -> Result<U>,
    errors: &mut Vec<anyhow::Error>,
) -> Vec<U> {
    let references = parsed.unwrap_or_else(|error| {
        errors.push(error);
        Vec::new()
    });
    let (resolved, failures): (Vec<_>, Vec<_>) = references.into_iter().map(resolve).partition_result();
    errors.extend(failures);
    resolved
}

/// Runs the substitutions with the sources as the files have them, to find the faults that would occur in any cluster.
fn try_substitutions(target: &Value, sources: &[(usize, Substitution)], objects: &[KubernetesObject]) -> Result<()> {
    let mut target = target.clone();
    for (source, substitution) in sources {
        let has_token = substitution.token.as_ref().is_some_and(|token| !token.is_empty());
        match substitution.read(&objects[*source].value)? {
            Some(value) => target = substitution.write(&target, &value)?,
            // The field stays a string, whatever replaces the token.
            None if has_token => target = substitution.write(&target, &Value::string("?"))?,
            // What the later substitutions find depends on a value that only the cluster has.
            None => return substitution.target_in(&target).map(drop),
        }
    }
    Ok(())
}
