//! Helm's layers of values: maps merge, anything else replaces, and null removes a key.

use anyhow::Result;

use super::{Blame, BlameQuery, BlamedField, BlamedResource, blame};
use crate::base::{Oid, Progress, RepoPath, problem};
use crate::format::FormatRegistry;
use crate::git::Repo;
use crate::resource::{FieldPath, FileContent, ParsedFile};
use crate::tree::{ScalarKind, Step, Value};

pub struct Layers {
    /// One resource for each file that has any values, the defaults first.
    pub blame: Blame,
    /// The values of those files as Helm reads them, with strings as strings.
    values: Vec<Value>,
    /// All but the defaults in one. Helm merges these first, so a null that a later map replaces removes no default.
    overrides: Option<Value>,
}

pub type LayerRow<'a> = (&'a BlamedResource, &'a BlamedField);

/// `files` are from the root, and each outranks those before it.
pub fn layers(repo: &Repo, query: &BlameQuery, files: &[RepoPath], progress: &dyn Progress) -> Result<Layers> {
    let mut layers = Layers { blame: Blame::default(), values: Vec::new(), overrides: None };
    for (position, path) in files.iter().enumerate() {
        let unfit = |why: &str| {
            problem(format!("{}{why}", repo.typed(path)), "--layers takes Helm's values files, the chart's own first")
        };
        let blob = repo
            .files(&query.view, &[path], |own| own == &**path)?
            .remove(&**path)
            .ok_or_else(|| unfit(" is not a file in this revision"))?;
        let file = ParsedFile::parse_closed(FormatRegistry::of_repo(repo).of(path), path, blob);
        let value = match (&file.content, &file.resources[..]) {
            (FileContent::Unreadable(why), _) => return Err(unfit(&format!(":{why}"))),
            (FileContent::Data(_), []) if position > 0 => continue,
            (_, [one]) if one.value.as_map().is_some() => one.value.clone(),
            _ => return Err(unfit(" is not one map of values")),
        };
        let found = blame(repo, &BlameQuery { scope: path.clone(), ..query.clone() }, progress)?;
        layers.values.push(value);
        layers.blame.resources.extend(found.resources.into_iter().take(1));
        layers.blame.commits.extend(found.commits);
        layers.blame.warnings.extend(found.warnings);
    }
    layers.overrides = layers.values.iter().skip(1).cloned().reduce(|earlier, later| merged(&earlier, &later));
    Ok(layers)
}

fn merged(earlier: &Value, later: &Value) -> Value {
    if earlier.as_map().is_none() || later.as_map().is_none() {
        return later.clone();
    }
    let kept = earlier.entries().iter().filter(|(key, _)| later.get(key).is_none()).cloned();
    let own = later
        .entries()
        .iter()
        .map(|(key, child)| (key.clone(), earlier.get(key).map_or(child.clone(), |old| merged(old, child))));
    Value::map(kept.chain(own).collect(), None)
}

/// What a layer has on the way to a field.
enum Meets<'a> {
    /// A map that lacks the next key.
    Nothing(&'a Value),
    /// A value that is not a map, above the field.
    Above(&'a Value),
    At(&'a Value),
}

fn meets<'a>(mut value: &'a Value, field_path: &FieldPath) -> Meets<'a> {
    for step in field_path.path().0 {
        value = match (&step, value.as_map()) {
            (Step::Key(key), Some(_)) => match value.get(key) {
                Some(child) => child,
                None => return Meets::Nothing(value),
            },
            _ => return Meets::Above(value),
        };
    }
    Meets::At(value)
}

fn is_null(value: &Value) -> bool {
    value.kind() == Some(ScalarKind::Null)
}

impl Layers {
    /// The fields that are there, of the layers from `first` on, for which `keep` holds.
    fn rows(&self, first: usize, keep: impl Fn(usize, &FieldPath, &Value) -> bool) -> Vec<LayerRow<'_>> {
        let layers = self.blame.resources.iter().enumerate().skip(first);
        let all =
            layers.flat_map(|(layer, resource)| resource.fields.iter().map(move |field| (layer, resource, field)));
        let kept = all.filter(|(layer, _, field)| {
            field.value.as_ref().is_some_and(|value| keep(*layer, &field.field_path, value))
        });
        kept.map(|(_, resource, field)| (resource, field)).collect()
    }

    fn is_outranked(&self, layer: usize, field_path: &FieldPath) -> bool {
        let later = if layer == 0 { self.overrides.as_slice() } else { &self.values[layer + 1..] };
        later.iter().any(|later| !matches!(meets(later, field_path), Meets::Nothing(_)))
    }

    fn is_removal(&self, layer: usize, field_path: &FieldPath) -> bool {
        layer > 0 && matches!(meets(&self.values[layer], field_path), Meets::At(own) if is_null(own))
    }

    pub fn effective(&self) -> Vec<LayerRow<'_>> {
        self.rows(0, |layer, field_path, value| {
            // An empty map merges like any other, so it leaves what is there.
            let is_filled =
                |earlier: &Value| matches!(meets(earlier, field_path), Meets::At(map) if !map.entries().is_empty());
            let is_idle = value.as_map().is_some() && self.values[..layer].iter().any(is_filled);
            !self.is_outranked(layer, field_path) && !self.is_removal(layer, field_path) && !is_idle
        })
    }

    /// The nulls that remove a key.
    pub fn removed(&self) -> Vec<LayerRow<'_>> {
        self.rows(1, |layer, field_path, _| self.is_removal(layer, field_path) && !self.is_outranked(layer, field_path))
    }

    /// Overrides of what the defaults lack. Below an empty map or a null, the defaults invite any key.
    pub fn orphaned(&self) -> Vec<LayerRow<'_>> {
        self.rows(
            1,
            |_, field_path, _| matches!(meets(&self.values[0], field_path), Meets::Nothing(map) if !map.is_field()),
        )
    }

    /// Overrides that equal the default, and undo no other layer.
    pub fn redundant(&self) -> Vec<LayerRow<'_>> {
        self.rows(1, |layer, field_path, _| {
            let found = |layer: usize| match meets(&self.values[layer], field_path) {
                Meets::Above(value) | Meets::At(value) => Some(value),
                Meets::Nothing(_) => None,
            };
            found(0).is_some() && (0..layer).filter_map(found).all(|earlier| Some(earlier) == found(layer))
        })
    }

    /// The commit that deleted a field's default.
    pub fn dropped_in(&self, field: &BlamedField) -> Option<Oid> {
        let path = field.field_path.path();
        let mut gone = self.blame.resources.first()?.fields.iter().filter(|it| it.value.is_none());
        gone.find(|it| it.field_path.follows(&path)).map(|it| it.commit)
    }
}
