//! Finding the repository, and asking it about revisions, paths and settings.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};

use super::attributes::AttributeCache;
use super::command::{Git, failure};
use super::objects::ObjectReader;
use crate::base::{Blob, FileMode, Oid, RepoPath, problem};

pub struct Repo {
    pub git_dir: PathBuf,
    /// What linked worktrees share.
    pub common_dir: PathBuf,
    /// None in a bare repository.
    pub root: Option<PathBuf>,
    /// The current directory.
    pub prefix: RepoPath,
    /// It is our own copy of an upstream, which the user's environment does not describe.
    pub(super) private: bool,
    /// A larger file is not read, and a stand-in that is just too large takes its place.
    pub(super) largest_file: usize,
    pub(super) readers: Mutex<Vec<ObjectReader>>,
    /// The remote from which a partial clone gets what it lacks.
    pub(super) promisor: OnceLock<Option<String>>,
    pub(super) oversized: OnceLock<Arc<[u8]>>,
    pub(super) attributes: AttributeCache,
}

/// Variables that place a repository. Git sets some of them for hooks, relative to the current directory.
const PLACES: &[&str] = &["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"];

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
        Ok(Repo {
            git_dir: git_dir.into(),
            common_dir: common_dir.into(),
            root,
            prefix,
            private: false,
            largest_file: usize::MAX,
            readers: Mutex::default(),
            promisor: OnceLock::new(),
            attributes: AttributeCache::default(),
            oversized: OnceLock::new(),
        })
    }

    /// For commands that only read files as data, and would refuse a larger one anyway.
    pub fn reading_up_to(self, largest_file: usize) -> Repo {
        Repo { largest_file, ..self }
    }

    pub(super) fn stand_in(&self, mode: FileMode) -> Blob {
        Blob { mode, bytes: self.oversized.get_or_init(|| vec![0; self.largest_file.saturating_add(1)].into()).clone() }
    }

    /// Whether the blob's own bytes were left unread.
    pub fn is_stand_in(&self, blob: &Blob) -> bool {
        self.oversized.get().is_some_and(|bytes| Arc::ptr_eq(bytes, &blob.bytes))
    }

    pub(super) fn private(dir: PathBuf) -> Repo {
        Repo {
            git_dir: dir.clone(),
            common_dir: dir,
            root: None,
            prefix: RepoPath::root(),
            private: true,
            largest_file: usize::MAX,
            readers: Mutex::default(),
            promisor: OnceLock::new(),
            attributes: AttributeCache::default(),
            oversized: OnceLock::new(),
        }
    }

    pub(super) fn git(&self) -> Git {
        let mut git = Git::new();
        for name in PLACES {
            match std::env::var_os(name).and_then(|place| std::path::absolute(place).ok()) {
                Some(place) if !self.private => git.command.env(name, place),
                _ => git.command.env_remove(name),
            };
        }
        match &self.root {
            Some(root) => {
                git.command.current_dir(root);
                if std::env::var_os("GIT_DIR").is_some() { git.env("GIT_WORK_TREE", root) } else { git }
            }
            None => git.env("GIT_DIR", &self.git_dir),
        }
    }

    pub fn work_tree(&self) -> Result<&Path> {
        self.root
            .as_deref()
            .ok_or_else(|| problem("this repository has no work tree", "run this in a clone that has one"))
    }

    /// Where we keep what can be rebuilt, for all worktrees.
    pub fn data_dir(&self) -> PathBuf {
        self.common_dir.join("config-blame")
    }

    /// The commit that `rev` names, if it names one.
    pub fn try_commit(&self, rev: &str) -> Result<Option<Oid>> {
        // A suffix would become part of the text that `:/text` searches for.
        let rev = if rev.starts_with(":/") { rev.to_owned() } else { format!("{rev}^{{commit}}") };
        let output = self.git().args(["rev-parse", "--verify", "--quiet", "--end-of-options", &rev]).output()?;
        Ok(Oid::from_hex(String::from_utf8_lossy(&output.stdout).trim()))
    }

    pub fn commit(&self, rev: &str) -> Result<Oid> {
        let hint = "`git log --oneline --all` lists the commits here; `git fetch` gets newer ones";
        self.try_commit(rev)?.ok_or_else(|| problem(format!("unknown revision `{rev}`"), hint))
    }

    /// None before the first commit.
    pub fn head(&self) -> Result<Option<Oid>> {
        self.try_commit("HEAD")
    }

    /// The full name of the ref that `rev` is, such as `refs/heads/main`.
    pub fn ref_name(&self, rev: &str) -> Option<String> {
        let query = ["rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", rev];
        self.git().args(query).text().ok().filter(|name| !name.is_empty())
    }

    pub fn is_ancestor(&self, old: Oid, new: Oid) -> Result<bool> {
        Ok(self
            .git()
            .args(["merge-base", "--is-ancestor", &old.to_string(), &new.to_string()])
            .output()?
            .status
            .success())
    }

    /// The best common ancestors of `one` and a merge of the `others`.
    pub fn merge_bases(&self, one: Oid, others: &[Oid]) -> Result<Vec<Oid>> {
        let commits = [one].into_iter().chain(others.iter().copied()).map(|commit| commit.to_string());
        let output = self.git().args(["merge-base", "--all"]).args(commits).output()?;
        Ok(String::from_utf8_lossy(&output.stdout).lines().filter_map(Oid::from_hex).collect())
    }

    /// Whether a word that the user typed names a file or a directory. In a bare repository none does.
    pub fn is_on_disk(&self, typed: &str) -> bool {
        self.root.is_some() && Path::new(typed).exists()
    }

    /// Turns a path that the user typed into one from the root.
    pub fn path_of(&self, typed: &str) -> Result<RepoPath> {
        let outside = || problem(format!("`{typed}` is outside the repository"), "give a path inside its work tree");
        let Some(root) = &self.root else { return normalize(Path::new(typed)).ok_or_else(outside) };
        let full = root.join(&self.prefix).join(typed);
        // The part that exists may pass through symlinks.
        let existing = full.ancestors().find(|part| part.is_dir()).unwrap_or(&full);
        let real = existing.canonicalize()?.join(full.strip_prefix(existing)?);
        real.strip_prefix(root.canonicalize()?).ok().and_then(normalize).ok_or_else(outside)
    }

    /// A path as the user would type it from the current directory.
    pub fn typed(&self, path: &str) -> String {
        let shared = std::iter::once(&*self.prefix).chain(crate::base::parents(&self.prefix)).enumerate();
        let mut relative = shared.filter_map(|(ups, dir)| Some("../".repeat(ups) + crate::base::below(dir, path)?));
        crate::base::shown(&relative.next().unwrap_or_default()).to_owned()
    }

    pub fn config(&self, key: &str) -> Option<String> {
        self.git().args(["config", "--get", key]).text().ok()
    }

    /// Every value of a setting that names files.
    pub fn config_paths(&self, key: &str) -> Vec<String> {
        self.git().args(["config", "-z", "--type=path", "--get-all", key]).records().unwrap_or_default()
    }

    /// The settings whose names match a regular expression, in the order read.
    pub fn config_matching(&self, pattern: &str) -> Vec<(String, String)> {
        let records = self.git().args(["config", "-z", "--get-regexp", pattern]).records().unwrap_or_default();
        let split = |record: &String| {
            record.split_once('\n').map_or((record.clone(), "true".into()), |(key, value)| (key.into(), value.into()))
        };
        records.iter().map(split).collect()
    }

    pub fn set_config(&self, key: &str, value: &str) -> Result<()> {
        self.git().args(["config", "--local", "--replace-all", key, value]).bytes().map(drop)
    }

    pub fn remove_config_section(&self, section: &str) -> Result<bool> {
        Ok(self.git().args(["config", "--local", "--remove-section", section]).output()?.status.success())
    }

    /// Whether Git's settings ask for colour, given whether the output is a terminal.
    pub fn wants_color(&self, terminal: bool) -> bool {
        let query = ["config", "--get-colorbool", "color.config-blame", if terminal { "true" } else { "false" }];
        self.git().args(query).text().is_ok_and(|answer| answer == "true")
    }

    /// The shell command that pages Git's output, if one does.
    pub fn pager(&self) -> Option<String> {
        self.git().args(["var", "GIT_PAGER"]).text().ok().filter(|pager| !pager.is_empty() && pager != "cat")
    }

    /// Where Git looks for one of its own files, such as `hooks` or `index`.
    pub fn git_path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.git().args(["rev-parse", "--path-format=absolute", "--git-path", name]).text()?.into())
    }

    /// Makes sure that a file under `info/`, such as `exclude`, has this line.
    pub fn add_info_line(&self, name: &str, line: &str) -> Result<()> {
        let file = self.common_dir.join("info").join(name);
        let text = std::fs::read(&file).unwrap_or_default();
        if String::from_utf8_lossy(&text).lines().any(|own| own == line) {
            return Ok(());
        }
        let break_first = if text.last().is_none_or(|&byte| byte == b'\n') { "" } else { "\n" };
        std::fs::create_dir_all(self.common_dir.join("info"))?;
        let mut out = std::fs::File::options()
            .create(true)
            .append(true)
            .open(&file)
            .with_context(|| file.display().to_string())?;
        Ok(std::io::Write::write_all(&mut out, format!("{break_first}{line}\n").as_bytes())?)
    }
}

fn normalize(path: &Path) -> Option<RepoPath> {
    let mut parts = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => parts.push(name.to_str()?),
            Component::CurDir => {}
            Component::ParentDir => drop(parts.pop()?),
            _ => return None,
        }
    }
    Some(RepoPath::new(parts.join("/")))
}
