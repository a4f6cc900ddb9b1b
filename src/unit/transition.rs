//! Writes down what a mutation did, so that each field keeps or gets the flag that it should.
//!
//! A new base changes what the rules would say of fields that did not change. So the wanted flag of every field is
//! compared with the one that the rules now give, and the record gets an entry wherever they differ.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::withheld::quote;
use super::{
    FieldProvenance, MutationSource, Pin, Record, RecordEntry, ResourceProvenance, UnitProvenance, ValueOrigin,
    WithheldChange,
};
use crate::resource::{Field, FieldPath, ResourceRef, Snapshot, address_of, fields, masked, reaches};
use crate::tree::{AddressReading, Path, Value};

/// What flag the values that a mutation writes get.
#[derive(Clone, Copy, PartialEq)]
pub enum FlagIntent {
    /// They come from elsewhere, and are eligible.
    Adopt,
    /// They replace our edits on request, and are eligible.
    Yield,
    /// They are hand edits.
    Claim,
    /// A function, a trigger or a link chose them, so they are protected whatever they equal.
    Own,
    /// They keep the flag that their path had.
    Preserve,
}

/// One resource before and after.
struct ResourceStep<'a> {
    before: Option<&'a ResourceProvenance>,
    /// None if it is gone.
    resource_ref: Option<ResourceRef>,
    /// The new fields in the order written, then those removed, each with its old value as its other value.
    fields: Vec<Field>,
}

/// The way from one state of a unit's content to the next.
pub struct Transition<'a> {
    before: &'a UnitProvenance,
    /// One for each new resource in order, then one for each that is gone.
    steps: Vec<ResourceStep<'a>>,
}

impl<'a> Transition<'a> {
    /// `before` is the provenance of `old`.
    pub fn new(before: &'a UnitProvenance, old: &Snapshot, new: &Snapshot) -> Transition<'a> {
        let pairing = new.match_from(old);
        let step = |resource_ref: Option<&ResourceRef>,
                    value: Option<&Value>,
                    resource_provenance: Option<&'a ResourceProvenance>| {
            let name = resource_ref
                .or(resource_provenance.map(|resource_provenance| &resource_provenance.resource_ref))
                .and_then(|resource_ref| resource_ref.name.as_ref());
            let root = FieldPath::root(before.catalog.schema(name));
            let fields = fields(
                value.map(|value| (value, None)),
                resource_provenance.and_then(|resource_provenance| resource_provenance.value.as_ref()),
                root,
            );
            ResourceStep { before: resource_provenance, resource_ref: resource_ref.cloned(), fields }
        };
        let kept = new.resources().zip(&pairing.old_of).map(|((_, it), old)| {
            step(Some(&it.resource_ref), Some(&it.value), old.and_then(|at| before.resources.get(at)))
        });
        let gone = pairing.free_old().into_iter().map(|at| step(None, None, before.resources.get(at)));
        Transition { before, steps: kept.chain(gone).collect() }
    }

    /// The names of the records that still say something of a field that did not change.
    pub fn deciding_records(&self) -> FxHashSet<&'a str> {
        let unchanged = self.steps.iter().flat_map(|step| {
            step.fields.iter().filter(|it| it.value == it.other_value).filter_map(|it| step.previous(it))
        });
        let absences = self
            .before
            .resources
            .iter()
            .flat_map(|resource_provenance| &resource_provenance.fields)
            .filter(|it| it.field.value.is_none());
        unchanged.chain(absences).filter_map(|it| it.origin.record.as_deref()).collect()
    }

    /// Adds the entries to `record`. `after` is the provenance of the new content without it.
    pub fn account(&self, after: &UnitProvenance, intent: FlagIntent, record: &mut Record) {
        let by_id: FxHashMap<&str, &ResourceProvenance> = self
            .before
            .resources
            .iter()
            .map(|resource_provenance| (&*resource_provenance.lineage.id, resource_provenance))
            .collect();
        for (position, resource_provenance) in after.resources.iter().enumerate() {
            let step = self.steps.get(position).filter(|_| resource_provenance.value.is_some());
            let before = step.and_then(|step| step.before).or(by_id.get(&*resource_provenance.lineage.id).copied());
            let mut entries =
                step.map(|step| step.present_entries(resource_provenance, intent, record.source)).unwrap_or_default();
            entries.extend(absent_entries(before, resource_provenance, step, intent));
            if !entries.is_empty() {
                record
                    .log(&resource_provenance.resource_ref.to_string(), &resource_provenance.lineage.id)
                    .fields
                    .extend(entries);
            }
        }
    }

    /// The pins of `dir`, with resources and list items under their new names. One with wildcards stays as it is.
    pub fn repinned(&self, pins: &[Pin], dir: &str) -> Vec<Pin> {
        pins.iter().map(|pin| self.repin(pin, dir)).collect()
    }

    /// For each resource that has left `dir` and that the pin reached, its new directory and a pin that holds there.
    pub fn emigrated(&self, pin: &Pin, dir: &str) -> Vec<(String, Pin)> {
        let follow = |(step, reading): (&ResourceStep, &AddressReading)| {
            let resource_ref = step.resource_ref.as_ref().filter(|resource_ref| resource_ref.below(dir).is_none())?;
            step.before?.resource_refs().iter().filter_map(|old| old.below(dir)).find(|old| reaches(reading, old))?;
            let home = crate::base::parents(&resource_ref.file).next()?;
            let address = address_of(&resource_ref.below(home)?, &renamed(&step.fields, &reading.path)).parse().ok()?;
            Some((home.to_owned(), Pin { address, ..pin.clone() }))
        };
        self.steps.iter().cartesian_product(&pin.address.readings).filter_map(follow).collect()
    }

    fn repin(&self, pin: &Pin, dir: &str) -> Pin {
        let local = |resource_ref: &ResourceRef| resource_ref.below(dir);
        for (step, reading) in
            self.steps.iter().cartesian_product(&pin.address.readings).filter(|_| !pin.address.is_glob())
        {
            let (Some(resource_ref), Some(before)) = (step.resource_ref.as_ref().and_then(local), step.before) else {
                continue;
            };
            let names_one = reading.name.is_some() || before.resource_ref.name.is_none() && !reading.path.0.is_empty();
            if names_one && before.resource_refs().iter().filter_map(local).any(|old| reaches(reading, &old)) {
                let path = renamed(&step.fields, &reading.path);
                if !reaches(reading, &resource_ref) || path != reading.path {
                    return Pin {
                        address: address_of(&resource_ref, &path).parse().unwrap_or_else(|_| pin.address.clone()),
                        ..pin.clone()
                    };
                }
                break;
            }
        }
        pin.clone()
    }

    /// A withheld change under the names that its resource and its list items have now.
    pub fn follow(&self, withheld_change: &WithheldChange, after: &UnitProvenance) -> WithheldChange {
        let mut moved = withheld_change.clone();
        let is_its = |step: &ResourceStep| {
            step.resource_ref.is_some() && step.before.is_some_and(|it| it.lineage.id == withheld_change.id)
        };
        if let Some((step, resource_provenance)) =
            self.steps.iter().zip(&after.resources).find(|(step, _)| is_its(step))
        {
            (moved.resource, moved.id) =
                (resource_provenance.resource_ref.to_string(), resource_provenance.lineage.id.clone());
            moved.withheld.path = renamed(&step.fields, &withheld_change.withheld.path);
        }
        moved
    }
}

impl<'a> ResourceStep<'a> {
    fn previous(&self, field: &Field) -> Option<&'a FieldProvenance> {
        self.before?.fields.get(field.other_position?)
    }

    fn present_entries(
        &self,
        resource_provenance: &ResourceProvenance,
        intent: FlagIntent,
        source: MutationSource,
    ) -> Vec<RecordEntry> {
        let mut entries: Vec<RecordEntry> = Vec::new();
        let mut last_root = None;
        let earlier = self.before.into_iter().flat_map(|resource_provenance| &resource_provenance.fields);
        let overrides =
            earlier.filter(|it| it.origin.protected && intent == FlagIntent::Adopt).map(|it| &it.field.field_path);
        let overrides = overrides.collect_vec();
        let overlap =
            |a: &FieldPath, b: &FieldPath| a.depth() != b.depth() && a.up_to(b.depth()).id() == b.up_to(a.depth()).id();
        for (step, now) in
            self.fields.iter().zip(&resource_provenance.fields).take_while(|(step, _)| step.value.is_some())
        {
            let previous = self.previous(step).map(|it| &it.origin);
            let was_protected = previous.map_or_else(|| self.was_kept_absent(step), |it| it.protected);
            let is_base = now.field.value == now.field.other_value;
            let wanted = match (previous, intent) {
                (Some(previous), _) if step.value == step.other_value => (previous.source, previous.protected),
                (_, FlagIntent::Claim) if is_base => (now.origin.source, false),
                (_, FlagIntent::Claim | FlagIntent::Own) => (source, true),
                (_, FlagIntent::Preserve) => (source, was_protected),
                // A text merged by line still holds our edit.
                (Some(previous), FlagIntent::Adopt)
                    if was_protected && !is_base && (had_lines(step) || had_lines(&now.field)) =>
                {
                    (previous.source, true)
                }
                // So does one that has begun or ceased to be read by path.
                (None, FlagIntent::Adopt) if !is_base && overrides.iter().any(|it| overlap(it, &step.field_path)) => {
                    (MutationSource::Update, true)
                }
                (_, FlagIntent::Adopt | FlagIntent::Yield) => (source, false),
            };
            if step.value != step.other_value && matches!(intent, FlagIntent::Adopt | FlagIntent::Yield) && is_base {
                let root = now.field.field_path.up_to(step.missing_from_depth.unwrap_or(usize::MAX));
                if last_root.replace(root.id()) != Some(root.id()) {
                    let single = now.field.value.as_ref().filter(|_| root.depth() == now.field.field_path.depth());
                    // A mutation that writes no base may be rebased onto another one.
                    let digest = single.filter(|_| intent == FlagIntent::Yield).map(Value::fingerprint);
                    let value = single.and_then(|_| quoted(resource_provenance, &now.field));
                    entries.push(RecordEntry { path: root.stable(), value, digest, ..RecordEntry::default() });
                }
            } else if wanted != (now.origin.source, now.origin.protected) || step.value != step.other_value && !is_base
            {
                entries.push(RecordEntry::of(
                    resource_provenance,
                    now,
                    &ValueOrigin { source: wanted.0, protected: wanted.1, record: None },
                    source,
                ));
            }
        }
        entries
    }

    fn was_kept_absent(&self, field: &Field) -> bool {
        let absences = self.before.map(ResourceProvenance::absences).unwrap_or_default();
        absences.iter().any(|(root, protected)| {
            *protected && field.field_path.depth() >= root.depth() && field.field_path.follows(&root.stable())
        })
    }
}

/// The path with each list item that it names by what the item was named by what it is.
fn renamed(fields: &[Field], path: &Path) -> Path {
    for length in (1..=path.0.len()).rev() {
        let start = Path(path.0[..length].to_vec());
        let inside = |field: &&Field| {
            field.value.is_some() && field.field_path.depth() >= length && field.field_path.follows(&start)
        };
        if fields.iter().filter(inside).any(|field| field.field_path.follows_now(&start)) {
            break;
        } else if let Some(field) = fields.iter().find(inside) {
            return Path([&field.field_path.up_to(length).current().0, &path.0[length..]].concat());
        }
    }
    path.clone()
}

/// Whether the field's other value has several lines, or is configuration that the field holds as a text.
fn had_lines(field: &Field) -> bool {
    field.other_value.as_ref().is_some_and(|other_value| {
        !other_value.is_field() || other_value.text().is_some_and(|text| text.contains('\n'))
    })
}

fn quoted(resource_provenance: &ResourceProvenance, field: &Field) -> Option<String> {
    field.value.as_ref().map(|value| quote(&masked(&resource_provenance.resource_ref, &field.field_path, value)))
}

impl RecordEntry {
    /// Gives a field, or its absence, this origin. `own` is the source of the record that the entry is for.
    pub fn of(
        resource_provenance: &ResourceProvenance,
        field_provenance: &FieldProvenance,
        origin: &ValueOrigin,
        own: MutationSource,
    ) -> RecordEntry {
        let FieldProvenance { field, .. } = field_provenance;
        RecordEntry {
            path: field.field_path.stable(),
            value: quoted(resource_provenance, field),
            digest: field.value.as_ref().map(Value::fingerprint),
            absent: field.value.is_none(),
            protected: origin.protected,
            source: Some(origin.source).filter(|source| *source != own),
        }
    }
}

fn absent_entries(
    before: Option<&ResourceProvenance>,
    resource_provenance: &ResourceProvenance,
    step: Option<&ResourceStep>,
    intent: FlagIntent,
) -> Vec<RecordEntry> {
    let earlier = before.map(ResourceProvenance::absences).unwrap_or_default();
    // An absent list item goes by what the base has, and a new base may have changed that.
    let bases = before
        .and_then(|it| it.base_value.as_ref())
        .zip(resource_provenance.base_value.as_ref())
        .filter(|(old, new)| old != new);
    let upstream = bases
        .zip(earlier.first())
        .map(|((old, new), (field_path, _))| fields(Some((new, None)), Some(old), field_path.up_to(0).clone()));
    let now_named = |root: &FieldPath| renamed(upstream.as_deref().unwrap_or_default(), &root.stable());
    let earlier = earlier.into_iter().map(|(root, protected)| (now_named(root), protected)).collect_vec();
    let absent = |path: Path, protected: bool| RecordEntry { path, absent: true, protected, ..RecordEntry::default() };
    let kept = |path: Path| RecordEntry { source: Some(MutationSource::Update), ..absent(path, true) };
    let mut entries = Vec::new();
    let now = resource_provenance.absences();
    for (root, is_protected) in &now {
        let inherited = earlier
            .iter()
            .find(|(path, _)| root.follows(path) && path.0.len() <= root.depth())
            .map(|(_, protected)| *protected);
        let held_override = || {
            let had = before
                .into_iter()
                .flat_map(|it| &it.fields)
                .filter(|it| it.field.value.is_some() && it.origin.protected);
            had.into_iter().any(|it| it.field.field_path.follows(&root.stable()))
        };
        let wanted = inherited
            .unwrap_or_else(|| intent == FlagIntent::Claim || intent == FlagIntent::Preserve && held_override());
        if inherited.is_none() && intent == FlagIntent::Own {
            entries.push(absent(root.stable(), true));
        } else if wanted != *is_protected {
            entries.push(if wanted { kept(root.stable()) } else { absent(root.stable(), false) });
        }
    }
    let Some(step) = step else { return entries };
    // What we had deleted stays protected although the base has lost it too.
    let is_listed = |path: &Path| {
        resource_provenance
            .fields
            .iter()
            .any(|it| it.field.field_path.depth() >= path.0.len() && it.field.field_path.follows(path))
    };
    entries.extend(
        earlier.into_iter().filter(|(path, protected)| *protected && !is_listed(path)).map(|(path, _)| kept(path)),
    );
    // What the mutation deleted. This outdates earlier entries for those paths.
    let removed = step
        .fields
        .iter()
        .filter(|it| it.value.is_none())
        .map(|it| it.field_path.up_to(it.missing_from_depth.unwrap_or(usize::MAX)));
    let listed: FxHashSet<_> = now.iter().map(|(root, _)| root.id()).collect();
    let removed = removed.dedup_by(|a, b| a.id() == b.id()).filter(|root| !listed.contains(&root.id()));
    entries.extend(removed.map(|root| absent(root.stable(), intent == FlagIntent::Own)));
    entries
}
