//! What Helm does with a chart's dependencies before it combines the values: it gives subcharts their aliases, turns
//! some off, and imports defaults from the others.

use super::chart::{Chart, Dependency, TAGS};
use super::coalesce::{NotAMap, Nulls, coalesce, merge_layer};
use super::setting::{Lookup, Setting, Settings};
use crate::tree::{Path, Step};

/// A chart that is ready to meet its overrides.
pub struct PreparedChart {
    pub chart: Chart,
    /// The paths of the values of those subcharts that the values turn off.
    pub turned_off: Vec<Path>,
}

/// Prepares a chart as Helm does for these overrides.
pub fn prepare(mut chart: Chart, overrides: &Settings) -> Result<PreparedChart, NotAMap> {
    let mut turned_off = Vec::new();
    choose_subcharts(&mut chart, overrides, &[], &mut turned_off)?;
    import_defaults(&mut chart)?;
    Ok(PreparedChart { chart, turned_off })
}

/// The chart with every subchart under its alias, and none turned off.
pub fn with_all_subcharts(mut chart: Chart) -> Chart {
    apply_aliases(&mut chart);
    chart.subcharts = chart.subcharts.into_iter().map(with_all_subcharts).collect();
    chart
}

/// Gives each dependency a copy of its subchart, under its alias if it has one. Other subcharts stay as they are.
fn apply_aliases(chart: &mut Chart) {
    let Some(dependencies) = &mut chart.dependencies else { return };
    let found = std::mem::take(&mut chart.subcharts);
    let is_listed = |subchart: &Chart| dependencies.iter().any(|dependency| dependency.name == subchart.name);
    chart.subcharts.extend(found.iter().filter(|subchart| !is_listed(subchart)).cloned());
    for dependency in dependencies {
        let mut versions = found.iter().filter(|subchart| subchart.name == dependency.name);
        let subchart = versions.clone().find(|subchart| subchart.version == dependency.version).or(versions.next());
        if let Some(alias) = &dependency.alias {
            dependency.name = alias.clone();
        }
        chart.subcharts.extend(subchart.map(|subchart| Chart { name: dependency.name.clone(), ..subchart.clone() }));
    }
}

/// Removes the subcharts that are turned off. `values` are the top chart's, in which those of `chart` are at `prefix`.
fn choose_subcharts(
    chart: &mut Chart,
    values: &Settings,
    prefix: &[Step],
    turned_off: &mut Vec<Path>,
) -> Result<(), NotAMap> {
    // Helm goes no deeper than the first chart that lists no dependencies.
    if chart.dependencies.is_none() {
        return Ok(());
    }
    apply_aliases(chart);
    let values = coalesce(chart, values.clone(), Nulls::Remove)?;
    let dependencies = chart.dependencies.take().into_iter().flatten();
    let (on, off): (Vec<_>, Vec<_>) = dependencies.partition(|dependency| is_on(dependency, &values, prefix));
    for dependency in off {
        chart.subcharts.retain(|subchart| subchart.name != dependency.name);
        turned_off.push(Path([prefix, &[Step::Key(dependency.name)]].concat()));
    }
    chart.dependencies = Some(on).filter(|on| !on.is_empty());
    for subchart in &mut chart.subcharts {
        let prefix = [prefix, &[Step::Key(subchart.name.clone())]].concat();
        choose_subcharts(subchart, &values, &prefix, turned_off)?;
    }
    Ok(())
}

/// A condition decides. Without one, a subchart is off if one of its tags is false and none is true.
fn is_on(dependency: &Dependency, values: &Settings, prefix: &[Step]) -> bool {
    let flag_at = |steps: &[Step]| Lookup::of(values, steps).found()?.as_bool();
    if let Some(flag) = dependency.conditions.iter().find_map(|condition| flag_at(&[prefix, condition].concat())) {
        return flag;
    }
    let tags = dependency.tags.iter().filter_map(|tag| flag_at(&[Step::Key(TAGS.into()), Step::Key(tag.clone())]));
    tags.reduce(|one, other| one || other).unwrap_or(true)
}

/// Adds to the defaults of a chart with dependencies those of its subcharts, and below all of them what it imports.
pub fn import_defaults(chart: &mut Chart) -> Result<(), NotAMap> {
    chart.subcharts.iter_mut().try_for_each(import_defaults)?;
    let Some(dependencies) = &chart.dependencies else { return Ok(()) };
    let defaults = coalesce(chart, Settings::new(), Nulls::Keep)?;
    let mut imported = Settings::new();
    for dependency in dependencies {
        for import in &dependency.imports {
            let child_path = [&[Step::Key(dependency.name.clone())], &import.child[..]].concat();
            if let Some(map) = Lookup::of(&defaults, &child_path).found().and_then(Setting::as_map) {
                imported = merge_layer(nested_under(&import.parent, map.clone()), imported);
            }
        }
    }
    chart.defaults = merge_layer(imported, defaults);
    Ok(())
}

fn nested_under(steps: &[Step], mut settings: Settings) -> Settings {
    for step in steps.iter().rev() {
        if let Step::Key(key) = step {
            settings = Settings::from([(key.clone(), Setting::map(settings))]);
        }
    }
    settings
}
