//! Renders a target's revisions, and marks the renderings as if they were the versions of one file.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::ahead::each_in_order;
use super::checkpoint::{Checkpoint, Unrendered};
use super::plan::{Planner, Revision, Start, ancestors_of};
use crate::base::{Oid, Progress, UnitPath};
use crate::blame::attribute::Attribute;
use crate::blame::blamed_resource::{Attributed, join_marks_and_provenance};
use crate::blame::file_group::ResourceToBlame;
use crate::blame::file_marks::FileMarks;
use crate::blame::marker::WalkOptions;
use crate::blame::once_map::OnceMap;
use crate::blame::version_reader::VersionReader;
use crate::blame::versions::{MarkedVersion, MarkedVersions, NewVersion};
use crate::blame::walk::{cache_salt, is_checkpoint};
use crate::blame::warning::BlameWarning;
use crate::format::yaml::Yaml;
use crate::git::{Cache, RepoView};
use crate::render::{Inputs, InputsDigest, RenderFailure, RenderTarget, Renderer, Rendering};

/// The target as the query's view has it.
#[derive(Clone, Copy)]
pub struct Current<'a> {
    pub view: &'a RepoView,
    pub target: &'a RenderTarget,
    pub inputs: &'a Inputs,
    pub output: &'a Arc<[u8]>,
}

/// Walks the history of one target's renderings.
pub struct RenderedWalker<'a> {
    renderings: Renderings<'a>,
    options: WalkOptions,
    progress: &'a dyn Progress,
    history_cache: Cache,
    /// A hash of the options, which is part of each checkpoint's key.
    salt: [u8; 16],
    /// The revisions that the latest walk looked through, oldest first. Each comes with its position, or with that of
    /// the checkpoint that lists it.
    unrendered: RefCell<Vec<(u32, Unrendered)>>,
}

/// Renders revisions for any thread.
struct Renderings<'a> {
    renderer: &'a Renderer<'a>,
    current: Current<'a>,
    /// For each set of inputs that has been tried, why it does not render, if it does not.
    failures: OnceMap<(RenderTarget, InputsDigest), Option<RenderFailure>>,
}

impl Renderings<'_> {
    /// Renders a revision that has the target.
    fn of_revision(&self, revision: &Revision) -> Result<Rendering> {
        if revision.commit.is_zero() {
            return Ok(Ok(self.current.output.clone()));
        }
        self.of(&revision.target, &self.renderer.inputs(&revision.target, &RepoView::Commit(revision.commit))?)
    }

    /// A thread that asks for the inputs that another is rendering waits, and then finds the result in the cache.
    fn of(&self, target: &RenderTarget, inputs: &Inputs) -> Result<Rendering> {
        // The marks must fit the very text that is shown, and a second run of the renderer may give another.
        if target == self.current.target && inputs.digest() == self.current.inputs.digest() {
            return Ok(Ok(self.current.output.clone()));
        }
        let mut fresh = None;
        let failure = self.failures.get_or_compute((target.clone(), inputs.digest()), || {
            Ok(Arc::new(fresh.insert(self.renderer.render(target, inputs)).as_ref().err().cloned()))
        })?;
        match &*failure {
            Some(failure) if failure.stops_all() => Err(failure.clone().into_error()),
            Some(failure) => Ok(Err(failure.clone())),
            None => Ok(fresh.unwrap_or_else(|| self.renderer.render(target, inputs))),
        }
    }
}

impl Attribute for RenderedWalker<'_> {
    /// A rendering costs far more than another pass over the cached ones, so the steps are small.
    fn version_limits(&self) -> &'static [usize] {
        &[2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]
    }

    fn attribute(&self, resources: &[&ResourceToBlame], version_limit: Option<usize>) -> Result<Vec<Attributed>> {
        let marks = self.marks(version_limit)?;
        let attributed = resources.iter().map(|resource| {
            let marks = resource.place.and_then(|place| marks.resources.get(place.position));
            join_marks_and_provenance(resource, marks, Oid::UNCOMMITTED)
        });
        Ok(attributed.collect())
    }
}

impl<'a> RenderedWalker<'a> {
    pub fn new(
        renderer: &'a Renderer<'a>,
        current: Current<'a>,
        options: WalkOptions,
        progress: &'a dyn Progress,
    ) -> Self {
        let repo = renderer.repo();
        let history_cache = Cache::new(Some(Cache::dir_in(repo)), &options.history_overrides);
        let salt = cache_salt(repo, &options);
        let renderings = Renderings { renderer, current, failures: OnceMap::new() };
        RenderedWalker { renderings, options, progress, history_cache, salt, unrendered: RefCell::default() }
    }

    /// The warning about the revisions that were looked through, if there were any.
    pub fn warning(&self) -> Option<BlameWarning> {
        let unrendered = self.unrendered.borrow();
        let (_, newest) = unrendered.last()?;
        let count = unrendered.iter().unique_by(|(_, revision)| revision.commit).count();
        Some(BlameWarning::Unrendered { count, newest: newest.commit, why: newest.why.clone() })
    }

    /// The marks of the current rendering.
    fn marks(&self, version_limit: Option<usize>) -> Result<Arc<FileMarks>> {
        self.unrendered.take();
        let Renderings { renderer, current: Current { view, target, inputs, .. }, .. } = self.renderings;
        let start_at = |commit, target: &RenderTarget, inputs: &Inputs, newer_revisions| {
            let is_at_limit = version_limit.is_some_and(|limit| newer_revisions >= limit);
            self.load_checkpoint(commit, target, inputs).map(Start::Marked).or(is_at_limit.then_some(Start::Limit))
        };
        let planner =
            Planner { renderer, history_cache: &self.history_cache, view, target, inputs, start_at: &start_at };
        let revisions = planner.revisions()?;
        if let [Revision { position, start: Some(Start::Marked(checkpoint)), .. }] = &revisions[..] {
            return Ok(self.start_from(*position, checkpoint));
        }
        let marks = self.walk(&revisions)?;
        // A long walk can fill the cache, and the current rendering was stored before all others.
        if let Ok(key) = renderer.key(target, inputs) {
            renderer.cache().renew(&key);
        }
        Ok(marks)
    }

    /// Takes over what a checkpoint has looked through, and returns its marks.
    fn start_from(&self, position: u32, checkpoint: &Checkpoint) -> Arc<FileMarks> {
        self.unrendered.borrow_mut().extend(checkpoint.unrendered.iter().map(|revision| (position, revision.clone())));
        checkpoint.marks.clone()
    }

    /// Marks the revisions, oldest first, and returns the marks of the last.
    fn walk(&self, revisions: &[Revision]) -> Result<Arc<FileMarks>> {
        let is_complete = !revisions.iter().any(|revision| matches!(revision.start, Some(Start::Limit)));
        let committed = revisions.iter().rev().filter(|revision| !revision.commit.is_zero());
        let to_save = committed.enumerate().filter(|(behind, _)| is_complete && is_checkpoint(*behind));
        let to_save = to_save.map(|(_, revision)| revision.position).collect_vec();
        tracing::debug!(revisions = revisions.len(), is_complete, "cache miss: the newest revision has no marks yet");
        self.progress.expect(revisions.len());

        let renderings = &self.renderings;
        let render = |revision: &Revision| revision.digest.map(|_| renderings.of_revision(revision)).transpose();
        let mut marked = MarkedVersions::new(revisions.iter().map(|revision| &revision.parents));
        each_in_order(revisions, render, |revision, rendering| {
            let parents = marked.at(&revision.parents);
            let rendering = rendering?;
            let rendered = match &rendering {
                Some(rendering) => self.visit(revision, rendering, &parents, &marked)?,
                None => None,
            };
            if let (Some(version), Some(Ok(output)), None) = (&rendered, &rendering, &revision.start)
                && to_save.contains(&revision.position)
            {
                self.save_checkpoint(revision, revisions, output, &version.marks)?;
            }
            let version = match (rendered, &revision.start) {
                (Some(version), _) => version,
                (None, Some(Start::Limit)) => MarkedVersion::unknown(Some(revision.commit)),
                (None, _) => MarkedVersion::stand_in(&parents),
            };
            marked.add(revision.position, &revision.parents, version);
            self.progress.step();
            Ok(())
        })?;
        Ok(marked.latest.marks.clone())
    }

    /// Parses a revision's rendering, and marks it unless its marks are known. None if it must be looked through.
    fn visit(
        &self,
        revision: &Revision,
        rendering: &Rendering,
        parents: &[Option<Arc<MarkedVersion>>],
        marked: &MarkedVersions,
    ) -> Result<Option<Arc<MarkedVersion>>> {
        let output = match rendering {
            Ok(output) => output,
            Err(failure) => {
                self.look_through(revision, failure.cause.clone(), failure.is_lasting());
                return Ok(None);
            }
        };
        let reader = VersionReader::opening_embedded(&Yaml);
        let Some(text) = reader.read(output.to_vec(), marked.similar_text(parents)) else {
            self.look_through(revision, "its output is neither YAML nor JSON".to_owned(), true);
            return Ok(None);
        };
        // Every revision is named after today's directory, so that a move changes no resource's name.
        let resources = text.resources(&UnitPath::new(&*self.renderings.current.target.dir));
        let blob = digest_of(output);
        let marks = match &revision.start {
            Some(Start::Marked(checkpoint)) => self.start_from(revision.position, checkpoint),
            Some(Start::Limit) => Arc::new(FileMarks { blob, ..FileMarks::default() }).filled_in(&resources),
            None => {
                let version = NewVersion { commit: revision.commit, blob, resources: &resources, reader };
                Arc::new(version.mark(parents.to_vec(), &self.options, |_, _| Ok(()))?)
            }
        };
        Ok(Some(MarkedVersion::new(Arc::new(text), resources, marks)))
    }

    fn look_through(&self, revision: &Revision, why: String, is_lasting: bool) {
        tracing::debug!(commit = %revision.commit, why, "a revision does not render, so its parents stand in for it");
        self.unrendered.borrow_mut().push((revision.position, Unrendered { commit: revision.commit, why, is_lasting }));
    }

    /// The key of the checkpoint at a commit. It is None for a log, because cached marks have no earlier values.
    fn checkpoint_key(&self, commit: Oid, target: &RenderTarget, inputs: &Inputs) -> Option<impl Serialize + use<>> {
        if self.options.keeps_log {
            return None;
        }
        let render_key = self.renderings.renderer.key(target, inputs).ok()?;
        Some(("rendered marks", self.salt, commit, render_key, self.renderings.current.target.dir.clone()))
    }

    /// The marks that an earlier run made for a commit, if they are of the text that it renders to now.
    fn load_checkpoint(&self, commit: Oid, target: &RenderTarget, inputs: &Inputs) -> Option<Checkpoint> {
        let checkpoint: Checkpoint =
            self.renderings.renderer.cache().get(&self.checkpoint_key(commit, target, inputs)?)?;
        let output = self.renderings.of(target, inputs).ok()?.ok()?;
        (checkpoint.marks.blob == digest_of(&output)).then_some(checkpoint)
    }

    /// Stores the marks of one of a walk's revisions, unless another run could give better ones.
    fn save_checkpoint(
        &self,
        revision: &Revision,
        all: &[Revision],
        output: &[u8],
        marks: &Arc<FileMarks>,
    ) -> Result<()> {
        let renderer = self.renderings.renderer;
        let (ancestors, so_far) = (ancestors_of(revision.position, all), self.unrendered.borrow());
        let on_the_way = so_far.iter().filter(|(position, _)| ancestors.contains(position));
        let unrendered = on_the_way.map(|(_, it)| it.clone()).unique_by(|it| it.commit).collect_vec();
        if unrendered.iter().any(|revision| !revision.is_lasting) || renderer.repo().has_read_locked_version() {
            return Ok(());
        }
        let inputs = renderer.inputs(&revision.target, &RepoView::Commit(revision.commit))?;
        // Marks hold the names of deleted list items, which may be as secret as the output.
        if renderer.may_store(&revision.target, &inputs, output)
            && let Some(key) = self.checkpoint_key(revision.commit, &revision.target, &inputs)
        {
            renderer.cache().put(&key, &Checkpoint { marks: marks.clone(), unrendered });
        }
        Ok(())
    }
}

/// What a rendering has in place of a blob's id.
pub fn digest_of(output: &[u8]) -> Option<Oid> {
    Oid::from_bytes(&Sha256::digest(output))
}
