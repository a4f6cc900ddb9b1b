//! Every field of a unit, with its source and its flag.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Base, Ledger, Lineage, Origin, Pin};
use crate::merge::Change;
use crate::resource::{Catalog, Field, File, Label, Reach, Resource, Snapshot, Trail, fields, reaches};
use crate::tree::{Path, Value};

pub struct Standing {
    /// The content's resources in their order, then those that only the base has.
    pub resources: Vec<Held>,
    pub ledgers: Vec<Ledger>,
    pub catalog: Catalog,
    positions: FxHashMap<Label, usize>,
}

pub struct Held {
    pub label: Label,
    pub base_label: Option<Label>,
    /// None if it was deleted.
    pub value: Option<Value>,
    pub base_value: Option<Value>,
    pub lineage: Lineage,
    /// Names that it has had between the base's and today's.
    recorded_labels: Vec<Label>,
    /// Those that it has, in the order written, then the absences.
    pub fields: Vec<Flagged>,
}

#[derive(Clone)]
pub struct Flagged {
    pub field: Field,
    pub origin: Origin,
    pub pin: Option<Arc<Pin>>,
}

impl Flagged {
    pub fn is_protected(&self) -> bool {
        self.origin.protected || self.pin.is_some()
    }

    /// For an absence, the highest place that is missing.
    pub fn missing_root(&self) -> Option<&Trail> {
        self.field.value.is_none().then(|| self.field.trail.up_to(self.field.parted_at.unwrap_or(usize::MAX)))
    }
}

impl Held {
    pub fn labels(&self) -> Vec<Label> {
        std::iter::once(&self.label).chain(&self.base_label).chain(&self.recorded_labels).unique().cloned().collect()
    }

    /// Each missing subtree, and whether any absence in it is protected.
    pub fn absences(&self) -> Vec<(&Trail, bool)> {
        let missing = self.fields.iter().filter_map(|it| Some((it.missing_root()?, it.origin.protected)));
        missing.coalesce(|a, b| if a.0.id() == b.0.id() { Ok((a.0, a.1 || b.1)) } else { Err((a, b)) }).collect()
    }
}

impl Standing {
    /// The newest record that wrote a value decides; else what equals the base is eligible; else it is a hand edit.
    pub fn assess(content: &Snapshot, base: Option<&Base>, ledgers: Vec<Ledger>) -> Standing {
        Standing::build(content, base, ledgers, false)
    }

    /// With `is_sparse`, a resource in which there can be no override is listed without its fields.
    pub(super) fn build(content: &Snapshot, base: Option<&Base>, ledgers: Vec<Ledger>, is_sparse: bool) -> Standing {
        let none = Base::default();
        let base = base.unwrap_or(&none);
        let pairing = content.match_from(&base.snapshot);
        let olds = base.snapshot.resources().map(|(_, it)| it).zip(&base.lineages).collect_vec();
        let present = content
            .resources()
            .zip(&pairing.old_of)
            .map(|(own, old)| (Some(own), old.and_then(|at| olds.get(at).copied())));
        let all = present.chain(pairing.free_old().into_iter().map(|at| (None, olds.get(at).copied()))).collect_vec();
        let mut standing =
            Standing { resources: Vec::new(), ledgers, catalog: content.catalog(), positions: FxHashMap::default() };
        standing.resources =
            all.into_par_iter().with_max_len(1).filter_map(|(own, old)| standing.hold(own, old, is_sparse)).collect();
        standing.positions =
            standing.resources.iter().enumerate().rev().map(|(at, held)| (held.label.clone(), at)).collect();
        standing
    }

    pub fn position(&self, label: &Label) -> Option<usize> {
        self.positions.get(label).copied()
    }

    pub fn held(&self, label: &Label) -> Option<&Held> {
        self.resources.get(self.position(label)?)
    }

    /// Every name under which an address may know the changed resource.
    pub fn labels(&self, change: &Change) -> Vec<Label> {
        let known = change.labels.ours.as_ref().and_then(|label| self.held(label)).map(Held::labels);
        change.labels.iter().flatten().cloned().chain(known.into_iter().flatten()).unique().collect()
    }

    fn hold(
        &self,
        own: Option<(&File, &Resource)>,
        old: Option<(&Resource, &Lineage)>,
        is_sparse: bool,
    ) -> Option<Held> {
        let label = own.map(|(_, it)| it).or(old.map(|(it, _)| it))?.label.clone();
        let ledgers = self.ledgers.iter().filter_map(|ledger| Some((ledger, label.below(&ledger.dir)?))).collect_vec();
        let lineage = match old {
            Some((old, lineage)) => lineage.renamed(&old.label, &label),
            None => Lineage::fresh(ledgers.first().map_or(&label, |(_, local)| local)),
        };
        let (value, base_value) = (own.map(|(_, it)| it.value.clone()), old.map(|(it, _)| it.value.clone()));
        let names = ledgers.iter().flat_map(|(ledger, _)| ledger.names(&lineage.id));
        let recorded_labels =
            names.map(|name| Label::parse(name, &label.file)).filter(|it| it.name.is_some()).collect();
        let schema = self.catalog.schema(label.name.as_ref());

        let mut held = Held {
            label,
            base_label: old.map(|(it, _)| it.label.clone()),
            value,
            base_value,
            lineage,
            recorded_labels,
            fields: Vec::new(),
        };

        // The records of a directory without a base of its own go by the name that the resource has now.
        let ids = ledgers
            .iter()
            .map(|(ledger, local)| if ledger.has_base { held.lineage.id.clone() } else { local.fresh_id() })
            .collect_vec();
        if is_sparse
            && held.value == held.base_value
            && !ledgers.iter().zip(&ids).any(|((it, _), id)| it.protects_any(id))
        {
            return Some(held);
        }
        let mut found =
            fields(own.map(|(file, it)| (&it.value, file.node(it))), held.base_value.as_ref(), Trail::root(schema));
        let recorded = ledgers
            .iter()
            .zip(&ids)
            .flat_map(|((ledger, _), id)| ledger.protected_absences(id))
            .map(|entry| &entry.path);
        let unlisted =
            recorded.unique().sorted_by_key(ToString::to_string).filter_map(|path| absence(&found, path)).collect_vec();
        let listed = found.len();
        found.extend(unlisted);

        let labels = held.labels();
        let pins = ledgers.iter().flat_map(|(ledger, _)| {
            let local = labels.iter().filter_map(|label| label.below(&ledger.dir)).collect_vec();
            let names_it = |pin: &&Pin| {
                pin.address.readings.iter().any(|reading| local.iter().any(|label| reaches(reading, label)))
            };
            ledger.pins.iter().filter(names_it).map(|pin| (Arc::new(pin.clone()), local.clone())).collect_vec()
        });
        let pins = pins.collect_vec();
        let flag = |(position, field): (usize, Field)| {
            let recorded = ledgers.iter().zip(&ids).find_map(|((ledger, _), id)| ledger.recorded(id, &field));
            let inherited = || {
                self.ledgers.first().map_or(Origin { protected: false, ..Origin::HAND_EDIT }, |it| it.inherited.clone())
            };
            let origin = match recorded {
                Some(origin) => origin.clone(),
                None if position >= listed => return None,
                None if field.value == field.twin => inherited(),
                None => Origin::HAND_EDIT,
            };
            let covers = |(pin, labels): &&(Arc<Pin>, Vec<Label>)| {
                crate::resource::reach(&pin.address, labels, &field.trail) == Reach::Covers
            };
            let pin = pins.iter().find(covers).map(|(pin, _)| pin.clone());
            (position < listed || origin.protected).then_some(Flagged { field, origin, pin })
        };
        held.fields = found.into_iter().enumerate().filter_map(flag).collect();
        Some(held)
    }
}

/// A field that stands for a path that neither the content nor the base has, if what would hold it is there.
fn absence(found: &[Field], path: &Path) -> Option<Field> {
    let (last, holder) = path.0.split_last()?;
    let holder = Path(holder.to_vec());
    let is_taken = found.iter().any(|it| it.trail.depth() >= path.0.len() && it.trail.follows(path));
    let inside = found.iter().find(|it| {
        !is_taken && it.value.is_some() && it.trail.depth() >= holder.0.len() && it.trail.follows(&holder)
    })?;
    let trail = inside.trail.up_to(holder.0.len()).step(last);
    Some(Field { parted_at: Some(trail.depth()), trail, value: None, twin: None, offset: None, twin_position: None })
}
