//! Combines values by the rules of Helm 4.2, which calls that coalescing.
//!
//! Maps merge, and any other value replaces a lower one. What a null does depends on where it stands, and on how often
//! Helm passes over it. So the functions here take the same steps as Helm, in the same order.

use std::rc::Rc;

use super::chart::{Chart, GLOBAL};
use super::setting::{Origin, Setting, SettingData, Settings};
use crate::tree::Key;

/// What becomes of nulls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    /// They are values like any other.
    Keep,
    /// One that overrides a default removes it, and those among the defaults are dropped.
    Remove,
}

/// The values for a subchart are no map, which Helm refuses.
pub struct NotAMap {
    pub subchart: Key,
    pub origin: Option<Rc<Origin>>,
}

/// Merges two layers, and keeps their nulls.
pub fn merge_layer(lower: Settings, mut higher: Settings) -> Settings {
    merge_maps(&mut higher, lower, Nulls::Keep);
    higher
}

/// The values that a chart's templates see, given its overrides. Those of its subcharts are under their names.
pub fn coalesce(chart: &Chart, mut values: Settings, nulls: Nulls) -> Result<Settings, NotAMap> {
    add_defaults(chart, &mut values, nulls);
    for subchart in &chart.subcharts {
        let globals = values.get(GLOBAL).cloned().unwrap_or_else(|| Setting::map(Settings::new()));
        let setting = values.entry(subchart.name.clone()).or_insert_with(|| Setting::map(Settings::new()));
        let SettingData::Map(own_values) = &mut setting.data else {
            return Err(NotAMap { subchart: subchart.name.clone(), origin: setting.origins.first().cloned() });
        };
        add_globals(own_values, globals);
        *own_values = coalesce(subchart, std::mem::take(own_values), nulls)?;
    }
    Ok(values)
}

fn add_defaults(chart: &Chart, values: &mut Settings, nulls: Nulls) {
    for (key, default) in &chart.defaults {
        let mut default = default.clone();
        // The nulls in the values for a subchart are kept until they have met that chart's own defaults.
        let is_for_subchart = values.contains_key(key) && chart.subchart(key).is_some();
        let inner_nulls = if is_for_subchart { Nulls::Keep } else { nulls };
        if inner_nulls == Nulls::Remove {
            drop_nulls(&mut default);
        }
        match values.get_mut(key) {
            Some(value) if value.is_null() && nulls == Nulls::Remove => drop(values.remove(key)),
            Some(value) => merge(value, default, inner_nulls),
            None if default.is_null() && nulls == Nulls::Remove => {}
            None => drop(values.insert(key.clone(), default)),
        }
    }
}

/// Gives a subchart its parent's globals, which outrank its own. Where only one of two is a map, its own stays.
fn add_globals(values: &mut Settings, parents_globals: Setting) {
    let SettingData::Map(parents_globals) = parents_globals.data else { return };
    let own_globals = values.entry(GLOBAL.into()).or_insert_with(|| Setting::map(Settings::new()));
    let Some(own_globals) = own_globals.as_map_mut() else { return };
    for (key, mut global) in parents_globals {
        if let Some(own) = own_globals.get(&key) {
            if own.as_map().is_some() != global.as_map().is_some() {
                continue;
            }
            merge(&mut global, own.clone(), Nulls::Keep);
        }
        own_globals.insert(key, global);
    }
}

fn merge(higher: &mut Setting, lower: Setting, nulls: Nulls) {
    match (higher.as_map_mut(), lower) {
        (Some(entries), Setting { data: SettingData::Map(lower_entries), origins, .. }) => {
            merge_maps(entries, lower_entries, nulls);
            higher.add_origins(&origins);
        }
        (_, lower) => higher.shadow(&lower),
    }
}

fn merge_maps(higher: &mut Settings, lower: Settings, nulls: Nulls) {
    for (key, lower) in lower {
        match higher.get_mut(&key) {
            Some(value) if value.is_null() && !lower.is_null() && nulls == Nulls::Remove => drop(higher.remove(&key)),
            Some(value) => merge(value, lower, nulls),
            None => drop(higher.insert(key, lower)),
        }
    }
}

/// Drops the nulls from a map and from the maps in it. Those in lists stay.
fn drop_nulls(setting: &mut Setting) {
    if let Some(entries) = setting.as_map_mut() {
        entries.retain(|_, child| !child.is_null());
        entries.values_mut().for_each(drop_nulls);
    }
}
