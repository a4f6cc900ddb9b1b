//! Finds who last changed something in a blame.

use rustc_hash::FxHashMap;

use super::{Blame, BlamedResource};
use crate::git::CommitInfo;
use crate::resource::{Label, Trail};

pub struct Setters<'a> {
    blame: &'a Blame,
    resources: FxHashMap<Label, &'a BlamedResource>,
}

impl<'a> Setters<'a> {
    /// It is asked about labels whose files are named from `dir`.
    pub fn new(blame: &'a Blame, dir: &str) -> Self {
        Setters { blame, resources: blame.resources.iter().filter_map(|it| Some((it.label.below(dir)?, it))).collect() }
    }

    /// The newest commit to set anything at or below a place.
    pub fn last(&self, label: Option<&Label>, trail: &Trail) -> Option<CommitInfo> {
        let paths = [trail.stable(), trail.current()];
        let inside =
            self.resources.get(label?)?.fields.iter().filter(|it| paths.iter().any(|path| it.trail.follows(path)));
        let infos = inside.filter_map(|field| self.blame.commits.get(&field.commit));
        infos.max_by_key(|info| info.timestamp()).cloned()
    }
}
