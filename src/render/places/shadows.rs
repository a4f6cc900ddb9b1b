//! Finds the values that would flow into a field but for an override, by taking the overrides away layer by layer.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::flows::{Experiment, Flows};
use super::markers::Markers;
use super::rendered::MarkedField;
use super::site::{SiteId, Survey};
use super::sources::Edit;

/// If the sources don't build without the overrides, each half of those is tried alone, as long as these last.
const MOST_RENDERINGS: usize = 10;

/// For each field, the sites that it overrides, the next in rank first.
pub fn shadows(experiment: &Experiment, survey: &Survey, flows: &Flows) -> Vec<Vec<SiteId>> {
    let sites = experiment.sites;
    let mut shadows = vec![Vec::new(); flows.sites.len()];
    let mut is_winner = vec![false; sites.len()];
    flows.sites.iter().flatten().for_each(|&id| is_winner[id] = true);
    let mut is_removed = (0..sites.len()).map(|id| is_winner[id] && !sites[id].removal.is_empty()).collect_vec();
    // A chart's `appVersion` wins in a label, and may still be hidden in an image.
    let fallbacks: FxHashSet<SiteId> = sites.iter().flat_map(|site| site.fallbacks.iter().copied()).collect();
    let may_be_hidden = |id: &SiteId| fallbacks.contains(id) || sites[*id].may_be_shadow && !is_winner[*id];
    let mut renderings_left = MOST_RENDERINGS;
    let mut has_more_layers = is_removed.contains(&true) || !survey.copy_removals.is_empty();
    while has_more_layers {
        has_more_layers = false;
        let marked = (0..sites.len()).filter(may_be_hidden).filter(|&id| !is_removed[id]);
        let markers = Markers::new(sites, &marked.collect_vec(), experiment.taken);
        if markers.edits.is_empty() {
            break;
        }
        let removed = is_removed.iter().positions(|&is_removed| is_removed).map(|id| &sites[id].removal[..]);
        let removals = removed.chain(survey.copy_removals.chunks(1)).collect_vec();
        for counterparts in render_without(experiment, &removals, &markers, &mut renderings_left) {
            for (field, marked) in counterparts.into_iter().enumerate() {
                for id in marked.unwrap_or_default().sites {
                    let overrides = |&winner: &SiteId| {
                        let has_same_key = sites[winner].scalar.key() == sites[id].scalar.key();
                        !survey.overrides_by_key || has_same_key || sites[winner].fallbacks.contains(&id)
                    };
                    if flows.sites[field].iter().any(overrides) && !shadows[field].contains(&id) {
                        shadows[field].push(id);
                        is_removed[id] = !sites[id].removal.is_empty();
                        has_more_layers |= is_removed[id];
                    }
                }
            }
        }
    }
    shadows
}

/// The fields of a rendering with these markers and removals, or of several that have some of the removals each.
fn render_without(
    experiment: &Experiment,
    removals: &[&[Edit]],
    markers: &Markers,
    renderings_left: &mut usize,
) -> Vec<Vec<Option<MarkedField>>> {
    let mut renderings = Vec::new();
    let mut groups = std::collections::VecDeque::from([removals]);
    while *renderings_left > 0
        && let Some(group) = groups.pop_front()
    {
        *renderings_left -= 1;
        let edits = group.iter().copied().flatten().chain(&markers.edits).cloned().collect_vec();
        match experiment.prober.render(&edits) {
            Ok(output) => renderings.push(experiment.rendered.counterparts(&output, markers)),
            Err(failure) if failure.is_lasting() && group.len() > 1 => {
                groups.extend(group.chunks(group.len().div_ceil(2)))
            }
            Err(_) => tracing::debug!(removals = group.len(), "the sources don't build without some overrides"),
        }
    }
    renderings
}
