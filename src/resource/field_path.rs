//! `FieldPath`: the way from a resource's root to one of its values, with every name that each step goes by.
//!
//! A key has one name, but a list item has several. In `args: [serve, --port=80]`, the first item is `args[0]` for
//! people, and `args[=serve]` in a record, where the name must still fit after the item has moved. Each spelling of the
//! whole is a plain [`Path`]. Those may quote a secret, so they go through `secrecy` before they are printed or stored.

use std::sync::Arc;

use itertools::Itertools;

use super::entry_role::EntryRole;
use super::item_names::{ItemName, selector_text};
use crate::kinds::{ITEM, Schema};
use crate::tree::{Key, NameGlob, Path, PathId, Step, Value};

/// A place in a resource. It is cheap to clone and to extend, because paths share their beginnings.
#[derive(Clone)]
pub struct FieldPath(Arc<Segment>);

/// The last step of a path, and the path before it.
struct Segment {
    parent: Option<FieldPath>,
    id: PathId,
    depth: usize,
    step: NamedStep,
}

/// All that is known of one step. There is one for each field of a unit, so what an ordinary key lacks is kept apart.
#[derive(Clone)]
struct NamedStep {
    /// The name for people.
    shown: Step,
    /// The schema of the value that the step leads to.
    schema: Schema,
    details: Option<Box<StepDetails>>,
}

#[derive(Clone)]
enum StepDetails {
    /// The step is a key whose role is not the ordinary one.
    Role(EntryRole),
    Item {
        /// The name for records.
        stored: Step,
        /// Its position, if the current version has it.
        index: Option<usize>,
        /// Its name for records and its value in each version that has it, the current one first.
        versions: Box<[(Step, Value)]>,
    },
}

impl NamedStep {
    /// A step that has only one name.
    fn plain(step: Step, schema: Schema) -> NamedStep {
        NamedStep { shown: step, schema, details: None }
    }

    /// The name for records.
    fn stored(&self) -> &Step {
        match self.details.as_deref() {
            Some(StepDetails::Item { stored, .. }) => stored,
            _ => &self.shown,
        }
    }

    fn index(&self) -> Option<usize> {
        match self.details.as_deref() {
            Some(StepDetails::Item { index, .. }) => *index,
            _ => None,
        }
    }

    fn versions(&self) -> &[(Step, Value)] {
        match self.details.as_deref() {
            Some(StepDetails::Item { versions, .. }) => versions,
            _ => &[],
        }
    }
}

impl FieldPath {
    /// The path of a whole resource.
    pub fn root(schema: Schema) -> FieldPath {
        let step = NamedStep::plain(Step::Index(0), schema);
        FieldPath(Arc::new(Segment { parent: None, id: PathId::default(), depth: 0, step }))
    }

    fn then(&self, step: NamedStep) -> FieldPath {
        let (id, depth) = (self.0.id.then(step.stored()), self.0.depth + 1);
        FieldPath(Arc::new(Segment { parent: Some(self.clone()), id, depth, step }))
    }

    /// The path of an entry of the map at this path. Prefer [`FieldPath::key_in`] if the entry's value may be shown.
    pub fn key(&self, key: &Key) -> FieldPath {
        self.key_in(key, self.0.step.versions().iter().map(|(_, item)| item))
    }

    /// As [`FieldPath::key`], given the versions of the map. Its other entries may tell that this one is secret.
    pub fn key_in<'v>(&self, key: &Key, maps: impl IntoIterator<Item = &'v Value>) -> FieldPath {
        let step = NamedStep::plain(Step::Key(key.clone()), self.schema().field(key));
        match EntryRole::of(key, maps) {
            EntryRole::Ordinary => self.then(step),
            role => self.then(NamedStep { details: Some(Box::new(StepDetails::Role(role))), ..step }),
        }
    }

    /// Adds a step of which only the name is known, as for something long deleted.
    pub fn step(&self, step: &Step) -> FieldPath {
        self.then(NamedStep::plain(step.clone(), Schema::default()))
    }

    /// The path of an item of the list at this path. `now` is the item's position, name and value in the current
    /// version, if that has it. `others` are its names and values in other versions.
    pub fn item(&self, now: Option<(usize, &ItemName, &Value)>, others: &[(&ItemName, &Value)]) -> FieldPath {
        let all = now.map(|(_, name, value)| (name, value)).into_iter().chain(others.iter().copied());
        let distinct = all.dedup_by(|one, next| one.1.is_clone_of(next.1) && one.0.stable == next.0.stable);
        let mut versions = Vec::with_capacity(distinct.clone().count());
        versions.extend(distinct.map(|(name, value)| (name.stable.clone(), value.clone())));
        let stored_name = others.first().map(|(name, _)| *name).or(now.map(|(_, name, _)| name));
        let stored = stored_name.map_or(Step::Index(0), |name| name.stable.clone());
        let shown = match (now, others.first()) {
            (Some((_, name, _)), _) => name.shown.clone(),
            (None, Some((ItemName { shown: key @ Step::Select(_), .. }, _))) => key.clone(),
            _ => stored.clone(),
        };
        let details = StepDetails::Item { stored, index: now.map(|(index, ..)| index), versions: versions.into() };
        self.then(NamedStep { shown, schema: self.schema().clone(), details: Some(Box::new(details)) })
    }

    /// This path followed by all the steps of `inner`, as for a field in a string that holds configuration.
    pub fn join(&self, inner: &FieldPath) -> FieldPath {
        inner.steps().into_iter().fold(self.clone(), |path, step| path.then(step.clone()))
    }

    /// The schema of the value at this path.
    pub fn schema(&self) -> &Schema {
        &self.0.step.schema
    }

    /// The number of steps.
    pub fn depth(&self) -> usize {
        self.0.depth
    }

    /// The path without its last step. It is `None` at the root.
    pub fn parent(&self) -> Option<&FieldPath> {
        self.0.parent.as_ref()
    }

    /// This path, and then each shorter one down to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = &FieldPath> + Clone {
        std::iter::successors(Some(self), |field_path| field_path.parent())
    }

    /// The first `depth` steps, or the whole path if it has no more.
    pub fn up_to(&self, depth: usize) -> &FieldPath {
        self.ancestors().find(|field_path| field_path.depth() <= depth).unwrap_or(self)
    }

    /// The last step as people see it. It is `None` at the root.
    pub fn last(&self) -> Option<&Step> {
        self.parent().map(|_| &self.0.step.shown)
    }

    /// The last step if it is a key, and otherwise an empty text.
    pub fn field(&self) -> &str {
        match self.last() {
            Some(Step::Key(key)) => key,
            _ => "",
        }
    }

    /// The position of the list item at this path, if the current version has it.
    pub fn index(&self) -> Option<usize> {
        self.0.step.index()
    }

    /// The last step as records name it.
    pub(super) fn last_stored(&self) -> &Step {
        self.0.step.stored()
    }

    /// What the map around the last key says of that entry.
    pub(super) fn role(&self) -> &EntryRole {
        match self.0.step.details.as_deref() {
            Some(StepDetails::Role(role)) => role,
            _ => &EntryRole::Ordinary,
        }
    }

    /// Whether one path is a clone of the other. Paths that were built apart are not, however alike they are.
    pub(super) fn is_clone_of(&self, other: &FieldPath) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The steps in order, from the root on.
    fn steps(&self) -> Vec<&NamedStep> {
        let mut steps: Vec<_> = self.ancestors().map(|field_path| &field_path.0.step).take(self.depth()).collect();
        steps.reverse();
        steps
    }

    fn spelled(&self, name: impl Fn(&NamedStep) -> Step) -> Path {
        Path(self.steps().into_iter().map(name).collect())
    }

    /// The path for people. A list item goes by its key, or else by its index: `containers[name=app].args[0]`.
    pub fn path(&self) -> Path {
        self.spelled(|step| step.shown.clone())
    }

    /// The path for records, in which an item without a key goes by its content: `containers[name=app].args[=serve]`.
    ///
    /// An item that the other version has too, such as the base, goes by its name there, which outlasts an edit.
    pub fn storage_path(&self) -> Path {
        self.spelled(|step| step.stored().clone())
    }

    /// As [`FieldPath::storage_path`], but each item that the current version has goes by its name in that version.
    pub fn current_storage_path(&self) -> Path {
        self.spelled(|step| match &step.shown {
            Step::Index(_) => step.versions().first().map_or(step.stored(), |(name, _)| name).clone(),
            shown => shown.clone(),
        })
    }

    /// The path in which each item that the current version has goes by its index: `containers[1].args[0]`.
    pub fn index_path(&self) -> Path {
        self.spelled(|step| step.index().map_or_else(|| step.shown.clone(), Step::Index))
    }

    /// The path as the table of kinds knows it: by its keys, with [`ITEM`] for each list item.
    pub fn keys_and_items(&self) -> Vec<&str> {
        let mut steps: Vec<&str> = self.ancestors().filter_map(FieldPath::last).map(key_or_item).collect();
        steps.reverse();
        steps
    }

    /// The id of [`FieldPath::storage_path`].
    pub fn id(&self) -> PathId {
        self.0.id
    }

    /// Whether the pattern's steps name this path's steps, as far as the shorter of the two goes. So the pattern names
    /// this place, one above it or one below it. An item is named by what it has in any of its versions. Anything may
    /// follow a `**`, so only the steps before one count.
    pub fn agrees_with(&self, pattern: &Path) -> bool {
        self.agrees_in_versions(pattern, usize::MAX)
    }

    /// As [`FieldPath::agrees_with`], but an item is named only by what it has now.
    pub fn agrees_now_with(&self, pattern: &Path) -> bool {
        self.agrees_in_versions(pattern, 1)
    }

    /// The outermost place that the pattern names, among this one and those that hold it. A `**` stands for any number
    /// of steps, but for at least one at the pattern's end.
    pub fn place_named_by(&self, pattern: &Path) -> Option<&FieldPath> {
        if !self.agrees_with(pattern) {
            return None;
        }
        let mut runs = pattern.0.split(Step::is_any_depth);
        let mut depth = runs.next()?.len();
        // To take the first place at which each run fits leaves the most room for the runs after it.
        for run in runs {
            let steps = self.steps();
            let fits_at = |start: &usize| {
                let own = steps.get(*start..*start + run.len());
                own.is_some_and(|own| own.iter().zip(run).all(|(own, step)| own.is_named_by(step, usize::MAX)))
            };
            depth = (depth..=steps.len()).find(fits_at)? + run.len();
        }
        depth += usize::from(pattern.0.last().is_some_and(Step::is_any_depth));
        (depth <= self.depth()).then(|| self.up_to(depth))
    }

    fn agrees_in_versions(&self, pattern: &Path, version_count: usize) -> bool {
        let fixed_depth = pattern.0.iter().take_while(|step| !step.is_any_depth()).count();
        let mut shared = self.up_to(fixed_depth).ancestors().filter(|field_path| field_path.depth() > 0);
        shared.all(|field_path| field_path.0.step.is_named_by(&pattern.0[field_path.depth() - 1], version_count))
    }
}

impl NamedStep {
    /// Whether a step of a pattern names this one. Only the first `version_count` versions of an item count.
    fn is_named_by(&self, pattern: &Step, version_count: usize) -> bool {
        let mut versions = self.versions().iter().take(version_count);
        match (pattern, &self.shown) {
            (Step::Glob(glob), Step::Key(key)) => NameGlob::Glob(glob.clone()).matches(key),
            (Step::Glob(glob), _) => &**glob == "*",
            (Step::Key(key), Step::Key(own)) => key == own,
            (Step::Key(number), _) => number.parse().ok().is_some_and(|index| self.index() == Some(index)),
            (Step::Index(index), _) if self.index().is_some() => self.index() == Some(*index),
            (Step::Select(conditions), Step::Select(own)) if self.versions().is_empty() => {
                conditions.iter().all(|condition| implies(own, condition))
            }
            (Step::Select(conditions), _) if !self.versions().is_empty() => {
                versions.any(|(name, item)| conditions.iter().all(|condition| item_meets(name, item, condition)))
            }
            _ => *pattern == self.shown || versions.any(|(name, _)| name == pattern),
        }
    }
}

/// One `field=text` of a selector. The field is empty for an item that is a scalar.
type Condition = (Key, NameGlob);

/// Whether an item meets a condition by its content, or by its name, which may include a field's default.
fn item_meets(name: &Step, item: &Value, condition: &Condition) -> bool {
    let (field, wanted) = condition;
    let value = if field.is_empty() { Some(item) } else { item.get(field) };
    value.and_then(selector_text).is_some_and(|text| wanted.selects(&text))
        || matches!(name, Step::Select(own) if implies(own, condition))
}

/// Whether an item that goes by the selector `own` meets a condition.
fn implies(own: &[Condition], (field, wanted): &Condition) -> bool {
    own.iter().any(|(own_field, text)| own_field == field && wanted.selects(text.text()))
}

fn key_or_item(step: &Step) -> &str {
    if let Step::Key(key) = step { key } else { ITEM }
}
