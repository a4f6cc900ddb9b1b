//! Writes down what a mutation did, so that each field keeps or gets the flag that it should.
//!
//! A new base changes what the rules would say of fields that did not change. So the wanted flag of every field is
//! compared with the one that the rules now give, and the record gets an entry wherever they differ.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::pending::quote;
use super::{Entry, Flagged, Held, Origin, Pending, Pin, Record, Source, Standing};
use crate::resource::{Field, Label, Snapshot, Trail, address_of, fields, masked, reaches};
use crate::tree::{Path, Reading, Value};

/// What flag the values that a mutation writes get.
#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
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
struct Step<'a> {
    before: Option<&'a Held>,
    /// None if it is gone.
    label: Option<Label>,
    /// The new fields in the order written, then those removed, each with its old value as its twin.
    fields: Vec<Field>,
}

/// The way from one state of a unit's content to the next.
pub struct Transition<'a> {
    before: &'a Standing,
    /// One for each new resource in order, then one for each that is gone.
    steps: Vec<Step<'a>>,
}

impl<'a> Transition<'a> {
    /// `before` is the standing of `old`.
    pub fn new(before: &'a Standing, old: &Snapshot, new: &Snapshot) -> Transition<'a> {
        let pairing = new.match_from(old);
        let step = |label: Option<&Label>, value: Option<&Value>, held: Option<&'a Held>| {
            let name = label.or(held.map(|held| &held.label)).and_then(|label| label.name.as_ref());
            let root = Trail::root(before.catalog.schema(name));
            let fields = fields(value.map(|value| (value, None)), held.and_then(|held| held.value.as_ref()), root);
            Step { before: held, label: label.cloned(), fields }
        };
        let kept = new
            .resources()
            .zip(&pairing.old_of)
            .map(|((_, it), old)| step(Some(&it.label), Some(&it.value), old.and_then(|at| before.resources.get(at))));
        let gone = pairing.free_old().into_iter().map(|at| step(None, None, before.resources.get(at)));
        Transition { before, steps: kept.chain(gone).collect() }
    }

    /// The names of the records that still say something of a field that did not change.
    pub fn deciding_records(&self) -> FxHashSet<&'a str> {
        let unchanged = self
            .steps
            .iter()
            .flat_map(|step| step.fields.iter().filter(|it| it.value == it.twin).filter_map(|it| step.previous(it)));
        let absences = self.before.resources.iter().flat_map(|held| &held.fields).filter(|it| it.field.value.is_none());
        unchanged.chain(absences).filter_map(|it| it.origin.record.as_deref()).collect()
    }

    /// Adds the entries to `record`. `after` is the standing of the new content without it.
    pub fn account(&self, after: &Standing, intent: Intent, record: &mut Record) {
        let by_id: FxHashMap<&str, &Held> =
            self.before.resources.iter().map(|held| (&*held.lineage.id, held)).collect();
        for (position, held) in after.resources.iter().enumerate() {
            let step = self.steps.get(position).filter(|_| held.value.is_some());
            let before = step.and_then(|step| step.before).or(by_id.get(&*held.lineage.id).copied());
            let mut entries = step.map(|step| step.present_entries(held, intent, record.source)).unwrap_or_default();
            entries.extend(absent_entries(before, held, step, intent));
            if !entries.is_empty() {
                record.log(&held.label.to_string(), &held.lineage.id).fields.extend(entries);
            }
        }
    }

    /// The pins of `dir`, with resources and list items under their new names. One with wildcards stays as it is.
    pub fn repinned(&self, pins: &[Pin], dir: &str) -> Vec<Pin> {
        pins.iter().map(|pin| self.repin(pin, dir)).collect()
    }

    /// For each resource that has left `dir` and that the pin reached, its new directory and a pin that holds there.
    pub fn emigrated(&self, pin: &Pin, dir: &str) -> Vec<(String, Pin)> {
        let follow = |(step, reading): (&Step, &Reading)| {
            let label = step.label.as_ref().filter(|label| label.below(dir).is_none())?;
            step.before?.labels().iter().filter_map(|old| old.below(dir)).find(|old| reaches(reading, old))?;
            let home = crate::git::parents(&label.file).next()?;
            let address = address_of(&label.below(home)?, &renamed(&step.fields, &reading.path)).parse().ok()?;
            Some((home.to_owned(), Pin { address, ..pin.clone() }))
        };
        self.steps.iter().cartesian_product(&pin.address.readings).filter_map(follow).collect()
    }

    fn repin(&self, pin: &Pin, dir: &str) -> Pin {
        let local = |label: &Label| label.below(dir);
        for (step, reading) in
            self.steps.iter().cartesian_product(&pin.address.readings).filter(|_| !pin.address.is_glob())
        {
            let (Some(label), Some(before)) = (step.label.as_ref().and_then(local), step.before) else { continue };
            let names_one = reading.name.is_some() || before.label.name.is_none() && !reading.path.0.is_empty();
            if names_one && before.labels().iter().filter_map(local).any(|old| reaches(reading, &old)) {
                let path = renamed(&step.fields, &reading.path);
                if !reaches(reading, &label) || path != reading.path {
                    return Pin {
                        address: address_of(&label, &path).parse().unwrap_or_else(|_| pin.address.clone()),
                        ..pin.clone()
                    };
                }
                break;
            }
        }
        pin.clone()
    }

    /// A withheld change under the names that its resource and its list items have now.
    pub fn follow(&self, pending: &Pending, after: &Standing) -> Pending {
        let mut moved = pending.clone();
        let is_its = |step: &Step| step.label.is_some() && step.before.is_some_and(|it| it.lineage.id == pending.id);
        if let Some((step, held)) = self.steps.iter().zip(&after.resources).find(|(step, _)| is_its(step)) {
            (moved.resource, moved.id) = (held.label.to_string(), held.lineage.id.clone());
            moved.withheld.path = renamed(&step.fields, &pending.withheld.path);
        }
        moved
    }
}

impl<'a> Step<'a> {
    fn previous(&self, field: &Field) -> Option<&'a Flagged> {
        self.before?.fields.get(field.twin_position?)
    }

    fn present_entries(&self, held: &Held, intent: Intent, source: Source) -> Vec<Entry> {
        let mut entries: Vec<Entry> = Vec::new();
        let mut last_root = None;
        let earlier = self.before.into_iter().flat_map(|held| &held.fields);
        let overrides = earlier.filter(|it| it.origin.protected && intent == Intent::Adopt).map(|it| &it.field.trail);
        let overrides = overrides.collect_vec();
        let overlap =
            |a: &Trail, b: &Trail| a.depth() != b.depth() && a.up_to(b.depth()).id() == b.up_to(a.depth()).id();
        for (step, now) in self.fields.iter().zip(&held.fields).take_while(|(step, _)| step.value.is_some()) {
            let previous = self.previous(step).map(|it| &it.origin);
            let was_protected = previous.map_or_else(|| self.was_kept_absent(step), |it| it.protected);
            let is_base = now.field.value == now.field.twin;
            let wanted = match (previous, intent) {
                (Some(previous), _) if step.value == step.twin => (previous.source, previous.protected),
                (_, Intent::Claim) if is_base => (now.origin.source, false),
                (_, Intent::Claim | Intent::Own) => (source, true),
                (_, Intent::Preserve) => (source, was_protected),
                // A text merged by line still holds our edit.
                (Some(previous), Intent::Adopt)
                    if was_protected && !is_base && (had_lines(step) || had_lines(&now.field)) =>
                {
                    (previous.source, true)
                }
                // So does one that has begun or ceased to be read by path.
                (None, Intent::Adopt) if !is_base && overrides.iter().any(|it| overlap(it, &step.trail)) => {
                    (Source::Update, true)
                }
                (_, Intent::Adopt | Intent::Yield) => (source, false),
            };
            if step.value != step.twin && matches!(intent, Intent::Adopt | Intent::Yield) && is_base {
                let root = now.field.trail.up_to(step.parted_at.unwrap_or(usize::MAX));
                if last_root.replace(root.id()) != Some(root.id()) {
                    let single = now.field.value.as_ref().filter(|_| root.depth() == now.field.trail.depth());
                    // A mutation that writes no base may be rebased onto another one.
                    let digest = single.filter(|_| intent == Intent::Yield).map(Value::fingerprint);
                    let value = single.and_then(|_| quoted(held, &now.field));
                    entries.push(Entry { path: root.stable(), value, digest, ..Entry::default() });
                }
            } else if wanted != (now.origin.source, now.origin.protected) || step.value != step.twin && !is_base {
                entries.push(Entry::of(
                    held,
                    now,
                    &Origin { source: wanted.0, protected: wanted.1, record: None },
                    source,
                ));
            }
        }
        entries
    }

    fn was_kept_absent(&self, field: &Field) -> bool {
        let absences = self.before.map(Held::absences).unwrap_or_default();
        absences.iter().any(|(root, protected)| {
            *protected && field.trail.depth() >= root.depth() && field.trail.follows(&root.stable())
        })
    }
}

/// The path with each list item that it names by what the item was named by what it is.
fn renamed(fields: &[Field], path: &Path) -> Path {
    for length in (1..=path.0.len()).rev() {
        let start = Path(path.0[..length].to_vec());
        let inside =
            |field: &&Field| field.value.is_some() && field.trail.depth() >= length && field.trail.follows(&start);
        if fields.iter().filter(inside).any(|field| field.trail.follows_now(&start)) {
            break;
        } else if let Some(field) = fields.iter().find(inside) {
            return Path([&field.trail.up_to(length).current().0, &path.0[length..]].concat());
        }
    }
    path.clone()
}

/// Whether the field's twin has several lines, or is configuration that the field holds as a text.
fn had_lines(field: &Field) -> bool {
    field.twin.as_ref().is_some_and(|twin| !twin.is_field() || twin.text().is_some_and(|text| text.contains('\n')))
}

fn quoted(held: &Held, field: &Field) -> Option<String> {
    field.value.as_ref().map(|value| quote(&masked(&held.label, &field.trail, value)))
}

impl Entry {
    /// Gives a field, or its absence, this origin. `own` is the source of the record that the entry is for.
    pub fn of(held: &Held, flagged: &Flagged, origin: &Origin, own: Source) -> Entry {
        let Flagged { field, .. } = flagged;
        Entry {
            path: field.trail.stable(),
            value: quoted(held, field),
            digest: field.value.as_ref().map(Value::fingerprint),
            absent: field.value.is_none(),
            protected: origin.protected,
            source: Some(origin.source).filter(|source| *source != own),
        }
    }
}

fn absent_entries(before: Option<&Held>, held: &Held, step: Option<&Step>, intent: Intent) -> Vec<Entry> {
    let earlier = before.map(Held::absences).unwrap_or_default();
    // An absent list item goes by what the base has, and a new base may have changed that.
    let bases =
        before.and_then(|it| it.base_value.as_ref()).zip(held.base_value.as_ref()).filter(|(old, new)| old != new);
    let upstream = bases
        .zip(earlier.first())
        .map(|((old, new), (trail, _))| fields(Some((new, None)), Some(old), trail.up_to(0).clone()));
    let now_named = |root: &Trail| renamed(upstream.as_deref().unwrap_or_default(), &root.stable());
    let earlier = earlier.into_iter().map(|(root, protected)| (now_named(root), protected)).collect_vec();
    let absent = |path: Path, protected: bool| Entry { path, absent: true, protected, ..Entry::default() };
    let kept = |path: Path| Entry { source: Some(Source::Update), ..absent(path, true) };
    let mut entries = Vec::new();
    let now = held.absences();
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
            had.into_iter().any(|it| it.field.trail.follows(&root.stable()))
        };
        let wanted =
            inherited.unwrap_or_else(|| intent == Intent::Claim || intent == Intent::Preserve && held_override());
        if inherited.is_none() && intent == Intent::Own {
            entries.push(absent(root.stable(), true));
        } else if wanted != *is_protected {
            entries.push(if wanted { kept(root.stable()) } else { absent(root.stable(), false) });
        }
    }
    let Some(step) = step else { return entries };
    // What we had deleted stays protected although the base has lost it too.
    let is_listed = |path: &Path| {
        held.fields.iter().any(|it| it.field.trail.depth() >= path.0.len() && it.field.trail.follows(path))
    };
    entries.extend(
        earlier.into_iter().filter(|(path, protected)| *protected && !is_listed(path)).map(|(path, _)| kept(path)),
    );
    // What the mutation deleted. This outdates earlier entries for those paths.
    let removed =
        step.fields.iter().filter(|it| it.value.is_none()).map(|it| it.trail.up_to(it.parted_at.unwrap_or(usize::MAX)));
    let listed: FxHashSet<_> = now.iter().map(|(root, _)| root.id()).collect();
    let removed = removed.dedup_by(|a, b| a.id() == b.id()).filter(|root| !listed.contains(&root.id()));
    entries.extend(removed.map(|root| absent(root.stable(), intent == Intent::Own)));
    entries
}
