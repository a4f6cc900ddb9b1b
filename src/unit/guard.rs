//! The merge policy of `upgrade`, `promote` and `merge`: take their change unless ours is protected.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Facts, Filter, Source, Standing};
use crate::merge::{Change, Policy, Reason, Subject, Verdict};
use crate::resource::{Label, Reach, Trail, fields, reach};
use crate::tree::{Address, Path, PathId};

/// What the user asks of one merge, beyond the flags.
#[derive(Default)]
pub struct Rules {
    /// Decides eligibility in place of the flags.
    pub filter: Option<Filter>,
    /// Keeps every value that differs from the old upstream.
    pub subtract: bool,
    /// If there are any, only changes at these addresses are taken.
    pub only: Vec<Address>,
    /// Leaves every change for later.
    pub takes_none: bool,

    /// Who last set each field, if the filter asks.
    pub authors: FxHashMap<(Label, PathId), String>,
    /// Files in which nothing is our own, because their branch has had the same bytes.
    pub borrowed_files: FxHashSet<Arc<str>>,
}

pub struct Guard<'a> {
    standing: &'a Standing,
    rules: &'a Rules,
    /// Where in each file a value stands that must stay.
    kept: FxHashMap<Arc<str>, BTreeMap<usize, Reason>>,
    /// For each name that a resource has here or in the base, its missing subtrees and why each must stay missing.
    absences: FxHashMap<Label, Vec<(Path, Option<Reason>)>>,
    /// The objects that only the base has, by identity.
    deleted: FxHashMap<[&'a str; 4], &'a Label>,
}

impl<'a> Guard<'a> {
    pub fn new(standing: &'a Standing, rules: &'a Rules) -> Result<Guard<'a>> {
        let deleted = standing.resources.iter().filter(|held| held.value.is_none());
        let deleted = deleted.filter_map(|held| Some((held.label.identity()?, &held.label))).collect();
        let mut guard = Guard { standing, rules, kept: FxHashMap::default(), absences: FxHashMap::default(), deleted };
        for held in &standing.resources {
            let mut seen = FxHashSet::default();
            for flagged in &held.fields {
                let Some(offset) = flagged.field.offset else { continue };
                // A value reached through an alias follows its anchor, unless it is pinned.
                let is_own = seen.insert(offset);
                let place =
                    (!rules.authors.is_empty()).then(|| (held.label.clone(), flagged.field.trail.current().id()));
                let author = place.and_then(|place| rules.authors.get(&place)).map_or("", String::as_str);
                let reason = match flagged.pin {
                    Some(_) => Some(Reason::Pin),
                    None if is_own => guard.reason(
                        &held.label,
                        &flagged.field.trail,
                        flagged.origin.source,
                        author,
                        flagged.origin.protected,
                    )?,
                    None => None,
                };
                guard.kept.entry(held.label.file.clone()).or_default().extend(reason.map(|reason| (offset, reason)));
            }
            let absence = |(trail, protected): (&Trail, bool)| {
                Ok((trail.stable(), guard.reason(&held.label, trail, Source::Update, "", protected)?))
            };
            let absences: Vec<_> = held.absences().into_iter().map(absence).collect::<Result<_>>()?;
            guard.absences.insert(held.label.clone(), absences);
        }
        Ok(guard)
    }

    /// Why a field must stay, if it must.
    fn reason(
        &self,
        label: &Label,
        trail: &Trail,
        source: Source,
        author: &str,
        protected: bool,
    ) -> Result<Option<Reason>> {
        let eligible = self
            .rules
            .filter
            .as_ref()
            .map_or(Ok(!protected), |it| it.holds(&Facts { label, trail, source, author, protected }))?;
        Ok((!eligible).then_some(if protected { Reason::Override } else { Reason::Filter }))
    }

    fn pinned(&self, change: &Change, labels: &[Label]) -> Option<Verdict> {
        let pins = self.standing.ledgers.iter().filter(|ledger| !ledger.pins.is_empty()).flat_map(|ledger| {
            let local = labels.iter().filter_map(|label| label.below(&ledger.dir)).collect_vec();
            let reaching =
                ledger.pins_at(&local, &change.trail).map(|(pin, reach)| (pin.address.clone(), reach)).collect_vec();
            reaching.into_iter().map(move |(address, reach)| (address, reach, local.clone()))
        });
        let mut verdict = None;
        for (address, how_far, local) in pins {
            // Below the change, a pin matters if they would bring what it keeps absent.
            let is_brought = || {
                let theirs = change.values.theirs.as_ref().filter(|_| change.subject == Subject::Value);
                let brought = fields(theirs.map(|value| (value, None)), None, change.trail.clone());
                brought.iter().any(|field| reach(&address, &local, &field.trail) == Reach::Covers)
            };
            match how_far {
                Reach::Covers => return Some(Verdict::Withhold(Reason::Pin)),
                _ if change.trail.depth() == 0 && change.values.ours.is_none() || !is_brought() => {}
                _ if change.values.ours.is_none() => verdict = verdict.or(Some(Verdict::Split)),
                _ => return Some(Verdict::Withhold(Reason::Pin)),
            }
        }
        verdict
    }

    /// Why what we have at the change, or our not having it, must stay.
    fn protection(&self, change: &Change, labels: &[Label]) -> Option<Reason> {
        let label = change.label();
        let kept = self.kept.get(&label.file);
        // An expression that fails here protects.
        let judge = |protected| {
            self.reason(&label, &change.trail, Source::Update, "", protected).unwrap_or(Some(Reason::Filter))
        };
        let is_own_text = change.loses_text && !self.rules.borrowed_files.contains(&label.file);
        let by_text = is_own_text.then(|| judge(true)).flatten();
        // An object that we deleted may come again in a form that the merge does not follow, such as another format.
        let deleted = label.identity().filter(|_| change.trail.depth() == 0 && change.values.base.is_none());
        let deleted = deleted.and_then(|identity| self.deleted.get(&identity));
        let mut absences = labels.iter().chain(deleted.copied()).filter_map(|label| self.absences.get(label)).flatten();
        let by_flag = match (change.subject, change.span) {
            (Subject::Value, Some(span)) => {
                let present = kept.into_iter().flat_map(|kept| kept.range(span.start..=span.end)).map(|(_, why)| *why);
                // A collection of another kind may hold what we deleted from this one.
                let is_refilled = change.values.theirs.as_ref().is_some_and(|theirs| !theirs.is_field());
                let below =
                    |path: &Path| is_refilled && path.0.len() > change.trail.depth() && change.trail.follows(path);
                let absent = absences.filter(|(path, _)| below(path)).filter_map(|(_, why)| *why);
                present.chain(absent).max_by_key(|why| *why == Reason::Pin)
            }
            (Subject::Value, None) => {
                match absences.find(|(path, _)| path.0.len() <= change.trail.depth() && change.trail.follows(path)) {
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
                kept.and_then(|kept| kept.values().copied().find(|why| *why == Reason::Pin))
            }
            (Subject::Comment | Subject::Order, _) => None,
        };
        by_flag.or(by_text).or((self.rules.subtract && change.contested).then_some(Reason::Filter))
    }

    /// Decides a change to something that is known to be eligible, whatever the flags say.
    pub fn decide_eligible(&self, change: &Change) -> Verdict {
        self.verdict(change, |_| None)
    }

    fn verdict(&self, change: &Change, protection: impl Fn(&[Label]) -> Option<Reason>) -> Verdict {
        let labels = self.standing.labels(change);
        let pinned = self.pinned(change, &labels).filter(|_| change.subject != Subject::Comment);
        if let Some(verdict @ Verdict::Withhold(_)) = pinned {
            return verdict;
        }
        let Rules { only, takes_none, .. } = self.rules;
        let is_left = *takes_none || !only.is_empty() && !only.iter().any(|address| change.is_at(address, &labels));
        // A retry must know that an alias is involved, whatever else keeps the change out.
        let anchor = change.obstacle.filter(|it| *it == Reason::Anchor);
        match anchor.or_else(|| protection(&labels)).or(change.obstacle).or(is_left.then_some(Reason::Skipped)) {
            Some(reason) => Verdict::Withhold(reason),
            None => pinned.unwrap_or(Verdict::Take),
        }
    }
}

impl Policy for Guard<'_> {
    fn decide(&self, change: &Change) -> Verdict {
        self.verdict(change, |labels| self.protection(change, labels))
    }
}
