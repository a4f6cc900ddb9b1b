//! Blames a stack of Helm's values files. Helm merges maps, lets any other value replace an earlier one, and removes
//! a key whose value is null.

use anyhow::Result;

use super::follow::blame;
use super::outcome::{Blame, BlamedField, BlamedResource};
use super::query::BlameQuery;
use super::warning::BlameWarning;
use crate::base::{Oid, Progress, RepoPath, problem};
use crate::format::FormatRegistry;
use crate::git::Repo;
use crate::resource::{FieldPath, FileContent, ParsedFile};
use crate::tree::{ScalarKind, Step, Value};

/// The number of the layer that holds the chart's own values.
const DEFAULTS: usize = 0;

/// The blame of several values files. Each is a *layer*, and outranks those before it.
pub struct Layers {
    /// It has one resource for each file that has any values, the defaults first.
    pub blame: Blame,
    /// The values of those files as Helm reads them, with embedded configuration left in its strings.
    values: Vec<Value>,
    /// All layers but the defaults, merged. Helm merges these first, so a null that a later map replaces removes
    /// no default.
    overrides: Option<Value>,
}

/// A field, with the layer that it is in.
pub type LayerRow<'a> = (&'a BlamedResource, &'a BlamedField);

/// Blames values files, the chart's own first.
pub fn blame_layers(repo: &Repo, query: &BlameQuery, files: &[RepoPath], progress: &dyn Progress) -> Result<Layers> {
    let mut layers = Layers { blame: Blame::default(), values: Vec::new(), overrides: None };
    for (position, path) in files.iter().enumerate() {
        let not_a_layer = |why: &str| {
            problem(
                format!("{}{why}", repo.relative_path(path)),
                "--layers takes Helm's values files, the chart's own first",
            )
        };
        let Some(blob) = repo.files(&query.view, &[path], |found| found == &**path)?.remove(&**path) else {
            return Err(not_a_layer(" is not a file in this revision"));
        };
        let file = ParsedFile::parse_closed(FormatRegistry::of_repo(repo).of(path), path, blob);
        let values = match (&file.content, &file.resources[..]) {
            (FileContent::Unreadable(why), _) => return Err(not_a_layer(&format!(":{why}"))),
            (FileContent::Data(_), []) if position != DEFAULTS => continue,
            (_, [only]) if only.value.as_map().is_some() => only.value.clone(),
            _ => return Err(not_a_layer(" is not one map of values")),
        };
        let of_file = blame(repo, &BlameQuery { scope: path.clone(), ..query.clone() }, progress)?;
        layers.values.push(values);
        layers.blame.resources.extend(of_file.resources.into_iter().take(1));
        layers.blame.commits.extend(of_file.commits);
        layers.blame.warnings.extend(of_file.warnings);
        layers.blame.warnings.extend(BlameWarning::for_helm(path, &file));
    }
    layers.overrides = layers.values.iter().skip(1).cloned().reduce(|earlier, later| merge_values(&earlier, &later));
    Ok(layers)
}

/// Merges two layers as Helm does, but keeps the nulls.
fn merge_values(earlier: &Value, later: &Value) -> Value {
    if earlier.as_map().is_none() || later.as_map().is_none() {
        return later.clone();
    }
    let mut entries: Vec<_> = earlier.entries().iter().filter(|(key, _)| later.get(key).is_none()).cloned().collect();
    for (key, later_child) in later.entries() {
        let child = match earlier.get(key) {
            Some(earlier_child) => merge_values(earlier_child, later_child),
            None => later_child.clone(),
        };
        entries.push((key.clone(), child));
    }
    Value::map(entries, None)
}

/// The result of looking for a path in a layer.
enum Lookup<'a> {
    /// This map lacks the path's next key.
    MissingFrom(&'a Value),
    /// This value is on the way to the path, and is not a map. Helm takes it or leaves it as a whole.
    Inside(&'a Value),
    Found(&'a Value),
}

fn look_up<'a>(mut value: &'a Value, field_path: &FieldPath) -> Lookup<'a> {
    for step in field_path.path().0 {
        let (Step::Key(key), Some(_)) = (&step, value.as_map()) else { return Lookup::Inside(value) };
        let Some(child) = value.get(key) else { return Lookup::MissingFrom(value) };
        value = child;
    }
    Lookup::Found(value)
}

impl<'a> Lookup<'a> {
    /// The value with which the layer sets the path, if it does.
    fn setting(self) -> Option<&'a Value> {
        match self {
            Lookup::Inside(value) | Lookup::Found(value) => Some(value),
            Lookup::MissingFrom(_) => None,
        }
    }
}

impl Layers {
    /// The fields whose values Helm uses.
    pub fn effective(&self) -> Vec<LayerRow<'_>> {
        self.rows_where(|layer, field| {
            let path = &field.field_path;
            !self.is_outranked(layer, path) && !self.is_removal(layer, path) && !self.is_idle_empty_map(layer, field)
        })
    }

    /// The nulls that remove a key.
    pub fn removed(&self) -> Vec<LayerRow<'_>> {
        self.rows_where(|layer, field| {
            self.is_removal(layer, &field.field_path) && !self.is_outranked(layer, &field.field_path)
        })
    }

    /// The overrides of keys that the defaults lack. Below an empty map or a null, the defaults allow any key.
    pub fn orphaned(&self) -> Vec<LayerRow<'_>> {
        self.rows_where(|layer, field| {
            let in_defaults = || look_up(&self.values[DEFAULTS], &field.field_path);
            layer != DEFAULTS && matches!(in_defaults(), Lookup::MissingFrom(map) if !map.is_field())
        })
    }

    /// The overrides that equal the default, and undo no other layer.
    pub fn redundant(&self) -> Vec<LayerRow<'_>> {
        self.rows_where(|layer, field| {
            let setting_in = |layer: usize| look_up(&self.values[layer], &field.field_path).setting();
            layer != DEFAULTS
                && setting_in(DEFAULTS).is_some()
                && (DEFAULTS..layer).filter_map(setting_in).all(|earlier| Some(earlier) == setting_in(layer))
        })
    }

    /// The commit that deleted a field's default.
    pub fn dropped_in(&self, field: &BlamedField) -> Option<Oid> {
        let path = field.field_path.path();
        let defaults = &self.blame.resources.get(DEFAULTS)?.fields;
        let deleted =
            defaults.iter().find(|default| default.value.is_none() && default.field_path.agrees_with(&path))?;
        Some(deleted.commit)
    }

    /// The fields that are not deleted and that `keep` accepts. It is given the number of each field's layer.
    fn rows_where(&self, keep: impl Fn(usize, &BlamedField) -> bool) -> Vec<LayerRow<'_>> {
        let mut rows = Vec::new();
        for (layer, resource) in self.blame.resources.iter().enumerate() {
            let kept = resource.fields.iter().filter(|field| field.value.is_some() && keep(layer, field));
            rows.extend(kept.map(|field| (resource, field)));
        }
        rows
    }

    /// Whether a later layer sets the path too.
    fn is_outranked(&self, layer: usize, field_path: &FieldPath) -> bool {
        let later_layers = if layer == DEFAULTS { self.overrides.as_slice() } else { &self.values[layer + 1..] };
        later_layers.iter().any(|later| look_up(later, field_path).setting().is_some())
    }

    /// Whether the layer is an override, and has a null at the path.
    fn is_removal(&self, layer: usize, field_path: &FieldPath) -> bool {
        let is_null = |value: &Value| value.kind() == Some(ScalarKind::Null);
        layer != DEFAULTS && matches!(look_up(&self.values[layer], field_path), Lookup::Found(value) if is_null(value))
    }

    /// Whether the field is an empty map where an earlier layer has entries. It merges like any map, so they stay.
    fn is_idle_empty_map(&self, layer: usize, field: &BlamedField) -> bool {
        let has_entries = |earlier: &Value| match look_up(earlier, &field.field_path) {
            Lookup::Found(map) => !map.entries().is_empty(),
            _ => false,
        };
        field.value.as_ref().is_some_and(|value| value.as_map().is_some())
            && self.values[..layer].iter().any(has_entries)
    }
}
