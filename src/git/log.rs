//! The commit graph, what each commit changed, and who made it.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Repo;
use crate::base::{FileMode, Oid};

pub struct LogEntry {
    pub id: Oid,
    pub parents: Vec<Oid>,
    /// The regular files that differ from the first parent's, each with its new blob if it still is one.
    pub changes: Vec<(String, Option<Oid>)>,
}

#[derive(Clone, Debug)]
pub struct CommitInfo {
    pub id: Oid,
    /// As `.mailmap` has it.
    pub author: String,
    pub email: String,
    /// The author's time in RFC 3339, in the author's zone.
    pub time: String,
    pub summary: String,
    /// A shallow clone ends here, so what this commit seems to add may be older.
    pub boundary: bool,
}

impl CommitInfo {
    /// The pattern is tried on `Name <email>`, and on the name alone so that it can end with `$`.
    pub fn is_by(&self, pattern: &regex::Regex) -> bool {
        pattern.is_match(&self.author) || pattern.is_match(&format!("{} <{}>", self.author, self.email))
    }

    pub fn timestamp(&self) -> Option<jiff::Timestamp> {
        self.time.parse().ok()
    }
}

impl Repo {
    /// The commits that `tip` reaches and the `known` ones do not, parents first, with their changes under `path`.
    pub fn log(&self, tip: Oid, known: &[Oid], path: &str) -> Result<Vec<LogEntry>> {
        let revisions = format!("{tip}\n") + &known.iter().map(|commit| format!("^{commit}\n")).join("");
        let list = ["rev-list", "--parents", "--topo-order", "--reverse", "--ignore-missing", "--stdin"];
        let graph = self.git().args(list).input(revisions).text()?;
        let commit = |line: &str| {
            let mut ids = line.split(' ').filter_map(Oid::from_hex);
            Some(LogEntry { id: ids.next()?, parents: ids.collect(), changes: Vec::new() })
        };
        let mut commits: Vec<LogEntry> = graph.lines().filter_map(commit).collect();
        let share = commits.len().div_ceil(rayon::current_num_threads()).max(200);
        // Plain threads: the caller may hold a lock that a job stolen by the pool would wait for.
        std::thread::scope(|scope| {
            let jobs =
                commits.chunks_mut(share).map(|commits| scope.spawn(|| self.find_changes(commits, path))).collect_vec();
            jobs.into_iter().try_for_each(|job| job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        Ok(commits)
    }

    fn find_changes(&self, commits: &mut [LogEntry], path: &str) -> Result<()> {
        let line = |commit: &LogEntry| [commit.id].iter().chain(commit.parents.first()).join(" ") + "\n";
        let diff = ["diff-tree", "--stdin", "--always", "--root", "-r", "-z", "--raw", "--no-abbrev", "--no-renames"];
        let git = self.git().env("GIT_FLUSH", "0").args(diff).paths([path]);
        let output = git.input(commits.iter().map(line).join("")).bytes()?;
        let mut records = output.split(|&byte| byte == 0).map(String::from_utf8_lossy);
        let mut commits = commits.iter_mut();
        let mut current: Option<&mut LogEntry> = None;
        while let Some(record) = records.next() {
            match (record.split(' ').collect_tuple(), &mut current) {
                (Some((_, mode, _, blob, _)), Some(commit)) => {
                    let blob =
                        Oid::from_hex(blob).filter(|_| FileMode::from_octal(mode).is_some_and(FileMode::is_regular));
                    commit.changes.extend(records.next().map(|path| (path.into_owned(), blob)));
                }
                _ => current = commits.next(),
            }
        }
        Ok(())
    }

    pub fn commit_infos(&self, commits: impl IntoIterator<Item = Oid>) -> Result<FxHashMap<Oid, CommitInfo>> {
        let input = commits.into_iter().map(|commit| format!("{commit}\n")).join("");
        if input.is_empty() { Ok(FxHashMap::default()) } else { self.infos("--no-walk=unsorted", input) }
    }

    /// Every commit that `tip` reaches.
    pub fn all_commit_infos(&self, tip: Oid) -> Result<FxHashMap<Oid, CommitInfo>> {
        self.infos("--do-walk", format!("{tip}\n"))
    }

    fn infos(&self, walk: &str, input: String) -> Result<FxHashMap<Oid, CommitInfo>> {
        let format = "--format=%H%x00%aN%x00%aE%x00%aI%x00%s";
        let text = self
            .git()
            .args(["rev-list", walk, "--no-commit-header", "--encoding=UTF-8", format, "--stdin"])
            .input(input)
            .text()?;
        let shallow = self.shallow_commits();
        let info = |line: &str| {
            let (id, author, email, time, summary) = line.splitn(5, '\0').map(str::to_owned).collect_tuple()?;
            let id = Oid::from_hex(&id)?;
            Some((id, CommitInfo { id, author, email, time, summary, boundary: shallow.contains(&id) }))
        };
        Ok(text.split('\n').filter_map(info).collect())
    }

    fn shallow_commits(&self) -> FxHashSet<Oid> {
        std::fs::read_to_string(self.common_dir.join("shallow"))
            .unwrap_or_default()
            .lines()
            .filter_map(Oid::from_hex)
            .collect()
    }

    /// All that makes history differ from what the commits' ids say: shallow ends, grafts and replace refs.
    pub fn history_overrides(&self) -> Result<Vec<u8>> {
        let read = |name: &str| std::fs::read(self.common_dir.join(name)).unwrap_or_default();
        let mut overrides = [read("shallow"), read("info/grafts")].concat();
        let base = std::env::var("GIT_REPLACE_REF_BASE").unwrap_or_else(|_| "refs/replace/".into());
        let replaced = self.git().args(["for-each-ref", "--", &base]).bytes()?;
        let is_off =
            || self.git().args(["config", "--type=bool", "core.useReplaceRefs"]).text().is_ok_and(|it| it == "false");
        if !replaced.is_empty() && std::env::var_os("GIT_NO_REPLACE_OBJECTS").is_none() && !is_off() {
            overrides.extend(replaced);
        }
        Ok(overrides)
    }

    /// The commits that changed `path`, that `tip` reaches and `since` does not, newest first.
    pub fn commits_touching(&self, tip: Oid, since: &[Oid], path: &str, most: Option<usize>) -> Result<Vec<Oid>> {
        let git = self
            .git()
            .args(["rev-list", "--topo-order", &tip.to_string()])
            .args(most.map(|most| format!("--max-count={most}")));
        let text = git.args(since.iter().map(|commit| format!("^{commit}"))).paths([path]).text()?;
        Ok(text.lines().filter_map(Oid::from_hex).collect())
    }
}
