//! The way from a resource's root to one of its values, with all that each step may be called.

use std::sync::Arc;

use super::item_names::{ItemName, selector_text};
use crate::kinds::{ITEM, ObjectName, Schema};
use crate::tree::{Key, NameGlob, Path, PathId, Step, Value};

/// Cheap to clone and to extend: paths share their beginnings.
#[derive(Clone)]
pub struct FieldPath(Arc<PathSegment>);

struct PathSegment {
    parent: Option<FieldPath>,
    shown: Step,
    stable: Step,
    id: PathId,
    depth: usize,
    schema: Schema,
    index: Option<usize>,
    /// For a list item, its stable name and its value in each version that has it, the current one first.
    versions: Vec<(Step, Value)>,
    secrecy: Secrecy,
}

/// How a place stands to a Secret that is an item of a list.
#[derive(Clone, Copy, PartialEq)]
enum Secrecy {
    None,
    Object,
    Values,
}

impl FieldPath {
    pub fn root(schema: Schema) -> FieldPath {
        let (shown, stable) = (Step::Index(0), Step::Index(0));
        FieldPath(Arc::new(PathSegment {
            parent: None,
            shown,
            stable,
            id: PathId::default(),
            depth: 0,
            schema,
            index: None,
            versions: Vec::new(),
            secrecy: Secrecy::None,
        }))
    }

    fn then(
        &self,
        shown: Step,
        stable: Step,
        schema: Schema,
        index: Option<usize>,
        versions: Vec<(Step, Value)>,
    ) -> FieldPath {
        let (id, depth) = (self.0.id.then(&stable), self.0.depth + 1);
        let secrecy = match (self.0.secrecy, &stable) {
            (Secrecy::Values, _) => Secrecy::Values,
            (Secrecy::Object, Step::Key(key)) if matches!(&**key, "data" | "stringData") => Secrecy::Values,
            _ if versions.iter().any(|(_, item)| item.text_at(&["kind"]) == Some("Secret")) => Secrecy::Object,
            _ => Secrecy::None,
        };
        FieldPath(Arc::new(PathSegment {
            parent: Some(self.clone()),
            shown,
            stable,
            id,
            depth,
            schema,
            index,
            versions,
            secrecy,
        }))
    }

    pub fn key(&self, key: &Key) -> FieldPath {
        self.then(Step::Key(key.clone()), Step::Key(key.clone()), self.0.schema.field(key), None, Vec::new())
    }

    /// A step of which only the name is known, as for something long deleted.
    pub fn step(&self, step: &Step) -> FieldPath {
        self.then(step.clone(), step.clone(), Schema::default(), None, Vec::new())
    }

    /// A list item, given as it is now, if it is there, and in other versions. The first of those names it in storage.
    pub fn item(&self, now: Option<(usize, &ItemName, &Value)>, others: &[(&ItemName, &Value)]) -> FieldPath {
        let all = now.map(|(_, name, value)| (name, value)).into_iter().chain(others.iter().copied());
        let versions: Vec<_> = all.map(|(name, value)| (name.stable.clone(), value.clone())).collect();
        let stable = others.first().map(|(name, _)| *name).or(now.map(|(_, name, _)| name));
        let stable = stable.map_or(Step::Index(0), |name| name.stable.clone());
        let shown = match (now, others.first()) {
            (Some((_, name, _)), _) => name.shown.clone(),
            (None, Some((ItemName { shown: key @ Step::Select(_), .. }, _))) => key.clone(),
            _ => stable.clone(),
        };
        self.then(shown, stable, self.0.schema.clone(), now.map(|(index, ..)| index), versions)
    }

    /// The path that goes on from here as `inner` does from its root.
    pub fn graft(&self, inner: &FieldPath) -> FieldPath {
        let step = |field_path: FieldPath, hop: &PathSegment| {
            field_path.then(hop.shown.clone(), hop.stable.clone(), hop.schema.clone(), hop.index, hop.versions.clone())
        };
        inner.hops().into_iter().fold(self.clone(), step)
    }

    pub fn schema(&self) -> &Schema {
        &self.0.schema
    }

    pub fn depth(&self) -> usize {
        self.0.depth
    }

    pub fn parent(&self) -> Option<&FieldPath> {
        self.0.parent.as_ref()
    }

    /// This path, then each shorter one down to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = &FieldPath> + Clone {
        std::iter::successors(Some(self), |field_path| field_path.parent())
    }

    pub fn up_to(&self, depth: usize) -> &FieldPath {
        self.ancestors().find(|field_path| field_path.depth() <= depth).unwrap_or(self)
    }

    /// The last step as people see it; none at the root.
    pub fn last(&self) -> Option<&Step> {
        self.parent().map(|_| &self.0.shown)
    }

    /// The last step if it is a key, else nothing.
    pub fn field(&self) -> &str {
        match self.last() {
            Some(Step::Key(key)) => key,
            _ => "",
        }
    }

    fn hops(&self) -> Vec<&PathSegment> {
        let mut hops: Vec<&PathSegment> =
            self.ancestors().map(|field_path| &*field_path.0).take(self.depth()).collect();
        hops.reverse();
        hops
    }

    pub fn path(&self) -> Path {
        Path(self.hops().into_iter().map(|hop| hop.shown.clone()).collect())
    }

    /// The path for storage, with items named as in the other version where that has them.
    pub fn stable(&self) -> Path {
        Path(self.hops().into_iter().map(|hop| hop.stable.clone()).collect())
    }

    /// The path for storage, with items named as they are now.
    pub fn current(&self) -> Path {
        let name = |hop: &PathSegment| match &hop.shown {
            Step::Index(_) => hop.versions.first().map_or(&hop.stable, |(name, _)| name).clone(),
            shown => shown.clone(),
        };
        Path(self.hops().into_iter().map(name).collect())
    }

    /// The path by keys and indices alone.
    pub fn positions(&self) -> Path {
        Path(self.hops().into_iter().map(|hop| hop.index.map_or_else(|| hop.shown.clone(), Step::Index)).collect())
    }

    /// The path as the table of kinds knows it: by its keys, with [`ITEM`] for each list item.
    pub fn keys_and_items(&self) -> Vec<&str> {
        let mut steps: Vec<&str> = self.ancestors().filter_map(FieldPath::last).map(key_or_item).collect();
        steps.reverse();
        steps
    }

    /// The id of [`FieldPath::stable`].
    pub fn id(&self) -> PathId {
        self.0.id
    }

    /// Whether the pattern and this path agree as far as the shorter one goes.
    pub fn follows(&self, pattern: &Path) -> bool {
        self.follows_in(pattern, usize::MAX)
    }

    /// As [`FieldPath::follows`], by what the items are now and not by what they were.
    pub fn follows_now(&self, pattern: &Path) -> bool {
        self.follows_in(pattern, 1)
    }

    fn follows_in(&self, pattern: &Path, versions: usize) -> bool {
        let hops = self.up_to(pattern.0.len()).ancestors();
        hops.filter(|field_path| field_path.depth() > 0)
            .all(|field_path| field_path.0.answers_to(&pattern.0[field_path.depth() - 1], versions))
    }

    /// Whether this is a place where a Secret keeps its values. It may stand in another resource, as in Helm's values.
    pub fn holds_secret(&self, name: Option<&ObjectName>) -> bool {
        self.0.secrecy == Secrecy::Values
            || name.is_none() && self.ancestors().any(|it| it.field() == "stringData")
            || name.is_some_and(|name| &*name.kind == "Secret")
                && (matches!(self.up_to(1).field(), "data" | "stringData")
                    || self.up_to(3).field() == "kubectl.kubernetes.io/last-applied-configuration")
    }
}

impl PathSegment {
    fn answers_to(&self, step: &Step, versions: usize) -> bool {
        let mut versions = self.versions.iter().take(versions);
        match (step, &self.shown) {
            (Step::Glob(glob), Step::Key(key)) => NameGlob::Glob(glob.clone()).matches(key),
            (Step::Glob(glob), _) => &**glob == "*",
            (Step::Key(key), Step::Key(own)) => key == own,
            (Step::Key(number), _) => number.parse().ok().is_some_and(|index| self.index == Some(index)),
            (Step::Index(index), _) if self.index.is_some() => self.index == Some(*index),
            (Step::Select(fields), Step::Select(own)) if self.versions.is_empty() => has_all(own, fields),
            (Step::Select(fields), _) if !self.versions.is_empty() => versions.any(|(name, item)| {
                fields.iter().all(|field @ (key, word)| {
                    let value = if key.is_empty() { Some(item) } else { item.get(key) };
                    value.and_then(selector_text).is_some_and(|text| word.matches(&text))
                        || matches!(name, Step::Select(own) if has_all(own, std::slice::from_ref(field)))
                })
            }),
            _ => *step == self.shown || versions.any(|(name, _)| name == step),
        }
    }
}

fn key_or_item(step: &Step) -> &str {
    if let Step::Key(key) = step { key } else { ITEM }
}

fn has_all(own: &[(Key, NameGlob)], wanted: &[(Key, NameGlob)]) -> bool {
    wanted.iter().all(|(key, word)| own.iter().any(|(field, text)| field == key && word.matches(text.text())))
}

/// Prints one path after another, and only what each does not share with the one before.
#[derive(Default)]
pub struct FieldPathPrinter {
    text: String,
    /// Each step's path, and where it ends in the text.
    steps: Vec<(FieldPath, usize)>,
}

impl FieldPathPrinter {
    pub fn print(&mut self, field_path: &FieldPath) -> &str {
        match field_path.parent() {
            Some(parent)
                if !self
                    .steps
                    .get(field_path.depth() - 1)
                    .is_some_and(|(own, _)| Arc::ptr_eq(&own.0, &field_path.0)) =>
            {
                self.print(parent);
                field_path.0.shown.print(&mut self.text);
                self.steps.push((field_path.clone(), self.text.len()));
            }
            _ => {
                self.steps.truncate(field_path.depth());
                self.text.truncate(self.steps.last().map_or(0, |(_, end)| *end));
            }
        }
        &self.text
    }

    /// The places between the steps of the last path.
    pub fn cuts(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().map(|(_, end)| *end).take(self.steps.len().saturating_sub(1))
    }
}
