//! Chooses a target's tool, finds its inputs, and renders them through the cache.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use anyhow::Result;
use regex::bytes::Regex;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::chart_inputs::add_release;
use super::collector::{Collector, Destination};
use super::failure::{FailureKind, RenderFailure};
use super::files::{Entry, FileStore};
use super::inputs::Inputs;
use super::kustomize_inputs::add_overlay;
use super::options::RenderOptions;
use super::process::{self, Ending};
use super::program::Program;
use super::scratch::Scratch;
use super::target::{CHART_FILE, RenderTarget, Tool};
use crate::base::{Blob, Memo, RepoPath, problem, shown};
use crate::format::MAX_FILE_BYTES;
use crate::git::{Cache, Repo, RepoView};

/// On small inputs, a third of the time of Kustomize and Helm goes to Go's garbage collector, unless it is told to wait
/// longer. On inputs of more bytes than this, waiting would take too much memory.
const SMALL_INPUTS_BYTES: usize = 1 << 20;

/// What the renderer printed, or why it failed.
pub type Rendering = Result<Arc<[u8]>, RenderFailure>;

/// A digest of all that a rendering depends on: the target, its inputs, the arguments and the program's version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct RenderKey(u128);

/// Renders any target in any state of one repository. Threads can share it.
pub struct Renderer<'r> {
    store: FileStore<'r>,
    options: RenderOptions,
    cache: Cache,
    /// The program of each tool, by the tool's name.
    programs: Memo<String, Result<Arc<Program>, RenderFailure>>,
    time_limit: OnceLock<Duration>,
}

impl<'r> Renderer<'r> {
    pub fn new(repo: &'r Repo, options: RenderOptions) -> Renderer<'r> {
        let cache = Cache::new(Some(Cache::dir_in(repo)), b"renderings");
        Renderer { store: FileStore::new(repo), options, cache, programs: Memo::default(), time_limit: OnceLock::new() }
    }

    /// The same renderer, but one that neither reads nor writes the cache.
    pub fn without_cache(self) -> Renderer<'r> {
        Renderer { cache: Cache::off(), ..self }
    }

    pub fn repo(&self) -> &'r Repo {
        self.store.repo
    }

    pub fn options(&self) -> &RenderOptions {
        &self.options
    }

    /// The cache of renderings. It can also keep what is derived from one, under its [`Renderer::key`].
    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// The target in `dir`, with the tool that the options or the directory's files call for.
    pub fn target(&self, view: &RepoView, dir: &RepoPath) -> Result<RenderTarget> {
        let target_with = |tool| RenderTarget { dir: dir.clone(), tool };
        let overlay = target_with(Tool::Kustomize);
        let collector = Collector::new(self.store.view(view)?, &self.options, &overlay);
        let target = if let Some(line) = &self.options.command {
            target_with(Tool::Command { line: line.clone(), inputs: self.options.command_inputs.clone() })
        } else if matches!(collector.route(dir, CHART_FILE)?.destination, Destination::File(..)) {
            target_with(Tool::Helm { values: self.options.values.clone() })
        } else if self.options.values.is_empty() {
            overlay
        } else {
            let cause = format!("--values is for a chart, and {} has no {CHART_FILE}", shown(dir));
            return Err(problem(cause, "name the chart's directory, or leave --values out"));
        };
        match self.inputs(&target, view)?.refusal {
            Some(refusal) if refusal.kind == FailureKind::NoTarget => Err(refusal.into_error()),
            _ => Ok(target),
        }
    }

    /// What the target reads in a state of the repository. A target that is missing or broken there has inputs too.
    pub fn inputs(&self, target: &RenderTarget, view: &RepoView) -> Result<Inputs> {
        let mut collector = Collector::new(self.store.view(view)?, &self.options, target);
        match &target.tool {
            Tool::Kustomize => add_overlay(&mut collector, &target.dir)?,
            Tool::Helm { values } => add_release(&mut collector, &target.dir, values)?,
            Tool::Command { inputs, .. } => collector.add_command_inputs(&target.dir, inputs)?,
        }
        Ok(collector.inputs)
    }

    /// Every file and symlink of the inputs, with its filter undone.
    pub fn read(&self, inputs: &Inputs) -> Result<BTreeMap<RepoPath, Blob>> {
        let mut stored = Vec::new();
        let mut loaded = Vec::new();
        for (path, entry) in &inputs.entries {
            match entry {
                Entry::Stored(entry) => stored.extend(self.store.files_in(path, *entry)?),
                Entry::Loaded(blob) => loaded.push((path.clone(), blob.clone())),
            }
        }
        let stored = self.store.read_stored(inputs.commit, stored)?;
        let mut files: BTreeMap<_, _> = stored.into_iter().map(|(path, blob)| (RepoPath::new(path), blob)).collect();
        files.extend(loaded);
        files.retain(|path, _| !inputs.removed.contains(path));
        Ok(files)
    }

    /// Renders the inputs, unless the cache has the result.
    pub fn render(&self, target: &RenderTarget, inputs: &Inputs) -> Rendering {
        if let Some(refusal) = &inputs.refusal {
            return Err(refusal.clone());
        }
        let key = self.key(target, inputs)?;
        if let Some(rendering) = self.cache.get(&key) {
            return rendering;
        }
        let rendering = self.render_afresh(target, inputs);
        let may_store = match &rendering {
            Ok(output) => self.may_store(target, inputs, output),
            // A message can quote any input.
            Err(failure) => failure.is_lasting() && !inputs.has_uncommitted && self.may_store(target, inputs, b""),
        };
        if may_store {
            self.cache.put(&key, &rendering);
        }
        rendering
    }

    /// Renders the inputs, and neither reads nor writes the cache.
    pub fn render_afresh(&self, target: &RenderTarget, inputs: &Inputs) -> Rendering {
        if let Some(refusal) = &inputs.refusal {
            return Err(refusal.clone());
        }
        let program = self.program(&target.tool)?;
        let files = self.read(inputs).map_err(RenderFailure::system)?;
        if let Some((path, _)) = files.iter().find(|(_, blob)| self.repo().is_stand_in(blob)) {
            let cause = format!("{path} is too large to read, and is an input of {}", shown(&target.dir));
            let hint = "move it elsewhere; with --render-with, name what the command reads by --render-input";
            return Err(RenderFailure::new(FailureKind::TooLarge, cause, hint));
        }
        let scratch = Scratch::with_files(&files)?;
        let mut command = program.command(target, &scratch);
        if !self.options.allows_remote {
            process::keep_off_the_network(&mut command);
        }
        let input_bytes: usize = files.values().map(|blob| blob.bytes.len()).sum();
        if input_bytes <= SMALL_INPUTS_BYTES && std::env::var_os("GOGC").is_none() {
            command.env("GOGC", "400");
        }
        drop(files);
        tracing::debug!(dir = %target.dir, commit = ?inputs.commit, "rendering");
        let ending = process::run(&mut command, scratch.root(), self.time_limit()).map_err(RenderFailure::system)?;
        self.rendering_of(target, &scratch, ending)
    }

    /// The key under which the cache keeps a rendering of these inputs.
    pub fn key(&self, target: &RenderTarget, inputs: &Inputs) -> Result<RenderKey, RenderFailure> {
        let program = self.program(&target.tool)?;
        let parts = (target, inputs.digest(), &program.identity, self.options.allows_remote);
        Ok(RenderKey(xxh3_128(&postcard::to_stdvec(&parts).map_err(RenderFailure::system)?)))
    }

    /// Whether the output, and what is derived from it, may be kept on disk. It may not if it could go stale, or if it
    /// could hold a secret that the repository does not have in the clear.
    pub fn may_store(&self, target: &RenderTarget, inputs: &Inputs, output: &[u8]) -> bool {
        let runs_other_programs = self.options.runs_other_programs(&target.tool);
        let may_have_fetched = inputs.has_remote || runs_other_programs && self.options.allows_remote;
        if may_have_fetched || !inputs.ignored.is_empty() {
            return false;
        }
        let has_other_sources =
            runs_other_programs || inputs.has_uncommitted || self.options.has_argument(&target.tool, "--set");
        if has_other_sources && has_secret(output) {
            return false;
        }
        self.read(inputs).is_ok_and(|files| !files.values().any(|blob| blob.is_encrypted() || blob.is_locked))
    }

    fn rendering_of(&self, target: &RenderTarget, scratch: &Scratch, ending: Ending) -> Rendering {
        let (name, dir) = (target.tool.name(), shown(&target.dir));
        match ending {
            Ending::Output(output) => Ok(output.into()),
            Ending::TimedOut => {
                let cause = format!("`{name}` did not end within {} s on {dir}", self.time_limit().as_secs());
                let hint = "if it needs longer, set unit.execTimeout in your Git config";
                Err(RenderFailure::new(FailureKind::TimedOut, cause, hint))
            }
            Ending::TooLarge => {
                let cause = format!("`{name}` printed more than {} MiB for {dir}", MAX_FILE_BYTES >> 20);
                Err(RenderFailure::new(FailureKind::TooLarge, cause, "render a smaller part of it"))
            }
            Ending::Failed { status, message } => {
                let message = scratch.with_repository_paths(&message);
                let message = from_first_error(&message);
                let status_text = status.to_string();
                let failure = RenderFailure::of_build(target, if message.is_empty() { &status_text } else { message });
                // Kustomize and Helm exit with 1. Any other status is a crash, a signal or a broken shim.
                let may_pass = status.code() != Some(1)
                    || self.options.allows_remote
                    || self.options.runs_other_programs(&target.tool);
                Err(if may_pass { failure.passing() } else { failure })
            }
        }
    }

    fn program(&self, tool: &Tool) -> Result<Arc<Program>, RenderFailure> {
        self.programs.get(&tool.name().to_owned(), || Program::find(tool, &self.options).map(Arc::new))
    }

    fn time_limit(&self) -> Duration {
        *self.time_limit.get_or_init(|| self.repo().exec_timeout())
    }
}

/// A renderer's message without the warnings that come before its error.
fn from_first_error(message: &str) -> &str {
    let error = message.strip_prefix("Error: ").or_else(|| Some(message.split_once("\nError: ")?.1));
    error.unwrap_or(message).trim()
}

/// Whether YAML or JSON may hold a Kubernetes Secret.
fn has_secret(output: &[u8]) -> bool {
    static SECRET: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"(?-u)kind["']?\s*:\s*["']?Secret\b"#).ok());
    SECRET.as_ref().is_none_or(|pattern| pattern.is_match(output))
}
