//! Blames a stack of Helm's values files. Each is a *layer*, and outranks those before it.
//!
//! 1. `files.rs` finds the layers, and the subcharts of the chart that the first belongs to.
//! 2. `loading.rs` parses them, and `reading.rs` makes of each a tree of `Setting`s, which know where they are written.
//! 3. `subcharts.rs` and `coalesce.rs` combine those trees as Helm does.
//! 4. `rows.rs` gives each field of the result the commit that a blame of its own file gives it.

mod chart;
mod coalesce;
mod files;
mod loading;
mod reading;
mod rows;
mod scalars;
mod setting;
mod subcharts;

use anyhow::{Context, Result};
use itertools::Itertools;

use self::chart::Chart;
use self::coalesce::{NotAMap, Nulls, coalesce, merge_layer};
use self::files::LayerFile;
use self::loading::Loader;
use self::rows::{BlamedFiles, Row};
use self::setting::{Lookup, Setting, Settings};
use self::subcharts::{import_defaults, prepare, with_all_subcharts};
use super::outcome::{Blame, BlamedResource};
use super::query::BlameQuery;
use super::warning::BlameWarning;
use crate::base::{Oid, Progress, problem};
use crate::git::Repo;
use crate::resource::{FieldPath, Masking, ResourceRef, names_field_or_line, nearest};
use crate::tree::{Address, AddressReading, Path};

/// The blame of several values files. Each list has a resource for each document that has a field in it.
pub struct Layers {
    /// Its resources hold the values that a chart's templates see. It has the commits of the other lists too.
    pub blame: Blame,
    /// The nulls that remove a key.
    pub removed: Vec<BlamedResource>,
    /// The overrides of keys that neither the chart nor its subcharts provide for.
    pub orphaned: Vec<BlamedResource>,
    /// The overrides that equal the default, and undo no other layer.
    pub redundant: Vec<BlamedResource>,
    /// Those of the orphaned overrides whose defaults have been deleted.
    pub dropped: Vec<DroppedDefault>,
    /// The paths of the values of the subcharts that are turned off.
    pub turned_off: Vec<Path>,
}

/// An override whose default was deleted.
pub struct DroppedDefault {
    pub resource_ref: ResourceRef,
    pub field_path: FieldPath,
    pub commit: Oid,
}

/// Blames values files as the user named them, the chart's own first. A value that is listed under another path than
/// it is written at, or as a shadow, comes with the `masking` that it has where it is written.
pub fn blame_layers(
    repo: &Repo,
    query: &BlameQuery,
    typed_files: &[String],
    masking: Masking,
    progress: &dyn Progress,
) -> Result<Layers> {
    let (typed_defaults, typed_overrides) = typed_files.split_first().context("--layers needs a file")?;
    let mut loader = Loader { repo, files: Vec::new(), warnings: Vec::new() };
    let defaults = LayerFile::read(repo, &query.view, typed_defaults)?;
    let chart_files = defaults.chart_files(repo, &query.view)?;
    let chart = loader.chart(defaults, chart_files)?;
    let first_override = loader.files.len();
    let overrides = typed_overrides.iter().map(|typed| loader.values(LayerFile::read(repo, &query.view, typed)?));
    let overrides = overrides.collect::<Result<_>>()?;
    let stack = Stack::of(chart, overrides, first_override).map_err(|fault| refusal(&loader, fault))?;

    let mut blame = Blame { warnings: loader.warnings, ..Blame::default() };
    warn_of_missing_subcharts(&stack.whole_chart, &mut blame.warnings);
    let files = BlamedFiles::of(repo, query, loader.files, masking, progress, &mut blame)?;
    let override_rows = || stack.overrides.iter().flat_map(|layer| files.rows(layer));
    let mut lists = [
        files.rows(&stack.effective),
        files.rows(&stack.with_nulls).into_iter().filter(|row| stack.is_removal(row)).collect(),
        override_rows().filter(|row| !stack.whole_chart.provides_for(&row.path.0)).collect(),
        override_rows().filter(|row| stack.is_redundant(row)).collect(),
    ];
    if let Some(address) = &query.address {
        select(address, &files, &mut lists)?;
    }

    let [effective, removed, orphaned, redundant] = lists;
    let dropped_default = |row: &Row| {
        let (resource_ref, field_path) = (files.resource_ref(&row.origin), row.field.field_path.clone());
        Some(DroppedDefault { commit: files.default_dropped_in(&field_path.path())?, resource_ref, field_path })
    };
    blame.resources = files.resources(effective);
    Ok(Layers {
        blame,
        dropped: orphaned.iter().filter_map(dropped_default).collect(),
        removed: files.resources(removed),
        orphaned: files.resources(orphaned),
        redundant: files.resources(redundant),
        turned_off: stack.turned_off,
    })
}

/// A chart's values and its overrides, and what comes of them.
struct Stack {
    /// The values of each file but the defaults.
    overrides: Vec<Settings>,
    /// The position of the first of those among all files that were read.
    first_override: usize,
    /// The chart with all its subcharts, whether or not they are turned on.
    whole_chart: Chart,
    /// The values without any override, and with their nulls.
    defaults: Settings,
    /// The overrides over the defaults, with their nulls.
    with_nulls: Settings,
    effective: Settings,
    turned_off: Vec<Path>,
}

impl Stack {
    fn of(chart: Chart, overrides: Vec<Settings>, first_override: usize) -> Result<Stack, NotAMap> {
        // The overrides merge with each other first, so a null that a later map replaces removes no default.
        let merged = overrides.iter().cloned().fold(Settings::new(), merge_layer);
        let prepared = prepare(chart.clone(), &merged)?;
        let effective = coalesce(&prepared.chart, merged.clone(), Nulls::Remove)?;

        // A chart whose defaults for a subchart are no map can still be rendered, if an override replaces them. Its
        // overrides are then compared with its own defaults alone.
        let mut whole_chart = with_all_subcharts(chart);
        let mut imported = whole_chart.clone();
        let defaults = import_defaults(&mut imported).and_then(|()| coalesce(&imported, Settings::new(), Nulls::Keep));
        let defaults = defaults.unwrap_or_else(|_| whole_chart.defaults.clone());
        // Of all that the chart gets from its subcharts, only the imports are not found by asking those.
        let is_own = |key: &str| key != chart::GLOBAL && whole_chart.subchart(key).is_none();
        let own_defaults = imported.defaults.into_iter().filter(|(key, _)| is_own(key)).collect_vec();
        whole_chart.defaults.extend(own_defaults);

        let with_nulls = merge_layer(defaults.clone(), merged);
        let turned_off = prepared.turned_off;
        Ok(Stack { overrides, first_override, whole_chart, defaults, with_nulls, effective, turned_off })
    }

    /// Whether a row of [`Stack::with_nulls`] is a null that has taken a key away.
    fn is_removal(&self, row: &Row) -> bool {
        let Some(null) = Lookup::of(&self.with_nulls, &row.path.0).found().filter(|found| found.is_null()) else {
            return false;
        };
        let effective = Lookup::of(&self.effective, &row.path.0).found();
        if row.origin.file >= self.first_override {
            return !effective.is_some_and(Setting::is_null);
        }
        let is_turned_off = self.turned_off.iter().any(|subchart| row.path.0.starts_with(&subchart.0));
        effective.is_none() && !null.shadows.is_empty() && !is_turned_off
    }

    /// Whether a row of an override equals the default, and every layer between them that sets its path.
    fn is_redundant(&self, row: &Row) -> bool {
        let value_in = |layer: &Settings| Some(Lookup::of(layer, &row.path.0).setting()?.data.value());
        let Some(default) = value_in(&self.defaults) else { return false };
        let up_to_own = &self.overrides[..=row.origin.file - self.first_override];
        up_to_own.iter().filter_map(value_in).all(|value| value == default)
    }
}

fn refusal(loader: &Loader, NotAMap { subchart, origin }: NotAMap) -> anyhow::Error {
    let place =
        origin.map(|origin| format!("{}:{}: ", loader.files[origin.file].source.typed(loader.repo), origin.line));
    problem(
        format!("{}the values for the subchart {subchart} are not a map", place.unwrap_or_default()),
        "Helm refuses them too; to turn a subchart off, set its condition or its tag to false",
    )
}

fn warn_of_missing_subcharts(chart: &Chart, warnings: &mut Vec<BlameWarning>) {
    let missing = chart.missing_subcharts().map(|dependency| dependency.name.to_string());
    warnings.extend(missing.map(|name| BlameWarning::MissingSubchart { name }));
    chart.subcharts.iter().for_each(|subchart| warn_of_missing_subcharts(subchart, warnings));
}

/// Keeps the rows that the address names. It may be a path alone, or start with any file that sets the value.
fn select(address: &Address, files: &BlamedFiles, lists: &mut [Vec<Row>]) -> Result<()> {
    let mut address = address.clone();
    if let Ok(path) = address.to_string().parse() {
        address.readings.push(AddressReading { path, ..AddressReading::default() });
    }
    let is_selected = |row: &Row| {
        let shadows = row.field.places.iter().flat_map(|places| &places.shadows);
        let mut names = vec![files.resource_ref(&row.origin)];
        names.extend(shadows.map(|place| ResourceRef::of_file(place.file.name())));
        names_field_or_line(&address, &names, &row.field.field_path, row.field.line, row.field.value.as_ref())
    };
    if !lists.iter().flatten().any(is_selected) {
        let rows = lists.iter().flatten().map(|row| (files.resource_ref(&row.origin), row)).collect_vec();
        let suggestions = nearest(&address, rows.iter().map(|(name, row)| (name, &row.field.field_path))).join(", ");
        let hint =
            if suggestions.is_empty() { "the layers are empty" } else { &format!("the nearest are {suggestions}") };
        return Err(problem(format!("no value of these layers matches `{address}`"), hint));
    }
    lists.iter_mut().for_each(|rows| rows.retain(is_selected));
    Ok(())
}
