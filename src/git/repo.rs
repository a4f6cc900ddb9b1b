//! Finding the repository, and asking it about revisions.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::attribute_cache::AttributeCache;
use super::batch::ObjectReader;
use super::command::{Git, failure};
use super::convert::ConversionState;
use super::packs::Packs;
use super::refs::ListedRef;
use super::warnings;
use crate::base::{Blob, Bytes, FileMode, Memo, Oid, Problem, RepoPath, problem};

/// A Git repository: the user's, or our copy of an upstream.
pub struct Repo {
    /// The Git directory of this work tree, such as `.git` or `.git/worktrees/name`.
    pub git_dir: PathBuf,
    /// The Git directory that all linked worktrees share.
    pub common_dir: PathBuf,
    /// The root of the work tree. A bare repository has none.
    pub root: Option<PathBuf>,
    /// The current directory.
    pub prefix: RepoPath,
    /// If this is our copy of an upstream, the user's repository, whose filters and keys serve the copy too.
    home: Option<Box<Repo>>,
    /// A file of more bytes than this is not read. See [`Repo::stand_in`].
    pub(super) largest_file: usize,
    /// The blobs that listings have read, if they are kept. See [`Repo::keeping_blobs`].
    pub(super) kept_blobs: Option<Mutex<FxHashMap<Oid, Blob>>>,
    /// The `git cat-file` processes that are running and not in use.
    pub(super) idle_readers: Mutex<Vec<ObjectReader>>,
    pub(super) packs: Packs,
    /// The result of [`Repo::replace_refs`].
    pub(super) replace_refs: OnceLock<Vec<u8>>,
    /// The remote from which a partial clone gets what it lacks.
    pub(super) promisor: OnceLock<Option<String>>,
    /// The bytes that all stand-ins share.
    stand_in_bytes: OnceLock<Bytes>,
    pub(super) attributes: AttributeCache,
    pub(super) conversions: ConversionState,
    /// The URLs with credentials that the user has typed, which serve until the command ends.
    pub(super) typed_urls: Mutex<Vec<String>>,
    /// What each remote has answered when it was asked for its refs, which happens once in a command.
    pub(super) remote_refs: Memo<String, Result<Arc<[ListedRef]>, Problem>>,
    /// Whether the settings ask for colour, by whether the output is a terminal.
    pub(super) color_choices: Memo<bool, bool>,
    /// If this is a copy of an upstream, the settings that let its commands reach that upstream.
    pub(super) lent_settings: Vec<(String, String)>,
}

/// The variables that say where a repository is. Git sets some of them for hooks, relative to the current directory.
pub const LOCATION_VARIABLES: &[&str] =
    &["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"];

impl Repo {
    /// The repository around the current directory.
    pub fn discover() -> Result<Repo> {
        let query = [
            "rev-parse",
            "--path-format=absolute",
            "--git-dir",
            "--git-common-dir",
            "--show-prefix",
            "--show-toplevel",
        ];
        let output = Git::new().args(query).output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        // Without a work tree only the last question fails.
        let mut lines = text.lines();
        let (Some(git_dir), Some(common_dir)) = (lines.next(), lines.next()) else {
            return Err(problem(
                failure(&output).to_string(),
                "run this inside a Git repository, or make one with `git init`",
            ));
        };
        let prefix = RepoPath::new(lines.next().unwrap_or("").trim_end_matches('/'));
        let root = lines.next().map(PathBuf::from);
        Ok(Repo { common_dir: common_dir.into(), root, prefix, ..Repo::bare(git_dir.into()) })
    }

    /// What stands for the repository when files from outside any are printed. It names paths as they are, and has only
    /// the user's global settings.
    pub fn none() -> Repo {
        Repo::bare("/dev/null".into())
    }

    /// Our copy of an upstream, which is a bare repository in `dir`.
    pub(super) fn upstream_copy(&self, dir: PathBuf) -> Repo {
        let home =
            Repo { common_dir: self.common_dir.clone(), root: self.root.clone(), ..Repo::bare(self.git_dir.clone()) };
        Repo { home: Some(Box::new(home)), ..Repo::bare(dir) }
    }

    /// The user's repository, which is this one unless this is a copy of an upstream.
    pub(super) fn home(&self) -> &Repo {
        self.home.as_deref().unwrap_or(self)
    }

    /// Whether this is our copy of an upstream.
    pub(super) fn is_upstream_copy(&self) -> bool {
        self.home.is_some()
    }

    fn bare(dir: PathBuf) -> Repo {
        Repo {
            git_dir: dir.clone(),
            common_dir: dir,
            root: None,
            prefix: RepoPath::root(),
            home: None,
            conversions: ConversionState::default(),
            typed_urls: Mutex::default(),
            remote_refs: Memo::default(),
            color_choices: Memo::default(),
            lent_settings: Vec::new(),
            largest_file: usize::MAX,
            kept_blobs: None,
            idle_readers: Mutex::default(),
            packs: Packs::default(),
            replace_refs: OnceLock::new(),
            promisor: OnceLock::new(),
            attributes: AttributeCache::default(),
            stand_in_bytes: OnceLock::new(),
        }
    }

    /// Leaves files of more than this many bytes unread. It suits commands that only read files as data, and would
    /// refuse to parse a larger one anyway.
    pub fn reading_up_to(self, largest_file: usize) -> Repo {
        Repo { largest_file, ..self }
    }

    /// Keeps each file that is read in memory. It suits commands that read many commits with mostly the same files.
    pub fn keeping_blobs(self) -> Repo {
        Repo { kept_blobs: Some(Mutex::default()), ..self }
    }

    /// What takes the place of a file that is too large to read: zeros, one byte more than the limit.
    pub(super) fn stand_in(&self, mode: FileMode) -> Blob {
        let bytes = self.stand_in_bytes.get_or_init(|| vec![0; self.largest_file.saturating_add(1)].into());
        Blob::new(mode, bytes.clone())
    }

    /// Whether the blob stands in for a file that was too large to read.
    pub fn is_stand_in(&self, blob: &Blob) -> bool {
        self.stand_in_bytes.get().is_some_and(|bytes| bytes.is_clone_of(&blob.bytes))
    }

    /// A `git` command that runs in this repository, from the root of its work tree.
    pub(super) fn git(&self) -> Git {
        let mut git = Git::new();
        for name in LOCATION_VARIABLES {
            match std::env::var_os(name).and_then(|location| std::path::absolute(location).ok()) {
                Some(location) if !self.is_upstream_copy() => git.command.env(name, location),
                _ => git.command.env_remove(name),
            };
        }
        match &self.root {
            Some(root) => {
                git.command.current_dir(root);
                if std::env::var_os("GIT_DIR").is_some() { git.env("GIT_WORK_TREE", root) } else { git }
            }
            None if self.lent_settings.is_empty() => git.env("GIT_DIR", &self.git_dir),
            None => self.home().with_settings(git.env("GIT_DIR", &self.git_dir), &self.lent_settings),
        }
    }

    /// The root of the work tree. In a bare repository it is an error.
    pub fn work_tree(&self) -> Result<&Path> {
        self.root
            .as_deref()
            .ok_or_else(|| problem("this repository has no work tree", "run this in a clone that has one"))
    }

    /// The directory for our caches and copies of upstreams, which all worktrees share.
    pub fn data_dir(&self) -> PathBuf {
        self.common_dir.join("config-blame")
    }

    /// The commit that `rev` names, if it names one.
    pub fn try_commit(&self, rev: &str) -> Result<Option<Oid>> {
        // A suffix would become part of the text that `:/text` searches for.
        let rev = if rev.starts_with(":/") { rev.to_owned() } else { format!("{rev}^{{commit}}") };
        // With `--quiet`, Git would not say that a name is ambiguous, or that a date is before the start of a reflog.
        let output = self.git().args(["rev-parse", "--verify", "--end-of-options", &rev]).output()?;
        if output.status.success() {
            // The label is translated, so it cannot be asked for. The lines of `GIT_TRACE` start with the time.
            let messages = String::from_utf8_lossy(&output.stderr);
            messages.lines().filter(|line| line.starts_with(char::is_alphabetic)).for_each(warnings::keep);
        }
        Ok(Oid::from_hex(String::from_utf8_lossy(&output.stdout).trim()))
    }

    /// The commit that `rev` names. It is an error if it names none.
    pub fn commit(&self, rev: &str) -> Result<Oid> {
        let hint = "`git log --oneline --all` lists the commits here; `git fetch` gets newer ones";
        self.try_commit(rev)?.ok_or_else(|| problem(format!("unknown revision `{rev}`"), hint))
    }

    /// The commit that is checked out, or `None` before the first commit.
    pub fn head(&self) -> Result<Option<Oid>> {
        self.try_commit("HEAD")
    }

    /// The full name of the ref that `rev` is, such as `refs/heads/main`.
    pub fn ref_name(&self, rev: &str) -> Option<String> {
        let query = ["rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", rev];
        self.git().args(query).text().ok().filter(|name| !name.is_empty())
    }

    /// Whether `old` is `new` or one of its ancestors.
    pub fn is_ancestor(&self, old: Oid, new: Oid) -> Result<bool> {
        let output = self.git().args(["merge-base", "--is-ancestor", &old.to_string(), &new.to_string()]).output()?;
        Ok(output.status.success())
    }

    /// The best common ancestors of `one` and a merge of the `others`.
    pub fn merge_bases(&self, one: Oid, others: &[Oid]) -> Result<Vec<Oid>> {
        let commits = [one].into_iter().chain(others.iter().copied()).map(|commit| commit.to_string());
        let output = self.git().args(["merge-base", "--all"]).args(commits).output()?;
        Ok(String::from_utf8_lossy(&output.stdout).lines().filter_map(Oid::from_hex).collect())
    }

    /// Where Git looks for one of its own files, such as `hooks` or `index`.
    pub fn git_path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.git().args(["rev-parse", "--path-format=absolute", "--git-path", name]).text()?.into())
    }
}
