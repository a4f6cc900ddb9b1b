//! An index of our own, through which files are written and committed while the user's index stays as it is.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::Repo;
use super::command::{Git, pathspec};
use crate::base::{Blob, FileMode, Oid};

const FEW_PATHS: usize = 200;

pub struct PrivateIndex<'a> {
    repo: &'a Repo,
    index: PathBuf,
}

impl<'a> PrivateIndex<'a> {
    /// An index at `place` that holds `tree`. It starts as a copy of the user's, for its file times and sparse checkout.
    pub fn new(repo: &'a Repo, place: &Path, tree: Option<Oid>) -> Result<PrivateIndex<'a>> {
        let own = repo.git_dir.join("index");
        if let Ok(times) = own.metadata().and_then(|index| index.modified()) {
            std::fs::copy(&own, place)?;
            // Git tells from the index's own time which entries may have changed unnoticed.
            File::options().write(true).open(place)?.set_modified(times)?;
        }
        let stage = PrivateIndex { repo, index: place.to_owned() };
        let source = tree.map_or(vec!["--empty".into()], |tree| vec!["--reset".into(), tree.to_string()]);
        stage.git().args(["read-tree", "--no-recurse-submodules"]).args(source).bytes()?;
        Ok(stage)
    }

    fn git(&self) -> Git {
        self.repo.git().env("GIT_INDEX_FILE", &self.index)
    }

    /// A copy at another place.
    pub fn fork(&self, place: &Path) -> Result<PrivateIndex<'a>> {
        std::fs::copy(&self.index, place)?;
        Ok(PrivateIndex { repo: self.repo, index: place.to_owned() })
    }

    pub fn tree(&self) -> Result<Oid> {
        Oid::from_hex(&self.git().arg("write-tree").text()?).context("git write-tree gave no id")
    }

    /// Stores the blobs, puts them in the index, and gives its new tree. `None` removes a file. `old` is its tree so far.
    pub fn edit(&self, edits: &BTreeMap<String, Option<Blob>>, old: Oid) -> Result<Oid> {
        let mut import = Vec::new();
        let contents =
            edits.values().flatten().filter(|blob| blob.mode != FileMode::Submodule).map(|blob| &*blob.bytes);
        let contents = contents.unique().collect_vec();
        for bytes in &contents {
            import.extend(format!("blob\nmark :1\ndata {}\n", bytes.len()).bytes());
            import.extend(bytes.iter().chain(b"\nget-mark :1\n"));
        }
        // Unpacking compresses everything again, which only a few small files are worth.
        let packed = ["-c", "fastimport.unpackLimit=0", "-c", "pack.compression=1"]
            .into_iter()
            .filter(|_| import.len() > 1 << 20);
        let stored = self.repo.git().args(packed).args(["fast-import", "--quiet", "--depth=0"]).input(import).text()?;
        let oids: rustc_hash::FxHashMap<&[u8], &str> = contents.into_iter().zip(stored.lines()).collect();
        let mut lines = Vec::new();
        for (path, blob) in edits {
            let (mode, oid) = match blob {
                Some(blob) if blob.mode == FileMode::Submodule => {
                    (blob.mode.octal(), String::from_utf8_lossy(&blob.bytes).into_owned())
                }
                Some(blob) => (
                    blob.mode.octal(),
                    oids.get(&*blob.bytes).context("git fast-import stored too little")?.to_string(),
                ),
                None => ("0", "0".repeat(old.as_bytes().len() * 2)),
            };
            lines.push(format!("{mode} {oid}\t{path}\0"));
        }
        lines.sort_by_key(|line| !line.starts_with("0 "));
        self.git().args(["update-index", "-z", "--index-info"]).input(lines.concat()).bytes()?;
        self.tree()
    }

    /// Takes this index and the work tree from one tree to another. Git refuses if that would overwrite an edit.
    pub fn switch(&self, from: Oid, to: Oid, lock: &File) -> Result<()> {
        self.git().args(["update-index", "-q", "--refresh"]).output()?;
        let mut git =
            self.git().args(["read-tree", "-m", "-u", "--no-recurse-submodules", &from.to_string(), &to.to_string()]);
        git.command.stdin(lock.try_clone()?);
        git.bytes().map(drop)
    }

    /// Overwrites these files of the work tree with the index's.
    pub fn check_out(&self, paths: &[String]) -> Result<()> {
        let input: String = paths.iter().flat_map(|path| [path, "\0"]).collect();
        self.git().args(["checkout-index", "--force", "-z", "--stdin"]).input(input).bytes().map(drop)
    }

    /// Runs `git commit`, with the user's hooks, signing and identity. Git holds `lock` for as long as it runs.
    pub fn commit(&self, message: &Path, lock: &File) -> Result<()> {
        let mut git =
            self.git().args(["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file"]).arg(message);
        git.command.stdin(lock.try_clone()?);
        git.bytes().map(drop)
    }
}

impl Repo {
    /// Makes the user's index hold what `tree` has at these paths.
    pub fn reset_index(&self, tree: Oid, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        if paths.len() > FEW_PATHS && !self.git_dir.join("info/sparse-checkout").exists() {
            return self.set_index(tree, paths);
        }
        let reset = ["reset", "--quiet", &tree.to_string(), "--pathspec-from-file=-", "--pathspec-file-nul"];
        self.git().args(reset).input(paths.iter().map(|path| pathspec(path) + "\0").join("")).bytes().map(drop)
    }

    /// `git reset` tries every path on every file. This does not, but it forgets which of them a sparse checkout leaves out.
    fn set_index(&self, tree: Oid, paths: &[String]) -> Result<()> {
        let listing = self.git().args(["ls-tree", "-r", "-z", "--full-tree", &tree.to_string()]).records()?;
        let entries: BTreeMap<&str, &str> =
            listing.iter().filter_map(|it| it.split_once('\t')).map(|(head, path)| (path, head)).collect();
        let gone = format!("0 {}", "0".repeat(tree.as_bytes().len() * 2));
        let lines = paths.iter().sorted_by_key(|path| entries.contains_key(&***path));
        let lines = lines.map(|path| format!("{}\t{path}\0", entries.get(&**path).copied().unwrap_or(&gone))).join("");
        self.git().args(["update-index", "-z", "--index-info"]).input(lines).bytes()?;
        self.git().args(["update-index", "-q", "--refresh"]).output().map(drop)
    }

    /// Makes the next commit a merge with `other`, or with `None`, an ordinary one again.
    pub fn set_merge_head(&self, other: Option<(Oid, &str)>) -> Result<()> {
        let (commit, message) = other.map_or((String::new(), ""), |(commit, message)| (format!("{commit}\n"), message));
        for (name, text) in [("MERGE_MSG", message), ("MERGE_MODE", "no-ff"), ("MERGE_HEAD", &commit)] {
            match other {
                Some(_) => std::fs::write(self.git_dir.join(name), text)?,
                None => drop(std::fs::remove_file(self.git_dir.join(name))),
            }
        }
        Ok(())
    }
}
