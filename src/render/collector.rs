//! Gathers the inputs of a target. It follows symlinks, and refuses what lies outside the repository.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::failure::{FailureKind, RenderFailure};
use super::files::{Entry, ViewFiles};
use super::inputs::Inputs;
use super::options::RenderOptions;
use super::target::{RenderTarget, Tool};
use crate::base::{FileMode, RepoPath, join, parents, shown};

/// How many symlinks one path may pass through, as on Linux.
const MOST_SYMLINKS: usize = 40;

/// Where a path leads. The paths in here pass through no symlink.
pub enum Destination {
    File(String, Entry),
    Dir(String),
    Missing(String),
    /// The path leads into the submodule that is here.
    Submodule(String),
    Outside,
}

/// A path's destination, and the symlinks on the way there.
pub struct Route {
    pub destination: Destination,
    links: Vec<(String, Entry)>,
}

/// The inputs that have been found so far.
pub struct Collector<'a> {
    pub files: ViewFiles<'a>,
    pub options: &'a RenderOptions,
    pub inputs: Inputs,
    /// The directories of the charts that were added.
    pub charts: FxHashSet<String>,
    /// The directories that were added whole.
    whole_dirs: FxHashSet<String>,
    /// Whether a symlink that leads out of the repository is a reason not to render. A command may never read it.
    refuses_outside_links: bool,
}

impl<'a> Collector<'a> {
    pub fn new(files: ViewFiles<'a>, options: &'a RenderOptions, target: &RenderTarget) -> Collector<'a> {
        let inputs = Inputs { commit: files.commit, ..Inputs::default() };
        let refuses_outside_links = !matches!(target.tool, Tool::Command { .. });
        Collector {
            files,
            options,
            inputs,
            charts: FxHashSet::default(),
            whole_dirs: FxHashSet::default(),
            refuses_outside_links,
        }
    }

    /// Finds where `reference` leads from `dir`, and adds nothing. Kustomize and Helm resolve the `..` in a reference
    /// before they follow any symlink.
    pub fn route(&self, dir: &str, reference: &str) -> Result<Route> {
        let mut links = Vec::new();
        let Some(path) = join_lexically(dir, reference) else {
            return Ok(Route { destination: Destination::Outside, links });
        };
        let mut to_enter: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
        let mut here = String::new();
        while let Some(name) = to_enter.pop() {
            if name == ".." {
                let Some(parent) = parents(&here).next().map(str::to_owned) else {
                    return Ok(Route { destination: Destination::Outside, links });
                };
                here = parent;
                continue;
            }
            if name.is_empty() || name == "." {
                continue;
            }
            let next = join(&here, &name);
            match self.files.file(&next)? {
                Some(link) if link.mode() == FileMode::Symlink => {
                    let target = String::from_utf8_lossy(&self.files.bytes(&next, &link)?).into_owned();
                    links.push((next, link));
                    if target.starts_with('/') || links.len() > MOST_SYMLINKS {
                        return Ok(Route { destination: Destination::Outside, links });
                    }
                    to_enter.extend(target.rsplit('/').map(str::to_owned));
                }
                Some(entry) if entry.mode() == FileMode::Submodule => {
                    return Ok(Route { destination: Destination::Submodule(next), links });
                }
                Some(file) if to_enter.is_empty() => {
                    return Ok(Route { destination: Destination::File(next, file), links });
                }
                _ => here = next,
            }
        }
        let destination = if self.files.is_dir(&here)? { Destination::Dir(here) } else { Destination::Missing(here) };
        Ok(Route { destination, links })
    }

    /// Adds the symlinks of a route, and the file at its end. A directory's content is left to the caller.
    pub fn take(&mut self, route: Route) -> Destination {
        for (path, link) in route.links {
            self.add(&path, link);
        }
        match &route.destination {
            Destination::File(path, file) => self.add(path, file.clone()),
            Destination::Missing(path) | Destination::Submodule(path) => self.look_for(path),
            Destination::Dir(_) | Destination::Outside => {}
        }
        route.destination
    }

    /// Takes the route of a reference that the renderer will follow. `referrer` is the file or the flag that has it.
    pub fn follow(&mut self, referrer: &str, dir: &str, reference: &str) -> Result<Destination> {
        let route = self.route(dir, reference)?;
        let destination = self.take(route);
        let place = match &destination {
            Destination::Outside => "leads outside the repository".to_owned(),
            Destination::Submodule(path) => format!("is in the submodule {path}, and so outside the repository"),
            _ => return Ok(destination),
        };
        self.refuse(RenderFailure::outside(format!("{referrer} names `{reference}`, which {place}")));
        Ok(destination)
    }

    /// Adds a directory with all that is in it, and whatever its symlinks lead to.
    pub fn add_whole_dir(&mut self, dir: &str) -> Result<()> {
        if parents(dir).any(|parent| self.whole_dirs.contains(parent)) || !self.whole_dirs.insert(dir.to_owned()) {
            return Ok(());
        }
        self.look_for(dir);
        let mut links = Vec::new();
        for (path, entry) in self.files.whole_dir(dir)? {
            match &entry {
                Entry::Stored(tree) if tree.mode == FileMode::Directory => {
                    links.extend(self.files.store.symlinks_in(tree.oid)?.iter().map(|link| join(&path, link)));
                }
                _ if entry.mode() == FileMode::Symlink => links.push(path.to_string()),
                _ => {}
            }
            self.inputs.has_uncommitted |= matches!(entry, Entry::Loaded(_));
            self.inputs.entries.insert(path, entry);
        }
        for link in links {
            let route = self.route("", &link)?;
            match self.take(route) {
                Destination::Dir(linked) => self.add_whole_dir(&linked)?,
                Destination::Outside if self.refuses_outside_links => {
                    self.refuse(RenderFailure::outside(format!("the symlink {link} leads outside the repository")));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Adds the files at or under `path` that Git ignores, as the work tree has them. It says whether there are any.
    pub fn add_ignored(&mut self, path: &str) -> Result<bool> {
        let ignored = self.files.store.ignored_files(path)?;
        for file in ignored.iter() {
            if let Some(blob) = self.files.store.work_file(file)? {
                self.inputs.ignored.insert(RepoPath::new(file.as_str()));
                self.add(file, Entry::Loaded(blob));
            }
        }
        Ok(!ignored.is_empty())
    }

    /// Adds what the user's command may read.
    pub fn add_command_inputs(&mut self, dir: &str, inputs: &[RepoPath]) -> Result<()> {
        if inputs.is_empty() {
            self.add_whole_dir("")?;
        }
        match self.follow("the command line", "", dir)? {
            Destination::Dir(dir) => self.add_whole_dir(&dir)?,
            _ => self.refuse_as_missing(dir, "is no directory"),
        }
        for input in inputs {
            if let Destination::Dir(dir) = self.follow("--render-input", "", input)? {
                self.add_whole_dir(&dir)?;
            }
        }
        Ok(())
    }

    /// Notes that the renderer would fetch something. `refusal` counts unless the user allows that.
    pub fn add_remote(&mut self, refusal: RenderFailure) {
        self.inputs.has_remote = true;
        if !self.options.allows_remote {
            self.refuse(refusal);
        }
    }

    /// Notes a reason not to run the renderer. The first one counts.
    pub fn refuse(&mut self, failure: RenderFailure) {
        self.inputs.refusal.get_or_insert(failure);
    }

    /// Notes that the target is not there.
    pub fn refuse_as_missing(&mut self, dir: &str, fault: &str) {
        let hint = "name a directory that has a kustomization or a Chart.yaml, or pass --render-with COMMAND";
        self.refuse(RenderFailure::new(FailureKind::NoTarget, format!("{} {fault}", shown(dir)), hint));
    }

    pub fn look_for(&mut self, path: &str) {
        self.inputs.looked_for.insert(RepoPath::new(path));
    }

    fn add(&mut self, path: &str, entry: Entry) {
        self.look_for(path);
        self.inputs.has_uncommitted |= matches!(entry, Entry::Loaded(_));
        self.inputs.entries.insert(RepoPath::new(path), entry);
    }
}

/// The path from the root that `reference` names from `dir`, unless it is absolute or leads above the root.
fn join_lexically(dir: &str, reference: &str) -> Option<String> {
    if reference.starts_with('/') {
        return None;
    }
    let mut names = Vec::new();
    for name in dir.split('/').chain(reference.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()?),
            _ => names.push(name),
        }
    }
    Some(names.join("/"))
}
