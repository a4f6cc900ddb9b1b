//! The merge policy of `upgrade`, `promote` and `merge`: take their change unless ours is protected.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FieldFilter, FilterFacts, MutationSource, UnitProvenance};
use crate::base::UnitPath;
use crate::merge::{Change, Policy, Reason, Subject, Verdict};
use crate::resource::{AddressMatch, FieldPath, ResourceRef, fields, reach};
use crate::tree::{Address, Path, PathId};

/// What the user asks of one merge, beyond the flags.
#[derive(Default)]
pub struct MergeRules {
    /// Decides eligibility in place of the flags.
    pub filter: Option<FieldFilter>,
    /// Keeps every value that differs from the old upstream.
    pub subtract: bool,
    /// If there are any, only changes at these addresses are taken.
    pub only: Vec<Address>,
    /// Leaves every change for later.
    pub takes_none: bool,

    /// Who last set each field, if the filter asks.
    pub authors: FxHashMap<(ResourceRef, PathId), String>,
    /// Files in which nothing is our own, because their branch has had the same bytes.
    pub borrowed_files: FxHashSet<UnitPath>,
}

pub struct ProtectionPolicy<'a> {
    provenance: &'a UnitProvenance,
    rules: &'a MergeRules,
    /// For each resource, the fields that must stay and why, by the id of their path by keys and indices.
    kept: FxHashMap<&'a ResourceRef, FxHashMap<PathId, Reason>>,
    /// For each name that a resource has here or in the base, its missing subtrees and why each must stay missing.
    absences: FxHashMap<ResourceRef, Vec<(Path, Option<Reason>)>>,
    /// The objects that only the base has, by identity.
    deleted: FxHashMap<[&'a str; 4], &'a ResourceRef>,
}

impl<'a> ProtectionPolicy<'a> {
    pub fn new(provenance: &'a UnitProvenance, rules: &'a MergeRules) -> Result<ProtectionPolicy<'a>> {
        let deleted = provenance.resources.iter().filter(|resource_provenance| resource_provenance.value.is_none());
        let deleted = deleted
            .filter_map(|resource_provenance| {
                Some((resource_provenance.resource_ref.identity()?, &resource_provenance.resource_ref))
            })
            .collect();
        let mut protection_policy =
            ProtectionPolicy { provenance, rules, kept: FxHashMap::default(), absences: FxHashMap::default(), deleted };
        for resource_provenance in &provenance.resources {
            for field_provenance in &resource_provenance.fields {
                if field_provenance.field.value.is_none() {
                    continue;
                }
                let place = (!rules.authors.is_empty()).then(|| {
                    (resource_provenance.resource_ref.clone(), field_provenance.field.field_path.current().id())
                });
                let author = place.and_then(|place| rules.authors.get(&place)).map_or("", String::as_str);
                let reason = match field_provenance.pin {
                    Some(_) => Some(Reason::Pin),
                    None => protection_policy.reason(
                        &resource_provenance.resource_ref,
                        &field_provenance.field.field_path,
                        field_provenance.origin.source,
                        author,
                        field_provenance.origin.protected,
                    )?,
                };
                if let Some(reason) = reason {
                    let kept = protection_policy.kept.entry(&resource_provenance.resource_ref).or_default();
                    kept.insert(field_provenance.field.field_path.positions().id(), reason);
                }
            }
            let absence = |(field_path, protected): (&FieldPath, bool)| {
                Ok((
                    field_path.stable(),
                    protection_policy.reason(
                        &resource_provenance.resource_ref,
                        field_path,
                        MutationSource::Update,
                        "",
                        protected,
                    )?,
                ))
            };
            let absences: Vec<_> = resource_provenance.absences().into_iter().map(absence).collect::<Result<_>>()?;
            protection_policy.absences.insert(resource_provenance.resource_ref.clone(), absences);
        }
        Ok(protection_policy)
    }

    /// Why a field must stay, if it must.
    fn reason(
        &self,
        resource_ref: &ResourceRef,
        field_path: &FieldPath,
        source: MutationSource,
        author: &str,
        protected: bool,
    ) -> Result<Option<Reason>> {
        let eligible = self.rules.filter.as_ref().map_or(Ok(!protected), |it| {
            it.holds(&FilterFacts { resource_ref, field_path, source, author, protected })
        })?;
        Ok((!eligible).then_some(if protected { Reason::Override } else { Reason::Filter }))
    }

    fn pinned(&self, change: &Change, resource_refs: &[ResourceRef]) -> Option<Verdict> {
        let pins = self.provenance.record_indexes.iter().filter(|record_index| !record_index.pins.is_empty()).flat_map(
            |record_index| {
                let local =
                    resource_refs.iter().filter_map(|resource_ref| resource_ref.below(&record_index.dir)).collect_vec();
                let reaching = record_index
                    .pins_at(&local, &change.field_path)
                    .map(|(pin, reach)| (pin.address.clone(), reach))
                    .collect_vec();
                reaching.into_iter().map(move |(address, reach)| (address, reach, local.clone()))
            },
        );
        let mut verdict = None;
        for (address, how_far, local) in pins {
            // Below the change, a pin matters if they would bring what it keeps absent.
            let is_brought = || {
                let theirs = change.values.theirs.as_ref().filter(|_| change.subject == Subject::Value);
                let brought = fields(theirs.map(|value| (value, None)), None, change.field_path.clone());
                brought.iter().any(|field| reach(&address, &local, &field.field_path) == AddressMatch::Covers)
            };
            match how_far {
                AddressMatch::Covers => return Some(Verdict::Withhold(Reason::Pin)),
                _ if change.field_path.depth() == 0 && change.values.ours.is_none() || !is_brought() => {}
                _ if change.values.ours.is_none() => verdict = verdict.or(Some(Verdict::Split)),
                _ => return Some(Verdict::Withhold(Reason::Pin)),
            }
        }
        verdict
    }

    /// Why what we have at the change, or our not having it, must stay.
    fn protection(&self, change: &Change, resource_refs: &[ResourceRef]) -> Option<Reason> {
        let resource_ref = change.resource_ref();
        // An expression that fails here protects.
        let judge = |protected| {
            self.reason(&resource_ref, &change.field_path, MutationSource::Update, "", protected)
                .unwrap_or(Some(Reason::Filter))
        };
        let is_own_text = change.loses_text && !self.rules.borrowed_files.contains(&resource_ref.file);
        let by_text = is_own_text.then(|| judge(true)).flatten();
        // An object that we deleted may come again in a form that the merge does not follow, such as another format.
        let deleted =
            resource_ref.identity().filter(|_| change.field_path.depth() == 0 && change.values.base.is_none());
        let deleted = deleted.and_then(|identity| self.deleted.get(&identity));
        let mut absences = resource_refs
            .iter()
            .chain(deleted.copied())
            .filter_map(|resource_ref| self.absences.get(resource_ref))
            .flatten();
        let by_flag = match (change.subject, &change.values.ours) {
            (Subject::Value, Some(_)) => {
                let present = change.replaced_fields.iter().filter_map(|field| {
                    let reason = *self.kept.get(&*field.resource_ref)?.get(&field.path)?;
                    // A value that is reached through an alias follows its anchor, unless it is pinned.
                    (!field.is_through_alias || reason == Reason::Pin).then_some(reason)
                });
                // A collection of another kind may hold what we deleted from this one.
                let is_refilled = change.values.theirs.as_ref().is_some_and(|theirs| !theirs.is_field());
                let below = |path: &Path| {
                    is_refilled && path.0.len() > change.field_path.depth() && change.field_path.follows(path)
                };
                let absent = absences.filter(|(path, _)| below(path)).filter_map(|(_, why)| *why);
                present.chain(absent).max_by_key(|why| *why == Reason::Pin)
            }
            (Subject::Value, None) => {
                match absences
                    .find(|(path, _)| path.0.len() <= change.field_path.depth() && change.field_path.follows(path))
                {
                    Some((_, reason)) => *reason,
                    None if change.contested => judge(true),
                    // What is new has no source and no author to be judged by.
                    None => self
                        .rules
                        .filter
                        .as_ref()
                        .filter(|it| !it.uses("source") && !it.uses("author"))
                        .and_then(|_| judge(false)),
                }
            }
            // The file is not merged by field, so any pin in it holds for all of it.
            (Subject::Lines | Subject::File, _) => {
                let in_file = self.kept.iter().filter(|(own, _)| own.file == resource_ref.file);
                in_file.flat_map(|(_, kept)| kept.values().copied()).find(|why| *why == Reason::Pin)
            }
            (Subject::Comment | Subject::Order, _) => None,
        };
        by_flag.or(by_text).or((self.rules.subtract && change.contested).then_some(Reason::Filter))
    }

    /// Decides a change to something that is known to be eligible, whatever the flags say.
    pub fn decide_eligible(&self, change: &Change) -> Verdict {
        self.verdict(change, |_| None)
    }

    fn verdict(&self, change: &Change, protection: impl Fn(&[ResourceRef]) -> Option<Reason>) -> Verdict {
        let resource_refs = self.provenance.resource_refs(change);
        let pinned = self.pinned(change, &resource_refs).filter(|_| change.subject != Subject::Comment);
        if let Some(verdict @ Verdict::Withhold(_)) = pinned {
            return verdict;
        }
        let MergeRules { only, takes_none, .. } = self.rules;
        let is_left =
            *takes_none || !only.is_empty() && !only.iter().any(|address| change.is_at(address, &resource_refs));
        // A retry must know that an alias is involved, whatever else keeps the change out.
        let anchor = change.obstacle.filter(|it| *it == Reason::Anchor);
        match anchor.or_else(|| protection(&resource_refs)).or(change.obstacle).or(is_left.then_some(Reason::Skipped)) {
            Some(reason) => Verdict::Withhold(reason),
            None => pinned.unwrap_or(Verdict::Take),
        }
    }
}

impl Policy for ProtectionPolicy<'_> {
    fn decide(&self, change: &Change) -> Verdict {
        self.verdict(change, |resource_refs| self.protection(change, resource_refs))
    }
}
