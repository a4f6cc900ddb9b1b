//! The commit graph, what each commit changed, and who made it.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::repo::Repo;
use crate::base::{FileMode, Oid, joined};

/// To compare so many commits takes about as long as to start Git.
const FEWEST_COMMITS_PER_JOB: usize = 64;

/// A commit, with its parents and the files that it changed.
pub struct LogEntry {
    pub id: Oid,
    pub parents: Vec<Oid>,
    /// The paths that differ from the first parent's. Each has its new blob, or `None` if no regular file is there.
    pub changes: Vec<(String, Option<Oid>)>,
}

/// Who made a commit, when, and why.
#[derive(Clone, Debug)]
pub struct CommitInfo {
    pub id: Oid,
    /// The author's name, after `.mailmap`.
    pub author: String,
    pub email: String,
    /// The author's time in RFC 3339, in the author's zone.
    pub time: String,
    /// The first line of the message.
    pub summary: String,
    /// Whether a shallow clone ends here, so that what this commit seems to add may be older.
    pub boundary: bool,
}

impl CommitInfo {
    /// Whether the author matches. The pattern is tried on `Name <email>`, and on the name alone so that it can end
    /// with `$`.
    pub fn is_by(&self, pattern: &regex::Regex) -> bool {
        pattern.is_match(&self.author) || pattern.is_match(&format!("{} <{}>", self.author, self.email))
    }

    /// The author's time.
    pub fn timestamp(&self) -> Option<jiff::Timestamp> {
        self.time.parse().ok()
    }
}

impl Repo {
    /// The commits that `tip` reaches and the `known` ones do not, parents first, with their changes under `path`.
    pub fn log(&self, tip: Oid, known: &[Oid], path: &str) -> Result<Vec<LogEntry>> {
        self.with_changes(self.commit_graph(tip, known)?, path)
    }

    /// The same commits without their changes.
    pub fn commit_graph(&self, tip: Oid, known: &[Oid]) -> Result<Vec<LogEntry>> {
        let revisions = format!("{tip}\n") + &known.iter().map(|commit| format!("^{commit}\n")).join("");
        let list = ["rev-list", "--parents", "--topo-order", "--reverse", "--ignore-missing", "--stdin"];
        let graph = self.git().args(list).input(revisions).text()?;
        let parse_line = |line: &str| {
            let mut ids = line.split(' ').filter_map(Oid::from_hex);
            Some(LogEntry { id: ids.next()?, parents: ids.collect(), changes: Vec::new() })
        };
        Ok(graph.lines().filter_map(parse_line).collect())
    }

    /// Fills in the changes of these commits under `path`.
    pub fn with_changes(&self, mut commits: Vec<LogEntry>, path: &str) -> Result<Vec<LogEntry>> {
        let commits_per_job = commits.len().div_ceil(rayon::current_num_threads()).max(FEWEST_COMMITS_PER_JOB);
        // These are not rayon's threads, because the caller may hold a lock that another of rayon's jobs waits for.
        std::thread::scope(|scope| {
            let jobs = commits
                .chunks_mut(commits_per_job)
                .map(|commits| scope.spawn(|| self.find_changes(commits, path)))
                .collect_vec();
            jobs.into_iter().try_for_each(joined)
        })?;
        Ok(commits)
    }

    /// Fills in the changes of each commit under `path`, with one `git diff-tree` for all.
    fn find_changes(&self, commits: &mut [LogEntry], path: &str) -> Result<()> {
        let line = |commit: &LogEntry| [commit.id].iter().chain(commit.parents.first()).join(" ") + "\n";
        let diff = ["diff-tree", "--stdin", "--always", "--root", "-r", "-z", "--raw", "--no-abbrev", "--no-renames"];
        let git = self.git().env("GIT_FLUSH", "0").args(diff).paths([path]);
        // Git stores an old tree as a delta of a newer one, so it is quicker from the newest on.
        let output = git.input(commits.iter().rev().map(line).join("")).bytes()?;
        let mut records = output.split(|&byte| byte == 0).map(String::from_utf8_lossy);
        let mut commits = commits.iter_mut().rev();
        let mut current: Option<&mut LogEntry> = None;
        while let Some(record) = records.next() {
            // A record is a commit's id, or `:OLD_MODE MODE OLD_BLOB BLOB STATUS` with a path in the next record.
            match (record.split(' ').collect_tuple(), &mut current) {
                (Some((_, mode, _, blob, _)), Some(commit)) => {
                    let is_regular = FileMode::from_octal(mode).is_some_and(FileMode::is_regular);
                    let blob = if is_regular { Oid::from_hex(blob) } else { None };
                    commit.changes.extend(records.next().map(|path| (path.into_owned(), blob)));
                }
                _ => current = commits.next(),
            }
        }
        Ok(())
    }

    /// Looks up the authors and summaries of these commits.
    pub fn commit_infos(&self, commits: impl IntoIterator<Item = Oid>) -> Result<FxHashMap<Oid, CommitInfo>> {
        let input = commits.into_iter().map(|commit| format!("{commit}\n")).join("");
        if input.is_empty() { Ok(FxHashMap::default()) } else { self.read_commit_infos("--no-walk=unsorted", input) }
    }

    /// Looks up the authors and summaries of all commits that `tip` reaches.
    pub fn all_commit_infos(&self, tip: Oid) -> Result<FxHashMap<Oid, CommitInfo>> {
        self.read_commit_infos("--do-walk", format!("{tip}\n"))
    }

    fn read_commit_infos(&self, walk_option: &str, revisions: String) -> Result<FxHashMap<Oid, CommitInfo>> {
        let format = "--format=%H%x00%aN%x00%aE%x00%aI%x00%s";
        let text = self
            .git()
            .args(["rev-list", walk_option, "--no-commit-header", "--encoding=UTF-8", format, "--stdin"])
            .input(revisions)
            .text()?;
        let shallow = self.shallow_commits();
        let parse_line = |line: &str| {
            let (id, author, email, time, summary) = line.splitn(5, '\0').map(str::to_owned).collect_tuple()?;
            let id = Oid::from_hex(&id)?;
            Some((id, CommitInfo { id, author, email, time, summary, boundary: shallow.contains(&id) }))
        };
        Ok(text.split('\n').filter_map(parse_line).collect())
    }

    /// The commits at which a shallow clone ends.
    pub fn shallow_commits(&self) -> FxHashSet<Oid> {
        std::fs::read_to_string(self.common_dir.join("shallow"))
            .unwrap_or_default()
            .lines()
            .filter_map(Oid::from_hex)
            .collect()
    }

    /// The shallow ends, grafts and replace refs, as bytes to compare. They make history differ from what the commits'
    /// ids say, so a cache must notice when they change.
    pub fn history_overrides(&self) -> Result<Vec<u8>> {
        let read = |name: &str| std::fs::read(self.common_dir.join(name)).unwrap_or_default();
        Ok([&read("shallow"), &read("info/grafts"), self.replace_refs()?].concat())
    }

    /// The list of the replace refs that Git follows, as bytes to compare. It is empty if there are none.
    pub(super) fn replace_refs(&self) -> Result<&[u8]> {
        if let Some(known) = self.replace_refs.get() {
            return Ok(known);
        }
        let base = std::env::var("GIT_REPLACE_REF_BASE").unwrap_or_else(|_| "refs/replace/".into());
        let mut listed = self.git().args(["for-each-ref", "--", &base]).bytes()?;
        let is_off = || {
            self.git().args(["config", "--type=bool", "core.useReplaceRefs"]).text().is_ok_and(|value| value == "false")
        };
        if !listed.is_empty() && (std::env::var_os("GIT_NO_REPLACE_OBJECTS").is_some() || is_off()) {
            listed.clear();
        }
        Ok(self.replace_refs.get_or_init(|| listed))
    }

    /// The newest commit that changed any of the paths, among `tip` and its first parents.
    pub fn last_change_along_first_parents(&self, tip: Oid, paths: &[String]) -> Result<Option<Oid>> {
        let git = self.git().args(["rev-list", "--first-parent", "--max-count=1", &tip.to_string()]);
        Ok(Oid::from_hex(git.paths(paths.iter().map(String::as_str)).text()?.trim()))
    }

    /// The commits that changed `path`, that `tip` reaches and `since` does not, newest first.
    pub fn commits_touching(&self, tip: Oid, since: &[Oid], path: &str, limit: Option<usize>) -> Result<Vec<Oid>> {
        // To sort them, Git reads the whole history before it prints the first. That one is the same in any order.
        let order = (limit != Some(1)).then_some("--topo-order");
        let git = self
            .git()
            .args(["rev-list", &tip.to_string()])
            .args(order)
            .args(limit.map(|limit| format!("--max-count={limit}")));
        let text = git.args(since.iter().map(|commit| format!("^{commit}"))).paths([path]).text()?;
        Ok(text.lines().filter_map(Oid::from_hex).collect())
    }
}
