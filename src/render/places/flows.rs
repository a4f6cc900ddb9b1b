//! Finds which source values flow into which fields, by marking many values at once.
//!
//! A field counts only if removing its markers gives back its real value. If a rendering fails or loses fields, the
//! values that could have flowed into those are marked again, in smaller groups.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::markers::{Markers, TakenMarkers};
use super::rendered::{FieldId, MarkedField, Rendered, RenderedField};
use super::site::{Batch, Site, SiteId};
use super::sources::{Edit, Prober};
use super::text::{comparable, text_of};
use crate::render::{FailureKind, RenderFailure};
use crate::tree::ScalarKind;

/// A text that changes but keeps at least this length is taken for a digest or a random value.
const SHORTEST_DIGEST: usize = 8;

/// What is known of each field.
pub struct Flows {
    /// The sites that were seen to flow into it.
    pub sites: Vec<Vec<SiteId>>,
    /// Whether a site that could flow into it was not tested.
    pub is_in_doubt: Vec<bool>,
}

/// The sites of a target, and what is needed to test them.
pub struct Experiment<'a> {
    pub prober: &'a Prober<'a>,
    pub rendered: &'a Rendered,
    pub sites: &'a [Site],
    pub taken: &'a TakenMarkers,
    /// For each site, the fields that it could flow into.
    pub reach: &'a [Arc<[FieldId]>],
}

/// One rendering that is yet to be made.
enum Probe {
    Marked(Vec<SiteId>),
    /// A site whose marker breaks the build gets a small change that keeps its form, as from `1.2.3` to `1.2.31`.
    Changed(SiteId),
}

/// What one rendering showed.
#[derive(Default)]
struct Findings {
    flows: Vec<(FieldId, SiteId)>,
    next_probes: Vec<Probe>,
    doubts: Vec<FieldId>,
}

impl Experiment<'_> {
    /// Tests all sites, with at most `most_renderings`.
    pub fn flows(&self, most_renderings: usize) -> Flows {
        let count = self.rendered.fields.len();
        let mut flows = Flows { sites: vec![Vec::new(); count], is_in_doubt: vec![false; count] };
        let batch_of = |id: &SiteId| self.sites[*id].batch;
        let reaching = (0..self.sites.len()).filter(|&id| !self.reach[id].is_empty()).sorted_by_key(batch_of);
        let mut probes =
            reaching.chunk_by(batch_of).into_iter().map(|(_, ids)| Probe::Marked(ids.collect())).collect_vec();
        let mut renderings_left = most_renderings - 1;
        while !probes.is_empty() {
            let past_the_limit = probes.split_off(probes.len().min(renderings_left));
            renderings_left -= probes.len();
            let mut findings: Vec<Findings> = probes.par_drain(..).map(|probe| self.run(&probe)).collect();
            findings.extend(past_the_limit.iter().map(|probe| self.giving_up(probe.sites())));
            for found in findings {
                found.flows.into_iter().for_each(|(field, site)| flows.sites[field].push(site));
                found.doubts.into_iter().for_each(|field| flows.is_in_doubt[field] = true);
                probes.extend(found.next_probes);
            }
        }
        self.try_equal_values(&mut flows);
        flows.sites.iter_mut().for_each(|sites| self.tidy(sites));
        flows
    }

    /// A marker that steers may put another site with the same value in the place of the real one, and the field would
    /// still read as real. So the sites that showed nowhere, but equal one that did, are marked once more, alone.
    fn try_equal_values(&self, flows: &mut Flows) {
        let showing: FxHashSet<SiteId> = flows.sites.iter().flatten().copied().collect();
        let value_of = |id: SiteId| &self.sites[id].scalar.value;
        let showing_values: FxHashSet<u128> = showing.iter().map(|&id| value_of(id).digest()).collect();
        let is_rival = |&id: &SiteId| {
            let is_plain_value = matches!(self.sites[id].batch, Batch::Ordinary | Batch::Compared);
            is_plain_value && !showing.contains(&id) && showing_values.contains(&value_of(id).digest())
        };
        let rivals = (0..self.sites.len()).filter(is_rival).collect_vec();
        if rivals.is_empty() {
            return;
        }
        for (field, rival) in self.mark(&rivals).flows {
            flows.sites[field].retain(|&id| value_of(id) != value_of(rival) || !showing.contains(&id));
            flows.sites[field].push(rival);
        }
    }

    /// Sorts the sites of a field. A marker beside a value shows only that its map was merged, so it counts only if
    /// no marker in the value was seen. Of several such maps, the first holds the value, and the others select by it.
    fn tidy(&self, sites: &mut Vec<SiteId>) {
        sites.sort_unstable();
        sites.dedup();
        if sites.iter().all(|&id| self.sites[id].batch == Batch::Fixed) {
            sites.truncate(1);
        } else {
            sites.retain(|&id| self.sites[id].batch != Batch::Fixed);
        }
    }

    fn run(&self, probe: &Probe) -> Findings {
        let findings = match probe {
            Probe::Marked(chosen) => self.mark(chosen),
            Probe::Changed(id) => self.change(*id),
        };
        let (batch, sites) = (self.sites[probe.sites()[0]].batch, probe.sites().len());
        tracing::debug!(
            ?batch,
            sites,
            flows = findings.flows.len(),
            next = findings.next_probes.len(),
            "rendered with markers"
        );
        findings
    }

    fn mark(&self, chosen: &[SiteId]) -> Findings {
        let markers = Markers::new(self.sites, chosen, self.taken);
        let output = match self.prober.render(&markers.edits) {
            Ok(output) => output,
            Err(failure) => return self.after_failure(chosen, &markers, &failure),
        };
        let mut findings = Findings::default();
        let mut is_lost = vec![true; self.rendered.fields.len()];
        let mut in_lost_fields = FxHashSet::default();
        for (id, marked) in self.rendered.counterparts(&output, &markers).into_iter().enumerate() {
            let (Some(marked), field) = (marked, &self.rendered.fields[id]) else { continue };
            let flowing = marked.sites.iter().filter(|&&site| self.flows_into(site, id, &marked, chosen)).collect_vec();
            is_lost[id] = flowing.is_empty() && !is_accounted_for(field, &marked, self.sites[chosen[0]].batch);
            if is_lost[id] {
                in_lost_fields.extend(marked.sites.iter().copied());
            }
            findings.flows.extend(flowing.into_iter().map(|&site| (id, site)));
        }
        let lost_fields_of = |site: SiteId| self.reach[site].iter().copied().filter(|&field| is_lost[field]);
        let open = chosen.iter().copied().filter(|&site| lost_fields_of(site).next().is_some()).collect_vec();
        let (seen, unseen): (Vec<_>, Vec<_>) = open.iter().partition(|&site| in_lost_fields.contains(site));
        match chosen {
            _ if open.is_empty() => {}
            [only] => findings.doubts = lost_fields_of(*only).collect(),
            _ if !seen.is_empty() && !unseen.is_empty() => {
                findings.next_probes = vec![Probe::Marked(seen), Probe::Marked(unseen)];
            }
            // What steered may be among the others, unless too few of those are left out.
            _ if open.len() * 4 <= chosen.len() * 3 => findings.next_probes.push(Probe::Marked(open)),
            _ => findings.next_probes = halves(&open),
        }
        findings
    }

    /// Whether it is proof of a flow that a field has the marker of a site.
    fn flows_into(&self, id: SiteId, field_id: FieldId, marked: &MarkedField, chosen: &[SiteId]) -> bool {
        let (site, field) = (&self.sites[id], &self.rendered.fields[field_id]);
        let is_whole_value = || marked.comparable == comparable(text_of(&site.scalar.value));
        let is_in_reach = || self.reach[id].binary_search(&field_id).is_ok();
        let is_real_value = marked.comparable == field.comparable;
        match site.batch {
            Batch::Fixed => is_real_value && is_whole_value(),
            _ if is_real_value => true,
            // The marker itself kept Kustomize from adding a prefix or a tag.
            Batch::Reference => is_whole_value() && is_in_reach(),
            // Nothing else was changed, so a function such as `trimSuffix` treats the marked value differently.
            _ => chosen.len() == 1 && is_in_reach(),
        }
    }

    fn after_failure(&self, chosen: &[SiteId], markers: &Markers, failure: &RenderFailure) -> Findings {
        if !matches!(failure.kind, FailureKind::BuildFailed) {
            return self.giving_up(chosen);
        }
        if let [only] = chosen {
            return Findings { next_probes: vec![Probe::Changed(*only)], ..Findings::default() };
        }
        // The renderer's message often quotes the marked value, or names its key.
        let quoted = markers.remove(&failure.cause).1;
        let words = failure.cause.split(|c: char| !c.is_alphanumeric() && c != '.' && c != '_');
        let named_keys =
            words.filter(|word| word.starts_with('.')).filter_map(|word| word.rsplit('.').next()).collect_vec();
        let (blamed, others): (Vec<_>, Vec<_>) =
            chosen.iter().partition(|&id| quoted.contains(id) || named_keys.contains(&self.sites[*id].scalar.key()));
        let next_probes = if blamed.is_empty() || others.is_empty() {
            halves(chosen)
        } else {
            vec![Probe::Marked(others), Probe::Marked(blamed)]
        };
        Findings { next_probes, ..Findings::default() }
    }

    fn change(&self, id: SiteId) -> Findings {
        let (site, scalar) = (&self.sites[id], &self.sites[id].scalar);
        let (edit, changed) = match scalar.value.kind() {
            Some(ScalarKind::Bool) => {
                let opposite = (!scalar.text().eq_ignore_ascii_case("true")).to_string();
                (Edit::replace(scalar.file, scalar.span, &opposite), opposite)
            }
            _ if scalar.text().is_empty() || site.batch == Batch::Fixed => return self.giving_up(&[id]),
            _ => (Edit::insert(scalar.file, scalar.end, "1"), format!("{}1", scalar.text())),
        };
        let Ok(output) = self.prober.render(&[edit]) else { return self.giving_up(&[id]) };
        let counterparts = self.rendered.counterparts(&output, &Markers::default());
        let mut findings = Findings::default();
        for &field in self.reach[id].iter() {
            match &counterparts[field] {
                Some(other) if other.comparable == self.rendered.fields[field].comparable => {}
                Some(other) if other.comparable.contains(&changed) => findings.flows.push((field, id)),
                _ => findings.doubts.push(field),
            }
        }
        findings
    }

    fn giving_up(&self, untested: &[SiteId]) -> Findings {
        tracing::debug!(sites = untested.len(), "some source values stay untested");
        let distinct_reaches = untested.iter().map(|&id| &self.reach[id]).unique_by(|reach| reach.as_ptr());
        Findings { doubts: distinct_reaches.flat_map(|reach| reach.iter().copied()).collect(), ..Findings::default() }
    }
}

impl Probe {
    fn sites(&self) -> &[SiteId] {
        match self {
            Probe::Marked(sites) => sites,
            Probe::Changed(site) => std::slice::from_ref(site),
        }
    }
}

/// Whether a field shows well enough that none of the marked values flows into it.
fn is_accounted_for(field: &RenderedField, marked: &MarkedField, batch: Batch) -> bool {
    let is_digest = marked.length >= SHORTEST_DIGEST && marked.length == text_of(&field.value).len();
    // A reference gets no prefix if the resource that it names has a marker.
    let is_broken_reference = batch == Batch::Identity && field.comparable.contains(&marked.comparable);
    marked.comparable == field.comparable || is_digest || is_broken_reference
}

fn halves(sites: &[SiteId]) -> Vec<Probe> {
    sites.chunks(sites.len().div_ceil(2)).map(|half| Probe::Marked(half.to_vec())).collect()
}
