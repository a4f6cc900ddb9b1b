//! Runs rewrites on a snapshot, or on a base.

use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::base::problem;
use crate::resource::{Resource, Snapshot};
use crate::unit::base::{Base, RewriteLog, RewriteStep};
use crate::unit::built_in::{self, Caller, Scope};
use crate::unit::provenance::UnitProvenance;
use crate::unit::rewrite::Rewrite;

/// A snapshot that has gone through rewrites.
pub struct Rewritten {
    pub snapshot: Snapshot,
    /// They name each file that a rewrite could not change.
    pub warnings: Vec<String>,
    /// The rewrites that changed nothing.
    idle: Vec<Rewrite>,
    /// One for each of the snapshot's resources, in their order.
    trails: Vec<Trail>,
}

/// Where a resource was among those that the rewrites were given, and what each of them did to it.
#[derive(Default)]
struct Trail {
    position: usize,
    steps: Vec<RewriteStep>,
}

/// Runs the rewrites in order. It is an error if one is no valid call, or makes two objects one.
pub fn rewrite_snapshot(snapshot: &Snapshot, rewrites: &[Rewrite]) -> Result<Rewritten> {
    let trails = (0..snapshot.resources().count()).map(|position| Trail { position, steps: Vec::new() }).collect();
    let mut rewritten = Rewritten { snapshot: snapshot.clone(), warnings: Vec::new(), idle: Vec::new(), trails };
    for rewrite in rewrites {
        rewritten.apply(rewrite).with_context(|| format!("the rewrite `{rewrite}` fails"))?;
    }
    Ok(rewritten)
}

/// The base as these rewrites give it, whichever it has gone through before. The warnings name each file that a rewrite
/// could not change, and each rewrite that changed nothing.
pub fn rewrite_base(base: &Base, rewrites: &[Rewrite]) -> Result<(Base, Vec<String>)> {
    let as_taken = base.as_taken();
    if rewrites.is_empty() {
        return Ok((as_taken.clone(), Vec::new()));
    }
    let Rewritten { snapshot, mut warnings, idle, trails } = rewrite_snapshot(&as_taken.snapshot, rewrites)?;
    warnings.extend(idle.iter().map(|rewrite| format!("the rewrite `{rewrite}` changes nothing in upstream's files")));
    let originals = resources(&as_taken.snapshot);
    let (mut lineages, mut steps) = (Vec::new(), FxHashMap::default());
    for (resource, trail) in resources(&snapshot).into_iter().zip(trails) {
        let original = &originals[trail.position].resource_ref;
        let lineage = as_taken.lineages[trail.position].renamed(original, &resource.resource_ref);
        steps.insert(lineage.id.clone(), trail.steps);
        lineages.push(lineage);
    }
    let log = RewriteLog { as_taken: as_taken.clone(), rewrites: rewrites.to_vec(), steps, released: None };
    let mut rewritten = as_taken.clone();
    (rewritten.snapshot, rewritten.lineages, rewritten.log) = (snapshot, lineages, Some(Arc::new(log)));
    Ok((rewritten, warnings))
}

impl Rewritten {
    fn apply(&mut self, rewrite: &Rewrite) -> Result<()> {
        let old = self.snapshot.clone();
        let provenance = || UnitProvenance::assess(&old, None, Vec::new());
        let scope = Scope { content: &old, provenance: &provenance, local_address: &Clone::clone };
        let edited = built_in::apply(&scope, &rewrite.words, Caller::Rewrite)?;
        let warnings = edited.warnings(&format!("the rewrite `{rewrite}`"), "");
        let kept = edited.items.iter().positions(|item| item.value.is_some()).collect_vec();
        self.snapshot = edited.written()?;

        let (before, after) = (resources(&old), resources(&self.snapshot));
        if after.len() != kept.len() {
            return Err(problem("it would change which documents are a List", "name the List's items instead"));
        }
        let pairs = kept.iter().map(|&position| before[position]).zip(after).collect_vec();
        refuse_merged(&pairs)?;
        self.trails = kept.iter().map(|&position| std::mem::take(&mut self.trails[position])).collect();
        let mut has_changed = kept.len() != before.len();
        for ((old, new), trail) in pairs.iter().zip(&mut self.trails).filter(|((old, new), _)| old.value != new.value) {
            let (before, after) = (old.value.clone(), new.value.clone());
            trail.steps.push(RewriteStep { rewrite: rewrite.clone(), before, after });
            has_changed = true;
        }
        if !has_changed && warnings.is_empty() {
            self.idle.push(rewrite.clone());
        }
        self.warnings.extend(warnings);
        Ok(())
    }
}

fn resources(snapshot: &Snapshot) -> Vec<&Resource> {
    snapshot.resources().map(|(_, resource)| resource).collect()
}

/// Fails if two objects that had different names get the same one. Each pair is a resource before and after.
fn refuse_merged(pairs: &[(&Resource, &Resource)]) -> Result<()> {
    let mut first_by_new_name = FxHashMap::default();
    for (old, new) in pairs.iter().map(|(old, new)| (&old.resource_ref, &new.resource_ref)) {
        let Some(identity) = new.identity() else { continue };
        let first = *first_by_new_name.entry(identity).or_insert(old);
        if first.identity() != old.identity() {
            return Err(problem(
                format!("{first} in {} and {old} in {} would both be {new}", first.file, old.file),
                "use a narrower rewrite, such as search-replace, or put one before it that renames or deletes one of them",
            ));
        }
    }
    Ok(())
}
